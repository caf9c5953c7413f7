"""All that depends on the processor or on Linux.

| Module | Holds |
|---|---|
| `x86_64`, `aarch64` | The same names for each processor. `processor` is the one that we compile for |
| `assembly` | The terms in which `inspect` asks a processor's `instructions` about machine code |
| `addresses` | The map of the address space |
| `frames` | The frames of machine code |
| `libc`, `pthreads`, `signals` | The C library |
| `container`, `own_process` | What /proc and /sys tell of this process and its limits |
| `confinement` | The calls by which a process gives up its rights |
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["HOST", "PROCESSORS", "TARGET", "TARGET_VARIABLE", "is_this_system", "processor"]

PROCESSORS = ("x86_64", "aarch64")
TARGET_VARIABLE = "MINIJVM_TARGET"  # `inspect --target` sets it for a child process.

HOST = os.uname().machine if sys.platform == "linux" else ""
if HOST in PROCESSORS and sys.maxsize < 1 << 32:  # As a Raspberry Pi often has, on a kernel of 64 bits.
    HOST += " with a 32-bit Python"
TARGET = next(each for each in (os.environ.get(TARGET_VARIABLE), HOST, PROCESSORS[0]) if each in PROCESSORS)

if TYPE_CHECKING:
    from minijvm.platform import x86_64 as processor
else:
    processor = import_module(f"minijvm.platform.{TARGET}")


def is_this_system() -> bool:
    """Say whether programs can run here: on one of our processors, under Linux, with glibc."""
    try:
        return HOST in PROCESSORS and (os.confstr("CS_GNU_LIBC_VERSION") or "").startswith("glibc")
    except (ValueError, OSError):  # Alpine's musl knows that name, but refuses to answer.
        return False
