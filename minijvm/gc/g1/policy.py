"""G1's decisions: how large eden and the heap are, when to mark, and which old regions to collect."""

from minijvm.gc.flags import flags
from minijvm.gc.g1 import policy_logs
from minijvm.gc.g1.regions import Region, RegionKind, region_bytes, regions, regions_for, regions_in
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.spaces.prediction import WORK_PER_CARD, Average, next_young_size, work_of
from minijvm.gc.stack import ENTRY_BYTES, Stack
from minijvm.lowlevel import Address, Embedded, Struct, address_of, i32, noinline, static
from minijvm.platform.libc import qsort

CONFIDENCE = 0.5  # A prediction is the mean plus this many deviations.
FULLEST_AFTER_MARKING = 40  # In percent. If the live objects fill more of the heap, it grows.
PAUSES_OF_HEADROOM = 4  # One pause should promote no more than this fraction of what is free.
CYCLES_BEFORE_ADAPTING = 3
NOMINAL_NS_PER_WORK = 0.5
LEAST_WORK_TO_TIME = 1 << 20  # A shorter pause is mostly fixed costs.
ASSIST_FROM_PERCENT, ASSIST_UNTIL_PERCENT = 60, 85  # Of the heap, that old takes.
PASSES_PER_CYCLE = 2  # Over old: one to mark, and one to rebuild.
MEGABYTE_SHIFT = 20


