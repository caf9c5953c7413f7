"""The load barrier of generational ZGC. It relocates and heals, but marks nothing.

Invariant: the program never holds an old address. Each generation has its own relocation set and its own pair
of remapped bits, so a slot's colour also says in which set to look.

A store does not ask where its target lies, and sets a bit of both pairs. Healing keeps only the pair of the
target's generation. So a slot that refers to an old object stays good through all minor collections.
"""

from minijvm.gc.concurrent.regions import Region, Space, regions, space_of
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, decode
from minijvm.gc.steps import step
from minijvm.gc.zgc.colours import REMAPPED_OLD, REMAPPED_YOUNG, REMEMBERED, colours, heal
from minijvm.gc.zgc.forwarding import RelocationSet
from minijvm.gc.zgc.remembered import adopt, remembered
from minijvm.lowlevel import Address, entry, inline, slow_path, static, unlikely


class GenerationSet(RelocationSet):
    """A relocation set that keeps the remembered set right, as objects come to old pages or leave them."""

    @inline
    def destination(self, original: ObjectRef, header: int) -> Space:
        """Put off a promotion if one page at most is free.

        Objects that go two ways may need two fresh pages, and leave only one. Those that go one way need one.
        """
        space = RelocationSet.destination(self, original, header)
        may_stay_young = space == Space.OLD and self.promotion_age > 0  # That age is 0 for the old set.
        return Space.YOUNG if may_stay_young and regions.counts[Space.FREE] <= 1 else space

    @inline
    def after_object(self, original: ObjectRef, copy: ObjectRef) -> None:
        if space_of(copy.address) == Space.OLD:
            adopt(copy)

    def free_region(self, region: Region) -> None:
        remembered.current.remove_page(region)
        RelocationSet.free_region(self, region)


young_set = static(GenerationSet)
old_set = static(GenerationSet)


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
    target, relocation_set = decode(bits), set_that_moved(bits)
    if not relocation_set.is_null():
        step("relocate")
        target = relocate(mutator, relocation_set, target)
    step("heal")
    heal(slot, bits, target.address, load_good_colour(target))
    return target


@inline
def set_that_moved(bits: int) -> GenerationSet:
    """Give the relocation set that the slot's address lay in, or null if that address is still right.

    The old set is asked first. If both have the page, it was old when the slot got its colour, and was only
    then freed and used for young objects.
    """
    stale = bits & colours.load_bad
    if stale & REMAPPED_OLD and old_set.is_chosen(decode(bits)):
        return old_set
    if stale & REMAPPED_YOUNG and young_set.is_chosen(decode(bits)):
        return young_set
    return GenerationSet.null()


@inline
def remap(bits: int) -> ObjectRef:
    """Give where a slot's target is now, for the collector. This moves nothing."""
    relocation_set = set_that_moved(bits)
    return decode(bits) if relocation_set.is_null() else relocation_set.remap(decode(bits))


@inline
def load_good_colour(target: ObjectRef) -> int:
    """Give the colour of a healed slot. It has both remembered bits, so the next store will be caught."""
    space = space_of(target.address)  # Null and the literals lie in neither generation, and never move.
    pair = REMAPPED_YOUNG if space == Space.YOUNG else REMAPPED_OLD if space == Space.OLD else 0
    return (colours.good & pair) | REMEMBERED


@entry
def relocate(mutator: Mutator, relocation_set: GenerationSet, original: ObjectRef) -> ObjectRef:
    return relocation_set.relocate(mutator, original)
