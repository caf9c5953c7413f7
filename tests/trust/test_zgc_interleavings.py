"""ZGC's real barriers, forwarding table, marker and remembered set, in every order.

Only the memory under them is a stand-in: each word of the heap, a table or a bitmap is a place of the model.
"""

from types import SimpleNamespace

import pytest

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.regions import Space, index_of
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface import access
from minijvm.gc.objects import ObjectRef, decode, encode, store_slot, swap_slot
from minijvm.gc.zgc import (
    atomics,
    colours,
    forwarding,
    generations,
    load_barrier,
    remembered,
    single,
    single_barrier,
    store_barrier,
)
from minijvm.gc.zgc.colours import MARKED_0, MARKED_1, REMAPPED, REMAPPED_YOUNG, REMEMBERED
from minijvm.lowlevel import Address, Order
from trust.accesses import load, store
from trust.heap_words import (
    BYSTANDER,
    COPY,
    HEADER,
    ORIGINAL,
    OTHER_SLOT,
    PAGE,
    RUBBISH,
    SLOT,
    copying_threads,
    swap_in_two_steps,
    word,
)
from trust.stand_ins import Shared, nothing

TABLE, BITMAPS = Address(1 << 20), (Address(1 << 40), Address(1 << 41))


def coloured(target, colour):
    return int(target.address) << 16 | colour


def set_colours(check, change):
    masks = SimpleNamespace(good=0)
    change(masks)
    check.replace(colours, single, single_barrier, load_barrier, store_barrier, generations, colours=masks)


# One generation: ORIGINAL lies in the relocation set, and has a header and one field.


def one_generation(check, good):
    """Gives the relocation set, and two threads that each have room for one copy."""
    check.replace(BUILD, collector="zgc-single")
    set_colours(check, lambda masks: colours.Colours.choose(masks, good))
    table = Shared("table", forwarding.ForwardingTable, address=TABLE, mask=1, is_null=lambda: False)
    by_page = dict.fromkeys(range(index_of(HEAP_BOTTOM), index_of(HEAP_BOTTOM) + 5), ObjectRef.null())
    chosen = Shared("set", forwarding.RelocationSet, by_page=by_page | {index_of(ORIGINAL.address): table})

    check.replace(single_barrier, relocation_set=chosen)
    check.replace(single, marking=SimpleNamespace(mark=nothing))
    return chosen, *copying_threads(check)


def with_a_stale_slot():
    store(word(SLOT), coloured(ORIGINAL, MARKED_0))
    store(word(ORIGINAL.address), HEADER)
    store(word(ORIGINAL.address + 8), 1)


def split_object(check):
    """Two threads load one stale slot. One writes to the object, and the other must find the same object."""
    _, first, second = one_generation(check, REMAPPED)

    def writer():
        found = single_barrier.load(first, SLOT)
        (found.address + 8).store_word(2)
        store("first", found)

    def reader():
        found = single_barrier.load(second, SLOT)
        store("second", found)
        assert (found.address + 8).load_word() in (1, 2), "the copy is half made"

    def has_one_copy():
        copy = load("first")
        is_same = copy == load("second") == decode(SLOT.load_word()) != ORIGINAL
        return is_same and (copy.address.load_word(), (copy.address + 8).load_word()) == (HEADER, 2)

    return check.find_violation(with_a_stale_slot, [writer, reader], has_one_copy)


def test_threads_that_race_to_copy_agree_on_one_copy(check):
    assert split_object(check) is None


def test_without_the_atomic_insertion_an_object_is_split(check):
    check.replace(Address, compare_and_swap_word=swap_in_two_steps)
    steps = split_object(check)
    assert {"writer", "reader"} == {step.split(":")[0] for step in steps if "store word 0x1000" in step}


