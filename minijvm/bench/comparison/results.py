"""What a comparison has measured, as plain data. `--json` writes these fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import minijvm
from minijvm.bench.results import Sample

OURS, HOTSPOT = "minijvm", "HotSpot"
EPSILON = "epsilon"

Ending = Literal["ok", "out of memory", "failed", "timed out", "not run"]


class Bin(NamedTuple):
    """The pauses that took at least `from_ms`, and less than `to_ms`."""

    from_ms: float
    to_ms: float
    pauses: int


class Utilisation(NamedTuple):
    """The least share that the program had of any stretch of time of this length."""

    window_ms: float
    share: float


class Figures(NamedTuple):
    """The runs of one collector in one heap. Unless they ended `ok`, there are no figures."""

    vm: str
    gc: str  # For HotSpot, the first of our collectors that it is the namesake of.
    heap_bytes: int | None  # None if the VM chose.
    jdk: str | None
    ending: Ending
    message: str | None = None  # Why it has no figures.
    other_output: str | None = None  # Where its output differs from that of most runs.

    seconds: Sample | None = None
    cpu_seconds: Sample | None = None
    peak_bytes: Sample | None = None
    above_epsilon: float | None = None  # 0.25 is a quarter more time than the same VM took with epsilon.
    cpu_above_epsilon: float | None = None

    pauses: Sample | None = None  # How many there were in each run.
    paused_ms: Sample | None = None
    stalled_ms: Sample | None = None  # None if the VM does not tell.
    longest_wait_ms: Sample | None = None  # Of pauses and stalls that follow each other without a gap.

    # These are over all the runs together.
    pause_percentiles_ms: Mapping[str, float] = {}
    pause_histogram: Sequence[Bin] = []
    utilisation: Sequence[Utilisation] = []


class Comparison(NamedTuple):
    program: str
    args: list[str]
    machine: str
    runs: int
    figures: list[Figures]  # By heap, and then by collector.
    baselines: list[Figures]  # Each VM with epsilon, in a heap as large as it needs, less the kernel's time.
    notes: list[str]
    interrupted: bool = False  # Then it holds the runs that had ended.
    vm_options: Sequence[str] = []

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)
