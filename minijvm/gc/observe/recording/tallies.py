"""Counts cards for a picture. Every card is counted in its *cell*, but only some are listed one by one."""

from collections.abc import Iterator

from minijvm.gc.cards import card_bytes
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.recording.rows import (
    CARDS_PER_MASK,
    AreaRow,
    CardRow,
    CellRow,
    CellWriterRow,
    MaskRow,
    WriterRow,
)
from minijvm.gc.observe.recording.writers import OTHER_LINES, writers
from minijvm.gc.stack import Stack
from minijvm.lowlevel import Address, Embedded, Struct, noinline, per_build

MOST_LISTED = 128  # Of cards, and of roots. Beyond this, only the first card of each old cell is listed.
MOST_MASKS = 512
MOST_CELL_WRITERS = 32

OLD_SPACES = per_build(
    lambda: sum(
        2 << number
        for number, name in enumerate(CHOSEN.attributes.spaces)
        if name not in CHOSEN.attributes.young_spaces
    )
)


class Tally(Struct):
    """Some of the heap's cards: those that are dirty, or those that a pause scanned."""

    cells: Embedded[Stack]
    cell_writers: Embedded[Stack]
    last_cells_writers: int  # The index of the last cell's first row in `cell_writers`.
    masks: Embedded[Stack]
    first_unmasked: Address  # The masks have every card below this one. Null if they have all.
    cards: Embedded[Stack]
    writers: Embedded[Stack]

    @noinline
    def add(self, area: AreaRow, start: Address, value: int, roots: int) -> bool:
        """Count a card, and say whether it is also listed. Cards must come from the lowest up."""
        cell_start, last = start - (start - area.bottom) % area.cell_bytes, CellRow.count_in(self.cells) - 1
        is_first = last < 0 or CellRow.at_index(self.cells, last).start != cell_start
        if is_first:
            self.last_cells_writers = CellWriterRow.count_in(self.cell_writers)
        cell = CellRow.add_to(self.cells) if is_first else CellRow.at_index(self.cells, last)
        cell.start, cell.cards, cell.roots = cell_start, cell.cards + 1, cell.roots + roots
        is_old = (OLD_SPACES >> area.space) & 1 != 0
        if is_old:
            self.add_writers(cell, start)
        self.add_to_mask(start, value)
        if CardRow.count_in(self.cards) >= MOST_LISTED and not (is_first and is_old):
            return False
        card = CardRow.add_to(self.cards)
        card.start, card.value, card.roots = start, value, roots
        for position in writers.of(start):
            writer = WriterRow.add_to(self.writers)
            writer.card, writer.position = start, position
        return True

    def add_writers(self, cell: CellRow, card: Address) -> None:
        is_written = False
        for position in writers.of(card):
            self.cell_writer(cell.start, position).cards += 1
            is_written = True
        cell.written_cards += is_written

    def cell_writer(self, cell: Address, position: int) -> CellWriterRow:
        """Find or add the row of one line that has dirtied the last cell."""
        count = CellWriterRow.count_in(self.cell_writers)
        is_full = count - self.last_cells_writers >= MOST_CELL_WRITERS
        for index in range(self.last_cells_writers, count):
            row = CellWriterRow.at_index(self.cell_writers, index)
            if row.position == position:
                return row
        if is_full and position != OTHER_LINES:
            return self.cell_writer(cell, OTHER_LINES)
        row = CellWriterRow.add_to(self.cell_writers)
        row.start, row.position = cell, position
        return row

    def add_to_mask(self, card: Address, value: int) -> None:
        count = MaskRow.count_in(self.masks)
        if not self.first_unmasked.is_null():
            return
        if count > 0:
            last = MaskRow.at_index(self.masks, count - 1)
            distance = (card - last.start) // card_bytes()
            if last.value == value and distance < CARDS_PER_MASK:
                last.bits |= 1 << distance
                return
        if count == MOST_MASKS:
            self.first_unmasked = card
        else:
            mask = MaskRow.add_to(self.masks)
            mask.start, mask.bits, mask.value = card, 1, value

    def tables(self) -> Iterator[Stack]:
        yield self.cells
        yield self.cell_writers
        yield self.masks
        yield self.cards
        yield self.writers