def copy_of_rubbish(check, has_second_look=True):
    """The collector moves the object and its page is used again at once, while a barrier is copying it."""
    chosen, program, collector = one_generation(check, REMAPPED)
    if not has_second_look:
        vars(chosen)["copy_of"] = lambda _: ObjectRef.null()

    def barrier():
        store("found", single_barrier.load(program, SLOT))

    def use_again(_):
        ORIGINAL.address.store_word(RUBBISH << 32)
        (ORIGINAL.address + 8).store_word(RUBBISH)

    def relocate():
        chosen.forward(collector.state, ORIGINAL)
        chosen.after_region(None)

    vars(chosen)["free_region"] = use_again

    def is_intact():
        copy = load("found").address
        return (copy.load_word(), (copy + 8).load_word()) == (HEADER, 1)

    return check.find_violation(with_a_stale_slot, [barrier, relocate], is_intact)


def test_a_page_may_be_used_again_while_a_barrier_copies_from_it(check):
    assert copy_of_rubbish(check) is None


def test_without_the_second_look_at_the_table_a_barrier_takes_rubbish_for_a_header(check):
    assert "rubbish is taken for a header" in copy_of_rubbish(check, has_second_look=False)[-1]


def undone_store(check, healer):
    _, first, _ = one_generation(check, REMAPPED if healer == "barrier" else MARKED_1)

    def heal():
        if healer == "barrier":
            single_barrier.load(first, SLOT)
        else:
            single.HeapMarker.shade(None, SLOT)

    def program():
        store_slot(SLOT, BYSTANDER)

    return check.find_violation(
        with_a_stale_slot, [heal, program], lambda: decode(SLOT.load_word()) == BYSTANDER
    )


@pytest.mark.parametrize("healer", ["barrier", "marker"])
def test_healing_undoes_a_store_only_if_it_is_not_atomic(check, healer):
    assert undone_store(check, healer) is None
    check.replace(Address, compare_and_swap_word=swap_in_two_steps)
    assert undone_store(check, healer)


def false_failure(check, swap=atomics.compare_and_swap):
    """A thread holds the object's copy, and swaps it out of a slot that another thread is healing."""
    _, first, second = one_generation(check, REMAPPED)

    def set_up():
        with_a_stale_slot()
        store(word(OTHER_SLOT), coloured(ORIGINAL, MARKED_0))

    def program():
        expected = single_barrier.load(first, OTHER_SLOT)
        store("result", swap(first, SLOT, expected, BYSTANDER))

    def other():
        single_barrier.load(second, SLOT)

    def has_swapped():
        return load("result") and decode(SLOT.load_word()) == BYSTANDER

    return check.find_violation(set_up, [program, other], has_swapped)


def test_a_swap_succeeds_while_its_object_moves_but_not_without_its_load_barrier(check):
    assert false_failure(check) is None
    check.replace(access, load=nothing)
    assert false_failure(check)[-1] == "the result is wrong"


# Two generations: the first page is old, and the others are young. A young marking has just begun.


class Words:
    """Stands for an `Array[int]`."""

    def __init__(self, address):
        self.address = address

    def __getitem__(self, index):
        return (self.address + 8 * index).load_word()

    def __setitem__(self, index, bits):
        (self.address + 8 * index).store_word(bits)


def two_generations(check, bitmaps=BITMAPS):
    """Gives the remembered set, two threads whose store barriers have no buffer, and a stale colour."""
    check.replace(BUILD, collector="zgc")
    stale = colours.FIRST_OF_EACH_PAIR & 0xFF30
    set_colours(check, lambda masks: colours.Colours.flip(masks, stale ^ colours.MARKED_YOUNG ^ REMEMBERED))
    current, previous = (
        Shared("", remembered.SlotSet, words=Words(at), has_slots=Words(at + (1 << 36)), UNIT=8)
        for at in bitmaps
    )
    sets = SimpleNamespace(current=current, previous=previous)

    def space_of(address):
        return Space.FREE if address.is_null() else Space.OLD if address < ORIGINAL.address else Space.YOUNG

    def thread(name):
        buffer = Shared(name, stores=[Shared(f"{name} store")])
        return SimpleNamespace(state=buffer, is_marking=False)

    check.replace(store_barrier, generations, remembered, remembered=sets)
    check.replace(store_barrier, generations, load_barrier, space_of=space_of)
    check.replace(store_barrier, ZThread=SimpleNamespace(at=lambda state: state), BUFFER_ENTRIES=1)
    check.replace(generations, marking=SimpleNamespace(mark=nothing), regions=SimpleNamespace(high_water=1))
    return sets, thread("first"), thread("second"), stale


