"""Compare-and-swap of a coloured slot, for both ZGCs."""

from minijvm.gc.interface import access
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, decode, encode
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, Order, inline


@inline
def compare_and_swap(mutator: Mutator, slot: Address, expected: ObjectRef, target: ObjectRef) -> bool:
    """Store the target if the slot refers to the expected object, whatever its colour. Say whether it did."""
    access.load(mutator, slot)  # It heals the slot. An old address would differ from the expected one.
    step("swap")
    found = slot.load_word_atomic(Order.SEQUENTIAL)  # If the swap fails here, this is its volatile load.
    while decode(found) == expected:
        witness = slot.compare_and_swap_word(found, encode(target), Order.SEQUENTIAL)
        if witness == found:
            return True
        found = witness  # Perhaps a marker has only changed the colour.
    return False
