"""Generational ZGC, as in JDK 25. This decides whose turn it is: the young generation's, or the old one's.

    minor collection    a young cycle
    major collection    a young cycle that also starts the old marking, and then the rest of an old cycle

Minor collections may interrupt the old marking, but no later step of the old cycle. A *thorough* major
collection first runs one more young cycle, which promotes everything. That is because an object stays alive
while the other generation refers to it, even weakly or from a dead object.

Invariant: the old cycle gets a turn only while no young cycle is under way.
"""

from minijvm.gc.barriers import satb
from minijvm.gc.concurrent import pictures
from minijvm.gc.concurrent.regions import Space, region_of, regions, space_of
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.pauses import history
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.zgc import atomics, load_barrier, store_barrier
from minijvm.gc.zgc.attributes import GENERATIONAL, z_flags
from minijvm.gc.zgc.collector import ZCollector, has_passed
from minijvm.gc.zgc.colours import (
    FIRST_OF_EACH_PAIR,
    MARKED_OLD,
    MARKED_YOUNG,
    REMAPPED_OLD,
    REMAPPED_YOUNG,
    REMEMBERED,
    colours,
)
from minijvm.gc.zgc.cycle import Step
from minijvm.gc.zgc.generations import old, young
from minijvm.gc.zgc.load_barrier import old_set, remap, young_set
from minijvm.gc.zgc.logs import Collection
from minijvm.gc.zgc.remembered import remembered
from minijvm.lowlevel import Address, Embedded, address_of, safepoint, static

RESERVED_PAGES = 3  # What leaves one page may need a young page and an old one, and leave gaps in two more.


