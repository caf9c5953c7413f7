"""What answers and probes may call, beside the VM's own parts. `say` and `reject` run as machine code."""

import types
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from minijvm.lowlevel import noinline
from minijvm.runtime.output import output
from minijvm.runtime.process import end_run

F = TypeVar("F", bound=Callable[..., Any])

REJECTED = 71  # The exit status of a run that a probe has ended.


@noinline
def say(text: str) -> None:
    """Machine code's `print`. It writes to standard error, which is not graded."""
    output.write_text(2, text)
    output.write_text(2, "\n")


@noinline
def reject(reason: str) -> NoReturn:
    """For a probe: the answer has broken a rule, so the case fails."""
    say(reason)
    end_run(REJECTED)


def unreplaced(function: F) -> F:
    """The same code under another identity, which the translator's replacements therefore pass over."""
    twin = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    twin.__annotations__ = function.__annotations__
    vars(twin).update(vars(function))
    return cast(F, twin)
