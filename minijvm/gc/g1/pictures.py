"""What G1 adds to the viewer's pictures: each region's live bytes and its remembered set."""

from minijvm.gc.build import BUILD
from minijvm.gc.cards import Card, card_bytes
from minijvm.gc.g1.regions import Region, RegionKind, Role, region_bytes, regions
from minijvm.gc.g1.remembered_set import RememberedSet, region_number
from minijvm.gc.heap import reserve
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.observe.recording.pictures import MOST_REMEMBERED_ROWS, Picture, region_cell_bytes
from minijvm.gc.observe.recording.rows import NOWHERE, AreaRow
from minijvm.gc.stack import ENTRY_BYTES
from minijvm.lowlevel import Address, Array, Struct, static

MOST_ROWS_PER_SET = 64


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
        picture.rows_per_set = min(max(MOST_REMEMBERED_ROWS // count_sets(), 1), MOST_ROWS_PER_SET)
        add_remembered_set(picture, NOWHERE, regions.young_remembered_set)
    row.cell_bytes = region_cell_bytes(region_bytes(), regions.count - regions.counts[RegionKind.FREE])
    row.live_bytes = liveness.by_region[region_number(region.bottom)]
    if region.kind < RegionKind.OLD:
        row.remembered_cards = regions.young_remembered_set.card_count
    elif region.role == Role.TRACKED:
        row.remembered_cards = region.remembered_set.card_count
        add_remembered_set(picture, region.bottom, region.remembered_set)


def count_sets() -> int:
    count = 1
    for number in range(regions.count):
        count += regions.table[number].role == Role.TRACKED
    return count


def add_remembered_set(picture: Picture, owner: Address, remembered_set: RememberedSet) -> None:
    """List a set with a row for each region that refers, or for each of its cards while there is room."""
    groups = min(remembered_set.groups.length, picture.rows_per_set)
    spare_rows = picture.rows_per_set - groups
    for index in range(groups):
        group = remembered_set.groups.entries[index]
        if group.count - 1 <= spare_rows:
            spare_rows -= group.count - 1
            for number in group.numbers():
                picture.add_remembered(owner, Card.at(group.first_card + number).start, card_bytes(), 1)
        else:
            picture.add_remembered(owner, Card.at(group.first_card).start, region_bytes(), group.count)
