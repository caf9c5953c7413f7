"""What is to be measured. An experiment has rows, a row runs a trial, and a run gives one figure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from minijvm.bench.namesakes import COLLECTORS, PAUSING
from minijvm.gc.flags import GB
from minijvm.gc.interface.sizing import physical_memory

PROGRAMS = Path(__file__).with_name("programs")
WORKLOADS = Path(__file__).with_name("workloads")

Start = Literal["compiled", "new classes", "unchanged", "edited", "new", "installed"]
"""What a run starts from.

- `compiled`: HotSpot has class files, and we have what two earlier runs left in our cache.
- `new classes`: both have the class files of a program that has never run.
- `unchanged`, `edited`, `new`: both have a source that has run before, was just edited, or has never run.
- `installed`: a source file and an empty cache.

For a program that has never run, our cache holds only what two other programs left in it.
"""

DRAFT, DRAFT_NUMBER = "First draft", "1000001"
"""An edit replaces these words and this number, in the source and in the expected output."""


class Trial(NamedTuple):
    """A run of a program, the same for either VM. Rows with equal trials share their runs."""

    source: Path  # Named after its main class.
    args: tuple[str, ...]
    flags: tuple[str, ...]
    expected: str | None  # All of standard output, or None if any will do.
    logs_pauses: bool = False
    start: Start = "compiled"
    keeps_stats: bool = False  # Our run has `--stats`.
    text: str | None = None  # The source of a generated program. Then `source` is only its name.
    command: tuple[str, ...] = ("run",)  # Ours. HotSpot can only run.
    is_huge: bool = False  # Too slow to run just for the cache, so a warm-up ends at the first collection.

    @property
    def from_classes(self) -> bool:
        return self.start in ("compiled", "new classes")

    @property
    def is_new(self) -> bool:
        return self.start in ("new", "new classes")


class Outcome(NamedTuple):
    """What a run with the right output left behind."""

    seconds: float
    peak_bytes: int
    stderr: str
    gc_log: str
    stats: Mapping[str, Any] = {}
    stdout: str = ""


Reading = Callable[[Outcome], float]
"""Gives a run's figure. Less is better."""


class Failure(Exception):
    """A run gave no figure that can be trusted."""


class HeapRule(NamedTuple):
    """A heap that is a multiple of the live set, which is measured before any run is timed."""

    probe: Trial  # It prints "live: N bytes" on standard error.
    times_live: float


class Row(NamedTuple):
    name: str
    trial: Trial
    held_out: bool = False  # Nothing was tuned on it.
    most_runs: int | None = None  # For a row that is too slow to repeat.
    skipped: str | None = None  # Why this machine cannot run it.
    groups: tuple[str, ...] = ()  # Further names by which `--only` chooses it.
    heap: HeapRule | None = None
    size: int = 1  # Of its program, for a goal about growth.


class Goal(NamedTuple):
    """A limit on the rows' ratios to HotSpot, or on our own figures.

    `figure` is our greatest. `growth` is our figure for each unit of size in the last row, over that in the
    first, so it is at most 1 if the figure grows no faster than the size.
    """

    statistic: Literal["geometric mean", "worst", "figure", "growth"]
    limit: float | Mapping[str, float]  # For all collectors, or for each that has one.
    among: str = "all"  # Or `tuned`, `held-out`, or a group of rows.


class Experiment(NamedTuple):
    name: str
    title: str
    unit: str
    read: Reading
    rows: Sequence[Row]
    goals: Sequence[Goal] = ()
    collectors: Sequence[str] = COLLECTORS  # Those for which it makes sense.
    hotspot_flags: Sequence[tuple[str, ...]] = ((),)  # HotSpot runs with each set, and its best counts.
    hotspot_since: int = 17  # The first JDK that can run it.
    usual_collectors: Sequence[str] = PAUSING  # Those that run if the user names none.
    needs: str = "a collector that HotSpot has too"  # What any other collector is not.
    may_be_zero: bool = False  # Otherwise a figure of zero means that the clock was too coarse.
    # For programs that time several things. From one run, it gives a name and a reading for each of them.
    split: Callable[[Outcome], Mapping[str, Reading]] | None = None


def lack_of_memory(heap_bytes: int) -> str | None:
    """Say why this machine cannot hold such a heap, or give None if it can."""
    needed_gb, memory_gb = (
        heap_bytes / GB * 1.25 + 1,
        physical_memory() / GB,
    )  # With side tables, and the system.
    if needed_gb <= memory_gb:
        return None
    return f"it needs {needed_gb:.1f} GB of memory, and this machine has {memory_gb:.1f} GB"
