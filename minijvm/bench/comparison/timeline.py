"""The statistics of the times at which a program was kept from running. All are in milliseconds."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from minijvm.bench.comparison.results import Bin

Span = tuple[float, float]
"""A start and an end."""

PERCENTILES = {"p50": 500, "p90": 900, "p99": 990, "p99.9": 999, "max": 1000}  # In thousandths.
STEPS_PER_DECADE = 5
SHORTEST_MS = 0.0001  # Any shorter time counts as this.


def percentiles(times: Sequence[float]) -> dict[str, float]:
    """Give the percentiles by nearest rank, so that each is a time which really occurred."""
    ordered = sorted(times)
    ranks = {name: math.ceil(len(ordered) * rank / 1000) for name, rank in PERCENTILES.items()}
    return {name: ordered[rank - 1] for name, rank in ranks.items() if ordered}


def edge(step: int) -> float:
    """Give a number of the scale on which bins and windows lie. Each is the same factor above the last."""
    return float(10 ** (step / STEPS_PER_DECADE))


def step_of(ms: float) -> int:
    return math.floor(math.log10(max(ms, SHORTEST_MS)) * STEPS_PER_DECADE)


def histogram(times: Iterable[float]) -> list[Bin]:
    counts = Counter(map(step_of, times))
    return [Bin(edge(step), edge(step + 1), count) for step, count in sorted(counts.items())]


def union(spans: Iterable[Span], run_ms: float) -> list[Span]:
    """Join the spans that overlap or touch, and cut off what lies outside the run."""
    joined: list[Span] = []
    for start, end in sorted((max(start, 0), min(end, run_ms)) for start, end in spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        elif start < end:
            joined.append((start, end))
    return joined


def lengths(spans: Iterable[Span]) -> list[float]:
    return [end - start for start, end in spans]


class Waits:
    """The spans of one run in which the program waited, for a pause or in a stall."""

    def __init__(self, spans: Iterable[Span], run_ms: float) -> None:
        self.run_ms = run_ms
        self.spans = union(spans, run_ms)
        self._starts = [start for start, _ in self.spans]
        self._sums = [0.0, *accumulate(lengths(self.spans))]

    def waited_until(self, moment: float) -> float:
        begun = bisect_right(self._starts, moment)
        return self._sums[begun] - max(self.spans[begun - 1][1] - moment, 0) if begun else 0.0

    def utilisation(self, window_ms: float) -> float:
        """Give the minimum mutator utilisation (Cheng and Blelloch, 2001) of a window that fits in the run.

        Any window can be slid, with no less waiting in it, until it starts with a span or ends with the run.
        """
        last_start = self.run_ms - window_ms
        waits = [
            self.waited_until(start + window_ms) - before
            for start, before in zip(self._starts, self._sums, strict=False)
            if start < last_start
        ]
        most = max([*waits, self._sums[-1] - self.waited_until(last_start)])
        return round(1 - most / window_ms, 9) + 0.0  # Rounding errors must not leave a share below zero.
