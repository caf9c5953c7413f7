"""V8's generational barrier: two tests of page flags, and then an entry in an exact remembered set.

Invariant: an old slot that refers to a young object is in its page's slot set. A scavenge reads nothing else
of the old generation, so without the entry it would free an object that is still in use.

It needs no fence, because only a pause reads the sets.
"""

from minijvm.gc.bitmaps import STRIP_BYTES, slot_map
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.serial.generations import generations
from minijvm.gc.steps import step
from minijvm.gc.v8.pages import POINTERS_FROM_HERE_MATTER, POINTERS_TO_HERE_MATTER, page_for, slot_set_for
from minijvm.gc.v8.slot_set import insert
from minijvm.lowlevel import Address, entry, inline, slow_path


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    step("from here?")
    if not page_for(slot).flags & POINTERS_FROM_HERE_MATTER:
        return
    step("to here?")
    if not page_for(target.address).flags & POINTERS_TO_HERE_MATTER:
        return
    step("record")
    record_slot(slot)


@inline
def post_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    step("from here?")  # An object may span pages, but they all have the same flags.
    if page_for(start).flags & POINTERS_FROM_HERE_MATTER:
        step("each slot")
        record_slots_between(start, end)


@entry
@slow_path
def record_slot(slot: Address) -> None:
    insert(slot_set_for(slot), slot)


@entry
@slow_path
def record_slots_between(start: Address, end: Address) -> None:
    """Record each slot in this part of the old generation that refers to a young object."""
    first = start.align_down(STRIP_BYTES)
    for slot in slot_map.slots_referring_above(generations.eden.bottom, first, end - first):
        if start <= slot < end:
            record_slot(slot)
