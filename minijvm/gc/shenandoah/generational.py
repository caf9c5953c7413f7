"""`shenandoah-generational`: most cycles mark and evacuate only the young regions (JEP 404).

Invariant: each old slot that refers to a young object is in the remembered set. A young cycle takes those
slots as further roots, and updates them too.

    young       marks the young regions
    bootstrap   a young cycle that also starts the marking of the old regions
    mixed       a young cycle that also evacuates old regions, and so updates every old slot
    global      marks and evacuates both, as if there were no generations
"""

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.cards import card_bytes
from minijvm.gc.concurrent.marking import mark_roots
from minijvm.gc.concurrent.regions import ALL_SPACES, Region, Space, regions, space_of
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe import verifier
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.pauses import PauseKind, history
from minijvm.gc.shenandoah import barriers, collector, heuristics, logs
from minijvm.gc.shenandoah.attributes import GENERATIONAL
from minijvm.gc.shenandoah.collector import Shenandoah
from minijvm.gc.shenandoah.cycle import Step
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.shenandoah.old import OldStep, old, scrub
from minijvm.gc.shenandoah.remembered import remembered
from minijvm.gc.shenandoah.updating import update, updater
from minijvm.lowlevel import Address, address_of, noinline, safepoint, static

OLD_WORK_RATIO = 8  # The old cycle is owed this many bytes of work for each byte that is promoted.


