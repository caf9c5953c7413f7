"""Chooses and creates the file for a heap dump, with HotSpot's rules and its messages."""

import errno
import os
import time
from contextlib import suppress

from minijvm.tools.heap import hprof
from minijvm.tools.heap.snapshot import Snapshot


def dump_for_error(snapshot: Snapshot, message: str, wanted_path: str, began: float) -> None:
    """Write the dump of `-XX:+HeapDumpOnOutOfMemoryError`. If that fails, the program still goes on."""
    path = wanted_path.replace("%p", str(os.getpid()))
    if not os.path.basename(path) or os.path.isdir(path):
        path = os.path.join(path, f"java_pid{os.getpid()}.hprof")
    _print(f"java.lang.OutOfMemoryError: {message}\nDumping heap to {path} ...")
    failure = f"Unable to create {path}"
    try:
        file = _create(path)
        failure = "Dump file is incomplete"
        size = _fill(file, snapshot)
        _print(f"Heap dump file created [{size} bytes in {time.monotonic() - began:.3f} secs]")
    except OSError as error:
        _print(f"{failure}: {error.strerror}")


def dump_on_request(snapshot: Snapshot, path: str) -> int:
    """Write the dump that the program has asked for, and give 0 or the number of the error."""
    try:
        _fill(_create(path), snapshot)
    except OSError as error:
        return error.errno or errno.EIO
    except ValueError:  # The path has a character that no file's name can have.
        return errno.EINVAL
    return 0


def _create(path: str) -> int:
    """Open a file that does not exist yet. Only its owner may read it, since a heap may hold secrets."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def _fill(file: int, snapshot: Snapshot) -> int:
    """Write the dump, close the file, and give its size."""
    try:
        hprof.write(snapshot, file)
        return os.fstat(file).st_size
    finally:
        os.close(file)


def _print(line: str) -> None:
    """Write to standard output, as HotSpot does. The program's own output has been flushed."""
    with suppress(OSError):
        os.write(1, os.fsencode(f"{line}\n"))
