"""ZGC in the toy VM, a step at a time: what its colours promise, and the known traps of its design."""

import itertools
import re

import pytest

from minijvm.gc.concurrent.regions import Space
from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Request
from minijvm.gc.objects import decode
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.phases import recorded_phases
from minijvm.gc.observe.stalls import StallCause, recorded_stalls
from minijvm.gc.zgc import generations
from minijvm.gc.zgc.colours import colours, describe_generational, describe_single
from minijvm.gc.zgc.cycle import Step
from minijvm.gc.zgc.remembered import remembered
from minijvm.gc.zgc.thread import BUFFER_ENTRIES, ZThread

from . import toy_vm
from .cycles import (
    HOLDER,
    NULL,
    SPARE,
    TARGET,
    advance_to,
    begin_old_marking,
    link,
    pair,
    refer,
    run,
    shapes,
    space,
)
from .toy_vm import BYTES, LEAF, OBJECTS, SOFT, WEAK, toy

both = pytest.mark.parametrize("collector", ["zgc-single", "zgc"])


def bits_in(machine, root=HOLDER, index=0):
    return machine.slot(machine[root], index).load_word()


def is_remembered(machine, index=0):
    return remembered.current.contains(machine.slot(machine[HOLDER], index))


# Colours and the load barrier


def test_the_good_colour_goes_round_and_each_slot_follows_it():
    def scenario(machine):
        pair(machine)
        seen = [describe_single(bits_in(machine))]
        for step in (Step.MARK_END, Step.IDLE) * 2:
            advance_to(machine, step)
            seen.append(describe_single(bits_in(machine)))
        machine.get(machine[HOLDER])
        return [*seen, describe_single(bits_in(machine))]

    expected = ["remapped", "marked 0", "marked 0", "marked 1", "marked 1", "remapped"]
    assert run("zgc-single", scenario).result == expected


def test_a_store_and_a_marker_give_their_own_colours():
    def scenario(machine):
        pair(machine)
        stored = describe_generational(bits_in(machine))
        advance_to(machine, Step.MARK_END)
        return stored, describe_generational(bits_in(machine))

    assert run("zgc", scenario).result == (
        "remapped young 0, remapped old 0, marked young 0, marked old 0, remembered 0",
        "remapped young 0, marked young 1, marked old 0, remembered both",
    )


@both
def test_a_load_moves_the_object_and_heals_its_slot(collector):
    def scenario(machine):
        pair(machine)
        original = machine.get(machine[HOLDER])
        advance_to(machine, Step.RELOCATE)
        assert decode(bits_in(machine)) == original and bits_in(machine) & colours.load_bad
        copy = machine.get(machine[HOLDER])
        assert copy != original and machine.number(copy) == 7
        assert decode(bits_in(machine)) == copy and not bits_in(machine) & colours.load_bad
        advance_to(machine, Step.IDLE)
        assert machine.get(machine[HOLDER]) == copy

    run(collector, scenario)


@both
def test_a_page_is_used_again_while_a_stale_slot_still_holds_its_address(collector):
    def scenario(machine):
        machine.new(TARGET, number=7)
        original = machine[TARGET]
        machine.new(HOLDER)
        machine.set(machine[HOLDER], 0, machine[TARGET])
        machine[TARGET] = None
        machine.young()
        machine.new(TARGET, number=8)
        machine.set(machine[HOLDER], 1, machine[TARGET])
        assert decode(bits_in(machine, index=0)) == decode(bits_in(machine, index=1)) == original
        advance_to(machine, Step.MARK)  # Now both are stale, but only one from before the relocation.
        assert [machine.number(machine.get(machine[HOLDER], index)) for index in (0, 1)] == [7, 8]

    run(collector, scenario)


def test_one_address_in_both_relocation_sets_is_told_apart_by_its_colour():
    def scenario(machine):
        pair(machine)
        machine.full()
        address = decode(bits_in(machine))
        while machine[TARGET] != address:
            machine.new(TARGET, LEAF, number=8)
            assert machine[TARGET].address <= address.address
        machine.set(machine[HOLDER], 1, machine[TARGET])
        machine.young()
        assert decode(bits_in(machine, index=0)) == decode(bits_in(machine, index=1))
        assert [machine.number(machine.get(machine[HOLDER], index)) for index in (0, 1)] == [7, 8]

    run("zgc", scenario)


