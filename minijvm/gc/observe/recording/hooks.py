"""The calls that the collectors make for the recording. Each vanishes unless `BUILD.record` is set.

The run's clock stands still while they take pictures, so that no pause or phase seems longer for it.
"""

from collections.abc import Callable
from typing import ClassVar

from minijvm.gc.ageing import AgeTable
from minijvm.gc.bitmaps import Bitmap, marks
from minijvm.gc.build import BUILD
from minijvm.gc.cards import Card, card_bytes
from minijvm.gc.objects import FORWARDED, SLOT_BYTES, ObjectRef, load_slot
from minijvm.gc.observe.census import census
from minijvm.gc.observe.pauses import Pause, PauseKind, history
from minijvm.gc.observe.recording.frames import BREAKPOINTS, END, FAULT, Frame, album
from minijvm.gc.observe.recording.moves import Mover, Moves
from minijvm.gc.observe.recording.pictures import MOST_OBJECTS, Picture, Pictured
from minijvm.gc.observe.recording.rows import NOWHERE, AreaRow, RootRow
from minijvm.gc.observe.recording.tallies import MOST_LISTED
from minijvm.gc.observe.recording.writers import writers
from minijvm.gc.stack import SharedWorkList, Stack
from minijvm.lowlevel import Address, Embedded, Struct, inline, noinline, static
from minijvm.lowlevel.system import Mutex, nanoseconds

ROOTS_ALWAYS_LISTED = 2  # Of each listed card.


class SlotSet(Bitmap):
    UNIT: ClassVar[int] = SLOT_BYTES


class Recorder(Struct):
    frame: Frame  # Of the pause under way, or null.

    # What the workers have scanned and found: as they report it, and then in the order of addresses.
    scanned: Embedded[SharedWorkList[Address]]
    found: Embedded[Stack]
    scanned_set: Embedded[SlotSet]
    found_set: Embedded[SlotSet]

    reachable: Embedded[Stack]  # The census before the pause. Emptied if the collector tells of its moves.
    last_pictured: Embedded[Stack]  # The objects of the last picture, unless a pause has begun since.
    last_known: Embedded[Stack]  # Where each of those is now, as far as `note_copy` has heard.
    copies_lock: Embedded[Mutex]

    @noinline
    def take(self, picture: Picture, heap: Pictured, may_trace: bool = True) -> None:
        """Take a picture, and note which of its objects the collector has moved while the program ran."""
        picture.take(heap, may_trace)
        for index in range(self.last_pictured.length):
            address, copy = self.last_pictured.entries[index], self.last_known.entries[index]
            if copy == address:
                copy = heap.current_copy(ObjectRef.at(address)).address
            if copy != address:
                for row in picture.all_objects():
                    if row.start == copy:
                        row.moved_from = address
        self.last_pictured.clear()
        self.last_known.clear()
        for row in picture.all_objects():
            self.last_pictured.push(row.start)
            self.last_known.push(row.start)

    @noinline
    def note_copy(self, moves: Moves, original: Address, copy: ObjectRef, mover: Mover) -> None:
        self.copies_lock.lock()
        moves.add(original, copy.address, copy.size(), mover if self.frame.is_null() else Mover.PAUSE)
        for index in range(self.last_pictured.length):
            if self.last_pictured.entries[index] == original == self.last_known.entries[index]:
                self.last_known.entries[index] = copy.address
        self.copies_lock.unlock()

    @noinline
    def note_reachable(self, heap: Pictured) -> None:
        self.reachable.clear()
        if self.frame.before.has_objects and census.take(heap, MOST_OBJECTS):
            census.objects.move_all_to(self.reachable)

    @noinline
    def note_moves(self, heap: Pictured) -> None:
        """Work out where each object went.

        A pause keeps the graph, so a census finds them in the same order.
        """
        if self.reachable.is_empty() or not census.take(heap, MOST_OBJECTS):
            return
        for index in range(min(self.reachable.length, census.objects.length)):
            for row in self.frame.before.all_objects():
                if row.start == self.reachable.entries[index]:
                    row.moved_to = census.objects.entries[index]

    @noinline
    def tally_scans(self) -> None:
        limit = NOWHERE
        for card in self.scanned.contents():
            self.scanned_set.add(Card.at(card).start)
            limit = max(limit, Card.at(card).start + card_bytes())
        for slot in self.found.contents():
            self.found_set.add(slot)
        for area in self.frame.before.all_areas():
            end = min(max(area.top, area.end), limit)  # A remembered set's stale card may lie above `top`.
            card = self.scanned_set.next_in(area.bottom, end)
            while card < end:
                self.tally_scan(area, card)
                card = self.scanned_set.next_in(card + card_bytes(), end)
        while not self.scanned.is_empty():
            card = Card.at(self.scanned.pop()).start
            self.scanned_set.remove_range(card, card + card_bytes())
            self.found_set.remove_range(card, card + card_bytes())

    def tally_scan(self, area: AreaRow, card: Address) -> None:
        count = 0
        for offset in range(0, card_bytes(), SLOT_BYTES):
            count += self.found_set.contains(card + offset)
        if not self.frame.scanned.add(area, card, 0, count):
            return
        room = max(MOST_LISTED - RootRow.count_in(self.frame.roots), ROOTS_ALWAYS_LISTED)
        for offset in range(0, card_bytes(), SLOT_BYTES):
            if room and self.found_set.contains(card + offset):
                room -= 1
                root, target = RootRow.add_to(self.frame.roots), load_slot(card + offset)
                root.slot, root.target = card + offset, target.address
                root.class_bits = target.class_bits if target.is_in_heap() else 0


