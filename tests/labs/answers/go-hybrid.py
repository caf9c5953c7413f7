from minijvm.gc.go.barrier import shade
from minijvm.gc.interface.slots import copy_slots
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, Root, load_slot, store_slot  # noqa: F401
from minijvm.lowlevel import Address


def grey(mutator: Mutator, it: ObjectRef) -> None:
    if mutator.is_marking and not it.is_null():
        shade(mutator, it)


def grey_all(mutator: Mutator, first: Address, size: int) -> None:
    for offset in range(0, size, SLOT_BYTES):
        grey(mutator, load_slot(first + offset))


def pre_write(mutator: Mutator, slot: Address) -> None:
    grey(mutator, load_slot(slot))


def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    grey(mutator, target)  # The new one.


def store_static(mutator: Mutator, root: Root, target: ObjectRef) -> None:
    grey(mutator, target)
    root.target = target


def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    grey_all(mutator, start, end - start)


def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    grey_all(mutator, source, end - start)
    copy_slots(start, end, source)
