"""The tables that a recording is made of. Every field is one word, so the host reads a table in one go."""

from typing import Self

from minijvm.gc.stack import ENTRY_BYTES, Stack
from minijvm.lowlevel import Address, Struct, size_of

NOWHERE = Address(0)
CARDS_PER_MASK = 31  # So that JavaScript's bit operators can read a mask.


class Row(Struct):
    @classmethod
    def add_to(cls, table: Stack) -> Self:
        """Add a zeroed row, which may move when the next is added."""
        for _ in range(size_of(cls) // ENTRY_BYTES):
            table.push(NOWHERE)
        return cls.at_index(table, cls.count_in(table) - 1)

    @classmethod
    def at_index(cls, table: Stack, index: int) -> Self:
        return cls.at(table.entries.address + index * size_of(cls))

    @classmethod
    def count_in(cls, table: Stack) -> int:
        return table.length * ENTRY_BYTES // size_of(cls)


class AreaRow(Row):
    """A space, or a region in use."""

    bottom: Address
    top: Address
    end: Address
    space: int
    cell_bytes: int  # Its cards are counted in *cells* of this size.
    live_bytes: int  # What the last marking cycle found, or 0 if it has not seen the region.
    remembered_cards: int  # The size of its remembered set, or -1 if it has none.
    drawn_bytes: int  # Up to `top`, or to the end of its highest reachable object.


class RememberedRow(Row):
    """Part of a remembered set: one card, or some of a region's cards."""

    owner: Address  # A region's bottom, or NOWHERE for the set that the young regions share.
    start: Address
    bytes: int
    cards: int


class RelocatedRow(Row):
    """A region of a relocation set. It is listed for as long as its forwarding is kept."""

    start: Address
    is_emptied: int  # The collector has been through it, so each of its live objects has a copy.


class MoveRow(Row):
    """The objects that one kind of mover has copied from one region of a relocation set to another region."""

    source: Address
    destination: Address
    mover: int
    objects: int
    bytes: int
    earlier: int  # The number, from 1, of the row before it that has the same source.


class CellRow(Row):
    start: Address
    cards: int
    written_cards: int  # Those that a barrier has dirtied.
    roots: int


class CellWriterRow(Row):
    """How many of an old cell's cards one line has dirtied."""

    start: Address
    position: int
    cards: int


class MaskRow(Row):
    """Some cards that lie close together and have the same value. Bit 0 stands for the card at `start`."""

    start: Address
    bits: int
    value: int


class ReachableRow(Row):
    """The bytes of reachable objects in one cell. Only a heap with neither cards nor regions has these."""

    start: Address
    bytes: int


class CardRow(Row):
    start: Address
    value: int
    roots: int


class WriterRow(Row):
    card: Address
    position: int


class RootRow(Row):
    """A slot that a pause found on a card, with the target where the pause left it."""

    slot: Address
    target: Address
    class_bits: int


class ObjectRow(Row):
    start: Address
    bytes: int
    class_bits: int
    length: int
    age: int
    is_marked: int
    is_known_dead: int  # The collector has found that it is garbage, but has not freed it yet.
    moved_to: Address  # By the pause.
    moved_from: Address  # Since the last picture, while the program ran.


class ReferenceRow(Row):
    holder: Address  # NOWHERE for a root.
    slot: Address
    target: Address  # Where the object is now.
    held: Address  # The address in the slot. It differs until the slot is healed.
    bits: int  # The whole slot, if it has a colour.
    is_stale: int  # A load of it must take the barrier's slow path.
