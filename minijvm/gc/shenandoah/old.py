"""The old generation's own cycle, which gives way to the young ones.

Invariant: no old region is freed before every dead old object is *scrubbed*. A card scan reads dead objects
too, and would follow their references into memory that has been given to others.

    a young cycle marks    Final Mark
    from the same roots ----mark----|----scrub----  later young cycles evacuate the *candidates*

It has no evacuation of its own. A young cycle that also takes some old regions is *mixed*.
"""

from enum import IntEnum

from minijvm.gc.bitmaps import marks, slot_map
from minijvm.gc.concurrent.marking import marking
from minijvm.gc.concurrent.regions import Region, Space, regions
from minijvm.gc.concurrent.selection import Selection
from minijvm.gc.concurrent.triggers import forecast
from minijvm.gc.observe.phases import ConcurrentPhase
from minijvm.gc.shenandoah import logs
from minijvm.gc.shenandoah.attributes import options
from minijvm.gc.shenandoah.cycle import Marker
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.spaces.areas import erase
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Embedded, Struct, noinline, static

TIGHT_GARBAGE_PERCENT = 10  # The threshold for candidates while the old generation fills half of the heap.


class OldStep(IntEnum):
    IDLE = 0
    MARK = 1
    FINAL_MARK = 2
    SCRUB = 3


class OldCycle(Struct):
    step: OldStep
    id: int  # That of the young cycle that began it.
    marker: Embedded[Marker]
    phase: Embedded[ConcurrentPhase]
    unscrubbed: Embedded[WorkList[Region]]
    selection: Embedded[Selection]
    candidates: Embedded[WorkList[Region]]  # They keep their marks until they are evacuated.

    def begin(self, id: int) -> None:
        """Take the snapshot. The young marker will pass on each old object that it meets."""
        self.marker.begin(Space.OLD, False)
        self.id = id
        self.go_to(OldStep.MARK, "Concurrent marking")

    def go_to(self, step: OldStep, name: str) -> None:
        if self.step == OldStep.MARK or self.step == OldStep.SCRUB:
            self.phase.end()
            logs.log_phase(self.phase)
        self.step = step
        self.phase.begin(self.id, name, "Old")

    @noinline
    def work_a_slice(self, size: int) -> None:
        if self.step == OldStep.MARK:
            if self.marker.mark_a_slice(size):
                self.go_to(OldStep.FINAL_MARK, "")
        elif self.unscrubbed.is_empty():
            self.choose_candidates()
            self.go_to(OldStep.IDLE, "")
        else:
            scrub(self.unscrubbed.pop())

    def final_mark(self) -> bool:
        """End the marking, unless too much is left. Say whether it has ended."""
        if not self.marker.try_to_finish():
            self.go_to(OldStep.MARK, "Concurrent marking")
            return False
        regions.list_snapshot(Space.OLD, self.unscrubbed)
        self.go_to(OldStep.SCRUB, "Concurrent coalesce and fill")
        return True

    @noinline
    def choose_candidates(self) -> None:
        """Free the empty regions, and list those that are worth evacuating, with the emptiest first."""
        is_tight = 2 * regions.occupied_bytes(Space.OLD) > options.SoftMaxHeapSize
        percent = min(options.ShenandoahGarbageThreshold, TIGHT_GARBAGE_PERCENT if is_tight else 100)
        self.selection.clear()
        regions.list_snapshot(Space.OLD, self.unscrubbed)
        while not self.unscrubbed.is_empty():
            region = self.unscrubbed.pop()
            if not self.selection.consider(region, percent):
                region.forget_marks()
        while not self.selection.empty.is_empty():
            evacuation.free_region(self.selection.empty.pop())
        for region in self.selection.emptiest_first():
            self.candidates.push(region)
        forecast.old_live_bytes = regions.occupied_bytes(Space.OLD) - self.selection.garbage_bytes

    @noinline
    def add_candidates_to_collection_set(self) -> None:
        taken = 0
        while taken < self.candidates.length and evacuation.add(self.candidates.entries[taken]):
            taken += 1
        self.candidates.drop_oldest(taken)

    @noinline
    def drop_candidates(self) -> None:
        """Forget what the last marking found, so that another can begin."""
        while not self.candidates.is_empty():
            self.candidates.pop().forget_marks()
        marking.judged &= ~Space.OLD

    def abandon(self) -> None:
        self.marker.abandon()
        self.unscrubbed.clear()
        self.candidates.clear()
        self.step = OldStep.IDLE


old = static(OldCycle)


@noinline
def scrub(region: Region) -> None:
    """Turn the objects that are not marked into fillers, which have no slots."""
    dead = region.bottom
    for live in marks.objects_between(region.bottom, region.top):
        if dead < live.address:
            slot_map.remove_range(dead, live.address)
            erase(dead, live.address)
        dead = live.address + live.size()
    slot_map.remove_range(dead, region.top)
    erase(dead, region.top)
