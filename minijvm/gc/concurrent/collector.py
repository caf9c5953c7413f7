"""What the collectors of this package do alike: allocate from regions, start cycles, and pace the program."""

from collections.abc import Iterator

from minijvm.gc.concurrent import pictures
from minijvm.gc.concurrent.allocation import Copier, allocators
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.concurrent.driver import Driver
from minijvm.gc.concurrent.marking import marking
from minijvm.gc.concurrent.pacer import pacer
from minijvm.gc.concurrent.regions import (
    Space,
    give_back,
    is_large,
    region_bytes,
    region_of,
    regions,
    space_of,
)
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.flags import KB, MB, flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_end
from minijvm.gc.interface import vm
from minijvm.gc.interface.collector import Collector, Request, allocate_in_buffer, most_taken_for
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.gc.observe import logs
from minijvm.gc.observe.beans import Usage
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.observe.recording.rows import AreaRow
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.spaces import c_heap
from minijvm.gc.spaces.areas import Area, retire_buffer
from minijvm.gc.trace.soft_references import soft_clock
from minijvm.lowlevel import Address, Order, noinline, safepoint
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.addresses import PAGE_BYTES

QUEUE_ENTRIES = 1024
PIECE_BYTES = 256 * KB
ZEROED_BY_SYSTEM_BYTES = 32 * MB
SLEEP_NS = 200_000  # A shorter delay is spent in a loop, because a sleep would overshoot it.


