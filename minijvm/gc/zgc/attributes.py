"""What the two ZGCs declare about themselves, their flags, and how they size their heap."""

from collections.abc import Mapping
from typing import Annotated

from minijvm.gc.concurrent.flags import ConcurrentFlags, size_regions
from minijvm.gc.flags import KB, MB, Flag, power_of_two, switch
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.objects import MAX_AGE
from minijvm.gc.zgc.colours import COLOURED, describe_generational, describe_single
from minijvm.gc.zgc.thread import ZThread
from minijvm.lowlevel import static

LONGEST = 1e9


class ZFlags(ConcurrentFlags):
    ZGenerational: Annotated[bool, switch(True, "Keep a young and an old generation")]
    ZPageSize: Annotated[int, power_of_two(None, KB, 32 * MB, "The size of a page, a power of two")]

    ZCollectionInterval: Annotated[float, Flag(0, 0, LONGEST, "The most seconds between cycles; 0 is off")]
    ZCollectionIntervalMinor: Annotated[float, Flag(-1, -1, LONGEST, "The same for minor collections")]
    ZCollectionIntervalMajor: Annotated[float, Flag(-1, -1, LONGEST, "The same for major collections")]
    ZCollectionIntervalOnly: Annotated[bool, switch(False, "Only a timer or a full heap starts a cycle")]
    ZProactive: Annotated[bool, switch(True, "Collect before the heap is short of room, to keep it small")]
    ZAllocationSpikeTolerance: Annotated[
        float, Flag(None, 0, LONGEST, "Start a cycle in time for this many times the allocation rate")
    ]
    ZPacingMaxDelay: Annotated[
        float, Flag(1, 0, LONGEST, "The most ms that an allocation waits, to avoid a stall; 0 is off")
    ]

    ZFragmentationLimit: Annotated[
        float, Flag(None, 0, 100, "The percentage of garbage that a page may keep")
    ]
    ZYoungCompactionLimit: Annotated[float, Flag(25, 0, 100, "The same for a young page")]
    ZTenuringThreshold: Annotated[int, Flag(-1, -1, MAX_AGE, "The age of promotion; -1 adapts it")]
    ZUncommit: Annotated[bool, switch(True, "Give the memory of unused pages back to the system")]
    ZUncommitDelay: Annotated[int, Flag(300, 0, 1 << 32, "The seconds that a page must be unused for that")]

    ZBufferStoreBarriers: Annotated[bool, switch(True, "The store barrier puts off its work, in a buffer")]
    ZStressRelocateInPlace: Annotated[bool, switch(False, "A load barrier never finds room for a copy")]


z_flags = static(ZFlags)


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    values["ZGenerational"] = False
    values["ZAllocationSpikeTolerance"] = given.get("ZAllocationSpikeTolerance", 1)
    values["ZFragmentationLimit"] = given.get("ZFragmentationLimit", 25)
    return size_regions(values, given, "ZPageSize")


def choose_generational_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    values["ZGenerational"] = True
    values["ZAllocationSpikeTolerance"] = given.get("ZAllocationSpikeTolerance", 2)
    values["ZFragmentationLimit"] = given.get("ZFragmentationLimit", 5)
    return size_regions(values, given, "ZPageSize")


SINGLE = Attributes(
    name="The Z Garbage Collector",
    runs_beside_program=True,
    starts_own_pauses=True,
    can_deduplicate=True,
    may_merge_loads=True,
    slots=COLOURED,
    address_space_ratio=4,  # So that a large object finds free pages side by side.
    thread_state=ZThread,
    has_regions=True,
    own_flags=z_flags,
    missing_flags="Z(?!Verify|Statistics)[A-Z].*",
    choose_sizes=choose_sizes,
    describe_slot=describe_single,
    log_names={"pause action": "end of GC pause"},
    pools={"ZHeap": ()},
    beans={"ZGC Cycles": ("cycle",), "ZGC Pauses": ("start", "remark", "finish")},
)

GENERATIONAL = SINGLE._replace(
    has_generations=True,
    may_skip_barriers_of_fresh_holder=True,  # It is young, and its slots are all zeros.
    spaces=("young", "old"),
    young_spaces=("young",),
    pools={"ZGC Young Generation": (), "ZGC Old Generation": ()},
    choose_sizes=choose_generational_sizes,
    describe_slot=describe_generational,
    beans={
        "ZGC Minor Cycles": ("cycle",),
        "ZGC Minor Pauses": ("minor_pause",),
        "ZGC Major Cycles": ("major_cycle",),
        "ZGC Major Pauses": ("major_pause",),
    },
)
