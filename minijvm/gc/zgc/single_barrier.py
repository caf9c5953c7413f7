"""The load barrier of ZGC with one generation, as in JDK 21. There is no store barrier.

Invariant: the program holds only *good* references. While marking runs, a good reference leads to an object
that is marked or queued. While relocation runs, it leads to an object's new place. So whatever the program
stores is good too, and it can neither hide an object from the marker nor write to an old copy.
"""

from minijvm.gc.barriers.satb import keep_alive
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, decode
from minijvm.gc.steps import step
from minijvm.gc.zgc.colours import REMAPPED, colours, heal
from minijvm.gc.zgc.forwarding import RelocationSet
from minijvm.lowlevel import Address, entry, inline, slow_path, static, unlikely

relocation_set = static(RelocationSet)


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    step("bad colour?")
    bits = slot.load_word_unordered()
    if unlikely(bits & colours.load_bad != 0):
        return load_slow(mutator, slot, bits)
    return decode(bits)


@slow_path
def load_slow(mutator: Mutator, slot: Address, bits: int) -> ObjectRef:
    step("relocation set?")
    target = decode(bits)
    if may_have_moved(bits):
        step("relocate")
        target = relocate(mutator, target)
    step("marking?")
    if mutator.is_marking and target.is_in_heap():
        step("mark")
        keep_alive(mutator, target)
    step("heal")
    heal(slot, bits, target.address, good_colour_for(target))
    return target


@inline
def refers_to(mutator: Mutator, slot: Address, target: ObjectRef) -> bool:
    """Compare a referent without marking it. If it is the program's target, it has its copy already."""
    bits = slot.load_word_unordered()
    return (relocate(mutator, decode(bits)) if may_have_moved(bits) else decode(bits)) == target


@inline
def may_have_moved(bits: int) -> bool:
    """Say whether the slot was coloured before the last relocation, and refers into one of its pages."""
    return bits & colours.load_bad & ~REMAPPED != 0 and relocation_set.is_chosen(decode(bits))


@inline
def remap(bits: int) -> ObjectRef:
    """Give where a slot's target is now, for the collector. This moves nothing."""
    return relocation_set.remap(decode(bits)) if may_have_moved(bits) else decode(bits)


@inline
def good_colour_for(target: ObjectRef) -> int:
    """Null and the literals neither move nor die. They get no colour, so their slots never go stale."""
    return colours.good if target.is_in_heap() else 0


@entry
def relocate(mutator: Mutator, original: ObjectRef) -> ObjectRef:
    return relocation_set.relocate(mutator, original)
