"""Decides from a profile which calls are worth inlining into one function.

The emitter meets the calls in the order of the code, and the hottest may come last. So this looks ahead. It
ranks the calls by their *benefit*, the calls saved for each instruction added, and spends a budget.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.world import Body, World
from minijvm.jit.link.classes import Method

BUDGET = 900  # Instructions, outside cold blocks.
LEAST_BENEFIT = 1 / 1000
LARGEST = 300
LONG_CALL = 500  # A call costs little beside a callee that runs this many instructions.
SMALL = 30
RECURSIVE_COPIES = 2
COMMON, DOMINANT = 0.12, 0.6  # Shares of a call's runs.
FEW_TARGETS = 2
CALL_SIZE = 8  # With its checks and its stack map, a call makes as much code as this many instructions.
LEAF_SIZE = 12


def is_worth_a_test(target: Body, share: float, seen_targets: int) -> bool:
    """Say whether to test for one target of a virtual call. Among many, a test is often mispredicted."""
    is_leaf = not target.calls and target.graph.warm_size <= LEAF_SIZE
    return share >= DOMINANT or (share >= COMMON and (is_leaf or seen_targets <= FEW_TARGETS))


class InliningPlan:
    def __init__(
        self, world: World, heat: Heat, root: Body, blocks: Iterable[Block], frequency: float
    ) -> None:
        self.world, self.heat = world, heat
        self._least_benefit = LEAST_BENEFIT
        self._lengths: dict[tuple[Body, int], float] = {}
        waiting: list[tuple[float, int, float, tuple[Body, ...]]] = []
        order, spent = count(), 0

        def consider(chain: tuple[Body, ...], blocks: Iterable[Block], frequency: float) -> None:
            for callee, runs in self._calls(chain[-1], blocks, frequency):
                if self.takes(callee, runs, chain.count(callee)):
                    heappush(waiting, (-_benefit(callee, runs), next(order), runs, (*chain, callee)))

        consider((root,), blocks, frequency)
        least = float("inf")
        while waiting and spent < BUDGET:
            _, _, runs, chain = heappop(waiting)
            spent, least = spent + _size(chain[-1]), min(least, _benefit(chain[-1], runs))
            consider(chain, chain[-1].graph.blocks, runs)
        if waiting:
            self._least_benefit = least

    def takes(self, callee: Body, frequency: float, copies: int) -> bool:
        """Say whether to inline a call. `copies` is how often the callee encloses that call already."""
        size = callee.graph.warm_size
        if copies:
            has_room = copies <= RECURSIVE_COPIES and copies * size <= 2 * SMALL and not callee.graph.has_loop
        else:
            has_room = size <= SMALL or (size <= LARGEST and self._length(callee, 2) <= LONG_CALL)
        is_worth_it = _benefit(callee, frequency) >= self._least_benefit
        return has_room and is_worth_it and not self.heat.has_large_code(callee)

    def _length(self, body: Body, depth: int) -> float:
        """Give the instructions that one call runs, with those of its callees down to a depth."""
        if (body, depth) not in self._lengths:
            blocks = body.graph.blocks
            own = sum((block.end - block.start) * self.heat.frequency(body, block, 1.0) for block in blocks)
            called = self._calls(body, blocks, 1.0) if depth else ()
            self._lengths[body, depth] = own + sum(
                runs * self._length(each, depth - 1) for each, runs in called
            )
        return self._lengths[body, depth]

    def _calls(self, body: Body, blocks: Iterable[Block], frequency: float) -> Iterator[tuple[Body, float]]:
        """Give each target that could be inlined into these blocks, with how often it is called."""
        bodies = self.world.bodies
        for block in sorted(blocks, key=lambda block: block.order):
            runs = self.heat.frequency(body, block, frequency)
            for index in range(block.start, block.end) if runs else ():
                if isinstance(method := body.operands.get(index), Method):
                    shares: Counter[Method | None] = Counter()
                    for cls, share in self.heat.receivers(body, index).items():
                        shares[self.world.linker.select(cls, method)] += share  # type: ignore[assignment]
                    for target, share in (shares or {method: 1}).items():
                        if target in bodies and is_worth_a_test(bodies[target], share, len(shares)):
                            yield bodies[target], runs * share


def _size(body: Body) -> int:
    """Give what inlining adds to a function: the callee and its calls, less the call that goes."""
    warm = (block for block in body.graph.blocks if not block.is_cold)
    calls = sum(index in body.results for block in warm for index in range(block.start, block.end))
    return body.graph.warm_size + CALL_SIZE * (calls - 1)


def _benefit(callee: Body, frequency: float) -> float:
    return frequency / max(callee.graph.warm_size, 1)
