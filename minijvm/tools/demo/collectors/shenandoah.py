"""Shenandoah in a demo: its collection set, and the forwarding pointers in the originals' headers."""

from collections.abc import Iterable, Iterator

from minijvm.gc.objects import ObjectRef
from minijvm.gc.shenandoah.collector import shenandoah
from minijvm.gc.shenandoah.cycle import NAMES
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.tools.demo.collectors import regions
from minijvm.tools.demo.collectors.shenandoah_gate import gate
from minijvm.tools.demo.model import Area, Scene
from minijvm.tools.demo.reading import Reader

VM_OPTIONS = (*regions.VM_OPTIONS, "-XX:ShenandoahRegionSize=1k", "-XX:ShenandoahGCHeuristics=static")
HAS_CARD_QUEUES = False


def laid_out() -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    for area, objects in regions.laid_out(evacuation):
        yield area, [it for it in objects if it != gate.copy]


def with_records(scene: Scene, reader: Reader) -> Scene:
    chosen = evacuation.chosen.contents() if evacuation.has_forwarded else ()
    pairs = [(it, copy) for region in chosen for it, copy in regions.contents(region, evacuation)]
    pairs = [(it, copy) for it, copy in pairs if it != copy and scene.name_at(int(copy.address))]
    return scene._replace(
        phase=NAMES[shenandoah.step],
        forwarding=[[int(it.address), int(copy.address)] for it, copy in pairs],
        originals=[reader.read(it, "heap", False, copy) for it, copy in pairs],
        unpublished=[] if gate.copy.is_null() else [reader.read(gate.copy, "heap", False)],
    )
