"""What the classes in `java.lang.ref` need: their referents, and a way to keep an object alive."""

from minijvm.gc.interface import access
from minijvm.jit.analysis.natives import referent_field
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.loads import Loads
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE
from minijvm.jit.link.classes import NULL


class Referents:
    def __init__(
        self, cursor: Cursor, values: Values, scalars: Scalars, memory: Memory, runtime: Runtime, loads: Loads
    ) -> None:
        self.world, self.out = cursor.world, cursor.out
        self.values = values
        self.scalars = scalars
        self.memory = memory
        self.runtime = runtime
        self.loads = loads

    def referent_of(self) -> None:
        reference, types = self.values.pop_ref(), self.world.field(referent_field(self.world)).types | NULL
        self.values.push(self.loads.load_referent(reference, self._slot(reference), types))

    def refers_to(self) -> None:
        """Compare the referent with an object. Unlike a load, that does not keep the referent alive."""
        runtime = self.runtime
        other = runtime.address_of(self.values.pointer(self.values.pop_ref()))
        slot = runtime.address_of(self._slot(self.values.pop_ref()))
        self.values.push(self.scalars.as_number(runtime.call_plan(access.refers_to, slot, other)))

    def clear_referent(self) -> None:
        """Store null with no write barrier, because a pre-write barrier would keep the referent alive."""
        runtime = self.runtime
        runtime.call_plan(access.store, runtime.address_of(self._slot(self.values.pop_ref())), NULL_POINTER)

    def keep_alive(self) -> None:
        """Use an object in a way that LLVM cannot remove, so that it is a root up to here."""
        pointer = self.values.pointer(self.values.pop_ref())
        self.out.do(f'call void asm sideeffect "", "r"({REFERENCE} {pointer})')

    def _slot(self, reference: Ref) -> str:
        return self.memory.inside(self.values.pointer(reference), referent_field(self.world).offset)