class Generational(Shenandoah):
    is_bootstrap: bool
    moves_old: bool  # The collection set has old regions.
    is_stuck: bool  # The last cycle had candidates, but no room for the copies of any.
    old_work_owed: int  # So that young cycles, one after another, cannot starve the old one.

    def lay_out_heap(self) -> None:
        Shenandoah.lay_out_heap(self)
        remembered.initialise()

    def attach(self, mutator: Mutator) -> None:
        Shenandoah.attach(self, mutator)
        mutator.card_table = remembered.write_table

    def thread_start(self) -> Address:
        return address_of(serve)

    # Two cycles share the collector's thread.

    def is_idle(self) -> bool:
        return Shenandoah.is_idle(self) and old.step == OldStep.IDLE

    def is_pause_due(self) -> bool:
        return old.step == OldStep.FINAL_MARK if self.step == Step.IDLE else Shenandoah.is_pause_due(self)

    def is_olds_turn(self) -> bool:
        if self.step != Step.IDLE or old.step == OldStep.IDLE:
            return False
        return not self.is_cycle_wanted() or self.old_work_owed > 0 or self.request >= Trigger.SYSTEM_GC

    def work_a_slice(self, size: int) -> None:
        if self.is_olds_turn():
            self.old_work_owed -= size
            old.work_a_slice(size)
        else:
            Shenandoah.work_a_slice(self, size)

    def run_pause(self) -> None:
        if self.step != Step.IDLE:
            Shenandoah.run_pause(self)
            return
        pause = self.begin_pause(PauseKind.REMARK, "Pause Final Mark", "Old", old.id)
        if old.final_mark():
            self.verify_marking(pause)
        self.end_pause(pause)
        old.phase.start_ns = history.uptime_ns()

    # What generations add to the steps of a cycle.

    def start_cycle(self, trigger: Trigger) -> None:
        may_mark_old = old.step == OldStep.IDLE
        self.serves_request = self.serves_request and (may_mark_old or self.request < Trigger.SYSTEM_GC)
        is_global = may_mark_old and trigger >= Trigger.SYSTEM_GC
        self.is_bootstrap = may_mark_old and not is_global and self.is_old_marking_due(trigger)
        self.spaces = ALL_SPACES if is_global else Space.YOUNG
        self.generation = "Global" if is_global else "Young"
        if is_global or self.is_bootstrap:
            old.drop_candidates()

    def is_old_marking_due(self, trigger: Trigger) -> bool:
        if trigger >= Trigger.TIMER:
            return True
        if not old.candidates.is_empty() and not self.is_stuck:  # The mixed cycles are not over.
            return False
        if trigger == Trigger.STRESS:
            return True
        if forecast.has_old_overgrown():
            logs.log_old_growth()
        return forecast.has_old_overgrown()

    def init_mark(self) -> Step:
        if self.spaces == ALL_SPACES:
            return Shenandoah.init_mark(self)
        self.marker.begin(Space.YOUNG, False)
        if self.is_bootstrap:
            old.begin(self.id)
        mark_roots()
        remembered.swap_tables()
        remembered.begin_walk()
        return Step.SCAN_CARDS

    def scan_cards(self, size: int) -> bool:
        if not remembered.is_done():
            remembered.scan_a_slice(size)
        self.phase.scanned_cards += remembered.scanned_cards
        remembered.scanned_cards = 0
        return remembered.is_done()

    def choose_collection_set(self) -> None:
        evacuation.choose_promotion_age(self.marker.ages, forecast.young_bytes())
        if old.candidates.is_empty():
            Shenandoah.choose_collection_set(self)
        else:
            heuristics.choose_collection_set()
        young_regions = evacuation.chosen.length
        old.add_candidates_to_collection_set()
        self.moves_old = self.spaces == ALL_SPACES or evacuation.chosen.length > young_regions
        self.is_stuck = not self.moves_old and not old.candidates.is_empty()

    def init_update(self) -> None:
        Shenandoah.init_update(self)
        remembered.begin_walk()

    def update_a_slice(self, size: int) -> bool:
        if not updater.is_done():
            updater.update_a_slice(size)
        elif not remembered.is_done():
            self.update_old_slots(size)
        return updater.is_done() and remembered.is_done()

    @noinline
    def update_old_slots(self, size: int) -> None:
        """Update some old slots. No card records a reference to an old object, so that takes them all."""
        if evacuation.is_chosen(ObjectRef.at(remembered.place)):
            remembered.move_to(remembered.region.top)
        elif self.moves_old:
            end = remembered.end_of_stretch(size)
            update_mapped_slots(remembered.place, end - remembered.place)
            remembered.move_to(end)
        else:
            for card in remembered.next_dirty_cards(remembered.write_table, size):
                update_mapped_slots(card.start, card_bytes())

    def reset_region(self, region: Region) -> None:
        if region.space == Space.OLD:
            scrub(region)
        elif evacuation.is_promoted_in_place(region):
            scrub(region)
            remembered.add_region(region)
        region.forget_marks()

    def end_cycle(self) -> None:
        self.old_work_owed = OLD_WORK_RATIO * evacuation.promoted_bytes
        if self.spaces == ALL_SPACES:
            forecast.old_live_bytes = regions.occupied_bytes(Space.OLD)
        Shenandoah.end_cycle(self)

    def abandon_marking(self) -> None:
        old.abandon()
        Shenandoah.abandon_marking(self)

    # For the verifier and the viewer.

    def card_table(self) -> Address:
        return remembered.write_table

    def promotion_age(self) -> int:
        return evacuation.promotion_age

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        is_evacuating = self.step in (Step.FREE_EMPTY, Step.EVACUATE)  # A barrier's copy has no cards yet.
        if space_of(holder.address) == Space.OLD and not is_evacuating:
            if not slot_map.contains(slot):
                verifier.report(self, FaultKind.WRONG_SLOT_MAP, holder, slot, target)
            if space_of(target.address) == Space.YOUNG and not remembered.covers(slot):
                verifier.report(self, FaultKind.CLEAN_CARD, holder, slot, target)
        return ""


def update_mapped_slots(start: Address, size: int) -> None:
    for slot in slot_map.slots_referring_above(HEAP_BOTTOM, start, size):
        update(slot)


generational = static(Generational)


@safepoint
def serve(collector: Address) -> None:
    generational.serve()


PLAN = collector.PLAN._replace(
    collector=generational,
    attributes=GENERATIONAL,
    post_write=barriers.post_write,
    post_write_range=barriers.post_write_range,
)
