"""Parallel's adaptive sizing, after HotSpot 25's. Of its three goals, the first that is missed decides.

1. Pauses: if they take longer than `MaxGCPauseMillis`, a generation shrinks.
2. Throughput: if they take more than 1 / (1 + `GCTimeRatio`) of the time, the generations grow.
3. Footprint: otherwise the generations shrink a little.

There is no age table. The survivor spaces follow what survives, and the tenuring threshold moves by one at
a time, to balance the costs of young and full collections.
"""

from enum import IntEnum

from minijvm.gc.flags import KB, MB, flags
from minijvm.gc.objects import MAX_AGE
from minijvm.gc.observe.log import Level, Tags, is_logged
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.serial.costs import Cost, costs
from minijvm.gc.serial.generations import SURVIVOR_0, SURVIVOR_1, generations, smallest_space
from minijvm.gc.serial.parallel_attributes import parallel_flags
from minijvm.gc.spaces.areas import Area
from minijvm.gc.spaces.prediction import Average
from minijvm.lowlevel import Address, Embedded, Struct, noinline, static

GROWTH, SHRINKAGE = 0.2, 0.05
FIRST_EXTRA_GROWTH = 0.8  # It halves now and then, so only a new heap grows fast.
YOUNG_PAUSES_TO_HALVE, FULL_PAUSES_TO_HALVE = 8, 2
PAUSES_TO_LEARN = 5
TOLERANCE = 1.1  # One kind of pause must cost this many times the other, for the threshold to move.
SURVIVOR_PADDING = 3.0


class Goal(IntEnum):
    PAUSE_TIME = 0
    THROUGHPUT = 1
    FOOTPRINT = 2


def missed_goal() -> Goal:
    if max(costs.young.pause_ns.padded(1.0), costs.full.pause_ns.padded(1.0)) > flags.MaxGCPauseMillis * 1e6:
        return Goal.PAUSE_TIME
    return Goal.THROUGHPUT if costs.share() > 1 / (1 + parallel_flags.GCTimeRatio) else Goal.FOOTPRINT


