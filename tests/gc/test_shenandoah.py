"""Shenandoah in the toy VM, a step at a time: what its barriers promise, and its known traps."""

import re

import pytest

from minijvm.gc.cards import CLEAN, DIRTY, card_for
from minijvm.gc.concurrent.regions import Space, region_of
from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import load_slot
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.phases import recorded_phases
from minijvm.gc.observe.stalls import StallCause, recorded_stalls
from minijvm.gc.shenandoah.attributes import Mode
from minijvm.gc.shenandoah.cycle import Step
from minijvm.gc.shenandoah.old import OldStep, old
from minijvm.gc.shenandoah.remembered import remembered
from minijvm.gc.spaces.areas import is_filler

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
from .toy_vm import BYTES, NODE, OBJECTS, POST, PRE, SOFT, WEAK, toy

GENERATIONAL = "shenandoah-generational"
both = pytest.mark.parametrize("collector", ["shenandoah", GENERATIONAL])


def raw(machine, root=HOLDER, index=0):
    """Reads a slot with no barrier."""
    return load_slot(machine.slot(machine[root], index))


def titles(outcome):
    return [f"{pause.title} ({pause.cause})" if pause.cause else pause.title for pause in outcome.pauses]


# The load-reference barrier


@both
def test_a_load_copies_the_object_and_heals_its_slot(collector):
    def scenario(machine):
        pair(machine)
        original = raw(machine)
        advance_to(machine, Step.EVACUATE)
        assert raw(machine) == original and not original.is_forwarded()
        copy = machine.get(machine[HOLDER])
        assert original.forwardee() == copy == raw(machine) and machine.number(copy) == 7
        advance_to(machine, Step.IDLE)
        assert raw(machine) == copy and region_of(original.address).span == 0

    run(collector, scenario)


@both
def test_a_slot_that_nobody_loads_is_updated_before_its_old_region_is_freed(collector):
    def scenario(machine):
        pair(machine)
        original = raw(machine)
        advance_to(machine, Step.UPDATE)
        assert raw(machine) == original and region_of(original.address).span == 1
        copy = original.forwardee()
        advance_to(machine, Step.FINAL_UPDATE)
        assert raw(machine) == copy

    run(collector, scenario)


@both
def test_no_root_holds_an_original_once_objects_move(collector):
    def scenario(machine):
        machine.new(HOLDER, number=7)
        original = machine[HOLDER]
        advance_to(machine, Step.FREE_EMPTY)
        assert machine[HOLDER] == original.forwardee() and machine.number(machine[HOLDER]) == 7

    run(collector, scenario)


@both
@pytest.mark.parametrize("way", ["swap", "exchange", "copy", "clone", "referent"])
def test_each_way_to_read_a_stale_slot_has_the_load_barrier(collector, way):
    def scenario(machine):
        machine.new(TARGET, number=7)
        refer(machine, HOLDER, WEAK if way == "referent" else NODE)
        advance_to(machine, Step.EVACUATE)
        machine.new(SPARE)  # The update of references does not look at so new an object.
        slot, spare = machine.slot(machine[HOLDER], 0), machine.slot(machine[SPARE], 0)
        assert raw(machine) != machine[TARGET]
        if way == "swap":
            assert not machine.swap(slot, NULL, NULL) and machine.swap(slot, machine[TARGET], NULL)
        elif way == "exchange":
            assert machine.exchange(slot, NULL) == machine[TARGET]
        elif way == "referent":
            assert machine.referent(machine[HOLDER]) == machine[TARGET]
        elif way == "copy":
            machine.copy(spare, spare + 4, slot)
            assert raw(machine, SPARE) == machine[TARGET]
        else:
            machine.clone(machine[SPARE], machine[HOLDER])
            assert raw(machine, SPARE) == machine[TARGET]

    run(collector, scenario)


@both
@pytest.mark.parametrize("length", [1, 1500], ids=["small", "large"])
def test_an_object_made_while_marking_runs_has_its_slots_updated(collector, length):
    def scenario(machine):
        machine.new(TARGET, number=7)
        advance_to(machine, Step.MARK)
        machine.new(HOLDER, OBJECTS, length)
        machine.set(machine[HOLDER], length - 1, machine[TARGET])
        advance_to(machine, Step.IDLE)
        assert raw(machine, HOLDER, length - 1) == machine[TARGET]

    run(collector, scenario)


