"""Humongous objects, refinement, the marking cycle and mixed pauses, under both barriers."""

import re

import pytest

from minijvm.gc.concurrent.snapshot import LONGEST_BACKLOG
from minijvm.gc.flags import KB, MB
from minijvm.gc.g1.cycle import Step, cycle
from minijvm.gc.g1.jep522 import Round, TwoTableG1
from minijvm.gc.g1.policy import eager_reclaim_threshold, policy
from minijvm.gc.g1.regions import regions_in
from minijvm.gc.g1.snapshot import marker
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.generational import Space
from minijvm.gc.observe.pauses import PauseKind

from .toy_vm import BYTES, G1S, OBJECTS, REGION, run

both = pytest.mark.parametrize("collector", G1S)
EAGER_REFINEMENT = {"G1RSetUpdatingPauseTimePercent": 0, "G1UpdateBufferSize": 1}


def counts(log, name):
    return [int(total) for total in re.findall(rf"{name}: .* Sum: (\d+)", log)]


def old_table(machine, length, depth=1):
    machine.new(0, OBJECTS, length)
    assert machine.fill(root=0, elements=range(length), chain_length=depth)
    machine.full()


def replace_entries(machine):
    """A table that fills a fifth of the heap, and keeps changing."""
    old_table(machine, 2000, depth=4)
    for round in range(400):
        assert machine.fill(root=0, elements=range(round * 7 % 37, 2000, 37), chain_length=4)
        machine.churn(4 * KB)
    assert machine.count_intact(0) == 8000


