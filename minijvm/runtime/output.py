"""One buffer for all that a run writes, so that the program's output and the logs stay in order."""

from __future__ import annotations

from typing import Annotated

from minijvm.gc.build import BUILD
from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    InPlace,
    Order,
    Struct,
    i16,
    i32,
    local,
    static,
    u8,
)
from minijvm.lowlevel.system import Mutex
from minijvm.platform.libc import EAGAIN, EINTR, EPIPE, POLLOUT, errno, poll, strlen, usleep, write
from minijvm.platform.pthreads import pthread_mutex_trylock, pthread_self
from minijvm.runtime.error_tail import error_tail

BUFFER_BYTES = 1 << 16


class _PollRequest(Struct):
    file: i32
    events: i16
    returned_events: i16


def await_retry(file: int, events: int) -> bool:
    """Wait after a read or write has failed, and say whether another try may succeed."""
    if errno() != EAGAIN:
        return errno() == EINTR
    request = local(_PollRequest)  # Our parent left the file non-blocking.
    request.file, request.events = file, events
    poll(request.address, 1, -1)
    return True


class Output(Struct):
    lock: Embedded[Mutex]
    copier: Embedded[Atomic]  # The holder, while it reads bytes from an address that may be wild.
    is_abandoned: Embedded[Atomic]
    file: int  # Where the buffered bytes go.
    count: int
    is_closed: bool
    pipe_is_closed: bool
    bytes: Annotated[Array[u8], InPlace(BUFFER_BYTES)]

    def abandon_lock(self) -> None:
        """Note that this thread, which has faulted, will never unlock. A signal handler may call this."""
        if self.copier.load(Order.RELAXED) == pthread_self():
            self.is_abandoned.store(1, Order.RELEASE)  # This stands for the unlocking.

    def offer(self, file: int, start: Address, count: int) -> int:
        """Take as many of the bytes as is possible without waiting, and say how many."""
        if pthread_mutex_trylock(self.lock) != 0:
            return 0
        taken = self._take(file, start, count)
        self.lock.unlock()
        return taken

    def write_text(self, file: int, text: str) -> None:
        length = strlen(text)
        self.lock.lock()
        self._take_all(file, Address.of_text(text), length)
        self.lock.unlock()

    def flush(self) -> None:
        self.lock.lock()
        self._drain()
        self.lock.unlock()

    def close(self) -> None:
        """Flush, and drop whatever other threads write from now on."""
        self.lock.lock()
        self._drain()
        self.is_closed = True
        self.lock.unlock()

    def close_with(self, message: str) -> None:
        """Write a last message to standard error, and close. The lock's holder may have faulted."""
        while pthread_mutex_trylock(self.lock) != 0:
            if self.is_abandoned.compare_and_set(1, 0, Order.ACQUIRE):
                break
            usleep(100)
        self._take_all(2, Address.of_text(message), strlen(message))
        self._drain()
        self.is_closed = True
        self.lock.unlock()

    def _take_all(self, file: int, start: Address, count: int) -> None:
        while True:
            taken = self._take(file, start, count)
            if taken == count:
                break
            start, count = start + taken, count - taken
            self._drain()

    def _take(self, file: int, start: Address, count: int) -> int:
        if self.count > 0 and file != self.file:
            return 0
        taken = min(count, BUFFER_BYTES - self.count)
        self.copier.store(pthread_self(), Order.RELAXED)
        (self.bytes.address + self.count).copy_from(start, taken)
        self.copier.store(0, Order.RELEASE)  # Or LLVM could move the copy below this.
        self.file = file
        self.count += taken
        return taken

    def _drain(self) -> None:
        if BUILD.record and self.file == 2 and not self.is_closed:
            error_tail.add(self.bytes.address, self.count)
        done = 0
        while done < self.count and not self.is_closed:
            written = write(self.file, self.bytes.address + done, self.count - done)
            if written >= 0:
                done += written
            elif not await_retry(self.file, POLLOUT):  # Java's streams lose such bytes silently too.
                self.pipe_is_closed = self.pipe_is_closed or errno() == EPIPE
                break
        self.count = 0


output = static(Output)
