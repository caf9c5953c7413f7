"""The test that a class is initialised before its first use (JVMS 5.5). Each path makes it at most once."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from minijvm.jit.analysis.hot_loops import STAYS_IN_LOOP
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import State
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import REFERENCE, value_type
from minijvm.jit.image.data import INITIALISED
from minijvm.jit.image.symbols import baseline_of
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
        # A method that has been counted has baseline code.
        self.can_fall_back = cursor.heat.has_run(cursor.root, cursor.frame.block)
        self._expected: dict[Class, None] = {}  # The classes that `guarded` tests.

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
        cursor = self.cursor
        if cls.needs_initialising and cls not in self.values.state.initialised:
            if (
                self.can_fall_back
                and cursor.is_in_loop
                and cursor.heat.has_run(cursor.frame.body, cursor.frame.block)
            ):
                self._expected[cls] = None
            else:
                self.paths.rarely(self._is_uninitialised(cls), lambda: self.call(cls))
            self.assume(cls)

    def _is_uninitialised(self, cls: Class) -> str:
        field = self.world.class_class.field("state")
        place = f"{REFERENCE} {self.cursor.mirror(cls, field.offset)}"
        access = f"atomic i32, {place} acquire" if self.world.has_threads else f"i32, {place}"
        return self.let(
            f"icmp ne i32 {self.let(f'load {access}, align 4{self.memory.tag(field)}')}, {INITIALISED}"
        )

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Test once, before all the code that is written inside, the classes that its loops expect.

        A test in a loop would keep LLVM from moving any load out of it. The code may be from an earlier run,
        so it cannot do without the test. If that fails, the baseline does the work.
        """
        out = self.cursor.out
        if not self.can_fall_back:
            yield
            return
        guard, start = out.name("guard"), out.name("start")
        out.jump(guard)
        out.start(start)
        yield
        out.start(guard)
        out.locate(out.module.location(out.scope, 0))
        self.values.state = State([], [], {})
        for cls in self._expected:
            self.paths.fork(self._is_uninitialised(cls), self._fall_back, likely=False)
        out.jump(start)

    def _fall_back(self) -> None:
        cursor, method = self.cursor, self.cursor.root.method
        if cursor.loop:
            cursor.out.end(f"ret i32 {STAYS_IN_LOOP}")
            return
        symbol, result = baseline_of(method), value_type(method.result)
        name = cursor.part.declare(symbol, method)
        arguments = [(value_type(type), f"%p{number}") for number, type in enumerate(method.parameters)]
        value = self.safepoints.call_other_tier(name, result, arguments)
        cursor.out.end(f"ret {result} {value}")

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
