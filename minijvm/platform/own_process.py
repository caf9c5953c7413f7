"""What Linux tells of this process, and how to tie it to its parent. This runs on the host."""

import os
from contextlib import suppress

from minijvm.platform import libc

_SIGKILL = 9


def has_one_thread() -> bool:
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def name_of_tracer() -> bytes:
    """Give the name of the debugger or other program that traces this process. It is empty if none does."""
    with suppress(OSError, ValueError), open("/proc/self/status", "rb", buffering=0) as status:
        if tracer := int(status.read(1024).partition(b"\nTracerPid:")[2].partition(b"\n")[0]):
            with open(f"/proc/{tracer}/comm", "rb") as name:
                return name.read()
    return b""


def path_of_open_file(number: int) -> str:
    """Give a path by which any process can open one of ours. It exists only while that file is open."""
    return f"/proc/{os.getpid()}/fd/{number}"


def end_with_parent() -> None:
    """Have the kernel kill this process when the thread that has started it ends."""
    libc.prctl(libc.PR_SET_PDEATHSIG, _SIGKILL)
