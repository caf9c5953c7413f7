"""Checks each insertion, counts the work, and plays a second thread that inserts at the worst moment."""

from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import SLOT_BYTES
from minijvm.gc.v8 import slot_scan, slot_set
from minijvm.gc.v8.slot_set import SLOTS_PER_BUCKET, Bucket, SlotSet, cell_of, mask_of
from minijvm.labs.kit import reject, unreplaced
from minijvm.lowlevel import Address, Struct, noinline, static

from . import answer


class Tally(Struct):
    stages_bucket_race: bool
    stages_cell_race: bool
    insertions: int
    atomic_writes: int
    buckets_made: int
    buckets_kept: int
    slots_scanned: int


class Call(Struct):
    """The call of the answer that is under way."""

    slots: SlotSet
    is_insertion: bool
    rival: int  # The position that the other thread inserts: the slot's neighbour in its cell.
    has_rival_inserted: bool

    def bucket(self) -> Bucket:
        return self.slots.bucket(self.rival // SLOTS_PER_BUCKET)

    def rival_slot(self) -> Address:
        return self.slots.start + self.rival * SLOT_BYTES


tally = static(Tally)
call = static(Call)
real_new_bucket, real_free_bucket = unreplaced(slot_set.new_bucket), unreplaced(slot_set.free_bucket)
real_set_cell, real_add_bits = unreplaced(Bucket.set_cell), unreplaced(Bucket.add_bits)
real_scavenge_slot = unreplaced(slot_scan.scavenge_slot)


def let_rival_insert() -> None:
    if call.slots.contains(call.rival_slot()):
        return
    if call.bucket().is_null():
        call.slots.install(call.rival // SLOTS_PER_BUCKET, real_new_bucket())
        tally.buckets_kept += 1
    real_add_bits(call.bucket(), cell_of(call.rival), mask_of(call.rival))
    call.has_rival_inserted = True


def take_back_rival() -> None:
    """Check that the other thread's bit is still set, and clear it, because it may stand for no slot."""
    if not call.slots.contains(call.rival_slot()):
        reject("Another thread set a bit of the same cell while `insert` ran, and `insert` has cleared it.")
    cell = cell_of(call.rival)
    real_set_cell(call.bucket(), cell, call.bucket().cell(cell) & ~mask_of(call.rival))


def new_bucket() -> Bucket:
    if call.is_insertion and tally.stages_bucket_race and call.bucket().is_null():
        let_rival_insert()
    tally.buckets_made += 1
    tally.buckets_kept += 1
    return real_new_bucket()


def free_bucket(bucket: Bucket) -> None:
    if not call.slots.is_null():
        for number in call.slots.numbers_in_use():
            if call.slots.bucket(number) == bucket:
                reject(f"Bucket {number} was freed while still in the set. A pause uses `slots.release`.")
    tally.buckets_kept -= not bucket.is_null()
    real_free_bucket(bucket)


def set_cell(bucket: Bucket, number: int, bits: int) -> None:
    if call.is_insertion and tally.stages_cell_race and bucket == call.bucket():
        let_rival_insert()
    real_set_cell(bucket, number, bits)


def add_bits(bucket: Bucket, number: int, bits: int) -> None:
    tally.atomic_writes += 1
    real_add_bits(bucket, number, bits)


def scavenge_slot(worker: Evacuator, slot: Address) -> bool:
    tally.slots_scanned += 1
    return real_scavenge_slot(worker, slot)


@noinline
def insert(slots: SlotSet, slot: Address) -> None:
    position = slots.position_of(slot)
    call.slots, call.rival, call.is_insertion, call.has_rival_inserted = slots, position ^ 1, True, False
    needs_atomic_write = not call.bucket().is_null() and not slots.contains(slot)
    writes = tally.atomic_writes
    tally.insertions += 1
    answer.insert(slots, slot)
    if not slots.contains(slot):
        reject(f"After `insert`, the slot at position {position} of its page is not in the set.")
    if call.has_rival_inserted:
        take_back_rival()
    if tally.stages_cell_race and needs_atomic_write and tally.atomic_writes == writes:
        reject("`insert` has changed a cell that other threads can change too, and not with `add_bits`.")
    call.slots, call.is_insertion = SlotSet.null(), False


@noinline
def scan(worker: Evacuator, slots: SlotSet) -> None:
    call.slots = slots
    answer.scan(worker, slots)
    call.slots = SlotSet.null()


REPLACEMENTS = {
    slot_set.insert: insert,
    slot_set.new_bucket: new_bucket,
    slot_set.free_bucket: free_bucket,
    Bucket.set_cell: set_cell,
    Bucket.add_bits: add_bits,
    slot_scan.scan: scan,
    slot_scan.scavenge_slot: scavenge_slot,
}
