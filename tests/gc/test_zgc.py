"""ZGC in the toy VM, a step at a time: what its colours promise, and the known traps of its design."""

import re

import pytest

from minijvm.gc.concurrent.regions import Space, region_of
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef, decode
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.phases import recorded_phases
from minijvm.gc.observe.stalls import StallCause, recorded_stalls
from minijvm.gc.zgc import generations, single
from minijvm.gc.zgc.colours import colours, describe_generational, describe_single
from minijvm.gc.zgc.cycle import Step
from minijvm.gc.zgc.remembered import remembered
from minijvm.gc.zgc.thread import BUFFER_ENTRIES, ZThread

from . import toy_vm
from .toy_vm import BYTES, FINAL, LEAF, OBJECTS, PHANTOM, REGION, SOFT, WEAK, toy

both = pytest.mark.parametrize("collector", ["zgc-single", "zgc"])
HOLDER, TARGET, SPARE = 0, 1, 2
NULL = ObjectRef.null()


def run(collector, scenario, status=None, **flags):
    """No cycle starts unless the scenario asks for one, or the heap is full."""
    return toy_vm.run(collector, scenario, status, Deterministic=True, ZCollectionIntervalOnly=True, **flags)


def young_cycle():
    return generations.young if CHOSEN.attributes.has_generations else single.collector.cycle


def advance_to(machine, step, cycle=None, trigger=Trigger.YOUNG_REQUEST):
    """Stops as soon as the cycle has come to this step. If that cycle is not under way, starts it."""
    cycle = cycle or young_cycle()
    if cycle.step == Step.IDLE:
        CHOSEN.collector.trigger = trigger
    machine.advance(1)
    while cycle.step != step:
        machine.advance(1)


def begin_old_marking(machine):
    advance_to(machine, Step.IDLE, trigger=Trigger.CYCLE_REQUEST)
    assert generations.old.step == Step.MARK


def link(machine, number=7, shape=toy_vm.NODE):
    """Makes HOLDER the only way to a new object."""
    machine.new(TARGET, shape, number=number)
    machine.set(machine[HOLDER], 0, machine[TARGET])
    machine[TARGET] = None


def pair(machine):
    machine.new(HOLDER)
    link(machine)


def bits_in(machine, root=HOLDER, index=0):
    return machine.slot(machine[root], index).load_word()


def is_remembered(machine, index=0):
    return remembered.current.contains(machine.slot(machine[HOLDER], index))


def space(machine, found):
    return Space(machine.space_of(found.address))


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


@both
@pytest.mark.parametrize("thread_ends", [False, True])
def test_an_object_that_moves_from_a_slot_to_a_root_while_marking_runs_is_marked(collector, thread_ends):
    def scenario(machine):
        pair(machine)
        advance_to(machine, Step.MARK)
        machine.switch_thread()
        machine[TARGET] = machine.get(machine[HOLDER])
        machine.set(machine[HOLDER], 0, None)
        if thread_ends:
            machine.end_second_thread()
        advance_to(machine, Step.IDLE)
        assert machine.number(machine[TARGET]) == 7

    run(collector, scenario)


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


def test_an_old_object_that_only_a_young_one_refers_to_survives_a_major_collection():
    def scenario(machine):
        machine.new(TARGET, number=7)
        machine.full()
        machine.new(HOLDER)
        machine.set(machine[HOLDER], 0, machine[TARGET])
        machine[TARGET] = None
        begin_old_marking(machine)
        advance_to(machine, Step.IDLE, generations.old)
        assert space(machine, machine[HOLDER]) == Space.YOUNG
        assert machine.number(machine.get(machine[HOLDER])) == 7

    run("zgc", scenario)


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


def test_an_allocation_that_runs_pauses_gives_an_object_that_none_of_them_has_seen():
    def scenario(machine):
        for number in range(300):  # Compiled code leaves out the barriers of its first stores.
            machine.new(HOLDER, OBJECTS, 1000 if number % 10 == 0 else 10)
            assert space(machine, machine[HOLDER]) == Space.YOUNG
            assert not region_of(machine[HOLDER].address).is_in_snapshot(Space.YOUNG)

    assert len(run("zgc", scenario, StressInterval=1, ZTenuringThreshold=0).pauses) > 200


def test_a_clone_that_is_promoted_before_it_is_filled_gets_its_barriers():
    def scenario(machine):
        machine.new(SPARE)
        machine.full()
        machine.young()
        pair(machine)
        machine.clone(machine[SPARE], machine[HOLDER])
        machine[HOLDER] = None
        machine.young()
        assert machine.number(machine.get(machine[SPARE])) == 7

    run("zgc", scenario)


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


# References


def refer(machine, root, shape):
    machine.new(root, shape)
    machine.set(machine[root], 0, machine[TARGET])


@both
@pytest.mark.parametrize("use", ["get", "refers_to", "clear"])
def test_only_get_keeps_a_referent_alive_while_marking_runs(collector, use):
    def scenario(machine):
        machine.new(TARGET, number=7)
        refer(machine, HOLDER, WEAK)
        refer(machine, SPARE, WEAK)
        machine.young()  # So the referents' slots are stale.
        machine[TARGET] = None
        advance_to(machine, Step.MARK)
        if use == "get":
            machine[TARGET] = machine.referent(machine[HOLDER])
        elif use == "refers_to":
            assert not machine.refers_to(machine[HOLDER], NULL)
        else:
            machine.set(machine[HOLDER], 0, None, barriers=0)
        advance_to(machine, Step.IDLE)
        assert machine.referent(machine[SPARE]) == machine[TARGET]
        assert (machine[SPARE] in machine.pending()) == (use != "get")

    run(collector, scenario)


@both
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


def test_the_link_from_an_old_reference_to_a_young_one_on_the_pending_list_is_remembered():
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
        advance_to(machine, Step.IDLE, generations.old)
        machine.young()
        assert [space(machine, each) for each in machine.pending()] == [Space.OLD, Space.YOUNG]

    run("zgc", scenario)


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


@both
def test_under_stress_every_object_moves_in_every_cycle(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 200)
        machine.fill(HOLDER, range(200), 2)
        for _ in range(4):
            before = [machine.get(machine[HOLDER], index) for index in range(200)]
            machine.young()
            after = [machine.get(machine[HOLDER], index) for index in range(200)]
            assert all(old != new for old, new in zip(before, after, strict=True))
        assert region_of(after[0].address).capacity() == REGION

    run(collector, scenario, StressRelocation=True, ZTenuringThreshold=15)


# The log


def shapes(log, tags):
    """Gives the messages with these tags, with each number as N."""
    return [re.sub(r"\d+(\.\d+)?", "N", line) for line in re.findall(rf"(?m)^\[{tags} *\] (.*)$", log)]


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
