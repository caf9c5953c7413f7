"""Solved from the handout. It does the copying itself, where the VM's barrier calls the collector."""
# ruff: noqa: F401

from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.regions import Space
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import FORWARDED, Descriptor, ObjectRef, load_slot, store_slot, swap_slot
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    target = load_slot(slot)
    if not evacuation.has_forwarded:
        return target
    if not evacuation.is_chosen(target):
        return target
    copy = ObjectRef.at(copy_of(mutator, target))
    swap_slot(slot, target, copy)
    return copy


def copy_of(mutator: Mutator, original: ObjectRef) -> Address:
    header = original.address.load_word_atomic()
    if header & FORWARDED:
        return Address(header - FORWARDED)
    size = size_from(header, original)
    room = take_room(mutator, size)
    room.copy_from(original.address, size)
    found = original.address.compare_and_swap_word(header, int(room) | FORWARDED)
    if found == header:
        return room
    give_back(mutator, room)
    return Address(found - FORWARDED)


# These three are finished. Call them from your code.


def size_from(header: int, original: ObjectRef) -> int:
    """Give the object's size in bytes, from a header that you have read and that is not forwarded."""
    descriptor = Descriptor.at(Address(header >> 32))
    return descriptor.size_for(original.length if descriptor.is_array() else 0)


def take_room(mutator: Mutator, size: int) -> Address:
    """Give room for a copy, outside the collection set. No other thread knows of this room."""
    room = Copier.at(mutator.state).take(size, Space.YOUNG)
    assert not room.is_null(), "there is no room for a copy: is the size right, and is each copy needed?"
    return room


def give_back(mutator: Mutator, room: Address) -> None:
    """Undo this thread's latest `take_room`."""
    Copier.at(mutator.state).undo(room, Space.YOUNG)
