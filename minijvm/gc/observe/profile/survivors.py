"""Finds out which objects survive and which are promoted. Each call vanishes unless the run is profiled.

Two bits beside an object's label say what it has been counted for, so it counts once, however often it is
found. There are three ways to find it:

- After a young pause, all that lies in a young area or was added to an old one has survived.
- After any other pause, a trace from the roots finds what is still reachable.
- A collector that promotes while the program runs tells of each object, since it may die before a pause.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.bitmaps import Bitmap, marks
from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import OBJECT_ALIGNMENT, REFERENT_OFFSET, Kind, ObjectRef
from minijvm.gc.observe.census import Counted, can_be_read, has_good_header
from minijvm.gc.observe.pauses import Pause, PauseKind, history
from minijvm.gc.observe.profile.sites import OLD, SURVIVED, site_of, sites
from minijvm.gc.observe.recording.tallies import OLD_SPACES
from minijvm.gc.spaces.areas import Area
from minijvm.gc.stack import Stack, WorkList
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import Address, Embedded, Order, Struct, inline, local, noinline, per_build, static
from minijvm.lowlevel.system import nanoseconds

CAN_WALK_SURVIVORS = per_build(
    lambda: (
        CHOSEN.attributes.has_generations
        and CHOSEN.attributes.moves_objects
        and CHOSEN.attributes.has_walkable_areas
    )
)


class Profiled(Counted, Protocol):
    """What the profile asks of a collector. `interface/collector.py` describes each method."""

    def areas(self) -> Iterator[Area]: ...
    def space_of(self, address: Address) -> int: ...


@inline
def is_old(heap: Profiled, address: Address) -> bool:
    return CHOSEN.attributes.has_generations and (OLD_SPACES >> heap.space_of(address)) & 1 != 0


@inline
def count_survivor(survivor: ObjectRef, is_in_old: bool) -> None:
    """Count an object as one that has survived, and perhaps been promoted, unless it has counted before."""
    bits = (SURVIVED | OLD if is_in_old else SURVIVED) & ~survivor.mark
    if bits:
        survivor.address.fetch_and_or_word(bits, Order.RELAXED)  # The program may be locking the object.
        if bits & SURVIVED:
            site_of(survivor).survived_bytes.fetch_and_add(survivor.size(), Order.RELAXED)
        if bits & OLD:
            site_of(survivor).promoted_bytes.fetch_and_add(survivor.size(), Order.RELAXED)


class Trace(Struct):
    """Finds all that a full collection would keep. It moves nothing, and corrects no slot."""

    reached: Embedded[Bitmap]
    highest: Address
    unexplored: Embedded[WorkList[ObjectRef]]

    def reachable(self, heap: Profiled) -> Iterator[ObjectRef]:
        if not self.reached.is_in_use():
            self.reached.initialise()
        self.highest = HEAP_BOTTOM
        for root in all_roots():
            self.reach(heap, root.target)
        while not self.unexplored.is_empty():
            holder = self.unexplored.pop()
            yield holder
            is_weak = holder.descriptor.kind in (Kind.WEAK, Kind.PHANTOM)
            for slot in holder.slots():
                if not (is_weak and slot == holder.address + REFERENT_OFFSET):
                    self.reach(heap, heap.peek(slot))
        self.reached.remove_range(HEAP_BOTTOM, self.highest + OBJECT_ALIGNMENT)

    def reach(self, heap: Profiled, target: ObjectRef) -> None:
        if can_be_read(target):  # A user's collector may have broken the heap, and the verifier says how.
            target = heap.current_copy(target)
            if can_be_read(target) and not self.reached.contains(target.address) and has_good_header(target):
                self.reached.add(target.address)
                self.highest = max(self.highest, target.address)
                self.unexplored.push(target)


trace = static(Trace)


class Walk(Struct):
    """Finds what a young pause has kept, in a time that does not grow with the old generation.

    Unlike a trace, it also finds the dead objects that were kept because a dead old object refers to them.
    """

    old_bottoms: Embedded[Stack]  # Of the old areas when the pause began, from the lowest up.
    old_tops: Embedded[Stack]
    has_unjudged: bool  # An object has been allocated in the old generation since the last trace.
    are_copies_reported: bool  # The collector fills in `Pause.copied_bytes`.

    @noinline
    def note_old_areas(self, heap: Profiled) -> None:
        self.old_bottoms.clear()
        self.old_tops.clear()
        for area in heap.areas():
            if is_old(heap, area.bottom):
                self.old_bottoms.push(area.bottom)
                self.old_tops.push(area.top)

    @noinline
    def count_survivors(self, heap: Profiled, pause: Pause) -> None:
        found_bytes = index = 0
        for area in heap.areas():
            while index < self.old_bottoms.length and self.old_bottoms.entries[index] < area.bottom:
                index += 1
            was_old = index < self.old_bottoms.length and self.old_bottoms.entries[index] == area.bottom
            found_bytes += count_from(heap, area, self.old_tops.entries[index] if was_old else area.bottom)
        self.are_copies_reported = self.are_copies_reported or pause.copied_bytes > 0
        if not self.are_copies_reported or found_bytes < pause.copied_bytes:  # Copies may have filled holes.
            for area in heap.areas():
                count_from(heap, area, area.bottom)


walk = static(Walk)


@noinline
def count_from(heap: Profiled, area: Area, start: Address) -> int:
    """Count the objects from `start` up to the area's top as survivors, and give their size."""
    rest, is_in_old, size = local(Area), is_old(heap, area.bottom), 0
    rest.bottom, rest.top = start, area.top
    for found in rest.objects():
        size += found.size()
        if not found.mark & OLD:  # A young pause says nothing of an object that was old before.
            count_survivor(found, is_in_old)
    return size


