"""A record of each *stall*: time outside any pause in which the collector kept a thread from its program."""

from collections.abc import Iterator
from enum import IntEnum

from minijvm.gc.observe.pauses import history
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import SharedWorkList
from minijvm.lowlevel import Struct, noinline, size_of, static
from minijvm.lowlevel.system import nanoseconds

MERGED_NS = 1_000_000  # Stalls of one cause that begin this close together share a record.


class StallCause(IntEnum):
    ALLOCATION = 0  # The heap was full, and the thread waited for a cycle to free some of it.
    RELOCATION = 1  # A load barrier had no room for a copy, so the collector's reserve had to be used.
    PACING = 2  # The thread was slowed down, so that the cycle would end before the heap was full.
    SAFEPOINT = 3  # The thread had stopped for a pause, but the pause had not begun, or had already ended.
    ASSIST = 4  # The thread did some of the collector's concurrent work.


class Stall(Struct):
    cause: StallCause
    start_ns: int  # Since the heap was made.
    duration_ns: int


stalls = static(SharedWorkList[Stall])


@noinline
def note_stall(cause: StallCause, began: int) -> None:
    """Record that the calling thread has been stalled since `nanoseconds()` gave `began`."""
    if history.keeps_only_last:
        return
    start_ns, duration_ns = began - history.started_at, nanoseconds() - began
    stalls.mutex.lock()
    if stalls.is_empty() or stalls.peek().cause != cause or start_ns > stalls.peek().start_ns + MERGED_NS:
        stall = Stall.at(c_heap.allocate(size_of(Stall), "the record of a stall"))
        stall.cause, stall.start_ns = cause, start_ns
        stalls.push(stall)
    stalls.peek().duration_ns += duration_ns
    stalls.mutex.unlock()


def recorded_stalls() -> Iterator[Stall]:
    """Give the host the stalls, after the run."""
    yield from stalls.contents()
