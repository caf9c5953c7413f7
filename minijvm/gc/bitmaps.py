"""Bitmaps beside the heap: which words are live, and which hold a reference."""

from collections.abc import Iterator
from typing import ClassVar

from minijvm.gc.heap import heap_bytes, reserve_with_huge_pages
from minijvm.gc.objects import COMPRESSED, SLOT_BYTES, Kind, ObjectRef, compress, load_slot, slot_format
from minijvm.lowlevel import (
    Address,
    Array,
    Order,
    Struct,
    inline,
    logical_shift_right,
    noinline,
    ones_in,
    per_build,
    static,
    trailing_zeros,
    unsigned,
)
from minijvm.platform.addresses import HEAP_START


@inline
def low_bits(count: int) -> int:
    """Give a word whose lowest `count` bits are set. The count is less than 64."""
    return (1 << count) - 1


class Bitmap(Struct):
    """A bit for every `UNIT` bytes of the heap."""

    UNIT: ClassVar[int] = 8
    words: Array[int]  # Indexed as if the heap began at address 0.

    def initialise(self) -> None:
        memory = reserve_with_huge_pages(heap_bytes() // self.UNIT // 8)
        self.words = Array[int](memory - HEAP_START // self.UNIT // 8)

    def is_in_use(self) -> bool:
        return not self.words.address.is_null()

    @inline
    def index_of(self, address: Address) -> int:
        return int(address) // self.UNIT

    @inline
    def byte_for(self, address: Address) -> Address:
        return self.words.address + self.index_of(address) // 8

    @inline
    def contains(self, address: Address) -> bool:
        index = self.index_of(address)
        return (self.words[index // 64] >> (index % 64)) & 1 == 1

    @inline
    def add(self, address: Address) -> None:
        index = self.index_of(address)
        self.words[index // 64] |= 1 << (index % 64)

    @inline
    def add_range(self, start: Address, end: Address) -> None:
        first, limit = self.index_of(start), self.index_of(end)
        if limit - first < 64 - first % 64:  # A small object's bits lie in one word.
            self.words[first // 64] |= low_bits(limit - first) << (first % 64)
        else:
            self.fill(start, end, -1)

    @inline
    def claim_range(self, start: Address, end: Address, order: Order = Order.SEQUENTIAL) -> bool:
        """Do `add_range` atomically. Of threads that race for one range, just one gets True."""
        first, limit = self.index_of(start), self.index_of(end)
        while first < limit:
            count = min(limit - first, 64 - first % 64)
            bits = logical_shift_right(-1, 64 - count) << (first % 64)
            if (self.words.address + first // 64 * 8).fetch_and_or_word(bits, order) & bits:
                return False
            first += count
        return True

    @inline
    def remove_range(self, start: Address, end: Address) -> None:
        self.fill(start, end, 0)

    @noinline
    def fill(self, start: Address, end: Address, bits: int) -> None:
        first, limit = self.index_of(start), self.index_of(end)
        while first < limit:
            word, count = first // 64, min(limit - first, 64 - first % 64)
            if count == 64:
                count = (limit - first) // 64 * 64
                (self.words.address + word * 8).fill(count // 8, bits)
            else:
                mask = low_bits(count) << (first % 64)
                self.words[word] = (self.words[word] & ~mask) | (bits & mask)
            first += count

    @inline
    def next_in(self, start: Address, end: Address) -> Address:
        """Give the first address from `start` whose bit is set, or else `end`."""
        return self.next_unlike(0, start, end)

    @inline
    def next_not_in(self, start: Address, end: Address) -> Address:
        return self.next_unlike(-1, start, end)

    @inline
    def next_unlike(self, bits: int, start: Address, end: Address) -> Address:
        index = self.index_of(start)
        while index < self.index_of(end):
            unlike = logical_shift_right(self.words[index // 64] ^ bits, index % 64)
            if unlike:
                return min(Address((index + trailing_zeros(unlike)) * self.UNIT), end)
            index += 64 - index % 64
        return end


BLOCK_BYTES = 64 * Bitmap.UNIT  # What one word of the marks covers.
WALK_PREFETCH_BYTES = 2048


class MarkBitmap(Bitmap):
    """Marking sets the bit of every word of a live object. All is clear while no marking is under way."""

    def live_bytes_between(self, start: Address, end: Address) -> int:
        words = -self.live_words_before(start)
        for block in range(int(start) // BLOCK_BYTES, int(end) // BLOCK_BYTES):
            words += self.live_words_in(block)
        return (words + self.live_words_before(end)) * self.UNIT

    @inline
    def live_words_in(self, block: int) -> int:
        return unsigned(self.words[block]).bit_count()

    @inline
    def live_words_before(self, address: Address) -> int:
        """Count the live words from the start of the address's block up to the address."""
        index = self.index_of(address)
        return unsigned(self.words[index // 64] & low_bits(index % 64)).bit_count()

    @inline
    def bits_between(self, start: Address, end: Address) -> int:
        """Give the marks of a part of one block, with that of `start` as the lowest bit."""
        first, limit = self.index_of(start), self.index_of(end)
        return logical_shift_right(self.words[first // 64] << (-limit % 64), 64 - (limit - first))

    def objects_between(self, start: Address, end: Address) -> Iterator[ObjectRef]:
        """Give each marked object. The loop's body may move it."""
        address = self.next_in(start, end)
        while address < end:
            live = ObjectRef.at(address)
            (address + WALK_PREFETCH_BYTES).prefetch()
            after = address + live.size()
            yield live
            address = self.next_in(after, end)


HAS_COMPRESSED_SLOTS = per_build(lambda: slot_format() == COMPRESSED)
STRIP_BYTES = 128  # The smallest card, and what one vector comparison covers.


class SlotMap(Bitmap):
    """Invariant: a bit is set exactly where an object in the old generation has a slot.

    HotSpot finds the object that covers a card's start, and walks on from there through each header.
    With this map a card is scanned without reading any header, or any memory that holds no reference.
    """

    UNIT: ClassVar[int] = SLOT_BYTES

    @inline
    def add_slots_of(self, holder: ObjectRef) -> None:
        descriptor = holder.descriptor
        if descriptor.is_plain_instance():
            word, shift = self.index_of(holder.address) // 64, self.index_of(holder.address) % 64
            self.words[word] |= descriptor.reference_map << shift
            spilt = logical_shift_right(logical_shift_right(descriptor.reference_map, 1), 63 - shift)
            if spilt:  # Otherwise the next word may be another worker's.
                self.words[word + 1] |= spilt
        elif descriptor.kind != Kind.PRIMITIVE_ARRAY:
            self.add_slots_of_other(holder)

    @noinline
    def add_slots_of_other(self, holder: ObjectRef) -> None:
        if holder.descriptor.kind != Kind.REFERENCE_ARRAY:
            for slot in holder.slots():
                self.add(slot)
        elif holder.length > 0:  # An empty range may lie in the next word too.
            first = holder.elements()
            self.add_range(first, first + holder.length * SLOT_BYTES)

    @inline
    def slots_in_strip(self, strip: Address) -> int:
        return self.byte_for(strip).load_u32() if SLOT_BYTES == 4 else self.byte_for(strip).load_u16()

    def slots_referring_above(self, floor: Address, start: Address, size: int) -> Iterator[Address]:
        """Give the slots whose targets lie at `floor` or higher, in whole strips from `start`."""
        for offset in range(0, size, STRIP_BYTES):
            strip = start + offset
            slots = self.slots_in_strip(strip)
            if slots:
                for index in ones_in(which_refer_above(floor, strip, slots)):
                    yield strip + index * SLOT_BYTES


@inline
def which_refer_above(floor: Address, strip: Address, slots: int) -> int:
    """Keep the bits of those of a strip's slots whose targets lie at `floor` or higher."""
    if HAS_COMPRESSED_SLOTS:  # Their bits are in the order of their targets, so all can be compared at once.
        return slots & strip.which_of_32_u32s_reach(compress(int(floor)))
    found = 0
    for index in ones_in(slots):
        found |= int(load_slot(strip + index * SLOT_BYTES).address >= floor) << index
    return found


marks = static(MarkBitmap)
slot_map = static(SlotMap)
