"""A heap of equal regions, which the program and the collector's thread take and free at the same time.

ZGC calls them *pages*. An object of more than half a region is *large*: it gets regions of its own.

Invariant: the program leaves `reserved` regions free, so that the collector never lacks room for a copy.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated

from minijvm.gc.bitmaps import marks
from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, heap_end, reserve
from minijvm.gc.spaces.areas import Area
from minijvm.gc.spaces.pretouch import HUGE_PAGE_BYTES, LOOKAHEAD_BYTES, pretoucher, touch
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    InPlace,
    Order,
    Struct,
    inline,
    noinline,
    size_of,
    static,
    u8,
)
from minijvm.lowlevel.system import Mutex, nanoseconds
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.platform.libc import MADV_DONTNEED, MADV_NOHUGEPAGE, madvise


class Space(IntEnum):
    """Each is a bit, so that a set of spaces is a mask. With no generations, every region is young."""

    FREE = 0
    YOUNG = 1
    OLD = 2


ALL_SPACES = Space.YOUNG | Space.OLD


@inline
def region_bytes() -> int:
    return 1 << BUILD.region_shift


@inline
def index_of(address: Address) -> int:
    """Give an address's place in the tables of bytes. They also cover null and the literals."""
    return int(address) >> BUILD.region_shift


def regions_for(size: int) -> int:
    return (size + region_bytes() - 1) >> BUILD.region_shift


def is_large(size: int) -> bool:
    return size > region_bytes() // 2


class Region(Area):
    span: int  # How many regions its objects cover. It is 0 if it is free, or a later part of a large object.
    is_large: bool
    age: int  # The cycles that it has survived in place. This adds to the age in each object's header.
    holds_copies: bool  # It was taken for relocation, and not for new objects.

    # What the last marking found.
    live_bytes: int
    largest_bytes: int

    is_committed: bool  # It has been used, so the system has given it memory.
    freed_at: int

    @property
    def space(self) -> Space:
        return space_of(self.bottom)

    def is_in_snapshot(self, spaces: int) -> bool:
        return regions.snapshot[index_of(self.bottom)] & spaces != 0

    def forget_marks(self) -> None:
        regions.snapshot[index_of(self.bottom)] = Space.FREE
        if self.live_bytes:
            marks.remove_range(self.bottom, min(self.top, self.end))
        self.live_bytes = self.largest_bytes = 0


