from collections.abc import Iterator

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.cards import CLEAN, DIRTY, Card, card_bytes, card_for, cards_covering  # noqa: F401
from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot
from minijvm.gc.serial.generations import generations
from minijvm.gc.stack import Stack
from minijvm.lowlevel import Address


def find_dirty_cards(start: Address, end: Address) -> Iterator[Card]:
    for card in cards_covering(start, end):
        if card.value != CLEAN:
            yield card


def scan_cards(worker: Evacuator, cards: Stack, first: int, limit: int) -> None:
    for index in range(first, limit):
        card = Card.at(cards.entries[index])
        card.value = CLEAN
        for offset in range(0, card_bytes(), SLOT_BYTES):
            slot = card.start + offset
            if slot_map.contains(slot) and worker.wants(load_slot(slot)):
                worker.heap_roots.push(slot)


def remember(worker: Evacuator, slot: Address, target: ObjectRef) -> None:
    if generations.is_young(target.address) and not generations.is_young(slot):
        worker.redirty_later(slot)
