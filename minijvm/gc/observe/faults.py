"""What the verifier found, kept for the host to put into words."""

from enum import IntEnum

from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address, Struct, static


class FaultKind(IntEnum):
    NONE = 0
    CLEAN_CARD = 1  # No card or remembered set covers the slot: the post-write barrier is missing.
    CARD_NOT_QUEUED = 2  # The card is dirty, but in no queue.
    NOT_MARKED = 3  # Marking missed the target: the pre-write barrier is missing.
    NOT_AN_OBJECT = 4  # The reference leads to freed memory, or into the middle of an object.
    BAD_HEADER = 5  # What lies at `holder` is no object.
    WRONG_SLOT_MAP = 6  # The slot map and the holder's class disagree on whether this is a slot.
    LOST = 7  # The pause has moved or freed the target, and the reference still holds its old address.
    COPIED_TWICE = 8  # Two references that led to one object now lead to two.
    WRONG_TARGET = 9  # The reference leads to another object than it did before the pause.
    CHANGED_OBJECT = 10  # The target's class or contents are not what they were before the pause.
    STALE_LOAD = 11  # A load gave the program what the load barrier should have kept from it.
    OWN_RULE = 12  # The collector's `broken_rule` objects.


class Moment(IntEnum):
    BEFORE = 0
    DURING = 1  # Remark checks the marking before it frees anything.
    AFTER = 2
    RUNNING = 3  # Outside any pause.


class Fault(Struct):
    kind: FaultKind
    collection: int  # The pause's id.
    title: str  # The pause's.
    moment: Moment
    holder: ObjectRef  # Null if the reference is a root.
    holder_space: int
    slot: Address  # Or the root.
    card: Address  # The slot's entry in the card table. Null for a root.
    card_value: int
    target: ObjectRef
    target_space: int
    moved_to: ObjectRef  # Where the target of a stale load is now.
    bits: int  # All that the slot held, if slots have colours,
    good_bits: int  # and what a store would have written to it.
    site: int  # The store that wrote the slot; for NOT_MARKED, the one that hid the target. 0 if unknown.
    rule: str  # For OWN_RULE.

    def would_lose_target(self) -> bool:
        return self.kind in (FaultKind.CLEAN_CARD, FaultKind.CARD_NOT_QUEUED, FaultKind.NOT_MARKED)

    def has_whole_objects(self) -> bool:
        """Say whether the fault was found in a pause, and before any object came to harm."""
        return self.would_lose_target() or self.kind == FaultKind.OWN_RULE


fault = static(Fault)


def recorded_fault() -> Fault | None:
    """Give the host the fault of a run that ended with status 70. The heap is as the verifier saw it."""
    return None if fault.kind == FaultKind.NONE else fault
