"""Lab 13: Shenandoah's load barrier. handout.md explains the task."""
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
    """The program loads a reference from `slot`. Return the object that it must use."""
    return load_slot(slot)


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