class Policy(Struct):
    # In regions.
    capacity: int
    young_target: int
    eden_target: int

    ns_per_work: Embedded[Average]
    work_per_young_byte: Embedded[Average]
    survival_rate: Embedded[Average]
    promotion_rate: Embedded[Average]
    survived: Embedded[Average]
    promoted: Embedded[Average]
    old_growth_per_cycle: Embedded[Average]

    candidates: Embedded[Stack]  # Old regions with complete remembered sets, the best last.
    fewest_per_pause: int

    def initialise(self) -> None:
        self.capacity = regions_for(flags.InitialHeapSize)
        self.young_target = regions_for(flags.NewSize)
        self.size_eden()

    def predict_ns(self, work: float) -> float:
        is_measured = self.ns_per_work.samples > 0
        return work * (self.ns_per_work.padded(CONFIDENCE) if is_measured else NOMINAL_NS_PER_WORK)

    def predict_young_ns(self, young_regions: int) -> float:
        return self.predict_ns(young_regions * region_bytes() * self.work_per_young_byte.padded(CONFIDENCE))

    def predict_old_ns(self, region: Region) -> float:
        return self.predict_ns(region.live_bytes() + region.remembered_set.card_count * WORK_PER_CARD)

    def card_budget(self) -> int:
        """Give the number of dirty cards that may be left to the next pause. Refinement takes the rest."""
        ns = pause_goal_ns() * flags.G1RSetUpdatingPauseTimePercent / 100
        a_queue_for_each_worker = flags.G1UpdateBufferSize * flags.ParallelGCThreads
        return max(int(ns / self.predict_ns(WORK_PER_CARD)), a_queue_for_each_worker)

    def survivor_target(self) -> int:
        return (self.young_target + flags.SurvivorRatio - 1) // flags.SurvivorRatio

    @noinline
    def learn_from(self, pause: Pause, young_regions: int, duration_ns: int) -> None:
        if work_of(pause) >= LEAST_WORK_TO_TIME and not flags.Deterministic:
            self.ns_per_work.add(duration_ns / work_of(pause))
        self.survived.add(pause.copied_bytes - pause.promoted_bytes)
        self.promoted.add(pause.promoted_bytes)
        if pause.kind == PauseKind.YOUNG:
            young_bytes = max(young_regions, 1) * region_bytes()
            self.work_per_young_byte.add(work_of(pause) / young_bytes)
            self.survival_rate.add(pause.copied_bytes / young_bytes)
            self.promotion_rate.add(pause.promoted_bytes / young_bytes)
            self.young_target = regions_for(next_young_size(self.young_target * region_bytes(), pause))

    @noinline
    def size_eden(self) -> None:
        """Make eden as large as survival asks for, if the pause goal and the heap allow it."""
        old, least = regions.old_count(), regions_for(flags.NewSize)
        within_goal = int(pause_goal_ns() / max(self.predict_young_ns(1), 1.0))
        within_heap = max(self.capacity * (100 - flags.G1ReservePercent) // 100 - old, self.capacity // 8)
        most = min(within_goal, within_heap, regions_for(flags.MaxNewSize))
        self.young_target = max(min(self.young_target, most), least)
        self.grow_to(old + self.young_target)

        wanted = self.young_target - regions.counts[RegionKind.SURVIVOR]
        free = regions.counts[RegionKind.FREE]
        affordable = free - 1 if flags.NewSize == flags.MaxNewSize else self.affordable_eden(free)
        self.eden_target = max(min(wanted, affordable), 1)

    def affordable_eden(self, free: int) -> int:
        """Give the most regions that eden can have.

        Its survivors must fit beside it, and must leave a marking cycle the room to finish.
        """
        survival, promotion = self.survival_rate.padded(CONFIDENCE), self.promotion_rate.padded(CONFIDENCE)
        spare = (
            free
            - regions.count * flags.G1ReservePercent / 100
            - regions.counts[RegionKind.SURVIVOR] * survival
        )
        fitting = spare / (1 + survival)
        leaving_headroom = free / PAUSES_OF_HEADROOM / max(promotion, 0.01)
        return max(int(min(fitting, leaving_headroom)), free // 8)

    def grow_to(self, capacity: int) -> None:
        self.capacity = min(max(self.capacity, capacity), regions.count)

    def grow_for_live(self, live_bytes: int) -> None:
        self.grow_to(regions_for(live_bytes * 100 // FULLEST_AFTER_MARKING))

    def marking_threshold(self) -> int:
        """Give the initiating heap occupancy (IHOP), in bytes.

        Marking starts there, so that it should end before the heap is full.
        """
        capacity = self.capacity * region_bytes()
        if not flags.G1UseAdaptiveIHOP or self.old_growth_per_cycle.samples < CYCLES_BEFORE_ADAPTING:
            return capacity * flags.InitiatingHeapOccupancyPercent // 100
        limit = capacity * (100 - flags.G1ReservePercent - flags.G1HeapWastePercent) // 100
        growth = self.old_growth_per_cycle.padded(CONFIDENCE) + self.promoted.padded(CONFIDENCE)
        return max(limit - int(growth) - self.young_target * region_bytes(), 0)

    def assist_bytes(self, allocated_bytes: int) -> int:
        """Give the share of the cycle's work that a mutator must do itself.

        Without it, old could fill up before the cycle ends. The share grows as old grows faster, and as less
        room is left.
        """
        if regions.old_bytes * 100 < flags.MaxHeapSize * ASSIST_FROM_PERCENT:
            return 0
        room = max(
            flags.MaxHeapSize * ASSIST_UNTIL_PERCENT // 100 - regions.old_bytes, flags.MaxHeapSize // 20
        )
        growth = allocated_bytes * self.promotion_rate.mean
        return int(growth * PASSES_PER_CYCLE * regions.old_bytes / room)

    def is_over_threshold(self, requested_bytes: int) -> bool:
        """Say whether old is so full that marking should start.

        It would start with the next pause, so the adaptive policy counts what that pause will promote.
        """
        expected = int(self.promoted.mean) if flags.G1UseAdaptiveIHOP else 0
        return regions.old_count() * region_bytes() + requested_bytes + expected > self.marking_threshold()

    def is_worth_collecting(self, region: Region) -> bool:
        return region.live_bytes() * 100 < region_bytes() * flags.G1MixedGCLiveThresholdPercent

    @noinline
    def rank_candidates(self, id: int) -> None:
        """Sort the candidates, so that those with the most garbage for the least work go first.

        The worst are dropped, as long as the garbage that they hold can be spared.
        """
        candidates, found = self.candidates, self.candidates.length
        qsort(candidates.entries.address, found, ENTRY_BYTES, address_of(compare_efficiency))
        allowed = self.capacity * region_bytes() * flags.G1HeapWastePercent // 100
        waste = dropped = 0
        for region in regions_in(candidates):
            if found - dropped <= share_per_pause(found) or waste + reclaimable_bytes(region) > allowed:
                break
            region.stop_tracking()
            waste += reclaimable_bytes(region)
            dropped += 1
        candidates.drop_oldest(dropped)
        self.fewest_per_pause = share_per_pause(candidates.length)
        policy_logs.log_pruning(id, dropped, found, waste, allowed)


policy = static(Policy)


def pause_goal_ns() -> float:
    return flags.MaxGCPauseMillis * 1e6


def eager_reclaim_threshold(region_shift: int, card_shift: int) -> int:
    """Give the most cards that a humongous array's remembered set may hold, for a young pause to free it.

    An array with more referrers is unlikely to be dead. The figure is HotSpot 25's: 8 for each megabyte of a
    region, but at least twice as many card numbers as fit into 59 bits. Its regions have 1 MB or more, so
    our smaller ones count as 1 MB.
    """
    shift = max(region_shift, MEGABYTE_SHIFT)
    bits_per_card_number = shift - card_shift
    return max(8 << (shift - MEGABYTE_SHIFT), 2 * (59 // bits_per_card_number))


def share_per_pause(candidates: int) -> int:
    return (candidates + flags.G1MixedGCCountTarget - 1) // flags.G1MixedGCCountTarget


def reclaimable_bytes(region: Region) -> int:
    return region_bytes() - region.live_bytes()


def efficiency(region: Region) -> float:
    return reclaimable_bytes(region) / (policy.predict_old_ns(region) + 1)


def compare_efficiency(one: Address, other: Address) -> i32:
    difference = efficiency(Region.at(one.load_address())) - efficiency(Region.at(other.load_address()))
    return (difference > 0) - (difference < 0)


def choose_old_regions(chosen: Stack, fewest: int, most: int, spare_ns: float) -> None:
    """Move the best candidates into a mixed pause: `fewest` in any case, and more while the time lasts."""
    while not policy.candidates.is_empty() and chosen.length < most:
        spare_ns -= policy.predict_old_ns(Region.at(policy.candidates.peek()))
        if spare_ns < 0 and chosen.length >= fewest:
            return
        chosen.push(policy.candidates.pop())


@noinline
def plan_mixed_pause(id: int, chosen: Stack) -> None:
    fewest, available = policy.fewest_per_pause, policy.candidates.length
    most = max(fewest, (policy.capacity * flags.G1OldCSetRegionThresholdPercent + 99) // 100)
    spare_ns = max(pause_goal_ns() - policy.predict_young_ns(regions.young.length), 0.0)
    choose_old_regions(chosen, fewest, most, spare_ns)
    predicted_ns = 0.0
    for region in regions_in(chosen):
        predicted_ns += policy.predict_old_ns(region)
    policy_logs.log_choice(id, fewest, most, available, chosen.length, spare_ns, predicted_ns)
