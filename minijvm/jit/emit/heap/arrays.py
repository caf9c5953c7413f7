"""Loads and stores of array elements. A reference goes by way of `loads` or `stores`.

An element's `descriptor` is the letter of its primitive type, or "L" for any reference.
"""

from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Ref, Value
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.loads import Loads
from minijvm.jit.emit.heap.stores import Stores
from minijvm.jit.emit.program.llvm_types import FALSE, REFERENCE


class Arrays:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        scalars: Scalars,
        memory: Memory,
        tests: TypeTests,
        checks: Checks,
        loads: Loads,
        stores: Stores,
    ) -> None:
        self.cursor = cursor
        self.values = values
        self.scalars = scalars
        self.memory = memory
        self.tests = tests
        self.checks = checks
        self.loads = loads
        self.stores = stores

    def load_element(self, descriptor: str) -> None:
        """Write `aaload` or one of its kin, with its checks."""
        index = self.values.pop_number()
        self.checks.check_index(self.values.peek_ref(), index)
        self.values.push(self.read(self.values.pop_ref(), descriptor, index))

    def store_element(self, descriptor: str) -> None:
        """Write `aastore` or one of its kin, with its checks."""
        array, (index, value) = self.values.peek_ref(2), self.values.state.stack[-2:]
        assert isinstance(index, Number)
        self.checks.check_index(array, index)
        if isinstance(value, Ref):
            self.checks.check_array_store(array, value)
        elif descriptor == "B" and not self.cursor.is_in_library:
            value = self._for_bytes_or_booleans(array, value)
        self.values.pop_many(3)
        self.write(array, descriptor, index, value)

    def push_length(self) -> None:
        """Replace the array on the stack, which must not be null, by its length."""
        self.values.push(Number("i32", self.checks.length_of(self.values.pop_ref())))

    def read(self, array: Ref, descriptor: str, index: Number, is_volatile: bool = False) -> Value:
        """Load an element, with no checks."""
        memory = self.memory
        slot, tag = (
            memory.element(self.values.pointer(array), descriptor, index),
            memory.tag("[" + descriptor),
        )
        if descriptor == "L":
            types = 0
            for cls in self.values.array_classes(array):
                types |= self.cursor.world.elements[cls].types
            return self.loads.load(array, slot, tag, types, is_volatile)
        place = f"{REFERENCE} {slot}"
        return memory.settled(memory.load_number(descriptor, place, tag, is_volatile, is_racy=False))

    def write(
        self, array: Ref, descriptor: str, index: Number, value: Value, is_volatile: bool = False
    ) -> None:
        """Store an element, with no checks."""
        memory = self.memory
        slot, tag = (
            memory.element(self.values.pointer(array), descriptor, index),
            memory.tag("[" + descriptor),
        )
        if isinstance(value, Ref):
            self.stores.store("element", array, slot, value, tag, is_volatile)
        else:
            memory.store_number(descriptor, value, f"{REFERENCE} {slot}", tag, is_volatile, is_racy=False)

    def _for_bytes_or_booleans(self, array: Ref, value: Number) -> Number:
        """Give what `bastore` stores, which for an array of booleans is only the lowest bit."""
        booleans = self.cursor.world.linker.classes.get("[Z")
        if not booleans or (holds_booleans := self.tests.is_instance(array, booleans)) == FALSE:
            return value
        choices = f"i32 {self.scalars.narrowed('Z', value).ir}, i32 {value.ir}"
        return Number("i32", self.cursor.out.let(f"select i1 {holds_booleans}, {choices}"))
