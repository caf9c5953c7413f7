"""The known traps that Shenandoah and ZGC have in common, in the toy VM, a step at a time."""

import ctypes
import threading

import pytest
from programs_support import CONCURRENT

from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.concurrent.regions import Space, region_of, regions
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.flags import KB, MB
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.pauses import history
from minijvm.platform.addresses import PAGE_BYTES

from .cycles import (
    HOLDER,
    IDLE,
    NULL,
    SPARE,
    TARGET,
    advance_to,
    begin_marking,
    begin_old_marking,
    old_cycle,
    pair,
    refer,
    run,
    space,
)
from .toy_vm import BYTES, FINAL, OBJECTS, PHANTOM, REGION, WEAK

all_four = pytest.mark.parametrize("collector", CONCURRENT)
with_generations = pytest.mark.parametrize("collector", ["shenandoah-generational", "zgc"])


@all_four
@pytest.mark.parametrize("thread_ends", [False, True])
def test_an_object_that_moves_from_a_slot_to_a_root_while_marking_runs_is_marked(collector, thread_ends):
    def scenario(machine):
        pair(machine)
        begin_marking(machine)
        machine.switch_thread()
        machine[TARGET] = machine.get(machine[HOLDER])
        machine.set(machine[HOLDER], 0, None)
        if thread_ends:
            machine.end_second_thread()
        advance_to(machine, IDLE)
        assert machine.number(machine[TARGET]) == 7

    run(collector, scenario)


@with_generations
def test_an_old_object_that_only_a_young_one_refers_to_survives_a_major_collection(collector):
    def scenario(machine):
        machine.new(TARGET, number=7)
        machine.full()
        machine.new(HOLDER)
        machine.set(machine[HOLDER], 0, machine[TARGET])
        machine[TARGET] = None
        begin_old_marking(machine)
        advance_to(machine, IDLE, old_cycle())
        assert space(machine, machine[HOLDER]) == Space.YOUNG
        assert machine.number(machine.get(machine[HOLDER])) == 7

    run(collector, scenario)


@with_generations
def test_an_allocation_that_runs_pauses_gives_an_object_that_none_of_them_has_seen(collector):
    def scenario(machine):
        for number in range(300):  # Compiled code leaves out the barriers of its first stores.
            machine.new(HOLDER, OBJECTS, 1000 if number % 10 == 0 else 10)
            assert space(machine, machine[HOLDER]) == Space.YOUNG
            assert not region_of(machine[HOLDER].address).is_in_snapshot(Space.YOUNG)

    assert len(run(collector, scenario, StressInterval=1, MaxTenuringThreshold=0).pauses) > 200


@with_generations
def test_a_clone_that_is_promoted_before_it_is_filled_gets_its_barriers(collector):
    def scenario(machine):
        machine.new(SPARE)
        machine.full()
        machine.young()
        pair(machine)
        machine.clone(machine[SPARE], machine[HOLDER])
        machine[HOLDER] = None
        machine.young()
        assert machine.number(machine.get(machine[SPARE])) == 7

    run(collector, scenario)


@all_four
@pytest.mark.parametrize("use", ["get", "refers_to", "clear"])
def test_only_get_keeps_a_referent_alive_while_marking_runs(collector, use):
    def scenario(machine):
        machine.new(TARGET, number=7)
        refer(machine, HOLDER, WEAK)
        refer(machine, SPARE, WEAK)
        machine.young()  # So the referents' slots are stale.
        machine[TARGET] = None
        begin_marking(machine)
        if use == "get":
            machine[TARGET] = machine.referent(machine[HOLDER])
        elif use == "refers_to":
            assert not machine.refers_to(machine[HOLDER], NULL)
        else:
            machine.set(machine[HOLDER], 0, None, barriers=0)
        advance_to(machine, IDLE)
        assert machine.referent(machine[SPARE]) == machine[TARGET]
        assert (machine[SPARE] in machine.pending()) == (use != "get")

    run(collector, scenario)


@all_four
def test_a_finalizer_revives_its_object_after_weak_references_go_and_before_phantom_ones(collector):
    def scenario(machine):
        pair(machine)
        machine[TARGET], machine[HOLDER] = machine[HOLDER], None
        for root, shape in enumerate((WEAK, FINAL, PHANTOM), 3):
            refer(machine, root, shape)
        machine.full()
        machine[TARGET] = None
        machine.full()
        assert set(machine.pending()) == {machine[3], machine[4]}
        assert machine.number(machine.get(machine.referent(machine[4]))) == 7
        machine.set(machine[4], 0, None, barriers=0)
        machine.full()
        assert machine.pending() == [machine[5]]

    run(collector, scenario)


