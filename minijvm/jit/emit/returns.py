"""The `return` instructions: a `ret` in the function's own method, and a jump in an inlined one."""

from minijvm.classfile.descriptors import is_reference
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.heap.fields import Fields
from minijvm.jit.emit.polls import Polls
from minijvm.jit.emit.program.llvm_types import SMALL_INTEGERS


class Returns:
    def __init__(
        self,
        cursor: Cursor,
        escapes: Escapes,
        values: Values,
        paths: Paths,
        scalars: Scalars,
        memory: Memory,
        allocation: Allocation,
        fields: Fields,
        polls: Polls,
    ) -> None:
        self.cursor = cursor
        self.escapes = escapes
        self.values = values
        self.paths = paths
        self.scalars = scalars
        self.memory = memory
        self.allocation = allocation
        self.fields = fields
        self.polls = polls

    def leave(self, has_value: bool) -> None:
        """Return from the method that is being written, with the value on top of the stack if it has one."""
        frame, values = self.cursor.frame, self.values
        if has_value and not frame.returns and isinstance(values.state.stack[-1], Ref):
            self._allocate_result()
        state, method = values.state, frame.body.method
        if method.result in SMALL_INTEGERS and not method.owner.in_library:
            values.push(self.scalars.narrowed(method.result, values.pop_number()))
        state.locals, state.stack = [], state.stack[-1:] if has_value else []
        if frame.returns:
            self.paths.go_to(frame.returns)
            return
        self.polls.before_return()
        if method.name == "<init>":
            self.memory.publish()
        self.cursor.out.end(f"ret {' '.join(values.operand(values.pop())) if has_value else 'void'}")

    def _allocate_result(self) -> None:
        """Allocate a copy of a result in which several never-allocated objects have met.

        So only the one that is returned takes memory, and the others do not escape.
        """
        values = self.values
        ref = values.peek_ref()
        facts, cls = values.state.objects[ref], values.exact_class(ref)
        has_met_others = facts.is_shared or len(facts.sites) > 1
        is_plain = not any(is_reference(field.descriptor) for field in facts.fields or ())
        if cls and facts.fields and has_met_others and is_plain:
            self.escapes.note_read(facts)
            result = values.state.stack[-1] = self.allocation.allocate_instance(cls)
            for field, value in facts.fields.items():
                values.state.stack += [result, value]
                self.fields.put_field(field)
            self.memory.publish()
