"""The start of a scavenge: it takes each recorded slot as a root, and drops those no longer needed.

The program may have overwritten a slot since it was recorded, so a set can hold too much between pauses.
After a pause it is exact.
"""

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import SLOT_BYTES, load_slot, store_slot
from minijvm.gc.serial.generations import generations
from minijvm.gc.v8.pages import pages_covering
from minijvm.gc.v8.slot_set import BITS_PER_CELL, CELLS_PER_BUCKET, SLOTS_PER_BUCKET, SlotSet
from minijvm.lowlevel import Address, Struct, inline, ones_in, static


class Counts(Struct):
    """Of the latest scavenge, for the log."""

    scanned_slots: int
    dropped_slots: int


counts = static(Counts)


def scan_slot_sets(worker: Evacuator) -> None:
    """Copy all that the recorded slots lead to."""
    counts.scanned_slots = counts.dropped_slots = 0
    for page in pages_covering(generations.old.bottom, generations.old.top):
        if page.slots.is_null():
            continue
        scan(worker, page.slots)
        if page.slots.bucket_count() == 0:
            page.release_slots()
        worker.finish_tracing()  # Not during a scan, because it records the slots of promoted objects.


def scan(worker: Evacuator, slots: SlotSet) -> None:
    """Scavenge each slot of the set. Drop those with no young target, and free the buckets left empty."""
    for number in slots.numbers_in_use():
        bucket, is_empty = slots.bucket(number), True
        for cell in range(CELLS_PER_BUCKET):
            first, kept = number * SLOTS_PER_BUCKET + cell * BITS_PER_CELL, 0
            for bit in ones_in(bucket.cell(cell)):
                if scavenge_slot(worker, slots.start + (first + bit) * SLOT_BYTES):
                    kept |= 1 << bit
            bucket.set_cell(cell, kept)
            is_empty &= kept == 0
        if is_empty:
            slots.release(number)


@inline
def scavenge_slot(worker: Evacuator, slot: Address) -> bool:
    """Copy the slot's target if this pause moves it, and update the slot. Say whether it is still young."""
    assert slot_map.contains(slot), "a slot set holds an address that is no slot of an old object"
    target = load_slot(slot)
    if worker.wants(target):
        worker.found_roots += 1
        target = worker.reach(target)
        store_slot(slot, target)
    is_kept = generations.is_young(target.address)
    counts.scanned_slots += 1
    counts.dropped_slots += not is_kept
    return is_kept
