"""What the V8-style collector declares about itself, and how it sizes its pages."""

from collections.abc import Mapping
from typing import Annotated

from minijvm.gc.flags import KB, power_of_two
from minijvm.gc.interface.sizing import round_heap_up, size_young
from minijvm.gc.serial.attributes import SERIAL
from minijvm.lowlevel import Struct, static

SMALLEST_PAGE, LARGEST_PAGE = 4 * KB, 256 * KB  # The second is V8's.


class V8Flags(Struct):
    V8PageSize: Annotated[
        int, power_of_two(None, SMALLEST_PAGE, LARGEST_PAGE, "The size of a page, a power of two")
    ]


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    """Give each generation whole pages. Only a tiny heap or young generation gets smaller pages than V8's."""
    most_young = values["MaxHeapSize"] // (values["NewRatio"] + 1)
    young_sizes = [given.get(name, most_young) for name in ("NewSize", "MaxNewSize")]
    room = min(values["MaxHeapSize"] // 8, *young_sizes)
    fitting = 1 << (min(max(room, SMALLEST_PAGE), LARGEST_PAGE).bit_length() - 1)
    page = values["V8PageSize"] = given.get("V8PageSize", fitting)
    round_heap_up(values, page)
    size_young(values, given, page, least=page, most=most_young)
    return {"region_shift": page.bit_length() - 1}


V8 = SERIAL._replace(
    name="V8",
    card_states={},
    may_skip_barriers_of_fresh_holder=False,  # A large object starts out old, and no pause scans it whole.
    may_skip_post_write_of_null=True,
    own_flags=static(V8Flags),
    choose_sizes=choose_sizes,
    log_names={"young": "NewSpace", "old": "OldSpace", "old space": "the"},
    operations={},
    beans={"Scavenge": ("young",), "Mark-Compact": ("full",)},
    pools={"Eden Space": (), "Survivor Space": (), "Old Space": ("Mark-Compact",)},
)
