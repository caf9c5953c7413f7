"""Shenandoah's barriers: the load-reference barrier, G1's SATB barrier and, with generations, a card mark.

Invariant: while objects move, the program holds no reference into the collection set. A slot may still hold
one, so each load tests what it has read. The program therefore reads and writes only an object's new copy,
and neither `==` nor a field of primitive type needs a barrier.
"""

from minijvm.gc.barriers import satb
from minijvm.gc.build import BUILD
from minijvm.gc.cards import DIRTY, card_for, set_cards
from minijvm.gc.interface.slots import copy_slots
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot, swap_slot
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, Order, entry, inline, slow_path, unlikely


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    step("load")
    target = load_slot(slot)
    if BUILD.has_load_barrier:
        step("objects moving?")
        if unlikely(evacuation.has_forwarded):
            step("in collection set?")
            if unlikely(evacuation.is_chosen(target)):
                return load_slow(mutator, slot, target)
    return target


@slow_path
def load_slow(mutator: Mutator, slot: Address, original: ObjectRef) -> ObjectRef:
    """Give the object's copy, and make that if nobody has. Heal the slot, so that the next load is fast."""
    step("forwarded?")
    copy = evacuation.copy_of(original)
    if copy.is_null():
        step("copy")
        copy = evacuate(mutator, original)
    step("heal")
    swap_slot(slot, original, copy, Order.RELAXED)  # A plain store could undo another thread's store.
    return copy


@entry
def evacuate(mutator: Mutator, original: ObjectRef) -> ObjectRef:
    return evacuation.move_for_barrier(mutator, original)


@inline
def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    """Heal the source before `arraycopy`. Its target may be a new array, which nobody would update."""
    if BUILD.has_load_barrier and evacuation.has_forwarded:
        for offset in range(0, end - start, SLOT_BYTES):
            load(mutator, source + offset)
    copy_slots(start, end, source)


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    if BUILD.has_pre_write:
        satb.pre_write(mutator, slot)


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """Mark the slot's card in the *write* table. `remembered.py` says why there are two."""
    step("find card")
    card = card_for(slot, mutator.card_table)
    if BUILD.conditional_card_mark:
        step("dirty?")
        if card.value == DIRTY:
            return
    step("mark")
    card.value = DIRTY


@inline
def post_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    step("mark")
    set_cards(start, end, DIRTY, mutator.card_table)