class Regions(Struct):
    table: Array[Embedded[Region]]
    spaces: Array[u8]
    # The space of each region that was in use when marking began. All in the other regions counts as live.
    snapshot: Array[u8]
    table_length: int

    used: Embedded[Atomic]  # In bytes.
    mutex: Embedded[Mutex]  # Guards what follows.
    counts: Annotated[Array[int], InPlace(len(Space))]
    reserved: int
    committed: int
    lowest_free: int  # No region is free below this one,
    high_water: int  # and none has ever been used from this one up.

    with_touched_marks: int  # How many regions have memory for their marks. Only the collector uses this.

    def lay_out(self) -> None:
        self.table_length = heap_bytes() >> BUILD.region_shift
        self.counts[Space.FREE] = flags.MaxHeapSize >> BUILD.region_shift
        self.table = Array[Embedded[Region]](reserve(self.table_length * size_of(Region)))
        self.spaces, self.snapshot = new_table_of_bytes(), new_table_of_bytes()
        marks.initialise()
        # Only a large object lies beyond -Xmx, and a huge page there would take more memory than it has.
        beyond = (HEAP_BOTTOM + flags.MaxHeapSize).align_down(PAGE_BYTES)
        madvise(beyond, heap_end() - beyond, MADV_NOHUGEPAGE)

    def in_use(self) -> Iterator[Region]:
        """Give the regions that hold objects, from the lowest up."""
        for number in range(self.high_water):
            if self.table[number].span:
                yield self.table[number]

    @noinline
    def list_snapshot(self, spaces: int, into: WorkList[Region]) -> None:
        """List the regions that the marking of these spaces covers, so that the lowest is popped first."""
        for number in range(self.high_water - 1, -1, -1):
            if self.snapshot[index_of(HEAP_BOTTOM) + number] & spaces and self.table[number].span:
                into.push(self.table[number])

    @noinline
    def list_space(self, space: Space, into: WorkList[Region]) -> None:
        self.mutex.lock()
        for region in self.in_use():
            if region.space == space:
                into.push(region)
        self.mutex.unlock()

    def take_snapshot(self, spaces: int) -> None:
        """Note which regions are to be marked. This reads a byte for each, so it suits a short pause."""
        for index in range(index_of(HEAP_BOTTOM), index_of(HEAP_BOTTOM) + self.high_water):
            self.snapshot[index] |= self.spaces[index] & spaces

    def available_bytes(self) -> int:
        """Give the bytes of the regions that the program may still take."""
        return max(self.counts[Space.FREE] - self.reserved, 0) * region_bytes()

    def has_room_for(self, size: int) -> bool:
        """Say whether the program could take the regions for one object. The world must be stopped."""
        span = max(regions_for(size), 1)
        is_available = span * region_bytes() <= self.available_bytes()
        return is_available and self.first_of_free_run(span) + span <= self.table_length

    def occupied_bytes(self, spaces: int = ALL_SPACES) -> int:
        young = self.counts[Space.YOUNG] if spaces & Space.YOUNG else 0
        return (young + (self.counts[Space.OLD] if spaces & Space.OLD else 0)) * region_bytes()

    @noinline
    def take(self, space: Space, span: int = 1, may_use_reserve: bool = False) -> Region:
        """Take the lowest free regions that lie side by side. Give the first, or null."""
        region = Region.null()
        self.mutex.lock()
        if span <= self.counts[Space.FREE] - (0 if may_use_reserve else self.reserved):
            first = self.first_of_free_run(span)
            if first + span <= self.table_length:
                region = self.occupy(first, span, space)
                self.touch_ahead(region)
        self.mutex.unlock()
        return region

    def first_of_free_run(self, span: int) -> int:
        spaces = Array[u8](self.spaces.address + index_of(HEAP_BOTTOM))
        while self.lowest_free < self.high_water and spaces[self.lowest_free] != Space.FREE:
            self.lowest_free += 1
        first = self.lowest_free
        for number in range(first, self.high_water):
            if spaces[number] != Space.FREE:
                first = number + 1
            elif number + 1 - first == span:
                break
        return first

    @noinline
    def occupy(self, first: int, span: int, space: Space) -> Region:
        """Put these free regions to use. The caller holds the lock, or the world is stopped."""
        for number in range(first, first + span):
            region = self.table[number]
            region.lay_out(HEAP_BOTTOM + number * region_bytes(), region_bytes())
            self.committed += int(not region.is_committed)
            region.is_committed = True
        self.high_water = max(self.high_water, first + span)
        region = self.table[first]
        region.span, region.is_large, region.holds_copies, region.age = span, False, False, 0
        self.move(region, space)
        if self.committed * region_bytes() > flags.MaxHeapSize:  # A large object lies beyond a gap.
            self.uncommit(flags.MaxHeapSize, nanoseconds())
        return region

    def move(self, region: Region, space: Space) -> None:
        self.counts[region.space] -= region.span
        self.counts[space] += region.span
        (self.spaces.address + index_of(region.bottom)).fill(region.span, space)

    def promote(self, region: Region) -> None:
        """Make a young region old, where it lies."""
        self.mutex.lock()
        self.move(region, Space.OLD)
        self.mutex.unlock()

    @noinline
    def free(self, region: Region) -> None:
        assert region.span > 0, "a region is freed twice"
        region.forget_marks()
        self.used.fetch_and_add(-region.used(), Order.RELAXED)
        region.cut_back_to(region.bottom)
        self.release(region)

    def release(self, region: Region) -> None:
        """Count a region as free, and leave its bytes as they are."""
        now = nanoseconds()
        self.mutex.lock()
        for number in range(number_of(region.bottom), number_of(region.bottom) + region.span):
            self.snapshot[index_of(HEAP_BOTTOM) + number], self.table[number].freed_at = Space.FREE, now
        self.move(region, Space.FREE)
        region.span = 0
        self.lowest_free = min(self.lowest_free, number_of(region.bottom))
        self.mutex.unlock()

    @noinline
    def uncommit(self, kept_bytes: int, freed_before: int) -> None:
        """Give the system back the memory of the highest free regions. The caller holds the lock."""
        for number in range(self.high_water - 1, self.lowest_free - 1, -1):
            region = self.table[number]
            if self.committed * region_bytes() <= kept_bytes:
                return
            if region.is_committed and region.space == Space.FREE and region.freed_at <= freed_before:
                give_back(region.bottom, region.end)
                region.is_committed = False
                self.committed -= 1

    def touch_marks(self) -> None:
        """Take the page faults of the new regions' marks, so that no pause has to."""
        while self.with_touched_marks < self.high_water:
            first_mark = marks.byte_for(HEAP_BOTTOM + self.with_touched_marks * region_bytes())
            touch(first_mark, first_mark + 1)
            self.with_touched_marks += 1

    def touch_ahead(self, region: Region) -> None:
        """Ask for the pages that will be filled next, once the program has shown that it allocates."""
        if region.span == 1 and region.bottom >= HEAP_BOTTOM + HUGE_PAGE_BYTES:
            ahead = min(region.end + LOOKAHEAD_BYTES, HEAP_BOTTOM + flags.MaxHeapSize)
            pretoucher.expect(region.bottom, ahead)


regions = static(Regions)


def new_table_of_bytes() -> Array[u8]:
    """Give a byte for each region, for `index_of` to index."""
    return Array[u8](reserve(index_of(heap_end()) + 1))


@inline
def number_of(address: Address) -> int:
    return index_of(address) - index_of(HEAP_BOTTOM)


@inline
def region_of(address: Address) -> Region:
    return regions.table[number_of(address)]


@inline
def space_of(address: Address) -> Space:
    return Space(regions.spaces[index_of(address)])


def give_back(start: Address, end: Address) -> None:
    """Drop the whole pages in this range. They read as zeros afterwards."""
    first, limit = start.align_up(PAGE_BYTES), end.align_down(PAGE_BYTES)
    if first < limit:
        madvise(first, limit - first, MADV_DONTNEED)
