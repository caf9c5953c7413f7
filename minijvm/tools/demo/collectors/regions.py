"""Reads the regions of a collector that moves objects while the program runs."""

from collections.abc import Iterable, Iterator

from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.pictures import forwarded
from minijvm.gc.concurrent.regions import Region, Space, region_bytes, regions
from minijvm.gc.concurrent.relocation import Relocation
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.spaces.areas import Buffer, is_filler, size_of_object_or_filler
from minijvm.lowlevel import Address
from minijvm.runtime.threads import world
from minijvm.tools.demo.model import Area

# So much room that no cycle starts unasked. A cycle moves every object, unless the demo turns that off.
VM_OPTIONS = ("-Xms32k", "-Xmx32k", "-XX:+StressRelocation")


def laid_out(*relocations: Relocation) -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    """Give each region, with its objects. An original that has been copied is left out."""
    states = {
        relocation.chosen.entries[index].bottom: "emptied" if index < relocation.done else "chosen"
        for relocation in relocations
        for index in forwarded(relocation)
    }
    for number in range(flags.MaxHeapSize // region_bytes()):
        region, start = regions.table[number], HEAP_BOTTOM + number * region_bytes()
        space = regions.spaces[int(start) // region_bytes()]
        name = "free" if space == Space.FREE else CHOSEN.attributes.spaces[space - 1]
        found = list(contents(region, *relocations)) if region.span else []
        area = Area(name, int(start), int(start) + region_bytes(), states.get(start, ""))
        yield area, [it for it, copy in found if copy == it]


def contents(region: Region, *relocations: Relocation) -> Iterator[tuple[ObjectRef, ObjectRef]]:
    """Give each object of a region, with its copy or else with itself."""
    unused = {buffer.top: buffer.end for buffer in _buffers(relocations) if buffer.top < buffer.end}
    # An emptied region may be in use again, so its forwarding says nothing of what lies there now.
    owners = [each for each in relocations if region in list(each.chosen.contents())[each.done :]]
    address: Address = region.bottom
    while address < region.top:
        if address in unused:
            address = unused[address]
            continue
        it = ObjectRef.at(address)
        copy = next((copy for each in owners if not (copy := each.copy_of(it)).is_null()), it)
        copy = CHOSEN.collector.current_copy(copy)
        address += size_of_object_or_filler(copy)
        if not is_filler(copy):
            yield it, copy


def _buffers(relocations: Iterable[Relocation]) -> Iterator[Buffer]:
    copiers = [each.copier for each in relocations]
    for thread in world.threads():
        yield thread.mutator
        copiers.append(Copier.at(thread.mutator.state))
    for copier in copiers:
        yield from (copier.buffers[space] for space in (Space.YOUNG, Space.OLD))
