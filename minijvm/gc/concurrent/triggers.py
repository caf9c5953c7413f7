"""When to start a cycle: early enough that it ends before the heap is full, and no earlier."""

from enum import IntEnum

from minijvm.gc.concurrent.allocation import allocators
from minijvm.gc.concurrent.flags import HAS_GENERATIONS, shared_flags
from minijvm.gc.concurrent.regions import Space, region_bytes, regions
from minijvm.gc.flags import MB, flags
from minijvm.gc.observe.pauses import history
from minijvm.gc.spaces.prediction import Average
from minijvm.lowlevel import Embedded, Order, Struct, static

CYCLES_TO_LEARN = 3
LEAST_GROWTH = 16 * MB
LIVE_RATIO = 3  # In a roomy heap, the program allocates this many times what a cycle marked, before the next,
BUSY_RATIO = 4  # and this many times what it allocated during that cycle.


class Trigger(IntEnum):
    """Why a cycle runs."""

    NONE = 0
    WARMUP = 1  # Nothing is known yet of how long a cycle takes.
    ALLOCATION_RATE = 2  # At this rate, the free room lasts little longer than a cycle.
    HIGH_USAGE = 3
    GROWTH = 4  # There is room, but to fill it would only cost memory.
    STRESS = 5
    YOUNG_TIMER = 6
    YOUNG_REQUEST = 7
    STALL = 8
    # With generations, these also start a marking of the old one,
    TIMER = 9
    CYCLE_REQUEST = 10
    # and these free all the garbage in both.
    SYSTEM_GC = 11
    FULL_REQUEST = 12
    LAST_RESORT = 13  # It also clears soft references.


class Forecast(Struct):
    """What the earlier cycles say of the next. With generations, these are the young ones."""

    duration_ns: Embedded[Average]
    bytes_per_ns: Embedded[Average]  # The allocation rate.
    live_bytes: int
    copied_bytes: int  # The room that the next cycle would like for its copies, beyond the reserve.
    growth_bytes: int
    interval_bytes: int

    # The time, and the bytes that had been allocated, when the last cycle began and when it ended.
    began_ns: int
    began_at: int
    ended_ns: int
    ended_at: int

    old_live_bytes: int

    def initialise(self) -> None:
        self.began_ns = self.ended_ns = history.working_ns()
        self.growth_bytes = LEAST_GROWTH

    def note_start(self) -> None:
        now, allocated = history.working_ns(), allocators.allocated.load(Order.RELAXED)
        self.bytes_per_ns.add((allocated - self.began_at) / max(now - self.began_ns, 1))
        self.interval_bytes = allocated - self.began_at
        self.began_ns, self.began_at = now, allocated

    def note_end(self, live_bytes: int) -> None:
        self.ended_ns, self.ended_at, self.live_bytes = (
            history.working_ns(),
            allocators.allocated.load(Order.RELAXED),
            live_bytes,
        )
        self.duration_ns.add(self.ended_ns - self.began_ns)
        busy_bytes = self.ended_at - self.began_at
        self.growth_bytes = max(LEAST_GROWTH, LIVE_RATIO * live_bytes, BUSY_RATIO * busy_bytes)

    def note_full_collection(self, live_bytes: int) -> None:
        self.ended_ns, self.ended_at = history.working_ns(), allocators.allocated.load(Order.RELAXED)
        self.old_live_bytes = regions.occupied_bytes(Space.OLD)
        self.live_bytes = 0 if HAS_GENERATIONS else live_bytes

    def young_bytes(self) -> int:
        """Give about how much the program allocates from the start of one cycle to that of the next."""
        return max(self.interval_bytes, flags.TLABSize)

    def allocated_since_cycle(self) -> int:
        return allocators.allocated.load(Order.RELAXED) - self.ended_at

    def room(self) -> int:
        """Give the bytes that the program may allocate before the heap passes its soft limit."""
        beyond_soft_limit = flags.MaxHeapSize - shared_flags.SoftMaxHeapSize
        return regions.available_bytes() - beyond_soft_limit - self.copied_bytes

    def is_worth_a_cycle(self) -> bool:
        """Say False while a cycle could find next to nothing that the last did not."""
        return allocators.allocated.load(Order.RELAXED) - self.began_at >= region_bytes()

    def is_learning(self) -> bool:
        return self.duration_ns.samples < CYCLES_TO_LEARN or flags.Deterministic

    def is_half_used(self) -> bool:
        """Say whether half of the room that the last cycle left has been allocated."""
        return self.room() <= self.allocated_since_cycle()

    def allocation_rate(self) -> float:
        lately = self.allocated_since_cycle() / max(history.working_ns() - self.ended_ns, 1_000_000)
        return max(self.bytes_per_ns.padded(1.0), lately)

    def would_run_out(self, spike_tolerance: float) -> bool:
        """Say whether a cycle that started any later might not end in time."""
        return self.room() < self.allocation_rate() * spike_tolerance * self.duration_ns.padded(1.0)

    def is_nearly_full(self, free_percent: int) -> bool:
        return self.room() * 100 < free_percent * shared_flags.SoftMaxHeapSize

    def has_grown(self) -> bool:
        """Say whether enough is allocated to pay for a cycle. The heap of `-Xms` is there to be used."""
        is_past_first_heap = regions.occupied_bytes() >= flags.InitialHeapSize
        return is_past_first_heap and self.allocated_since_cycle() >= self.growth_bytes

    def has_old_overgrown(self) -> bool:
        """Say whether the old space has doubled, or has taken a quarter of the room that it had."""
        growth = regions.occupied_bytes(Space.OLD) - self.old_live_bytes
        room = shared_flags.SoftMaxHeapSize - self.old_live_bytes
        allowed = max(self.old_live_bytes, flags.InitialHeapSize // 4, LEAST_GROWTH)
        return growth > min(allowed, room // 4)


forecast = static(Forecast)
