"""A record of each pause, for the logs and for the host to read after the run."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated

from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import Stack, WorkList
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, size_of, static
from minijvm.lowlevel.system import free, nanoseconds


class PauseKind(IntEnum):
    YOUNG = 0
    MIXED = 1
    REMARK = 2
    CLEANUP = 3
    FULL = 4
    START = 5  # These two begin and end a cycle that runs between pauses,
    FINISH = 6
    PARTIAL = 7  # and this is any other pause that does less than a full one.


class Counted(IntEnum):
    """What a management bean can count, besides a kind of pause. The numbers follow those kinds'."""

    CYCLE = 8
    MAJOR_CYCLE = 9  # A collector that tells major cycles from minor ones counts only the minor as CYCLE.
    MINOR_PAUSE = 10
    MAJOR_PAUSE = 11


TOTALS = {each.name.lower(): int(each) for each in (*PauseKind, *Counted)}


class Pause(Struct):
    id: int  # Remark and Cleanup share the id of their marking cycle.
    kind: PauseKind
    title: str  # As the log has it, but for the cause: "Pause Young (Normal)".
    cause: str  # Empty for Remark and Cleanup.
    start_ns: int  # Since the heap was made.
    duration_ns: int  # Without the verifier's time.
    used_before: int
    used_after: int
    capacity: int
    roots: int  # Outside the heap: in stacks and static fields.
    scanned_cards: int
    found_roots: int  # Slots on those cards that referred into the collection set.
    redirtied_cards: int
    copied_bytes: int  # All that was copied, whether promoted or not.
    promoted_bytes: int
    workers: int
    evacuation_failed: bool

    @property
    def ms(self) -> float:
        return self.duration_ns / 1e6


class Stopwatch(Struct):
    started: int

    def start(self) -> None:
        self.started = nanoseconds()

    def lap(self) -> int:
        """Give the nanoseconds since the start or the last lap."""
        before = self.started
        self.start()
        return self.started - before


class Total(Struct):
    count: int
    duration_ns: int


class History(Struct):
    pauses: Embedded[Stack]
    keeps_only_last: bool  # If nobody will read the records, a long run must not pile them up.
    count: int
    totals: Annotated[Array[Embedded[Total]], InPlace(len(TOTALS))]
    ids_taken: int
    started_at: int
    verifying_ns: int
    # Each time that the clock was set back: when that was, and `started_at` before it.
    set_back_at: Embedded[WorkList[int]]
    earlier_starts: Embedded[WorkList[int]]

    def take_id(self) -> int:
        self.ids_taken += 1
        return self.ids_taken - 1

    def uptime_ns(self) -> int:
        return nanoseconds() - self.started_at

    def working_ns(self) -> int:
        """Read a clock that stands still while the verifier runs, for forecasts that it must not upset."""
        return self.uptime_ns() - self.verifying_ns

    def leave_out_time_since(self, began: int) -> None:
        """Set the clock back to when `nanoseconds()` gave `began`. The world must be stopped."""
        self.set_back_at.push(began)
        self.earlier_starts.push(self.started_at)
        self.started_at += nanoseconds() - began

    def uptime_at(self, moment: int) -> int:
        """Give what `uptime_ns` was when `nanoseconds()` gave `moment`."""
        index, start = self.set_back_at.length, self.started_at
        while index > 0 and self.set_back_at.entries[index - 1] >= moment:
            index -= 1
            start = self.earlier_starts.entries[index]
        return moment - start

    def new_pause(self, id: int, kind: PauseKind, title: str, cause: str) -> Pause:
        if self.keeps_only_last and not self.pauses.is_empty():
            free(self.pauses.pop())
        pause = Pause.at(c_heap.allocate(size_of(Pause), "the record of a pause"))
        pause.id, pause.kind, pause.title, pause.cause, pause.workers = id, kind, title, cause, 1
        return pause

    def add(self, pause: Pause) -> None:
        self.pauses.push(pause.address)
        self.count += 1
        self.add_to_total(pause.kind, pause.duration_ns)

    def add_to_total(self, what: int, duration_ns: int) -> None:
        self.totals[what].count += 1
        self.totals[what].duration_ns += duration_ns


history = static(History)


def recorded_pauses() -> Iterator[Pause]:
    """Give the pauses that ran to their end, in order."""
    for address in history.pauses.contents():
        yield Pause.at(address)
