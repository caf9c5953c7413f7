"""G1 in a demo: regions of two cards, queues of dirty cards, and remembered sets."""

from collections.abc import Iterable, Iterator

from minijvm.gc.barriers import card_queue
from minijvm.gc.cards import Card
from minijvm.gc.flags import flags
from minijvm.gc.g1.regions import RegionKind, Role, regions
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.objects import ObjectRef
from minijvm.runtime.threads import main_thread
from minijvm.tools.demo.collectors import SIXTEEN_CARDS
from minijvm.tools.demo.model import Area, Scene
from minijvm.tools.demo.reading import Reader, card_numbers

VM_OPTIONS = (*SIXTEEN_CARDS, "-XX:G1HeapRegionSize=1k", "-XX:InitiatingHeapOccupancyPercent=100")
HAS_CARD_QUEUES = True


def laid_out() -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    size = flags.G1HeapRegionSize
    for number in range(regions.count):
        region, start = regions.table[number], int(HEAP_BOTTOM) + number * size
        yield Area(RegionKind(region.kind).name.lower(), start, start + size), region.objects()


def with_records(scene: Scene, reader: Reader) -> Scene:
    return scene._replace(
        queued_cards=card_numbers(_queued_cards()),
        remembered_sets={name: card_numbers(cards) for name, cards in _remembered_sets()},
    )


def _queued_cards() -> list[Card]:
    queues = card_queue.queued_cards, main_thread.mutator.dirty_cards
    return [Card.at(entry) for queue in queues for entry in queue.contents()]


def _remembered_sets() -> Iterator[tuple[str, Iterator[Card]]]:
    yield "the young regions", regions.young_remembered_set.cards()
    for number in range(regions.count):
        if regions.table[number].kind == RegionKind.OLD and regions.table[number].role == Role.TRACKED:
            yield f"region {number}", regions.table[number].remembered_set.cards()
