"""The `minijvm` command: a thin layer over `tools`."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from minijvm.tools import collect_cycles_seldom
from minijvm.tools.errors import Error
from minijvm.tools.messages import say

INTERRUPTED, PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def main() -> NoReturn:
    collect_cycles_seldom()
    with suppress(AttributeError):  # Standard output may be closed.
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    _leave_a_notebooks_terminal()
    status = status_of(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # A program's threads may still be running, in machine code that Python's own shutdown could pull away.
    os._exit(status)


def _leave_a_notebooks_terminal() -> None:
    """Make the input empty under a notebook's `!`, which gives us a terminal that has no keyboard.

    Jupyter marks its kernels with a variable. Under other hosts, only ipykernel's own settings tell.
    """
    settings = os.environ.get("TERM"), os.environ.get("PAGER")
    if ("JPY_PARENT_PID" in os.environ or settings == ("xterm-color", "cat")) and os.isatty(0):
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)


def status_of(words: list[str]) -> int:
    """Carry out a command. Whatever goes wrong ends in a message, never a traceback."""
    try:
        status = _carry_out(words)
        if sys.stdout is not None:
            sys.stdout.flush()  # A listing that a full disk cuts short is no success.
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Error as error:
        say(error.report())
        return error.status
    except MemoryError:
        say(Error("the system has no more memory for this process").report())
    except OSError as error:
        say(Error(str(error)).report())
    except Exception as error:
        if os.environ.get("MINIJVM_TRACEBACK"):
            raise
        if error.args == ("can't start new thread",):  # CPython has no class for this.
            say(Error("the system refuses to start a thread; see `ulimit -v` and `ulimit -u`").report())
        else:
            say(f"minijvm: internal error: {type(error).__name__}: {str(error)[:2000]}")
            say("This is a fault in minijvm. Set MINIJVM_TRACEBACK=1 to see where.")
    return Error.status


def _carry_out(words: list[str]) -> int:
    from minijvm.cli.words import plain_run
    from minijvm.tools.running import launcher

    if run := plain_run(words):
        return launcher.launch(*run)
    from minijvm.cli import commands

    return commands.invoke(words)
