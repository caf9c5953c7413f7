"""What all the functions of one program share while they are compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Set
from typing import TYPE_CHECKING

from minijvm.gc.interface.plan import Plan
from minijvm.jit.analysis.call_graph import CallGraph
from minijvm.jit.analysis.early import initialised_early, may_leak_while_initialising
from minijvm.jit.analysis.estimate import Estimate
from minijvm.jit.analysis.world import Body, World
from minijvm.jit.emit.program.null_messages import null_messages
from minijvm.jit.image.data import ClassTable
from minijvm.jit.link.classes import Class, Method
from minijvm.jit.settings import Settings
from minijvm.platform import processor
from minijvm.runtime.program import SafepointNote

if TYPE_CHECKING:
    from minijvm.jit.passes.results import RootMaps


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
        self.calls = CallGraph(world)
        self.estimate = Estimate(world, self.calls)
        self.early = initialised_early(world, self.estimate)
        self.may_leak = functools.cache(lambda cls: may_leak_while_initialising(world, cls))
        self.table = ClassTable(world)
        # These two stay empty unless the settings keep notes.
        self.safepoints: list[SafepointNote] = []
        self.dispatches: set[tuple[Class, Method, str]] = set()  # A receiver, its target, and the way to it.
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
        if self.world.has_threads and processor.IS_WEAKLY_ORDERED:
            return None  # A thread that gets an instance in a race could load a static field before it.
        # An instance proves less. An initialiser may hand one out and then fail, or keep another thread
        # waiting; and a superclass's initialiser may make one before the interfaces have had their turn.
        return None if not host.needs_initialising or host.is_interface or self.may_leak(host) else host

    def is_programs(self, body: Body) -> bool:
        """Say whether a method is the program's own, or was generated for one of its classes."""
        return not self.world.linker.host_of(body.method.owner).in_library

    def is_shared(self, body: Body) -> bool:
        """Say whether a method's baseline code is the same in every program."""
        return not self.is_programs(body) and body not in self.world.program_specific

    def _null_message_finder(self, method: Method) -> Callable[[int], str | None]:
        if method.owner.in_library:  # Our variables' names would tell the user nothing.
            return lambda _: None
        return null_messages(method.owner.file, method.file, self.world.linker.files.find)
