"""The test that a class is initialised before its first use (JVMS 5.5). Each path makes it at most once."""

from itertools import islice

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.image.data import INITIALISED
from minijvm.jit.link.classes import Class, Method


class Initialisation:
    def __init__(
        self, cursor: Cursor, values: Values, paths: Paths, memory: Memory, safepoints: Safepoints
    ) -> None:
        self.cursor, self.unit, self.world, self.let = cursor, cursor.unit, cursor.world, cursor.out.let
        self.values = values
        self.paths = paths
        self.memory = memory
        self.safepoints = safepoints

    def enter_function(self) -> None:
        """Note the classes that are initialised before any function is called."""
        self.values.state.initialised = frozenset(self.unit.early)
        if not self.world.has_threads:  # None of the program's code runs before this class has begun.
            self.assume(self.world.main_class)

    def enter_method(self, method: Method) -> None:
        if implied := self.unit.initialised_on_entry(method):
            self.assume(implied)

    def ensure(self, cls: Class) -> None:
        """Initialise the class, unless that is done."""
        if cls.needs_initialising and cls not in self.values.state.initialised:
            field = self.world.class_class.field("state")
            place = f"{REFERENCE} {self.cursor.mirror(cls, field.offset)}"
            access = f"atomic i32, {place} acquire" if self.world.has_threads else f"i32, {place}"
            state = self.let(f"load {access}, align 4{self.memory.tag(field)}")
            self.paths.rarely(self.let(f"icmp ne i32 {state}, {INITIALISED}"), lambda: self.call(cls))
            self.assume(cls)

    def ensure_owner_of(self, helper: Helper) -> None:
        """Initialise the class of a helper that needs its static fields."""
        self.ensure(self.world.helpers[helper].method.owner)

    def call(self, cls: Class) -> None:
        """Have the library initialise the class, with no test here of whether that is needed."""
        self.safepoints.call_helper(Helper.INITIALISE, self.values.mirror(cls))

    def assume(self, cls: Class) -> None:
        """Note that the class is initialised, or that this thread is initialising it.

        That says nothing of a superclass whose initialiser uses a subclass. The subclass then finishes first,
        and the superclass may still be at work in another thread, or fail.
        """
        if cls.needs_initialising:
            superclasses = islice(cls.superclasses(), 1, None)
            finished = (each for each in superclasses if not self.unit.may_leak(each))
            self.values.state.initialised |= {cls, *finished}