def test_a_healed_slot_that_refers_to_an_old_object_stays_good_through_minor_collections():
    def scenario(machine):
        pair(machine)
        machine.full()
        machine.get(machine[HOLDER])
        for _ in range(3):
            machine.young()
            assert not bits_in(machine) & colours.load_bad and not is_remembered(machine)

    run("zgc", scenario)


@both
@pytest.mark.parametrize("way", ["swap", "exchange", "copy", "clone"])
def test_each_way_to_read_a_stale_slot_has_the_load_barrier(collector, way):
    def scenario(machine):
        pair(machine)
        machine[TARGET] = machine.get(machine[HOLDER])
        advance_to(machine, Step.RELOCATE)
        machine.new(SPARE)
        slot, spare = machine.slot(machine[HOLDER], 0), machine.slot(machine[SPARE], 0)
        assert slot.load_word() & colours.load_bad
        if way == "swap":
            assert not machine.swap(slot, NULL, NULL) and machine.swap(slot, machine[TARGET], NULL)
        elif way == "exchange":
            assert machine.exchange(slot, NULL) == machine[TARGET]
        else:
            machine.copy(spare, spare + 8, slot) if way == "copy" else machine.clone(
                machine[SPARE], machine[HOLDER]
            )
            assert decode(spare.load_word()) == machine[TARGET]

    run(collector, scenario)


@both
def test_a_barrier_with_no_room_for_a_copy_stalls_and_still_gets_the_one_copy(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 300)  # It is large, and stays where it is.
        machine.fill(HOLDER, range(300), 2)
        advance_to(machine, Step.RELOCATE)
        assert machine.count_intact(HOLDER) == 600
        return {stall.cause for stall in recorded_stalls()}

    outcome = run(collector, scenario, ZStressRelocateInPlace=True, StressRelocation=True)
    assert StallCause.RELOCATION in outcome.result and "] Relocation Stall (main) " in outcome.log


# Marking


def test_an_overwritten_stale_address_is_remapped_for_the_marker():
    def scenario(machine):
        pair(machine)
        machine.set(machine[HOLDER], 1, machine.get(machine[HOLDER]))
        machine.young()
        advance_to(machine, Step.MARK)
        machine.set(machine[HOLDER], 0, None)
        machine[TARGET] = machine.exchange(machine.slot(machine[HOLDER], 1), NULL)
        advance_to(machine, Step.IDLE)
        assert machine.number(machine[TARGET]) == 7

    run("zgc", scenario)


@both
def test_mark_end_gives_up_if_much_is_left_and_marking_goes_on(collector):
    def scenario(machine):
        machine.new(TARGET, OBJECTS, 1)
        machine.fill(TARGET, range(1), 3000)
        machine.new(HOLDER, WEAK)
        machine.set(machine[HOLDER], 0, machine[TARGET])
        machine[TARGET] = None
        advance_to(machine, Step.MARK_END)
        machine[TARGET] = machine.referent(machine[HOLDER])
        advance_to(machine, Step.IDLE)
        assert machine.count_intact(TARGET) == 3000
        return [phase.name for phase in recorded_phases()]

    outcome = run(collector, scenario)
    assert outcome.result[:2] == ["Concurrent Mark", "Concurrent Mark Continue"]
    assert [pause.title for pause in outcome.pauses].count("Pause Mark End") == 2


def test_minor_collections_run_during_the_old_marking_which_still_hears_of_each_overwritten_object():
    def scenario(machine):
        machine.new(SPARE, OBJECTS, 1)
        machine.fill(SPARE, range(1), 500)
        pair(machine)
        machine.set(machine[HOLDER], 1, machine[SPARE])
        machine[SPARE] = None
        machine.full()
        begin_old_marking(machine)
        machine[TARGET] = machine.get(machine[HOLDER])
        machine.set(machine[HOLDER], 0, None)
        machine[SPARE] = machine[TARGET]
        for number in range(4):  # Their overwritten objects are young, and their pages are used again.
            link(machine, number)
            machine.young()
            assert generations.old.step == Step.MARK
        advance_to(machine, Step.IDLE, generations.old)
        assert [machine.number(each) for each in (machine[SPARE], machine.get(machine[HOLDER]))] == [7, 3]

    log = run("zgc", scenario).log
    assert re.search(r"O: Old Generation\n.*Minor Collection.*O: Pause Mark End", log, re.DOTALL)


