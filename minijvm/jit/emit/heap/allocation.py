"""`new`: a bump of the thread's allocation pointer, or nothing at all for an object that never escapes."""

from collections.abc import Callable
from functools import partial
from typing import cast

from minijvm.classfile.descriptors import is_reference
from minijvm.gc.objects import CLASS_OFFSET, LENGTH_OFFSET, OBJECT_ALIGNMENT, Kind
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Allocated, Facts, Number, Ref, Value
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FALSE, REFERENCE, value_type
from minijvm.jit.image.data import kind_of
from minijvm.jit.link.classes import Class
from minijvm.runtime import allocation, profile

MAX_FIELDS_IN_REGISTERS = 16
MAX_OBJECTS_IN_REGISTERS = 48  # At one time. Each join walks them all, recursively.


class Allocation:
    def __init__(
        self,
        cursor: Cursor,
        escapes: Escapes,
        values: Values,
        paths: Paths,
        memory: Memory,
        runtime: Runtime,
        safepoints: Safepoints,
        tests: TypeTests,
        initialisation: Initialisation,
    ) -> None:
        self.cursor, self.unit, self.world, self.let = cursor, cursor.unit, cursor.world, cursor.out.let
        self.escapes = escapes
        self.values = values
        self.paths = paths
        self.memory = memory
        self.runtime = runtime
        self.safepoints = safepoints
        self.tests = tests
        self.initialisation = initialisation
        self.has_removed_own = False  # Some `new` of the program takes no memory.

    # Instances

    def new_instance(self, cls: Class) -> None:
        """Write `new`, and push the object. It gets its memory as late as possible, and perhaps never."""
        self.initialisation.ensure(cls)
        values, site = self.values, (*self.cursor.frame.path, self.cursor.frame.index)
        when = max(self._best_hope(cls), self.escapes.allocated.get(site, Allocated.NEVER))
        if when == Allocated.AT_ONCE:
            values.push(self.allocate_instance(cls))
        elif when == Allocated.BY_CONSTRUCTOR:
            values.push(values.new_ref(Facts(None, cls.bit, sites=frozenset([site]))))
        else:
            fields = {field: self._zero(field.descriptor) for field in cls.instance_fields()}
            values.push(values.new_ref(Facts(None, cls.bit, sites=frozenset([site]), fields=fields)))
            self.has_removed_own |= not self.cursor.is_in_library
            if self._may_be_lesson() and (fields or not cls.interfaces):
                self.escapes.expect_read(site)

    def _may_be_lesson(self) -> bool:
        """Say whether a `new` may be there only to make garbage. That in a method known to be hot is not."""
        cursor = self.cursor
        is_in_own_loop = cursor.loop is not None and cursor.frame.caller is None
        return not cursor.is_in_library and (is_in_own_loop or not cursor.heat.is_measured)

    def _best_hope(self, cls: Class) -> Allocated:
        """Give the latest time at which an object made here may take its memory, if it does not escape.

        A lesson allocates to be seen allocating, so code that runs once keeps its objects.
        """
        if self.cursor.is_baseline or self.world.is_finalizable(cls):
            return Allocated.AT_ONCE
        objects = self.values.state.objects
        may_vanish = (
            self.unit.settings.escape_analysis
            and self.cursor.is_hot
            and (self.cursor.is_in_library or not self.cursor.heat.runs_once(self.cursor.frame.body))
            and kind_of(cls) == Kind.INSTANCE
            and not cls.extends("java/lang/Throwable")
            and sum(1 for _ in cls.instance_fields()) <= MAX_FIELDS_IN_REGISTERS
            and sum(facts.fields is not None for facts in objects.values()) < MAX_OBJECTS_IN_REGISTERS
        )
        return Allocated.NEVER if may_vanish else Allocated.BY_CONSTRUCTOR

    def _zero(self, descriptor: str) -> Value:
        if is_reference(descriptor):
            return self.values.null()
        return Number(value_type(descriptor), "0.0" if descriptor in ("F", "D") else "0")

    def before_constructor(self, ref: Ref) -> None:
        """Give an object its memory, if its `new` has left that until now."""
        facts, cls = self.values.state.objects[ref], self.values.exact_class(ref)
        if facts.pointer is None and facts.fields is None and cls:
            *_, index_of_new = next(iter(facts.sites))  # The arguments may end on a later line.
            allocated = self.allocate_instance(cls, cast(int, index_of_new))
            objects = self.values.state.objects
            objects[ref] = objects.pop(allocated)

    def allocate_instance(self, cls: Class, index_of_new: int | None = None) -> Ref:
        """Take the memory for an instance now."""

        def slowly() -> str:
            return self.safepoints.call_helper(Helper.NEW_INSTANCE, self.values.mirror(cls))

        new = self._allocate(self.cursor.class_bits(cls), cls.bit, str(cls.base_bytes), None, slowly)
        return self.counted(new, index_of_new)

    def register_finalizer(self, instance: Ref) -> None:
        """Tell the library of a new instance, if its class has a `finalize` method."""
        if (is_finalizable := self.tests.is_finalizable(instance)) != FALSE:
            self.values.push(instance)  # That keeps it alive across the call.
            register = partial(self.safepoints.call_helper, Helper.REGISTER_FINALIZER, instance)
            self.paths.either(is_finalizable, register, lambda: None)
            self.values.pop()

    # Arrays

    def new_array(self, cls: Class, length: Number) -> Ref:
        """Allocate an array of a known class."""
        return self.counted(self._new_array(cls, length))

    def _new_array(self, cls: Class, length: Number) -> Ref:
        # A negative length makes a size that no buffer has room for, so only the slow path checks for one.
        elements = self.let(f"mul i64 {self.let(f'zext i32 {length.ir} to i64')}, {cls.element_bytes}")
        padded = self.let(f"add i64 {elements}, {cls.base_bytes + OBJECT_ALIGNMENT - 1}")
        size = self.let(f"and i64 {padded}, {-OBJECT_ALIGNMENT}")

        def slowly() -> str:
            return self.safepoints.call_helper(Helper.NEW_ARRAY, self.values.mirror(cls), length)

        return self._allocate(self.cursor.class_bits(cls), cls.bit, size, length.ir, slowly)

    def new_array_of(self, mirror: Ref, length: Number) -> Ref:
        """Allocate an array of the class that a `Class` object stands for. That must be on the stack."""
        cls = self.values.state.objects[mirror].mirror_of
        if cls and cls.component and cls.bit:
            return self.new_array(cls, length)
        bits = self.tests.class_bits_of_mirror(mirror)
        size = self.runtime.call(allocation.array_bytes, self.tests.as_info(bits), length.ir)
        arrays = sum(cls.bit for cls in self.world.instantiated if cls.component)
        new = self._allocate(
            bits,
            arrays,
            size,
            length.ir,
            lambda: self.safepoints.call_helper(Helper.NEW_ARRAY, mirror, length),
        )
        return self.counted(new)

    def new_multi_array(self, cls: Class, dimensions: int) -> None:
        """Write `multianewarray`. The library does the work, and gets the lengths in an array."""
        values, memory, ints = self.values, self.memory, self.world.linker.load("[I")
        lengths = self.counted(
            self._new_array(ints, Number("i32", str(dimensions))), owner=Helper.NEW_MULTI_ARRAY
        )
        for index, length in enumerate(values.pop_many(dimensions)):
            place = memory.inside(values.pointer(lengths), ints.base_bytes + ints.element_bytes * index)
            memory.store("i32", values.operand(length)[1], f"{REFERENCE} {place}", memory.tag("[I"))
        array = self.safepoints.call_helper(Helper.NEW_MULTI_ARRAY, values.mirror(cls), lengths)
        values.push_object(array, cls.bit)

    # The memory

    def counted(self, new: Ref, index_of_new: int | None = None, owner: Helper | None = None) -> Ref:
        """Tell `--profile-allocations` of a new object. One that only a helper needs counts for that."""
        if self.unit.settings.build.profile_allocations:
            cursor, address = self.cursor, self.runtime.address_of(self.values.pointer(new))
            where = (
                cursor.position_in(self.world.helpers[owner]) if owner else cursor.position(of=index_of_new)
            )
            self.runtime.call(
                profile.count_allocation, address, cursor.at_run_time(where), int(owner is None)
            )
        return new

    def _allocate(
        self, class_bits: str, types: int, size: str, length: str | None, slowly: Callable[[], str]
    ) -> Ref:
        """Take `size` bytes from the thread's buffer and write the header; or call `slowly` if it is full."""
        values, memory, runtime = self.values, self.memory, self.runtime

        def make_at(address: str) -> None:
            pointer = runtime.reference_to(address)
            place = memory.inside(pointer, CLASS_OFFSET)
            memory.store("i32", class_bits, f"{REFERENCE} {place}", memory.tag("class"))
            if length is not None:
                place = memory.inside(pointer, LENGTH_OFFSET)
                memory.store("i32", length, f"{REFERENCE} {place}", memory.tag("length"))
            memory.publish_new_object()
            push(pointer)

        def by_bumping() -> None:
            make_at(runtime.call(allocation.bump, runtime.thread(), size))

        def push(pointer: str) -> None:
            facts = Facts(pointer, types, is_fresh=True, length=length, is_allocated_here=True)
            values.push(values.new_ref(facts))

        if self.cursor.is_cold:
            push(slowly())
        elif self.cursor.is_baseline:
            address = runtime.call(allocation.bump_if_it_fits, runtime.thread(), size)
            fits = self.let(f"icmp ne ptr {address}, null")
            self.paths.either(fits, lambda: make_at(address), lambda: push(slowly()), likely=True)
        else:
            fits = runtime.call(allocation.fits, runtime.thread(), size)
            self.paths.either(fits, by_bumping, lambda: push(slowly()), likely=True)
        values.state.not_allocated_in = 0
        return values.pop_ref()
