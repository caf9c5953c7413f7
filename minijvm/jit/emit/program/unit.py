"""What all the functions of one program share while they are compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Set
from itertools import count
from typing import TYPE_CHECKING

from minijvm.classfile.model import ClassFile
from minijvm.classfile.model import Method as MethodFile
from minijvm.gc.interface.plan import Plan
from minijvm.jit.analysis.early import initialised_early, may_leak_while_initialising
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.world import Body, World
from minijvm.jit.emit.program.null_messages import null_messages
from minijvm.jit.image.data import Data
from minijvm.jit.image.statics import Statics
from minijvm.jit.link.classes import Class, Method
from minijvm.jit.settings import Settings
from minijvm.runtime.program import Position, SafepointNote, Store

if TYPE_CHECKING:
    from minijvm.jit.passes.results import RootMaps

NOWHERE = Position("", "", "", None, 0, -1, True, 0)


def symbol_of(method: Method) -> str:
    """Give the name of a method's function. The prefix keeps it clear of LLVM's and the C library's."""
    return f"java:{method}"


class Unit:
    """The program that is being compiled."""

    def __init__(self, world: World, settings: Settings, plan: Plan) -> None:
        self.world = world
        self.settings = settings
        self.plan = plan
        self.has_polls = world.has_threads or plan.attributes.starts_own_pauses
        # Such a collector makes every program poll and promises short pauses, so polls get more care.
        self.plans_polls = plan.attributes.starts_own_pauses
        self.strip_turns = 1024 if self.plans_polls else 8192  # The most short turns between two polls.
        self.heat = Heat(world)
        self.early = initialised_early(world, self.heat)
        self.may_leak = functools.cache(lambda cls: may_leak_while_initialising(world, cls))
        self.data = Data(world)
        self.positions = [NOWHERE]
        self._numbers: dict[Position, int] = {}
        self._unused_numbers = {True: count(1, 2), False: count(2, 2)}
        self.stores: list[Store] = []
        # These two stay empty unless the settings keep notes.
        self.safepoints: list[SafepointNote] = []
        self.dispatches: set[tuple[Class, Method, str]] = (
            set()
        )  # A receiver, its target, and how it is found.
        self.wanted: dict[Body, None] = {}  # The methods that get a function of their own.
        self.statics = Statics()
        self.null_message = functools.cache(self._null_message_finder)
        # What a lab's own passes have found. These are empty in any other run.
        self.root_maps: dict[Body, RootMaps] = {}
        self.removed_barriers: dict[Body, Set[int]] = {}
        if settings.in_program.functions:
            from minijvm.jit.passes import results

            self.root_maps = results.root_maps(world, settings.in_program)
            self.removed_barriers = results.removed_barriers(world, settings.in_program, self.has_polls)

    def initialised_on_entry(self, method: Method) -> Class | None:
        """Give a class that needs no test for initialisation inside this method."""
        cls = method.owner
        host = self.world.linker.host_of(cls)
        if method.is_static and host is cls:  # The caller has tested.
            return cls
        if method.name == "<init>" and cls.instances == cls.bit and host is cls:  # So has `new`.
            return cls
        # An instance proves less. An initialiser may hand one out and then fail, or keep another thread
        # waiting; and a superclass's initialiser may make one before the interfaces have had their turn.
        return None if not host.needs_initialising or host.is_interface or self.may_leak(host) else host

    def position(
        self,
        cls: ClassFile,
        method: MethodFile,
        line: int,
        instruction: int,
        inlined_into: int,
        for_program: bool = True,
    ) -> int:
        """Give the number of a source position, by which the IR and the stack maps refer to it.

        The program's functions get odd numbers and the library's get even ones. So an edit of the program
        leaves the library's IR as it was.
        """
        in_library = cls.name not in self.world.linker.files.program
        key = Position(
            cls.name,
            method.name,
            method.descriptor,
            cls.source_file,
            line,
            instruction,
            in_library,
            inlined_into,
        )
        if key not in self._numbers:
            number = self._numbers[key] = next(self._unused_numbers[for_program])
            self.positions += [NOWHERE] * (number + 1 - len(self.positions))
            self.positions[number] = key
        return self._numbers[key]

    def _null_message_finder(self, method: Method) -> Callable[[int], str | None]:
        if method.owner.in_library:  # Our variables' names would tell the user nothing.
            return lambda _: None
        return null_messages(method.owner.file, method.file, self.world.linker.files.find)
