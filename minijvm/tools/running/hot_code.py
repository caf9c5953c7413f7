"""What the two halves of tiering share: the run whose hot code moves up, and what that run leaves behind."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minijvm.jit.settings import Settings
from minijvm.runtime.points import Counters
from minijvm.runtime.program import Batch, Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.options.tiers import Tiering

# These are instructions, as the baseline's points count them. It runs about three million in a millisecond.
WORTH_COMPILING = 1_000_000  # So many repay a compilation, over some runs.
WORTH_WAITING = 4_000_000  # A run that has ended may wait for a point's code, if it has done so many.
WORTH_WAKING = 10_000_000  # So many repay loading the compiler and analysing the program again.
WORTH_LEAVING = 30_000_000  # Points worth waking for must add up to this, or the next run is not troubled.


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


class Kept(NamedTuple):
    """What a run leaves for the next run of the same program."""

    batch: Batch | None = None
    packed_optimised: bytes = b""
    counters: bytes = b""  # Empty, unless the run has ended before its hot code was compiled.
    is_full: bool = False  # There is no room for more code, so later runs compile none.


def kept_key(program: Program) -> str:
    return f"optimised-{program.identity}"
