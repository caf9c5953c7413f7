"""A record of each phase of a cycle that runs beside the program, for the host to read after the run."""

from collections.abc import Iterator

from minijvm.gc.observe.pauses import history
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Struct, noinline, size_of, static


class ConcurrentPhase(Struct):
    id: int  # Its cycle's.
    name: str
    generation: str  # "Young", "Old" or "Global"; or "" if the heap has none.
    start_ns: int  # Since the heap was made.
    duration_ns: int
    scanned_cards: int  # These three are as in a `Pause`.
    copied_bytes: int
    promoted_bytes: int

    @property
    def ms(self) -> float:
        return self.duration_ns / 1e6

    def begin(self, id: int, name: str, generation: str) -> None:
        self.id, self.name, self.generation, self.start_ns = id, name, generation, history.uptime_ns()
        self.scanned_cards = self.copied_bytes = self.promoted_bytes = 0

    @noinline
    def end(self) -> None:
        """Work out its duration, and keep a copy. One thread at a time calls this."""
        self.duration_ns = history.uptime_ns() - self.start_ns
        if not history.keeps_only_last:
            record = c_heap.allocate(size_of(ConcurrentPhase), "the record of a phase")
            record.copy_from(self.address, size_of(ConcurrentPhase))
            phases.push(ConcurrentPhase.at(record))


phases = static(WorkList[ConcurrentPhase])


def recorded_phases() -> Iterator[ConcurrentPhase]:
    """Give the phases that ran to their end, in the order of their ends."""
    yield from phases.contents()
