"""One cycle of one generation, or of the whole heap: three short pauses, and the work between them.

Pause Mark Start      flips the marked colour, and marks what the roots refer to
  Mark                  traces the heap, and heals each slot on the way
Pause Mark End        marks the last few objects, and processes References
  Mark Free             frees the grey stack
  Reset Relocation Set  frees the last cycle's forwarding tables, which no slot needs any more
  Select Relocation Set frees the empty pages, and chooses those that hold much garbage
Pause Relocate Start  flips the remapped colour, and moves what the roots refer to
  Relocate              moves the other objects, and frees each page once it is empty
"""

from enum import IntEnum
from typing import Generic, TypeVar

from minijvm.gc.concurrent.marking import RegionMarker, mark_roots, marking
from minijvm.gc.concurrent.regions import Region, Space, regions
from minijvm.gc.concurrent.selection import GRADES
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.objects import REFERENT_OFFSET, Kind, ObjectRef
from minijvm.gc.observe.pauses import PauseKind
from minijvm.gc.stack import WorkList
from minijvm.gc.zgc.attributes import z_flags
from minijvm.gc.zgc.forwarding import RelocationSet
from minijvm.gc.zgc.logs import Collection, CycleLog, Moment
from minijvm.lowlevel import Address, Embedded, Struct, inline, noinline, unlikely

BYTES_PER_PAGE = 2048  # To choose a page, or to drop its table, counts as this much of a slice.


class Step(IntEnum):
    IDLE = 0
    MARK_START = 1
    MARK = 2
    MARK_END = 3
    MARK_FREE = 4
    RESET = 5
    SELECT = 6
    RELOCATE_START = 7
    RELOCATE = 8


TITLES = (
    "",
    "Pause Mark Start",
    "Concurrent Mark",
    "Pause Mark End",
    "Concurrent Mark Free",
    "Concurrent Reset Relocation Set",
    "Concurrent Select Relocation Set",
    "Pause Relocate Start",
    "Concurrent Relocate",
)


class HealingMarker(RegionMarker):
    """A marker whose `shade` also remaps and heals the slot."""

    def remap_referent(self, slot: Address) -> None:
        """Give the slot its target's present address, but mark nothing."""
        raise NotImplementedError

    @inline
    def blacken(self, grey: Address) -> None:
        if unlikely(ObjectRef.at(grey).descriptor.kind >= Kind.SOFT):  # Discovery reads it with no barrier.
            self.remap_referent(grey + REFERENT_OFFSET)
        RegionMarker.blacken(self, grey)


M = TypeVar("M", bound=HealingMarker)
R = TypeVar("R", bound=RelocationSet)


