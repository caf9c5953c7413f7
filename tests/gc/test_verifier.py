"""Break each invariant, and see the verifier object."""

import pytest

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.cards import CLEAN, DIRTY, card_for
from minijvm.gc.flags import flags
from minijvm.gc.interface.generational import Space
from minijvm.gc.objects import ObjectRef, store_slot
from minijvm.gc.observe.faults import FaultKind, Moment
from minijvm.platform.addresses import HEAP_START

from .toy_vm import COLLECTORS, G1S, POST, PRE, run


def store_without_post_barrier(machine):
    machine.new(0)
    machine.full()
    machine.new(1)
    machine.set(machine[0], 0, machine[0], site=41)
    card_for(machine[0].address).value = CLEAN
    machine.set(machine[0], 1, machine[1], barriers=PRE, site=42)
    machine[1] = None


@pytest.mark.parametrize("collector", COLLECTORS)
def test_a_missing_post_write_barrier_is_traced_to_its_store(collector):
    def scenario(machine):
        store_without_post_barrier(machine)
        machine.young()

    fault = run(collector, scenario, status=70).fault
    assert (fault.kind, fault.collection, fault.moment) == (FaultKind.CLEAN_CARD, 1, Moment.BEFORE)
    assert (fault.holder, fault.slot, fault.card_value, fault.site) == (
        HEAP_START,
        HEAP_START + 12,
        CLEAN,
        42,
    )
    assert (fault.holder_space, fault.target_space) == (Space.OLD, Space.EDEN)


@pytest.mark.parametrize("collector", COLLECTORS)
def test_left_unchecked_the_object_is_lost_and_the_slot_dangles(collector):
    def scenario(machine):
        store_without_post_barrier(machine)
        flags.VerifyBeforeGC = False
        machine.young()

    fault = run(collector, scenario, status=70).fault
    assert (fault.kind, fault.moment, fault.site) == (FaultKind.NOT_AN_OBJECT, Moment.AFTER, 42)


def test_under_g1_a_dirty_card_must_also_be_queued():
    def scenario(machine):
        store_without_post_barrier(machine)
        card_for(machine[0].address).value = DIRTY
        machine.young()

    assert run("g1", scenario, status=70).fault.kind == FaultKind.CARD_NOT_QUEUED


@pytest.mark.parametrize("collector", G1S)
@pytest.mark.parametrize("barriers", [POST, PRE | POST])
def test_without_the_pre_write_barrier_marking_misses_an_object(collector, barriers):
    def scenario(machine):
        for root in range(3):
            machine.new(root)
        for root in range(2):
            machine.set(machine[root], 0, machine[root + 1], site=10)
        machine[1] = machine[2] = None
        machine.full()
        machine.start_or_finish_cycle()
        machine[1] = machine.get(machine.get(machine[0]))  # The store below cuts the path above this one.
        machine.set(machine[0], 0, None, barriers, site=42)
        machine.start_or_finish_cycle()

    fault = run(collector, scenario, status=None if barriers & PRE else 70, Deterministic=True).fault
    if not barriers & PRE:
        assert (fault.kind, fault.title, fault.site) == (FaultKind.NOT_MARKED, "Pause Remark", 42)


def point_into_an_object(machine):
    store_slot(machine.slot(machine[0], 0), ObjectRef.at(machine[0].address + 8))


def point_past_the_heap(machine):
    machine[1] = ObjectRef.at(machine[0].address + (1 << 30))


def overwrite_a_header(machine):
    machine[0].address.store_word(-1)


def unmap_a_slot(machine):
    slot_map.remove_range(machine[0].address, machine[0].address + 12)


def map_a_header(machine):
    slot_map.add(machine[0].address)


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (point_into_an_object, FaultKind.NOT_AN_OBJECT),
        (point_past_the_heap, FaultKind.NOT_AN_OBJECT),
        (overwrite_a_header, FaultKind.BAD_HEADER),
        (unmap_a_slot, FaultKind.WRONG_SLOT_MAP),
        (map_a_header, FaultKind.WRONG_SLOT_MAP),
    ],
)
def test_a_damaged_heap_is_found(damage, kind):
    def scenario(machine):
        machine.new(0)
        machine.full()
        damage(machine)
        machine.young()

    assert run("serial", scenario, status=70).fault.kind == kind


@pytest.mark.parametrize("collector", COLLECTORS)
def test_freed_memory_is_poisoned(collector):
    def scenario(machine):
        for collect in (machine.young, machine.full):
            machine.new(0)
            place = machine[0].address
            collect()
            assert place.load_u32() == (place + 20).load_u32() == 0xDDDDDDDD

    run(collector, scenario)