@both
def test_a_barrier_with_no_room_for_a_copy_stalls_and_still_gets_the_one_copy(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 600)  # It is large, and stays where it is.
        machine.fill(HOLDER, range(600), 2)
        advance_to(machine, Step.EVACUATE)
        while not machine.allocate_with_no_poll(machine.descriptor(BYTES), 500).is_null():
            pass
        assert machine.count_intact(HOLDER) == 1200
        advance_to(machine, Step.IDLE)
        assert machine.count_intact(HOLDER) == 1200
        return {stall.cause for stall in recorded_stalls()}

    assert StallCause.RELOCATION in run(collector, scenario, StressRelocation=True).result


@both
def test_the_copies_of_a_thread_that_ends_can_be_walked_and_are_updated(collector):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 1)
        machine.fill(HOLDER, range(1), 3)
        advance_to(machine, Step.EVACUATE)
        machine.switch_thread()
        copy = machine.get(machine[HOLDER])
        machine.end_second_thread()
        advance_to(machine, Step.IDLE)
        assert raw(machine) == copy and machine.count_intact(HOLDER) == 3

    run(collector, scenario)


# Marking


@both
def test_final_mark_gives_up_if_much_is_left_and_marking_goes_on(collector):
    def scenario(machine):
        machine.new(TARGET, OBJECTS, 1)
        machine.fill(TARGET, range(1), 3000)
        refer(machine, HOLDER, WEAK)
        machine[TARGET] = None
        advance_to(machine, Step.FINAL_MARK)
        machine[TARGET] = machine.referent(machine[HOLDER])
        advance_to(machine, Step.IDLE)
        assert machine.count_intact(TARGET) == 3000

    assert [pause.title for pause in run(collector, scenario).pauses].count("Pause Final Mark") == 2


def test_the_verifier_names_the_store_that_hid_an_object_from_marking():
    def scenario(machine):
        pair(machine)
        advance_to(machine, Step.MARK)
        machine[TARGET] = machine.get(machine[HOLDER])
        machine.set(machine[HOLDER], 0, None, barriers=POST, site=42)
        advance_to(machine, Step.IDLE)

    fault = run("shenandoah", scenario, status=70).fault
    assert (fault.kind, fault.site) == (FaultKind.NOT_MARKED, 42)


# A full heap


@both
@pytest.mark.parametrize(
    ("step", "point"),
    [
        (Step.IDLE, "Outside of Cycle"),
        (Step.MARK, "Mark"),
        (Step.EVACUATE, "Evacuation"),
        (Step.UPDATE, "Update Refs"),
    ],
)
def test_a_failed_allocation_finishes_the_cycle_in_one_pause(collector, step, point):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 600)
        for _ in range(4):
            machine.fill(HOLDER, range(600), 2)
            machine.fill(HOLDER, range(0, 600, 3), 2)
        advance_to(machine, step)
        while not machine.allocate_with_no_poll(machine.descriptor(BYTES), 500).is_null():
            pass
        assert not machine.allocate_after_failure(machine.descriptor(BYTES), 500).is_null()
        assert CHOSEN.collector.step == Step.IDLE and machine.count_intact(HOLDER) == 1200

    outcome = run(collector, scenario, MaxHeapSize=512 * KB, StressRelocation=True)
    assert titles(outcome)[-1] == f"Pause Degenerated GC ({point})"
    assert "] Failed to allocate TLAB, " in outcome.log


@both
@pytest.mark.parametrize("step", list(Step), ids=lambda step: step.name)
def test_a_full_collection_may_come_at_any_step(collector, step):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 300)
        machine.fill(HOLDER, range(300), 2)
        advance_to(machine, Step.MARK if step == Step.SCAN_CARDS and collector != GENERATIONAL else step)
        machine.advance(64)
        machine.full()
        machine.fill(HOLDER, range(0, 300, 2), 2)
        machine.young()
        assert machine.count_intact(HOLDER) == 600

    run(collector, scenario, StressRelocation=True)


@both
def test_soft_references_go_only_after_a_full_collection_has_failed(collector):
    def scenario(machine):
        machine.new(TARGET, BYTES, 140 * KB)
        refer(machine, HOLDER, SOFT)
        machine[TARGET] = None
        machine.churn(600 * KB)
        machine.start_or_finish_cycle()  # `System.gc()` would clear it, as on HotSpot.
        assert machine.referent(machine[HOLDER]).length == 140 * KB
        assert machine.new(SPARE, BYTES, 140 * KB) and machine.pending() == [machine[HOLDER]]
        assert not machine.new(TARGET, BYTES, 140 * KB)

    outcome = run(collector, scenario)
    assert "Degenerated GC upgrading to Full GC" in outcome.log and titles(outcome)[-1] == "Pause Full"


