"""The heap as aligned pages, each with two flags and perhaps a slot set.

V8 keeps the flags at the start of the page, and masks an address to find them. Here an object may span pages,
so they lie in a table, at a constant address. It starts with the page of address 0: null and the literals
then have pages too, with no flag set, and need no test of their own.
"""

from collections.abc import Iterator

from minijvm.gc.build import BUILD
from minijvm.gc.heap import heap_end, reserve
from minijvm.gc.spaces import c_heap
from minijvm.gc.v8.slot_set import SlotSet
from minijvm.lowlevel import Address, Atomic, Embedded, Order, Struct, inline, size_of, u8
from minijvm.lowlevel.system import free
from minijvm.platform.addresses import CARD_TABLES

POINTERS_FROM_HERE_MATTER = 1  # Old pages have this,
POINTERS_TO_HERE_MATTER = 2  # and young pages have this.

PAGE_TABLE = Address(CARD_TABLES)  # This heap has no card table, so that place is free.


class Page(Struct):
    flags: u8
    old_to_new: Embedded[Atomic]  # The address of its slot set, or 0.

    @property
    def slots(self) -> SlotSet:
        return SlotSet.at(Address(self.old_to_new.load(Order.ACQUIRE)))

    def remembers(self, slot: Address) -> bool:
        return not self.slots.is_null() and self.slots.contains(slot)

    def release_slots(self) -> None:
        for number in self.slots.numbers_in_use():
            self.slots.release(number)
        free(self.slots.address)
        self.old_to_new.store(0, Order.RELAXED)


@inline
def page_bytes() -> int:
    return 1 << BUILD.region_shift


@inline
def page_for(address: Address) -> Page:
    return Page.at(PAGE_TABLE + (int(address) >> BUILD.region_shift) * size_of(Page))


def pages_covering(start: Address, end: Address) -> Iterator[Page]:
    """Give the pages from `start`, where one begins, up to `end`."""
    for offset in range(0, end - start, page_bytes()):
        yield page_for(start + offset)


def lay_out_pages(old: Address, young: Address) -> None:
    """Map the table and set the flags. Each generation starts at its address, and young ends the heap."""
    assert young == young.align_down(page_bytes()), "a page lies in both generations"
    reserve(page_for(heap_end()).address - PAGE_TABLE, PAGE_TABLE)
    for page in pages_covering(old, young):
        page.flags = POINTERS_FROM_HERE_MATTER
    for page in pages_covering(young, heap_end()):
        page.flags = POINTERS_TO_HERE_MATTER


def slot_set_for(slot: Address) -> SlotSet:
    """Give the set of the slot's page, and make it first if there is none."""
    page = page_for(slot)
    if page.slots.is_null():
        fresh = SlotSet.at(c_heap.allocate(size_of(SlotSet), "a slot set"))
        fresh.start = slot.align_down(page_bytes())
        # It releases, or another thread could find the set before its start and its zeros.
        if not page.old_to_new.compare_and_set(0, int(fresh.address), Order.RELEASE):
            free(fresh.address)  # Another thread was first.
    return page.slots