# The store barrier and the remembered set


def buffered():
    return ZThread.at(toy.running.state).store_count


def test_only_the_first_store_to_a_slot_is_buffered_and_a_full_buffer_is_flushed():
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, BUFFER_ENTRIES)
        machine.full()
        for _ in range(3):
            link(machine)
        assert buffered() == 1 and not is_remembered(machine)
        for index in range(1, BUFFER_ENTRIES):
            machine.set(machine[HOLDER], index, None)
        assert buffered() == 0 and is_remembered(machine)

    run("zgc", scenario)


def test_a_slot_stays_in_the_remembered_set_just_while_its_target_is_young():
    def scenario(machine):
        machine.new(HOLDER)
        machine.full()
        link(machine)  # This is still in the buffer when the bitmaps are swapped.
        history = []
        for _ in range(5):
            machine.young()
            history.append((space(machine, machine.get(machine[HOLDER])), is_remembered(machine)))
        link(machine, 8)  # The colours are by now the same as at the first store.
        machine.young()
        assert machine.number(machine.get(machine[HOLDER])) == 8
        return history

    young, promoted, old = (Space.YOUNG, True), (Space.OLD, True), (Space.OLD, False)
    assert run("zgc", scenario, ZTenuringThreshold=2).result == [young, young, promoted, old, old]


@pytest.mark.parametrize("minors", range(1, 5))
def test_a_store_is_caught_after_any_number_of_flips(minors):
    def scenario(machine):
        machine.new(HOLDER)
        machine.full()
        machine.set(machine[HOLDER], 0, machine[HOLDER])
        for _ in range(minors):
            machine.young()
            machine.get(machine[HOLDER])
        link(machine)
        machine.young()
        assert machine.number(machine.get(machine[HOLDER])) == 7

    run("zgc", scenario)


@pytest.mark.parametrize("length", [10, 200, 3000], ids=["copied", "dense pages", "large"])
def test_promotion_colours_nulls_and_remembers_young_targets(length):
    def scenario(machine):
        for root in (HOLDER, SPARE):
            machine.new(root, OBJECTS, length)
        machine.new(3, BYTES, 600 if length == 200 else 0)
        original = machine[HOLDER]
        machine.young()
        link(machine)
        machine.young()
        assert space(machine, machine[HOLDER]) == Space.OLD and (machine[HOLDER] == original) == (length > 10)
        assert space(machine, machine.get(machine[HOLDER])) == Space.YOUNG and is_remembered(machine)
        for _ in range(2):
            machine.young()
        machine.fill(HOLDER, range(1, length, 7), 1)
        machine.young()
        assert machine.count_intact(HOLDER) == len(range(1, length, 7))

    run("zgc", scenario, ZTenuringThreshold=1)


def test_an_old_object_takes_its_remembered_slots_along_when_it_moves():
    def scenario(machine):
        machine.new(HOLDER)
        machine.full()
        begin_old_marking(machine)
        link(machine)
        original = machine.slot(machine[HOLDER], 0)
        advance_to(machine, Step.IDLE, generations.old)
        assert is_remembered(machine) and not remembered.contains(original)
        machine.young()
        assert machine.number(machine.get(machine[HOLDER])) == 7

    run("zgc", scenario)


def test_the_verifier_names_the_store_that_had_no_barrier():
    def scenario(machine):
        machine.new(HOLDER)
        machine.full()
        machine.young()
        machine.new(TARGET)
        machine.set(machine[HOLDER], 0, machine[TARGET], barriers=0, site=42)
        machine.young()

    fault = run("zgc", scenario, status=70).fault
    assert (fault.kind, fault.site) == (FaultKind.OWN_RULE, 42) and "remembered set" in fault.rule


# A full heap


