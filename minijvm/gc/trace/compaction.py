"""The full collection: mark, then slide the live objects to the bottom of the heap, keeping their order.

Invariant: no object moves up. So if the lowest go first, each overwrites only garbage or what has left.

It follows Kermany and Petrank's Compressor. An object's new address is stored nowhere: it is the new address
of its 512-byte *block* plus the live words before it in that block, which one word of the mark bitmap counts.
So the words can move first, with no regard to objects, and the references in them be adjusted afterwards.

What survived the last full collection tends to lie at the bottom with no garbage in between. That *dense
prefix* stays where it is, and its objects are not even walked.
"""

from collections.abc import Iterator
from typing import ClassVar, Protocol

from minijvm.gc.bitmaps import BLOCK_BYTES, STRIP_BYTES, WALK_PREFETCH_BYTES, marks, slot_map
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_end, reserve
from minijvm.gc.objects import ObjectRef, load_slot, store_slot
from minijvm.gc.observe.logs import Phase
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.observe.recording import hooks as recording
from minijvm.gc.spaces.areas import Area
from minijvm.gc.spaces.pretouch import HUGE_PAGE_BYTES, pretoucher
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.marking import Marker
from minijvm.gc.trace.references import add_pending, all_roots, roots_to_update, unlink_pending
from minijvm.gc.trace.tracing import trace_root
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    Struct,
    inline,
    local,
    noinline,
    ones_in,
    static,
    u32,
)
from minijvm.platform.addresses import HEAP_START


class Compactable(Protocol):
    def areas(self) -> Iterator[Area]:
        """Give the areas that hold objects, from the lowest address up."""

    def room(self, source: Area) -> int:
        """Say how much `place` can give to this area's objects before it goes on to another area."""

    def place(self, source: Area, size: int) -> Address:
        """Give room for the next objects, no higher than they are now. Advance some area's `new_top`."""

    def is_old(self, address: Address) -> bool:
        """Say whether this address lies in the old generation now."""

    def will_be_old(self, address: Address) -> bool:
        """Say whether this address will lie in the old generation afterwards."""


class Batch(Struct):
    """The `size` bytes of live objects from `start` to `end`, which will lie side by side from `target`."""

    start: Address
    end: Address
    target: Address
    size: int
    prefix_bytes: int  # How many of them belong to a dense prefix.
    will_be_old: bool

    @noinline
    def slide(self) -> int:
        """Move the live words, and say how many bytes moved."""
        start = marks.next_not_in(self.start, self.end) if self.target == self.start else self.start
        target = first_target = self.target + (start - self.start)
        while start < self.end:
            end = min((start + 1).align_up(BLOCK_BYTES), self.end)
            live = marks.bits_between(start, end)
            if live == -1:  # A long run is copied in one piece.
                end = marks.next_not_in(end, self.end)
                target.copy_from(start, end - start)
                target += end - start
            else:
                for index in ones_in(live):
                    target.store_word((start + index * marks.UNIT).load_word())
                    target += marks.UNIT
            start = marks.next_in(end, self.end)
        assert target == self.target + self.size, "a batch has more or fewer live words than were planned"
        return target - first_target

    @noinline
    def adjust_slots(self, mapped_from: Address) -> None:
        """Adjust the objects where they now lie. Enter the old ones in the slot map, from this address up."""
        address, end = self.target + self.prefix_bytes, self.target + self.size
        adjust_in_place(self.target, address)
        while address < end:
            moved = ObjectRef.at(address)
            (address + WALK_PREFETCH_BYTES).prefetch()
            address += moved.size()
            if self.will_be_old and moved.address >= mapped_from:
                slot_map.add_slots_of(moved)
            for slot in moved.slots():
                adjust(slot)


