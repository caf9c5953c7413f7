"""Moves a run's hot code up a tier, and keeps that code for the program's later runs.

The compiler is a thread of this process, so it ends with the run. Every run comes this way, and most never
wake it, so it is imported only then.
"""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from minijvm.runtime import host
from minijvm.runtime.points import NEVER, Counters, tiers
from minijvm.runtime.process import VM_FAILED
from minijvm.runtime.program import Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.options.resolving import Configuration
from minijvm.tools.running.hot_code import WORTH_LEAVING, WORTH_WAKING, Kept, Run, kept_key

if TYPE_CHECKING:
    from minijvm.tools.running.compiler_thread import CompilerThread

HOLD_SHARE = 0.3  # Of the time that building took. So a slow machine waits as much longer as it compiles.
_BY_SIGNAL = range(128 + 1, 128 + 32)  # The exit statuses of a run that a signal has ended.


class TieredRun:
    def __init__(
        self,
        builder: Builder,
        configuration: Configuration,
        program: Program,
        on_new_code: Callable[[], None],
    ) -> None:
        """Give a loaded program the code that its earlier runs have left, and set its counters' limits."""
        memory = (ctypes.c_char * (program.counters_end - program.points.start)).from_address(
            program.points.start
        )
        counters, options = Counters(memoryview(memory), program.points), configuration.tiering
        run = self.run = Run(builder, configuration.settings, options, program, counters, on_new_code)
        is_new = program.identity in builder.units  # Then the compiler is loaded already.
        self._thread: CompilerThread | None = None
        self.kept: Kept = (run.uses_cache and builder.cache.find(kept_key(program))) or Kept()
        if self.kept.counters:
            counters.resume(self.kept.counters)
        if self.kept.batch:
            program.batches.append(self.kept.batch)
            on_new_code()
            host.add_batch(self.kept.batch)
        tiers.calls_to_trip, tiers.turns_to_trip, tiers.waits = (
            options.calls_to_trip,
            options.turns_to_trip,
            options.waits,
        )
        patience = WORTH_WAKING if run.uses_cache and not is_new else run.least_work
        tiers.patience = patience if options.optimises and not self.kept.is_full else NEVER
        hold_seconds = HOLD_SHARE * (time.monotonic() - builder.began) if is_new and not options.waits else 0
        tiers.hold_microseconds = int(hold_seconds * 1_000_000)
        if options.prints or (is_new and run.uses_cache):
            self._compiler().begin()
        elif self.kept.counters:
            self.wake_compiler()

    def _compiler(self) -> CompilerThread:
        from minijvm.tools.running.compiler_thread import CompilerThread

        self._thread = self._thread or CompilerThread(self.run, self.kept)
        return self._thread

    def wake_compiler(self) -> None:
        self._compiler().wake()

    def end(self, status: int) -> None:
        """Stop compiling, and keep what there is.

        Only a run that has taken over from another waits for the compiler. Otherwise a program that ends
        sooner than the compiler wakes would never get its code.
        """
        has_ended_itself = status != VM_FAILED and status not in _BY_SIGNAL
        if self.kept.counters and has_ended_itself and self.run.builder.cache.is_writable:
            self._compiler().finish()
        run, kept = self.run, self._thread.stop() if self._thread else self.kept
        left = sum(run.counters.work_to_cure(WORTH_WAKING).values())
        has_work_left = run.uses_cache and not kept.is_full and left >= WORTH_LEAVING
        if has_work_left or kept.counters:
            kept = kept._replace(counters=run.counters.memory.tobytes() if has_work_left else b"")
        if kept is not self.kept:
            run.builder.cache.put(kept_key(run.program), kept)
