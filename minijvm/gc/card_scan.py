"""Finds the references from the old generation into the collection set, by reading only the listed cards.

The cards lie far apart, so the time goes on waiting for memory. Knowing the list, we ask early: first for
a card's part of the slot map, and a little later for just those of its cache lines that hold slots.
"""

from minijvm.gc.bitmaps import STRIP_BYTES, slot_map
from minijvm.gc.cards import CLEAN, Card, card_bytes
from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import load_slot
from minijvm.gc.stack import Stack
from minijvm.lowlevel import inline

PREFETCH_DISTANCE = 8  # In cards.


def scan_dirty_cards(worker: Evacuator, cards: Stack, first: int, limit: int) -> None:
    """Clean these cards of the list, and gather their slots that refer into the collection set."""
    floor = worker.floor()
    for index in range(first, limit):
        prefetch_beyond(cards, index)
        card = Card.at(cards.entries[index])
        card.value = CLEAN
        for slot in slot_map.slots_referring_above(floor, card.start, card_bytes()):
            if worker.is_in_dead_object(slot):
                continue
            target = load_slot(slot)
            if worker.wants(target):
                target.address.prefetch()
                worker.heap_roots.push(slot)
            else:
                worker.remember(slot, target)


@inline
def prefetch_beyond(cards: Stack, index: int) -> None:
    if index + 2 * PREFETCH_DISTANCE < cards.length:
        slot_map.byte_for(Card.at(cards.entries[index + 2 * PREFETCH_DISTANCE]).start).prefetch()
    if index + PREFETCH_DISTANCE < cards.length:
        start = Card.at(cards.entries[index + PREFETCH_DISTANCE]).start
        for offset in range(0, card_bytes(), STRIP_BYTES):
            if slot_map.slots_in_strip(start + offset):
                (start + offset).prefetch()
                (start + offset + STRIP_BYTES // 2).prefetch()
