"""The locals of a baseline method, which lie in its frame; and how its optimised loops borrow them.

    | a reference for each local | a number for each local | an exception that leaves a loop |

Invariant: each of the first words holds null or a reference, so every stack map can list them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from minijvm.classfile.descriptors import is_reference, slot_count
from minijvm.jit.analysis.blocks import Block, members
from minijvm.jit.analysis.flow_graph import Node
from minijvm.jit.analysis.hot_loops import locals_used_in
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.state import Facts, Number, Ref, Value, is_wide
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE, value_type
from minijvm.jit.link.classes import NULL
from minijvm.runtime.stacks import WORD_BYTES

_MOST_STORES = 8  # More words than this are cleared by `memset`.


class Frame:
    def __init__(self, cursor: Cursor, start: str) -> None:
        self.out, self.start = cursor.out, start
        self.local_count = cursor.root.code.max_locals
        self.exception_slot = 2 * self.local_count
        self._places: dict[tuple[str | None, int], str] = {}  # By block, or LLVM would spill them.

    def read(self, slot: int, type: str) -> str:
        return self.out.let(f"load {type}, ptr {self._place(slot, type)}")

    def write(self, slot: int, type: str, value: str) -> None:
        self.out.do(f"store {type} {value}, ptr {self._place(slot, type)}")

    def clear(self, slots: int) -> None:
        for slot in members(slots):
            self.write(slot, REFERENCE, NULL_POINTER)

    def _place(self, slot: int, type: str) -> str:
        word = slot if type == REFERENCE else self.local_count + slot
        key = self.out.block, word
        if word and key not in self._places:
            self._places[key] = self.out.let(f"getelementptr i64, ptr {self.start}, i64 {word}")
        return self._places[key] if word else self.start


class FrameLocals(KeptLocals):
    """A local of the program is a root until it is overwritten, as in HotSpot's interpreter.

    One of the library is a root only while it is live, so that the library holds on to nothing.
    """

    def __init__(self, cursor: Cursor, values: Values) -> None:
        super().__init__(cursor, values)
        body = cursor.root
        self.array = self.out.alloca(f"[{2 * body.code.max_locals + 1} x i64]")
        self.frame = Frame(cursor, self.array)
        replaces_this = any(each[:2] == ("astore", 0) for each in body.code.instructions)
        self._has_this = not body.method.is_static and not replaces_this

    def make_array(self) -> None:
        """Clear the frame's references, but not those that the arguments are about to overwrite."""
        unset, slot = (1 << self.frame.local_count) - 1, 0
        for descriptor in self.cursor.root.method.parameters:
            unset &= ~(is_reference(descriptor) << slot)
            slot += slot_count(descriptor)
        if unset.bit_count() > _MOST_STORES:
            size = self.frame.local_count * WORD_BYTES
            self.out.do(f"call void @llvm.memset.p0.i64(ptr {self.array}, i8 0, i64 {size}, i1 0)")
        else:
            self.frame.clear(unset)

    def count_in_state(self) -> int:
        return 0

    def set_local(self, slot: int, value: Value) -> None:
        state = self.values.state
        overwritten = state.kept & ((0b11 if is_wide(value) else 0b1) << slot)
        if isinstance(value, Ref):
            state.kept |= 1 << slot
        else:
            self.release(overwritten)
            state.kept &= ~overwritten
        self.frame.write(slot, *self.values.operand(value))

    def get_local(self, slot: int, type: str) -> Value:
        name = self.frame.read(slot, type)
        if type != REFERENCE:
            return Number(type, name)
        return self.values.new_ref(Facts(name, ~NULL if slot == 0 and self._has_this else -1))

    @contextmanager
    def at_safepoint(self, goes_on: bool) -> Iterator[list[tuple[str, int]]]:
        state, frame = self.values.state, self.cursor.frame
        if self.cursor.is_in_library and goes_on:
            live = frame.body.graph.live[frame.index]
            self.release(state.kept & ~live)
            state.kept &= live
        is_listed = state.kept and (goes_on or not self.cursor.is_in_library)
        yield [(self.frame.start, self.frame.local_count)] if is_listed else []

    def release(self, slots: int) -> None:
        self.frame.clear(slots)


class BorrowedLocals(KeptLocals):
    """The locals of a function that is only a loop. Its parameter is the frame of the baseline method."""

    def __init__(self, cursor: Cursor, values: Values, header: Block) -> None:
        super().__init__(cursor, values)
        self.header, self.frame = header, Frame(cursor, "%frame")

    def enter(self) -> None:
        body, header, values = self.cursor.root, self.header, self.values
        values.state.locals = [None] * body.code.max_locals
        for slot in members(header.live & locals_used_in(body, header)):
            held = body.joins[header][slot]
            assert held is not None
            type, types = (REFERENCE, held.types) if isinstance(held, Node) else (value_type(held), 0)
            values.state.locals[slot] = values.value_of(type, self.frame.read(slot, type), types)
        self.frame.clear(header.assigned_in_loop)  # Or the frame would keep their first objects alive.

    def leave_for(self, target: Block) -> None:
        values = self.values
        for slot in members(target.live & self.header.assigned_in_loop):
            value = values.state.locals[slot]
            assert value is not None
            self.frame.write(slot, *values.operand(value))
        for exception in values.state.stack:
            self.frame.write(self.frame.exception_slot, *values.operand(exception))
        self.out.end(f"ret i32 {self.cursor.frame.exits.index(target)}")
