"""Reads the baseline's counters, and chooses what the optimising tier compiles next."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.hot_loops import replaceable_loops
from minijvm.jit.analysis.profile import ROW_WORDS, Counts, receiver_words
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.core.cursor import Root
from minijvm.jit.emit.inlining import IN_LOOP_SIZE
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.image import symbols
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.points import RECEIVER_ROWS, Counters
from minijvm.runtime.tables import INFO_SHIFT

MOST_STEPS = 6  # From a hot method up to the caller that is compiled in its place.
_CLOCK_SECONDS = 1e-6  # Two looks may read the same time.


class HotSpots:
    def __init__(self, unit: Unit, addresses: Mapping[str, int], counters: Counters) -> None:
        self.unit, self.addresses, self.counters = unit, addresses, counters
        self._bodies = {
            addresses[name]: body
            for method, body in unit.world.bodies.items()
            if (name := symbols.points_of(method)) in addresses
        }
        self.settled: set[int] = set()  # The points that have their code, or will get none.
        self._needed: set[int] = set()  # Optimised code calls these, wherever else they are inlined.
        self._covered: dict[Root, set[int]] = {}  # The points that code in the making will take in.
        self._work_before: dict[int, int] = {}
        self._looked_at = time.monotonic()
        self.work_per_second = 0.0  # Of late, in hot code that no root has taken in.

    def point_of(self, root: Root) -> int | None:
        """Give the address of the `Point` at which this code would take over, if there is one."""
        first = self.addresses.get(symbols.points_of(root.body.method))
        if first is None or root.loop is None:
            return first
        loops = replaceable_loops(root.body)
        return (
            first + (1 + loops.index(root.loop)) * self.counters.points.step if root.loop in loops else None
        )

    def root_at(self, point: int) -> Root:
        first = self.counters.get(point, "method")
        body, number = self._bodies[first], (point - first) // self.counters.points.step
        return Root(body, replaceable_loops(body)[number - 1] if number else None)

    def counts(self, body: Body) -> Counts | None:
        """Give a copy of a method's counters, or None if it has not run in the baseline."""
        point = self.point_of(Root(body))
        calls = self.counters.get(point, "count") if point else 0
        if not calls:
            return None
        start, classes = self.addresses[symbols.counts_of(body.method)], self.unit.table.classes
        receivers = {}
        for index, first in receiver_words(body).items():
            rows = self.counters.words(start, first, RECEIVER_ROWS * ROW_WORDS)
            seen = zip(rows[::2], rows[1::2], strict=True)
            receivers[index] = {
                classes[(bits - PROGRAM_IMAGE) >> INFO_SHIFT].name: n for bits, n in seen if bits
            }
        return Counts(calls, self.counters.words(start, 0, len(body.graph.blocks)), receivers)

    def next_root(self, least_work: int, looks_at_callers: bool) -> Root | None:
        """Choose the point that has been busiest of late, or else overall; or one that includes it."""
        work = {p: n for p, n in self.counters.work_to_cure(least_work).items() if self._is_open(p)}
        recent = {point: n - self._work_before.get(point, 0) for point, n in work.items()}
        now = time.monotonic()
        self.work_per_second = sum(recent.values()) / (now - self._looked_at + _CLOCK_SECONDS)
        self._work_before, self._looked_at = work, now
        if not work:
            return None
        root = self.root_at(max(work, key=lambda point: (recent[point], work[point])))
        for _ in range(MOST_STEPS if looks_at_callers else 0):
            root = self._around(root) or root
        while looks_at_callers and root.loop and (outer := self._around(root)):  # Or it would come twice.
            root = outer
        return root

    def _is_open(self, point: int) -> bool:
        """Say whether a point may still need code of its own."""
        return point not in self.settled and not any(point in each for each in [*self._covered.values()])

    def _around(self, root: Root) -> Root | None:
        """Give the hot loop or method that holds this code, or that would inline it. That serves for both."""
        body, header = root
        if header:
            return self._hot_around(body, header, header)
        counts = self.counts(body)
        if not counts or body.graph.warm_size > IN_LOOP_SIZE:
            return None
        sites = [
            _Site(self._runs(*site), *site) for site in self.unit.calls.callers[body] if site[0] is not body
        ]
        site = max(sites, key=lambda site: site.runs, default=None)
        return (
            self._hot_around(site.caller, site.block, None)
            if site and 2 * site.runs >= counts.calls
            else None
        )

    def _runs(self, body: Body, block: Block) -> int:
        """Give a block's count. That of a method which has moved up is out of date, so it is 0."""
        start = self.addresses.get(symbols.counts_of(body.method))
        is_counting = start and self.point_of(Root(body)) not in self.settled
        return self.counters.words(start, block.order, 1)[0] if start and is_counting else 0

    def _hot_around(self, body: Body, block: Block, left_out: Block | None) -> Root | None:
        """Give the innermost loop around a block, or else its method; but only if that is hot too."""
        loops = [each for each in replaceable_loops(body) if block in each.loop_body and each is not left_out]
        root = Root(body, max(loops, key=lambda header: header.order, default=None))
        point = self.point_of(root)
        return root if point and self._is_open(point) and self.counters.get(point, "work") else None

    def note_started(self, root: Root, inlined: Iterable[Body], called_often: Iterable[Body]) -> None:
        """Pass over the points that a root takes in, and remember the work of the methods which it calls."""
        loops = (
            each for each in replaceable_loops(root.body) if not root.loop or each in root.loop.loop_body
        )
        own = {self.point_of(each) for each in (root, *(Root(root.body, loop) for loop in loops))}
        covered = own | (set(map(self.point_of, _with_loops(inlined))) - self._needed)
        self._covered[root] = set(filter(None, covered))
        for body in called_often:
            if self.point_of(Root(body)) not in self.settled:
                for point in filter(None, map(self.point_of, _with_loops([body]))):
                    self._needed.add(point)
                    for each in [*self._covered.values()]:
                        each.discard(point)
                    self.counters.set_work(
                        point, self.counters.get(point, "counted") * self.counters.get(point, "size")
                    )

    def note_installed(self, root: Root) -> None:
        """Forget the work that new code has taken over. Another thread may be choosing the next root."""
        for point in [*self._covered.get(root, ())]:
            self.counters.set_work(point, 0)
        self._covered.pop(root, None)


def _with_loops(bodies: Iterable[Body]) -> list[Root]:
    return [Root(body, loop) for body in bodies for loop in (None, *replaceable_loops(body))]


class _Site(NamedTuple):
    runs: int
    caller: Body
    block: Block
