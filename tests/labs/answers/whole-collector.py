"""Solved from the handout: sliding compaction of one space, whose upper end is the young generation."""

from minijvm.gc.bitmaps import Bitmap, marks
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, reserve
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot, store_slot
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.spaces.areas import Area
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import Address, Array, Embedded, inline, static

BLOCK = 512


class SlotBits(Bitmap):
    UNIT = SLOT_BYTES


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    if slot < collector.young <= target.address:
        collector.remembered.claim_range(slot, slot + SLOT_BYTES)


class Sliding(Collector):
    space: Embedded[Area]
    young: Address  # The objects from here up are young.
    remembered: Embedded[SlotBits]
    old_slots: Embedded[WorkList[Address]]
    grey: Embedded[WorkList[ObjectRef]]
    goes_to: Array[Address]  # For each block, where its first live byte goes.

    def lay_out_heap(self) -> None:
        self.space.lay_out(HEAP_BOTTOM, flags.MaxHeapSize)
        self.young = HEAP_BOTTOM
        self.goes_to = Array[Address](reserve(8 * (flags.MaxHeapSize // BLOCK + 1)))
        self.remembered.initialise()
        marks.initialise()

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        if self.space.top - self.young >= flags.NewSize:
            return Address(0)
        return self.space.allocate(mutator, size)

    def used_bytes(self) -> int:
        return self.space.used()

    def collect_all(self, pause: Pause) -> None:
        self.remembered.remove_range(HEAP_BOTTOM, self.young)
        self.young = HEAP_BOTTOM
        self.collect_nursery(pause)

    def collect_nursery(self, pause: Pause) -> None:
        slot = self.remembered.next_in(HEAP_BOTTOM, self.young)
        while slot < self.young:
            self.old_slots.push(slot)
            self.visit(slot)
            slot = self.remembered.next_in(slot + SLOT_BYTES, self.young)
        for root in all_roots():
            self.mark(root.target)
        self.finish_tracing()
        self.references.process(self)
        self.compact()
        self.remembered.remove_range(HEAP_BOTTOM, self.young)
        self.old_slots.clear()
        self.young = self.space.top

    def mark(self, target: ObjectRef) -> None:
        if self.is_white(target):
            marks.add_range(target.address, target.address + target.size())
            self.grey.push(target)

    def visit(self, slot: Address) -> None:
        self.mark(load_slot(slot))

    def finish_tracing(self) -> None:
        while not self.grey.is_empty():
            for slot in self.references.strong_slots(self.grey.pop()):
                self.visit(slot)

    def is_white(self, target: ObjectRef) -> bool:
        return target.address >= self.young and not marks.contains(target.address)

    def compact(self) -> None:
        top, free = self.space.top, self.young
        for block in range((self.young - HEAP_BOTTOM) // BLOCK, (top - HEAP_BOTTOM + BLOCK - 1) // BLOCK):
            self.goes_to[block] = free
            start = HEAP_BOTTOM + block * BLOCK
            free += marks.live_bytes_between(start, start + BLOCK)
        for root in all_roots():
            root.target = self.new_place(root.target)
        for slot in self.old_slots.contents():
            store_slot(slot, self.new_place(load_slot(slot)))
        for live in marks.objects_between(self.young, top):
            for slot in live.slots():
                store_slot(slot, self.new_place(load_slot(slot)))
            self.new_place(live).address.copy_from(live.address, live.size())
        marks.remove_range(self.young, top)
        self.space.cut_back_to(free)

    def new_place(self, target: ObjectRef) -> ObjectRef:
        if target.address < self.young:
            return target
        below = marks.live_bytes_between(target.address.align_down(BLOCK), target.address)
        return ObjectRef.at(self.goes_to[(target.address - HEAP_BOTTOM) // BLOCK] + below)


collector = static(Sliding)

PLAN = Plan(collector, Attributes(name="Sliding", has_generations=True), post_write=post_write)
