"""A record of each pause, for the logs and for the host to read after the run."""

from collections.abc import Iterator
from enum import IntEnum

from minijvm.gc.stack import Stack
from minijvm.lowlevel import Embedded, Struct, size_of, static
from minijvm.lowlevel.system import calloc, nanoseconds


class PauseKind(IntEnum):
    YOUNG = 0
    MIXED = 1
    REMARK = 2
    CLEANUP = 3
    FULL = 4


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
        """The nanoseconds since the start or the last lap."""
        before = self.started
        self.start()
        return self.started - before


class History(Struct):
    pauses: Embedded[Stack]
    ids_taken: int
    started_at: int

    def take_id(self) -> int:
        self.ids_taken += 1
        return self.ids_taken - 1

    def uptime_ns(self) -> int:
        return nanoseconds() - self.started_at

    def new_pause(self, id: int, kind: PauseKind, title: str, cause: str) -> Pause:
        pause = Pause.at(calloc(1, size_of(Pause)))
        pause.id, pause.kind, pause.title, pause.cause, pause.workers = id, kind, title, cause, 1
        return pause


history = static(History)


def recorded_pauses() -> Iterator[Pause]:
    """Those that ran to their end, in order."""
    for address in history.pauses.contents():
        yield Pause.at(address)
