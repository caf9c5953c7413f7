"""A record of each *stall*: time outside any pause in which the collector kept a thread from its program.

A record gives time on the clock, as a pause's does: if a thousand threads wait together, that counts once.
"""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.observe.pauses import history
from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, noinline, size_of, static
from minijvm.lowlevel.system import Mutex

MERGED_NS = 1_000_000  # At first, stalls of one cause share a record if they all fit into this time.
MOST_STALLS = 2048  # Of one cause. Then that time is doubled, so a long run needs no more records.


class StallCause(IntEnum):
    ALLOCATION = 0  # The heap was full, and the thread waited for a cycle to free some of it.
    RELOCATION = 1  # A load barrier had no room for a copy, so the collector's reserve had to be used.
    PACING = 2  # The thread was slowed down, so that the cycle would end before the heap was full.
    SAFEPOINT = 3  # The thread had stopped for a pause, but the pause had not begun, or had already ended.
    ASSIST = 4  # The thread did some of the collector's concurrent work.


class Stall(Struct):
    cause: StallCause
    start_ns: int  # Since the heap was made.
    end_ns: int
    duration_ns: int  # Without the gaps between the stalls that share this record.


class StallList(Struct):
    """The stalls of one cause, in order of time. No two of them overlap."""

    records: Array[Embedded[Stall]]  # It never moves, since threads may still run while the host reads it.
    length: int
    doublings: int

    def add(self, cause: StallCause, start_ns: int, end_ns: int) -> None:
        """Add a stall that ends no earlier than all the others."""
        if self.records.address.is_null():
            memory = c_heap.allocate(MOST_STALLS * size_of(Stall), "the record of stalls")
            self.records = Array[Embedded[Stall]](memory)
        while self.length > 0 and self.records[self.length - 1].start_ns >= start_ns:  # It covers these.
            self.length -= 1
        self.append(cause, start_ns, end_ns, end_ns - start_ns)
        while self.length == MOST_STALLS:
            self.merge_neighbours()

    def append(self, cause: StallCause, start_ns: int, end_ns: int, duration_ns: int) -> None:
        if self.length > 0:
            last = self.records[self.length - 1]
            overlap_ns = max(last.end_ns - start_ns, 0)
            if overlap_ns > 0 or end_ns - last.start_ns <= MERGED_NS << self.doublings:
                last.duration_ns = max(last.duration_ns - overlap_ns, 0) + duration_ns
                last.end_ns = end_ns
                return
        new = self.records[self.length]
        new.cause, new.start_ns, new.end_ns, new.duration_ns = cause, start_ns, end_ns, duration_ns
        self.length += 1

    def merge_neighbours(self) -> None:
        self.doublings += 1
        self.length = 0
        for index in range(MOST_STALLS):
            old = self.records[index]
            self.append(old.cause, old.start_ns, old.end_ns, old.duration_ns)


class Stalls(Struct):
    mutex: Embedded[Mutex]
    by_cause: Annotated[Array[Embedded[StallList]], InPlace(len(StallCause))]


stalls = static(Stalls)


def stalls_are_recorded() -> bool:
    return not history.keeps_only_last


@noinline
def note_stall(cause: StallCause, began: int) -> None:
    """Record that the calling thread has been stalled since `nanoseconds()` gave `began`."""
    if stalls_are_recorded():
        stalls.mutex.lock()
        stalls.by_cause[cause].add(cause, history.uptime_at(began), history.uptime_ns())
        stalls.mutex.unlock()


@noinline
def note_past_stall(cause: StallCause, start_ns: int, end_ns: int) -> None:
    """Record a stall that has ended already. The times count from when the heap was made."""
    stalls.mutex.lock()
    stalls.by_cause[cause].add(cause, start_ns, end_ns)
    stalls.mutex.unlock()


def recorded_stalls() -> list[Stall]:
    """Give the host the stalls in order of time, after the run."""
    lists = [stalls.by_cause[cause] for cause in StallCause]
    records = (each.records[index] for each in lists for index in range(each.length))
    return sorted(records, key=lambda stall: stall.start_ns)
