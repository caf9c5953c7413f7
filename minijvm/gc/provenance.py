"""Remembers which store wrote each slot, so that the verifier can name the line at fault.

There is a site for every 4 bytes of the heap. Sites do not move with objects, and need not:
a missing barrier is found at the first pause after its store.
"""

from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, reserve
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot
from minijvm.lowlevel import Address, Array, Struct, entry, static
from minijvm.lowlevel.system import MADV_DONTNEED, madvise

UNKNOWN_SITE = 0


class Provenance(Struct):
    sites: Array[int]
    is_marking: bool

    def initialise(self) -> None:
        self.sites = Array[int](reserve(2 * flags.MaxHeapSize))

    def forget_all(self) -> None:
        madvise(self.sites.address, 2 * flags.MaxHeapSize, MADV_DONTNEED)

    def site_of(self, slot: Address) -> int:
        return self.sites[(slot - HEAP_BOTTOM) // SLOT_BYTES]

    def set_site(self, slot: Address, site: int) -> None:
        self.sites[(slot - HEAP_BOTTOM) // SLOT_BYTES] = site

    def site_that_unlinked(self, target: ObjectRef) -> int:
        """The last store that overwrote a reference to it. A header is no slot, so its entry is free."""
        return self.site_of(target.address)


provenance = static(Provenance)


@entry
def note_stores(start: Address, end: Address, site: int) -> None:
    """The slots from `start` up to `end` are about to be written."""
    for offset in range(0, end - start, SLOT_BYTES):
        slot = start + offset
        provenance.set_site(slot, site)
        if provenance.is_marking and load_slot(slot).is_in_heap():
            provenance.set_site(load_slot(slot).address, site)
