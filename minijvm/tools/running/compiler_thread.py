"""The thread that optimises hot code while the program runs."""

from __future__ import annotations

import functools
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from minijvm.lowlevel import Order
from minijvm.runtime import host
from minijvm.runtime.points import NEVER, Counters, tiers
from minijvm.tools.messages import warn
from minijvm.tools.running.hot_code import WORTH_COMPILING, Kept, Run, kept_key

if TYPE_CHECKING:
    from minijvm.jit.emit.core.cursor import Root
    from minijvm.jit.optimiser import Optimised, Optimiser

GATHERING_SECONDS = 0.004  # Meanwhile a hot method's callers trip too, and the profile grows.


class CompilerThread:
    def __init__(self, run: Run, kept: Kept) -> None:
        self.kept = kept
        self.run, self.builder, self.options = run, run.builder, run.options
        self._new: list[Optimised] = []
        self._before_edit: list[Optimised] = []
        self._optimiser: Optimiser | None = None
        self._is_wanted, self._lock = threading.Event(), threading.Lock()
        self._has_started = self._has_stopped = False
        self._began = time.monotonic()

    def begin(self) -> None:
        """Do what comes before the first request: list the baseline, or look for code from before an edit."""
        if self.options.prints:
            from minijvm.tools.running.compilation_log import CompilationLog

            self._log = CompilationLog(self.builder, self.run.program, self.options.optimises, self._began)
        elif packed := self.builder.cache.find(self._key_across_edits):
            self._before_edit = pickle.loads(packed)
            self.wake()

    def wake(self) -> None:
        self._is_wanted.set()
        if not self._has_started:
            self._has_started = True
            try:
                threading.Thread(target=self._work, name="compiler", daemon=True).start()
            except RuntimeError:  # The system refuses, and the baseline can do without.
                _give_up()

    def _work(self) -> None:
        with self._surviving_faults():
            self._serve()
        _give_up()

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        """Report a fault in the compiler, and let the program run on. The baseline has all its code."""
        try:
            yield
        except Exception as error:
            if not self._has_stopped:
                warn(f"internal error in the optimising compiler; the baseline runs on: {error!r:.2000}")

    def _serve(self) -> None:
        from minijvm.jit.compiler import Compiler

        optimiser = self._optimiser = self._make_optimiser(self.run.counters)
        if optimiser is None:
            return
        compiler = Compiler(
            {key: part for each in self._before_edit for key, part in each.part.items()}, None
        )
        for root, read in optimiser.untouched(self._before_edit):
            if not self._install(optimiser, root, optimiser.start(root, compiler, read)):
                return
        tiers.patience = self.run.least_work
        while self._is_wanted.wait():
            self._is_wanted.clear()
            time.sleep(0 if self.options.waits else GATHERING_SECONDS)
            while hot := self._next_root(optimiser):
                if not self._install(optimiser, hot, optimiser.start(hot, compiler)):
                    return
            tiers.is_asked.store(0, Order.RELAXED)
            host.fence()  # Pairs with the fence before a thread asks.
            if self._next_root(optimiser):  # It has asked just before that.
                self._is_wanted.set()

    def _next_root(self, optimiser: Optimiser) -> Root | None:
        return optimiser.hot_spots.next_root(self.run.least_work, looks_at_callers=not self.options.waits)

    def _install(self, optimiser: Optimiser, root: Root, finish: Callable[[], Optimised]) -> bool:
        """Wait for LLVM, and hand the code to the program. Say whether there is reason to go on."""
        if tiers.has_held and not optimiser.latest.removes_allocation:  # Waiting has not paid.
            tiers.hold_microseconds = 0
        optimised = finish()
        if self.options.prints:
            self._log.optimised(root)
        with self._lock:
            batch = None if self._has_stopped else optimiser.link(optimised)
            if batch:
                self.run.program.batches.append(batch)
                self.run.on_new_code()
                host.add_batch(batch)
                self._new.append(optimised)
                if not self.options.waits:
                    optimiser.forget_covered(root)
        return batch is not None

    def stop(self) -> Kept:
        """Take no more code, and give all that there is, for later runs."""
        with self._lock:
            self._has_stopped = True
        if self._optimiser and self._new and self.run.uses_cache:
            return self._keep(self._optimiser)
        return self.kept

    def catch_up(self) -> Kept:
        """Compile what the last run has left undone, by its counters. Every processor helps."""
        kept = self.kept._replace(counters=b"")
        with self._surviving_faults():
            kept = self._compile_by_old_counters() or kept
        self.builder.cache.put(kept_key(self.run.program), kept)
        return kept

    def _compile_by_old_counters(self) -> Kept | None:
        from minijvm.jit.compiler import Compiler
        from minijvm.jit.forks import Forks

        run = self.run
        optimiser = self._make_optimiser(
            Counters(memoryview(bytearray(self.kept.counters)), run.program.points)
        )
        if optimiser is None:
            return None
        with Forks() as forks:
            compiler, started = Compiler({}, forks), []
            while root := optimiser.hot_spots.next_root(WORTH_COMPILING, looks_at_callers=True):
                started.append(optimiser.start(root, compiler))
                optimiser.forget_covered(root)
            self._new = [finish() for finish in started]
        return self._keep(optimiser)

    def _make_optimiser(self, counters: Counters) -> Optimiser | None:
        from minijvm.jit.optimiser import Optimiser

        run = self.run
        unit = self.builder.unit_of(run.program, run.settings)
        runtime = self.builder.runtime(run.settings)
        return Optimiser(unit, runtime, run.program, counters, self._earlier) if unit else None

    @functools.cached_property
    def _earlier(self) -> list[Optimised]:
        packed = self.kept.packed_optimised
        return pickle.loads(packed) if packed else []

    @functools.cached_property
    def _key_across_edits(self) -> str:
        """Name the program by its path. Another with the same classes would have another profile."""
        return self.builder.key_across_edits(
            "hot", self.run.settings, os.path.abspath(self.builder.files.program)
        )

    def _keep(self, optimiser: Optimiser) -> Kept:
        compiled = [*self._earlier, *self._new]
        optimised = optimiser.as_many_as_fit(compiled)
        kept = self.kept._replace(counters=b"", is_full=len(optimised) < len(compiled))
        batch, packed = optimiser.link_all(optimised) if optimised else None, pickle.dumps(optimised)
        if batch is None:
            return kept
        self.builder.cache.put(self._key_across_edits, packed)
        return kept._replace(batch=batch, packed_optimised=packed)


def _give_up() -> None:
    """Let every thread go on in the code that it has."""
    tiers.patience, tiers.waits, tiers.hold_microseconds = NEVER, False, 0
