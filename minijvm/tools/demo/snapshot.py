"""Reads a stopped demo's heap. The collectors are Python, so CPython can use their own code for that."""

from __future__ import annotations

from minijvm.gc.cards import card_bytes, card_for
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address
from minijvm.runtime.program import Details
from minijvm.runtime.tables import tables
from minijvm.runtime.threads import main_thread
from minijvm.tools.demo.collectors import DemoCollector
from minijvm.tools.demo.model import Scene
from minijvm.tools.demo.reading import Reader, target_of
from minijvm.tools.reports.heap_words import card_state


def take(collector: DemoCollector, details: Details) -> Scene:
    """Read the heap into a scene, which has no story yet."""
    reader, laid_out = Reader(details), list(collector.laid_out())
    found = [(it, area.name) for area, contents in laid_out for it in contents]
    statics = [(tables.static_roots + 8 * index).load_address() for index in range(tables.static_root_count)]
    reachable = _reachable(statics, {it.address: it for it, _ in found})
    objects = [reader.read(it, space, it.address in reachable) for it, space in found]
    ignored = {each.address for each in objects if each.name is None}
    carded_bytes = flags.MaxHeapSize if CHOSEN.attributes.card_states else 0
    cards = [card_for(HEAP_BOTTOM + offset).value for offset in range(0, carded_bytes, card_bytes())]
    scene = Scene(
        narration="",
        code=[],
        pauses=[],
        areas=[area for area, _ in laid_out],
        objects=objects,
        roots=[int(root) for root in statics if root >= HEAP_BOTTOM and int(root) not in ignored],
        cards=[card_state(value) for value in cards],
        queued_cards=[],
        remembered_sets={},
        overwritten=[int(address) for address in main_thread.mutator.overwritten.contents()],
    )
    return collector.with_records(scene, reader)


def _reachable(roots: list[Address], objects: dict[Address, ObjectRef]) -> set[Address]:
    reached, pending = set(), list(roots)
    for address in pending:
        if address in objects and address not in reached:  # Without a barrier, a reference may lead nowhere.
            reached.add(address)
            pending += [target_of(slot) for slot in objects[address].slots()]
    return reached
