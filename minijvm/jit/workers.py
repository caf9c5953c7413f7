"""Copies of this process that take many small jobs from one queue.

A copy for each job would cost more than most jobs do. After each `fork`, this process takes a page fault for
every page that it writes, and Python writes to every object that it reads.
"""

from __future__ import annotations

import os
import pickle
import struct
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TypeVar, cast

from minijvm.jit.forks import Forks
from minijvm.platform import container

T = TypeVar("T")

MOST_WORKERS = 4  # One process writes the jobs, and it cannot keep more of them busy.
_TICKET = struct.Struct("qq")  # Where a job lies in the file, and its size.
_NO_MORE_JOBS = _TICKET.pack(0, 0)


class Workers:
    """The jobs lie pickled in a file. A pipe carries a ticket for each, which the first idle worker reads."""

    def __init__(self, forks: Forks, prepare: Callable[[], object]) -> None:
        """`prepare` runs once, in the first worker. The others are copies of that."""
        self._forks, self._prepare = forks, prepare
        self._open = ExitStack()
        self._is_open = False

    def __enter__(self) -> Workers:
        with suppress(OSError):
            self._jobs = self._open.enter_context(tempfile.TemporaryFile())
            taking, giving = os.pipe()
            self._tickets = self._open.enter_context(open(giving, "wb", buffering=0))
            self._first = self._forks.start(lambda: self._lead(taking))
            os.close(taking)
            self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False  # Nobody waits for the workers now. `Forks` will stop them.
        self._close()

    def start(self, work: Callable[[], T]) -> Callable[[], T]:
        """Queue a job that can be pickled, and give a function that waits for its result.

        The first wait closes the queue. If no worker has done a job, the wait does it, and so may raise.
        """
        queued_at = -1  # A job that could not be written has no place, since the next one may get the same.
        with suppress(OSError):  # The disk is full, or there is no worker to read the pipe.
            if self._is_open and self._first.is_running():
                packed, place = pickle.dumps(work), self._jobs.tell()
                self._jobs.write(packed)
                self._jobs.flush()
                self._tickets.write(_TICKET.pack(place, len(packed)))
                queued_at = place

        def result() -> T:
            answer = self._answers.pop(queued_at, None)
            return work() if answer is None else cast(T, pickle.loads(answer))

        return result

    @cached_property
    def _answers(self) -> dict[int, bytes]:
        was_open = self._is_open
        self._close()
        return self._first.result_or(dict) if was_open else {}

    def _close(self) -> None:
        """Tell each worker that no more jobs will come.

        To close the pipe is not enough. The user's Python may have forked a process that keeps it open.
        """
        with suppress(OSError), self._open:
            was_open, self._is_open = self._is_open, False
            if was_open and self._first.is_running():
                self._tickets.write(_NO_MORE_JOBS * MOST_WORKERS)

    def _lead(self, tickets: int) -> dict[int, bytes]:
        """Be the first worker. Start the others, and give all their answers."""
        self._tickets.close()
        self._prepare()
        with Forks() as forks:
            count = min(container.processor_count(), MOST_WORKERS)
            others = [forks.start(lambda: self._serve(tickets)) for _ in range(count - 1)]
            answers = self._serve(tickets)
            for other in others:
                answers |= other.result_or(dict)
        return answers

    def _serve(self, tickets: int) -> dict[int, bytes]:
        """Do jobs until the queue is closed, and give their pickled results by their places in the file."""
        answers = {}
        while (ticket := os.read(tickets, _TICKET.size)) not in (b"", _NO_MORE_JOBS):
            place, size = _TICKET.unpack(ticket)
            answers[place] = pickle.dumps(pickle.loads(os.pread(self._jobs.fileno(), size, place))())
        return answers