def test_the_passive_mode_runs_no_cycle_beside_the_program():
    def scenario(machine):
        pair(machine)
        machine.churn(2000 * KB)
        assert machine.number(machine.get(machine[HOLDER])) == 7

    barriers = {"ShenandoahSATBBarrier": True, "ShenandoahLoadRefBarrier": True}
    outcome = run("shenandoah", scenario, ShenandoahGCMode=Mode.PASSIVE, **barriers)
    assert set(titles(outcome)) == {"Pause Degenerated GC (Outside of Cycle)", "Pause Full"}


# Generations


def cards(machine):
    slot = machine.slot(machine[HOLDER], 0)
    return card_for(slot, remembered.read_table).value, card_for(slot, remembered.write_table).value


def old_holder(machine):
    machine.new(HOLDER)
    machine.full()
    assert space(machine, machine[HOLDER]) == Space.OLD


@pytest.mark.parametrize("earlier_swaps", [0, 1])
def test_a_card_goes_from_the_write_table_to_the_read_table_and_back_while_its_target_is_young(earlier_swaps):
    def scenario(machine):
        old_holder(machine)
        for _ in range(earlier_swaps):
            machine.young()
        link(machine)
        seen = [cards(machine)]
        for step in (Step.SCAN_CARDS, Step.MARK):
            advance_to(machine, step)
            seen.append(cards(machine))
        for _ in range(4):
            machine.young()
        assert space(machine, raw(machine)) == Space.OLD and machine.number(raw(machine)) == 7
        return [*seen, cards(machine)]

    expected = [(CLEAN, DIRTY), (DIRTY, CLEAN), (CLEAN, DIRTY), (CLEAN, CLEAN)]
    assert run(GENERATIONAL, scenario, MaxTenuringThreshold=1).result == expected


def test_each_thread_gets_the_new_write_table():
    def scenario(machine):
        old_holder(machine)
        machine.young()
        assert [toy.mutators[number].card_table for number in range(2)] == [remembered.write_table] * 2

    run(GENERATIONAL, scenario)


def test_the_verifier_names_the_store_that_left_its_card_clean():
    def scenario(machine):
        old_holder(machine)
        machine.new(TARGET)
        machine.set(machine[HOLDER], 0, machine[TARGET], barriers=PRE, site=42)
        machine.young()

    fault = run(GENERATIONAL, scenario, status=70).fault
    assert (fault.kind, fault.site) == (FaultKind.CLEAN_CARD, 42)


@pytest.mark.parametrize("length", [10, 400, 3000], ids=["copied", "copied, with many cards", "in place"])
def test_promotion_dirties_the_cards_of_slots_with_young_targets(length):
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, length)
        machine.young()
        machine.fill(HOLDER, range(length - 1, length), 1)
        original = machine[HOLDER]
        machine.young()
        assert space(machine, machine[HOLDER]) == Space.OLD and (machine[HOLDER] == original) == (
            length > 500
        )
        assert space(machine, raw(machine, HOLDER, length - 1)) == Space.YOUNG
        machine.young()
        assert machine.count_intact(HOLDER) == 1

    run(GENERATIONAL, scenario, MaxTenuringThreshold=1, StressRelocation=True)


def test_young_cycles_run_during_the_old_marking_which_still_hears_of_each_overwritten_object():
    def scenario(machine):
        machine.new(SPARE, OBJECTS, 1)
        machine.fill(SPARE, range(1), 500)
        pair(machine)
        machine.set(machine[HOLDER], 1, machine[SPARE])
        machine[SPARE] = None
        machine.full()
        begin_old_marking(machine)
        advance_to(machine, Step.IDLE)
        machine[SPARE] = machine.get(machine[HOLDER])
        for number in range(4):  # Their overwritten objects are young, and their regions are used again.
            link(machine, number)
            advance_to(machine, Step.IDLE)
            assert old.step == OldStep.MARK
        advance_to(machine, OldStep.IDLE, old)
        assert [machine.number(each) for each in (machine[SPARE], raw(machine))] == [7, 3]

    run(GENERATIONAL, scenario)


