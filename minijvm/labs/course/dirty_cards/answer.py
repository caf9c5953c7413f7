"""Lab 3: dirty cards as roots. handout.md explains the task."""
# ruff: noqa: F401

from collections.abc import Iterator

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.cards import CLEAN, DIRTY, Card, card_bytes, card_for, cards_covering
from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot
from minijvm.gc.serial.generations import generations
from minijvm.gc.stack import Stack
from minijvm.lowlevel import Address


def find_dirty_cards(start: Address, end: Address) -> Iterator[Card]:
    """Yield the cards that the pause must scan, of those that cover the old generation."""
    for card in cards_covering(start, end):  # noqa: UP028
        yield card  # Safe, but then every pause reads the whole old generation.


def scan_cards(worker: Evacuator, cards: Stack, first: int, limit: int) -> None:
    """Clean these cards of the list, and push each of their slots that is a root onto `worker.heap_roots`."""
    for index in range(first, limit):
        card = Card.at(cards.entries[index])  # noqa: F841


def remember(worker: Evacuator, slot: Address, target: ObjectRef) -> None:
    """The pause has given `slot` its final value. Will the next pause need to find this slot on a card?"""
