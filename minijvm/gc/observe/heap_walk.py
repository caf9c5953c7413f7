"""`--verify` for a heap with a card table: walks all of it, and ends the run at the first broken invariant.

It is the oracle for those collectors, so it has its own walk over objects, and trusts none of theirs.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.bitmaps import Bitmap, slot_map
from minijvm.gc.build import BUILD
from minijvm.gc.heap import heap_end
from minijvm.gc.objects import MAP_BYTES, ObjectRef, load_slot
from minijvm.gc.observe.census import has_good_header, slots_of
from minijvm.gc.observe.faults import FaultKind, Moment
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.observe.verifier import Verifiable, begin_verifying, end_verifying, report, site_that_hid
from minijvm.gc.spaces.areas import Area
from minijvm.gc.trace.references import roots_to_update
from minijvm.lowlevel import Address, Embedded, Struct, inline, noinline, ones_in, static, unsigned


class Walkable(Verifiable, Protocol):
    """What the walk asks besides. `interface/generational.py` describes each method."""

    def is_old(self, address: Address) -> bool: ...
    def prepare_to_verify(self) -> None: ...
    def check_remembered(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> FaultKind: ...


class Walk(Struct):
    starts: Embedded[Bitmap]  # Of the objects.


walk = static(Walk)


def initialise() -> None:
    if BUILD.verify:
        walk.starts.initialise()


@noinline
def verify(heap: Walkable, pause: Pause, moment: Moment) -> None:
    began = begin_verifying(pause, moment)
    heap.prepare_to_verify()
    for area in heap.areas():
        find_objects(heap, area)
    for root in roots_to_update():
        check_target(heap, ObjectRef.null(), root.address, root.target)
    for area in heap.areas():
        check_objects(heap, area)
    for area in heap.areas():
        walk.starts.remove_range(area.bottom, area.top)
    end_verifying(pause, moment, began)


def find_objects(heap: Verifiable, area: Area) -> None:
    address, top = area.bottom, area.top
    while address < top:
        found = ObjectRef.at(address)
        if found.class_bits == 0:
            size = 8 + 8 * found.mark
        elif has_good_header(found):
            size = found.size()
            walk.starts.add(address)
        else:
            size = 0
        if not 0 < size <= top - address:
            report(heap, FaultKind.BAD_HEADER, found, address, ObjectRef.null())
        address += size


def objects_in(area: Area) -> Iterator[ObjectRef]:
    """Give the area's objects that `find_objects` has found."""
    for index in range(int(area.bottom) // 512, (int(area.top) + 511) // 512):
        for bit in ones_in(walk.starts.words[index]):
            yield ObjectRef.at(Address(index * 512 + bit * 8))


def check_objects(heap: Walkable, area: Area) -> None:
    is_old, old_slots = heap.is_old(area.bottom), 0
    for holder in objects_in(area):
        is_dead = heap.is_known_dead(holder)
        for slot in slots_of(holder):
            target = load_slot(slot)
            if is_old:
                old_slots += 1
                if not slot_map.contains(slot):
                    report(heap, FaultKind.WRONG_SLOT_MAP, holder, slot, target)
            if is_dead or not target.is_in_heap():
                continue
            check_target(heap, holder, slot, target)
            kind = heap.check_remembered(holder, slot, target) if is_old else FaultKind.NONE
            if kind != FaultKind.NONE:
                report(heap, kind, holder, slot, target)
    if old_slots != count_mapped_slots(area):
        report(heap, FaultKind.WRONG_SLOT_MAP, ObjectRef.at(area.bottom), area.bottom, ObjectRef.null())


def count_mapped_slots(area: Area) -> int:
    count = 0
    for index in range(int(area.bottom) // MAP_BYTES, (int(area.top) + MAP_BYTES - 1) // MAP_BYTES):
        count += unsigned(slot_map.words[index]).bit_count()
    return count


@inline
def check_target(heap: Walkable, holder: ObjectRef, slot: Address, target: ObjectRef) -> None:
    if not target.is_in_heap():
        return
    if not (target.address < heap_end() and walk.starts.contains(target.address)):
        report(heap, FaultKind.NOT_AN_OBJECT, holder, slot, target)
    if heap.is_known_dead(target):
        report(heap, FaultKind.NOT_MARKED, holder, slot, target, site_that_hid(heap, target))
