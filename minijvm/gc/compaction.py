"""The full collection: mark, then slide the live objects to the bottom of the heap, keeping their order.

It follows Kermany and Petrank's Compressor. An object's new address is stored nowhere: it is the new address
of its 512-byte *block* plus the live words before it in that block, which one word of the mark bitmap counts.
So references can be adjusted in the same pass that moves their holders.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.areas import Area
from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.flags import flags
from minijvm.gc.heap import reserve
from minijvm.gc.logs import Phase
from minijvm.gc.marking import Marker
from minijvm.gc.objects import HEAP_START, Kind, ObjectRef, decode, encode, load_slot, store_slot
from minijvm.gc.pauses import Pause
from minijvm.gc.recording import hooks as recording
from minijvm.gc.references import add_pending, all_roots, process_references, unlink_pending
from minijvm.gc.stack import Stack
from minijvm.gc.tracing import drain, trace_root
from minijvm.lowlevel import Address, Array, Embedded, Struct, inline, local, static, u32, unsigned

BLOCK_BYTES = 64 * marks.UNIT


class Compactable(Protocol):
    def areas(self) -> Iterator[Area]:
        """Those that hold objects, from the lowest address up."""

    def place(self, source: Area, size: int) -> Address:
        """Room for the next objects, no higher than they are now. It advances some area's `new_top`."""

    def is_old(self, address: Address) -> bool:
        """Whether this address will lie in the old generation."""


class Compactor(Struct):
    marker: Embedded[Marker]
    were_pending: Embedded[Stack]
    block_targets: Array[u32]  # Encoded like references, and indexed as if the heap began at address 0.

    def initialise(self) -> None:
        table = reserve(flags.MaxHeapSize // BLOCK_BYTES * 4)
        self.block_targets = Array[u32](table - HEAP_START // BLOCK_BYTES * 4)


compactor = static(Compactor)


def mark_and_compact(heap: Compactable, pause: Pause, clears_soft: bool) -> None:
    """Afterwards the objects lie below each area's `new_top`, and the caller moves `top` there."""
    phase = local(Phase)
    phase.begin(pause.id, "Phase 1: Mark live objects")
    mark_from_roots(compactor.marker, clears_soft)

    phase.begin(pause.id, "Phase 2: Compute new object addresses")
    for area in heap.areas():
        plan_moves(heap, area)
    recording.note_compaction(new_place_of)

    phase.begin(pause.id, "Phase 3: Adjust pointers and move objects")
    for root in all_roots():
        root.store_address(new_place_of(ObjectRef.at(root.load_address())).address)
    for area in heap.areas():
        if heap.is_old(area.bottom):
            slot_map.remove_range(area.bottom, area.top)
        pause.copied_bytes += adjust_and_move(heap, area)
    for area in heap.areas():
        marks.remove_range(area.bottom, area.top)
    phase.end()


def mark_from_roots(marker: Marker, clears_soft: bool) -> None:
    marker.weakest_traced = Kind.REFERENCE_ARRAY if clears_soft else Kind.SOFT
    if clears_soft:  # A Reference that nothing but the pending list holds is not worth running out for.
        unlink_pending(compactor.were_pending)
    for root in all_roots():
        trace_root(marker, root)
    drain(marker)
    process_references(marker)
    while not compactor.were_pending.is_empty():
        reference = ObjectRef.at(compactor.were_pending.pop())
        if marks.contains(reference.address):
            add_pending(marker, reference)


def plan_moves(heap: Compactable, area: Area) -> None:
    """The objects that start in one block move as a group, so that no area's end comes between them."""
    first = marks.next_in(area.bottom, area.top)
    while first < area.top:
        size, after = 0, first
        for live in marks.objects_between(first, min((first + 1).align_up(BLOCK_BYTES), area.top)):
            size += live.size()
            after = live.address + live.size()
        target = ObjectRef.at(heap.place(area, size))
        compactor.block_targets[int(first) // BLOCK_BYTES] = encode(target) - live_words_before(first)
        first = marks.next_in(after, area.top)


@inline
def live_words_before(address: Address) -> int:
    """Within its block."""
    index = marks.index_of(address)
    return unsigned(marks.words[index // 64] & (1 << index % 64) - 1).bit_count()


@inline
def new_place_of(live: ObjectRef) -> ObjectRef:
    if not live.is_in_heap():
        return live
    return decode(compactor.block_targets[int(live.address) // BLOCK_BYTES] + live_words_before(live.address))


def adjust_and_move(heap: Compactable, area: Area) -> int:
    """Returns how many bytes moved."""
    moved_bytes = 0
    for live in marks.objects_between(area.bottom, area.top):
        for slot in live.slots():
            store_slot(slot, new_place_of(load_slot(slot)))
        moved, size = new_place_of(live), live.size()
        if moved != live:
            moved.address.copy_from(live.address, size)
            moved_bytes += size
        if heap.is_old(moved.address):
            slot_map.add_slots_of(moved)
    return moved_bytes
