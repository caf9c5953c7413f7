"""The marking of a full collection, shared among the gang's workers.

Invariant: a worker that has claimed an object shades its slots, and sets its marks before it looks for other
work. Two workers may both claim a small object, which only repeats a little work, but never a Reference.

The bitmap does not say where one live object ends and the next begins. For `parallel_compaction.py` to divide
them among the workers, marking notes one such place for each *stripe* of the heap.
"""

from minijvm.gc.bitmaps import BLOCK_BYTES, WALK_PREFETCH_BYTES, low_bits, marks
from minijvm.gc.flags import KB, flags
from minijvm.gc.heap import reserve
from minijvm.gc.objects import Kind, ObjectRef, load_slot
from minijvm.gc.trace.marking import Marker
from minijvm.gc.trace.tracing import drain, shade_slots_of
from minijvm.gc.trace.workers import SLICE_SLOTS, SLOTS_WORTH_HELP, gang
from minijvm.lowlevel import Address, Array, Order, Struct, address_of, inline, static
from minijvm.platform.addresses import HEAP_START

STRIPE_BYTES = 64 * KB  # This much is still in the cache when it has slid, and is to be adjusted.


class Stripes(Struct):
    # For each stripe whose last word is live, the end of that object. Indexed as if the heap began at 0.
    object_ends: Array[Address]

    def initialise(self) -> None:
        table = reserve(flags.MaxHeapSize // STRIPE_BYTES * 8)
        self.object_ends = Array[Address](table - HEAP_START // STRIPE_BYTES * 8)

    @inline
    def note_object(self, start: Address, end: Address) -> None:
        for stripe in range(int(start) // STRIPE_BYTES, int(end) // STRIPE_BYTES):
            self.object_ends[stripe] = end

    def end_of_objects(self, first: Address, top: Address) -> Address:
        """Give the end of the objects that start in this one's stripe."""
        end = (first + 1).align_up(STRIPE_BYTES)
        if end < top and marks.contains(end - marks.UNIT):
            noted = self.object_ends[int(first) // STRIPE_BYTES]
            assert end <= noted <= top, "marking did not note the object at the end of a stripe"
            return noted
        return min(end, top)


stripes = static(Stripes)


class PauseMarker(Marker):
    """Marks in a pause. No slot changes then, so the grey stack holds the targets, and none is read twice."""

    @inline
    def shade(self, slot: Address) -> None:
        target = load_slot(slot)
        if self.wants(target):
            target.address.prefetch()
            self.grey.push(target.address)

    @inline
    def approach(self, grey: Address) -> None:
        grey.prefetch()  # It may have left the cache while it waited.
        (grey + WALK_PREFETCH_BYTES).prefetch()  # Objects often lie in the order in which they are reached.

    @inline
    def blacken(self, grey: Address) -> None:
        target = ObjectRef.at(grey)
        if not marks.contains(grey) and self.claim(grey, grey + target.size()):
            shade_slots_of(self, target)


class LeadingMarker(PauseMarker):
    """The leader while it marks alone, which needs no atomic operation."""

    @inline
    def claim(self, start: Address, end: Address) -> bool:
        stripes.note_object(start, end)
        return PauseMarker.claim(self, start, end)

    def finish_tracing(self) -> None:
        """Call the helpers once there has been much to do, and some can be shared. A linked list cannot.

        What finalizers bring back to life is marked alone, because helpers would discover References in it.
        """
        gang.begin_alone()
        drain(self, SLOTS_WORTH_HELP)
        while not self.grey.is_empty():
            if gang.can_grow() and self.grey.length > 1 and not self.discovered.is_closed:
                mark_with_helpers(RacingMarker.at(self.address))
            else:
                drain(self, SLICE_SLOTS)


class RacingMarker(PauseMarker):
    """One of several workers. Neighbours are often reached in a row, so it sets a block's marks together.

    That takes one atomic operation instead of one for each object.
    """

    @inline
    def claim(self, start: Address, end: Address) -> bool:
        block = int(start) // BLOCK_BYTES
        if int(end) // BLOCK_BYTES != block or ObjectRef.at(start).descriptor.kind >= Kind.SOFT:
            stripes.note_object(start, end)
            return marks.claim_range(start, end, Order.RELAXED)
        if block != self.held_block:
            self.set_held_marks()
            self.held_block = block
        bits = low_bits((end - start) // marks.UNIT) << (marks.index_of(start) % 64)
        is_new = self.held_marks & bits == 0
        self.held_marks |= bits
        return is_new

    @inline
    def set_held_marks(self) -> None:
        if self.held_marks:
            word = marks.byte_for(Address(self.held_block * BLOCK_BYTES))
            word.fetch_and_or_word(self.held_marks, Order.RELAXED)
            self.held_marks = 0


def mark_with_helpers(leader: RacingMarker) -> None:
    """Mark until nothing is grey. Afterwards the leader holds the References that any worker discovered."""
    for helper in gang.all_helpers():
        leader.at(helper).discovered.clears_soft = leader.discovered.clears_soft
    gang.call_helpers(address_of(help_to_mark))
    help_to_mark(leader.address)
    gang.dismiss_helpers()
    for helper in gang.all_helpers():
        assert leader.at(helper).held_marks == 0, "a worker has left without setting its marks"
        leader.at(helper).discovered.found.move_all_to(leader.discovered.found)


def help_to_mark(member: Address) -> None:
    worker = RacingMarker.at(member)
    while not worker.grey.is_empty() or worker.find_work():
        drain(worker, SLICE_SLOTS)
        worker.set_held_marks()
        worker.offer_surplus()
