"""ZGC with one generation in a demo: its good colour, and its forwarding tables."""

from collections.abc import Iterable, Iterator

from minijvm.gc.objects import ObjectRef
from minijvm.gc.zgc.cycle import TITLES
from minijvm.gc.zgc.single import collector
from minijvm.gc.zgc.single_barrier import relocation_set
from minijvm.tools.demo.collectors import regions, zgc_pages
from minijvm.tools.demo.model import Area, Scene
from minijvm.tools.demo.reading import Reader

VM_OPTIONS = zgc_pages.VM_OPTIONS
HAS_CARD_QUEUES = False


def laid_out() -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    return regions.laid_out(relocation_set)


def with_records(scene: Scene, reader: Reader) -> Scene:
    return zgc_pages.with_tables(scene, reader, relocation_set)._replace(phase=TITLES[collector.cycle.step])