@pytest.mark.parametrize("how", ["old marking", "global cycle"])
def test_a_dead_old_object_becomes_a_filler_so_that_no_card_scan_follows_its_slots(how):
    def scenario(machine):
        machine.new(SPARE, OBJECTS, 100)
        machine.new(HOLDER)
        machine.fill(SPARE, range(100), 3)
        machine.new(3, BYTES, 8 * KB)
        machine.set(machine[HOLDER], 0, machine[3])
        machine.full()
        dead, machine[HOLDER], machine[3] = machine[HOLDER], None, None
        if how == "old marking":
            begin_old_marking(machine)
            advance_to(machine, OldStep.IDLE, old)
        else:
            machine.collect(Request.SYSTEM_GC)
        assert region_of(dead.address).span == 1 and is_filler(dead)

    run(GENERATIONAL, scenario)


def test_a_mixed_cycle_moves_old_objects_and_updates_old_slots_on_clean_cards():
    def scenario(machine):
        machine.new(HOLDER, OBJECTS, 600)
        machine.fill(HOLDER, range(600), 2)
        machine.full()
        for index in range(600):
            if index % 4:
                machine.set(machine[HOLDER], index, None)
        for _ in range(2):  # A second marking finds what the first has freed to be in use again.
            before = raw(machine, HOLDER, 300)
            begin_old_marking(machine)
            advance_to(machine, OldStep.IDLE, old)
            has_candidates = not old.candidates.is_empty()
            machine.young()
            assert (raw(machine, HOLDER, 300) != before) == has_candidates and old.candidates.is_empty()
            assert machine.count_intact(HOLDER) == 300
            yield has_candidates

    assert run(GENERATIONAL, lambda machine: list(scenario(machine))).result[0]


def test_each_old_marking_frees_its_own_empty_regions():
    def scenario(machine):
        for _ in range(3):
            machine.new(HOLDER, BYTES, 8 * KB)
            machine.full()
            region, machine[HOLDER] = region_of(machine[HOLDER].address), None
            begin_old_marking(machine)
            advance_to(machine, OldStep.IDLE, old)
            assert region.span == 0

    run(GENERATIONAL, scenario)


# The log


def test_a_cycle_logs_each_of_its_steps():
    def scenario(machine):
        pair(machine)
        machine.collect(Request.SYSTEM_GC)

    assert shapes(run("shenandoah", scenario).log, "gc") == [
        "Using Shenandoah",
        "Trigger: Explicit GC request (System.gc())",
        "GC(N) Pause Init Mark Nms",
        "GC(N) Concurrent marking Nms",
        "GC(N) Pause Final Mark Nms",
        "GC(N) Concurrent cleanup NM->NM(NM) Nms",
        "GC(N) Concurrent evacuation Nms",
        "GC(N) Pause Init Update Refs Nms",
        "GC(N) Concurrent update references Nms",
        "GC(N) Pause Final Update Refs Nms",
        "GC(N) Concurrent cleanup NM->NM(NM) Nms",
        "GC(N) Concurrent reset after collect Nms",
    ]


@both
def test_no_phase_begins_before_the_end_of_its_pause(collector):
    def scenario(machine):
        pair(machine)
        machine.collect(Request.SYSTEM_GC)
        return [phase.start_ns for phase in recorded_phases()]

    outcome = run(collector, scenario)
    ends = [pause.start_ns + pause.duration_ns for pause in outcome.pauses]
    starts = [outcome.result[number] for number in (0, 1, 3, 4)]
    assert all(end <= start for end, start in zip(ends, starts, strict=True))


def test_a_cycle_whose_garbage_lies_in_empty_regions_moves_nothing():
    def scenario(machine):
        pair(machine)
        machine.churn(64 * KB)
        original = machine[HOLDER]
        machine.young()
        assert machine[HOLDER] == original

    outcome = run("shenandoah", scenario, ShenandoahImmediateThreshold=70)
    assert titles(outcome) == ["Pause Init Mark", "Pause Final Mark"]


def test_an_old_marking_has_the_number_of_the_young_cycle_that_began_it():
    def scenario(machine):
        old_holder(machine)
        begin_old_marking(machine)
        machine.young()
        while not machine.is_idle():
            machine.advance(KB)

    found = re.findall(r"GC\((\d)\) (Pause \w+ Mark \(\w+\)) \d", run(GENERATIONAL, scenario).log)
    assert found == [
        ("1", "Pause Init Mark (Young)"),
        ("1", "Pause Final Mark (Young)"),
        ("2", "Pause Init Mark (Young)"),
        ("2", "Pause Final Mark (Young)"),
        ("1", "Pause Final Mark (Old)"),
    ]
