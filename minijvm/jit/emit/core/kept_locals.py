"""The locals of optimised code. LLVM keeps them where it likes, and a dead one is no root.

A method that runs once, and is optimised all the same, must behave as in the baseline: there a local is a
root until it is overwritten, and the books' demos rely on that. LLVM would drop a root that nothing uses, so
each reference that such a method stores is copied into an array of roots in the frame.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from minijvm.classfile.descriptors import slot_count
from minijvm.jit.analysis.blocks import Block, members
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.state import Ref, Value, is_wide
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE, value_type


def keeps_locals(cursor: Cursor, body: Body) -> bool:
    """Say whether the method keeps its locals in a frame of its own, where dead ones may stay roots."""
    if body in cursor.unit.root_maps:
        return True
    return not body.method.owner.in_library and cursor.heat.runs_once(body) and body.stores_references


class KeptLocals:
    def __init__(self, cursor: Cursor, values: Values) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.values = values
        self.array: str | None = None

    def enter(self) -> None:
        """Give the locals their values at the start of the function."""
        self.make_array()
        root = self.cursor.root
        parameters = enumerate(zip(root.method.parameters, root.parameters, strict=True))
        self.bind([self.values.value_of(value_type(t), f"%p{n}", node.types) for n, (t, node) in parameters])

    def make_array(self) -> None:
        """Make the array of roots, if the function's method needs one."""
        if keeps_locals(self.cursor, self.cursor.root):
            type = f"[{self.cursor.root.code.max_locals} x i64]"
            self.array = self.out.alloca(type)
            self.out.do(f"store {type} zeroinitializer, ptr {self.array}")

    def bind(self, arguments: list[Value]) -> None:
        """Start the method of the cursor's frame, with its arguments in its first locals."""
        body, state = self.cursor.frame.body, self.values.state
        state.locals, state.stack, slot = [None] * self.count_in_state(), [], 0
        for descriptor, argument in zip(body.method.parameters, arguments, strict=True):
            self.set_local(slot, argument)
            slot += slot_count(descriptor)

    def count_in_state(self) -> int:
        return self.cursor.frame.body.code.max_locals

    def leave_for(self, target: Block) -> None:
        """End a function that is only a loop, so that its method goes on at this block."""
        raise NotImplementedError

    def set_local(self, slot: int, value: Value) -> None:
        """Assign a local, and bring the array up to date if the local is one of those that it keeps."""
        state = self.values.state
        state.locals[slot] = value
        if self.array and self.cursor.frame.caller is None:
            pointer = state.objects[value].pointer if isinstance(value, Ref) else None
            overwritten = (0b11 if is_wide(value) else 0b1) << slot
            if pointer is None:
                self.release(state.kept & overwritten)
                state.kept &= ~overwritten
            else:
                self._store(slot, pointer)
                state.kept |= overwritten

    def get_local(self, slot: int, type: str) -> Value:
        """Give the value of a local, which has this LLVM type."""
        value = self.values.state.locals[slot]
        assert value is not None
        return value

    @contextmanager
    def at_safepoint(self, goes_on: bool) -> Iterator[list[tuple[str, int]]]:
        """Give each array of roots in the frame, with its length, to the safepoint that is written inside.

        `goes_on` is false if the function never runs again after that safepoint.
        """
        yield [(self.array, self.cursor.root.code.max_locals)] if self.array else []

    def release(self, slots: int) -> None:
        """Let go of the objects that this set of locals has kept alive."""
        for slot in members(slots):
            self._store(slot, NULL_POINTER)

    def _store(self, slot: int, pointer: str) -> None:
        place = self.out.let(f"getelementptr i64, ptr {self.array}, i64 {slot}")
        self.out.do(f"store {REFERENCE} {pointer}, ptr {place}")
