"""G1's heap: regions of equal size, any of which can be eden, survivor, old or part of a humongous object.

Young regions are taken from the top of the heap and old ones from the bottom. So eden reuses memory that is
still in the cache, and one comparison with the lowest young address rules out most references on a card.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated

from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.build import BUILD
from minijvm.gc.cards import CLEAN, SECOND_CARD_TABLE, YOUNG, same_region, set_cards
from minijvm.gc.flags import flags
from minijvm.gc.g1.remembered_set import RememberedSet, region_number
from minijvm.gc.heap import HEAP_BOTTOM, heap_end, reserve
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.spaces.areas import Area
from minijvm.gc.spaces.pretouch import pretoucher
from minijvm.gc.stack import Stack, WorkList
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    InPlace,
    Struct,
    inline,
    noinline,
    per_build,
    size_of,
    static,
)

# The queueing barrier filters by the cards of young regions. The other has two tables and no such filter.
HAS_YOUNG_CARDS = per_build(lambda: "young" in CHOSEN.attributes.card_states.values())


class RegionKind(IntEnum):
    FREE = 0
    EDEN = 1
    SURVIVOR = 2
    OLD = 3
    HUMONGOUS = 4  # Its `top` is the end of its one object, which may lie in a later region.
    HUMONGOUS_TAIL = 5  # Such a later region. It counts as empty.


class Role(IntEnum):
    """What a reference into a region means to the collector. One byte for each, so the table stays cached."""

    UNTRACKED = 0  # Nothing. Most old regions are so, and so are null and all else below the heap.
    TRACKED = 1  # Its card belongs in the region's own remembered set.
    YOUNG = 2  # Its card must reach the next pause.
    COLLECTED_OLD = 3  # The region is in the collection set of this pause.
    COLLECTED_YOUNG = 4


@inline
def region_bytes() -> int:
    return 1 << BUILD.region_shift


def regions_for(size: int) -> int:
    return (size + region_bytes() - 1) >> BUILD.region_shift


class Region(Area):
    kind: RegionKind
    new_kind: RegionKind  # What the running full collection will make of it. At other times, FREE.
    has_self_forwarded: bool
    is_reached: bool  # Humongous: this pause has met a reference to it.
    is_unscanned: bool  # Humongous: no pause has yet seen its first stores, which may have had no barrier.
    remembered_set: Embedded[RememberedSet]

    # Set by a marking cycle, and `bottom` otherwise.
    top_at_mark_start: Address  # What lies above counts as live without being marked.
    top_at_remark: Address
    marked_bytes: int

    garbage_bytes: int  # What the last Remark found dead. The mixed pauses need it after the marks are gone.

    @property
    def role(self) -> Role:
        return role_of(self.bottom)

    def set_role(self, role: Role) -> None:
        regions.roles[int(self.bottom) >> BUILD.region_shift] = role

    def is_old(self) -> bool:
        return self.kind >= RegionKind.OLD

    def live_bytes(self) -> int:
        return self.used() - self.garbage_bytes

    def stop_tracking(self) -> None:
        self.set_role(Role.UNTRACKED)
        self.remembered_set.clear()

    def forget_marks(self) -> None:
        marks.remove_range(self.bottom, self.top_at_mark_start)
        self.top_at_mark_start = self.top_at_remark = self.bottom
        self.marked_bytes = 0

    @noinline
    def become(self, kind: RegionKind) -> None:
        """Change the region's kind. It starts with no remembered set, and no card that says anything."""
        regions.counts[self.kind] -= 1
        regions.counts[kind] += 1
        self.kind, self.is_unscanned, self.garbage_bytes = kind, False, 0
        self.stop_tracking()
        if kind == RegionKind.FREE:
            regions.lowest_free = min(regions.lowest_free, region_number(self.bottom))
            regions.highest_free = max(regions.highest_free, region_number(self.bottom))
        elif self.is_old():
            regions.old_end = max(regions.old_end, self.end)
            set_cards(self.bottom, self.end, CLEAN)
            if not HAS_YOUNG_CARDS:
                set_cards(self.bottom, self.end, CLEAN, SECOND_CARD_TABLE)
        else:
            self.set_role(Role.YOUNG)
            regions.young.push(self)
            if HAS_YOUNG_CARDS:
                set_cards(self.bottom, self.end, YOUNG)


