"""What Parallel declares about itself, and the flags of its adaptive sizing."""

from collections.abc import Mapping
from typing import Annotated

from minijvm.gc.flags import Flag, percent, switch
from minijvm.gc.interface.sizing import FlagError
from minijvm.gc.objects import MAX_AGE
from minijvm.gc.serial import attributes as serial
from minijvm.lowlevel import Struct, static

NO_PAUSE_GOAL = 1 << 32


class ParallelFlags(Struct):
    UseAdaptiveSizePolicy: Annotated[bool, switch(True, "Adapt the sizes and the tenuring threshold")]
    GCTimeRatio: Annotated[
        int, Flag(99, 0, 1 << 32, "The program should run this many times as long as its pauses")
    ]
    InitialTenuringThreshold: Annotated[int, Flag(7, 0, MAX_AGE + 1, "The first age of promotion")]
    InitialSurvivorRatio: Annotated[
        int, Flag(8, 3, 1026, "Young starts this many times as large as a survivor space")
    ]
    MinSurvivorRatio: Annotated[int, Flag(3, 3, 1026, "Young stays at least this many times as large")]
    UseGCOverheadLimit: Annotated[
        bool, switch(True, "Throw OutOfMemoryError if both limits below are passed")
    ]
    GCTimeLimit: Annotated[int, percent(98, "The most time in pauses, in percent")]
    GCHeapFreeLimit: Annotated[int, percent(2, "The least room after a full collection, in percent")]


parallel_flags = static(ParallelFlags)


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    if given.get("InitialTenuringThreshold", 0) > values["MaxTenuringThreshold"]:
        raise FlagError("InitialTenuringThreshold is larger than MaxTenuringThreshold")
    values["MaxGCPauseMillis"] = given.get("MaxGCPauseMillis", NO_PAUSE_GOAL)
    if "SurvivorRatio" in given:  # That compares a survivor space with eden, and these with all of young.
        for name in ("InitialSurvivorRatio", "MinSurvivorRatio"):
            values[name] = given.get(name, given["SurvivorRatio"] + 2)
    values["SurvivorRatio"] = max(values["InitialSurvivorRatio"], values["MinSurvivorRatio"]) - 2
    values["TargetSurvivorRatio"] = 100  # Parallel changes the survivor spaces' size instead.
    # A young generation that will not grow must not start small.
    fixed = {} if values["UseAdaptiveSizePolicy"] else {"NewRatio": values["NewRatio"]}
    return serial.choose_sizes(values, {**given, **fixed})


PARALLEL = serial.SERIAL._replace(
    name="Parallel",
    has_workers=True,
    own_flags=parallel_flags,
    missing_flags=(
        "(Use|UsePS)?Adaptive(?!NUMA).*|.*GenerationSize.*|.*Padding|ThresholdTolerance|MaxGCMinorPauseMillis"
    ),
    choose_sizes=choose_sizes,
    log_names={"young": "PSYoungGen", "old": "ParOldGen", "old space": "object"},
    operations={"Allocation": "ParallelCollectForAllocation", "": "ParallelGCCollect"},
    beans={"PS MarkSweep": ("full",), "PS Scavenge": ("young",)},
    pools={"PS Eden Space": (), "PS Survivor Space": (), "PS Old Gen": ("PS MarkSweep",)},
)
