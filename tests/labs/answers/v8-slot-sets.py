from minijvm.gc.evacuation import Evacuator
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.v8.barrier import record_slot
from minijvm.gc.v8.pages import POINTERS_FROM_HERE_MATTER, POINTERS_TO_HERE_MATTER, page_for
from minijvm.gc.v8.slot_scan import scavenge_slot
from minijvm.gc.v8.slot_set import SlotSet, free_bucket, new_bucket
from minijvm.lowlevel import Address


def insert(slots: SlotSet, slot: Address) -> None:
    position = (slot - slots.start) // 4
    number, cell, mask = position >> 10, (position >> 5) & 31, 1 << (position & 31)
    bucket = slots.bucket(number)
    if bucket.is_null():
        bucket = new_bucket()
        if not slots.install(number, bucket):
            free_bucket(bucket)
            bucket = slots.bucket(number)
    if bucket.cell(cell) & mask == 0:
        bucket.add_bits(cell, mask)


def scan(worker: Evacuator, slots: SlotSet) -> None:
    for number in range(64):
        bucket = slots.bucket(number)
        if bucket.is_null():
            continue
        left = 0
        for index in range(1024):
            cell, mask = index // 32, 1 << index % 32
            if bucket.cell(cell) & mask:
                if scavenge_slot(worker, slots.start + 4 * (1024 * number + index)):
                    left += 1
                else:
                    bucket.set_cell(cell, bucket.cell(cell) & ~mask)
        if left == 0:
            slots.release(number)


def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    is_to_young = page_for(target.address).flags & POINTERS_TO_HERE_MATTER != 0
    is_from_old = page_for(slot).flags & POINTERS_FROM_HERE_MATTER != 0
    if is_to_young and is_from_old:
        record_slot(slot)