def writer(mutator, slot):
    def program():
        store_barrier.pre_write(mutator, slot)
        store_slot(slot, BYSTANDER)

    return program


def forgotten_slot(check, slot, bitmaps=BITMAPS):
    """The marker scans SLOT, which holds null, while the program stores a young object there or beside it."""
    sets, first, _, stale = two_generations(check, bitmaps)
    cycle = Shared("cycle", generations.YoungCycle)

    def set_up():
        SLOT.store_word(stale)
        OTHER_SLOT.store_word(REMEMBERED)
        sets.previous.add(SLOT)
        cycle.scanned_to = HEAP_BOTTOM

    def scan():
        cycle.scan_remembered(PAGE)

    def is_remembered():
        is_found = sets.current.contains(slot) and sets.current.has_slots[index_of(slot)]
        return is_found and decode(slot.load_word()) == BYSTANDER

    return check.find_violation(set_up, [writer(first, slot), scan], is_remembered)


@pytest.mark.parametrize("slot", [SLOT, OTHER_SLOT], ids=["same slot", "same word"])
def test_the_scan_loses_a_store_only_if_there_are_not_two_bitmaps_to_swap(check, slot):
    assert forgotten_slot(check, slot) is None
    assert forgotten_slot(check, slot, bitmaps=(BITMAPS[0], BITMAPS[0]))


def lost_bit(check):
    sets, first, second, _ = two_generations(check)

    def set_up():
        SLOT.store_word(REMEMBERED)
        OTHER_SLOT.store_word(REMEMBERED)

    def has_both():
        return sets.current.contains(SLOT) and sets.current.contains(OTHER_SLOT)

    return check.find_violation(set_up, [writer(first, SLOT), writer(second, OTHER_SLOT)], has_both)


def test_two_threads_set_bits_of_one_word_only_if_that_is_atomic(check):
    assert lost_bit(check) is None
    check.replace(Address, fetch_and_or_word=lambda at, bits, _: at.store_word(at.load_word() | bits))
    assert lost_bit(check)


def store_missed_in_promotion(check, adopt_slot):
    """A slot of zeros has just become old, and the program stores into it while the collector adopts it."""
    sets, first, _, _ = two_generations(check)

    def adopt():
        adopt_slot(SLOT)

    return check.find_violation(nothing, [writer(first, SLOT), adopt], lambda: sets.current.contains(SLOT))


def test_a_promoted_null_must_be_remembered_as_well_as_coloured(check):
    def only_colour(slot):
        if slot.compare_and_swap_word(0, REMEMBERED, Order.RELAXED) & REMAPPED_YOUNG:
            remembered.remembered.current.add(slot)

    assert store_missed_in_promotion(check, remembered.adopt_slot) is None
    assert store_missed_in_promotion(check, only_colour)


def failure_by_colour(check, swap):
    """The marker changes a slot's colour, and not its address, while the program swaps its value."""
    _, first, _, _ = two_generations(check)
    marker = SimpleNamespace(pair=colours.MARKED_OLD)

    def set_up():
        SLOT.store_word(encode(COPY) ^ colours.MARKED_OLD)

    def program():
        store("result", swap(first, SLOT, COPY, BYSTANDER))

    def mark():
        generations.GenerationMarker.shade(marker, SLOT)

    return check.find_violation(set_up, [program, mark], lambda: load("result"))


def test_a_swap_that_compared_colours_would_fail_falsely(check):
    assert failure_by_colour(check, atomics.compare_and_swap) is None
    assert failure_by_colour(check, lambda _, *arguments: swap_slot(*arguments))
