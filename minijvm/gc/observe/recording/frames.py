"""A *frame* holds the pictures of one pause, or the one picture of a breakpoint or of the run's end.

Invariant: all frames together stay within a budget. When they outgrow it, the heaviest series drops every
other frame and records half as often. So the frames cover the whole run evenly, and a few mixed pauses are
kept among thousands of young ones. The pauses of one cycle are kept or dropped together. Besides this sample,
the longest pause of each kind is kept.
"""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.ageing import AgeTable
from minijvm.gc.observe.pauses import Pause, PauseKind, history
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.observe.recording.tallies import Tally
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import Stack
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, noinline, size_of, static
from minijvm.lowlevel.system import free

BUDGET_WORDS = 1_500_000
FRAME_WORDS = 3000  # What a frame counts as at least, so that there are never more than 500.

KINDS = len(PauseKind)
BREAKPOINTS, END, FAULT = KINDS, KINDS + 1, KINDS + 2  # The series after one for each kind of pause.
SERIES = FAULT + 1
LONGEST_GROUP = 8  # The most pauses of a cycle that stay together.


class Frame(Struct):
    series: int
    group: int
    is_in_sample: bool
    is_longest: bool
    duration_ns: int
    pauses_before: int
    start_ns: int
    position: int  # Of a breakpoint.
    before: Embedded[Picture]
    after: Embedded[Picture]  # Only a pause has this, and the rest.
    scanned: Embedded[Tally]
    roots: Embedded[Stack]
    ages: Embedded[AgeTable]
    tenuring_threshold: int
    next_tenuring_threshold: int

    def tables(self) -> Iterator[Stack]:
        yield from self.before.tables()
        yield from self.after.tables()
        yield from self.scanned.tables()
        yield self.roots

    @noinline
    def weight(self) -> int:
        words = 0
        for table in self.tables():
            words += table.length
        return max(words, FRAME_WORDS)

    @noinline
    def release_unless_kept(self) -> None:
        if self.is_in_sample or self.is_longest:
            return
        for table in self.tables():
            table.release()
        free(self.address)


class Series(Struct):
    frames: Embedded[Stack]
    weight: int
    seen: int
    group: int  # The number of the latest group. A frame that is no part of a cycle is a group by itself.
    seen_in_group: int
    halvings: int  # It keeps one group in 2 ** halvings.

    def count_frame(self, joins_group: bool) -> None:
        if self.seen and not (joins_group and self.seen_in_group < LONGEST_GROUP):
            self.group, self.seen_in_group = self.group + 1, 0
        self.seen, self.seen_in_group = self.seen + 1, self.seen_in_group + 1

    def keeps(self, group: int) -> bool:
        return group % (1 << self.halvings) == 0

    def can_be_halved(self) -> bool:
        return not self.frames.is_empty() and Frame.at(self.frames.peek()).group > 0

    def halve(self) -> None:
        self.halvings += 1
        kept = 0
        for index in range(self.frames.length):
            frame = Frame.at(self.frames.entries[index])
            if self.keeps(frame.group):
                self.frames.entries[kept] = frame.address
                kept += 1
            else:
                self.weight -= frame.weight()
                frame.is_in_sample = False
                frame.release_unless_kept()
        self.frames.length = kept


class Album(Struct):
    series: Annotated[Array[Embedded[Series]], InPlace(SERIES)]
    longest: Annotated[Array[Frame], InPlace(KINDS)]

    def new_frame(self, number: int) -> Frame:
        """Give a new frame for a series. The series may want to skip it: see `is_in_sample`."""
        continues_cycle = number in (PauseKind.REMARK, PauseKind.PARTIAL, PauseKind.FINISH)
        if continues_cycle and self.series[PauseKind.START].seen:
            number = int(PauseKind.START)
        series = self.series[number]
        series.count_frame(continues_cycle and number == PauseKind.START)
        frame = Frame.at(c_heap.allocate(size_of(Frame), "a picture of the heap"))
        frame.series, frame.pauses_before, frame.start_ns = number, history.pauses.length, history.uptime_ns()
        frame.group, frame.is_in_sample = series.group, series.keeps(series.group)
        return frame

    def note_length(self, frame: Frame, pause: Pause) -> None:
        """Make a frame the longest of its pause's kind, if it is."""
        frame.duration_ns, rival = pause.duration_ns, self.longest[pause.kind]
        if rival.is_null() or frame.duration_ns > rival.duration_ns:
            self.longest[pause.kind], frame.is_longest = frame, True
            if not rival.is_null():
                rival.is_longest = False
                rival.release_unless_kept()

    @noinline
    def keep_or_release(self, frame: Frame) -> None:
        if not frame.is_in_sample:
            frame.release_unless_kept()
            return
        self.series[frame.series].frames.push(frame.address)
        self.series[frame.series].weight += frame.weight()
        while True:
            total, heaviest = 0, Series.null()
            for number in range(SERIES):
                series = self.series[number]
                total += series.weight
                if series.can_be_halved() and (heaviest.is_null() or series.weight > heaviest.weight):
                    heaviest = series
            if total <= BUDGET_WORDS or heaviest.is_null():
                return
            heaviest.halve()


album = static(Album)
