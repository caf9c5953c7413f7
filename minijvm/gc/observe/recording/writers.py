"""Remembers which lines have dirtied each card since the last pause that cleaned cards."""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.cards import card_bytes
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, reserve
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Struct, size_of, static, u32

MOST_WRITERS = 7
OTHER_LINES = 0xFFFF_FFFF  # This takes the last place of a card that more lines have dirtied.


class CardWriters(Struct):
    """Threads write this without a lock. A race loses a name, and no more."""

    epoch: u32
    positions: Annotated[Array[u32], InPlace(MOST_WRITERS)]  # In the order in which they came.


class Writers(Struct):
    by_card: Array[Embedded[CardWriters]]
    epoch: int  # An entry of an earlier epoch counts as empty.
    first_on_line: Array[u32]  # For each position, the one that stands for its line. The host fills it.

    def initialise(self) -> None:
        table = reserve(heap_bytes() // card_bytes() * size_of(CardWriters))
        self.by_card = Array[Embedded[CardWriters]](table)

    def forget_all(self) -> None:
        self.epoch += 1

    def add(self, slot: Address, store: int) -> None:
        position = int(self.first_on_line[store])
        card = self.by_card[(slot - HEAP_BOTTOM) // card_bytes()]
        if card.epoch != self.epoch:
            card.address.fill(size_of(CardWriters), 0)
            card.epoch = self.epoch
        for index in range(MOST_WRITERS):
            if card.positions[index] == 0 or card.positions[index] == position:
                card.positions[index] = position
                return
        card.positions[MOST_WRITERS - 1] = OTHER_LINES

    def of(self, slot: Address) -> Iterator[int]:
        card = self.by_card[(slot - HEAP_BOTTOM) // card_bytes()]
        for index in range(MOST_WRITERS):
            if card.epoch == self.epoch and card.positions[index]:
                yield card.positions[index]


writers = static(Writers)
