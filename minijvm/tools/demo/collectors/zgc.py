"""Generational ZGC in a demo: it adds the store buffer, and the two bitmaps of the remembered set."""

from collections.abc import Iterable, Iterator

from minijvm.gc.objects import ObjectRef
from minijvm.gc.zgc.cycle import TITLES
from minijvm.gc.zgc.generations import old, young
from minijvm.gc.zgc.load_barrier import old_set, young_set
from minijvm.gc.zgc.remembered import remembered
from minijvm.gc.zgc.thread import ZThread
from minijvm.lowlevel import Address
from minijvm.runtime.threads import main_thread
from minijvm.tools.demo.collectors import regions, zgc_pages
from minijvm.tools.demo.model import Area, Scene
from minijvm.tools.demo.reading import Reader

VM_OPTIONS = zgc_pages.VM_OPTIONS
HAS_CARD_QUEUES = False


def laid_out() -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
    return regions.laid_out(young_set, old_set)


def with_records(scene: Scene, reader: Reader) -> Scene:
    thread, slots = ZThread.at(main_thread.mutator.state), [it.next_slot for it in scene.nodes().values()]
    return zgc_pages.with_tables(scene, reader, young_set, old_set)._replace(
        phase=TITLES[young.step or old.step],
        buffered_slots=[int(thread.stores[index].slot) for index in range(thread.store_count)],
        remembered_slots=[slot for slot in slots if remembered.current.contains(Address(slot))],
        slots_to_scan=[slot for slot in slots if remembered.previous.contains(Address(slot))],
    )
