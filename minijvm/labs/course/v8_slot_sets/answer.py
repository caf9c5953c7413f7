"""Lab 15: V8's page flags and slot sets. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.evacuation import Evacuator
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef
from minijvm.gc.steps import step
from minijvm.gc.v8.barrier import record_slot
from minijvm.gc.v8.pages import POINTERS_FROM_HERE_MATTER, POINTERS_TO_HERE_MATTER, page_for
from minijvm.gc.v8.slot_scan import scavenge_slot
from minijvm.gc.v8.slot_set import (
    BITS_PER_CELL,
    BUCKETS_PER_SET,
    CELLS_PER_BUCKET,
    SLOTS_PER_BUCKET,
    Bucket,
    SlotSet,
    free_bucket,
    new_bucket,
)
from minijvm.lowlevel import Address, inline, ones_in


def insert(slots: SlotSet, slot: Address) -> None:
    """Set the slot's bit in `slots`, the set of its page. Other threads may be setting theirs."""


def scan(worker: Evacuator, slots: SlotSet) -> None:
    """Call `scavenge_slot` for each slot in the set. Drop what the next pause will not need."""


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """The program has just stored `target` into `slot`. Record the slot if the next pause needs it."""
    step("record")  # Only a label, for `--count-barriers` and `minijvm inspect`.
    record_slot(slot)  # Safe, but without the two filters every store comes here.
