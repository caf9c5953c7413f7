"""What G1 adds to the viewer's pictures: each region's live bytes and its remembered set."""

from minijvm.gc.build import BUILD
from minijvm.gc.cards import Card, card_bytes
from minijvm.gc.g1.regions import Region, RegionKind, Role, region_bytes, regions
from minijvm.gc.g1.remembered_set import RememberedSet, region_number
from minijvm.gc.heap import reserve
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.observe.recording.pictures import Picture, region_cell_bytes
from minijvm.gc.observe.recording.rows import NOWHERE, AreaRow
from minijvm.gc.stack import ENTRY_BYTES
from minijvm.lowlevel import Address, Array, Struct, static

MOST_REMEMBERED_CARDS = 32  # A larger set is listed by region.


class Liveness(Struct):
    by_region: Array[int]  # At the last Remark. Unlike a region itself, this can say 0 for "not marked".


liveness = static(Liveness)


def initialise() -> None:
    if BUILD.record:
        liveness.by_region = Array[int](reserve(regions.count * ENTRY_BYTES))


def update_liveness(pause: Pause) -> None:
    for number in range(regions.count):
        region = regions.table[number]
        if pause.kind == PauseKind.FULL or not region.is_old():
            liveness.by_region[number] = 0
        elif pause.kind == PauseKind.REMARK:
            liveness.by_region[number] = region.live_bytes()


def describe_region(picture: Picture, row: AreaRow, region: Region) -> None:
    if AreaRow.count_in(picture.areas) == 1:  # The young regions share a set, which is listed once.
        add_remembered_set(picture, NOWHERE, regions.young_remembered_set)
    row.cell_bytes = region_cell_bytes(region_bytes(), regions.count - regions.counts[RegionKind.FREE])
    row.live_bytes = liveness.by_region[region_number(region.bottom)]
    if region.kind < RegionKind.OLD:
        row.remembered_cards = regions.young_remembered_set.card_count
    elif region.role == Role.TRACKED:
        row.remembered_cards = region.remembered_set.card_count
        add_remembered_set(picture, region.bottom, region.remembered_set)


def add_remembered_set(picture: Picture, owner: Address, remembered_set: RememberedSet) -> None:
    if remembered_set.card_count <= MOST_REMEMBERED_CARDS:
        for card in remembered_set.cards():
            picture.add_remembered(owner, card.start, card_bytes(), 1)
    else:
        for group in remembered_set.groups.contents():
            picture.add_remembered(owner, Card.at(group.first_card).start, region_bytes(), group.count)
