"""Shenandoah's two choices: when to start a cycle, and which regions to evacuate."""

from minijvm.gc.concurrent.regions import Space, region_bytes, regions
from minijvm.gc.concurrent.selection import is_worth_emptying
from minijvm.gc.concurrent.triggers import Trigger, forecast
from minijvm.gc.flags import flags
from minijvm.gc.observe.pauses import history
from minijvm.gc.shenandoah.attributes import Heuristics, Mode, options
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.lowlevel import noinline

SPIKE_TOLERANCE = 1.5
COMPACT_PERCENT = 10  # The `compact` heuristics start a cycle when this much of the heap has been allocated.
LEAST_GARBAGE_PERCENT = 5  # A region with less is never evacuated.
SHORT_PERCENT = 25  # Free room is short if a cycle would leave less of the heap free.


def reason_for_cycle() -> Trigger:
    heuristics = options.ShenandoahGCHeuristics
    if options.ShenandoahGCMode == Mode.PASSIVE:
        return Trigger.NONE
    if heuristics == Heuristics.AGGRESSIVE:
        return Trigger.STRESS
    if forecast.is_nearly_full(options.ShenandoahMinFreeThreshold):
        return Trigger.HIGH_USAGE
    if heuristics == Heuristics.STATIC:
        return Trigger.NONE
    if heuristics == Heuristics.COMPACT:
        is_due = forecast.allocated_since_cycle() * 100 > COMPACT_PERCENT * options.SoftMaxHeapSize
        return Trigger.GROWTH if is_due else Trigger.NONE
    if forecast.is_learning() and forecast.is_half_used():
        return Trigger.WARMUP
    if not forecast.is_learning() and forecast.would_run_out(SPIKE_TOLERANCE):
        return Trigger.ALLOCATION_RATE
    return Trigger.GROWTH if forecast.has_grown() else Trigger.NONE


def timer() -> Trigger:
    interval_ns = options.ShenandoahGuaranteedGCInterval * 1_000_000
    is_due = 0 < interval_ns < history.working_ns() - forecast.ended_ns
    return Trigger.TIMER if is_due and options.ShenandoahGCMode != Mode.PASSIVE else Trigger.NONE


def can_abbreviate() -> bool:
    """Say whether so much of the garbage lies in empty regions that moving objects is not worth a pass."""
    selection = evacuation.selection
    garbage = selection.empty_bytes + selection.garbage_bytes
    is_mostly_immediate = selection.empty_bytes * 100 > options.ShenandoahImmediateThreshold * garbage
    return is_mostly_immediate and not options.StressRelocation


@noinline
def choose_collection_set() -> None:
    """Take the regions with the most garbage, and those with little too while free room is short."""
    free = regions.counts[Space.FREE] * region_bytes() + evacuation.selection.empty_bytes
    for region in evacuation.selection.emptiest_first():
        is_short = free * 100 < SHORT_PERCENT * flags.MaxHeapSize
        if is_short or is_worth_emptying(region, options.ShenandoahGarbageThreshold):
            if not evacuation.add(region):
                return
            free += region_bytes() - region.live_bytes
