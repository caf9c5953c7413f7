"""`shenandoah`: runs cycles beside the program, and stops the world only if they have fallen behind.

Invariant: an allocation fails for good only after a full collection. Two things are tried before that. The
pacer slows the program down while a cycle runs. If the heap fills up all the same, the cycle *degenerates*:
one pause finishes it from where it was.
"""

from minijvm.gc.barriers import satb
from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent import pictures
from minijvm.gc.concurrent.background import SLICE_BYTES
from minijvm.gc.concurrent.driver import NEVER
from minijvm.gc.concurrent.marking import marking
from minijvm.gc.concurrent.pacer import pacer
from minijvm.gc.concurrent.regions import is_large, regions
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.flags import flags
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.gc.observe import logs as shared_logs
from minijvm.gc.observe.beans import beans
from minijvm.gc.observe.log import Level, Tags
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.shenandoah import barriers, heuristics, logs
from minijvm.gc.shenandoah.attributes import SHENANDOAH, Mode, options
from minijvm.gc.shenandoah.cycle import Cycle, Step
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.shenandoah.full import compact_regions
from minijvm.gc.trace.compaction import compactor
from minijvm.gc.trace.marking import Marker
from minijvm.gc.trace.parallel_marking import stripes
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import Address, Order, address_of, noinline, safepoint, size_of, static

CRITICAL_PERCENT = 1  # A degenerated cycle has gained too little if it leaves less of the heap free.


