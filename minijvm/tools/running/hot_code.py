"""What the two halves of tiering share: the run whose hot code moves up, and what that run leaves behind."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minijvm.jit.settings import Settings
from minijvm.runtime.points import Counters
from minijvm.runtime.program import Batch, Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.options.tiers import Tiering

# The baseline runs about three million instructions in a millisecond, as its points count them. This many
# repay a compilation, over some runs; and this many repay loading the compiler and analysing again.
WORTH_COMPILING = 1_000_000
WORTH_WAKING = 30_000_000
WORTH_WAITING = 10_000_000  # A run that has ended waits for the compiler until less than this is left.


class Run(NamedTuple):
    builder: Builder
    settings: Settings
    options: Tiering
    program: Program
    counters: Counters
    on_new_code: Callable[[], None]  # Called before the program can enter it.

    @property
    def uses_cache(self) -> bool:
        """Say whether the run takes optimised code from earlier runs, and leaves its own for later ones."""
        return self.options.optimises and not (self.options.waits or self.options.is_eager)

    @property
    def least_work(self) -> int:
        return 1 if self.options.is_eager else WORTH_COMPILING

    def work_left(self) -> int:
        """Give the instructions that have run in hot code that is still in the baseline."""
        return sum(self.counters.work_to_cure(WORTH_COMPILING).values())


class Kept(NamedTuple):
    """What a run leaves for the next run of the same program."""

    batch: Batch | None = None
    packed_optimised: bytes = b""
    counters: bytes = b""  # Empty, unless the run has ended before its hot code was compiled.
    is_full: bool = False  # There is no room for more code, so later runs compile none.


def kept_key(program: Program) -> str:
    return f"optimised-{program.identity}"
