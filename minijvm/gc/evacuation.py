"""Evacuation: tracing that copies what it reaches out of the *collection set*, which is then free.

The original's header is replaced by the address of the copy, so that every other reference finds the same
one. An object with nowhere to go is *self-forwarded*: it stays where it is, and its area cannot be freed.

Invariant: an object is copied at most once, and a copy is never in the collection set.
"""

from typing import ClassVar

from minijvm.gc.ageing import AgeTable, grow_older, is_old_enough
from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.cards import Card, card_for
from minijvm.gc.flags import KB
from minijvm.gc.objects import FORWARDED, Descriptor, ObjectRef, load_slot, store_slot
from minijvm.gc.spaces.areas import Area, Buffer
from minijvm.gc.stack import Stack, WorkList
from minijvm.gc.trace.tracing import shade_slots_of
from minijvm.gc.trace.workers import Worker, gang
from minijvm.lowlevel import (
    Address,
    Embedded,
    Order,
    Struct,
    fence_store_store,
    inline,
    noinline,
    per_build,
    slow_path,
)

SELF_FORWARDED = 2  # With this bit beside FORWARDED, the rest of the header is as it was.

BUFFER_BYTES = 32 * KB
BUFFER_ALIGNMENT = per_build(lambda: 64 * slot_map.UNIT)  # No two workers share a word of the slot map.


class CopyBuffer(Struct):
    top: Address
    end: Address
    is_exhausted: bool  # Not even a small object found room, so this pause need not ask again.


class Evacuator(Worker):
    """One worker. Each collector says what is collected, where copies go, and what must be remembered."""

    IS_PARALLEL: ClassVar[bool] = True
    COPIES: ClassVar[bool] = True

    survivor_buffer: Embedded[CopyBuffer]
    old_buffer: Embedded[CopyBuffer]
    tenuring_threshold: int

    heap_roots: Embedded[Stack]  # Slots found on cards, and not yet visited.
    self_forwarded: Embedded[WorkList[ObjectRef]]
    cards_to_redirty: Embedded[WorkList[Card]]
    last_card: Card

    ages: Embedded[AgeTable]
    promoted_bytes: int
    scanned_cards: int
    found_roots: int
    scan_ns: int
    copy_ns: int

    def is_young(self, original: ObjectRef) -> bool:
        """Say whether this object of the collection set is young."""
        raise NotImplementedError

    def floor(self) -> Address:
        """Give an address below which no object is wanted, and no reference to one needs remembering."""
        raise NotImplementedError

    def is_in_dead_object(self, slot: Address) -> bool:
        """Say whether a slot on a card is known to be garbage, and so may refer to freed memory."""
        return False

    def refill(self, buffer: Buffer, size: int, is_old: bool) -> bool:
        """Give the buffer room for a copy of this size, or say False. One worker at a time calls this."""
        raise NotImplementedError

    def retire(self, buffer: Buffer, is_old: bool) -> None:
        """Give back what is left of the buffer, when the pause is over."""
        raise NotImplementedError

    def helper_task(self) -> Address:
        """Give the address of a function that passes a worker of this class to `scavenge.work`."""
        raise NotImplementedError

    def prepare(self, tenuring_threshold: int) -> None:
        self.tenuring_threshold, self.last_card = tenuring_threshold, Card.null()
        self.discovered.clears_soft = False
        self.promoted_bytes = self.scanned_cards = self.found_roots = 0
        self.scan_ns = self.copy_ns = 0
        self.survivor_buffer.is_exhausted = self.old_buffer.is_exhausted = False
        self.ages.clear()

    @inline
    def is_white(self, target: ObjectRef) -> bool:
        return self.wants(target) and not target.mark & FORWARDED

    @inline
    def reach(self, target: ObjectRef) -> ObjectRef:
        return evacuate(self, target)

    @inline
    def visit(self, slot: Address) -> None:
        target = load_slot(slot)
        if self.wants(target):
            target = evacuate(self, target)
            store_slot(slot, target)
        self.remember(slot, target)

    @inline
    def redirty_later(self, slot: Address) -> None:
        """Note that the slot's card must be dirty after the pause.

        It cannot be dirtied now, because another worker may be about to clean it.
        """
        card = card_for(slot)
        if card != self.last_card:
            self.last_card = card
            self.cards_to_redirty.push(card)


@inline
def evacuate(worker: Evacuator, original: ObjectRef) -> ObjectRef:
    """Give the place where the object lives from now on. The first call for an object copies it."""
    header = header_of(original)
    return forwardee(original, header) if header & FORWARDED else copy(worker, original, header)