class GenerationalZgc(ZCollector):
    minor: Embedded[Collection]
    major: Embedded[Collection]
    owed_bytes: int  # Work that the old marker gets before the next minor collection, so it cannot starve.
    major_ended_ns: int

    def lay_out_heap(self) -> None:
        ZCollector.lay_out_heap(self)
        regions.reserved = RESERVED_PAGES
        colours.flip(
            (REMAPPED_YOUNG | REMAPPED_OLD | MARKED_YOUNG | MARKED_OLD | REMEMBERED) & FIRST_OF_EACH_PAIR
        )
        remembered.initialise()
        young.initialise(Space.YOUNG, young_set)
        old.initialise(Space.OLD, old_set)
        self.major.is_major, self.major_ended_ns = True, history.working_ns()

    def on_handshake(self, mutator: Mutator) -> None:
        ZCollector.on_handshake(self, mutator)  # First, so that the queue has room for what the buffer holds.
        store_barrier.flush_stores(mutator)
        ZCollector.on_handshake(self, mutator)

    # What the driver asks.

    def is_idle(self) -> bool:
        return (
            self.wanted() == Trigger.NONE and not self.minor.is_under_way() and not self.major.is_under_way()
        )

    def is_pause_due(self) -> bool:
        return young.is_pause_due() or old.is_pause_due()

    def run_pause(self) -> None:
        if young.is_pause_due():
            self.pause_for(young)
        else:
            self.pause_for(old)

    def work_a_slice(self, size: int) -> None:
        if young.step != Step.IDLE:
            self.work_on_young(size)
        elif not self.major.is_under_way():
            self.begin_minor_or_major(self.wanted())
        elif old.step == Step.MARK and self.owed_bytes <= 0 and self.wanted_minor() != Trigger.NONE:
            self.begin_minor(self.wanted_minor())
        else:
            self.work_on_old(size)

    def timer(self) -> Trigger:
        seconds = z_flags.ZCollectionIntervalMajor
        if has_passed(seconds if seconds >= 0 else z_flags.ZCollectionInterval, self.major_ended_ns):
            return Trigger.TIMER
        is_due = has_passed(z_flags.ZCollectionIntervalMinor, forecast.ended_ns)
        return Trigger.YOUNG_TIMER if is_due else Trigger.NONE

    def thread_start(self) -> Address:
        return address_of(serve)

    # Whose turn it is.

    def wanted_minor(self) -> Trigger:
        """Give the reason for a minor collection. A request for a major one must wait for this one's end."""
        return self.wanted() if self.wanted() < Trigger.TIMER else min(self.trigger, Trigger.YOUNG_TIMER)

    def begin_minor_or_major(self, trigger: Trigger) -> None:
        is_for_room = trigger not in (Trigger.YOUNG_TIMER, Trigger.YOUNG_REQUEST)
        is_always_major = trigger >= Trigger.TIMER or trigger in (Trigger.WARMUP, Trigger.STRESS)
        if not is_always_major and not (is_for_room and forecast.has_old_overgrown()):
            self.begin_minor(trigger)
            return
        self.begin_collection(self.major, trigger)
        if self.major.is_thorough():
            young.promotes_all, young.starts_old_marking = True, False
            young.begin(self.major, "Y: ", "Young Generation (Promote All)")
        else:
            self.open_major("Young Generation")

    def open_major(self, title: str) -> None:
        young.promotes_all, young.starts_old_marking = False, True
        young.begin(self.major, "Y: ", title)

    def begin_minor(self, trigger: Trigger) -> None:
        self.begin_collection(self.minor, trigger)
        young.promotes_all = young.starts_old_marking = False
        young.begin(self.minor, "y: ", "Young Generation")

    def work_on_young(self, size: int) -> None:
        young.work_a_slice(size)
        if young.step != Step.IDLE:
            return
        if young.promotes_all:
            self.open_major("Young Generation (Collect Roots)")
            return
        self.note_end_of_cycle(young.marker.live_bytes)
        self.owed_bytes = young.marker.live_bytes
        if self.minor.is_under_way():
            self.end_collection(self.minor)
            return
        old.log.begin(self.major.id, Space.OLD, "O: ", "Old Generation")
        old.begin_phase()
        if self.major.trigger == Trigger.STRESS:  # So that a minor collection interrupts each old marking.
            self.owed_bytes, self.trigger = 0, Trigger.STRESS

    def work_on_old(self, size: int) -> None:
        self.owed_bytes -= size
        old.work_a_slice(size)
        if old.step == Step.IDLE:
            forecast.old_live_bytes = regions.occupied_bytes(Space.OLD)
            self.major_ended_ns = history.working_ns()
            self.end_collection(self.major)

    # What the verifier and the viewer ask.

    def promotion_age(self) -> int:
        return young_set.promotion_age

    def describe_heap(self, picture: Picture) -> None:
        pictures.describe_relocation(picture, young_set)
        pictures.describe_relocation(picture, old_set)

    def peek(self, slot: Address) -> ObjectRef:
        return remap(slot.load_word_unordered())

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        bits = slot.load_word()
        healed = REMAPPED_YOUNG if young.has_healed_all() else 0
        healed |= REMAPPED_OLD if old.has_healed_all() else 0
        if bits & colours.load_bad & healed:
            return "Marking has ended, but it has not healed this slot."
        is_adopted = young.step != Step.RELOCATE and old.step != Step.RELOCATE
        is_adopted = is_adopted and not region_of(holder.address).is_in_snapshot(Space.YOUNG)
        may_be_young = bits & REMAPPED_YOUNG != 0 or space_of(target.address) == Space.YOUNG
        if space_of(slot) == Space.OLD and is_adopted and may_be_young and not remembered.contains(slot):
            return "This old slot was stored into, but it is not in the remembered set."
        return ""


collector = static(GenerationalZgc)


@safepoint
def serve(_: Address) -> None:
    collector.serve()


PLAN = Plan(
    collector,
    GENERATIONAL,
    pre_write=store_barrier.pre_write,
    on_weak_read=satb.on_weak_read,
    load=load_barrier.load,
    compare_and_swap=atomics.compare_and_swap,
)
