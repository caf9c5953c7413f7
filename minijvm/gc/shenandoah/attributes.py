"""What the two Shenandoahs declare about themselves, their flags, and how they size their heap."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated

from minijvm.gc.cards import CLEAN, DIRTY
from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.flags import ConcurrentFlags, size_regions
from minijvm.gc.flags import KB, MB, Flag, choice, percent, power_of_two, switch
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.sizing import FlagError
from minijvm.lowlevel import static

MODES = ("satb", "generational", "passive")
HEURISTICS = ("adaptive", "static", "compact", "aggressive")
LONGEST_MS = 1 << 40


class Mode(IntEnum):
    SATB = 0
    GENERATIONAL = 1
    PASSIVE = 2  # It runs no cycle beside the program, but only the pauses for a full heap.


class Heuristics(IntEnum):
    ADAPTIVE = 0  # Start a cycle as late as the earlier ones say is safe.
    STATIC = 1  # Start one when little is free,
    COMPACT = 2  # or also when a tenth of the heap has been allocated,
    AGGRESSIVE = 3  # or at once, and move every object.


class ShenandoahFlags(ConcurrentFlags):
    ShenandoahGCMode: Annotated[int, choice(MODES, "Shenandoah's barriers and cycles")]
    ShenandoahGCHeuristics: Annotated[int, choice(HEURISTICS, "When Shenandoah starts a cycle")]
    ShenandoahRegionSize: Annotated[int, power_of_two(None, KB, 32 * MB, "The size of a region")]
    ShenandoahMinFreeThreshold: Annotated[int, percent(10, "A cycle starts if less of the heap is free")]
    ShenandoahGarbageThreshold: Annotated[int, percent(25, "A region with more garbage is evacuated")]
    ShenandoahImmediateThreshold: Annotated[
        int, percent(70, "Nothing moves if more of the garbage lies in empty regions")
    ]
    ShenandoahEvacReserve: Annotated[int, Flag(5, 1, 50, "The share of the heap that is kept for copies")]
    ShenandoahFullGCThreshold: Annotated[
        int, Flag(3, 0, 1 << 32, "A full collection follows more degenerated ones in a row")
    ]
    ShenandoahPacing: Annotated[bool, switch(True, "Slow allocation down, so that a cycle ends in time")]
    ShenandoahPacingMaxDelay: Annotated[int, Flag(10, 0, LONGEST_MS, "The longest such delay, in ms")]
    ShenandoahGuaranteedGCInterval: Annotated[
        int, Flag(300_000, 0, LONGEST_MS, "The longest time between two cycles, in ms; 0 is off")
    ]
    ShenandoahUncommit: Annotated[bool, switch(True, "Give the memory of free regions back to the system")]
    ShenandoahUncommitDelay: Annotated[int, Flag(300_000, 0, LONGEST_MS, "How long they must be free, in ms")]
    ShenandoahVerify: Annotated[bool, switch(False, "Check the heap before and after every pause")]
    ShenandoahSATBBarrier: Annotated[bool, switch(True, "Compile the pre-write barrier; off if passive")]
    ShenandoahLoadRefBarrier: Annotated[bool, switch(True, "Compile the load barrier; off if passive")]


options = static(ShenandoahFlags)


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    values["ExplicitGCInvokesConcurrent"] = given.get("ExplicitGCInvokesConcurrent", True)
    values["StressRelocation"] = values["ShenandoahGCHeuristics"] == Heuristics.AGGRESSIVE
    if values["ShenandoahVerify"]:
        values["VerifyBeforeGC"] = values["VerifyAfterGC"] = True
    is_passive = values["ShenandoahGCMode"] == Mode.PASSIVE
    for barrier in ("ShenandoahSATBBarrier", "ShenandoahLoadRefBarrier"):
        values[barrier] = given.get(barrier, not is_passive)
        if not values[barrier] and not is_passive:
            raise FlagError(
                f"Shenandoah loses objects with -XX:-{barrier}; add -XX:ShenandoahGCMode=passive to time a"
                " program without that barrier, or use --drop-barrier to see what goes wrong"
            )
    return size_regions(values, given, "ShenandoahRegionSize") | {
        "has_pre_write": values["ShenandoahSATBBarrier"],
        "has_load_barrier": values["ShenandoahLoadRefBarrier"],
    }


def choose_generational_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    if given.get("ShenandoahGCMode", Mode.GENERATIONAL) != Mode.GENERATIONAL:
        mode = MODES[given["ShenandoahGCMode"]]
        raise FlagError(f"ShenandoahGCMode={mode} has no generations; use --gc shenandoah")
    values["ShenandoahGCMode"], values["ShenandoahGCHeuristics"] = Mode.GENERATIONAL, Heuristics.ADAPTIVE
    values["UseCondCardMark"] = given.get("UseCondCardMark", True)
    return choose_sizes(values, given) | {"conditional_card_mark": bool(values["UseCondCardMark"])}


SHENANDOAH = Attributes(
    name="Shenandoah",
    runs_beside_program=True,
    starts_own_pauses=True,
    can_deduplicate=True,
    may_skip_barriers_of_fresh_holder=True,
    may_skip_post_write_of_null=True,
    may_merge_loads=True,
    thread_state=Copier,
    has_regions=True,
    own_flags=options,
    missing_flags="Shenandoah(?!Verify|RegionSampling).*",
    choose_sizes=choose_sizes,
    operations={
        "Init Mark": "ShenandoahInitMark",
        "Final Mark": "ShenandoahFinalMarkStartEvac",
        "Init Update": "ShenandoahInitUpdateRefs",
        "Final Update": "ShenandoahFinalUpdateRefs",
        "Degenerated": "ShenandoahDegeneratedGC",
        "Full": "ShenandoahFullGC",
    },
    pools={"Shenandoah": ()},
    beans={
        "Shenandoah Pauses": ("start", "remark", "partial", "finish", "full"),
        "Shenandoah Cycles": ("cycle",),
    },
)

GENERATIONAL = SHENANDOAH._replace(
    has_generations=True,
    spaces=("young", "old"),
    young_spaces=("young",),
    pools={"Shenandoah Young Gen": (), "Shenandoah Old Gen": ()},
    card_states={CLEAN: "clean", DIRTY: "dirty"},
    choose_sizes=choose_generational_sizes,
)
