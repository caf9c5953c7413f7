"""The card table: one byte for each card of the heap, which is 512 bytes unless a flag says otherwise.

A card is dirty if the program may have stored a reference on it that the collector has not yet seen.
The table lies at a constant address and starts with the card of address 0, so finding a card is one shift.
"""

from collections.abc import Iterator

from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address, Struct, inline, ones_in, per_build, u8
from minijvm.platform.addresses import CARD_TABLES

CLEAN = 0xFF
DIRTY = 0x00
CLAIMED = 0x01  # G1, within a pause: the card is already on the list to be scanned.
YOUNG = 0x02  # g1: the card lies in a young region.
TO_COLLECTION_SET = 0x02  # g1-jep522: refinement found a reference into a young region on it.

HAS_CARDS = per_build(lambda: bool(CHOSEN.attributes.card_states))
TABLE_BYTES = 0x1000_0000
CARD_TABLE = Address(CARD_TABLES)
SECOND_CARD_TABLE = CARD_TABLE + TABLE_BYTES  # Only g1-jep522 has two.


class Card(Struct):
    value: u8

    @property
    def start(self) -> Address:
        """Give the first address in the heap that this card covers."""
        return Address((int(self.address) % TABLE_BYTES) << BUILD.card_shift)


@inline
def card_bytes() -> int:
    return 1 << BUILD.card_shift


@inline
def card_for(address: Address, table: Address = CARD_TABLE) -> Card:
    return Card.at(table + (int(address) >> BUILD.card_shift))


@inline
def same_region(slot: Address, target: ObjectRef) -> bool:
    return ((int(slot) ^ int(target.address)) >> BUILD.region_shift) == 0


@inline
def count_cards(start: Address, end: Address) -> int:
    """Count the cards that the bytes from `start` up to `end` touch. A heap with no card table has none."""
    return card_for(end - 1).address - card_for(start).address + 1 if HAS_CARDS and start < end else 0


def cards_covering(start: Address, end: Address, table: Address = CARD_TABLE) -> Iterator[Card]:
    for index in range(count_cards(start, end)):
        yield Card.at(card_for(start, table).address + index)


@inline
def set_cards(start: Address, end: Address, value: int, table: Address = CARD_TABLE) -> None:
    card_for(start, table).address.fill(count_cards(start, end), value)


def dirty_cards_covering(start: Address, end: Address, table: Address = CARD_TABLE) -> Iterator[Card]:
    """Give the cards that are not clean. Most are clean, so this tests 64 at a time."""
    first, count = card_for(start, table).address, count_cards(start, end)
    for group in range(0, count, 64):
        for index in ones_in((first + group).which_of_64_bytes_are_not_ff()):
            if group + index < count:
                yield Card.at(first + group + index)