@with_generations
def test_the_link_from_an_old_reference_to_a_young_one_on_the_pending_list_is_remembered(collector):
    def scenario(machine):
        machine.new(TARGET)
        refer(machine, HOLDER, WEAK)
        machine.full()
        machine.young()
        machine.new(TARGET)
        refer(machine, SPARE, WEAK)
        machine[TARGET] = None
        begin_old_marking(machine)
        machine[SPARE] = None
        advance_to(machine, IDLE, old_cycle())
        machine.young()
        assert [space(machine, each) for each in machine.pending()] == [Space.OLD, Space.YOUNG]

    run(collector, scenario)


@all_four
def test_under_stress_every_object_moves_in_every_cycle(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 200)
        machine.fill(HOLDER, range(200), 2)
        for _ in range(2 if machine.attributes.has_generations else 4):  # Then they are old.
            before = [machine.get(machine[HOLDER], index) for index in range(200)]
            machine.young()
            after = [machine.get(machine[HOLDER], index) for index in range(200)]
            assert all(old != new for old, new in zip(before, after, strict=True))
        assert region_of(after[0].address).capacity() == REGION

    run(collector, scenario, StressRelocation=True)


@all_four
@pytest.mark.parametrize("is_pause_due", [False, True])
def test_a_large_array_is_zeroed_by_the_system_if_a_pause_waits(collector, is_pause_due):
    def scenario(machine):
        length = MB + 12 * KB + 5
        machine.new(HOLDER, BYTES, length)
        used = machine[HOLDER].elements()
        used.fill(length, 0xFF)
        machine[HOLDER] = None
        advance_to(machine, IDLE, trigger=Trigger.SYSTEM_GC)
        while not machine.is_idle():
            machine.advance(KB)
        CHOSEN.collector.trigger = Trigger.YOUNG_REQUEST
        if is_pause_due:
            machine.advance(1)
        new = machine.allocate_with_no_poll(machine.descriptor(BYTES), length)
        assert new.elements() == used
        is_absent = not is_present(used + length // 2)
        assert ctypes.string_at(int(used), length) == bytes(length)
        return is_absent

    assert run(collector, scenario, MaxHeapSize=4 * MB).result == is_pause_due


def is_present(address):
    """Says whether the system has given memory to this page."""
    flag, page = ctypes.c_ubyte(), ctypes.c_void_p(int(address.align_down(PAGE_BYTES)))
    assert ctypes.CDLL(None).mincore(page, PAGE_BYTES, ctypes.byref(flag)) == 0
    return flag.value & 1


# What the collector's thread does while it rests


def timer_of(collector, seconds):
    is_zgc = collector.startswith("zgc")
    return {"ZCollectionInterval": seconds} if is_zgc else {"ShenandoahGuaranteedGCInterval": 1000 * seconds}


@all_four
def test_a_timer_counts_from_the_end_of_the_last_cycle(collector):
    def scenario(machine):
        seen = [CHOSEN.collector.timer()]
        history.started_at -= 41 * 10**9
        seen.append(CHOSEN.collector.timer())
        machine.full()
        return [*seen, CHOSEN.collector.timer()]

    outcome = run(collector, scenario, **timer_of(collector, 40))  # No scenario may last that long.
    assert outcome.result == [Trigger.NONE, Trigger.TIMER, Trigger.NONE]


def test_minor_collections_in_quick_succession_do_not_put_off_the_timer_for_a_major_one():
    def scenario(machine):
        history.started_at -= 41 * 10**9
        CHOSEN.collector.trigger = Trigger.ALLOCATION_RATE  # This ends the rest before its tick.
        machine.rest()
        machine.advance(1)

    assert "Major Collection (Timer)" in run("zgc", scenario, **timer_of("zgc", 40)).log


def start_behind(lock, action):
    """Takes the lock, and gives a thread that does the action, once that waits for the lock or has ended."""
    lock.enter()
    tickets, thread = lock.tickets, threading.Thread(target=action)
    thread.start()
    while thread.is_alive() and lock.tickets == tickets:
        thread.join(0.001)
    return thread


@all_four
def test_free_memory_goes_back_to_the_system_but_never_during_a_pause(collector):
    def scenario(machine):
        machine.new(HOLDER, BYTES, 100 * KB)
        middle, machine[HOLDER] = machine[HOLDER].address + 50 * KB, None
        machine.full()
        thread = start_behind(turnstile, machine.rest)
        in_pause = is_present(middle)
        turnstile.leave()
        thread.join()
        return in_pause, is_present(middle), regions.committed

    delay = "ZUncommitDelay" if collector.startswith("zgc") else "ShenandoahUncommitDelay"
    assert run(collector, scenario, InitialHeapSize=4 * REGION, **{delay: 0}).result == (True, False, 4)


# Requests


@all_four
def test_a_thread_that_asks_for_one_cycle_after_another_lets_a_waiting_thread_go_first(collector):
    def scenario(machine):
        requester = CHOSEN.collector.requester
        start_behind(requester, lambda: machine.collect(Request.SYSTEM_GC))
        requester.leave()
        requester.enter()
        return history.count

    assert run(collector, scenario).result >= 2
