"""What Serial declares about itself, and how it sizes its heap."""

from collections.abc import Mapping

from minijvm.gc.cards import CLEAN, DIRTY
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.sizing import round_heap_up, size_young


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    unit, shares = max(512, values["GCCardSizeInBytes"]), values["NewRatio"] + 1
    round_heap_up(values, unit)
    size_young(values, given, unit, least=3 * unit, most=values["MaxHeapSize"] // shares)  # Three spaces.
    return {}


SERIAL = Attributes(
    name="Serial",
    has_generations=True,
    can_deduplicate=True,
    may_skip_barriers_of_fresh_holder=True,
    spaces=("eden", "survivor", "old"),
    has_walkable_areas=True,
    card_states={CLEAN: "clean", DIRTY: "dirty"},
    choose_sizes=choose_sizes,
    log_names={"young": "DefNew", "old": "Tenured", "old space": "the"},
    operations={"Allocation": "SerialCollectForAllocation", "": "SerialGCCollect"},
    beans={"Copy": ("young",), "MarkSweepCompact": ("full",)},
    pools={"Eden Space": (), "Survivor Space": (), "Tenured Gen": ("MarkSweepCompact",)},
)
