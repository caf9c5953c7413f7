"""Lets a lab's liveness analysis decide which locals are roots, in the place of the compiler's own.

Invariant: a local's reference lies only in its own word of the frame, and each `aload` reads that word. A
safepoint lists just the words that the analysis has named. So a local that is left out really is not
updated, and one that is named really keeps its object alive. The operand stack is listed as usual.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.state import Facts, Ref, Value, is_wide
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE
from minijvm.jit.passes import root_checks


class MappedLocals(KeptLocals):
    def __init__(self, cursor: Cursor, values: Values) -> None:
        super().__init__(cursor, values)
        self.runtime = Runtime(cursor)
        self.frame = cursor.frame  # The function's own. Methods that are inlined into it are the library's.
        self.maps = cursor.unit.root_maps[cursor.root]
        self.words: list[str] = []
        self.notes: list[str] = []  # `root_checks` explains these.

    def make_array(self) -> None:
        for slot in range(self.cursor.root.code.max_locals):
            self.words.append(self.out.alloca("i64"))
            self.notes.append(self.out.alloca("i64"))
            self._write(slot, NULL_POINTER, root_checks.UP_TO_DATE)

    def set_local(self, slot: int, value: Value) -> None:
        values = self.values
        if self.cursor.frame is self.frame:
            if isinstance(value, Ref):
                self._write(slot, values.pointer(value), root_checks.UP_TO_DATE)
                value = values.new_ref(Facts(NULL_POINTER, values.types(value)))  # Only the types are kept.
            else:
                for each in range(slot, slot + 1 + is_wide(value)):
                    self._write(each, NULL_POINTER, root_checks.NUMBER)
        values.state.locals[slot] = value

    def get_local(self, slot: int, type: str) -> Value:
        value = super().get_local(slot, type)
        if self.cursor.frame is not self.frame or not isinstance(value, Ref):
            return value
        return self.values.new_ref(Facts(self._read(slot, "is read"), self.values.types(value)))

    @contextmanager
    def at_safepoint(self, goes_on: bool) -> Iterator[list[tuple[str, int]]]:
        if not goes_on:
            yield []
            return
        runtime, roots = self.runtime, sorted(self.maps.roots[self.frame.index])
        for slot in roots:
            self._read(slot, "is a root")
        pauses = runtime.call(root_checks.pauses)
        yield [(self.words[slot], 1) for slot in roots]
        for slot, note in enumerate(self.notes):
            if slot in roots:
                runtime.call(root_checks.check_not_number, note, pauses, self._in_words(slot, "is a root"))
            else:
                runtime.call(root_checks.note_left_out, note, pauses, self._line)

    @property
    def _line(self) -> int:
        return self.frame.body.code.instructions[self.frame.index].line

    def _write(self, slot: int, pointer: str, note: int) -> None:
        self.out.do(f"store volatile {REFERENCE} {pointer}, ptr {self.words[slot]}")
        self.out.do(f"store i64 {note}, ptr {self.notes[slot]}")

    def _read(self, slot: int, use: str) -> str:
        """Load a local and check it. It is volatile, since LLVM does not know that a pause writes here."""
        pointer = self.out.let(f"load volatile {REFERENCE}, ptr {self.words[slot]}")
        target = self.runtime.address_of(pointer)
        self.runtime.call(root_checks.check_not_stale, self.notes[slot], target, self._in_words(slot, use))
        return pointer

    def _in_words(self, slot: int, use: str) -> str:
        """Give a constant string such as "On line 12, `node` (local 1) is read"."""
        in_scope = (
            each.name
            for each in self.frame.body.code.variables
            if each.slot == slot and each.start <= self.frame.index < each.end
        )
        name = next(in_scope, self.maps.local_names[slot])
        return self.out.module.text(f"On line {self._line}, `{name}` (local {slot}) {use}")