recorder = static(Recorder)


def initialise() -> None:
    if BUILD.record:
        writers.initialise()
        recorder.scanned_set.initialise()
        recorder.found_set.initialise()


def note_moment(heap: Pictured, position: int) -> None:
    """Take a picture at a breakpoint or, with no position, at the end of the run. The world is stopped."""
    frame, began = album.new_frame(BREAKPOINTS if position else END), nanoseconds()
    if frame.is_in_sample:
        frame.position = position
        recorder.take(frame.before, heap)
    album.keep_or_release(frame)
    history.leave_out_time_since(began)


def note_fault(heap: Pictured, has_whole_objects: bool) -> None:
    """Take the last picture. Unless `has_whole_objects`, the heap may be broken and other threads may run."""
    if BUILD.record:
        recorder.copies_lock.lock()  # For good, so that no more copies are noted.
        frame = album.new_frame(FAULT)
        if has_whole_objects:
            recorder.take(frame.before, heap)
        else:
            frame.before.take_outline(heap)
        album.keep_or_release(frame)


@inline
def note_pause_start(heap: Pictured, pause: Pause) -> None:
    """Picture the heap before every pause, since any may turn out to be the longest."""
    if BUILD.record:
        frame, began = album.new_frame(pause.kind), nanoseconds()
        frame.tenuring_threshold = heap.promotion_age()
        # To trace the heap for each of many short pauses would take far longer than the run.
        recorder.take(frame.before, heap, frame.is_in_sample or pause.kind == PauseKind.FULL)
        recorder.frame = frame
        recorder.note_reachable(heap)
        recorder.last_pictured.clear()
        history.leave_out_time_since(began)


@inline
def note_scan(cards: Stack, first: int, limit: int, found: Stack) -> None:
    """Note the cards that a worker has scanned, and the slots that it found on them."""
    if BUILD.record and not recorder.frame.is_null():
        recorder.scanned.mutex.lock()
        for index in range(first, limit):
            recorder.scanned.push(cards.entries[index])
        for slot in found.contents():
            recorder.found.push(slot)
        recorder.scanned.mutex.unlock()


@inline
def note_evacuation(ages: AgeTable, forwardee: Callable[[ObjectRef, int], ObjectRef]) -> None:
    """Note where each object went, while the originals still hold the addresses of their copies."""
    if BUILD.record and not recorder.frame.is_null():
        recorder.frame.ages.add(ages)
        recorder.reachable.clear()
        for row in recorder.frame.before.all_objects():
            if row.start.load_word() & FORWARDED:
                row.moved_to = forwardee(ObjectRef.at(row.start), row.start.load_word()).address


@inline
def note_copy(moves: Moves, original: ObjectRef, copy: ObjectRef, is_collectors: bool) -> None:
    """Note the copy that has won, of an object in a relocation set. Any thread may call this."""
    if BUILD.record:
        recorder.note_copy(moves, original.address, copy, Mover.COLLECTOR if is_collectors else Mover.BARRIER)


@inline
def note_compaction(new_place_of: Callable[[ObjectRef], ObjectRef]) -> None:
    """Note where each object will go, while the live ones are still marked."""
    if BUILD.record and not recorder.frame.is_null():
        recorder.reachable.clear()
        for row in recorder.frame.before.all_objects():
            if marks.contains(row.start):
                row.moved_to = new_place_of(ObjectRef.at(row.start)).address


@inline
def note_pause_end(heap: Pictured, pause: Pause) -> None:
    if BUILD.record:
        began = nanoseconds()
        finish_frame(heap, pause)
        history.leave_out_time_since(began)


def finish_frame(heap: Pictured, pause: Pause) -> None:
    frame = recorder.frame
    album.note_length(frame, pause)
    is_kept = frame.is_in_sample or frame.is_longest
    if is_kept:
        recorder.tally_scans()
        recorder.note_moves(heap)
    recorder.scanned.clear()
    recorder.found.clear()
    if pause.kind in (PauseKind.YOUNG, PauseKind.MIXED, PauseKind.FULL, PauseKind.START):
        writers.forget_all()
    heap.note_pause_for_viewer(pause)
    if is_kept:
        frame.next_tenuring_threshold = heap.promotion_age()
        recorder.take(frame.after, heap)
    recorder.frame = Frame.null()
    album.keep_or_release(frame)