@both
def test_a_full_heap_stalls_and_soft_references_go_only_as_the_last_resort(collector):
    def scenario(machine):
        machine.new(TARGET, BYTES, 140 * KB)
        refer(machine, HOLDER, SOFT)
        machine[TARGET] = None
        machine.churn(600 * KB)
        machine.collect(Request.SYSTEM_GC)
        assert machine.referent(machine[HOLDER]).length == 140 * KB
        assert machine.new(SPARE, BYTES, 140 * KB) and machine.pending() == [machine[HOLDER]]
        assert not machine.new(TARGET, BYTES, 140 * KB)
        return {stall.cause for stall in recorded_stalls()}

    outcome = run(collector, scenario)
    assert StallCause.ALLOCATION in outcome.result and outcome.log.count("Out Of Memory (main)") == 1
    assert {pause.title.split(" (")[0] for pause in outcome.pauses} == {
        "Pause Mark Start",
        "Pause Mark End",
        "Pause Relocate Start",
    }


@both
def test_a_heap_with_no_free_page_is_compacted_through_its_reserve(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 1000)
        count = 0
        while machine.fill(HOLDER, range(count, count + 1), 10):
            count += 1
        for index in range(0, count, 2):
            machine.set(machine[HOLDER], index, None)
        assert machine.fill(HOLDER, range(0, count * 9 // 10, 2), 10)
        return count * 10 * toy_vm.widened(toy_vm.NODE.base_bytes)

    assert run(collector, scenario).result > 0.9 * 256 * KB


def test_promotion_waits_if_it_would_use_up_the_reserve():
    """Each page is full. Its young arrays need a whole page again, and its old one a third of another."""

    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 300)
        for count, length in enumerate(itertools.cycle([1460, 1460, 1140])):
            new = machine.allocate_with_no_poll(machine.descriptor(BYTES), length)
            if new.is_null():
                break
            new.set_age(int(length == 1140))
            machine.set(machine[HOLDER], count, new)
        machine.young()
        return {space(machine, machine.get(machine[HOLDER], index)) for index in range(2, count, 3)}

    outcome = run("zgc", scenario, StressRelocation=True, ZTenuringThreshold=1)
    assert outcome.result == {Space.YOUNG, Space.OLD}


# The log


def test_a_cycle_logs_each_of_its_steps():
    log = run("zgc-single", lambda machine: machine.collect(Request.SYSTEM_GC)).log
    assert shapes(log, "gc") == [
        "Using The Z Garbage Collector",
        "GC(N) Garbage Collection (System.gc()) NM(N%)->NM(N%)",
    ]
    assert shapes(log, "gc,phases") == [
        f"GC(N) {name} Nms"
        for name in (
            "Pause Mark Start",
            "Concurrent Mark",
            "Pause Mark End",
            "Concurrent Mark Free",
            "Concurrent Reset Relocation Set",
            "Concurrent Select Relocation Set",
            "Pause Relocate Start",
            "Concurrent Relocate",
        )
    ]


def test_a_major_collection_has_five_pauses_and_a_minor_one_three():
    def scenario(machine):
        begin_old_marking(machine)
        advance_to(machine, Step.IDLE, generations.old)
        machine.young()

    log = run("zgc", scenario).log
    assert re.findall(r"GC\((\d)\) (\w: Pause \D*) \d", log) == [
        ("0", "Y: Pause Mark Start (Major)"),
        ("0", "Y: Pause Mark End"),
        ("0", "Y: Pause Relocate Start"),
        ("0", "O: Pause Mark End"),
        ("0", "O: Pause Relocate Start"),
        ("1", "y: Pause Mark Start"),
        ("1", "y: Pause Mark End"),
        ("1", "y: Pause Relocate Start"),
    ]
    assert shapes(log, "gc")[-1] == "GC(N) Minor Collection (WhiteBox Initiated Young GC) NM(N%)->NM(N%) Ns"
    assert "GC(N) O: Old Generation NM(N%)->NM(N%) Ns" in shapes(log, "gc,phases")
    live = next(line for line in shapes(log, "gc,heap") if "Live" in line)
    assert live.split() == ["GC(N)", "Y:", "Live:", "-", *["NM", "(N%)"] * 3]
