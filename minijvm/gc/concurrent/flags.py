"""The flags and the sizes of every collector that moves objects while the program runs."""

from collections.abc import Mapping
from typing import Annotated, cast

from minijvm.gc.flags import KB, MB, size, switch
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.interface.sizing import CACHE_SIZED_TLAB, FlagError, round_heap_up, size_in_words
from minijvm.lowlevel import Struct, per_build

FEWEST_REGIONS, MOST_REGIONS = 8, 64 * KB
FIRST_HEAP = 24 * MB  # A program with little live data cycles through this much, which stays in the cache.


class ConcurrentFlags(Struct):
    SoftMaxHeapSize: Annotated[int, size(None, 0, "The size that cycles aim to keep the heap below")]
    StressRelocation: Annotated[bool, switch(False, "Move every object in every cycle; --stress sets this")]


shared_flags = per_build(lambda: cast(ConcurrentFlags, CHOSEN.attributes.own_flags))
HAS_GENERATIONS = per_build(lambda: CHOSEN.attributes.has_generations)


def size_regions(values: dict[str, int], given: Mapping[str, int], region_flag: str) -> dict[str, int]:
    """Work out the sizes of the heap and of its regions. `region_flag` is the collector's name for that."""
    heap = values["MaxHeapSize"]
    region = values[region_flag] = values[region_flag] or usual_region(heap)
    if not FEWEST_REGIONS * region <= heap <= MOST_REGIONS * region:
        raise FlagError(
            f"this collector needs from {FEWEST_REGIONS} to {MOST_REGIONS} regions, but a heap of"
            f" {size_in_words(heap)} has {heap // region} of {size_in_words(region)};"
            f" change -Xmx or {region_flag}"
        )
    if given.get("SoftMaxHeapSize", 0) > heap:
        raise FlagError(f"SoftMaxHeapSize is larger than MaxHeapSize ({size_in_words(heap)})")
    values["InitialHeapSize"] = given.get("InitialHeapSize", min(FIRST_HEAP, heap))
    round_heap_up(values, region)
    values["SoftMaxHeapSize"] = values["SoftMaxHeapSize"] or values["MaxHeapSize"]
    values["StressRelocation"] = given.get(
        "StressRelocation", values["StressRelocation"] or values["StressInterval"] > 0
    )
    values["TLABSize"] = min(given.get("TLABSize", min(CACHE_SIZED_TLAB, region // 4)), region // 2)
    return {"region_shift": region.bit_length() - 1}


def usual_region(heap: int) -> int:
    """Aim at 2,048 regions of at least 256 KB, but give even a tiny heap 128 of them."""
    wanted = max(heap // 2048, min(heap // 128, 256 * KB), KB)
    return 1 << (wanted.bit_length() - 1)
