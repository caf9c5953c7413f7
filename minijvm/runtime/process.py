"""What the host gives a run, and how the run hands back to it."""

from __future__ import annotations

from typing import NoReturn

from minijvm.lowlevel import Address, Array, Embedded, Struct, c_function, entry, i32, static
from minijvm.lowlevel.system import Condition, Mutex, nanoseconds
from minijvm.runtime.output import output

VM_FAILED = 70
PIPE_CLOSED = 141  # As a shell reports SIGPIPE.

_FLUSH_INTERVAL = 20_000_000


class Words(Struct):
    count: int
    texts: Array[str]


class Process(Struct):
    arguments: Embedded[Words]
    properties: Embedded[Words]
    stack_bytes: int
    assertions_enabled: bool
    processor_count: int

    lock: Embedded[Mutex]
    ended: Embedded[Condition]
    has_ended: bool
    status: int
    fault_address: Address  # After a fault in machine code: the instruction's address.

    def end(self, status: int) -> None:
        """The first status stands."""
        self.lock.lock()
        if not self.has_ended:
            self.has_ended, self.status = True, status
        self.ended.notify_all()
        self.lock.unlock()

    def report_failure(self, message: str) -> None:
        output.write_text(2, f"minijvm: error: {message}\n")
        output.close()
        self.end(VM_FAILED)


process = static(Process)


@c_function
def pause() -> i32:
    raise NotImplementedError


def end_run(status: int) -> NoReturn:
    output.close()
    process.end(status)
    while True:
        pause()


def fail(place: str, message: str) -> NoReturn:
    process.report_failure(f"{message} ({place})")
    end_run(VM_FAILED)


@entry
def await_end(timeout: int) -> bool:
    process.lock.lock()
    if not process.has_ended:
        process.ended.wait_until(process.lock, nanoseconds() + timeout)
    has_ended = process.has_ended
    process.lock.unlock()
    return has_ended


def keep_flushing(unused: Address) -> None:
    """A thread of its own, so that output shows promptly with no system call for each line."""
    while not await_end(_FLUSH_INTERVAL):
        output.flush()
        if output.pipe_is_closed:
            process.end(PIPE_CLOSED)
