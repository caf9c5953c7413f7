"""A *frame* holds the pictures of one pause, or the one picture of a breakpoint or of the run's end.

Invariant: all frames together stay within a budget. When they outgrow it, the heaviest series drops every
other frame and records half as often. So the frames cover the whole run evenly, and a few mixed pauses are
kept among thousands of young ones. The pauses of one cycle are kept or dropped together.
"""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.ageing import AgeTable
from minijvm.gc.observe.pauses import PauseKind, history
from minijvm.gc.observe.recording.pictures import Picture, Tally
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import Stack
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, noinline, size_of, static
from minijvm.lowlevel.system import free

BUDGET_WORDS = 1_500_000
FRAME_WORDS = 3000  # What a frame counts as at least, so that there are never more than 500.

BREAKPOINTS, END = len(PauseKind), len(PauseKind) + 1  # The series after one for each kind of pause.
SERIES = END + 1
LONGEST_GROUP = 8  # The most pauses of a cycle that stay together.


class Frame(Struct):
    series: int
    group: int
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
    def release(self) -> None:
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
                frame.release()
        self.frames.length = kept


class Album(Struct):
    series: Annotated[Array[Embedded[Series]], InPlace(SERIES)]

    def new_frame(self, number: int) -> Frame:
        """Give a new frame for a series, or null if the series skips this one."""
        continues_cycle = number in (PauseKind.REMARK, PauseKind.PARTIAL, PauseKind.FINISH)
        if continues_cycle and self.series[PauseKind.START].seen:
            number = int(PauseKind.START)
        series = self.series[number]
        series.count_frame(continues_cycle and number == PauseKind.START)
        if not series.keeps(series.group):
            return Frame.null()
        frame = Frame.at(c_heap.allocate(size_of(Frame), "a picture of the heap"))
        frame.series, frame.pauses_before, frame.start_ns = number, history.pauses.length, history.uptime_ns()
        frame.group = series.group
        return frame

    @noinline
    def keep(self, frame: Frame) -> None:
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
