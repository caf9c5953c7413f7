"""The records of ZGC's collections and phases, and their lines in the log, in the shapes of HotSpot's."""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.concurrent.flags import HAS_GENERATIONS, shared_flags
from minijvm.gc.concurrent.regions import Space, region_bytes, regions
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.flags import MB, flags
from minijvm.gc.interface import vm
from minijvm.gc.mutator import Mutator
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import PauseKind, history
from minijvm.gc.observe.phases import ConcurrentPhase
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, noinline
from minijvm.lowlevel.system import nanoseconds

_CAUSES = {
    Trigger.NONE: "",
    Trigger.WARMUP: "Warmup",
    Trigger.ALLOCATION_RATE: "Allocation Rate",
    Trigger.HIGH_USAGE: "High Usage",
    Trigger.GROWTH: "Proactive",
    Trigger.STRESS: "FullGCAlot",
    Trigger.YOUNG_TIMER: "Timer",
    Trigger.YOUNG_REQUEST: "WhiteBox Initiated Young GC",
    Trigger.STALL: "Allocation Stall",
    Trigger.TIMER: "Timer",
    Trigger.CYCLE_REQUEST: "WhiteBox Initiated Run to Breakpoint",
    Trigger.SYSTEM_GC: "System.gc()",
    Trigger.FULL_REQUEST: "WhiteBox Initiated Full GC",
    Trigger.LAST_RESORT: "Allocation Stall",
}
CAUSES = tuple(_CAUSES[trigger] for trigger in Trigger)


