"""Young collections: cards, ages, promotion, and what happens when there is no room."""

import pytest

from minijvm.gc.cards import CLEAN, DIRTY
from minijvm.gc.flags import KB, MB
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.generational import Space
from minijvm.gc.observe.pauses import PauseKind, history

from .toy_vm import BYTES, COLLECTORS, G1S, NODE, OBJECTS, run

every_collector = pytest.mark.parametrize("collector", COLLECTORS)


@every_collector
def test_a_card_stays_dirty_while_it_refers_to_a_survivor(collector):
    def scenario(machine):
        machine.new(0)
        machine.full()
        slot = machine.slot(machine[0], 0)
        assert machine.card_value(slot) == CLEAN
        machine.new(1, number=7)
        machine.set(machine[0], 0, machine[1])
        machine[1] = None
        assert machine.card_value(slot) == DIRTY
        for age in (1, 2):
            pause = machine.young()
            assert (pause.scanned_cards, pause.found_roots, pause.redirtied_cards) == (1, 1, 1)
            assert (machine.get(machine[0]).age, pause.copied_bytes) == (age, NODE.base_bytes)
            assert machine.card_value(slot) != CLEAN
        assert machine.young().promoted_bytes == NODE.base_bytes
        assert machine.card_value(slot) == CLEAN
        assert machine.young().scanned_cards == 0
        assert machine.number(machine.get(machine[0])) == 7

    run(collector, scenario, MaxTenuringThreshold=2)


@every_collector
def test_promotion_dirties_a_card_with_no_store_by_the_program(collector):
    def scenario(machine):
        machine.new(0)
        machine.young()
        machine.new(1)
        machine.set(machine[0], 0, machine[1])
        machine.young()
        assert (machine.space(machine[0]), machine.space(machine[1])) == (Space.OLD, Space.SURVIVOR)
        assert machine.card_value(machine.slot(machine[0], 0)) != CLEAN

    run(collector, scenario, MaxTenuringThreshold=1)


@every_collector
def test_a_dead_old_object_keeps_a_young_one_until_a_full_collection(collector):
    def scenario(machine):
        machine.new(0)
        machine.full()
        machine.new(1)
        machine.set(machine[0], 0, machine[1])
        machine[0] = machine[1] = None
        assert machine.young().copied_bytes == NODE.base_bytes
        machine.full()
        assert machine.pauses()[-1].used_after == 0

    run(collector, scenario)


@pytest.mark.parametrize("collector", ["serial", *G1S])  # Parallel has no age table.
def test_the_threshold_falls_when_survivors_pass_the_target_and_they_overflow_when_full(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 400)
        machine.fill(root=0, elements=range(400), chain_length=1)
        first, second = machine.young(), machine.young()
        assert first.copied_bytes == 1616 + 400 * NODE.base_bytes
        assert 8 * KB - 2 * NODE.base_bytes < first.copied_bytes - first.promoted_bytes <= 8 * KB
        assert second.promoted_bytes == second.copied_bytes == first.copied_bytes - first.promoted_bytes

    ratio = 10 if collector in G1S else 8  # Either way, survivor space is 8 KB.
    log = run(collector, scenario, NewSize=80 * KB, MaxNewSize=80 * KB, SurvivorRatio=ratio).log
    assert "GC(0) Desired survivor size 4096 bytes, new threshold 1 (max threshold 15)" in log
    assert "GC(1) Desired survivor size 4096 bytes, new threshold 15 (max threshold 15)" in log


@every_collector
def test_objects_with_nowhere_to_go_stay_where_they_are(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 100)
        assert machine.fill(root=0, elements=range(100), chain_length=16)
        machine.young()
        assert machine.count_intact(0) == 1600

    outcome = run(collector, scenario, MaxHeapSize=64 * KB, NewSize=56 * KB, MaxNewSize=56 * KB)
    assert outcome.pauses[0].evacuation_failed
    if collector in G1S:
        assert "(Evacuation Failure: Allocation)" in outcome.log
        assert len(outcome.pauses) == 1
    else:
        assert "Promotion failed" in outcome.log
        assert outcome.pauses[1].kind == PauseKind.FULL


@every_collector
def test_allocation_fails_only_when_the_heap_is_nearly_all_live_and_then_recovers(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 200)
        assert not machine.fill(root=0, elements=range(200), chain_length=100)
        assert machine.pauses()[-1].used_after > 0.9 * 256 * KB
        assert not machine.new(1, BYTES, 2**31 - 1)
        machine[0] = machine[15] = None
        assert machine.new(1, BYTES, 150 * KB)

    run(collector, scenario, InitialHeapSize=32 * KB)


