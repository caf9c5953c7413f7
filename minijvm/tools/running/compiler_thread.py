"""The thread that optimises hot code while the program runs."""

from __future__ import annotations

import functools
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from minijvm.lowlevel import Order
from minijvm.runtime import host
from minijvm.runtime.points import NEVER, tiers
from minijvm.tools.messages import warn
from minijvm.tools.running.hot_code import WORTH_WAITING, Kept, Run

if TYPE_CHECKING:
    from concurrent.futures import Future

    from minijvm.jit.optimiser import Optimised, Optimiser, Started

GATHERING_SECONDS = 0.004  # Meanwhile a hot method's callers trip too, and the profile grows.
SWITCH_SECONDS = 0.0002  # LLVM's thread needs Python's lock between any two of its steps.
URGENT_WORK_PER_SECOND = 600_000_000  # The program then spends about a fifth of its time in the baseline.


class CompilerThread:
    """Chooses what is hot and writes its IR. A second thread has LLVM compile that."""

    def __init__(self, run: Run, kept: Kept) -> None:
        self.kept = kept
        self.run, self.builder, self.options = run, run.builder, run.options
        self._new: list[Optimised] = []
        self._before_edit: list[Optimised] = []
        self._optimiser: Optimiser | None = None
        self._thread = threading.Thread(target=self._work, name="compiler", daemon=True)
        self._is_wanted, self._lock = threading.Event(), threading.Lock()
        self._has_started = self._is_last_request = self._has_stopped = False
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
                self._thread.start()
            except RuntimeError:  # The system refuses, and the baseline can do without.
                _give_up()

    def finish(self) -> None:
        """Wait until the code that matters has been compiled. The program has ended."""
        self._is_last_request = True
        self.wake()
        while self._thread.is_alive() and self.run.counters.work_to_cure(WORTH_WAITING):
            self._thread.join(GATHERING_SECONDS)

    def stop(self) -> Kept:
        """Take no more code, and give all that there is, for later runs."""
        with self._lock:
            self._has_stopped = True
        if self._optimiser and self._new and self.run.uses_cache:
            return self._keep(self._optimiser)
        return self.kept

    def _work(self) -> None:
        try:
            self._serve()
        except Exception as error:  # The program can run on, since the baseline has all its code.
            if not self._has_stopped and error.args != ("can't start new thread",):
                warn(f"internal error in the optimising compiler; the baseline runs on: {error!r:.2000}")
        _give_up()

    def _serve(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from minijvm.jit.optimiser import Optimiser

        self._llvm = ThreadPoolExecutor(1, "llvm")
        run, unit = self.run, self.builder.unit_of(self.run.program, self.run.settings)
        if unit is None:
            return
        sys.setswitchinterval(SWITCH_SECONDS)
        optimiser = self._optimiser = Optimiser(
            unit, self.builder.runtime(run.settings), run.program, run.counters, self._earlier
        )
        if not self._install_each(optimiser, optimiser.start_untouched(self._before_edit)):
            return
        tiers.patience = run.least_work
        while self._is_wanted.wait():
            self._is_wanted.clear()
            is_last = self._is_last_request
            time.sleep(0 if self.options.waits else GATHERING_SECONDS)
            if not self._install_each(optimiser, self._start_hot(optimiser)):
                return
            tiers.is_asked.store(0, Order.RELAXED)
            host.fence()  # Pairs with the fence before a thread asks.
            # It has asked just before that, or while LLVM was at work.
            if optimiser.hot_spots.next_root(run.least_work, looks_at_callers=False):
                self._is_wanted.set()
            elif is_last:
                return

    def _start_hot(self, optimiser: Optimiser) -> Iterator[Started]:
        """Write the IR of whatever is hottest at each moment, until nothing is."""
        is_timely = not self.options.waits  # Otherwise each point that trips must get code of its own.
        while root := optimiser.hot_spots.next_root(self.run.least_work, looks_at_callers=is_timely):
            started = optimiser.start(root)
            if is_timely:
                optimiser.hot_spots.note_started(root, started.emitted.inlined, started.emitted.called_often)
            if tiers.has_held and not started.emitted.removes_allocation:  # Waiting has not paid.
                tiers.hold_microseconds = 0
            yield started

    def _install_each(self, optimiser: Optimiser, starts: Iterable[Started]) -> bool:
        """Hand each root to LLVM's thread, and say whether there is reason to go on."""
        installed: Future[bool] | None = None
        for started in starts:
            if installed and not installed.result():
                return False
            installed = self._llvm.submit(self._install, optimiser, started)
            if not self._is_urgent(optimiser):
                installed.result()
        return installed is None or installed.result()

    def _is_urgent(self, optimiser: Optimiser) -> bool:
        """Say whether to work on two roots at once, although that may take a processor from the program."""
        if self.options.waits:  # The profile of the next root must not depend on timing.
            return False
        return self._is_last_request or optimiser.hot_spots.work_per_second >= URGENT_WORK_PER_SECOND

    def _install(self, optimiser: Optimiser, started: Started) -> bool:
        """Run LLVM, and hand the code to the program. Say whether it has taken it."""
        optimised = started.finish()
        if self.options.prints:
            self._log.optimised(started.root)
        with self._lock:
            if self._has_stopped:
                return False
            self._new.append(optimised)  # Even if it has no room: that tells later runs not to compile.
            if batch := optimiser.link(optimised):
                self.run.program.batches.append(batch)
                self.run.on_new_code()
                host.add_batch(batch)
                optimiser.hot_spots.note_installed(started.root)
        return batch is not None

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
        kept = self.kept._replace(is_full=len(optimised) < len(compiled))
        batch, packed = optimiser.link_all(optimised) if optimised else None, pickle.dumps(optimised)
        if batch is None:
            return kept
        self.builder.cache.put(self._key_across_edits, packed)
        return kept._replace(batch=batch, packed_optimised=packed)


def _give_up() -> None:
    """Let every thread go on in the code that it has."""
    tiers.patience, tiers.waits, tiers.hold_microseconds = NEVER, False, 0
