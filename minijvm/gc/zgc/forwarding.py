"""Forwarding tables: for each page of the relocation set, a hash table from old addresses to new ones.

Invariant: a table lasts until no live slot holds an old address in its page. That is so at the end of the
next marking, which heals every slot that the program has not loaded. No phase only updates references.

The tables lie outside the heap, so a page is used again as soon as it is empty. One address can then mean two
objects, and only a slot's colour tells which: a stale slot means the object that has left.
"""

from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.regions import Region, index_of, region_bytes, regions
from minijvm.gc.concurrent.relocation import Relocation
from minijvm.gc.heap import heap_end, reserve
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import OBJECT_ALIGNMENT, ObjectRef
from minijvm.gc.observe.census import GOLDEN_RATIO
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.gc.zgc import logs
from minijvm.gc.zgc.attributes import z_flags
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    Order,
    Struct,
    fence_store_store,
    inline,
    logical_shift_right,
    noinline,
    size_of,
)
from minijvm.lowlevel.system import free

ADDRESS_BITS = 36  # An entry has the copy's address in these low bits, and a key above them.
EMPTY = 0


class ForwardingTable(Struct):
    """It has open addressing and no lock. An entry is written once, and the entries follow these fields."""

    page: int  # As `index_of` gives it.
    mask: int  # One less than the number of entries.

    @inline
    def entry_at(self, place: int) -> Address:
        return self.address + size_of(ForwardingTable) + (place & self.mask) * 8

    @inline
    def find(self, original: ObjectRef) -> ObjectRef:
        """Give the object's copy, or null if it has none yet."""
        key = key_of(original)
        place = first_place(key)
        while True:
            entry = self.entry_at(place).load_word_atomic(Order.ACQUIRE)  # Or we could see a half-made copy.
            if entry == EMPTY or entry >> ADDRESS_BITS == key:
                return copy_in(entry)
            place += 1

    @inline
    def insert(self, original: ObjectRef, copy: ObjectRef) -> ObjectRef:
        """Record this copy, unless another thread has recorded its own. Give the one that has won."""
        key = key_of(original)
        place = first_place(key)
        while True:
            # Both acquire, or a thread that has lost could see the winner's copy half made.
            entry = self.entry_at(place).load_word_atomic(Order.ACQUIRE)
            if entry == EMPTY:
                own = key << ADDRESS_BITS | int(copy.address)
                entry = self.entry_at(place).compare_and_swap_word(EMPTY, own, Order.ACQUIRE)
            if entry == EMPTY:
                return copy
            if entry >> ADDRESS_BITS == key:
                return copy_in(entry)
            place += 1


@inline
def key_of(original: ObjectRef) -> int:
    """Number the object by its place in its page."""
    return (int(original.address) & (region_bytes() - 1)) // OBJECT_ALIGNMENT


@inline
def first_place(key: int) -> int:
    """Scatter the keys, but keep close neighbours together, since they are often looked up together."""
    return logical_shift_right((key >> 4) * GOLDEN_RATIO, 40) + (key >> 1)


@inline
def copy_in(entry: int) -> ObjectRef:
    return ObjectRef.at(Address(entry & ((1 << ADDRESS_BITS) - 1)))


def new_table(page: Region) -> ForwardingTable:
    """Make a table that the page's live objects fill at most by half."""
    objects = marks.live_bytes_between(page.bottom, page.top) // marks.UNIT  # Each has one word marked.
    entries = 2
    while entries < 2 * objects:
        entries *= 2
    table = ForwardingTable.at(c_heap.allocate(size_of(ForwardingTable) + 8 * entries, "a forwarding table"))
    table.page, table.mask = index_of(page.bottom), entries - 1
    return table


class RelocationSet(Relocation):
    """The pages that a cycle empties, and their tables."""

    by_page: Array[ForwardingTable]  # Null for any other page. It also covers null and the literals.
    tables: Embedded[WorkList[ForwardingTable]]
    freed_bytes: int

    def initialise(self) -> None:
        self.by_page = Array[ForwardingTable](reserve((index_of(heap_end()) + 1) * 8))

    @noinline
    def add(self, page: Region) -> None:
        table = new_table(page)
        self.by_page[table.page] = table
        self.tables.push(table)
        self.chosen.push(page)

    def drop_a_table(self) -> None:
        table = self.tables.pop()
        self.by_page[table.page] = ForwardingTable.null()
        free(table.address)

    @inline
    def remap(self, stale: ObjectRef) -> ObjectRef:
        """Give where the target of a stale slot is now. This moves nothing."""
        copy = self.copy_of(stale) if self.is_chosen(stale) else stale
        return stale if copy.is_null() else copy

    @inline
    def relocate(self, mutator: Mutator, original: ObjectRef) -> ObjectRef:
        """Give a load barrier the copy of an object of a chosen page. If nobody has made one, make it."""
        copy = self.copy_of(original)
        return self.move_for_barrier(mutator, original) if copy.is_null() else copy

    # What `Relocation` asks.

    @inline
    def is_chosen(self, target: ObjectRef) -> bool:
        return not self.by_page[index_of(target.address)].is_null()

    @inline
    def copy_of(self, original: ObjectRef) -> ObjectRef:
        return self.by_page[index_of(original.address)].find(original)

    @inline
    def publish(self, original: ObjectRef, header: int, copy: ObjectRef) -> ObjectRef:
        return self.by_page[index_of(original.address)].insert(original, copy)

    @inline
    def forward(self, copier: Copier, original: ObjectRef) -> ObjectRef:
        if not copier.is_collectors and z_flags.ZStressRelocateInPlace:
            return self.copy_of(original)
        return Relocation.forward(self, copier, original)

    def after_region(self, region: Region) -> None:
        fence_store_store()  # Or a barrier could see the page's next contents, and no entry yet in its table.
        self.free_region(region)

    def free_region(self, region: Region) -> None:
        self.freed_bytes += region.span * region_bytes()
        regions.free(region)

    def after_stall(self, mutator: Mutator, began: int) -> None:
        logs.log_stall("Relocation", mutator, began)
