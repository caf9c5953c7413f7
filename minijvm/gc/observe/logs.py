"""The log lines that all collectors share, in the shapes of HotSpot 25."""

from typing import Annotated, ClassVar

from minijvm.gc.ageing import AgeTable, desired_survivor_bytes
from minijvm.gc.cards import card_bytes
from minijvm.gc.flags import GB, KB, MB, flags
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import MAX_AGE, SLOT_BYTES, Kind
from minijvm.gc.observe.faults import Moment
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.trace.references import discovered_counts
from minijvm.lowlevel import Array, InPlace, Struct, local, noinline, per_build, static
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.libc import getrusage, strlen

FAILURE_NOTE = per_build(lambda: CHOSEN.attributes.log_names.get("failure", ""))


@noinline
def log_gc(tags: Tags, level: Level, id: int, text: str) -> None:
    if is_logged(tags, level):
        log(tags, level, f"GC({id}) {text}")


@noinline
def log_collector() -> None:
    if CHOSEN.attributes.card_states:
        log(Tags.GC_INIT, Level.INFO, f"CardTable entry size: {card_bytes()}")
    log(Tags.GC, Level.INFO, f"Using {CHOSEN.attributes.name}")
    log(
        Tags.GC_INIT,
        Level.INFO,
        f"Compressed Oops: {'Enabled (Zero based)' if SLOT_BYTES == 4 else 'Disabled'}",
    )


@noinline
def log_heap_sizes() -> None:
    log_size("Heap Min Capacity", flags.InitialHeapSize)
    log_size("Heap Initial Capacity", flags.InitialHeapSize)
    log_size("Heap Max Capacity", flags.MaxHeapSize)
    if CHOSEN.attributes.has_workers:
        log(Tags.GC_INIT, Level.INFO, f"Parallel Workers: {flags.ParallelGCThreads}")


@noinline
def log_heap_at_exit(used: int, capacity: int) -> None:
    log(Tags.GC_HEAP_EXIT, Level.INFO, "Heap")
    sizes = f"total {capacity // KB}K, used {used // KB}K"
    log(Tags.GC_HEAP_EXIT, Level.INFO, f" {CHOSEN.attributes.name} heap {sizes}")


@noinline
def log_size(name: str, size: int) -> None:
    unit = 3 if size % GB == 0 else 2 if size % MB == 0 else 1 if size % KB == 0 else 0
    log(Tags.GC_INIT, Level.INFO, f"{name}: {size >> (10 * unit)}{('B', 'K', 'M', 'G')[unit]}")


class ResourceUsage(Struct):
    """A `struct rusage`."""

    user_seconds: int
    user_microseconds: int
    system_seconds: int
    system_microseconds: int
    rest: Annotated[Array[int], InPlace(14)]

    def user(self) -> float:
        return self.user_seconds + self.user_microseconds / 1e6

    def system(self) -> float:
        return self.system_seconds + self.system_microseconds / 1e6


usage_at_start = static(ResourceUsage)


class TlabCounts(Struct):
    """Since the last pause that emptied eden."""

    refills: int
    slow_allocations: int  # Objects that were given room of their own, outside any buffer.

    def count_refill(self, is_slow: bool) -> None:
        if is_slow:
            self.slow_allocations += 1
        else:
            self.refills += 1


tlabs = static(TlabCounts)


@noinline
def log_start(pause: Pause) -> None:
    if is_logged(Tags.GC_START):
        log_titled(Tags.GC_START, pause, "")
    if is_logged(Tags.GC_CPU):
        getrusage(0, usage_at_start.address)
    if pause.kind != PauseKind.REMARK and pause.kind != PauseKind.CLEANUP:
        if is_logged(Tags.GC_TLAB, Level.DEBUG):
            totals = f"TLAB totals: refills: {tlabs.refills} slow allocs: {tlabs.slow_allocations}"
            log_gc(Tags.GC_TLAB, Level.DEBUG, pause.id, totals)
        tlabs.refills = tlabs.slow_allocations = 0


