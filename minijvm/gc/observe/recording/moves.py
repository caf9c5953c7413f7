"""Adds up where the objects of a relocation set go, and who copies them."""

from collections.abc import Iterator
from enum import IntEnum

from minijvm.gc.build import BUILD
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, reserve
from minijvm.gc.observe.recording.rows import MoveRow
from minijvm.gc.stack import ENTRY_BYTES, Stack
from minijvm.lowlevel import Address, Array, Embedded, Struct


class Mover(IntEnum):
    COLLECTOR = 0  # While the program runs.
    BARRIER = 1
    PAUSE = 2


class Moves(Struct):
    """One thread at a time uses this."""

    rows: Embedded[Stack]
    latest: Array[int]  # For each region, the number of its last row, or 0.

    def all(self) -> Iterator[MoveRow]:
        for index in range(MoveRow.count_in(self.rows)):
            yield MoveRow.at_index(self.rows, index)

    def clear(self) -> None:
        for row in self.all():
            self.latest[_number_of(row.source)] = 0
        self.rows.clear()

    def add(self, original: Address, copy: Address, size: int, mover: Mover) -> None:
        row = self.row_for(_region_start(original), _region_start(copy), mover)
        row.objects, row.bytes = row.objects + 1, row.bytes + size

    def row_for(self, source: Address, destination: Address, mover: Mover) -> MoveRow:
        if self.latest.address.is_null():
            self.latest = Array[int](reserve((heap_bytes() >> BUILD.region_shift) * ENTRY_BYTES))
        number = self.latest[_number_of(source)]
        while number:
            row = MoveRow.at_index(self.rows, number - 1)
            if row.destination == destination and row.mover == mover:
                return row
            number = row.earlier
        row = MoveRow.add_to(self.rows)
        row.source, row.destination, row.mover = source, destination, mover
        row.earlier = self.latest[_number_of(source)]
        self.latest[_number_of(source)] = MoveRow.count_in(self.rows)
        return row


def _number_of(address: Address) -> int:
    return (address - HEAP_BOTTOM) >> BUILD.region_shift


def _region_start(address: Address) -> Address:
    return HEAP_BOTTOM + (_number_of(address) << BUILD.region_shift)
