"""Runs the `minijvm` command as if on another system: `python other_system.py darwin|win32 WORDS`.

It takes away what that system's Python lacks, and the libraries that are not installed there. Its disk
ignores case. Paths keep their slashes, since the real disk is Linux's.
"""

import builtins
import importlib
import io
import os
import signal
import sys
import threading

SYSTEM = sys.argv.pop(1)

# These choose their own ways by the real system, as they are imported.
for name in ("click", "ctypes", "gettext", "lark", "pathlib", "shutil", "subprocess", "tempfile", "zipfile"):
    importlib.import_module(name)


def remove(module, *prefixes):
    for name in [name for name in vars(module) if name.startswith(prefixes)]:
        delattr(module, name)


def refuse(*_, **__):
    raise OSError(f"{SYSTEM} has no such library")


def ignoring_case(function):
    def call(path, *rest, **keywords):
        if isinstance(path, str | os.PathLike):
            if os.fspath(path).startswith(("/proc/", "/sys/")):
                raise FileNotFoundError(path)
            folder, name = os.path.split(path)
            if not os.access(path, os.F_OK) and os.access(folder or ".", os.X_OK):
                alike = (each for each in os.listdir(folder or ".") if each.lower() == name.lower())
                path = os.path.join(folder, next(alike, name))
        return function(path, *rest, **keywords)

    return call


def small_stack_size(size=0, real=threading.stack_size):
    if size >= 256 << 20:
        raise ValueError(f"size not valid: {size} bytes")
    return real(size)


sys.platform = SYSTEM
sys.modules |= dict.fromkeys(("llvmlite", "capstone"))
sys.modules["ctypes"].CDLL = refuse
os.stat = ignoring_case(os.stat)
builtins.open = io.open = ignoring_case(open)
remove(os, "sched_", "memfd_", "waitid", "pidfd_", "O_PATH", "O_TMPFILE", "confstr_names")
remove(signal, "SIGRT", "SIGPWR")
if SYSTEM == "win32":
    sys.modules |= dict.fromkeys(("fcntl", "grp", "pty", "pwd", "resource", "termios"))
    remove(
        os, "uname", "fork", "geteuid", "getuid", "getgid", "sysconf", "confstr", "killpg", "register_at_fork"
    )
    remove(os, "O_CLOEXEC", "O_NO", "WNO", "WEXIT")
    remove(
        signal,
        "SIGKILL",
        "SIGHUP",
        "SIGALRM",
        "SIGPIPE",
        "SIGPROF",
        "SIGQUIT",
        "SIGBUS",
        "SIGUSR",
        "pthread_",
    )
    os.pathsep, threading.stack_size = ";", small_stack_size

importlib.import_module("minijvm.cli").main()
