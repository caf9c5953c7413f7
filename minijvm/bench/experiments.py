"""What is to be measured. An experiment has rows, a row runs a trial, and a run gives one figure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from minijvm.bench.namesakes import COLLECTORS, PAUSING
from minijvm.gc.flags import GB
from minijvm.gc.interface.sizing import physical_memory

PROGRAMS = Path(__file__).with_name("programs")

Start = Literal["compiled", "unchanged", "edited", "new", "installed"]
"""What a run starts from. With `compiled`, HotSpot has class files and we have our cache. With the others,
both have a source file: one that has run before, one that was just edited, one of a program that has never
run, or one and an empty cache."""

DRAFT = "First draft"
"""An edit replaces these words, in the source and in the expected output."""


class Trial(NamedTuple):
    """A run of a program, the same for either VM. Rows with equal trials share their runs."""

    source: Path  # Named after its main class.
    args: tuple[str, ...]
    flags: tuple[str, ...]
    expected: str | None  # All of standard output, or None if any will do.
    logs_pauses: bool = False
    start: Start = "compiled"
    keeps_stats: bool = False  # Our run has `--stats`.


class Outcome(NamedTuple):
    """What a run with the right output left behind."""

    seconds: float
    peak_bytes: int
    stderr: str
    gc_log: str
    stats: Mapping[str, Any] = {}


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


class Goal(NamedTuple):
    """A limit on the rows' ratios to HotSpot, or with `figure` on our own figure."""

    statistic: Literal["geometric mean", "worst", "figure"]
    limit: float | Mapping[str, float]  # For all collectors, or for each that has one.
    among: Literal["all", "tuned", "held-out"] = "all"


class Experiment(NamedTuple):
    name: str
    title: str
    unit: str
    read: Callable[[Outcome], float]  # Less is better.
    rows: Sequence[Row]
    goals: Sequence[Goal] = ()
    collectors: Sequence[str] = COLLECTORS  # Those for which it makes sense.
    hotspot_flags: Sequence[tuple[str, ...]] = ((),)  # HotSpot runs with each set, and its best counts.
    hotspot_since: int = 17  # The first JDK that can run it.
    usual_collectors: Sequence[str] = PAUSING  # Those that run if the user names none.
    needs: str = "a collector that HotSpot has too"  # What any other collector is not.
    may_be_zero: bool = False  # Otherwise a figure of zero means that the clock was too coarse.


def lack_of_memory(heap_bytes: int) -> str | None:
    """Say why this machine cannot hold such a heap, or give None if it can."""
    needed_gb, memory_gb = (
        heap_bytes / GB * 1.25 + 1,
        physical_memory() / GB,
    )  # With side tables, and the system.
    if needed_gb <= memory_gb:
        return None
    return f"it needs {needed_gb:.1f} GB of memory, and this machine has {memory_gb:.1f} GB"
