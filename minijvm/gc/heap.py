"""The address space of the heap and of its side tables. Memory costs nothing until it is first touched."""

from minijvm.gc.cards import card_for
from minijvm.gc.flags import LARGEST_HEAP, MB, flags
from minijvm.gc.interface import vm
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.lowlevel import Address, inline
from minijvm.lowlevel.system import MAP_FAILED, MAP_PRIVATE_ANONYMOUS, PROT_READ, PROT_WRITE, mmap
from minijvm.platform.addresses import HEAP_START, WANTS_HUGE_PAGES
from minijvm.platform.addresses import PAGE_BYTES as PAGE_BYTES  # Users import it from here.
from minijvm.platform.libc import MADV_HUGEPAGE, MADV_NOHUGEPAGE, MAP_FIXED_NOREPLACE, MAP_NORESERVE, madvise

HEAP_BOTTOM = Address(HEAP_START)
ANYWHERE = Address(0)


@inline
def heap_bytes() -> int:
    """Give the size of the heap's range of addresses. For most collectors, that is `-Xmx`."""
    return min(flags.MaxHeapSize * CHOSEN.attributes.address_space_ratio, LARGEST_HEAP)


@inline
def heap_end() -> Address:
    return HEAP_BOTTOM + heap_bytes()


def reserve(size: int, place: Address = ANYWHERE) -> Address:
    """Give zeroed memory, with a spare page after it so that a vector load may run over its end."""
    how = MAP_PRIVATE_ANONYMOUS | MAP_NORESERVE | (0 if place == ANYWHERE else MAP_FIXED_NOREPLACE)
    start = mmap(place, size + PAGE_BYTES, PROT_READ | PROT_WRITE, how, -1, 0)
    if start == MAP_FAILED or (place != ANYWHERE and start != place):
        vm.fail("the heap", f"the system refused {size // MB} MB of address space; try a smaller -Xmx")
    return start


def reserve_with_huge_pages(size: int, place: Address = ANYWHERE) -> Address:
    """Reserve memory that will be used densely. Huge pages save it page faults and TLB misses."""
    start = reserve(size, place)
    madvise(start, size, MADV_HUGEPAGE if WANTS_HUGE_PAGES else MADV_NOHUGEPAGE)
    return start


def reserve_card_table(table: Address) -> None:
    """Map the part of a card table that covers the heap.

    The largest second table ends where the heap starts, so its last page must serve as the spare one.
    """
    first = card_for(HEAP_BOTTOM, table).address
    end = min(card_for(heap_end(), table).address, HEAP_BOTTOM - PAGE_BYTES)
    reserve_with_huge_pages(end - first, first)
