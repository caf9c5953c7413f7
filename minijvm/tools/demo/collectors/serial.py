"""Serial in a demo: four spaces, and nothing but the card table to remember stores."""

from collections.abc import Iterable, Iterator

from minijvm.gc.objects import ObjectRef
from minijvm.gc.serial.generations import generations
from minijvm.tools.demo.collectors import SIXTEEN_CARDS
from minijvm.tools.demo.model import Area, Scene
from minijvm.tools.demo.reading import Reader

VM_OPTIONS = SIXTEEN_CARDS
HAS_CARD_QUEUES = False


def laid_out() -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    for name, space in zip(("old", "eden", "survivor", "survivor"), generations.all_spaces(), strict=True):
        yield Area(name, int(space.bottom), int(space.limit)), space.objects()


def with_records(scene: Scene, reader: Reader) -> Scene:
    return scene
