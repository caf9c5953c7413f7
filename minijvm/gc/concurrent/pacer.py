"""Slows the program down a little, so that a cycle ends before the heap is full.

Many short delays do less harm than one long wait. So while a cycle runs, each byte that is allocated has a
price in time: the time that the cycle still needs, divided by the room that is left. A program that allocates
more slowly than that has already paid, and never waits. A thread pays for a whole buffer at once, so
the buffers shrink as the price rises.
"""

from minijvm.gc.concurrent.allocation import allocators
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.regions import Space, regions
from minijvm.gc.concurrent.triggers import forecast
from minijvm.gc.observe.pauses import history
from minijvm.gc.spaces.areas import tlab_bytes
from minijvm.lowlevel import Embedded, Order, Struct, static
from minijvm.lowlevel.system import Mutex, nanoseconds

CREDIT_NS = 200_000  # How much time a thread can save up, for a burst of allocation.
LONGEST_SLICE_NS = 150_000
BUFFER_PRICE_NS = 8000  # What one buffer should cost at most.
SMALLEST_BUFFER = 1024
FIRST_NS_PER_BYTE = 0.5  # A guess at the speed of the first cycle.
WORK_RATIO = 4  # A cycle works through no more than this many times the bytes in use.


class Pacer(Struct):
    mutex: Embedded[Mutex]
    is_on: bool
    began_ns: int
    expected_ns: int
    limit: int  # On the count of allocated bytes, for this cycle.
    ns_per_byte: float  # The latest price.
    paid_until_ns: int
    slices_seen: int
    seen_at_ns: int
    work_per_byte: int  # Under `--deterministic`, the program pays with the cycle's work instead of time.

    def begin(self) -> None:
        """Set the prices for a cycle that is about to start."""
        guess = regions.occupied_bytes() * FIRST_NS_PER_BYTE
        expected = forecast.duration_ns.padded(1.0) if forecast.duration_ns.samples else guess
        self.began_ns, self.expected_ns = history.working_ns(), int(expected)
        # What is allocated during a cycle is only freed by the next, so each cycle may use half of the room.
        collected = regions.occupied_bytes(Space.YOUNG) if HAS_GENERATIONS else regions.occupied_bytes()
        room = regions.available_bytes() + max(collected - forecast.live_bytes, 0) - forecast.copied_bytes
        self.limit = allocators.allocated.load(Order.RELAXED) + room // 2
        self.work_per_byte = WORK_RATIO * regions.occupied_bytes() // max(regions.available_bytes(), 1) + 2
        self.is_on = True

    def is_collector_running(self, now: int) -> bool:
        """Say whether a slice has ended lately. If none has, the collector may be waiting for a processor."""
        if self.slices_seen != turnstile.now_serving:
            self.slices_seen, self.seen_at_ns = turnstile.now_serving, now
        return now - self.seen_at_ns < LONGEST_SLICE_NS

    def buffer_bytes(self) -> int:
        """Give the size of a thread's next buffer."""
        usual = tlab_bytes()
        if not self.is_on or self.ns_per_byte * usual <= BUFFER_PRICE_NS:
            return usual
        return min(max(int(BUFFER_PRICE_NS / self.ns_per_byte) & -SMALLEST_BUFFER, SMALLEST_BUFFER), usual)

    def pay_for(self, size: int, longest_ns: int) -> int:
        """Charge for an allocation, and give the time until which its thread must wait."""
        now, available = nanoseconds(), regions.available_bytes()
        elapsed = history.working_ns() - self.began_ns
        needed_ns = max(self.expected_ns - elapsed, elapsed // 4)  # It may take longer than the last ones.
        allowed = self.limit - allocators.allocated.load(Order.RELAXED)
        room = min((available - forecast.copied_bytes) * 3 // 4, allowed)
        self.ns_per_byte = needed_ns / max(room, available // 4, size)
        price = int(self.ns_per_byte * size)
        self.mutex.lock()
        self.paid_until_ns = min(max(self.paid_until_ns, now - CREDIT_NS) + price, now + longest_ns)
        deadline = self.paid_until_ns
        self.mutex.unlock()
        return deadline


pacer = static(Pacer)
