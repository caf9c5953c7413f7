"""Shenandoah's cycle (Flood and others, 2016, with the load-reference barrier of JDK 13).

Invariant: from Final Mark to Final Update Refs, the program holds no reference into the collection set.
After that no live slot holds one either, so those regions can be freed.

    Init Mark       Final Mark           Init Update Refs     Final Update Refs
        |----mark-------|--cleanup--evacuate----|----update references----|--cleanup--reset

A `|` is a pause, and reads only the roots. If empty regions hold most of the garbage, the cycle is
*abbreviated*: it frees those, and moves nothing.
"""

from enum import IntEnum

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.allocation import allocators
from minijvm.gc.concurrent.collector import ConcurrentCollector
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.marking import FEW_OBJECTS, RegionMarker, mark_roots, marking
from minijvm.gc.concurrent.pacer import pacer
from minijvm.gc.concurrent.regions import Region, Space, regions
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe import verifier
from minijvm.gc.observe.beans import Running, beans
from minijvm.gc.observe.faults import Moment
from minijvm.gc.observe.pauses import Counted, Pause, PauseKind, history
from minijvm.gc.observe.phases import ConcurrentPhase
from minijvm.gc.shenandoah import heuristics, logs
from minijvm.gc.shenandoah.evacuation import evacuation, usual_reserve_bytes
from minijvm.gc.shenandoah.remembered import remembered
from minijvm.gc.shenandoah.updating import updater
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Address, Atomic, Embedded, Order, noinline


class Step(IntEnum):
    IDLE = 0
    INIT_MARK = 1
    SCAN_CARDS = 2  # Only with generations.
    MARK = 3
    FINAL_MARK = 4
    FREE_EMPTY = 5
    EVACUATE = 6
    INIT_UPDATE = 7
    UPDATE = 8
    FINAL_UPDATE = 9
    FREE_COLLECTION_SET = 10
    RESET = 11


PAUSES = (Step.INIT_MARK, Step.FINAL_MARK, Step.INIT_UPDATE, Step.FINAL_UPDATE)
NAMES = (
    "",
    "Pause Init Mark",
    "Concurrent remembered set scanning",
    "Concurrent marking",
    "Pause Final Mark",
    "Concurrent cleanup",
    "Concurrent evacuation",
    "Pause Init Update Refs",
    "Concurrent update references",
    "Pause Final Update Refs",
    "Concurrent cleanup",
    "Concurrent reset after collect",
)


def kind_of_pause(step: Step) -> PauseKind:
    if step <= Step.FINAL_MARK:
        return PauseKind.START if step == Step.INIT_MARK else PauseKind.REMARK
    return PauseKind.PARTIAL if step == Step.INIT_UPDATE else PauseKind.FINISH


class Marker(RegionMarker):
    def remember_link(self, link: Address, target: ObjectRef) -> None:
        if HAS_GENERATIONS:
            remembered.add_slot(link)


