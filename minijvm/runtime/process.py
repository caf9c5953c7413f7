"""What the host gives a run, and how the run hands back to it."""

from __future__ import annotations

from enum import IntEnum
from typing import Annotated, NoReturn

from minijvm.lowlevel import Address, Array, Atomic, Embedded, InPlace, Order, Struct, entry, noinline, static
from minijvm.lowlevel.system import Semaphore
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import pause, usleep
from minijvm.runtime.output import output

VM_FAILED = 70
PIPE_CLOSED = 141  # As a shell reports SIGPIPE.
MIN_STACK_BYTES = 64 << 10
MAX_STACK_BYTES = 1 << 30

_FLUSH_MICROSECONDS = 20_000


class WordList(IntEnum):
    ARGUMENTS = 0
    PROPERTIES = 1  # `key=value`
    ENVIRONMENT = 2  # `name=value`


class Words(Struct):
    count: int
    texts: Array[str]


class Process(Struct):
    words: Annotated[Array[Embedded[Words]], InPlace(len(WordList))]
    main_stack_bytes: int
    stack_bytes: int  # For any other thread that asks for no size.
    assertions_enabled: bool
    catches_requests: bool  # Whether SIGINT, SIGTERM and SIGHUP end the run, or stay the host's.
    keeps_only_last_pause: bool  # For `history`, which the host of a plain run does not import.

    news: Embedded[Semaphore]  # The host's thread waits on this.
    status_plus_one: Embedded[Atomic]  # 0 until the run ends.
    fault_address: Address  # After a fault in machine code: the instruction's address.
    fault_context: Address  # Where the kernel has saved the registers of that thread.
    fault_signal: int
    fault_has_place: bool  # The processor does not name an address that no memory could ever have.
    failed_frame: Address  # After a call of `fail`: that call's frame.

    def end(self, status: int) -> None:
        """Tell the host that the run has ended. The first status stands."""
        # It releases, because the host goes on to read the heap.
        self.status_plus_one.compare_and_set(0, status + 1, Order.RELEASE)
        self.news.post()

    def has_ended(self) -> bool:
        return self.status_plus_one.load(Order.ACQUIRE) != 0

    def status(self) -> int:
        return self.status_plus_one.load(Order.RELAXED) - 1

    def report_failure(self, message: str) -> None:
        output.close_with(f"minijvm: error: {message}\n")
        self.end(VM_FAILED)


process = static(Process)


def end_run(status: int) -> NoReturn:
    output.close()
    process.end(status)
    while True:
        pause()


@entry
@noinline
def fail(place: str, message: str) -> NoReturn:
    process.failed_frame = current_frame().address
    process.report_failure(f"{message} ({place})")
    end_run(VM_FAILED)


def keep_flushing(unused: Address) -> None:
    """Flush the output now and then, so that it shows promptly with no system call for each line."""
    while not process.has_ended():
        usleep(_FLUSH_MICROSECONDS)
        output.flush()
        if output.pipe_is_closed:
            process.end(PIPE_CLOSED)
