"""What a collector declares about itself. The rest of the VM asks this record, and never a collector's name.

Every default is the safe answer, so a new collector need only give its name.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from minijvm.lowlevel import Struct


class SlotFormat(NamedTuple):
    """How a slot holds a reference. Both functions are in the subset, and a slot of zeros must mean null."""

    bytes: int  # 4 or 8
    encode: Callable[[int], int]  # From an object's address to a slot's bits,
    decode: Callable[[int], int]  # and back.


Sizer = Callable[[dict[str, int], Mapping[str, int]], Mapping[str, int]]
"""Takes every flag's value, which it may change, and the flags that the user gave.

It runs instead of `sizing.size_plain_heap`, and gives fields of `Build`.
"""


class Attributes(NamedTuple):
    name: str  # As in the log's line "Using Serial".

    # What kind of collector it is.
    frees_objects: bool = True
    moves_objects: bool = True
    has_generations: bool = False  # Then a young collection is tried before a full one.
    runs_beside_program: bool = False  # A thread of its own reads the heap while the program runs.
    starts_own_pauses: bool = False  # That thread stops the world, so even a program with one thread polls.
    has_workers: bool = False  # Several threads share a pause.
    can_deduplicate: bool = False  # It traces with `trace/tracing.py`, and moves `roots_to_update`.

    # Which barriers the compiler may leave out.
    may_skip_barriers_of_fresh_holder: bool = False  # From an object's allocation until the next safepoint.
    may_skip_post_write_of_null: bool = False
    may_merge_loads: bool = False  # Between two safepoints, a slot that is not written needs one `load` only.

    # What it keeps in memory.
    slots: SlotFormat | None = None  # By default, `-XX:UseCompressedOops` chooses.
    address_space_ratio: int = 1  # The heap's addresses cover this many times `-Xmx`, as far as they can.
    thread_state: type[Struct] | None = None  # Each mutator gets one of these, zeroed, at `mutator.state`.
    spaces: tuple[str, ...] = ("heap",)  # `space_of` numbers these from 1.
    young_spaces: tuple[str, ...] = ("eden", "survivor", "nursery")  # Those of them that hold young objects.
    has_walkable_areas: bool = False  # In a pause, each of its `areas` holds only objects and fillers.
    card_states: Mapping[int, str] = {}  # What each value of a card means. Empty if it has no card table.
    has_regions: bool = False  # Its areas are many, and all have the size that `BUILD.region_shift` gives.

    # Its flags.
    own_flags: Struct | None = None  # A static with annotated fields, like `gc.flags.flags`.
    missing_flags: str = ""  # A pattern for the flags of its namesake in HotSpot that must not be ignored.
    choose_sizes: Sizer | None = None  # Runs in Python, before the heap is made.

    # Its names.
    describe_slot: Callable[[int], str] | None = None  # Puts a slot's colour into words, for the host.
    log_names: Mapping[str, str] = {}
    # For `-Xlog:safepoint`: words of a pause's heading, and its VM operation. The first that fit are taken.
    operations: Mapping[str, str] = {}
    # For each management bean, the kinds of pause that it counts. By default, one bean counts them all.
    beans: Mapping[str, tuple[str, ...]] = {}
    # For each memory pool, from young to old, the beans that manage it; () is all. By default there is one.
    pools: Mapping[str, tuple[str, ...]] = {}
