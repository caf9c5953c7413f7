"""A recorded run as plain data. The page gets these same fields; `recording/rows.py` has the rows'."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, int]


@dataclass
class Tally:
    cells: list[Row]
    cell_writers: list[Row]
    masks: list[Row]
    first_unmasked: int
    cards: list[Row]
    writers: list[Row]


@dataclass
class Picture:
    used_bytes: int
    areas: list[Row]
    unlisted_areas: int
    remembered: list[Row]
    rows_per_set: int
    relocated: list[Row]
    moves: list[Row]
    dirty: Tally
    has_reachable: bool
    reachable: list[Row]
    has_objects: bool
    objects: list[Row]
    references: list[Row]


@dataclass
class Collection:
    """What a pause did."""

    after: Picture
    scanned: Tally
    roots: list[Row]
    ages: list[int]  # The bytes copied to survivor space, by age.
    tenuring_threshold: int
    next_tenuring_threshold: int


@dataclass
class Step:
    """A pause, a breakpoint, a fault or the end of the run."""

    pauses_before: int
    start_ms: float
    position: int  # Of a breakpoint.
    before: Picture
    collection: Collection | None
    is_unfinished_pause: bool = False  # The run ended in this pause, so it has only its first picture.
    fault: dict[str, Any] | None = None  # What `endings.fault_marks` gives.
    # A demo tells its story at the breakpoints.
    narration: str = ""
    code: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)

    def pictures(self) -> Iterator[Picture]:
        yield self.before
        if self.collection:
            yield self.collection.after

    def tallies(self) -> Iterator[Tally]:
        yield from (picture.dirty for picture in self.pictures())
        if self.collection:
            yield self.collection.scanned
