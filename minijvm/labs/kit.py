"""What answers and probes may call, beside the VM's own parts. `say` and `reject` run as machine code."""

from typing import NoReturn

from minijvm.jit.settings import unreplaced as unreplaced
from minijvm.lowlevel import noinline
from minijvm.runtime.output import output
from minijvm.runtime.process import end_run

REJECTED = 71  # The exit status of a run that a probe has ended.


def say(text: str) -> None:
    """Print a line, as `print` does."""
    print(text)


@noinline
def tell_grader(text: str) -> None:
    """Write a line to standard error. Unlike `print`, this is never cut short while an answer is graded."""
    output.write_text(2, text)
    output.write_text(2, "\n")


@noinline
def reject(reason: str) -> NoReturn:
    """Fail the case, because a probe has found that the answer broke a rule."""
    tell_grader(reason)
    end_run(REJECTED)
