"""The counters that baseline code keeps, and what it and the host tell each other about them."""

from __future__ import annotations

from minijvm.lowlevel import Address, Atomic, Embedded, Order, Struct, inline, static

WANTS_COMPILER = -2  # `await_end` gives this in the place of an exit status.
NEVER = 1 << 62  # A count that no run reaches.
RECEIVER_ROWS = 6  # A virtual call counts the first classes that it meets.


class Point(Struct):
    """A place at which code can move up a tier: a method's start, or a loop's header.

    Threads count without a lock. A count that is lost only delays the move.
    """

    code: Address  # Where calls of the method go. For a loop, null until it has moved up.
    ready: Address  # Optimised code that waits for the next trip.
    count: int  # Of calls, or of turns.
    counted: int  # The count at the last trip.
    size: int  # The instructions that one call or one turn runs, at a guess.
    work: int  # The instructions that have run here in the baseline, as far as that is still worth curing.
    method: Point  # For a loop, its method's.
    can_recurse: bool

    @inline
    def read_code(self) -> Address:
        """Give `code`, the first field. This acquires, or the thread might not see the code's stack maps."""
        return Address(self.address.load_word_atomic(Order.ACQUIRE))


class Receiver(Struct):
    class_bits: int
    count: int


class Tiers(Struct):
    calls_to_trip: int
    turns_to_trip: int
    patience: int  # A point asks for the compiler once it has done this much work.
    waits: bool  # The thread then waits for the code, as under -Xbatch.
    hold_microseconds: int  # How much longer threads that make garbage may wait for the compiler.
    has_held: bool
    is_asked: Embedded[Atomic]  # The compiler clears this before it looks at the points.
    is_news: Embedded[Atomic]  # The host's thread has yet to hear of the request.


tiers = static(Tiers)


class Counters:
    """The host's view of a program's counters."""

    def __init__(self, memory: memoryview, points: range) -> None:
        self.memory, self.points = memory, points
        self._words = memory.cast("B").cast("q")

    def _index(self, point: int, field: str) -> int:
        return (point - self.points.start) // 8 + list(Point.__annotations__).index(field)

    def get(self, point: int, field: str) -> int:
        return self._words[self._index(point, field)]

    def words(self, start: int, first: int, count: int) -> list[int]:
        """Give some of the words that follow an address."""
        first += (start - self.points.start) // 8
        return self._words[first : first + count].tolist()

    def _column(self, field: str) -> memoryview:
        """Give one field of all the points."""
        first, step = self._index(self.points.start, field), self.points.step // 8
        return self._words[first : len(self.points) * step : step]

    def resume(self, saved: bytes) -> None:
        """Count on from where an earlier run has stopped. Each point still trips when it would from 0."""
        earlier = Counters(memoryview(bytearray(saved)), self.points)
        for field in ("code", "ready"):
            earlier._column(field)[:] = self._column(field)
        earlier._column("counted")[:] = earlier._column("count")
        self._words[:] = earlier._words

    def work_to_cure(self, least: int) -> dict[int, int]:
        """Give the work of each point that has done at least so much, and has no optimised code."""
        work = zip(self.points, self._column("work"), strict=True)
        return {at: n for at, n in work if n >= least and not self.get(at, "ready")}

    def set_work(self, point: int, work: int) -> None:
        self._words[self._index(point, "work")] = work
