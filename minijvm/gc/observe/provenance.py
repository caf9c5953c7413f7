"""Remembers which store wrote each slot, so that the verifier can name the line at fault.

There is a site for every slot that the heap could hold. Sites do not move with objects, and need not: a
missing barrier is found at the first pause after its store. A table for the whole heap would be twice as
large as the heap, so each chunk of the heap gets its own table when it is first written.
"""

from minijvm.gc.flags import MB
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, reserve
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, bits_in, encode, load_slot
from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    Order,
    Struct,
    entry,
    noinline,
    per_build,
    static,
)
from minijvm.lowlevel.system import Mutex
from minijvm.platform.libc import MADV_DONTNEED, madvise

UNKNOWN_SITE = 0
CHUNK_BYTES = 4 * MB
TABLE_BYTES = per_build(lambda: CHUNK_BYTES // SLOT_BYTES * 8)


def chunk_count() -> int:
    return heap_bytes() // CHUNK_BYTES + 1


class Provenance(Struct):
    tables: Array[Embedded[Atomic]]  # For each chunk, the address of its sites, or 0.
    mutex: Embedded[Mutex]
    is_marking: bool

    def initialise(self) -> None:
        self.tables = Array[Embedded[Atomic]](reserve(chunk_count() * 8))

    def forget_all(self) -> None:
        for chunk in range(chunk_count()):
            if self.tables[chunk].load(Order.RELAXED) != 0:
                madvise(Address(self.tables[chunk].load(Order.RELAXED)), TABLE_BYTES, MADV_DONTNEED)

    def site_of(self, slot: Address) -> int:
        table = Address(self.tables[(slot - HEAP_BOTTOM) // CHUNK_BYTES].load(Order.RELAXED))
        return UNKNOWN_SITE if table.is_null() else Array[int](table)[int(slot) % CHUNK_BYTES // SLOT_BYTES]

    def set_site(self, slot: Address, site: int) -> None:
        table = self.tables[(slot - HEAP_BOTTOM) // CHUNK_BYTES]
        if table.load(Order.RELAXED) == 0:
            self.make_table(table)
        Array[int](Address(table.load(Order.RELAXED)))[int(slot) % CHUNK_BYTES // SLOT_BYTES] = site

    @noinline
    def make_table(self, table: Atomic) -> None:
        self.mutex.lock()
        if table.load(Order.RELAXED) == 0:  # Another thread may have made it meanwhile.
            table.store(int(reserve(TABLE_BYTES)), Order.RELAXED)
        self.mutex.unlock()

    def site_that_unlinked(self, target: ObjectRef) -> int:
        """Give the last store that overwrote a reference to this object.

        It is kept in the entry for the object's header, which is free because a header is no slot.
        """
        return self.site_of(target.address)


provenance = static(Provenance)


def is_barrier_done(slot: Address) -> bool:
    """Say whether an earlier store has left the good colour. Only that store's barrier had work to do."""
    if CHOSEN.attributes.describe_slot is None or CHOSEN.plan.pre_write is None:
        return False
    return bits_in(slot) == encode(load_slot(slot))


@entry
def note_stores(start: Address, end: Address, site: int) -> None:
    """Note which store is about to write the slots from `start` up to `end`."""
    for offset in range(0, end - start, SLOT_BYTES):
        slot = start + offset
        if not is_barrier_done(slot):
            provenance.set_site(slot, site)
        if provenance.is_marking and load_slot(slot).is_in_heap():
            provenance.set_site(CHOSEN.collector.peek(slot).address, site)
