"""What a collector asks of the rest of the VM. The runtime supplies each function; so can a test."""

from collections.abc import Iterator
from typing import NoReturn

from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Root
from minijvm.lowlevel import safepoint


def roots() -> Iterator[Root]:
    """Give each root in the stacks and the static fields, once. The world must be stopped."""
    raise NotImplementedError


def static_roots() -> Iterator[Root]:
    """Give just the roots in the static fields. The world must be stopped."""
    raise NotImplementedError


def roots_of(mutator: Mutator) -> Iterator[Root]:
    """Give just the roots of one thread. It must be at a safepoint or blocked, as in `on_handshake`."""
    raise NotImplementedError


def mutators() -> Iterator[Mutator]:
    """Give each thread that runs Java code. The world must be stopped."""
    raise NotImplementedError


@safepoint
def stop_the_world(caller: Mutator) -> None:
    """Return once every other mutator is stopped. Another thread's pause may run first.

    A collector's own thread passes null. It may wait long: a program with one thread has no polls,
    and stops only when it allocates a buffer or blocks.
    """
    raise NotImplementedError


def resume_the_world() -> None:
    raise NotImplementedError


def begin_blocking(mutator: Mutator) -> None:
    """Promise not to touch the heap until `end_blocking`, so that pauses need not wait for this thread."""
    raise NotImplementedError


@safepoint
def end_blocking(mutator: Mutator) -> None:
    raise NotImplementedError


def begin_handshake() -> None:
    """Have the collector's `on_handshake` run for each mutator, at its next safepoint or while it blocks."""
    raise NotImplementedError


def handshake_is_over() -> bool:
    raise NotImplementedError


def thread_name(mutator: Mutator) -> str:
    """Give the name of the Java thread, for a log. Only that thread may ask."""
    raise NotImplementedError


def is_class(bits: int) -> bool:
    """Say whether these 32 bits of a header lead to a class's descriptor."""
    raise NotImplementedError


def write(file: int, text: str) -> None:
    """Write text to a file, from any thread.

    Standard output is buffered, and stays in order with what the program prints.
    """
    raise NotImplementedError


def end_run(status: int) -> NoReturn:
    """Flush the output and hand over to the host, which can still read the heap. Any thread may call."""
    raise NotImplementedError


def fail(place: str, message: str) -> NoReturn:
    """End the run with a message and status 70."""
    raise NotImplementedError
