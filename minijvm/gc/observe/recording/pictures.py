"""A picture of the stopped heap. However large the heap is, a picture has a bounded size.

Cards are counted in cells, and only some are listed one by one. Objects are listed only if they are few.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.bitmaps import marks
from minijvm.gc.cards import card_bytes, dirty_cards_covering
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef, bits_in, load_slot
from minijvm.gc.observe.census import census
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.observe.recording.moves import Moves
from minijvm.gc.observe.recording.rows import (
    NOWHERE,
    AreaRow,
    MoveRow,
    ObjectRow,
    ReachableRow,
    ReferenceRow,
    RelocatedRow,
    RememberedRow,
)
from minijvm.gc.observe.recording.tallies import Tally
from minijvm.gc.spaces.areas import Area
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import Address, Embedded, Struct, noinline, per_build, size_of

MOST_AREAS = 4096
MOST_CELLS = 2048  # But every area has one.
CELLS_PER_SPACE = 256
MOST_REMEMBERED_ROWS = 2048  # But every set has one.
MOST_MOVES = 2048
CELLS_PER_REGION = 16
MOST_OBJECTS = 250
MOST_REFERENCES = 1000
MOST_REACHABLE = 100_000  # The objects that are traced to find how full each cell is.


YOUNG_CARD = per_build(
    lambda: {name: value for value, name in CHOSEN.attributes.card_states.items()}.get("young")
)


class Pictured(Protocol):
    """What the recording asks of a collector. `interface/collector.py` describes each method."""

    def areas(self) -> Iterator[Area]: ...
    def space_of(self, address: Address) -> int: ...
    def used_bytes(self) -> int: ...
    def is_known_dead(self, found: ObjectRef) -> bool: ...
    def card_table(self) -> Address: ...
    def peek(self, slot: Address) -> ObjectRef: ...
    def current_copy(self, target: ObjectRef) -> ObjectRef: ...
    def is_stale_load(self, slot: Address, target: ObjectRef) -> bool: ...
    def promotion_age(self) -> int: ...
    def describe_area(self, picture: "Picture", row: AreaRow, area: Area) -> None: ...
    def describe_heap(self, picture: "Picture") -> None: ...
    def note_pause_for_viewer(self, pause: Pause) -> None: ...


class Picture(Struct):
    used_bytes: int
    areas: Embedded[Stack]
    unlisted_areas: int
    remembered: Embedded[Stack]
    rows_per_set: int  # Each remembered set has the same share of the rows.
    relocated: Embedded[Stack]
    moves: Embedded[Stack]
    dirty: Embedded[Tally]
    has_reachable: bool
    reachable: Embedded[Stack]
    has_objects: bool
    objects: Embedded[Stack]
    references: Embedded[Stack]

    def tables(self) -> Iterator[Stack]:
        yield self.areas
        yield self.remembered
        yield self.relocated
        yield self.moves
        yield from self.dirty.tables()
        yield self.reachable
        yield self.objects
        yield self.references

    def all_areas(self) -> Iterator[AreaRow]:
        for index in range(AreaRow.count_in(self.areas)):
            yield AreaRow.at_index(self.areas, index)

    def all_objects(self) -> Iterator[ObjectRow]:
        for index in range(ObjectRow.count_in(self.objects)):
            yield ObjectRow.at_index(self.objects, index)

    @noinline
    def take_outline(self, heap: Pictured) -> None:
        """Picture the areas and the cards. This reads no object and no root, so the heap may be broken."""
        self.used_bytes = heap.used_bytes()
        for area in heap.areas():
            if area.capacity() == 0 and area.is_empty():
                continue
            if AreaRow.count_in(self.areas) < MOST_AREAS:
                self.add_area(heap, area)
            else:
                self.unlisted_areas += 1
        heap.describe_heap(self)

    @noinline
    def take(self, heap: Pictured, may_trace: bool) -> None:
        self.take_outline(heap)
        if may_trace and not CHOSEN.attributes.card_states and not CHOSEN.attributes.has_regions:
            self.has_reachable = census.take(heap, MOST_REACHABLE)
            if self.has_reachable:
                for row in self.all_areas():
                    self.add_reachable(row)
        self.has_objects = self.add_objects(heap)
        if not self.has_objects:
            self.objects.release()
            self.references.release()

    def add_area(self, heap: Pictured, area: Area) -> None:
        row = AreaRow.add_to(self.areas)
        row.bottom, row.top, row.end, row.space = area.bottom, area.top, area.end, heap.space_of(area.bottom)
        row.cell_bytes, row.remembered_cards = cell_bytes(area.used(), CELLS_PER_SPACE), -1
        row.drawn_bytes = area.used()
        heap.describe_area(self, row, area)
        if CHOSEN.attributes.card_states:
            for card in dirty_cards_covering(area.bottom, area.top, heap.card_table()):
                if YOUNG_CARD is None or card.value != YOUNG_CARD:
                    self.dirty.add(row, card.start, card.value, 0)

    def add_reachable(self, area: AreaRow) -> None:
        """Add up, for each cell of an area, the bytes of the census's objects that lie in it."""
        for address in census.objects.contents():
            if area.bottom <= address < area.end:
                end = min(address + ObjectRef.at(address).size(), area.end)
                area.drawn_bytes = max(area.drawn_bytes, end - area.bottom)
        area.cell_bytes = cell_bytes(area.drawn_bytes, CELLS_PER_SPACE)
        first = ReachableRow.count_in(self.reachable)
        for offset in range(0, area.drawn_bytes, area.cell_bytes):
            ReachableRow.add_to(self.reachable).start = area.bottom + offset
        for address in census.objects.contents():
            if area.bottom <= address < area.end:
                start, end = address, min(address + ObjectRef.at(address).size(), area.end)
                while start < end:
                    cell = ReachableRow.at_index(
                        self.reachable, first + (start - area.bottom) // area.cell_bytes
                    )
                    stop = min(end, cell.start + area.cell_bytes)
                    cell.bytes, start = cell.bytes + (stop - start), stop

    def add_remembered(self, owner: Address, start: Address, size: int, cards: int) -> None:
        row = RememberedRow.add_to(self.remembered)
        row.owner, row.start, row.bytes, row.cards = owner, start, size, cards

    def add_relocated(self, start: Address, is_emptied: bool) -> None:
        if RelocatedRow.count_in(self.relocated) < MOST_AREAS:
            row = RelocatedRow.add_to(self.relocated)
            row.start, row.is_emptied = start, int(is_emptied)

    def add_moves(self, moves: Moves) -> None:
        for row in moves.all():
            if MoveRow.count_in(self.moves) < MOST_MOVES:
                MoveRow.add_to(self.moves).address.copy_from(row.address, size_of(MoveRow))

    def add_objects(self, heap: Pictured) -> bool:
        """List the objects and their references. Say False as soon as there are too many."""
        if CHOSEN.attributes.has_walkable_areas:
            for area in heap.areas():
                for found in area.objects():
                    if not self.add_object(heap, found):
                        return False
        else:  # Garbage cannot be found, so it is left out.
            if not census.take(heap, MOST_OBJECTS):
                return False
            for address in census.objects.contents():
                if not self.add_object(heap, ObjectRef.at(address)):
                    return False
        for root in all_roots():
            if not self.add_reference(heap, NOWHERE, NOWHERE, root.target):
                return False
        return True

    def add_object(self, heap: Pictured, found: ObjectRef) -> bool:
        if ObjectRow.count_in(self.objects) == MOST_OBJECTS:
            return False
        row = ObjectRow.add_to(self.objects)
        row.start, row.bytes, row.class_bits = found.address, found.size(), found.class_bits
        row.length = found.length if found.descriptor.is_array() else -1
        row.age, row.is_marked = found.age, int(marks.is_in_use() and marks.contains(found.address))
        row.is_known_dead = int(heap.is_known_dead(found))
        for slot in found.slots():
            if not self.add_reference(heap, found.address, slot, heap.peek(slot)):
                return False
        return True

    def add_reference(self, heap: Pictured, holder: Address, slot: Address, target: ObjectRef) -> bool:
        """List a reference, and say False if there are too many now."""
        if target.is_in_heap():
            row = ReferenceRow.add_to(self.references)
            row.holder, row.slot, row.target = holder, slot, heap.current_copy(target).address
            row.held = target.address
            if not slot.is_null():
                row.held, row.is_stale = (
                    load_slot(slot).address,
                    int(heap.is_stale_load(slot, load_slot(slot))),
                )
                if CHOSEN.attributes.describe_slot is not None:
                    row.bits = bits_in(slot)
        return ReferenceRow.count_in(self.references) <= MOST_REFERENCES


def region_cell_bytes(region_bytes: int, regions_in_use: int) -> int:
    """Choose the size of a cell for a heap of regions, whose cells are all alike."""
    return cell_bytes(region_bytes, min(MOST_CELLS // max(regions_in_use, 1), CELLS_PER_REGION))


def cell_bytes(size: int, most_cells: int) -> int:
    """Choose the size of a cell. It is a power of two, so that the page can join cells."""
    cell = card_bytes()
    while cell * max(most_cells, 1) < size:
        cell *= 2
    return cell
