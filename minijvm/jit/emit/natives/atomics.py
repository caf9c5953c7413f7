"""What `java.util.concurrent.atomic` is built on: atomic updates, ordered stores, and volatile elements."""

from minijvm.jit.analysis.natives import atomic_field
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Ref, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.arrays import Arrays
from minijvm.jit.emit.heap.stores import Stores
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.link.classes import NULL, Method
from minijvm.runtime.program import StoreKind


class Atomics:
    def __init__(
        self, cursor: Cursor, values: Values, scalars: Scalars, memory: Memory, stores: Stores, arrays: Arrays
    ) -> None:
        self.cursor, self.let = cursor, cursor.out.let
        self.values = values
        self.scalars = scalars
        self.memory = memory
        self.stores = stores
        self.arrays = arrays

    def compare_and_set_value(self) -> None:
        (expected, new), holder = self.values.pop_many(2), self.values.pop_ref()
        slot = self.memory.inside(self.values.pointer(holder), atomic_field(self.cursor.frame.body).offset)
        self._compare_and_set("field", holder, slot, expected, new)

    def compare_and_set_element(self, method: Method) -> None:
        (expected, new), index, array = (
            self.values.pop_many(2),
            self.values.pop_number(),
            self.values.pop_ref(),
        )
        slot = self.memory.element(self.values.pointer(array), _element_descriptor(method), index)
        self._compare_and_set("element", array, slot, expected, new)

    def _compare_and_set(self, kind: StoreKind, holder: Ref, slot: str, expected: Value, new: Value) -> None:
        if isinstance(expected, Ref) and isinstance(new, Ref):
            self.stores.compare_and_swap(kind, holder, slot, expected, new)
            return
        (type, old), (_, bits) = self.values.operand(expected), self.values.operand(new)
        pair = self.let(f"cmpxchg {REFERENCE} {slot}, {type} {old}, {type} {bits} seq_cst seq_cst")
        self.values.push(self.scalars.as_number(self.let(f"extractvalue {{{type}, i1}} {pair}, 1")))

    def exchange_value(self) -> None:
        field, new, holder = (
            atomic_field(self.cursor.frame.body),
            self.values.pop_ref(),
            self.values.pop_ref(),
        )
        slot = self.memory.inside(self.values.pointer(holder), field.offset)
        self.stores.exchange("field", holder, slot, new, self.cursor.world.field(field).types | NULL)

    def add_to_value(self) -> None:
        delta, holder = self.values.pop_number(), self.values.pop_ref()
        offset = atomic_field(self.cursor.frame.body).offset
        self._add(self.memory.inside(self.values.pointer(holder), offset), delta)

    def add_to_element(self, method: Method) -> None:
        delta, index, array = self.values.pop_number(), self.values.pop_number(), self.values.pop_ref()
        self._add(self.memory.element(self.values.pointer(array), _element_descriptor(method), index), delta)

    def _add(self, slot: str, delta: Number) -> None:
        old = self.let(f"atomicrmw add {REFERENCE} {slot}, {delta.type} {delta.ir} seq_cst")
        self.values.push(Number(delta.type, old))

    def release_value(self) -> None:
        field, new, holder = atomic_field(self.cursor.frame.body), self.values.pop(), self.values.pop_ref()
        slot = self.memory.inside(self.values.pointer(holder), field.offset)
        self._release("field", holder, slot, new, self.memory.tag(field))

    def release_element(self, method: Method) -> None:
        new, index, array = self.values.pop(), self.values.pop_number(), self.values.pop_ref()
        descriptor = _element_descriptor(method)
        slot = self.memory.element(self.values.pointer(array), descriptor, index)
        self._release("element", array, slot, new, self.memory.tag("[" + descriptor))

    def _release(self, kind: StoreKind, holder: Ref, slot: str, new: Value, tag: str) -> None:
        """Store after all earlier accesses. Later loads need not wait, as they do for a volatile store."""
        self.memory.publish()
        if isinstance(new, Ref):
            self.stores.store(kind, holder, slot, new, tag)
        else:
            self.memory.store(new.type, new.ir, f"{REFERENCE} {slot}", tag, is_racy=self.memory.has_threads)
        self.memory.publish()  # Or LLVM could put the store off, to the end of a loop.

    def get_volatile(self, method: Method) -> None:
        index, array = self.values.pop_number(), self.values.pop_ref()
        self.values.push(self.arrays.read(array, _element_descriptor(method), index, is_volatile=True))

    def set_volatile(self, method: Method) -> None:
        value, index, array = self.values.pop(), self.values.pop_number(), self.values.pop_ref()
        self.arrays.write(array, _element_descriptor(method), index, value, is_volatile=True)


def _element_descriptor(method: Method) -> str:
    """Give the letter for the elements of the array that the native method takes first."""
    return method.parameters[0][1]
