"""Guesses from the call graph how often each method runs, for code that is optimised before any has run."""

from collections import Counter
from functools import cached_property

from minijvm.jit.analysis.call_graph import CallGraph
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.world import Body, Helper, World

FEW = 16  # A method that runs no more often than this counts as running once.
MANY = 500  # From here on it is hot. A loop is taken to make it so.
HUGE_SIZE = 12_000  # In instructions of the program, which make about 3,000 lines.
FACILITY_SIZE = 1500  # In instructions, with all that it is sure to call.


class Estimate(Heat):
    def __init__(self, world: World, calls: CallGraph) -> None:
        self._calls = calls
        self._runs: Counter[Body] = Counter()
        for body in world.bodies.values():
            is_initialiser = body.method.name == "<clinit>" and not body.method.owner.in_library
            self._runs[body] += is_initialiser or body.method is world.main
        if Helper.RUN_THREAD in world.helpers:
            self._runs[world.helpers[Helper.RUN_THREAD]] = MANY
        for component in calls.components:
            self._spread(component)

    def _spread(self, component: list[Body]) -> None:
        """Add the runs of these methods to their callees'. All their other callers have had their turn."""
        for body in component:
            # However the program's own loops are reached, they may be where its time goes.
            if not body.method.owner.in_library and (body.graph.has_loop or body in self._calls.cycle):
                self._runs[body] = max(self._runs[body], 1)
        if component[0] in self._calls.cycle:
            self._spread_in_cycle(component)
        for body in component:
            for block, callee in body.calls:
                if self._runs[body] and not block.is_cold and not self._calls.can_recurse(body, callee):
                    self._runs[callee] = min(
                        MANY, self._runs[callee] + (MANY if block.loop_depth else self._runs[body])
                    )

    def _spread_in_cycle(self, component: list[Body]) -> None:
        pending = [body for body in component if self._runs[body]]
        while pending:
            body = pending.pop()
            for block, callee in body.calls:
                if not block.is_cold and self._calls.can_recurse(body, callee) and self._runs[callee] < MANY:
                    self._runs[callee] = MANY
                    pending.append(callee)

    @cached_property
    def _worth_inlining(self) -> set[Body]:
        """Give the methods that may be inlined. Into a huge program, the library would take too long."""
        own = [body for body in self._runs if not body.method.owner.in_library]
        is_huge = sum(len(body.code.instructions) for body in own) >= HUGE_SIZE
        return set(own) if is_huge else _outside_facilities(own)

    def is_worth_inlining(self, body: Body) -> bool:
        return body in self._worth_inlining

    def runs_often(self, body: Body) -> bool:
        return self._runs[body] >= MANY

    def is_hot(self, body: Body, is_in_loop: bool) -> bool:
        is_in_own_loop = is_in_loop and not body.method.owner.in_library
        return self.is_worth_inlining(body) and (self.runs_often(body) or is_in_own_loop)

    def runs_once(self, body: Body) -> bool:
        return 0 < self._runs[body] <= FEW


def _outside_facilities(own: list[Body]) -> set[Body]:
    """Give the program's methods, and those that it calls in the library outside any large facility.

    Printing and `split` are such facilities. Inlining within them would multiply the time to compile, and
    calls are not where their time goes.
    """
    found, seen = own[:], set(own)
    for body in found:
        for block, callee in body.calls:
            if not block.is_cold and callee not in seen:
                seen.add(callee)
                if not _is_facility(callee):
                    found.append(callee)
    return set(found)


def _is_facility(body: Body) -> bool:
    if body.method.owner.package == "java/io":
        return True
    reached, size = [body], 0
    for part in reached:
        size += part.graph.warm_size
        if size > FACILITY_SIZE:
            return not body.method.owner.is_generated
        reached += [
            c for c in dict.fromkeys(part.direct_callees) if c.method.owner.in_library and c not in reached
        ]
    return False
