"""Each way to use a reference in the heap: the plan's function for it, or else the default.

The defaults are built on `load` and `store`, so a plan that has a load barrier gets it in `arraycopy`,
`clone`, the atomics and `Reference.get` too. The compiler puts the write barriers around these functions.
"""

from collections.abc import Iterator

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import (
    HEADER_BYTES,
    SLOT_BYTES,
    ObjectRef,
    exchange_slot,
    load_slot,
    store_slot,
    swap_slot,
)
from minijvm.lowlevel import Address, Order, inline, noinline, unsigned_below


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    return load_plainly(mutator, slot) if CHOSEN.plan.load is None else CHOSEN.plan.load(mutator, slot)


@inline
def load_plainly(mutator: Mutator, slot: Address) -> ObjectRef:
    return load_slot(slot)


@inline
def store(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    if CHOSEN.plan.store is None:
        store_slot(slot, target)
    else:
        CHOSEN.plan.store(mutator, slot, target)


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    if CHOSEN.plan.pre_write is not None:
        CHOSEN.plan.pre_write(mutator, slot)


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    if CHOSEN.plan.post_write is not None:
        CHOSEN.plan.post_write(mutator, slot, target)


# The atomic operations. Java orders them as it does volatile accesses.


@inline
def compare_and_swap(mutator: Mutator, slot: Address, expected: ObjectRef, target: ObjectRef) -> bool:
    if CHOSEN.plan.compare_and_swap is not None:
        return CHOSEN.plan.compare_and_swap(mutator, slot, expected, target)
    heal(mutator, slot)
    return swap_slot(slot, expected, target, Order.SEQUENTIAL)


@inline
def exchange(mutator: Mutator, slot: Address, target: ObjectRef) -> ObjectRef:
    if CHOSEN.plan.exchange is not None:
        return CHOSEN.plan.exchange(mutator, slot, target)
    heal(mutator, slot)
    return exchange_slot(slot, target, Order.SEQUENTIAL)


@inline
def heal(mutator: Mutator, slot: Address) -> None:
    """Let the load barrier correct the slot. An old address there would differ from the program's new one."""
    if CHOSEN.plan.load is not None:
        load(mutator, slot)


# The referent of a Reference.


@inline
def load_referent(mutator: Mutator, slot: Address) -> ObjectRef:
    if CHOSEN.plan.load_referent is not None:
        return CHOSEN.plan.load_referent(mutator, slot)
    referent = load(mutator, slot)
    if CHOSEN.plan.on_weak_read is not None:
        CHOSEN.plan.on_weak_read(mutator, referent)
    return referent


@inline
def refers_to(mutator: Mutator, slot: Address, target: ObjectRef) -> bool:
    """Compare a referent. The program never gets it, so this should not keep it alive."""
    if CHOSEN.plan.refers_to is not None:
        return CHOSEN.plan.refers_to(mutator, slot, target)
    return load(mutator, slot) == target


# Many slots at once. Plain slots are copied as bytes instead.


@noinline
def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    """Fill the slots from `start` up to `end` from those at `source`. The two ranges may overlap."""
    if CHOSEN.plan.copy is not None:
        CHOSEN.plan.copy(mutator, start, end, source)
    else:
        for offset in offsets_for_copy(start, end, source):
            store(mutator, start + offset, load(mutator, source + offset))


def offsets_for_copy(start: Address, end: Address, source: Address) -> Iterator[int]:
    """Give each slot's offset, in an order that overwrites nothing which is still to be read."""
    size = end - start
    goes_down = unsigned_below(start - source, size)
    for offset in range(0, size, SLOT_BYTES):
        yield size - SLOT_BYTES - offset if goes_down else offset


@noinline
def pre_write_each(mutator: Mutator, start: Address, end: Address) -> None:
    for offset in range(0, end - start, SLOT_BYTES):
        pre_write(mutator, start + offset)


@noinline
def post_write_each(mutator: Mutator, start: Address, end: Address) -> None:
    for offset in range(0, end - start, SLOT_BYTES):
        post_write(mutator, start + offset, load_slot(start + offset))


@noinline
def clone(mutator: Mutator, new: ObjectRef, original: ObjectRef) -> None:
    """Copy every field to a new instance, and give each reference among them all of its barriers."""
    size = original.size() - HEADER_BYTES
    for slot in new.slots():  # First, because the pre-write barrier must find what a new object holds.
        pre_write(mutator, slot)
    (new.address + HEADER_BYTES).copy_from(original.address + HEADER_BYTES, size)
    for slot in new.slots():
        target = load(mutator, original.address + (slot - new.address))
        store(mutator, slot, target)
        post_write(mutator, slot, target)