@noinline
def count_reachable(heap: Profiled) -> None:
    walk.has_unjudged = False
    for found in trace.reachable(heap):
        count_survivor(found, is_old(heap, found.address))


# What the runtime and the collectors call.


@inline
def note_birth(heap: Profiled, new: ObjectRef) -> None:
    """Note whether a new object lies in the old generation, so that it does not count as promoted."""
    if is_old(heap, new.address):
        new.mark |= OLD
        walk.has_unjudged = True


@inline
def note_pause_start(heap: Profiled) -> None:
    if BUILD.profile_allocations and CAN_WALK_SURVIVORS:
        walk.note_old_areas(heap)


@inline
def note_pause_end(heap: Profiled, pause: Pause) -> None:
    if BUILD.profile_allocations:
        began = nanoseconds()
        if CAN_WALK_SURVIVORS and pause.kind in (PauseKind.YOUNG, PauseKind.MIXED):
            walk.count_survivors(heap, pause)
            if walk.has_unjudged:
                count_reachable(heap)
        elif not (CAN_WALK_SURVIVORS and pause.kind in (PauseKind.REMARK, PauseKind.CLEANUP)):
            count_reachable(heap)  # Not after those two, since no young object's life ends in them.
        if history.count + 1 == flags.MaxCollections:
            note_end_of_run(heap)
        history.leave_out_time_since(began)


@inline
def note_promotion(copy: ObjectRef) -> None:
    if BUILD.profile_allocations:
        count_survivor(copy, True)


@inline
def note_promotion_in_place(area: Area) -> None:
    """Note that the objects which are marked in this area have become old."""
    if BUILD.profile_allocations:
        address = marks.next_in(area.bottom, area.top)
        while address < area.top:
            count_survivor(ObjectRef.at(address), True)
            address = marks.next_in(address + ObjectRef.at(address).size(), area.top)


@inline
def note_end_of_run(heap: Profiled) -> None:
    """Count what is still live. The world must be stopped."""
    if BUILD.profile_allocations:
        for found in trace.reachable(heap):
            site_of(found).live_bytes += found.size()
        sites.is_live_counted = True