@noinline
def log_end(pause: Pause) -> None:
    log_references(pause)
    if is_logged(Tags.GC):
        failure = FAILURE_NOTE if pause.evacuation_failed else ""
        sizes = f"{pause.used_before // MB}M->{pause.used_after // MB}M({pause.capacity // MB}M)"
        log_titled(Tags.GC, pause, f"{failure} {sizes} {pause.ms:.3f}ms")
    if is_logged(Tags.GC_CPU):
        usage = local(ResourceUsage)
        getrusage(0, usage.address)
        user, system = usage.user() - usage_at_start.user(), usage.system() - usage_at_start.system()
        times = f"User={user:.2f}s Sys={system:.2f}s Real={pause.ms / 1000:.2f}s"
        log_gc(Tags.GC_CPU, Level.INFO, pause.id, times)


@noinline
def log_titled(tags: Tags, pause: Pause, rest: str) -> None:
    cause = f" ({pause.cause})" if strlen(pause.cause) else ""
    log_gc(tags, Level.INFO, pause.id, f"{pause.title}{cause}{rest}")


@noinline
def log_verification(pause: Pause, moment: Moment, ns: int) -> None:
    if is_logged(Tags.GC_VERIFY):
        when = ("Before", "During", "After")[moment]
        log_gc(Tags.GC_VERIFY, Level.INFO, pause.id, f"Verifying {when} GC {ns / 1e6:.3f}ms")


def log_references(pause: Pause) -> None:
    """Log how many References of each kind were discovered."""
    counts = discovered_counts.by_kind
    if is_logged(Tags.GC_REF, Level.DEBUG):
        strong = f"Soft: {counts[Kind.SOFT]} Weak: {counts[Kind.WEAK]}"
        text = f"Ref Counts: {strong} Final: {counts[Kind.FINAL]} Phantom: {counts[Kind.PHANTOM]}"
        log_gc(Tags.GC_REF, Level.DEBUG, pause.id, text)
    counts[Kind.SOFT] = counts[Kind.WEAK] = counts[Kind.FINAL] = counts[Kind.PHANTOM] = 0


@noinline
def log_ages(pause: Pause, ages: AgeTable, survivor_capacity: int, threshold: int) -> None:
    if not is_logged(Tags.GC_AGE, Level.DEBUG):
        return
    desired = f"Desired survivor size {desired_survivor_bytes(survivor_capacity)} bytes"
    thresholds = f"new threshold {threshold} (max threshold {flags.MaxTenuringThreshold})"
    log_gc(Tags.GC_AGE, Level.DEBUG, pause.id, f"{desired}, {thresholds}")
    log_gc(Tags.GC_AGE, Level.TRACE, pause.id, "Age table:")
    total = 0
    for age in range(1, MAX_AGE + 1):
        if ages.bytes[age]:
            total += ages.bytes[age]
            row = f"- age {age:3}: {ages.bytes[age]:10} bytes, {total:10} total"
            log_gc(Tags.GC_AGE, Level.TRACE, pause.id, row)


class Phase(Struct):
    """Logs a name when a phase begins, and again with its time when it ends or the next one begins."""

    START_TAGS: ClassVar[Tags] = Tags.GC_PHASES_START
    END_TAGS: ClassVar[Tags] = Tags.GC_PHASES

    id: int
    name: str
    began: int

    @noinline
    def begin(self, id: int, name: str) -> None:
        self.end()
        log_gc(self.START_TAGS, Level.INFO, id, name)
        self.id, self.name, self.began = id, name, nanoseconds()

    @noinline
    def end(self) -> None:
        if self.began and is_logged(self.END_TAGS):
            log_gc(
                self.END_TAGS, Level.INFO, self.id, f"{self.name} {(nanoseconds() - self.began) / 1e6:.3f}ms"
            )
        self.began = 0
