"""What answers and probes may call, beside the VM's own parts. `say` and `reject` run as machine code."""

from typing import NoReturn

from minijvm.jit.settings import unreplaced as unreplaced
from minijvm.lowlevel import noinline
from minijvm.runtime.output import output
from minijvm.runtime.process import end_run

REJECTED = 71  # The exit status of a run that a probe has ended.


@noinline
def say(text: str) -> None:
    """Print a line from machine code. It goes to standard error, which is not graded."""
    output.write_text(2, text)
    output.write_text(2, "\n")


@noinline
def reject(reason: str) -> NoReturn:
    """Fail the case, because a probe has found that the answer broke a rule."""
    say(reason)
    end_run(REJECTED)