class Shenandoah(Cycle):
    degenerated_in_a_row: int

    def lay_out_heap(self) -> None:
        Cycle.lay_out_heap(self)
        evacuation.initialise()
        compactor.initialise()
        gang.initialise(size_of(Marker))
        stripes.initialise()

    def thread_start(self) -> Address:
        return address_of(serve)

    # When cycles run.

    def reason_for_cycle(self) -> Trigger:
        return heuristics.reason_for_cycle()

    def timer(self) -> Trigger:
        return heuristics.timer()

    def longest_delay_ns(self) -> int:
        return options.ShenandoahPacingMaxDelay * 1_000_000 if options.ShenandoahPacing else 0

    def after_delay(self, mutator: Mutator, delay_ns: int) -> None:
        self.paced_ns.fetch_and_add(delay_ns, Order.RELAXED)

    def uncommit_delay_ns(self) -> int:
        return options.ShenandoahUncommitDelay * 1_000_000 if options.ShenandoahUncommit else NEVER

    @safepoint
    def collect_under_stress(self, mutator: Mutator) -> None:
        if options.ShenandoahGCMode == Mode.PASSIVE:
            self.stop(mutator)
            self.degenerate(0)
            self.resume()
        else:
            Cycle.collect_under_stress(self, mutator)

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        if request == Request.SYSTEM_GC and flags.DisableExplicitGC:
            return
        is_full = request == Request.SYSTEM_GC and not flags.ExplicitGCInvokesConcurrent
        if is_full or request == Request.FULL or options.ShenandoahGCMode == Mode.PASSIVE:
            self.stop(mutator)
            cause = "System.gc()" if request == Request.SYSTEM_GC else "WhiteBox Initiated Full GC"
            logs.log_request(cause)
            beans.set_cause(cause)
            self.collect_full("", True)
            self.resume()
        else:
            Cycle.collect_on_request(self, mutator, request)

    # When the heap is full.

    @safepoint
    def collect_and_allocate(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        size, new = descriptor.size_for(length), ObjectRef.null()
        while new.is_null() and self.step in (Step.FREE_EMPTY, Step.FREE_COLLECTION_SET):
            self.assist(SLICE_BYTES)  # Regions are about to be freed.
            new = self.try_to_allocate(mutator, descriptor, length)
        if not new.is_null():
            return new
        self.stop(mutator)
        new = self.try_to_allocate(mutator, descriptor, length)  # Another thread may have collected.
        if new.is_null():
            beans.set_cause("Allocation Failure")
            logs.log_failure(size if is_large(size) else flags.TLABSize, is_large(size))
            if self.degenerated_in_a_row > options.ShenandoahFullGCThreshold:
                self.collect_full("")
            else:
                self.degenerate(size)
            new = self.try_to_allocate(mutator, descriptor, length)
        if new.is_null():
            self.collect_full("", True)
            new = self.try_to_allocate(mutator, descriptor, length)
        self.resume()
        return new

    @noinline
    def degenerate(self, wanted_bytes: int) -> None:
        """Finish the cycle in one pause, or run a whole one. If that frees too little, compact the heap."""
        pause = self.begin_pause(PauseKind.FULL, "Pause Degenerated GC", self.degeneration_point())
        if self.step == Step.RESET:  # That cycle has freed all that it could.
            self.finish_cycle(pause)
        if self.step == Step.IDLE:
            self.open_cycle(Trigger.STALL, pause.id)
        self.finish_cycle(pause)
        self.degenerated_in_a_row += 1
        is_too_little = regions.available_bytes() * 100 < CRITICAL_PERCENT * flags.MaxHeapSize
        if is_too_little or not regions.has_room_for(wanted_bytes):
            shared_logs.log_gc(Tags.GC, Level.INFO, pause.id, "Degenerated GC upgrading to Full GC")
            self.collect_all(pause)
        self.end_pause(pause)

    def degeneration_point(self) -> str:
        if self.step == Step.IDLE or self.step == Step.RESET:
            return "Outside of Cycle"
        if self.step <= Step.FINAL_MARK:
            return "Roots" if self.step <= Step.SCAN_CARDS else "Mark"
        return "Evacuation" if self.step <= Step.EVACUATE else "Update Refs"

    @noinline
    def finish_cycle(self, pause: Pause) -> None:
        self.is_degenerated = True
        while self.step != Step.IDLE:
            if self.step == Step.MARK:  # No handshake is needed, as the pause has emptied every queue.
                self.marker.finish_tracing()
                self.go_to(Step.FINAL_MARK)
            elif Cycle.is_pause_due(self):
                self.work_in_pause(pause)
            else:
                Cycle.work_a_slice(self, SLICE_BYTES)
        self.is_degenerated = False

    @noinline
    def collect_all(self, pause: Pause) -> None:
        if self.step > Step.FINAL_MARK:  # Compaction cannot read an object that is forwarded.
            self.finish_cycle(pause)
        self.abandon_marking()
        compact_regions(pause, self.references.clears_soft)
        self.step, self.trigger, self.request = Step.IDLE, Trigger.NONE, Trigger.NONE
        self.degenerated_in_a_row, pacer.is_on = 0, False
        forecast.note_full_collection(regions.used.load(Order.RELAXED))

    def abandon_marking(self) -> None:
        self.marker.abandon()
        marking.abandon()
        marking.spaces = marking.judged = 0
        for region in regions.in_use():
            marks.remove_range(region.bottom, min(region.top, region.end))  # Grey ones are not yet counted.
            region.forget_marks()

    def end_cycle(self) -> None:
        if not self.is_degenerated:
            self.degenerated_in_a_row = 0
        Cycle.end_cycle(self)

    # For the logs and the viewer.

    def log_settings(self) -> None:
        logs.log_settings()
        Cycle.log_settings(self)

    def log_pause_time(self, pause: Pause) -> None:
        if pause.kind == PauseKind.FULL:
            shared_logs.log_end(pause)
        else:
            logs.log_short_pause(pause)

    def describe_heap(self, picture: Picture) -> None:
        pictures.describe_relocation(picture, evacuation)


shenandoah = static(Shenandoah)


@safepoint
def serve(collector: Address) -> None:
    shenandoah.serve()


PLAN = Plan(
    shenandoah,
    SHENANDOAH,
    pre_write=barriers.pre_write,
    pre_write_range=satb.pre_write_range,
    on_weak_read=satb.on_weak_read,
    load=barriers.load,
    copy=barriers.copy,
)
