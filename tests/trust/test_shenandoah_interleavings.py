"""Shenandoah's real barriers, evacuation, updating and card scan, in every order."""

from types import SimpleNamespace

import pytest

from minijvm.gc.build import BUILD
from minijvm.gc.cards import CLEAN, DIRTY
from minijvm.gc.concurrent import relocation
from minijvm.gc.concurrent.regions import Space, index_of
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface import access
from minijvm.gc.objects import ObjectRef, load_slot, store_slot
from minijvm.gc.shenandoah import barriers, remembered, updating
from minijvm.gc.shenandoah.evacuation import Evacuation
from minijvm.lowlevel import Address, Order
from trust.accesses import load, store
from trust.heap_words import (
    BYSTANDER,
    HEADER,
    ORIGINAL,
    OTHER_SLOT,
    SLOT,
    copying_threads,
    swap_in_two_steps,
)
from trust.stand_ins import Shared, anything, nothing


def evacuating(check):
    """Puts ORIGINAL into the collection set. Gives that, and two threads."""
    regions = range(index_of(HEAP_BOTTOM), index_of(BYSTANDER.address) + 1)
    collection_set = {index: index == index_of(ORIGINAL.address) for index in regions}
    evacuation = Shared("set", Evacuation, has_forwarded=True, collection_set=collection_set)
    check.replace(BUILD, collector="shenandoah", has_load_barrier=True)
    check.replace(barriers, updating, evacuation=evacuation)
    return evacuation, *copying_threads(check)


def with_stale_slots():
    store_slot(SLOT, ORIGINAL)
    store_slot(OTHER_SLOT, ORIGINAL)
    ORIGINAL.address.store_word(HEADER)
    (ORIGINAL.address + 8).store_word(1)


def split_object(check, rival):
    """A thread loads a stale slot and writes to the object, while another thread copies it too."""
    evacuation, first, second = evacuating(check)

    def writer():
        found = barriers.load(first, SLOT)
        (found.address + 8).store_word(2)
        store("first", found)

    def copier():
        is_barrier = rival == "barrier"
        found = (
            barriers.load(second, OTHER_SLOT) if is_barrier else evacuation.forward(second.state, ORIGINAL)
        )
        store("second", found)
        assert (found.address + 8).load_word() in (1, 2), "the copy is half made"

    def has_one_copy():
        copy = load("first")
        is_same = copy == load("second") == load_slot(SLOT) == evacuation.copy_of(ORIGINAL)
        is_whole = (copy.address.load_word(), (copy.address + 8).load_word()) == (HEADER, 2)
        return is_same and is_whole

    return check.find_violation(with_stale_slots, [writer, copier], has_one_copy)


@pytest.mark.parametrize("rival", ["barrier", "collector"])
def test_threads_that_race_to_copy_agree_on_one_copy_only_if_forwarding_is_atomic(check, rival):
    assert split_object(check, rival) is None
    check.replace(Address, compare_and_swap_word=swap_in_two_steps)
    assert split_object(check, rival)


def test_forwarding_before_the_copy_is_complete_loses_a_write(check):
    def publish_first(self, copier, original):
        copy = ObjectRef.at(copier.take(16, Space.YOUNG))
        winner = self.publish(original, HEADER, copy)
        if winner == copy:
            copy.address.store_word(HEADER)
            (copy.address + 8).store_word((original.address + 8).load_word())
        return winner

    check.replace(Evacuation, forward=publish_first)
    assert split_object(check, "collector")


def half_made_copy_in_slot(check):
    """A thread stores the copy that its barrier has made, and another loads it with no slow path."""
    _, first, _ = evacuating(check)

    def writer():
        store_slot(BYSTANDER.address, barriers.load(first, SLOT))

    def reader():
        found = load_slot(BYSTANDER.address)
        assert found.is_null() or (found.address + 8).load_word() == 1

    return check.find_violation(with_stale_slots, [writer, reader], anything)


def test_a_copy_is_whole_in_any_slot_but_a_releasing_swap_would_not_see_to_that(check):
    assert half_made_copy_in_slot(check) is None
    swap = Address.compare_and_swap_word
    check.replace(relocation, fence_store_store=nothing)
    check.replace(Address, compare_and_swap_word=lambda *given: swap(*given[:3], Order.SEQUENTIAL))
    assert bool(half_made_copy_in_slot(check)) == check.model.is_weakly_ordered


def undone_store(check, healer):
    evacuation, first, _ = evacuating(check)

    def heal():
        if healer == "barrier":
            barriers.load(first, SLOT)
        else:
            evacuation.forward(first.state, ORIGINAL)
            updating.update(SLOT)

    def program():
        store_slot(SLOT, BYSTANDER)

    return check.find_violation(with_stale_slots, [heal, program], lambda: load_slot(SLOT) == BYSTANDER)


@pytest.mark.parametrize("healer", ["barrier", "updater"])
def test_healing_undoes_a_store_only_if_it_is_not_atomic(check, healer):
    assert undone_store(check, healer) is None
    check.replace(Address, compare_and_swap_u32=swap_in_two_steps)
    assert undone_store(check, healer)


def false_failure(check):
    """A thread holds the object's copy, and swaps it out of a slot that the collector is updating."""
    evacuation, first, second = evacuating(check)

    def program():
        expected = barriers.load(first, OTHER_SLOT)
        store("result", access.compare_and_swap(first, SLOT, expected, BYSTANDER))

    def collector():
        evacuation.forward(second.state, ORIGINAL)
        updating.update(SLOT)

    def has_swapped():
        return load("result") and load_slot(SLOT) == BYSTANDER

    return check.find_violation(with_stale_slots, [program, collector], has_swapped)


def test_a_swap_succeeds_while_its_object_moves_but_not_if_it_skips_healing(check):
    assert false_failure(check) is None
    check.replace(access, heal=nothing)
    assert false_failure(check)[-1] == "the result is wrong"


def lost_card(check, read_table, write_table):
    """The collector scans a dirty card whose slot holds null, as the program stores a young object there."""

    def card_for(_, table):
        return Shared(table, start=SLOT)

    def space_of(address):
        return Space.YOUNG if address == BYSTANDER.address else Space.FREE

    def dirty_cards(table, _):
        return [card_for(SLOT, table)]

    check.replace(BUILD, collector="shenandoah-generational", conditional_card_mark=True)
    check.replace(barriers, remembered, card_for=card_for)
    check.replace(remembered, space_of=space_of, marking=SimpleNamespace(mark=nothing))
    check.replace(remembered, slot_map=SimpleNamespace(slots_referring_above=lambda *_: [SLOT]))
    tables = {"read_table": read_table, "write_table": write_table}
    cards = Shared("set", remembered.RememberedSet, next_dirty_cards=dirty_cards, **tables)

    def set_up():
        card_for(SLOT, write_table).value = CLEAN
        card_for(SLOT, read_table).value = DIRTY

    def program():
        store_slot(SLOT, BYSTANDER)
        barriers.post_write(SimpleNamespace(card_table=write_table), SLOT, BYSTANDER)

    def scan():
        cards.scan_a_slice(1)

    return check.find_violation(set_up, [program, scan], lambda: cards.covers(SLOT))


def test_the_scan_loses_a_card_only_if_there_are_not_two_tables_to_swap(check):
    assert lost_card(check, "first", "second") is None
    assert lost_card(check, "first", "first")