@pytest.mark.parametrize("collector", COLLECTORS[:2])
def test_old_takes_new_objects_when_a_full_collection_cannot_empty_eden(collector):
    def scenario(machine):
        assert machine.new(0, BYTES, 110 * KB)
        assert machine.new(1, BYTES, 64 * KB)  # It nearly fills eden, and is too large for the rest of old.
        assert machine.new(2, BYTES, 20 * KB)
        assert [machine.space(machine[root]) for root in range(3)] == [Space.OLD, Space.EDEN, Space.OLD]
        machine.new(3, OBJECTS, 10)
        assert machine.fill(root=3, elements=range(10), chain_length=100)
        machine.full()
        assert machine.count_intact(3) == 1000

    run(collector, scenario, SurvivorRatio=8)


@every_collector
def test_a_long_list_is_collected_without_recursion(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 1)
        assert machine.fill(root=0, elements=range(1), chain_length=500_000)
        machine.full()
        assert machine.count_intact(0) == 500_000

    run(collector, scenario, MaxHeapSize=64 * MB)


@pytest.mark.parametrize("collector", COLLECTORS[1:])
@pytest.mark.parametrize("heap", [40 * MB, 9 * MB], ids=["roomy", "failing"])
def test_helpers_are_called_for_much_work_and_not_for_little(collector, heap):
    def scenario(machine):
        machine.new(0, OBJECTS, 100)
        machine.fill(root=0, elements=range(100), chain_length=5)
        assert machine.young().workers == 1
        machine.new(0, OBJECTS, 30_000)
        machine.full()
        for _ in range(3):
            assert machine.fill(root=0, elements=range(30_000), chain_length=5)
            for index in range(0, 30_000, 1000):  # Several slots race for each of these.
                machine.set(machine[0], index + 500, machine.get(machine[0], index))
            machine.young()
            assert machine.count_intact(0) == (30_000 - 30) * 5

    young = 15 * MB // 2
    outcome = run(collector, scenario, MaxHeapSize=heap, NewSize=young, MaxNewSize=young)
    assert any(pause.workers == 3 for pause in outcome.pauses)
    assert any(pause.evacuation_failed for pause in outcome.pauses) == (heap < 10 * MB)


def test_serial_pretenures_and_dirties_the_cards_of_what_it_allocates_old():
    def scenario(machine):
        machine.new(0)
        machine.new(1, OBJECTS, 1000)
        machine.set(machine[1], 999, machine[0], barriers=0)
        assert machine.space(machine[1]) == Space.OLD
        pause = machine.young()
        assert (pause.scanned_cards, pause.found_roots) == (8, 1)

    run("serial", scenario, PretenureSizeThreshold=4000, TLABSize=256)


def test_serial_runs_with_an_old_generation_of_eight_cards():
    def scenario(machine):
        machine.new(0, OBJECTS, 50)
        for _ in range(20):
            assert machine.fill(root=0, elements=range(50), chain_length=2)
        assert machine.count_intact(0) == 100

    outcome = run("serial", scenario, MaxHeapSize=7 * KB, NewSize=3 * KB, MaxNewSize=3 * KB)
    assert "Tenured    total 4K" in outcome.log
    assert {pause.kind for pause in outcome.pauses} == {PauseKind.YOUNG, PauseKind.FULL}


@pytest.mark.parametrize("collector", ["serial", "g1"])
def test_young_grows_with_survival_and_shrinks_without(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 400)
        machine.fill(root=0, elements=range(400), chain_length=40)
        machine[0] = None
        machine.churn(8 * MB)

    pauses = run(collector, scenario, MaxHeapSize=4 * MB, NewSize=40 * KB).pauses
    freed = [pause.used_before - pause.used_after + pause.copied_bytes for pause in pauses]
    assert freed[0] <= 40 * KB and freed[-1] <= 40 * KB and max(freed) > 400 * KB


@every_collector
def test_stress_collects_at_every_nth_allocation_until_the_limit_of_collections(collector):
    def scenario(machine):
        for _ in range(14):
            machine.new(0)
        assert len(machine.pauses()) == 4
        machine.new(0)
        raise AssertionError("the run goes on")

    assert len(run(collector, scenario, status=0, StressInterval=3, MaxCollections=5).pauses) == 5


@pytest.mark.parametrize(("disabled", "pauses"), [(False, 1), (True, 0)])
def test_explicit_collections_can_be_disabled(disabled, pauses):
    outcome = run("serial", lambda machine: machine.collect(Request.SYSTEM_GC), DisableExplicitGC=disabled)
    assert [pause.cause for pause in outcome.pauses] == ["System.gc()"] * pauses


def test_records_that_nobody_will_read_do_not_pile_up():
    def scenario(machine):
        history.keeps_only_last = True
        for _ in range(5):
            machine.young()
        assert (history.pauses.length, history.count, history.totals[PauseKind.YOUNG].count) == (1, 5, 5)

    run("serial", scenario)
