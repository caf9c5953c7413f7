"""Marks a heap of regions while the program runs. The young and the old space may each have a marking.

Invariant: while a space is being marked, each object of its snapshot that the program can reach is marked,
or can be reached from a grey object, or from one that a barrier has queued.

Only an object's first word is marked, and only by the thread that holds the turnstile. A barrier marks
nothing itself: it queues the object.
"""

from typing import Annotated

from minijvm.gc.ageing import AgeTable
from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.allocation import allocators
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.regions import Space, index_of, region_of, regions
from minijvm.gc.concurrent.snapshot import SnapshotMarker, set_pre_write_barrier
from minijvm.gc.interface import vm
from minijvm.gc.objects import MAX_AGE, ObjectRef, load_slot
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import all_roots
from minijvm.gc.trace.tracing import ALL, Tracer, drain, shade_slots_of
from minijvm.lowlevel import Address, Array, Embedded, InPlace, inline, noinline, static

BYTES_PER_OBJECT = 32  # A slice's size is in bytes, but the marker counts objects.
FEW_OBJECTS = 1000  # A pause scans no more than this. If more are grey, concurrent marking goes on.


class Marking(SnapshotMarker):
    """Takes objects from the markers and the barriers, and makes each grey for the marker of its space."""

    spaces: int  # Those that are being marked.
    judged: int  # Those whose marking has ended. What is not marked in their snapshots is garbage.
    greys: Annotated[Array[Stack], InPlace(len(Space))]

    @inline
    def covers(self, target: ObjectRef) -> bool:
        return regions.snapshot[index_of(target.address)] & self.spaces != 0

    @inline
    def reach(self, target: ObjectRef) -> ObjectRef:
        marks.add(target.address)
        space = regions.snapshot[index_of(target.address)] if HAS_GENERATIONS else Space.YOUNG
        self.greys[space].push(target.address)
        return target

    def is_condemned(self, found: ObjectRef) -> bool:
        is_judged = regions.snapshot[index_of(found.address)] & self.judged != 0
        return is_judged and not marks.contains(found.address)


marking = static(Marking)


class RegionMarker(Tracer):
    """Its grey stack holds objects that are marked, but whose slots have not been read."""

    spaces: int
    live_bytes: int
    ages: Embedded[AgeTable]  # The live young bytes, by the age that they have once they survive this cycle.
    scanned_since_handshake: int

    def begin(self, spaces: int, clears_soft: bool) -> None:
        """Take the snapshot of these spaces, and turn the barriers on. The world must be stopped."""
        assert self.grey.is_empty(), "the last marking left grey objects behind"
        allocators.close(spaces)
        regions.take_snapshot(spaces)
        self.spaces, self.live_bytes, self.scanned_since_handshake = spaces, 0, ALL
        self.discovered.clears_soft = clears_soft
        self.ages.clear()
        for space in (Space.YOUNG, Space.OLD):
            if spaces & space:
                marking.greys[space] = self.grey
        marking.spaces |= spaces
        set_pre_write_barrier(True)

    @noinline
    def mark_a_slice(self, size: int) -> bool:
        """Scan some grey objects. Say True once so little is left that a pause can finish the marking.

        A thread's queue could lead to much more work, so the threads are first asked to hand theirs over.
        """
        is_handshake_over = vm.handshake_is_over()
        marking.mark_overwritten()
        if not self.grey.is_empty():
            self.scanned_since_handshake += drain(self, size // BYTES_PER_OBJECT + 1)
        elif is_handshake_over and self.scanned_since_handshake <= FEW_OBJECTS:
            return True
        elif is_handshake_over:
            self.scanned_since_handshake = 0
            vm.begin_handshake()
        return False

    @noinline
    def try_to_finish(self, most_objects: int = FEW_OBJECTS) -> bool:
        """End the marking and process References, unless too much is left. The world must be stopped."""
        marking.mark_overwritten()
        drain(self, most_objects)
        if not self.grey.is_empty():
            self.scanned_since_handshake = ALL
            return False
        self.process_references()
        marking.spaces &= ~self.spaces
        marking.judged |= self.spaces
        if not marking.spaces:
            set_pre_write_barrier(False)
        return True

    def abandon(self) -> None:
        self.grey.clear()
        self.discovered.found.clear()

    # What tracing asks.

    @inline
    def wants(self, target: ObjectRef) -> bool:
        is_covered = regions.snapshot[index_of(target.address)] & self.spaces != 0
        return is_covered and not marks.contains(target.address)

    def is_white(self, target: ObjectRef) -> bool:
        return self.wants(target)

    @inline
    def shade(self, slot: Address) -> None:
        marking.mark(load_slot(slot))

    def visit(self, slot: Address) -> None:
        self.shade(slot)

    @inline
    def approach(self, grey: Address) -> None:
        grey.prefetch()

    @inline
    def blacken(self, grey: Address) -> None:
        live, region = ObjectRef.at(grey), region_of(grey)
        size = live.size()
        self.live_bytes += size
        region.live_bytes += size
        region.largest_bytes = max(region.largest_bytes, size)
        if HAS_GENERATIONS and self.spaces == Space.YOUNG:
            self.ages.bytes[min(live.age + region.age + 1, MAX_AGE)] += size
        shade_slots_of(self, live)


@noinline
def mark_roots() -> None:
    """Make grey what the roots refer to. The world must be stopped."""
    for root in all_roots():
        marking.mark(root.target)