@both
def test_an_object_over_half_a_region_is_humongous(collector):
    def scenario(machine):
        machine.new(0, BYTES, REGION // 2 - 12)
        machine.new(1, BYTES, REGION // 2 - 11)
        assert (machine.space(machine[0]), machine.space(machine[1])) == (Space.EDEN, Space.HUMONGOUS)

    run(collector, scenario)


@both
def test_a_young_pause_frees_a_humongous_array_of_primitives_that_nothing_refers_to(collector):
    def scenario(machine):
        machine.new(0)
        machine.full()
        machine.new(1)
        for holder in (0, 1, None, None):
            machine.new(2, BYTES, 3 * REGION)
            if holder is not None:
                machine.set(machine[holder], 0, machine[2])
        for _ in range(2):
            machine.young()
        machine.set(machine[0], 0, None)
        machine.young()

    assert counts(run(collector, scenario).log, "Humongous Reclaimed") == [1, 0, 1]


@both
def test_a_humongous_array_can_still_be_freed_by_a_young_pause_after_a_full_collection(collector):
    def scenario(machine):
        machine.new(0)
        machine.new(1, BYTES, 3 * REGION)
        machine.set(machine[0], 0, machine[1])
        machine[1] = None
        machine.full()
        machine.young()
        machine.set(machine[0], 0, None)
        machine.young()

    assert counts(run(collector, scenario).log, "Humongous Reclaimed") == [0, 1]


@pytest.mark.parametrize(
    ("region_mb", "card_bytes", "on_hotspot"),
    [
        *[(1, 128, 8), (1, 256, 8), (1, 512, 10), (1, 1024, 10), (2, 128, 16), (2, 1024, 16)],
        *[(2, 512, 16), (4, 512, 32), (8, 512, 64), (32, 512, 256), (512, 512, 4096)],
    ],
)
def test_the_threshold_of_eager_reclaim_is_hotspots(region_mb, card_bytes, on_hotspot):
    """The figures are JDK 25's G1EagerReclaimRemSetThreshold, from -XX:+PrintFlagsFinal."""
    region_shift, card_shift = (region_mb * MB).bit_length() - 1, card_bytes.bit_length() - 1
    assert eager_reclaim_threshold(region_shift, card_shift) == on_hotspot


@both
@pytest.mark.parametrize(("cards", "reclaimed"), [(10, 1), (11, 0)])
def test_a_young_pause_leaves_a_humongous_array_that_too_many_cards_referred_to(collector, cards, reclaimed):
    def scenario(machine):
        def store_on_each_card(target):
            for card in range(cards):
                machine.set(machine[0], 128 * card, target)

        machine.new(0, OBJECTS, 128 * cards)
        machine.new(1, BYTES, 3 * REGION)
        store_on_each_card(machine[1])
        machine[1] = None
        machine.young()
        store_on_each_card(None)
        machine.young()

    assert counts(run(collector, scenario).log, "Humongous Reclaimed") == [0, reclaimed]


@both
def test_the_first_stores_into_a_humongous_array_need_no_barrier(collector):
    def scenario(machine):
        machine.new(1, number=3)
        machine.new(0, OBJECTS, 3000)
        machine.set(machine[0], 2999, machine[1], barriers=0)
        assert machine.young().found_roots == 1

    run(collector, scenario)


@both
def test_a_full_collection_moves_humongous_objects_to_make_room_for_a_larger_one(collector):
    def scenario(machine):
        for root in range(6):
            assert machine.new(root, BYTES, 40 * KB - 12)
        machine[0] = machine[2] = machine[4] = None
        assert machine.new(0, BYTES, 120 * KB)

    run(collector, scenario)


@both
def test_a_nearly_full_region_stays_in_a_full_collection_unless_memory_runs_out(collector):
    def addresses(machine):
        return [machine.get(machine[0], index).address for index in range(160)]

    def scenario(machine):
        machine.new(0, OBJECTS, 160)
        for index in range(160):  # Sixteen fill a region.
            machine.new(1, BYTES, REGION // 16 - 12)
            machine.set(machine[0], index, machine[1])
        before = addresses(machine)
        machine.full()
        assert addresses(machine)[32:128] == before[32:128] and addresses(machine)[-1] != before[-1]
        assert {machine.space(machine.get(machine[0], index)) for index in range(160)} == {Space.OLD}
        assert not machine.new(1, BYTES, 60 * REGION)
        assert max(addresses(machine)) < HEAP_BOTTOM + 12 * REGION

    run(collector, scenario, NewSize=20 * REGION)


@both
def test_a_full_collection_gathers_the_small_objects_from_between_humongous_ones(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 100)
        for index in range(0, 100, 2):  # These take 50 of the 64 regions.
            assert machine.new(1, BYTES, REGION - 12)
            machine.set(machine[0], index, machine[1])
            assert machine.new(1, number=index)
            machine.set(machine[0], index + 1, machine[1])
            machine.full()
        for index in range(0, 100, 2):
            assert machine.number(machine.get(machine[0], index + 1)) == index

    run(collector, scenario)


@both
@pytest.mark.parametrize("given", [{}, EAGER_REFINEMENT], ids=["lazy", "eager"])
def test_cards_are_refined_only_when_there_are_more_than_a_pause_should_take(collector, given):
    def scenario(machine):
        old_table(machine, 128 * 100)
        machine.fill(root=0, elements=range(0, 128 * 100, 128), chain_length=1)
        machine.churn(200 * KB)
        assert machine.young().found_roots == 100

    young = {"NewSize": MB, "MaxNewSize": MB}
    log = run(collector, scenario, MaxHeapSize=4 * MB, Deterministic=True, **young, **given).log
    assert ("Refined" in log) == bool(given)
    merged = 99 if given and collector == "g1" else 0  # JEP 522 leaves such cards on the table.
    assert (counts(log, "Merged Cards"), counts(log, "Dirty Cards")) == ([merged], [100 - merged])


def test_a_pause_takes_over_a_sweep_at_any_point():
    def scenario(machine):
        old_table(machine, 128 * 200)
        seen = set()
        for delay in range(12):
            machine.fill(root=0, elements=range(delay, 128 * 200, 128), chain_length=1)
            while TwoTableG1.refinement.round == Round.NONE:
                machine.churn(64)
            machine.churn(delay * 256)
            seen.add(TwoTableG1.refinement.round)
            machine.young()
        assert machine.count_intact(0) == 128 * 200
        assert {Round.HANDSHAKE, Round.SWEEP} <= seen

    given = {"MaxHeapSize": 4 * MB, "TLABSize": 256, "MaxTenuringThreshold": 0, "Deterministic": True}
    run("g1-jep522", scenario, **given, **EAGER_REFINEMENT)


@both
@pytest.mark.parametrize("given", [{"Deterministic": True}, {"Deterministic": True} | EAGER_REFINEMENT])
def test_cycles_and_mixed_pauses_keep_up_without_a_full_collection(collector, given):
    outcome = run(collector, replace_entries, MaxHeapSize=MB, NewSize=64 * KB, MaxNewSize=64 * KB, **given)
    kinds = [pause.kind for pause in outcome.pauses]
    assert kinds.count(PauseKind.FULL) == 1  # The one that the scenario asks for.
    assert min(map(kinds.count, (PauseKind.REMARK, PauseKind.CLEANUP, PauseKind.MIXED))) >= 3
    titles = "".join(re.findall(r"\[gc +\] GC\(\d+\) Pause (?:Young \()?(\w\w)", outcome.log))
    assert re.search("Co(No)*Re(No)*Cl(No)*Pr(Mi)+", titles)


@both
def test_the_same_with_the_background_threads(collector):
    outcome = run(collector, replace_entries, MaxHeapSize=MB, G1SATBBufferSize=2, **EAGER_REFINEMENT)
    assert "Concurrent Mark Cycle" in outcome.log


@both
def test_a_deterministic_run_repeats_exactly(collector):
    def history():
        pauses = run(collector, replace_entries, MaxHeapSize=MB, Deterministic=True).pauses
        return [(pause.title, pause.used_after, pause.scanned_cards) for pause in pauses]

    assert history() == history()


@both
def test_remark_frees_empty_regions_and_mixed_pauses_take_the_emptiest_first(collector):
    def scenario(machine):
        old_table(machine, 8, depth=1000)
        machine.set(machine[0], 3, None)
        for index, kept_every in ((1, 2), (5, 10)):
            kept = node = machine.get(machine[0], index)
            for position in range(1, 1000):
                node = machine.get(node)
                if position % kept_every == 0:
                    machine.set(kept, 0, node)
                    kept = node
            machine.set(kept, 0, None)
        machine.collect(Request.SYSTEM_GC)
        live = [region.live_bytes() for region in regions_in(policy.candidates)]
        assert live and max(live) < 0.85 * REGION  # Still known, though the marks are cleared by now.
        for _ in range(3):
            machine.young()

    given = {"G1MixedGCCountTarget": 4, "G1OldCSetRegionThresholdPercent": 0, "G1HeapWastePercent": 0}
    given |= {"ExplicitGCInvokesConcurrent": True, "NewSize": 256 * KB, "MaxHeapSize": MB}
    pauses = run(collector, scenario, **given).pauses
    remark = next(pause for pause in pauses if pause.kind == PauseKind.REMARK)
    assert remark.used_before - remark.used_after >= 24_000 - 2 * REGION
    first, second = (pause for pause in pauses if pause.kind == PauseKind.MIXED)
    assert 0 < first.copied_bytes < second.copied_bytes


@both
@pytest.mark.parametrize(
    "step", [Step.SCAN_ROOT_REGIONS, Step.MARK, Step.REBUILD, Step.CLEAR_MARKS], ids=lambda step: step.name
)
@pytest.mark.parametrize("interruption", ["young", "full"])
def test_a_pause_may_come_at_any_step_of_a_cycle(collector, step, interruption):
    def scenario(machine):
        old_table(machine, 400, depth=6)
        machine.fill(root=0, elements=range(0, 400, 2), chain_length=6)
        machine.start_or_finish_cycle()
        machine.fill(root=0, elements=range(1, 2), chain_length=0)
        while cycle.step != step:
            machine.churn(64)
            assert cycle.step != Step.IDLE
        getattr(machine, interruption)()
        if cycle.step != Step.IDLE:
            machine.start_or_finish_cycle()
        machine.collect(Request.SYSTEM_GC)
        assert machine.count_intact(0) == 399 * 6

    log = run(collector, scenario, MaxHeapSize=MB, Deterministic=True, ExplicitGCInvokesConcurrent=True).log
    assert ("Concurrent Mark Abort" in log) == (interruption == "full")


@both
def test_the_program_helps_when_the_marker_falls_behind(collector):
    def scenario(machine):
        old_table(machine, 400)
        machine.start_or_finish_cycle()
        for index in range(400):
            machine[1] = machine.get(machine[0], index)
            machine.set(machine[0], index, None)
            assert marker.overwritten.length <= LONGEST_BACKLOG
        machine.start_or_finish_cycle()

    run(collector, scenario, Deterministic=True, G1SATBBufferSize=1)


@both
def test_a_thread_that_ends_hands_over_its_queues(collector):
    def scenario(machine):
        old_table(machine, 2)
        machine.start_or_finish_cycle()
        machine.switch_thread()
        machine[1] = machine.get(machine[0], 1)
        machine.fill(root=0, elements=range(1, 2), chain_length=1)
        machine.end_second_thread()
        assert machine.young().found_roots == 1
        machine.start_or_finish_cycle()
        assert machine.number(machine[1]) == 1

    run(collector, scenario, Deterministic=True, TLABSize=64)


def test_a_short_pause_goal_keeps_young_small():
    def largest_copy(goal_ms):
        def scenario(machine):
            machine.new(0, OBJECTS, 400)
            assert machine.fill(root=0, elements=range(400), chain_length=1000)

        heap = {"InitialHeapSize": 64 * MB, "MaxHeapSize": 64 * MB, "NewSize": MB}
        given = {"MaxGCPauseMillis": goal_ms, "Deterministic": True}
        return max(pause.copied_bytes for pause in run("g1", scenario, **heap, **given).pauses)

    assert largest_copy(1) < 2.1 * MB < largest_copy(200)  # Counted work is 2 MB to the millisecond.
