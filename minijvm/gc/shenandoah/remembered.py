"""The remembered set of generational Shenandoah: two card tables.

Invariant: an old slot that refers to a young object lies on a card that is dirty in the *write* table, or
that is dirty in the *read* table and still waits to be scanned.

With one table, the scan could clean a card just after the program had dirtied it, and that mark would be
lost. So Init Mark swaps the two. The scan then has the read table to itself, and leaves it clean.
"""

from collections.abc import Iterator

from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.cards import (
    CARD_TABLE,
    CLEAN,
    DIRTY,
    SECOND_CARD_TABLE,
    Card,
    card_bytes,
    card_for,
    dirty_cards_covering,
    set_cards,
)
from minijvm.gc.concurrent.marking import marking
from minijvm.gc.concurrent.regions import Region, Space, regions, space_of
from minijvm.gc.concurrent.walk import RegionWalk
from minijvm.gc.heap import HEAP_BOTTOM, reserve_card_table
from minijvm.gc.interface import vm
from minijvm.gc.objects import Kind, ObjectRef, load_slot
from minijvm.lowlevel import Address, inline, noinline, static

STRETCH_RATIO = 8  # Most cards are clean, so a slice of them covers this many times more of the heap.


class RememberedSet(RegionWalk):
    """It also walks the old regions: to find the roots of young marking, and later to update references."""

    write_table: Address
    read_table: Address
    scanned_cards: int

    def initialise(self) -> None:
        reserve_card_table(SECOND_CARD_TABLE)
        slot_map.initialise()
        self.write_table, self.read_table = CARD_TABLE, SECOND_CARD_TABLE

    def swap_tables(self) -> None:
        """Give the program the clean table. The world must be stopped."""
        self.write_table, self.read_table = self.read_table, self.write_table
        for mutator in vm.mutators():
            mutator.card_table = self.write_table

    def covers(self, slot: Address) -> bool:
        """Say whether the next scan will read this slot."""
        is_waiting = card_for(slot, self.read_table).value != CLEAN
        return is_waiting or card_for(slot, self.write_table).value != CLEAN

    # The collector's own stores.

    @inline
    def add_slot(self, slot: Address) -> None:
        card_for(slot, self.write_table).value = DIRTY

    @inline
    def add_if_old(self, holder: ObjectRef) -> None:
        """Make the slots of an object that has just become old, or has moved, known to the next scan."""
        if space_of(holder.address) == Space.OLD and holder.descriptor.kind != Kind.PRIMITIVE_ARRAY:
            slot_map.add_slots_of(holder)
            self.add_slot(holder.address)
            if card_for(holder.address) != card_for(holder.address + holder.size() - 1):
                set_cards(holder.address, holder.address + holder.size(), DIRTY, self.write_table)

    @noinline
    def add_region(self, region: Region) -> None:
        """Do the same for the marked objects of a region that was promoted in place."""
        set_cards(region.bottom, region.top, CLEAN, self.read_table)
        for live in marks.objects_between(region.bottom, region.top):
            self.add_if_old(live)

    # Scanning.

    def begin_walk(self) -> None:
        self.clear()
        regions.list_space(Space.OLD, self.to_do)

    def next_dirty_cards(self, table: Address, size: int) -> Iterator[Card]:
        end = self.end_of_stretch(size * STRETCH_RATIO)
        yield from dirty_cards_covering(self.place, end, table)
        self.move_to(end)

    @noinline
    def scan_a_slice(self, size: int) -> None:
        """Mark the young objects that old slots refer to. Their cards must be scanned again next time."""
        for card in self.next_dirty_cards(self.read_table, size):
            card.value = CLEAN
            self.scanned_cards += 1
            for slot in slot_map.slots_referring_above(HEAP_BOTTOM, card.start, card_bytes()):
                target = load_slot(slot)
                if space_of(target.address) == Space.YOUNG:
                    marking.mark(target)
                    self.add_slot(slot)


remembered = static(RememberedSet)