class Cycle(ConcurrentCollector):
    step: Step
    id: int
    spaces: int  # Those that this cycle marks.
    generation: str  # Their name in the log.
    serves_request: bool
    is_degenerated: bool  # One pause does all the steps that are left.

    marker: Embedded[Marker]
    marked: Embedded[WorkList[Region]]  # The regions whose marks are still to be cleared.
    phase: Embedded[ConcurrentPhase]
    used_before_phase: int
    paced_ns: Embedded[Atomic]

    # The steps in their order. Generations add to several of them.

    def start_cycle(self, trigger: Trigger) -> None:
        self.spaces, self.generation = Space.YOUNG, ""

    def init_mark(self) -> Step:
        self.marker.begin(self.spaces, self.serves_request and self.request >= Trigger.SYSTEM_GC)
        mark_roots()
        return Step.MARK

    def scan_cards(self, size: int) -> bool:
        return True

    def final_mark(self, pause: Pause) -> Step:
        """End the marking, choose the collection set, and move what the roots refer to."""
        if not self.marker.try_to_finish(FEW_OBJECTS):
            return Step.MARK
        self.verify_marking(pause)
        self.sort_regions()
        self.choose_collection_set()
        logs.log_collection_set(self.id)
        forecast.copied_bytes = max(evacuation.needed_bytes - usual_reserve_bytes(), 0)
        evacuation.keep_reserve()
        evacuation.make_spare_room()
        if not evacuation.is_done():
            evacuation.has_forwarded = True
            evacuation.move_roots()
        return Step.FREE_EMPTY

    @noinline
    def sort_regions(self) -> None:
        allocators.close(Space.YOUNG)  # Later objects need no updating, so they get regions of their own.
        evacuation.prepare()
        updater.clear()
        for region in regions.in_use():
            is_marked = region.is_in_snapshot(self.spaces)
            if is_marked:
                evacuation.selection.consider(region, heuristics.LEAST_GARBAGE_PERCENT)
            if region.space == Space.YOUNG and (region.live_bytes > 0 or not is_marked):
                updater.to_do.push(region)
        evacuation.plan_budget()

    def choose_collection_set(self) -> None:
        if not heuristics.can_abbreviate():
            heuristics.choose_collection_set()

    def init_update(self) -> None:
        """Begin to update. The pause has taken back the threads' buffers, so all copies can be walked."""
        updater.add_regions_of_copies()

    def update_a_slice(self, size: int) -> bool:
        if not updater.is_done():
            updater.update_a_slice(size)
        return updater.is_done()

    def reset_region(self, region: Region) -> None:
        region.forget_marks()

    def end_cycle(self) -> None:
        marking.judged &= ~self.spaces
        evacuation.keep_usual_reserve()
        self.note_end_of_cycle(self.marker.live_bytes)
        beans.count(Running.CYCLE, Counted.CYCLE, forecast.ended_ns - forecast.began_ns)
        logs.log_pacing(self.id, self.paced_ns.load(Order.RELAXED))
        if self.serves_request:
            self.end_request()

    # From one step to the next.

    def is_idle(self) -> bool:
        return self.step == Step.IDLE and not self.is_cycle_wanted()

    def is_cycle_wanted(self) -> bool:
        return self.trigger != Trigger.NONE or self.request != Trigger.NONE

    def is_pause_due(self) -> bool:
        return self.step in PAUSES

    def open_cycle(self, trigger: Trigger, id: int) -> None:
        if not pacer.is_on:
            pacer.begin()
        forecast.note_start()
        beans.begin(Running.CYCLE, "", logs.cause_of(trigger))
        self.paced_ns.store(0, Order.RELAXED)
        self.id, self.serves_request = id, Trigger.NONE < self.request <= trigger
        self.start_cycle(trigger)
        self.step, self.trigger = Step.INIT_MARK, Trigger.NONE

    @noinline
    def work_a_slice(self, size: int) -> None:
        if self.step == Step.IDLE:
            trigger = max(self.trigger, self.request)
            self.open_cycle(trigger, history.take_id())
            logs.log_trigger(trigger, self.generation)
        elif self.step == Step.SCAN_CARDS:
            if self.scan_cards(size):
                self.go_to(Step.MARK)
        elif self.step == Step.MARK:
            if self.marker.mark_a_slice(size):
                self.go_to(Step.FINAL_MARK)
        elif self.step == Step.FREE_EMPTY:
            evacuation.free_empty_regions()
            self.go_to(Step.EVACUATE if evacuation.has_forwarded else Step.RESET)
        elif self.step == Step.EVACUATE:
            if evacuation.is_done():
                self.phase.copied_bytes = evacuation.copied_bytes
                self.phase.promoted_bytes = evacuation.promoted_bytes
                self.go_to(Step.INIT_UPDATE)
            else:
                evacuation.move_a_slice(size)
        elif self.step == Step.UPDATE:
            if self.update_a_slice(size):
                self.go_to(Step.FINAL_UPDATE)
        elif self.step == Step.FREE_COLLECTION_SET:
            for region in evacuation.chosen.contents():
                evacuation.free_region(region)
            self.go_to(Step.RESET)
        elif self.marked.is_empty():
            self.end_cycle()
            self.go_to(Step.IDLE)
        else:
            self.reset_region(self.marked.pop())

    def run_pause(self) -> None:
        cause = self.generation if self.step <= Step.FINAL_MARK else ""
        pause = self.begin_pause(kind_of_pause(self.step), NAMES[self.step], cause, self.id)
        self.work_in_pause(pause)
        self.end_pause(pause)
        self.phase.start_ns = history.uptime_ns()

    @noinline
    def work_in_pause(self, pause: Pause) -> None:
        if self.step == Step.INIT_MARK:
            self.go_to(self.init_mark())
        elif self.step == Step.FINAL_MARK:
            self.go_to(self.final_mark(pause))
        elif self.step == Step.INIT_UPDATE:
            self.init_update()
            if self.is_degenerated:
                pause.copied_bytes, pause.promoted_bytes = evacuation.copied_bytes, evacuation.promoted_bytes
            self.go_to(Step.UPDATE)
        else:
            evacuation.has_forwarded = False
            self.go_to(Step.FREE_COLLECTION_SET)

    @noinline
    def go_to(self, step: Step) -> None:
        self.end_phase()
        if step == Step.RESET:
            regions.list_snapshot(self.spaces, self.marked)
        self.step, self.used_before_phase = step, regions.used.load(Order.RELAXED)
        self.phase.begin(self.id, NAMES[step], self.generation)

    def end_phase(self) -> None:
        if self.step not in PAUSES and not self.is_degenerated:
            self.phase.end()
            if self.step in (Step.FREE_EMPTY, Step.FREE_COLLECTION_SET):
                logs.log_cleanup(self.phase, self.used_before_phase, self.capacity_bytes())
            else:
                logs.log_phase(self.phase)

    # What the verifier asks.

    def verify_marking(self, pause: Pause) -> None:
        if BUILD.verify:
            verifier.verify(self, pause, Moment.DURING)

    def current_copy(self, target: ObjectRef) -> ObjectRef:
        is_copied = evacuation.has_forwarded and self.is_stale(target) and target.is_forwarded()
        return target.forwardee() if is_copied else target

    def is_stale(self, target: ObjectRef) -> bool:
        return evacuation.is_chosen(target)

    def is_known_dead(self, found: ObjectRef) -> bool:
        was_missed = self.is_stale(found) and not evacuation.has_forwarded
        return was_missed or ConcurrentCollector.is_known_dead(self, found)
