from minijvm.gc.barriers.satb import hand_over_overwritten
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot
from minijvm.lowlevel import Address, inline


def log(mutator: Mutator, it: ObjectRef) -> None:
    if mutator.is_marking and not it.is_null():
        if mutator.overwritten.is_full():
            hand_over_overwritten(mutator)
        mutator.overwritten.push(it.address)


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    log(mutator, load_slot(slot))


@inline
def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    for offset in range(0, end - start, SLOT_BYTES):
        pre_write(mutator, start + offset)


@inline
def on_weak_read(mutator: Mutator, referent: ObjectRef) -> None:
    log(mutator, referent)