def percent(size: int) -> int:
    return (size * 100 + flags.MaxHeapSize // 2) // flags.MaxHeapSize


@noinline
def log_change(tags: Tags, id: int, name: str, used_before: int, began_ns: int) -> None:
    """Log how the heap's use has changed, and with generations how long that took."""
    used = regions.occupied_bytes()
    change = f"{used_before // MB}M({percent(used_before)}%)->{used // MB}M({percent(used)}%)"
    time = f" {(nanoseconds() - began_ns) / 1e9:.3f}s" if HAS_GENERATIONS else ""
    log_gc(tags, Level.INFO, id, f"{name} {change}{time}")


@noinline
def log_stall(kind: str, mutator: Mutator, began_ns: int) -> None:
    if is_logged(Tags.GC):
        ms = (nanoseconds() - began_ns) / 1e6
        log(Tags.GC, Level.INFO, f"{kind} Stall ({vm.thread_name(mutator)}) {ms:.3f}ms")


@noinline
def log_out_of_memory(mutator: Mutator) -> None:
    if is_logged(Tags.GC):
        log(Tags.GC, Level.INFO, f"Out Of Memory ({vm.thread_name(mutator)})")


class Collection(Struct):
    """It has one number in the log. It is one cycle or, if it is major, the cycles of both generations."""

    trigger: Trigger  # NONE once it has ended.
    is_major: bool
    serves_request: bool  # A thread waits for its end.
    id: int
    began_ns: int
    used_before: int

    def is_under_way(self) -> bool:
        return self.trigger != Trigger.NONE

    def is_thorough(self) -> bool:
        """Say whether it must free all the garbage that there is."""
        return self.trigger >= Trigger.SYSTEM_GC

    def cause(self) -> str:
        return CAUSES[self.trigger]

    def title(self) -> str:
        if not HAS_GENERATIONS:
            return "Garbage Collection"
        return "Major Collection" if self.is_major else "Minor Collection"

    @noinline
    def begin(self, trigger: Trigger) -> None:
        self.trigger, self.id = trigger, history.take_id()
        self.began_ns, self.used_before = nanoseconds(), regions.occupied_bytes()
        tags = Tags.GC if HAS_GENERATIONS else Tags.GC_START
        if is_logged(tags):
            log_gc(tags, Level.INFO, self.id, f"{self.title()} ({self.cause()})")

    @noinline
    def end(self) -> None:
        if is_logged(Tags.GC):
            log_change(Tags.GC, self.id, f"{self.title()} ({self.cause()})", self.used_before, self.began_ns)
        self.trigger = Trigger.NONE


class Moment(IntEnum):
    """The columns of the table in `gc+heap`."""

    MARK_START = 0
    MARK_END = 1
    RELOCATE_START = 2
    RELOCATE_END = 3


class Row(IntEnum):
    CAPACITY = 0
    FREE = 1
    USED = 2
    GENERATION_USED = 3
    LIVE = 4
    GARBAGE = 5
    ALLOCATED = 6
    RECLAIMED = 7
    PROMOTED = 8
    COMPACTED = 9


ROW_NAMES = (
    "Capacity",
    "Free",
    "Used",
    "Used",
    "Live",
    "Garbage",
    "Allocated",
    "Reclaimed",
    "Promoted",
    "Compacted",
)
FIRST_MOMENTS = (0, 0, 0, 0, 1, 1, 1, 2, 2, 3)  # Before that, a row has nothing to say.


class Sample(Struct):
    """The heap's sizes at one moment, and what the cycle had done by then."""

    capacity: int
    used: int
    generation_used: int
    reclaimed: int
    promoted: int
    compacted: int


class CycleLog(Struct):
    id: int
    space: Space
    prefix: str  # "y: " in a minor collection; "Y: " or "O: " in a major one.
    title: str
    began_ns: int
    has_marked: bool
    phase: Embedded[ConcurrentPhase]
    samples: Annotated[Array[Embedded[Sample]], InPlace(len(Moment))]
    used_before: int
    live_bytes: int

    def generation(self) -> str:
        if not HAS_GENERATIONS:
            return ""
        return "Young" if self.space == Space.YOUNG else "Old"

    def name_safepoint(self, kind: PauseKind) -> None:
        step = 0 if kind == PauseKind.START else 1 if kind == PauseKind.REMARK else 2
        if not HAS_GENERATIONS:
            safepoint_log.operation = ("XMarkStart", "XMarkEnd", "XRelocateStart")[step]
        elif self.space == Space.OLD:
            safepoint_log.operation = "ZMarkEndOld" if step == 1 else "ZRelocateStartOld"
        else:
            safepoint_log.operation = ("ZMarkStartYoung", "ZMarkEndYoung", "ZRelocateStartYoung")[step]

    @noinline
    def line(self, tags: Tags, text: str) -> None:
        if is_logged(tags):
            log_gc(tags, Level.INFO, self.id, f"{self.prefix}{text}")

    def begin(self, id: int, space: Space, prefix: str, title: str) -> None:
        self.id, self.space, self.prefix, self.title, self.has_marked = id, space, prefix, title, False
        self.began_ns, self.used_before = nanoseconds(), regions.occupied_bytes()
        if HAS_GENERATIONS:
            self.line(Tags.GC_PHASES, title)

    def begin_phase(self, name: str) -> None:
        self.phase.begin(self.id, name, self.generation())

    @noinline
    def end_phase(self) -> None:
        self.phase.end()
        self.time(self.phase.name, self.phase.ms)

    @noinline
    def time(self, name: str, ms: float) -> None:
        if is_logged(Tags.GC_PHASES):
            self.line(Tags.GC_PHASES, f"{name} {ms:.3f}ms")

    @noinline
    def end(self, live_bytes: int) -> None:
        self.live_bytes = live_bytes
        if is_logged(Tags.GC_HEAP):
            self.log_tables()
        if HAS_GENERATIONS and is_logged(Tags.GC_PHASES):
            log_change(Tags.GC_PHASES, self.id, f"{self.prefix}{self.title}", self.used_before, self.began_ns)

    # The tables of `gc+heap`.

    def note(self, moment: Moment, freed: int, copied: int, promoted: int) -> None:
        """Take the sizes at this moment. The arguments count the bytes since the cycle began."""
        sample = self.samples[moment]
        sample.capacity = max(regions.committed * region_bytes(), flags.InitialHeapSize)
        sample.used, sample.generation_used = regions.occupied_bytes(), regions.occupied_bytes(self.space)
        sample.reclaimed, sample.promoted, sample.compacted = max(freed - copied, 0), promoted, copied

    @noinline
    def log_tables(self) -> None:
        self.log_size("Min Capacity", flags.InitialHeapSize)
        self.log_size("Max Capacity", flags.MaxHeapSize)
        self.log_size("Soft Max Capacity", shared_flags.SoftMaxHeapSize)
        for row in range(len(Row)):
            if row == Row.CAPACITY:
                self.log_heading("Heap Statistics:")
            if row == Row.GENERATION_USED and HAS_GENERATIONS:
                self.log_heading(f"{self.generation()} Generation Statistics:")
            is_for_generations = row in (Row.GENERATION_USED, Row.PROMOTED, Row.COMPACTED)
            if (HAS_GENERATIONS or not is_for_generations) and (
                row != Row.PROMOTED or self.space != Space.OLD
            ):
                self.log_cells(f"{ROW_NAMES[row]:>9}:", Row(row), 0)

    def log_size(self, name: str, size: int) -> None:
        self.line(Tags.GC_HEAP, f"{name}: {size // MB}M({percent(size)}%)")

    def log_heading(self, title: str) -> None:
        if HAS_GENERATIONS:
            self.line(Tags.GC_HEAP, title)
        self.line(
            Tags.GC_HEAP,
            "               Mark Start          Mark End        Relocate Start      Relocate End",
        )

    @noinline
    def log_cells(self, so_far: str, row: Row, moment: int) -> None:
        """Add the cells from this moment on to a row's text, and log it."""
        if moment == len(Moment):
            self.line(Tags.GC_HEAP, so_far)
        elif moment < FIRST_MOMENTS[row]:
            self.log_cells(f"{so_far}         -         ", row, moment + 1)
        else:
            size = self.cell(row, self.samples[moment])
            share = f"({percent(size)}%)"
            self.log_cells(f"{so_far}{size // MB:>9}M {share:<8}", row, moment + 1)

    def cell(self, row: Row, now: Sample) -> int:
        start = self.samples[Moment.MARK_START]
        if row == Row.CAPACITY:
            return now.capacity
        if row == Row.FREE:
            return flags.MaxHeapSize - now.used
        if row == Row.USED:
            return now.used
        if row == Row.GENERATION_USED:
            return now.generation_used
        if row == Row.LIVE:
            return self.live_bytes
        if row == Row.GARBAGE:
            return max(start.generation_used - self.live_bytes - now.reclaimed, 0)
        if row == Row.ALLOCATED:
            return max(now.generation_used - start.generation_used + now.reclaimed + now.promoted, 0)
        if row == Row.RECLAIMED:
            return now.reclaimed
        return now.promoted if row == Row.PROMOTED else now.compacted