def next_size(size: int, cost: Cost, pauses_to_halve: int) -> int:
    """Give a generation's next room for new objects. `cost` is that of the pauses that empty this room."""
    goal = missed_goal()
    if goal == Goal.THROUGHPUT:  # Each generation grows by its part in the cost.
        extra = FIRST_EXTRA_GROWTH / (1 << min(cost.share.samples // pauses_to_halve, 32))
        return size + int(size * (GROWTH + extra) * min(cost.share.mean / costs.share(), 1.0))
    if goal == Goal.PAUSE_TIME:
        may_shrink = cost.pause_ns.padded(1.0) > flags.MaxGCPauseMillis * 1e6
    else:
        may_shrink = costs.young.share.samples >= PAUSES_TO_LEARN
    return size - int(size * SHRINKAGE) if may_shrink else size


class SizePolicy(Struct):
    survived: Embedded[Average]
    old_room: int  # What a full collection should leave free in old.

    @noinline
    def after_young_pause(self, pause: Pause, threshold: int) -> int:
        """Resize eden and the survivor spaces, and give the next tenuring threshold."""
        survivors = generations.from_space
        survived = pause.copied_bytes - pause.promoted_bytes
        has_overflowed = pause.promoted_bytes > 0 and survivors.room() < survivors.capacity() // 16
        self.survived.add(pause.copied_bytes if has_overflowed else survived)
        survivor_bytes = survivors.capacity()
        if self.survived.samples >= PAUSES_TO_LEARN:
            wanted = int(self.survived.padded(SURVIVOR_PADDING))
            survivor_bytes = whole_units(min(wanted + unit() - 1, largest_survivor_space()))
            threshold = next_threshold(threshold, has_overflowed or wanted > largest_survivor_space())
        eden_bytes = next_size(generations.eden.capacity(), costs.young, YOUNG_PAUSES_TO_HALVE)
        before = generations.eden.capacity()
        divide_young(eden_bytes, survivor_bytes)
        log_decision(pause, "eden", before, generations.eden.capacity())
        return threshold

    @noinline
    def after_full_pause(self, pause: Pause, least_room: int, adapts: bool) -> None:
        """Resize old, so that it has this much room at least. If it cannot grow that far, eden does."""
        old, before = generations.old, max(self.old_room, generations.young_bytes)
        self.old_room = next_size(before, costs.full, FULL_PAUSES_TO_HALVE) if adapts else before
        self.old_room = min(self.old_room, old.limit - old.bottom)
        least_capacity = flags.InitialHeapSize - max(generations.young_bytes, flags.NewSize)
        old.resize(max(old.used() + self.old_room + least_room, min(least_capacity, old.capacity())))
        log_decision(pause, "promo", before, self.old_room)
        if old.room() < least_room + generations.young_bytes // 2:
            usual = whole_units(flags.MaxNewSize // (flags.SurvivorRatio + 2))
            divide_young(flags.MaxNewSize, min(generations.from_space.capacity(), usual))


policy = static(SizePolicy)


def next_threshold(threshold: int, is_crowded: bool) -> int:
    """Give the next tenuring threshold.

    It falls if the survivors do not fit or young pauses cost more, and rises if full ones do.
    """
    if flags.MaxTenuringThreshold > MAX_AGE:
        return threshold
    if is_crowded or costs.young.share.mean > costs.full_share() * TOLERANCE:
        return threshold - int(threshold > 1)
    is_too_soon = costs.full_share() > costs.young.share.mean * TOLERANCE
    return threshold + int(is_too_soon and threshold < flags.MaxTenuringThreshold)


def unit() -> int:
    return 64 * KB if flags.MaxNewSize >= MB else smallest_space()


def whole_units(size: int) -> int:
    return max(size & -unit(), unit())


def largest_survivor_space() -> int:
    return whole_units(flags.MaxNewSize // parallel_flags.MinSurvivorRatio)


def divide_young(eden_bytes: int, survivor_bytes: int) -> None:
    """Move the borders within young towards these sizes.

    No object moves, so a survivor space that holds any keeps its bottom until the next young pause.

        | eden           ...... | survivor 0 .. | survivor 1 .. |
    """
    eden, lower, upper = generations.eden, generations.spaces[SURVIVOR_0], generations.spaces[SURVIVOR_1]
    end = upper.limit
    if upper.is_empty():
        bottom = max(
            end - survivor_bytes,
            end_of_objects(eden) + smallest_space() if lower.is_empty() else end_of_objects(lower),
        )
        upper.reserve(bottom, end - bottom)
    if lower.is_empty():
        lower.reserve(max(min(upper.bottom, end - survivor_bytes) - survivor_bytes, end_of_objects(eden)), 0)
    eden.limit, lower.limit = lower.bottom, upper.bottom
    for space in generations.all_spaces():
        space.end = min(space.end, space.limit)
    lower.resize(survivor_bytes)
    upper.resize(survivor_bytes)
    eden.resize(max(eden_bytes, flags.NewSize - 2 * survivor_bytes, unit()))
    generations.young_bytes = eden.capacity() + 2 * survivor_bytes


def end_of_objects(space: Area) -> Address:
    """Give the lowest place where the next space may start."""
    return max(space.top.align_up(smallest_space()), space.bottom + smallest_space())


@noinline
def log_decision(pause: Pause, what: str, before: int, after: int) -> None:
    if is_logged(Tags.GC_ERGO, Level.DEBUG):
        goal = ("pause time", "throughput", "reduced footprint")[missed_goal()]
        shares = f"costs minor_time: {costs.young.share.mean:.6f} major_cost: {costs.full_share():.6f}"
        log_gc(Tags.GC_ERGO, Level.DEBUG, pause.id, f"Adaptive sizing for the {goal} goal: {shares}")
        log_gc(Tags.GC_ERGO, Level.DEBUG, pause.id, f"Old {what}_size: {before} desired_{what}_size: {after}")
