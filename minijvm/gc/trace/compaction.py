"""The full collection: mark, then slide the live objects to the bottom of the heap, keeping their order.

It follows Kermany and Petrank's Compressor. An object's new address is stored nowhere: it is the new address
of its 512-byte *block* plus the live words before it in that block, which one word of the mark bitmap counts.
So references can be adjusted in the same pass that moves their holders.

What survived the last full collection tends to lie at the bottom with no garbage in between. That *dense
prefix* stays where it is, and its objects are not even walked.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.bitmaps import BLOCK_BYTES, marks, slot_map
from minijvm.gc.flags import flags
from minijvm.gc.heap import heap_end, reserve
from minijvm.gc.objects import HEAP_START, ObjectRef, load_slot, store_slot
from minijvm.gc.observe.logs import Phase
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.observe.recording import hooks as recording
from minijvm.gc.spaces.areas import Area
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.marking import Marker, drain_with_gang
from minijvm.gc.trace.references import add_pending, all_roots, roots_to_update, unlink_pending
from minijvm.gc.trace.tracing import trace_root
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import Address, Array, Embedded, Struct, inline, local, static, u32


class Compactable(Protocol):
    def areas(self) -> Iterator[Area]:
        """Give the areas that hold objects, from the lowest address up."""

    def room(self) -> int:
        """Say how much `place` can give before it must go on to another area."""

    def place(self, source: Area, size: int) -> Address:
        """Give room for the next objects, no higher than they are now. Advance some area's `new_top`."""

    def is_old(self, address: Address) -> bool:
        """Say whether this address lies in the old generation now."""

    def will_be_old(self, address: Address) -> bool:
        """Say whether this address will lie in the old generation afterwards."""


class Compactor(Struct):
    were_pending: Embedded[WorkList[ObjectRef]]
    block_targets: Array[u32]  # In words, and indexed as if the heap began at address 0.
    first_moved: Address  # Nothing below this moves, so null and the literals need no test of their own.

    def initialise(self) -> None:
        table = reserve(flags.MaxHeapSize // BLOCK_BYTES * 4)
        self.block_targets = Array[u32](table - HEAP_START // BLOCK_BYTES * 4)


compactor = static(Compactor)


def mark_and_compact(heap: Compactable, pause: Pause, clears_soft: bool) -> None:
    """Mark the live objects and slide them down.

    Afterwards they lie below each area's `new_top`, and the caller moves `top` there.
    """
    phase = local(Phase)
    phase.begin(pause.id, "Phase 1: Mark live objects")
    mark_from_roots(clears_soft)

    phase.begin(pause.id, "Phase 2: Compute new object addresses")
    compactor.first_moved = heap_end()
    for area in heap.areas():
        plan_moves(heap, area)
    recording.note_compaction(new_place_of)

    phase.begin(pause.id, "Phase 3: Adjust pointers and move objects")
    for root in roots_to_update():
        root.target = new_place_of(root.target)
    for area in heap.areas():
        start = area.bottom
        if heap.is_old(start):
            start = end_of_dense_prefix(area)
            adjust_in_place(area.bottom, start)
            slot_map.remove_range(start, area.top)
        pause.copied_bytes += adjust_and_move(heap, start, area.top)
    for area in heap.areas():
        marks.remove_range(area.bottom, area.top)
    phase.end()


def mark_from_roots(clears_soft: bool) -> None:
    gang.begin_alone()
    marker = Marker.at(gang.member(0))
    marker.discovered.clears_soft = clears_soft
    if clears_soft:  # A Reference that nothing but the pending list holds is not worth running out for.
        unlink_pending(compactor.were_pending)
    for root in all_roots():
        trace_root(marker, root)
    drain_with_gang(marker)
    marker.process_references()
    while not compactor.were_pending.is_empty():
        reference = compactor.were_pending.pop()
        if marks.contains(reference.address):
            add_pending(marker, reference)


def plan_moves(heap: Compactable, area: Area) -> None:
    """Work out where an area's objects will go, from the bitmap.

    Only objects that must be split among areas are walked, to see where they end.
    """
    first, left = marks.next_in(area.bottom, area.top), marks.live_bytes_between(area.bottom, area.top)
    while left > 0:
        end = area.top if left <= heap.room() else end_of_objects_in_block(first, area.top)
        size = marks.live_bytes_between(first, end)
        plan_move(first, end, heap.place(area, size))
        first, left = marks.next_in(end, area.top), left - size


def end_of_objects_in_block(first: Address, top: Address) -> Address:
    """Give the end of the objects that start in this block. They share an entry, so they move as a group."""
    end = first
    for live in marks.objects_between(first, min((first + 1).align_up(BLOCK_BYTES), top)):
        end = live.address + live.size()
    return end


def plan_move(first: Address, end: Address, target: Address) -> None:
    """Record that the live objects from `first` to `end` will lie side by side from `target`."""
    block_target = int(target) // marks.UNIT - marks.live_words_before(first)
    for block in range(int(first) // BLOCK_BYTES, int(end.align_up(BLOCK_BYTES)) // BLOCK_BYTES):
        compactor.block_targets[block] = block_target
        block_target += marks.live_words_in(block)
    if first < compactor.first_moved:
        staying_end = marks.next_not_in(first, end) if target == first else first
        if marks.next_in(staying_end, end) < end:
            compactor.first_moved = staying_end


@inline
def new_place_of(live: ObjectRef) -> ObjectRef:
    if live.address < compactor.first_moved:
        return live
    assert marks.contains(live.address), "a live slot refers to an object that was not marked"
    block_target = compactor.block_targets[int(live.address) // BLOCK_BYTES]
    return ObjectRef.at(Address((block_target + marks.live_words_before(live.address)) * marks.UNIT))


@inline
def adjust(slot: Address) -> None:
    store_slot(slot, new_place_of(load_slot(slot)))


def end_of_dense_prefix(area: Area) -> Address:
    end, first = marks.next_not_in(area.bottom, area.top), ObjectRef.at(area.bottom)
    return end if end > area.bottom and new_place_of(first) == first else area.bottom


def adjust_in_place(start: Address, end: Address) -> None:
    """Adjust the slots of old objects that stay. As on a card, the slot map finds the few that matter."""
    if compactor.first_moved < heap_end():
        for slot in slot_map.slots_referring_above(compactor.first_moved, start, end - start):
            if slot < end:
                adjust(slot)


def adjust_and_move(heap: Compactable, start: Address, end: Address) -> int:
    """Adjust each live object's slots and move it. Say how many bytes moved."""
    moved_bytes = 0
    for live in marks.objects_between(start, end):
        for slot in live.slots():
            adjust(slot)
        moved, size = new_place_of(live), live.size()
        assert moved.address <= live.address, "an object slides up, over others that have not moved yet"
        if moved != live:
            moved.address.copy_from(live.address, size)
            moved_bytes += size
        if heap.will_be_old(moved.address):
            slot_map.add_slots_of(moved)
    return moved_bytes
