"""Shenandoah's log lines. Unlike the other collectors, it logs every phase under plain `gc`."""

from minijvm.gc.concurrent.regions import Space, region_bytes, regions
from minijvm.gc.concurrent.triggers import CYCLES_TO_LEARN, Trigger, forecast
from minijvm.gc.flags import KB, MB
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.logs import log_gc, log_references, log_titled
from minijvm.gc.observe.pauses import Pause, history
from minijvm.gc.observe.phases import ConcurrentPhase
from minijvm.gc.shenandoah.attributes import HEURISTICS, MODES, options
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.lowlevel import Order, noinline
from minijvm.platform.libc import strlen


def log_settings() -> None:
    log(Tags.GC_INIT, Level.INFO, f"Mode: {MODES[options.ShenandoahGCMode]}")
    log(Tags.GC_INIT, Level.INFO, f"Heuristics: {HEURISTICS[options.ShenandoahGCHeuristics]}")
    log(Tags.GC_INIT, Level.INFO, f"Heap Region Count: {regions.table_length}")


@noinline
def log_trigger(trigger: Trigger, generation: str) -> None:
    if not is_logged(Tags.GC):
        return
    free = f"Free ({max(forecast.room(), 0) // KB}K)"
    if trigger == Trigger.WARMUP:
        lesson = f"Learning {min(forecast.duration_ns.samples + 1, CYCLES_TO_LEARN)} of {CYCLES_TO_LEARN}"
        threshold = (forecast.room() + forecast.allocated_since_cycle()) // 2
        log_reason(generation, f"{lesson}. {free} is below initial threshold ({max(threshold, 0) // KB}K)")
    elif trigger == Trigger.HIGH_USAGE:
        threshold = options.SoftMaxHeapSize * options.ShenandoahMinFreeThreshold // 100
        log_reason(generation, f"{free} is below minimum threshold ({threshold // KB}K)")
    elif trigger == Trigger.ALLOCATION_RATE:
        time = f"Average GC time ({forecast.duration_ns.mean / 1e6:.2f} ms)"
        rate = f"average allocation rate ({forecast.allocation_rate() * 1e9 / MB:.0f} MB/s)"
        headroom = f"free headroom ({max(forecast.room(), 0) // KB}K)"
        log_reason(generation, f"{time} is above the time for {rate} to deplete {headroom}")
    elif trigger == Trigger.GROWTH:
        allocated = f"Allocated since last cycle ({forecast.allocated_since_cycle() // KB}K)"
        log_reason(generation, f"{allocated} is larger than allocation threshold")
    elif trigger == Trigger.TIMER:
        time = f"Time since last GC ({(history.working_ns() - forecast.ended_ns) // 1_000_000} ms)"
        interval = f"guaranteed interval ({options.ShenandoahGuaranteedGCInterval} ms)"
        log_reason(generation, f"{time} is larger than {interval}")
    elif trigger == Trigger.STRESS:
        log_reason(generation, "Start next cycle immediately")
    else:
        log_request("System.gc()" if trigger == Trigger.SYSTEM_GC else "WhiteBox Initiated GC")


@noinline
def log_request(cause: str) -> None:
    log_reason("", f"Explicit GC request ({cause})")


@noinline
def log_reason(generation: str, reason: str) -> None:
    which = f" ({generation})" if strlen(generation) else ""
    log(Tags.GC, Level.INFO, f"Trigger{which}: {reason}")


@noinline
def log_old_growth() -> None:
    if is_logged(Tags.GC):
        live = f"live at end of previous OLD marking: {forecast.old_live_bytes // KB}K"
        usage = f"current usage: {regions.occupied_bytes(Space.OLD) // KB}K"
        log_reason("Old", f"Old has overgrown, {live}, {usage}")


@noinline
def log_failure(size: int, is_shared: bool) -> None:
    if is_logged(Tags.GC):
        log(Tags.GC, Level.INFO, f"Failed to allocate {'Shared' if is_shared else 'TLAB'}, {size}B")
        log_reason("", "Handle Allocation Failure")


@noinline
def log_phase(phase: ConcurrentPhase, sizes: str = "") -> None:
    if is_logged(Tags.GC):
        generation = f" ({phase.generation})" if strlen(phase.generation) else ""
        log_gc(Tags.GC, Level.INFO, phase.id, f"{phase.name}{generation}{sizes} {phase.ms:.3f}ms")


@noinline
def log_cleanup(phase: ConcurrentPhase, used_before: int, capacity: int) -> None:
    if is_logged(Tags.GC):
        used = regions.used.load(Order.RELAXED)
        log_phase(phase, f" {used_before // MB}M->{used // MB}M({capacity // MB}M)")


@noinline
def log_short_pause(pause: Pause) -> None:
    """Log a pause of a cycle. It frees nothing, so it has no sizes."""
    log_references(pause)
    if is_logged(Tags.GC):
        log_titled(Tags.GC, pause, f" {pause.ms:.3f}ms")


@noinline
def log_collection_set(id: int) -> None:
    if is_logged(Tags.GC_ERGO):
        selection, count = evacuation.selection, evacuation.chosen.length
        garbage = f"Collectable Garbage: {(selection.empty_bytes + selection.garbage_bytes) // KB}K"
        chosen = f"CSet: {count * region_bytes() // KB}K in {count} regions"
        immediate = f"Immediate: {selection.empty_bytes // KB}K"
        log_gc(Tags.GC_ERGO, Level.INFO, id, f"{garbage}, {immediate}, {chosen}")


@noinline
def log_pacing(id: int, paced_ns: int) -> None:
    if is_logged(Tags.GC_STATS):
        cycle_ms = (forecast.ended_ns - forecast.began_ns) / 1e6
        accrued = f"Allocation pacing accrued: {paced_ns / 1e6:.3f} of {cycle_ms:.3f} ms"
        log_gc(Tags.GC_STATS, Level.INFO, id, accrued)


def cause_of(trigger: Trigger) -> str:
    """Give the cause of a cycle, as the management beans name it."""
    if trigger == Trigger.STALL:
        return "Allocation Failure"
    return "System.gc()" if trigger == Trigger.SYSTEM_GC else "Concurrent GC"