class Compactor(Struct):
    were_pending: Embedded[WorkList[ObjectRef]]
    batches: Embedded[WorkList[Embedded[Batch]]]  # From the lowest up.
    block_targets: Array[u32]  # In words, and indexed as if the heap began at address 0.
    first_moved: Address  # Nothing below this moves, so null and the literals need no test of their own.

    def initialise(self) -> None:
        table = reserve(flags.MaxHeapSize // BLOCK_BYTES * 4)
        self.block_targets = Array[u32](table - HEAP_START // BLOCK_BYTES * 4)


compactor = static(Compactor)


class Crew(Struct):
    """Who does the work. Here it is one thread."""

    MARKER: ClassVar[type[Marker]] = Marker

    def end_of_batch(self, first: Address, top: Address) -> Address:
        return top

    def move_batches(self) -> int:
        """Slide and adjust every batch. Say how many bytes moved."""
        moved_bytes = 0
        for batch in compactor.batches.contents():
            moved_bytes += batch.slide()
            batch.adjust_slots(batch.target)
        return moved_bytes


one_thread = static(Crew)


def mark_and_compact(heap: Compactable, crew: Crew, pause: Pause, clears_soft: bool) -> None:
    """Mark the live objects and slide them down.

    Afterwards they lie below each area's `new_top`, and the caller moves `top` there.
    """
    phase = local(Phase)
    phase.begin(pause.id, "Phase 1: Mark live objects")
    mark_from_roots(crew.MARKER.at(gang.member(0)), clears_soft)

    phase.begin(pause.id, "Phase 2: Compute new object addresses")
    compactor.first_moved = heap_end()
    compactor.batches.clear()
    for area in heap.areas():
        plan_moves(heap, crew, area)
    recording.note_compaction(new_place_of)

    phase.begin(pause.id, "Phase 3: Adjust pointers and move objects")
    for root in roots_to_update():
        root.target = new_place_of(root.target)
    pause.copied_bytes += crew.move_batches()
    for area in heap.areas():
        marks.remove_range(area.bottom, area.top)
    phase.end()


def mark_from_roots(marker: Marker, clears_soft: bool) -> None:
    marker.discovered.clears_soft = clears_soft
    if clears_soft:  # A Reference that nothing but the pending list holds is not worth running out for.
        unlink_pending(compactor.were_pending)
    for root in all_roots():
        trace_root(marker, root)
    marker.finish_tracing()
    marker.process_references()
    while not compactor.were_pending.is_empty():
        reference = compactor.were_pending.pop()
        if marks.contains(reference.address):
            add_pending(marker, reference)


def plan_moves(heap: Compactable, crew: Crew, area: Area) -> None:
    """Divide an area's live objects into batches, and work out from the bitmap where each will go."""
    first, prefix_end, is_old = marks.next_in(area.bottom, area.top), area.bottom, heap.is_old(area.bottom)
    while first < area.top:
        end = crew.end_of_batch(first, area.top)
        if marks.live_bytes_between(first, end) > heap.room(area):
            end = end_of_what_fits(first, end, heap.room(area))
        batch = compactor.batches.extend()
        batch.start, batch.end, batch.size = first, end, marks.live_bytes_between(first, end)
        batch.target = heap.place(area, batch.size)
        assert batch.target <= first, "objects slide up, over others that have not moved yet"
        batch.will_be_old, batch.prefix_bytes = heap.will_be_old(batch.target), 0
        if is_old and batch.target == first == prefix_end:
            prefix_end = marks.next_not_in(first, end)
            batch.prefix_bytes = prefix_end - first
        plan_move(first, end, batch.target)
        if batch.target < first and batch.target + batch.size > HEAP_BOTTOM + HUGE_PAGE_BYTES:
            pretoucher.expect(batch.target, batch.target + batch.size)
        first = marks.next_in(end, area.top)
    if is_old:
        slot_map.remove_range(prefix_end, area.top)


def end_of_what_fits(first: Address, limit: Address, room: int) -> Address:
    """Say where to split objects that do not all fit. Those that start in one block must stay together."""
    end, previous = limit, first
    for live in marks.objects_between(first, limit):
        if live.address.align_down(BLOCK_BYTES) > previous:
            if room < 0 and end < limit:
                break
            end = live.address
        room, previous = room - live.size(), live.address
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


def adjust_in_place(start: Address, end: Address) -> None:
    """Adjust the slots of old objects that stay. As on a card, the slot map finds the few that matter."""
    if start < end and compactor.first_moved < heap_end():
        strip = start.align_down(STRIP_BYTES)
        for slot in slot_map.slots_referring_above(compactor.first_moved, strip, end - strip):
            if start <= slot < end:
                adjust(slot)
