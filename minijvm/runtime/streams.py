"""The native methods for standard input, output and error."""

from typing import Annotated

from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import (
    Array,
    InPlace,
    Struct,
    entry,
    i32,
    local,
    safepoint,
    u8,
)
from minijvm.platform import libc
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import POLLIN
from minijvm.runtime import safepoints
from minijvm.runtime.output import await_retry, output
from minijvm.runtime.threads import Thread

_READ_BYTES = 8192


class _ReadBuffer(Struct):
    bytes: Annotated[Array[u8], InPlace(_READ_BYTES)]


class _Count(Struct):
    value: i32


@entry
@safepoint
def write(thread: Thread, file: i32, bytes: ObjectRef, offset: i32, count: i32) -> None:
    thread.last_frame = current_frame()
    thread.operand.target = bytes
    while True:
        taken = output.offer(file, thread.operand.target.elements() + offset, count)
        if taken == count:
            break
        offset, count = offset + taken, count - taken
        _flush(thread)
    thread.operand.target = ObjectRef.null()


@entry
@safepoint
def flush(thread: Thread) -> None:
    thread.last_frame = current_frame()
    _flush(thread)


@safepoint
def _flush(thread: Thread) -> None:
    safepoints.begin_blocking(thread.mutator)
    output.flush()
    safepoints.end_blocking(thread.mutator)


@entry
@safepoint
def read(thread: Thread, bytes: ObjectRef, offset: i32, count: i32) -> i32:
    thread.last_frame = current_frame()
    thread.operand.target = bytes
    buffer = local(_ReadBuffer).address  # The array may move while we wait.
    safepoints.begin_blocking(thread.mutator)
    output.flush()
    got = libc.read(0, buffer, min(count, _READ_BYTES))
    while got < 0 and await_retry(0, POLLIN):
        got = libc.read(0, buffer, min(count, _READ_BYTES))
    safepoints.end_blocking(thread.mutator)
    (thread.operand.target.elements() + offset).copy_from(buffer, max(got, 0))
    thread.operand.target = ObjectRef.null()
    return max(got, 0)


@entry
def bytes_to_read() -> int:
    position = libc.lseek(0, 0, libc.SEEK_CUR)
    if position < 0:  # It is a pipe, a socket or a terminal.
        waiting = local(_Count)
        libc.ioctl(0, libc.FIONREAD, waiting.address)
        return waiting.value
    end = libc.lseek(0, 0, libc.SEEK_END)
    libc.lseek(0, position, libc.SEEK_SET)
    return max(end - position, 0)
