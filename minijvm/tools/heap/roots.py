"""Lists the roots of a program that stands still, and names each as the program's author knows it."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from minijvm.classfile.descriptors import is_reference, java_class_name
from minijvm.gc.trace.references import pending
from minijvm.lowlevel import Address
from minijvm.runtime.program import Details, Position
from minijvm.runtime.stacks import call_site_of, called_from_java, roots_of_caller
from minijvm.runtime.threads import Thread, world


class Rank(IntEnum):
    """An object counts only for the first of these that leads to it."""

    STATIC_FIELDS = 0  # Of the program's own classes.
    THREADS = 1  # Their Thread objects, and the frames of the program's own methods.
    LIBRARY = 2  # Its static fields and frames, and what the VM holds.


class Frame(NamedTuple):
    """A frame of machine code. Its stack map does not say which of its methods a root belongs to."""

    methods: tuple[Position, ...]  # Those that a stack trace shows, the innermost first.
    targets: list[int]


class Stack(NamedTuple):
    name: str
    java_thread: int
    frames: list[Frame]  # The innermost first.
    locked: list[int]
    others: list[int]  # What the VM holds for this thread.
    has_asked: bool  # For this examination.


class Roots:
    """Each root is given as the address that it holds. During a cycle, that may be an object's old one."""

    def __init__(self, details: Details) -> None:
        self.details = details
        self._hidden = {cls.name for cls in details.classes if cls.is_hidden}
        self._methods_at = functools.cache(lambda position: tuple(self._shown_methods(position)))
        self.stacks = [self._stack_of(thread) for thread in sorted(world.threads(), key=lambda t: t.number)]
        self.pending = int(pending.first.target.address)

    def _stack_of(self, thread: Thread) -> Stack:
        frames: list[Frame] = []
        for callee in called_from_java(thread.last_frame):
            site = call_site_of(callee)
            targets = (root.address.load_word() for root in roots_of_caller(callee, site))
            if site.position == 0 and frames:  # A baseline frame, whose optimised loop has the frame before.
                frames[-1].targets.extend({*filter(None, targets)} - {*frames[-1].targets})
            else:
                frames.append(Frame(self._methods_at(site.position), [*dict.fromkeys(filter(None, targets))]))
        locked = [int(thread.locks[index].holder.target.address) for index in range(thread.lock_count)]
        java_thread = int(thread.java_thread.target.address)
        own = (int(root.target.address) for root in thread.own_roots())
        others = [target for target in own if target and target != java_thread]
        java_thread = java_thread or self.details.main_thread
        return Stack(thread.name.read(), java_thread, frames, locked, others, thread == world.stopped_by)

    def _shown_methods(self, number: int) -> Iterator[Position]:
        """Give the methods at a position, without those that the library's `Traces` leaves out."""
        while number:
            position = self.details.positions[number]
            is_helper = position.in_library and position.method.startswith("$")
            if position.class_name not in self._hidden and not is_helper:
                yield position
            number = position.inlined_into

    def named(self) -> Iterator[tuple[Rank, int, str]]:
        """Give each root's rank, target and name. Within a rank, those that explain the most come first."""
        for cls in self.details.classes:
            rank = Rank.LIBRARY if cls.in_library else Rank.STATIC_FIELDS
            for field in cls.statics:
                if is_reference(field.descriptor):
                    name = f"static field {java_class_name(cls.name)}.{field.name}"
                    yield rank, Address(field.place).load_word(), name
        yield from ((Rank.THREADS, stack.java_thread, f'thread "{stack.name}"') for stack in self.stacks)
        for stack in self.stacks:
            yield from _named_roots_of(stack)


def _named_roots_of(stack: Stack) -> Iterator[tuple[Rank, int, str]]:
    thread, callers = f'thread "{stack.name}"', ""
    for frame in reversed(stack.frames):
        own = [method for method in frame.methods if not method.in_library]
        if own:
            place = ", inlined into ".join(dict.fromkeys(map(_in_a_trace, own)))
            rank, callers = Rank.THREADS, f", called from {_in_a_trace(own[0])}"
        else:
            rank, place = (
                Rank.LIBRARY,
                f"{_in_a_trace(frame.methods[0]) if frame.methods else 'the VM'}{callers}",
            )
        name = f"local variable of {thread}, in {place}"
        yield from ((rank, target, name) for target in frame.targets)
    yield from ((Rank.LIBRARY, target, f"a lock that {thread} holds") for target in stack.locked)
    yield from ((Rank.LIBRARY, target, f"the VM's own data for {thread}") for target in stack.others)


@functools.cache
def _in_a_trace(position: Position) -> str:
    file = position.file or "Unknown Source"
    place = f"{file}:{position.line}" if position.file and position.line else file
    return f"{java_class_name(position.class_name)}.{position.method}({place})"
