"""The host's thread waits here for the end of a run: by the program, by a fault, or by a signal.

SIGINT, SIGTERM and SIGHUP ask for the end. If the program has added a shutdown hook, a Java thread takes the
request and calls `exit`. Any other program may have no safepoint polls, so it is ended where it stands.
"""

from typing import Annotated

from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    InPlace,
    Order,
    Struct,
    address_of,
    entry,
    i32,
    safepoint,
    static,
)
from minijvm.lowlevel.system import Semaphore, start_thread
from minijvm.platform import signals
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import usleep
from minijvm.platform.signals import SIGHUP, SIGINT, SIGTERM, Action, Information
from minijvm.runtime import faults
from minijvm.runtime.examination import ASKED, examination
from minijvm.runtime.points import WANTS_COMPILER, tiers
from minijvm.runtime.process import end_run, process
from minijvm.runtime.safepoints import begin_blocking, end_blocking
from minijvm.runtime.threads import Thread, world

_REQUESTS = (SIGHUP, SIGINT, SIGTERM)
_MILLISECONDS_TO_FLUSH = 1000


class _Request(Struct):
    status: Embedded[Atomic]  # 128 plus the number of the first signal, as a shell reports it; or 0.
    goes_to_program: Embedded[Atomic]
    for_program: Embedded[Semaphore]
    hosts_actions: Annotated[Array[Embedded[Action]], InPlace(SIGTERM + 1)]


_request = static(_Request)


def catch_signals() -> None:
    """Install every handler. The host's thread calls this before the run's first thread starts."""
    process.news.initialise()
    _request.for_program.initialise()
    faults.catch_faults()
    for signal in _REQUESTS:
        signals.sigaction(signal, Action.null(), _request.hosts_actions[signal])
        # A signal that `nohup` or a shell has turned off stays off, as on HotSpot.
        if process.catches_requests and _request.hosts_actions[signal].handler != signals.IGNORE:
            signals.handle(signal, address_of(_on_request))


def _on_request(signal: i32, information: Information, context: Address) -> None:
    if _request.status.compare_and_set(0, 128 + signal, Order.RELAXED):
        process.news.post()


@entry
def await_end() -> int:
    """Wait until the run has ended, and give its exit status. The host then gets its signals back.

    Give ASKED instead if a thread wants the heap examined, or WANTS_COMPILER. The host then calls this again.
    """
    while not process.has_ended() and not faults.has_faulted():
        if examination.is_asked.compare_and_set(1, 0, Order.ACQUIRE):
            return ASKED
        if tiers.is_news.compare_and_set(1, 0, Order.RELAXED):
            return WANTS_COMPILER
        process.news.wait()
        if _request.status.load(Order.RELAXED) != 0:
            if _request.goes_to_program.load(Order.RELAXED):
                _request.for_program.post()
            else:
                _end_early()
    for signal in _REQUESTS:
        signals.sigaction(signal, _request.hosts_actions[signal], Action.null())
    if not process.has_ended():
        faults.report_fault()
    return process.status()


def _end_early() -> None:
    """Have another thread flush the output and end the run. It may never finish, if nobody reads the pipe."""
    start_thread(address_of(_end_between_pauses), Address(0))
    for _ in range(_MILLISECONDS_TO_FLUSH):
        if process.has_ended():
            break
        usleep(1000)
    process.end(_request.status.load(Order.RELAXED))


def _end_between_pauses(unused: Address) -> None:
    """Wait out a pause in progress, and let no other start, so that the host reads whole records."""
    world.lock.lock()
    while world.is_stopping and world.running == 0:
        world.changed.wait(world.lock)
    end_run(_request.status.load(Order.RELAXED))


@entry
def take_requests_to_end() -> None:
    _request.goes_to_program.store(1, Order.RELAXED)


@entry
@safepoint
def await_request_to_end(thread: Thread) -> i32:
    thread.last_frame = current_frame()
    begin_blocking(thread.mutator)
    _request.for_program.wait()
    end_blocking(thread.mutator)
    return _request.status.load(Order.RELAXED)