class Cycle(Struct, Generic[M, R]):
    step: Step
    space: Space
    collection: Collection  # The one that it is a part of.
    marker: Embedded[M]
    relocation: R
    unsorted: Embedded[WorkList[Region]]  # The marked pages that Select has not looked at yet.
    log: Embedded[CycleLog]

    # What a subclass supplies.

    def flip_marked(self) -> None:
        raise NotImplementedError

    def flip_remapped(self) -> None:
        raise NotImplementedError

    # What it may change.

    def mark_a_slice(self, size: int) -> bool:
        """Say True once a pause can end the marking."""
        return self.marker.mark_a_slice(size)

    def prepare_to_select(self) -> None:
        self.relocation.prepare()
        self.relocation.freed_bytes = 0
        regions.list_snapshot(self.space, self.unsorted)

    def garbage_percent(self) -> int:
        """Give the share of garbage above which a page is emptied."""
        return 0 if self.collection.is_thorough() else int(z_flags.ZFragmentationLimit)

    def can_afford(self, page: Region) -> bool:
        """Say whether there is time to empty this page too."""
        return True

    def leave_in_place(self, page: Region) -> None:
        page.forget_marks()

    def relocate_a_slice(self, size: int) -> bool:
        """Say True once nothing is left to do."""
        if not self.relocation.is_done():
            self.relocation.move_a_slice(size)
        return self.relocation.is_done()

    # The order of the steps.

    def initialise(self, space: Space, relocation: R) -> None:
        self.space, self.relocation = space, relocation
        relocation.initialise()

    def begin(self, collection: Collection, prefix: str, title: str) -> None:
        self.collection = collection
        self.log.begin(collection.id, self.space, prefix, title)
        self.step = Step.MARK_START

    def is_pause_due(self) -> bool:
        return self.step in (Step.MARK_START, Step.MARK_END, Step.RELOCATE_START)

    def has_healed_all(self) -> bool:
        """Say whether marking has left no live slot with an address from before the last relocation."""
        return Step.MARK_END < self.step <= Step.RELOCATE_START

    def pause_title(self) -> str:
        return TITLES[self.step]

    def pause_kind(self) -> PauseKind:
        if self.step == Step.MARK_START:
            return PauseKind.START
        return PauseKind.REMARK if self.step == Step.MARK_END else PauseKind.FINISH

    @noinline
    def run_pause(self) -> None:
        """Do the work of the pause that is due. The world is stopped, and the threads' buffers are empty."""
        if self.step == Step.MARK_START:
            self.start_marking()
            mark_roots()
        elif self.step == Step.RELOCATE_START:
            self.note(Moment.RELOCATE_START)
            self.flip_remapped()
            self.relocation.move_roots()
            self.step = Step.RELOCATE
        elif self.marker.try_to_finish():
            self.note(Moment.MARK_END)
            self.step = Step.MARK_FREE
        else:  # Too much was left for a pause.
            self.step = Step.MARK

    def start_marking(self) -> None:
        self.note(Moment.MARK_START)
        self.flip_marked()
        marking.judged &= ~self.space
        self.marker.begin(self.space, self.collection.trigger == Trigger.LAST_RESORT)
        self.step = Step.MARK

    def begin_phase(self) -> None:
        """Start the clock of the concurrent step that is next."""
        is_again = self.step == Step.MARK and self.log.has_marked
        self.log.begin_phase("Concurrent Mark Continue" if is_again else TITLES[self.step])
        self.log.has_marked = True

    @noinline
    def work_a_slice(self, size: int) -> None:
        if not self.do_slice(size):
            return
        if self.step == Step.RELOCATE:
            self.log.phase.copied_bytes = self.relocation.copied_bytes
            self.log.phase.promoted_bytes = self.relocation.promoted_bytes
        self.log.end_phase()
        if self.step == Step.RELOCATE:
            self.note(Moment.RELOCATE_END)
            self.log.end(self.marker.live_bytes)
            self.step = Step.IDLE
            return
        self.step = Step(self.step + 1)
        if not self.is_pause_due():
            self.begin_phase()

    def do_slice(self, size: int) -> bool:
        """Do about this many bytes of the present step. Say whether that step is over."""
        if self.step == Step.MARK:
            return self.mark_a_slice(size)
        if self.step == Step.RELOCATE:
            return self.relocate_a_slice(size)
        if self.step == Step.MARK_FREE:
            self.marker.grey.release()
            return True
        for _ in range(size // BYTES_PER_PAGE + 1):
            if self.drop_a_table() if self.step == Step.RESET else self.select_a_page():
                return True
        return False

    # Choosing the relocation set.

    def drop_a_table(self) -> bool:
        """Say True once there is none left."""
        if not self.relocation.tables.is_empty():
            self.relocation.drop_a_table()
            return False
        self.prepare_to_select()
        return True

    def select_a_page(self) -> bool:
        """Sort one page by its garbage or, once all are sorted, decide on the emptiest. True if done."""
        if not self.unsorted.is_empty():
            self.sort(self.unsorted.pop())
            return False
        for grade in range(GRADES):
            candidates = self.relocation.selection.by_liveness[grade]
            if not candidates.is_empty():
                page = candidates.pop()
                if self.can_afford(page):
                    self.relocation.add(page)
                else:
                    self.leave_in_place(page)
                return False
        return True

    def sort(self, page: Region) -> None:
        if page.live_bytes == 0:
            self.relocation.free_region(page)
        elif not self.relocation.selection.consider(page, self.garbage_percent()):
            self.leave_in_place(page)

    def note(self, moment: Moment) -> None:
        relocation = self.relocation
        if moment < Moment.RELOCATE_START:
            self.log.note(moment, 0, 0, 0)
        else:
            self.log.note(moment, relocation.freed_bytes, relocation.copied_bytes, relocation.promoted_bytes)
