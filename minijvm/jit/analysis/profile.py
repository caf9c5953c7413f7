"""What baseline code has counted, as the optimising tier sees it.

A method's counters are words in a row: one for each block, and then some rows for each virtual call.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from minijvm.jit.analysis.blocks import TURNS, Block
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.world import Body, World
from minijvm.jit.link.classes import Class
from minijvm.runtime.points import RECEIVER_ROWS

ROW_WORDS = 2  # A `Receiver`
# A profile shows only how a run began, and no code is compiled twice. So a path that has not run yet still
# gets this share of the frequency that its place in the method suggests, and a jump this least chance.
DOUBT, LIBRARY_DOUBT, LEAST_CHANCE = 0.15, 0.02, 0.01


class Counts(NamedTuple):
    calls: int
    blocks: list[int]  # By their order.
    receivers: dict[int, dict[str, int]]  # By the index of a call, and the name of a class.


def receiver_words(body: Body) -> dict[int, int]:
    """Give the first word of each virtual call's rows, by the call's index."""
    code = body.code.instructions
    indexes = [index for index, each in enumerate(code) if each.op in ("invokevirtual", "invokeinterface")]
    first = len(body.graph.blocks)
    return {index: first + number * RECEIVER_ROWS * ROW_WORDS for number, index in enumerate(indexes)}


def word_count(body: Body) -> int:
    return len(body.graph.blocks) + len(receiver_words(body)) * RECEIVER_ROWS * ROW_WORDS


class Profile(Heat):
    """The counts for one compilation. It reads each method's only once, since the program counts on."""

    is_measured = True
    rare = 0.01

    def __init__(self, world: World, read: Callable[[Body], Counts | None], large: Container[Body]) -> None:
        self._classes = world.linker.classes
        self._read = read
        self._large = large
        self.used: dict[Body, Counts | None] = {}  # None for a method that has not run in the baseline.

    def _counts(self, body: Body) -> Counts | None:
        if body not in self.used:
            self.used[body] = self._read(body)
        return self.used[body]

    def is_hot(self, body: Body, is_in_loop: bool) -> bool:
        return True

    def is_worth_inlining(self, body: Body) -> bool:
        return True

    def has_large_code(self, body: Body) -> bool:
        return body in self._large

    def has_run(self, body: Body, block: Block) -> bool:
        counts = self._counts(body)
        return counts is not None and counts.blocks[block.order] > 0

    def is_cold(self, body: Body, block: Block) -> bool:
        counts = self._counts(body)
        return block.is_cold and not (counts and counts.blocks[block.order] > self.rare * max(counts.blocks))

    def frequency(self, body: Body, block: Block, of_call: float) -> float:
        counts, guess = self._counts(body), body.graph.frequency[block]
        if counts is None:
            return of_call * guess
        doubt = LIBRARY_DOUBT if body.method.owner.in_library else DOUBT
        return of_call * max(counts.blocks[block.order] / counts.calls, doubt * min(guess, TURNS))

    def chance(self, body: Body, block: Block, taken: Block, other: Block) -> bool | float | None:
        counts = self._counts(body)
        # A loop stops counting once it has moved up, while the code after it counts on.
        leaves_loop = min(taken.loop_depth, other.loop_depth) < block.loop_depth
        is_plain = not (leaves_loop or self.is_cold(body, taken) or self.is_cold(body, other))
        total = counts.blocks[block.order] if counts and is_plain else 0
        for way in (taken, other):
            if counts and total and len(way.predecessors) == 1:
                share = min(max(counts.blocks[way.order] / total, LEAST_CHANCE), 1 - LEAST_CHANCE)
                return share if way is taken else 1.0 - share
        return super().chance(body, block, taken, other)

    def receivers(self, body: Body, index: int) -> dict[Class, float]:
        counts = self._counts(body)
        seen = counts.receivers.get(index, {}) if counts else {}
        total = sum(seen.values())
        return {self._classes[name]: n / total for name, n in seen.items() if n and name in self._classes}
