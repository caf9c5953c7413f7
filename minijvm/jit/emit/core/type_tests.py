"""Finds out whether a reference is null, and of which class its object is.

A question that the known types settle gets a constant for its answer, and costs nothing. An object's header
holds its *class bits*: the address of its class's `ClassInfo`, in 32 bits.
"""

from minijvm.gc.objects import CLASS_OFFSET
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FALSE, REFERENCE, constant_condition
from minijvm.jit.link.classes import NULL, Class
from minijvm.runtime.tables import INFO_SHIFT


class TypeTests:
    def __init__(
        self, cursor: Cursor, values: Values, paths: Paths, scalars: Scalars, memory: Memory
    ) -> None:
        self.cursor, self.part, self.table = cursor, cursor.part, cursor.unit.table
        self.world, self.let = cursor.world, cursor.out.let
        self.values = values
        self.paths = paths
        self.scalars = scalars
        self.memory = memory

    def is_null(self, ref: Ref) -> str:
        """Give the condition that the reference is null."""
        types = self.values.types(ref)
        if types == NULL or not types & NULL:
            return constant_condition(types == NULL)
        return self.let(f"icmp eq {REFERENCE} {self.values.pointer(ref)}, null")

    def class_bits(self, ref: Ref) -> str:
        """Give the class bits of an object. The reference must not be null."""
        if exact := self.values.exact_class(ref):
            return self.cursor.class_bits(exact)
        place = self.memory.inside(self.values.pointer(ref), CLASS_OFFSET)
        return self.let(f"load i32, {REFERENCE} {place}{self.memory.tag('class')}")

    def class_bits_of_mirror(self, mirror: Ref) -> str:
        """Give the class bits of the class that a `Class` object stands for."""
        if cls := self.values.state.objects[mirror].mirror_of:
            return self.cursor.class_bits(cls)
        field = self.world.class_class.field("descriptor")
        place = self.memory.inside(self.values.pointer(mirror), field.offset)
        return self.memory.load("i32", f"{REFERENCE} {place}", self.memory.tag(field))

    def as_info(self, class_bits: str) -> str:
        """Turn class bits into a pointer to the `ClassInfo`."""
        return self.let(f"inttoptr i32 {class_bits} to ptr")

    def look_up(self, ref: Ref, type: str, entries: dict[Class, str], default: str) -> str:
        """Load the entry for the object's class from a constant table. The class must be among the keys."""
        table, first = self.part.table(type, entries, default)
        bits = self.let(f"zext i32 {self.class_bits(ref)} to i64")
        number = self.let(f"lshr exact i64 {bits}, {INFO_SHIFT}")
        index = self.let(f"sub i64 {number}, {self.table.info(first) >> INFO_SHIFT}")
        return self.let(f"load {type}, ptr {self.let(f'getelementptr {type}, ptr {table}, i64 {index}')}")

    def is_among(self, ref: Ref, wanted: int) -> str:
        """Give the condition that an object is of one of these types. The reference must not be null.

        One comparison will do if the classes with one answer lie next to each other. Else it takes a table.
        """
        possible = self.values.types(ref) & ~NULL
        if not possible & ~wanted or not possible & wanted:
            return constant_condition(bool(possible & wanted))
        yes, no = (
            [self.table.info(cls) for cls in self.world.classes_in(types)]
            for types in (possible & wanted, possible & ~wanted)
        )
        ways = [(yes, no, "ule"), (no, yes, "ugt")]
        for inside, outside, test in sorted(ways, key=lambda way: len(way[0])):
            low, high = min(inside), max(inside)
            if not any(low < other < high for other in outside):
                distance = self.let(f"sub i32 {self.class_bits(ref)}, {low}")
                return self.let(f"icmp {test} i32 {distance}, {high - low}")
        answers = {cls: "1" if cls.bit & wanted else "0" for cls in self.world.classes_in(possible)}
        return self.let(f"icmp ne i8 {self.look_up(ref, 'i8', answers, '0')}, 0")

    def is_instance(self, ref: Ref, cls: Class) -> str:
        """Give the condition that an object is an instance of a class. The reference must not be null."""
        return self.is_among(ref, cls.instances)

    def holds_references(self, array: Ref) -> str:
        """Give the condition that an array is one of references."""
        return self.is_among(
            array, sum(c.bit for c in self.values.array_classes(array) if c.holds_references)
        )

    def is_finalizable(self, ref: Ref) -> str:
        """Give the condition that an object has a `finalize` method."""
        if Helper.REGISTER_FINALIZER not in self.world.helpers:
            return FALSE
        classes = self.world.classes_in(self.values.types(ref))
        return self.is_among(ref, sum(cls.bit for cls in classes if self.world.is_finalizable(cls)))

    def instance_of(self, cls: Class) -> None:
        """Write `instanceof`. The answer remembers its question, so that a branch on it learns the type."""
        values = self.values
        ref = values.peek_ref()

        def on_object() -> None:
            values.narrow(ref, ~NULL)
            values.push(self.scalars.as_number(self.is_among(ref, cls.instances)))

        if values.types(ref) & cls.instances:
            self.paths.either(self.is_null(ref), lambda: values.push(Number("i32", "0")), on_object)
        else:
            values.push(Number("i32", "0"))
        answer = values.pop_number()
        values.state.stack[-1] = answer._replace(test=(ref, cls.instances))