class ConcurrentCollector(Driver):
    # What a collector supplies, besides what the driver asks.

    def reason_for_cycle(self) -> Trigger:
        """Say whether the heap is so full that a cycle should start."""
        raise NotImplementedError

    def longest_delay_ns(self) -> int:
        """Give the most that the pacer may hold up one allocation. With 0 there is no pacing."""
        raise NotImplementedError

    def after_delay(self, mutator: Mutator, delay_ns: int) -> None:
        """Note for the log that the pacer has held up a thread."""

    def may_start_cycle(self) -> bool:
        return not pacer.is_on

    # The heap and the threads.

    def lay_out_heap(self) -> None:
        regions.lay_out()
        forecast.initialise()

    def attach(self, mutator: Mutator) -> None:
        mutator.is_marking = marking.spaces != 0
        mutator.overwritten.open(c_heap.allocate(QUEUE_ENTRIES * 8, "a thread's queue"), QUEUE_ENTRIES)

    def initialise(self) -> None:
        Collector.initialise(self)
        self.start_serving()

    def on_handshake(self, mutator: Mutator) -> None:
        marking.accept(mutator.overwritten)

    def flush(self, mutator: Mutator) -> None:
        retire_buffer(mutator)
        Copier.at(mutator.state).retire()
        self.on_handshake(mutator)

    def detach(self, mutator: Mutator) -> None:
        mutator.overwritten.close()

    def take_overwritten(self, mutator: Mutator) -> None:
        marking.accept_from_program(mutator.overwritten)

    def at_exit(self) -> None:
        turnstile.enter()  # For good, so that the collector's thread stands still.
        Collector.at_exit(self)

    # Allocation.

    def allocate_outside_buffer(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        size = descriptor.size_for(length)
        if is_large(size):
            memory = allocators.allocate_large(size)
            if memory.is_null():
                return ObjectRef.null()
            self.zero_large(memory, memory + size)
            return ObjectRef.format(memory, descriptor, length)
        taken = allocators.eden.refill(mutator, size, pacer.buffer_bytes(), Space.YOUNG, False)
        if not taken:
            return ObjectRef.null()
        allocators.allocated.fetch_and_add(taken, Order.RELAXED)
        mutator.top.fill(mutator.end - mutator.top, 0)
        return allocate_in_buffer(mutator, descriptor, length)

    @noinline
    def zero_large(self, start: Address, end: Address) -> None:
        """Zero a large object's room. No pause can start meanwhile, so this hurries once one is due."""
        while start < end:
            piece_end = min((start + PIECE_BYTES).align_down(PAGE_BYTES), end)
            start.fill(piece_end - start, 0)
            start = piece_end
            if end - start > PIECE_BYTES and (self.is_pause_due() or end - start > ZEROED_BY_SYSTEM_BYTES):
                give_back(start, end)  # The system zeroes those pages later, as each is first used.
                start = end.align_down(PAGE_BYTES)

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        if size <= mutator.end - mutator.top:
            return
        if self.may_start_cycle() and forecast.is_worth_a_cycle():
            trigger = self.reason_for_cycle()
            if trigger != Trigger.NONE:
                self.ask_for_cycle(trigger)
        if not self.has_thread and not self.is_idle():
            self.assist(most_taken_for(size))
        elif pacer.is_on and self.longest_delay_ns() > 0:
            self.pace(mutator, max(size, pacer.buffer_bytes()))
        self.run_pause_if_due(mutator)

    @noinline
    def assist(self, size: int) -> None:
        began = nanoseconds()
        self.take_turn(size * max(pacer.work_per_byte, 2))
        note_stall(StallCause.ASSIST, began)

    @safepoint
    @noinline
    def pace(self, mutator: Mutator, size: int) -> None:
        deadline, began = pacer.pay_for(size, self.longest_delay_ns()), nanoseconds()
        now = began
        while now < deadline and pacer.is_on and not self.is_pause_due() and vm.handshake_is_over():
            if deadline - now > SLEEP_NS or not pacer.is_collector_running(now):
                self.wait_a_moment(mutator, began)
            now = nanoseconds()
        if now > began:
            note_stall(StallCause.PACING, began)
            self.after_delay(mutator, now - began)

    def note_end_of_cycle(self, live_bytes: int) -> None:
        forecast.note_end(live_bytes)
        soft_clock.used_bytes = self.used_bytes()
        pacer.is_on = False

    # What the program asks for.

    @safepoint
    def collect_under_stress(self, mutator: Mutator) -> None:
        """Take the cycle one pause further, so that the program runs between any two of its steps."""
        if self.is_idle():
            self.ask_for_cycle(Trigger.STRESS)
        else:
            self.run_through_next_pause(mutator, Trigger.STRESS)

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        if request == Request.STEP or (request == Request.CONCURRENT_CYCLE and self.is_idle()):
            self.run_through_next_pause(mutator, Trigger.CYCLE_REQUEST)
        elif request == Request.CONCURRENT_CYCLE:
            self.run_until_idle(mutator)
        elif request == Request.YOUNG:
            self.run_whole_cycle(mutator, Trigger.YOUNG_REQUEST)
        elif request == Request.FULL:
            self.run_whole_cycle(mutator, Trigger.FULL_REQUEST)
        elif not flags.DisableExplicitGC:
            self.run_whole_cycle(mutator, Trigger.SYSTEM_GC)

    # Questions about the heap.

    def used_bytes(self) -> int:
        return regions.used.load(Order.RELAXED)

    def capacity_bytes(self) -> int:
        return max(regions.committed * region_bytes(), flags.InitialHeapSize)

    def areas(self) -> Iterator[Area]:
        yield from regions.in_use()

    def space_of(self, address: Address) -> int:
        return space_of(address) if HEAP_BOTTOM <= address < heap_end() else Space.FREE

    def is_known_dead(self, found: ObjectRef) -> bool:
        if not found.is_in_heap():
            return False
        region = region_of(found.address)
        return region.span == 0 or found.address >= region.top or marking.is_condemned(found)

    def describe_area(self, picture: Picture, row: AreaRow, area: Area) -> None:
        pictures.describe_region(row, region_of(area.bottom))

    def measure_pool(self, pool: int, usage: Usage) -> None:
        """Measure young, which is the whole heap if there are no generations, or old in whole regions."""
        used = self.used_bytes()
        old = min(regions.occupied_bytes(Space.OLD), used)
        if pool == 0:
            usage.set(used - old, self.capacity_bytes() - old, flags.MaxHeapSize)
        else:
            usage.set(old, old, flags.MaxHeapSize)

    def log_settings(self) -> None:
        logs.log_size("Heap Region Size", region_bytes())
