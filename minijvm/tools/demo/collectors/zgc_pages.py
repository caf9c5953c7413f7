"""Reads what both ZGCs have: a good colour, and a forwarding table for each page that is relocated."""

from collections.abc import Iterator

from minijvm.gc.concurrent.pictures import forwarded
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import OBJECT_ALIGNMENT, ObjectRef
from minijvm.gc.zgc.colours import colours
from minijvm.gc.zgc.forwarding import RelocationSet
from minijvm.tools.demo.collectors import regions
from minijvm.tools.demo.model import Scene
from minijvm.tools.demo.reading import Reader

VM_OPTIONS = (*regions.VM_OPTIONS, "-XX:ZPageSize=1k", "-XX:+ZCollectionIntervalOnly")


def with_tables(scene: Scene, reader: Reader, *sets: RelocationSet) -> Scene:
    assert CHOSEN.attributes.describe_slot is not None
    pairs = [pair for each in sets for pair in _entries(each) if scene.name_at(int(pair[1].address))]
    chosen = [range(area.start, area.end) for area in scene.areas if area.relocation == "chosen"]
    return scene._replace(
        good_colour=CHOSEN.attributes.describe_slot(colours.good),
        forwarding=[[int(it.address), int(copy.address)] for it, copy in pairs],
        originals=[  # A page is freed as soon as it is emptied.
            reader.read(it, "heap", False)
            for it, _ in pairs
            if any(int(it.address) in page for page in chosen)
        ],
    )


def _entries(relocation: RelocationSet) -> Iterator[tuple[ObjectRef, ObjectRef]]:
    """Give each old address in the tables, with its copy."""
    for index in forwarded(relocation):
        page = relocation.chosen.entries[index]
        for offset in range(0, page.capacity(), OBJECT_ALIGNMENT):
            original = ObjectRef.at(page.bottom + offset)
            if not (copy := relocation.copy_of(original)).is_null():
                yield original, copy
