"""What both ZGCs do alike: they decide when to collect, frame their pauses, and stall when the heap is full.

ZGC has no collection that stops the world. A thread that finds no room waits while the cycles go on.
"""

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.concurrent.collector import ConcurrentCollector
from minijvm.gc.concurrent.driver import NEVER
from minijvm.gc.concurrent.pacer import pacer
from minijvm.gc.concurrent.regions import region_bytes
from minijvm.gc.concurrent.triggers import CYCLES_TO_LEARN, Trigger, forecast
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.gc.observe.beans import Running, beans
from minijvm.gc.observe.faults import Moment
from minijvm.gc.observe.logs import log_references, log_size
from minijvm.gc.observe.pauses import Counted, Pause, history
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.zgc import logs
from minijvm.gc.zgc.attributes import z_flags
from minijvm.gc.zgc.colours import colours
from minijvm.gc.zgc.cycle import Cycle, M, R, Step
from minijvm.gc.zgc.logs import Collection, CycleLog
from minijvm.lowlevel import Address, Order, noinline, safepoint
from minijvm.lowlevel.system import nanoseconds

HIGH_USAGE_FREE_PERCENT = 5
SECOND_NS = 1_000_000_000


class ZCollector(ConcurrentCollector):
    is_request_taken: bool  # The collection that a thread waits for has begun.
    stalled: Mutator  # The thread that has waited longest for room. No other may take any before it.
    pausing: CycleLog

    # When to collect.

    def reason_for_cycle(self) -> Trigger:
        if z_flags.ZCollectionIntervalOnly:
            return Trigger.NONE
        if forecast.is_nearly_full(HIGH_USAGE_FREE_PERCENT):
            return Trigger.HIGH_USAGE
        is_first = forecast.duration_ns.samples < CYCLES_TO_LEARN
        if forecast.is_learning() and forecast.is_half_used():
            return Trigger.WARMUP if is_first else Trigger.HIGH_USAGE
        if not forecast.is_learning() and forecast.would_run_out(z_flags.ZAllocationSpikeTolerance):
            return Trigger.ALLOCATION_RATE
        if z_flags.ZProactive and forecast.has_grown():
            return Trigger.WARMUP if is_first else Trigger.GROWTH
        return Trigger.NONE

    def longest_delay_ns(self) -> int:
        return int(z_flags.ZPacingMaxDelay * 1e6)

    def uncommit_delay_ns(self) -> int:
        return z_flags.ZUncommitDelay * SECOND_NS if z_flags.ZUncommit else NEVER

    def wanted(self) -> Trigger:
        """Give the strongest reason for a collection that has not begun yet."""
        return self.trigger if self.is_request_taken else max(self.trigger, self.request)

    def begin_collection(self, collection: Collection, trigger: Trigger) -> None:
        collection.serves_request = not self.is_request_taken and self.request == trigger
        collection.begin(trigger)
        beans.begin(Running.MAJOR_CYCLE if collection.is_major else Running.CYCLE, "", collection.cause())
        self.is_request_taken = self.is_request_taken or collection.serves_request
        if not pacer.is_on:
            pacer.begin()
        self.trigger = Trigger.NONE
        forecast.note_start()

    def end_collection(self, collection: Collection) -> None:
        collection.end()
        kind = Counted.MAJOR_CYCLE if collection.is_major else Counted.CYCLE
        beans.count(
            Running.MAJOR_CYCLE if collection.is_major else Running.CYCLE,
            kind,
            nanoseconds() - collection.began_ns,
        )
        if collection.serves_request:
            self.is_request_taken = False
            self.end_request()

    # The pauses.

    @noinline
    def pause_for(self, cycle: Cycle[M, R]) -> None:
        self.pausing = cycle.log
        collection, moved = cycle.collection, cycle.relocation.copied_bytes
        pause = self.begin_pause(cycle.pause_kind(), cycle.pause_title(), collection.cause(), collection.id)
        cycle.run_pause()
        if BUILD.verify and cycle.step == Step.MARK_FREE:  # Marking has ended, and nothing is freed yet.
            self.verify(pause, Moment.DURING)
        pause.copied_bytes = cycle.relocation.copied_bytes - moved
        self.end_pause(pause)
        kind = Counted.MAJOR_PAUSE if collection.is_major else Counted.MINOR_PAUSE
        beans.count(Running.PAUSE, kind, pause.duration_ns)
        cycle.begin_phase()

    def log_pause_title(self, pause: Pause) -> None:
        """Name the pause's safepoint. ZGC's own log has no line for the start of a pause."""
        self.pausing.name_safepoint(pause.kind)

    def log_pause_time(self, pause: Pause) -> None:
        log_references(pause)
        self.pausing.time(pause.title, pause.ms)

    def log_settings(self) -> None:
        log_size("Page Size", region_bytes())

    # A full heap.

    def allocate_outside_buffer(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        if not self.stalled.is_null() and self.stalled != mutator:
            return ObjectRef.null()
        return ConcurrentCollector.allocate_outside_buffer(self, mutator, descriptor, length)

    @safepoint
    @noinline
    def collect_and_allocate(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        """Stall until there is room. Give null only after the most thorough collection has not made any."""
        began = nanoseconds()
        self.become_requester(mutator)
        self.stalled = mutator
        new = self.wait_for_room(mutator, descriptor, length)  # An earlier request may not have ended yet.
        for request in (Trigger.STALL, Trigger.LAST_RESORT):
            if new.is_null():
                self.post_request(request)
                new = self.wait_for_room(mutator, descriptor, length)
        self.withdraw_request()
        self.stalled = Mutator.null()
        self.requester.leave()
        note_stall(StallCause.ALLOCATION, began)
        logs.log_stall("Allocation", mutator, began)
        if new.is_null():
            logs.log_out_of_memory(mutator)
        return new

    @safepoint
    @noinline
    def wait_for_room(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        """Try to allocate again and again, until the collection that was requested has ended."""
        began = nanoseconds()
        while True:
            is_last_try = self.has_request_ended()
            new = self.try_to_allocate(mutator, descriptor, length)
            if is_last_try or not new.is_null():
                return new
            self.wait_a_moment(mutator, began)

    def withdraw_request(self) -> None:
        """Take back a request whose collection has not begun, because another has made room."""
        if self.request != Trigger.NONE and not self.is_request_taken:
            turnstile.enter()
            if not self.is_request_taken:
                self.request = Trigger.NONE
            turnstile.leave()

    # What the verifier asks.

    def is_stale_load(self, slot: Address, target: ObjectRef) -> bool:
        """A load barrier would have healed the slot, and it would have stayed good until the next pause."""
        return slot.load_word_atomic(Order.RELAXED) & colours.load_bad != 0


def has_passed(seconds: float, since_ns: int) -> bool:
    """Say whether a timer's interval has passed. One that is not positive is off."""
    return seconds > 0 and history.working_ns() - since_ns >= seconds * SECOND_NS
