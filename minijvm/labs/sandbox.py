"""Tries an answer in a child process, which `child.py` confines. No verdict is made there.

The child is told only of the cases that it runs, and never of the reference's results. What it reports is
read as plain data, and as no more than a claim of what the runs did.
"""

from __future__ import annotations

import json
import os
import pickle
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from minijvm.labs.model import Attempt, Lab, Outcome
from minijvm.tools.running import children

WALL_PER_CPU_SECOND = 5  # Limits are on processor time, so that a busy machine fails nobody.
_BUILDING_SECONDS = 20  # For each program. It usually takes a quarter of that.
_MAX_TEXT_BYTES = 1 << 20
# The other variables may hold the grader's passwords.
_PASSED_ON = ("PYTHON", "MINIJVM_", "LD_", "LC_", "LANG", "HOME", "XDG_CACHE_HOME")


class Job(NamedTuple):
    lab: Lab  # With just the cases to run.
    answer: bytes | None  # None stands for the VM's own code.
    seconds: float  # Of processor time, for each case.
    is_trusted: bool = False  # It is the reference.
    secrets: tuple[Path, ...] = ()  # They stay unreadable, even in a folder that the answer may read.


def attempt(job: Job) -> Attempt:
    with (
        tempfile.TemporaryDirectory(prefix="minijvm-lab-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as results,
        tempfile.TemporaryFile() as messages,
    ):
        pickle.dump(job, given)
        given.seek(0)
        programs = len({case.program for case in job.lab.graded})
        seconds = programs * _BUILDING_SECONDS + len(job.lab.graded) * job.seconds
        status = _run_child(folder, seconds, given, results, messages)
        try:
            results.seek(0)
            return _as_attempt(*json.load(results))
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            return Attempt({}, f"{_why_it_ended(status)}\n{_end_of(messages)[-1000:]}".strip())


def _as_attempt(
    outcomes: dict[str, Any], refusal: object, problems: dict[str, object], printed: object = ""
) -> Attempt:
    def outcome(symptom: object, story: object, stdout: object, counts: Any, *rest: Any) -> Outcome:
        numbers = {name: int(count) for name, count in counts.items()}
        barriers, stand_ins = ([*map(str, each)] for each in rest[:2])
        return Outcome(
            str(symptom), str(story), str(stdout), numbers, barriers, stand_ins, *map(str, rest[2:])
        )

    texts = {name: str(problem) for name, problem in problems.items()}
    found = {name: outcome(*each) for name, each in outcomes.items()}
    return Attempt(found, str(refusal), texts, str(printed))


def read_text(path: Path) -> str:
    """Read the end of what a child wrote."""
    with suppress(OSError), path.open("rb") as file:
        return _end_of(file)
    return ""


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _MAX_TEXT_BYTES, 0))
    return file.read().decode(errors="replace")


def _run_child(
    folder: str, seconds: float, job: IO[bytes], results: IO[bytes], messages: IO[bytes]
) -> int | None:
    """Run the child, and give its exit status, or None if it ran out of time."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    child = subprocess.Popen(
        [*children.python("minijvm.labs.child"), str(results.fileno())],
        cwd=folder,
        env=children.environment(inherited) | {"TMPDIR": folder},
        stdin=job,
        stdout=messages,
        stderr=messages,
        pass_fds=[results.fileno()],
        start_new_session=True,
    )
    try:
        return child.wait(seconds * WALL_PER_CPU_SECOND)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # With all that it has started.
        child.wait()


def _why_it_ended(status: int | None) -> str:
    if status is None or status == -signal.SIGPROF:
        return "Loading and translating the answer took too long. Does a loop never end?"
    if status < 0:
        return (
            f"Loading the answer crashed Python ({signal.strsignal(-status)})."
            " Code outside a function runs before there is a heap, so it must touch no address."
        )
    return f"The process that loads the answer ended early, with status {status}."