class Regions(Struct):
    table: Array[Embedded[Region]]
    roles: Array[Role]  # Indexed as if the heap began at address 0.
    count: int
    counts: Annotated[Array[int], InPlace(len(RegionKind))]
    lowest_free: int  # No region is free below this one,
    highest_free: int  # or above this one.
    old_end: Address  # No old region has ever lain above this.
    old_bytes: int  # Used in the old and humongous regions.

    young: Embedded[WorkList[Region]]
    young_remembered_set: Embedded[RememberedSet]  # They are always collected together, so they share one.
    humongous: Embedded[WorkList[Region]]
    no_region: Embedded[Region]  # Stands in, with no room, for one that has not been taken yet.
    current_eden: Region
    current_survivor: Region
    current_old: Region

    def lay_out(self) -> None:
        self.count = self.counts[RegionKind.FREE] = flags.MaxHeapSize >> BUILD.region_shift
        self.table = Array[Embedded[Region]](reserve(self.count * size_of(Region)))
        self.roles = Array[Role](reserve(int(heap_end()) >> BUILD.region_shift))
        self.highest_free, self.old_end = self.count - 1, HEAP_BOTTOM
        self.current_eden = self.current_survivor = self.current_old = self.no_region

    def in_use(self) -> Iterator[Region]:
        """Give the regions in use, from the lowest up, without the tails of humongous objects."""
        for number in range(self.count):
            if RegionKind.FREE < self.table[number].kind < RegionKind.HUMONGOUS_TAIL:
                yield self.table[number]

    def old_count(self) -> int:
        return self.counts[RegionKind.OLD] + self.humongous_count()

    def humongous_count(self) -> int:
        return self.counts[RegionKind.HUMONGOUS] + self.counts[RegionKind.HUMONGOUS_TAIL]

    def at_number(self, number: int) -> Region:
        """Give a region. Its entry is filled in on first use, so a large heap costs nothing at the start."""
        region = self.table[number]
        if region.bottom.is_null():
            region.bottom = region.top = HEAP_BOTTOM + number * region_bytes()
            region.end = region.bottom + region_bytes()
            region.top_at_mark_start = region.top_at_remark = region.bottom
        return region

    @noinline
    def take(self, kind: RegionKind) -> Region:
        """Take a free region, or give `no_region` if there is none."""
        if self.counts[RegionKind.FREE] == 0:
            return self.no_region
        while self.table[self.lowest_free].kind != RegionKind.FREE:
            self.lowest_free += 1
        while self.table[self.highest_free].kind != RegionKind.FREE:
            self.highest_free -= 1
        region = self.at_number(self.lowest_free if kind == RegionKind.OLD else self.highest_free)
        assert region.is_empty(), "a free region holds objects"
        region.become(kind)
        return region

    def take_humongous(self, size: int) -> Region:
        """Take the lowest free regions that lie side by side. Give the first, or `no_region`."""
        first = self.lowest_free
        for last in range(self.lowest_free, self.highest_free + 1):
            if self.table[last].kind != RegionKind.FREE:
                first = last + 1
            elif last + 1 - first == regions_for(size):
                for number in range(first, last + 1):
                    kind = RegionKind.HUMONGOUS if number == first else RegionKind.HUMONGOUS_TAIL
                    self.at_number(number).become(kind)
                self.table[first].top += size
                pretoucher.expect(self.table[first].bottom, self.table[first].top)
                self.old_bytes += size
                self.humongous.push(self.table[first])
                return self.table[first]
        return self.no_region

    @noinline
    def free(self, region: Region) -> None:
        """Free a region. Call `forget_freed_humongous` before the pause ends."""
        assert region.kind != RegionKind.FREE, "a region is freed twice"
        if region.is_old():
            slot_map.remove_range(region.bottom, region.top)
            self.old_bytes -= region.used()
        for offset in range(region_bytes(), region.used(), region_bytes()):
            region_of(region.bottom + offset).become(RegionKind.FREE)
        region.forget_marks()
        region.cut_back_to(region.bottom)
        region.become(RegionKind.FREE)

    def forget_freed_humongous(self) -> None:
        kept = 0
        for region in self.humongous.contents():
            if region.kind == RegionKind.HUMONGOUS:
                self.humongous.entries[kept] = region
                kept += 1
        self.humongous.length = kept

    @noinline
    def touch_ahead(self, young_bytes: int, old_bytes: int) -> None:
        """Ask for the pages of this many bytes, in the regions that `take` will give next."""
        if old_bytes:
            self.current_old.touch_ahead(old_bytes, True)
        self.touch_free_regions(old_bytes - self.current_old.room(), True)
        self.touch_free_regions(young_bytes, False)

    def touch_free_regions(self, size: int, is_old: bool) -> None:
        for passed in range(self.highest_free + 1 - self.lowest_free):
            if size <= 0:
                return
            region = self.at_number(self.lowest_free + passed if is_old else self.highest_free - passed)
            if region.kind == RegionKind.FREE:
                region.touch_ahead(size, is_old)
                size -= region_bytes()


regions = static(Regions)


@inline
def region_of(address: Address) -> Region:
    return regions.table[region_number(address)]


@inline
def role_of(address: Address) -> Role:
    return regions.roles[int(address) >> BUILD.region_shift]


def regions_in(stack: Stack) -> Iterator[Region]:
    for address in stack.contents():
        yield Region.at(address)


@inline
def remember_if_tracked(slot: Address, target: ObjectRef) -> None:
    """Add an old slot's card to the remembered set of its target's region, if that keeps one."""
    if role_of(target.address) == Role.TRACKED and not same_region(slot, target):
        region_of(target.address).remembered_set.add(slot)
