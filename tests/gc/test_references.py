"""Soft, weak, final and phantom references behave alike in young pauses, full ones and Remark."""

import pytest

from minijvm.gc.flags import KB

from .toy_vm import BYTES, COLLECTORS, FINAL, G1S, PHANTOM, SOFT, WEAK, run

HOW = [(collector, how) for collector in COLLECTORS for how in ("young", "full")]
HOW += [(collector, "cycle") for collector in G1S]
every_way = pytest.mark.parametrize(("collector", "how"), HOW)
REFERENT = 9


def refer(machine, root, shape):
    machine.new(root, shape)
    machine.set(machine[root], 0, machine[REFERENT])


def drop_referent_and_collect(machine, how):
    if how == "cycle":
        machine.full()
    machine[REFERENT] = None
    collect(machine, how)


def collect(machine, how):
    for _ in range(1 + (how == "cycle")):
        {"young": machine.young, "full": machine.full, "cycle": machine.start_or_finish_cycle}[how]()


@every_way
def test_a_weak_reference_is_cleared_once_and_only_when_its_referent_is_dead(collector, how):
    def scenario(machine):
        machine.new(REFERENT, number=1)
        machine[8] = machine[REFERENT]
        refer(machine, 0, WEAK)
        machine.new(REFERENT, number=2)
        refer(machine, 1, WEAK)
        refer(machine, 2, PHANTOM)
        drop_referent_and_collect(machine, how)
        collect(machine, how)  # The pending list survives this.
        assert machine.get(machine[0]) == machine[8]
        assert machine.get(machine[1]).is_null() and machine.get(machine[2]).is_null()
        assert set(machine.pending()) == {machine[1], machine[2]}
        collect(machine, how)
        assert machine.pending() == []

    run(collector, scenario)


@every_way
def test_a_finalizer_revives_its_object_after_weak_references_go_and_before_phantom_ones(collector, how):
    def scenario(machine):
        machine.new(8, number=5)
        machine.new(REFERENT)
        machine.set(machine[REFERENT], 0, machine[8])
        machine[8] = None
        for root, shape in enumerate((WEAK, FINAL, FINAL, PHANTOM)):
            refer(machine, root, shape)
        drop_referent_and_collect(machine, how)
        assert set(machine.pending()) == {machine[0], machine[1], machine[2]}
        collect(machine, how)
        assert machine.pending() == []
        assert machine.get(machine[0]).is_null()
        assert machine.number(machine.get(machine.get(machine[1]))) == 5
        for root in (1, 2):
            machine.set(machine[root], 0, None)
        collect(machine, how)
        assert machine.pending() == [machine[3]]

    run(collector, scenario)


@every_way
def test_a_soft_reference_is_cleared_only_to_avoid_running_out(collector, how):
    def scenario(machine):
        machine.new(REFERENT, BYTES, 1000)
        refer(machine, 0, SOFT)
        drop_referent_and_collect(machine, how)
        assert machine.get(machine[0]).length == 1000
        assert machine.new(REFERENT, BYTES, 140 * KB)
        refer(machine, 0, SOFT)
        machine[REFERENT] = None
        assert machine.new(1, BYTES, 140 * KB)
        assert machine.pending() == [machine[0]] and machine.get(machine[0]).is_null()

    run(collector, scenario)


@pytest.mark.parametrize("collector", COLLECTORS)
def test_a_reference_that_only_the_pending_list_holds_is_freed_to_avoid_running_out(collector):
    def scenario(machine):
        machine.new(REFERENT)
        for root in range(3):
            refer(machine, root, WEAK)
        assert machine.new(3, BYTES, 140 * KB)
        machine.set(machine[1], 2, machine[3])  # As a WeakHashMap's entry holds its value.
        drop_referent_and_collect(machine, "full")
        machine[1] = machine[3] = None
        assert machine.new(3, BYTES, 140 * KB)
        assert set(machine.pending()) == {machine[0], machine[2]}

    run(collector, scenario)


@pytest.mark.parametrize("collector", G1S)
def test_a_referent_that_is_read_during_marking_stays(collector):
    def scenario(machine):
        machine.new(REFERENT, number=4)
        refer(machine, 0, WEAK)
        machine.full()
        machine[REFERENT] = None
        machine.start_or_finish_cycle()
        machine[1] = machine.referent(machine[0])
        machine.start_or_finish_cycle()
        assert machine.get(machine[0]) == machine[1] and machine.pending() == []

    run(collector, scenario, Deterministic=True)


@pytest.mark.parametrize("collector", G1S)
def test_references_taken_from_the_pending_list_during_marking_stay(collector):
    def scenario(machine):
        machine.new(REFERENT)
        for root in range(3):
            refer(machine, root, WEAK)
        drop_referent_and_collect(machine, "full")
        machine[0] = machine[1] = machine[2] = None
        machine.start_or_finish_cycle()
        machine[0], machine[1], machine[2] = machine.pending()
        machine.start_or_finish_cycle()
        assert [machine.shape(machine[root]) for root in range(3)] == [WEAK] * 3

    run(collector, scenario, Deterministic=True)
