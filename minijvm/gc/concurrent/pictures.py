"""What these collectors add to the viewer's pictures: each region's live bytes, and the relocation set."""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.concurrent.regions import Region, region_bytes, regions
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.recording.moves import Moves
from minijvm.gc.observe.recording.pictures import Picture, region_cell_bytes
from minijvm.gc.observe.recording.rows import AreaRow
from minijvm.gc.stack import WorkList


class Relocating(Protocol):
    """What the pictures read of a `Relocation`."""

    moves: Moves
    chosen: WorkList[Region]
    done: int

    def is_chosen(self, target: ObjectRef) -> bool: ...


def describe_region(row: AreaRow, region: Region) -> None:
    row.cell_bytes = region_cell_bytes(region_bytes(), regions.occupied_bytes() // region_bytes())
    row.live_bytes = region.live_bytes


def describe_relocation(picture: Picture, relocation: Relocating) -> None:
    is_under_way = False
    for index in forwarded(relocation):
        picture.add_relocated(relocation.chosen.entries[index].bottom, index < relocation.done)
        is_under_way = True
    if is_under_way:
        picture.add_moves(relocation.moves)


def forwarded(relocation: Relocating) -> Iterator[int]:
    """Give the index in `chosen` of each region whose forwarding is still kept."""
    for index in range(relocation.chosen.length):
        if relocation.is_chosen(ObjectRef.at(relocation.chosen.entries[index].bottom)):
            yield index
