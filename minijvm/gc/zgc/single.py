"""ZGC with one generation, as in JDK 21: each cycle marks the whole heap.

The good colour goes round: marked 0, remapped, marked 1, remapped. There are two marked colours so that a
slot which the last cycle marked, and which nobody has loaded since, does not pass for marked in this one.

Invariant: when marking ends, every live slot has the marked colour of this cycle, and a present address.
"""

from minijvm.gc.concurrent import pictures
from minijvm.gc.concurrent.marking import marking
from minijvm.gc.concurrent.regions import Space, regions
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.interface.plan import Plan
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.zgc import atomics, single_barrier
from minijvm.gc.zgc.attributes import SINGLE, z_flags
from minijvm.gc.zgc.collector import ZCollector, has_passed
from minijvm.gc.zgc.colours import MARKED_0, MARKED_1, REMAPPED, colours, heal
from minijvm.gc.zgc.cycle import Cycle, HealingMarker, Step
from minijvm.gc.zgc.forwarding import RelocationSet
from minijvm.gc.zgc.logs import Collection
from minijvm.gc.zgc.single_barrier import good_colour_for, may_have_moved, relocation_set, remap
from minijvm.lowlevel import Address, Embedded, address_of, inline, safepoint, static

RESERVED_PAGES = 1  # What leaves one page fits into one other page, and then the first is free.


class HeapMarker(HealingMarker):
    @inline
    def shade(self, slot: Address) -> None:
        """Do as the load barrier does. If the colour is good, somebody has marked or queued the target."""
        bits = slot.load_word_unordered()
        if bits & colours.load_bad:
            target = remap(bits)
            marking.mark(target)
            heal(slot, bits, target.address, good_colour_for(target))

    def remap_referent(self, slot: Address) -> None:
        bits = slot.load_word_unordered()
        if may_have_moved(bits):
            heal(slot, bits, remap(bits).address, REMAPPED)  # That is a bad colour, so a load still marks.


class HeapCycle(Cycle[HeapMarker, RelocationSet]):
    marked: int

    def flip_marked(self) -> None:
        self.marked = MARKED_1 if self.marked == MARKED_0 else MARKED_0
        colours.choose(self.marked)

    def flip_remapped(self) -> None:
        colours.choose(REMAPPED)


class SingleZgc(ZCollector):
    cycle: Embedded[HeapCycle]
    collection: Embedded[Collection]

    def lay_out_heap(self) -> None:
        ZCollector.lay_out_heap(self)
        regions.reserved = RESERVED_PAGES
        colours.choose(REMAPPED)
        self.cycle.initialise(Space.YOUNG, relocation_set)

    # What the driver asks.

    def is_idle(self) -> bool:
        return self.wanted() == Trigger.NONE and not self.collection.is_under_way()

    def is_pause_due(self) -> bool:
        return self.cycle.is_pause_due()

    def run_pause(self) -> None:
        self.pause_for(self.cycle)

    def work_a_slice(self, size: int) -> None:
        if not self.collection.is_under_way():
            self.begin_collection(self.collection, self.wanted())
            self.cycle.begin(self.collection, "", "")
            return
        self.cycle.work_a_slice(size)
        if self.cycle.step == Step.IDLE:
            self.note_end_of_cycle(self.cycle.marker.live_bytes)
            self.end_collection(self.collection)

    def timer(self) -> Trigger:
        return Trigger.TIMER if has_passed(z_flags.ZCollectionInterval, forecast.ended_ns) else Trigger.NONE

    def thread_start(self) -> Address:
        return address_of(serve)

    # What the verifier and the viewer ask.

    def describe_heap(self, picture: Picture) -> None:
        pictures.describe_relocation(picture, relocation_set)

    def peek(self, slot: Address) -> ObjectRef:
        return remap(slot.load_word_unordered())

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        if self.cycle.has_healed_all() and slot.load_word() & colours.load_bad:
            return "Marking has ended, but this slot does not have the marked colour."
        return ""


collector = static(SingleZgc)


@safepoint
def serve(_: Address) -> None:
    collector.serve()


PLAN = Plan(
    collector,
    SINGLE,
    load=single_barrier.load,
    compare_and_swap=atomics.compare_and_swap,
    refers_to=single_barrier.refers_to,
)