@inline
def header_of(original: ObjectRef) -> int:
    """Read a header that another worker may be replacing. This acquires what `forward` has released."""
    return original.address.load_word_atomic(Order.ACQUIRE)


@inline
def forwardee(original: ObjectRef, header: int) -> ObjectRef:
    return original if header & SELF_FORWARDED else ObjectRef.at(Address(header - FORWARDED))


@noinline
def copy(worker: Evacuator, original: ObjectRef, header: int) -> ObjectRef:
    """Copy the object, forward the original, and shade the copy's slots.

    The caller reads the header, and only once, because another worker may forward the object at any moment.
    """
    assert worker.wants(original), "an object outside the collection set is being copied"
    descriptor = Descriptor.at(Address(header >> 32))
    size = descriptor.size_for(original.length) if descriptor.is_array() else descriptor.base_bytes
    is_promoted = is_old_enough(header, worker.tenuring_threshold) or not worker.is_young(original)
    if not is_promoted and not has_room(worker, worker.survivor_buffer, size, False):
        is_promoted = True  # Survivor overflow.
    if is_promoted and not has_room(worker, worker.old_buffer, size, True):
        return forward_to_self(worker, original, header)

    buffer = worker.old_buffer if is_promoted else worker.survivor_buffer
    new = ObjectRef.at(buffer.top)
    if not forward(worker, original, header, int(new.address) | FORWARDED):
        return forwardee(original, header_of(original))
    assert not worker.wants(new), "a copy lies in the collection set"
    buffer.top += size
    copy_words(new.address, original.address, size)
    if is_promoted:
        new.address.store_word(header)
        worker.promoted_bytes += size
        if worker.IS_PARALLEL:
            fence_store_store()  # Or a worker that scans this card could take what lay here for references.
        slot_map.add_slots_of(new)
    else:
        new.address.store_word(grow_older(header, size, worker.ages))
    shade_slots_of(worker, new)
    return new


@inline
def forward(worker: Evacuator, original: ObjectRef, header: int, new_header: int) -> bool:
    """Replace the original's header. Say False if another worker got there first."""
    if worker.IS_PARALLEL and gang.size > 1:
        # It releases, or a worker that follows the pointer might not yet see what kind of area it leads to.
        return original.address.compare_and_swap_word(header, new_header, Order.RELEASE) == header
    original.address.store_word(new_header)
    return True


@inline
def has_room(worker: Evacuator, buffer: CopyBuffer, size: int, is_old: bool) -> bool:
    if size <= buffer.end - buffer.top:
        return True
    return not buffer.is_exhausted and refill(worker, buffer, size, is_old)


@slow_path
def refill(worker: Evacuator, buffer: CopyBuffer, size: int, is_old: bool) -> bool:
    gang.mutex.lock()
    is_refilled = worker.refill(buffer, size, is_old)
    gang.mutex.unlock()
    buffer.is_exhausted = not is_refilled and size <= BUFFER_ALIGNMENT
    return is_refilled


def refill_from(area: Area, buffer: Buffer, size: int) -> bool:
    return area.refill(buffer, size, min(BUFFER_BYTES, area.capacity() // 16), BUFFER_ALIGNMENT)


@inline
def copy_words(to: Address, source: Address, size: int) -> None:
    """Copy an object's bytes. Two overlapping moves of a fixed size cover a small one without a call."""
    if size > 128:
        to.copy_from(source, size)
        return
    for half in (64, 32, 16, 8):  # An object of 8 bytes is only its header, which the caller writes.
        if size > half:
            to.copy_from(source, half)
            (to + size - half).copy_from(source + size - half, half)
            return


@slow_path
def forward_to_self(worker: Evacuator, original: ObjectRef, header: int) -> ObjectRef:
    if not forward(worker, original, header, header | FORWARDED | SELF_FORWARDED):
        return forwardee(original, header_of(original))
    worker.self_forwarded.push(original)
    shade_slots_of(worker, original)
    return original


def mark_self_forwarded(leader: Evacuator) -> None:
    """Give the self-forwarded objects their headers back, and mark them for `keep_only_self_forwarded`."""
    while not leader.self_forwarded.is_empty():
        kept = leader.self_forwarded.pop()
        kept.mark &= ~(FORWARDED | SELF_FORWARDED)
        marks.add_range(kept.address, kept.address + kept.size())


def keep_only_self_forwarded(area: Area) -> None:
    """Turn all else in the area into fillers: it is garbage, or the originals of copied objects."""
    area.scrub(area.bottom, area.top, area.used())
    marks.remove_range(area.bottom, area.top)
