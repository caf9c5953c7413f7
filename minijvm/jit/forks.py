"""Work that another processor does meanwhile, in a copy of this process.

Threads would not do, since llvmlite takes one lock around all of LLVM. Nor would `multiprocessing`, which
takes longer to import than most of these jobs take.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Generic, TypeVar, cast

from minijvm.platform import container, own_process

T = TypeVar("T")


class Forks:
    """Starts jobs in copies of this process. Leaving the `with` block stops whatever still runs."""

    def __init__(self) -> None:
        self._running: list[Job[Any]] = []
        self._processors = container.processor_count()

    def __enter__(self) -> Forks:
        return self

    def __exit__(self, *_: object) -> None:
        for job in self._running:
            job.cancel()

    def start(self, work: Callable[[], T]) -> Job[T]:
        job, processors = Job(work), self._processors
        # A copy would inherit the locks that other threads hold.
        if processors > 1 and own_process.has_one_thread():
            while len(self._running) > processors + 1:
                self._running[0].wait()
                del self._running[0]
            with suppress(OSError), _signals_held_back():
                job.fork()
                self._running.append(job)
        return job


class Job(Generic[T]):
    """One piece of work. If no copy could do it, `result` does it here, and so raises what it raises."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._process = 0
        self._answer = b""

    def fork(self) -> None:
        with ExitStack() as on_failure:
            self._file = on_failure.enter_context(tempfile.TemporaryFile())
            self._process = os.fork()
            on_failure.pop_all()
        if self._process == 0:
            try:
                own_process.end_with_parent()
                gc.freeze()  # Our caller's garbage may have files to flush or to delete.
                self._file.write(pickle.dumps(self._work()))
                self._file.flush()
            finally:
                os._exit(0)

    def is_running(self) -> bool:
        """Say whether a copy is still at work on this."""
        with suppress(ChildProcessError):
            options = os.WEXITED | os.WNOHANG | os.WNOWAIT
            return bool(self._process) and os.waitid(os.P_PID, self._process, options) is None
        return False

    def wait(self) -> None:
        if self._process:
            with suppress(ChildProcessError):  # The caller of the API may reap all its children.
                os.waitpid(self._process, 0)
            self._process = 0
            with self._file:
                self._file.seek(0)
                self._answer = self._file.read()

    def cancel(self) -> None:
        if self._process:
            with suppress(ChildProcessError, ProcessLookupError):
                if os.waitpid(self._process, os.WNOHANG)[0] == 0:  # Once reaped, its number may be another's.
                    os.kill(self._process, signal.SIGKILL)
            self.wait()

    def result(self) -> T:
        return self.result_or(self._work)

    def result_or(self, otherwise: Callable[[], T]) -> T:
        """Wait for the copy's result. If there is none, give what another function gives."""
        self.wait()
        with suppress(EOFError, pickle.UnpicklingError):  # The copy wrote nothing, or not all.
            return cast(T, pickle.loads(self._answer))
        return otherwise()


@contextmanager
def _signals_held_back() -> Iterator[None]:
    """Block every signal within a `with` block.

    A copy never leaves the block, so it runs none of our caller's handlers, and ignores Ctrl-C.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
