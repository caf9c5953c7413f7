"""What the two G1s declare about themselves, and how they size their heap."""

from collections.abc import Mapping

from minijvm.gc.cards import CLEAN, DIRTY, TO_COLLECTION_SET, YOUNG
from minijvm.gc.flags import KB, MB
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.sizing import FlagError, round_heap_up, size_in_words, size_young

FEWEST_REGIONS, MOST_REGIONS = 4, 32 * KB


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    region = values["G1HeapRegionSize"] = values["G1HeapRegionSize"] or usual_region(values["MaxHeapSize"])
    check_region_count(values["MaxHeapSize"], region)
    round_heap_up(values, region)
    heap = values["MaxHeapSize"]
    most = (
        heap // (values["NewRatio"] + 1)
        if "NewRatio" in given
        else heap * values["G1MaxNewSizePercent"] // 100
    )
    if values["G1NewSizePercent"] > values["G1MaxNewSizePercent"]:
        raise FlagError("G1NewSizePercent is larger than G1MaxNewSizePercent")
    most = min(most, heap - region)
    if values["G1NewSizePercent"] and given.keys().isdisjoint(("NewSize", "MaxNewSize", "NewRatio")):
        given = {**given, "NewSize": min(values["InitialHeapSize"] * values["G1NewSizePercent"] // 100, most)}
    size_young(values, given, region, least=region, most=most)
    values["TLABSize"] = min(
        values["TLABSize"], region // 2
    )  # Or a humongous object could fit into a buffer.
    return {"region_shift": region.bit_length() - 1, "conditional_card_mark": False}


def usual_region(heap: int) -> int:
    """Aim at 2,048 regions of 1 to 32 MB, but give even a tiny heap eight of them."""
    usual = min(max(1 << (heap // 2048 - 1).bit_length(), MB), 32 * MB)
    an_eighth = 1 << ((heap // 8).bit_length() - 1)
    return max(min(usual, an_eighth), KB)


def check_region_count(heap: int, region: int) -> None:
    if not FEWEST_REGIONS * region <= heap <= MOST_REGIONS * region:
        raise FlagError(
            f"G1 needs from {FEWEST_REGIONS} to {MOST_REGIONS} regions, but a heap of {size_in_words(heap)}"
            f" has {heap // region} of {size_in_words(region)}; change -Xmx or G1HeapRegionSize"
        )


G1 = Attributes(
    name="G1",
    has_generations=True,
    can_deduplicate=True,
    runs_beside_program=True,
    has_workers=True,
    may_skip_barriers_of_fresh_holder=True,
    may_skip_post_write_of_null=True,
    spaces=("eden", "survivor", "old", "humongous"),
    has_walkable_areas=True,
    card_states={CLEAN: "clean", DIRTY: "dirty", YOUNG: "young"},
    has_regions=True,
    missing_flags="G1(?!Verify|Summarize).*|GCPauseIntervalMillis|GCTimeRatio",
    choose_sizes=choose_sizes,
    log_names={"failure": " (Evacuation Failure: Allocation)", "pause action": "end of concurrent GC pause"},
    operations={
        "Remark": "G1PauseRemark",
        "Cleanup": "G1PauseCleanup",
        "Start) (System.gc": "G1TryInitiateConcMark",
        "Full (System.gc": "G1CollectFull",
        "Full GC": "G1CollectFull",
        "": "G1CollectForAllocation",
    },
    beans={
        "G1 Young Generation": ("young", "mixed"),
        "G1 Concurrent GC": ("remark", "cleanup"),
        "G1 Old Generation": ("full",),
    },
    pools={
        "G1 Eden Space": ("G1 Old Generation", "G1 Young Generation"),
        "G1 Survivor Space": ("G1 Old Generation", "G1 Young Generation"),
        "G1 Old Gen": ("G1 Old Generation", "G1 Concurrent GC", "G1 Young Generation"),
    },
)

G1_JEP522 = G1._replace(card_states={CLEAN: "clean", DIRTY: "dirty", TO_COLLECTION_SET: "to-cset"})
