"""G1's last resort: compact the heap into its lowest regions. All that hold objects then are old.

A region that is nearly all live *stays*: its objects only slide within it. Moving them would free little, and
the kernel might have to clear new pages for them. In the last attempt before `OutOfMemoryError` none stays.
"""

from collections.abc import Iterator

from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.flags import KB
from minijvm.gc.g1.regions import (
    Region,
    RegionKind,
    Role,
    region_bytes,
    region_of,
    regions,
    remember_if_tracked,
)
from minijvm.gc.heap import heap_end
from minijvm.gc.objects import Kind, ObjectRef, load_slot
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.spaces.areas import Area
from minijvm.gc.trace.compaction import mark_and_compact
from minijvm.gc.trace.packing import Packing
from minijvm.gc.trace.parallel_compaction import gang_crew
from minijvm.lowlevel import Address, inline, local

STAYING_PERCENT = 95
SMALLEST_STAYING = 4 * KB  # Smaller regions, such as a demo's, cost nothing to move.


class Compaction(Packing):
    moves_all: bool
    judged: Area  # The last region that `stays` has looked at,
    is_staying: bool  # and the answer.

    def areas(self) -> Iterator[Area]:
        yield from regions.in_use()

    def is_large(self, source: Area) -> bool:
        return Region.at(source.address).kind == RegionKind.HUMONGOUS

    def stays(self, source: Area) -> bool:
        """Say whether a region keeps its objects. The first question about it decides that."""
        if source != self.judged:
            self.judged, self.is_staying = source, False
            if not (self.moves_all or self.is_large(source)):
                live = marks.live_bytes_between(source.bottom, source.top)
                self.is_staying = live * 100 > source.capacity() * STAYING_PERCENT
            if self.is_staying:
                Region.at(source.address).new_kind, source.new_top = RegionKind.OLD, source.bottom
        return self.is_staying

    def room(self, source: Area) -> int:
        return source.capacity() if self.stays(source) else Packing.room(self, source)

    def place(self, source: Area, size: int) -> Address:
        if not self.stays(source):
            return Packing.place(self, source, size)
        source.new_top += size
        return source.new_top - size

    def open(self, span: int, is_large: bool) -> Area:
        last = self.filled
        while last < self.filled + span:  # Pass over the regions that stay.
            if regions.table[last].new_kind != RegionKind.FREE:
                self.filled = last + 1
            last += 1
        for number in range(self.filled + 1, self.filled + span):
            tail = regions.at_number(number)
            tail.new_kind, tail.new_top = RegionKind.HUMONGOUS_TAIL, tail.bottom
        region = regions.at_number(self.filled)
        region.new_kind = RegionKind.HUMONGOUS if is_large else RegionKind.OLD
        return region

    @inline
    def is_old(self, address: Address) -> bool:
        return region_of(address).is_old()

    @inline
    def will_be_old(self, address: Address) -> bool:
        return True


def compact_regions(pause: Pause, clears_soft: bool) -> None:
    compaction = local(Compaction)
    compaction.filling = regions.no_region
    compaction.moves_all = clears_soft or region_bytes() < SMALLEST_STAYING
    mark_and_compact(compaction, gang_crew, pause, clears_soft)

    regions.young.clear()
    regions.young_remembered_set.clear()
    regions.humongous.clear()
    regions.old_bytes, regions.current_old = 0, Region.at(compaction.filling.address)
    regions.current_eden = regions.current_survivor = regions.no_region
    for number in range(regions.count):
        region = regions.table[number]
        if region.new_kind != RegionKind.FREE:
            region.top = region.new_top
            region.become(region.new_kind)
            region.new_kind = RegionKind.FREE
            regions.old_bytes += region.used()
            if region.kind == RegionKind.HUMONGOUS:
                regions.humongous.push(region)
        elif region.kind != RegionKind.FREE:
            region.top = region.end
            region.cut_back_to(region.bottom)
            region.become(RegionKind.FREE)
    track_humongous_arrays()


def track_humongous_arrays() -> None:
    """Build the remembered sets of arrays of primitives anew, for eager reclaim: objects have moved."""
    floor = heap_end()
    for region in regions.humongous.contents():
        if ObjectRef.at(region.bottom).descriptor.kind == Kind.PRIMITIVE_ARRAY:
            region.set_role(Role.TRACKED)
            floor = min(floor, region.bottom)
    if floor < heap_end():
        for region in regions.in_use():
            for slot in slot_map.slots_referring_above(floor, region.bottom, region.used()):
                remember_if_tracked(slot, load_slot(slot))
