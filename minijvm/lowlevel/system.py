"""Memory, locks, clocks and threads for code in the subset. They rest on `platform`."""

from __future__ import annotations

from enum import IntEnum

from minijvm.lowlevel.decorators import primitive
from minijvm.lowlevel.memory import Address, Atomic, local
from minijvm.platform import libc, processor, pthreads
from minijvm.platform.libc import (
    MAP_FAILED,
    MAP_PRIVATE_ANONYMOUS,
    PROT_NONE,
    PROT_READ,
    PROT_WRITE,
    calloc,
    free,
    mmap,
    mprotect,
    munmap,
    realloc,
)
from minijvm.platform.pthreads import Attributes, Condition, Mutex, Semaphore, TimedCondition, TimeSpec

__all__ = [
    "MAP_FAILED",
    "MAP_PRIVATE_ANONYMOUS",
    "PROT_NONE",
    "PROT_READ",
    "PROT_WRITE",
    "Attributes",
    "Condition",
    "Mapping",
    "Mutex",
    "Semaphore",
    "TimedCondition",
    "call_function",
    "calloc",
    "free",
    "map_at",
    "mmap",
    "mprotect",
    "munmap",
    "nanoseconds",
    "realloc",
    "start_thread",
    "thread_id",
]

_GETTID = processor.SYSTEM_CALLS["gettid"]
_HELPER_STACK_BYTES = 1 << 20  # The default follows `ulimit -s`, which may be tiny or huge.


class Mapping(IntEnum):
    DONE = 0
    TAKEN = 1  # Something else lies there.
    REFUSED = 2  # The process may map no more.


def thread_id() -> int:
    """Give the number that Linux has for this thread. glibc has no `gettid` before version 2.30."""
    return libc.syscall(_GETTID)


def map_at(place: Address, size: int, protection: int = PROT_READ | PROT_WRITE) -> Mapping:
    """Map zeroed memory at exactly this place, unless something lies there already."""
    start = mmap(
        place, size, protection, MAP_PRIVATE_ANONYMOUS | libc.MAP_NORESERVE | libc.MAP_FIXED_NOREPLACE, -1, 0
    )
    if start == place:
        return Mapping.DONE
    if start == MAP_FAILED:
        return Mapping.TAKEN if libc.errno() == libc.EEXIST else Mapping.REFUSED
    munmap(start, size)  # Before version 4.17, Linux takes the place as a hint.
    return Mapping.TAKEN


def nanoseconds(clock: int = libc.CLOCK_MONOTONIC) -> int:
    time = local(TimeSpec)
    libc.clock_gettime(clock, time.address)
    return time.seconds * 1_000_000_000 + time.nanoseconds


def start_thread(start: Address, argument: Address) -> bool:
    """Start a thread that runs no Java code. False if the system refuses.

    `start` is the `address_of` a function that takes an Address.
    """
    attributes = local(Attributes)
    pthreads.pthread_attr_init(attributes)
    pthreads.pthread_attr_setstacksize(attributes, _HELPER_STACK_BYTES)
    return pthreads.pthread_create(local(Atomic).address, attributes, start, argument) == 0


@primitive("call void $0(ptr $1)")
def call_function(function: Address, argument: Address) -> None:
    """`function` is the `address_of` one that takes an Address."""
    raise NotImplementedError
