"""What was measured, as plain data, and how it compares with the goals. `--json` writes these fields."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from minijvm.bench.experiments import Experiment, Goal


class Sample(NamedTuple):
    median: float
    spread: float  # Half the range, as a share of the median.
    figures: list[float]  # One for each run, in order.

    @staticmethod
    def of(figures: Sequence[float]) -> Sample:
        median = statistics.median(figures)
        return Sample(median, (max(figures) - min(figures)) / 2 / median if median else 0.0, list(figures))


class Measurement(NamedTuple):
    """One row of an experiment, under one collector."""

    experiment: str
    title: str
    unit: str
    row: str
    gc: str
    held_out: bool = False
    ours: Sample | None = None
    hotspot: Sample | None = None
    hotspot_flags: tuple[str, ...] = ()  # Those that only HotSpot had, in the runs that count.
    ratio: float | None = None  # Our median over HotSpot's.
    failure: str | None = None
    skipped: str | None = None


class Heap(NamedTuple):
    """The heap that both VMs had in one row under one collector, and the live sets that it came from."""

    row: str
    gc: str
    our_live_bytes: int
    hotspot_live_bytes: int | None
    heap_bytes: int


class Verdict(NamedTuple):
    experiment: str
    goal: str
    gc: str
    value: float | None  # None if a row failed: the rest alone could flatter us.
    limit: float
    met: bool


class Report(NamedTuple):
    machine: str
    hotspot: str | None
    runs: int
    measurements: list[Measurement]
    verdicts: list[Verdict]
    interrupted: bool = False  # Then it holds the runs that had ended.
    edited: bool = False  # minijvm's own files changed meanwhile.
    heaps: Sequence[Heap] = []
    left_out: Sequence[str] = []  # A sentence for each thing that was asked for and could not be run.


def judge(experiment: Experiment, goal: Goal, gc: str, measured: Sequence[Measurement]) -> Verdict | None:
    """Compare one collector's figures with a goal.

    Give None if the goal is not for this collector, or if nothing was measured that it is about.
    """
    limit = goal.limit.get(gc) if isinstance(goal.limit, Mapping) else goal.limit
    group = {row.name for row in experiment.rows if goal.among in row.groups}
    rows = [
        each
        for each in measured
        if (each.experiment, each.gc) == (experiment.name, gc)
        and (goal.among in ("all", "held-out" if each.held_out else "tuned") or each.row in group)
    ]
    values = _values(experiment, goal, rows)
    failures = sum(each.failure is not None for each in rows)
    if limit is None or not (values or failures):
        return None
    summarise = statistics.geometric_mean if goal.statistic == "geometric mean" else max
    value = None if failures else summarise(values)
    wording = _wording(experiment, goal, len(values) + failures)
    return Verdict(experiment.name, wording, gc, value, limit, value is not None and value <= limit)


def _values(experiment: Experiment, goal: Goal, rows: Sequence[Measurement]) -> list[float]:
    """List the numbers that a goal is about."""
    if goal.statistic == "figure":
        return [each.ours.median for each in rows if each.ours]
    if goal.statistic == "growth":
        sizes = {row.name: row.size for row in experiment.rows}
        per_unit = [each.ours.median / sizes[each.row] for each in rows if each.ours]
        return [per_unit[-1] / per_unit[0]] if len(per_unit) > 1 else []
    return [each.ratio for each in rows if each.ratio]


def _wording(experiment: Experiment, goal: Goal, count: int) -> str:
    if goal.statistic == "figure":
        return f"{experiment.title} ({experiment.unit})"
    if goal.statistic == "growth":
        return f"{experiment.title}: growth, over that of the size"
    if len(experiment.goals) == count == 1:
        return experiment.title
    return f"{experiment.title}: {goal.statistic} of {count} {goal.among}".removesuffix(" all")
