"""Shenandoah's last resort: stop the world, and slide every live object down into the lowest regions."""

from collections.abc import Iterator

from minijvm.gc.concurrent.allocation import allocators, clean_cards
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.regions import (
    ALL_SPACES,
    Region,
    Space,
    is_large,
    regions,
    regions_for,
    space_of,
)
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.spaces.areas import Area
from minijvm.gc.trace.compaction import mark_and_compact
from minijvm.gc.trace.packing import Packing
from minijvm.gc.trace.parallel_compaction import gang_crew
from minijvm.lowlevel import Address, Order, inline, local, noinline


class Compaction(Packing):
    def areas(self) -> Iterator[Area]:
        yield from regions.in_use()

    def is_large(self, source: Area) -> bool:
        return Region.at(source.address).is_large

    def open(self, span: int, is_large: bool) -> Area:
        return regions.table[self.filled]

    @inline
    def is_old(self, address: Address) -> bool:
        return HAS_GENERATIONS and space_of(address) == Space.OLD

    @inline
    def will_be_old(self, address: Address) -> bool:
        return HAS_GENERATIONS


@noinline
def compact_regions(pause: Pause, clears_soft: bool) -> None:
    """Compact the heap. No object may be marked or forwarded. With generations, all are old afterwards."""
    compaction = local(Compaction)
    allocators.close(ALL_SPACES)
    mark_and_compact(compaction, gang_crew, pause, clears_soft)
    for region in regions.in_use():
        regions.release(region)
    used = number = 0
    while number < compaction.filled:
        region = regions.table[number]
        size = region.new_top - region.bottom
        regions.occupy(number, regions_for(size), Space.OLD if HAS_GENERATIONS else Space.YOUNG)
        region.top = region.new_top
        region.is_large = is_large(size) and ObjectRef.at(region.bottom).size() == size
        if HAS_GENERATIONS:
            clean_cards(region.bottom, max(region.top, region.end))
        used, number = used + size, number + region.span
    regions.used.store(used, Order.RELAXED)
