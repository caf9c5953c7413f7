"""A lab, what running its cases gives, and the grade: all as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import minijvm

Stage = Literal["safety", "economy", "prediction", "observe"]
"""A safety case must behave as it does with the VM's own code, and an economy case must also count no more
work. A prediction is compared with a count. A case to observe is only for `lab run`."""

STAGES: tuple[Stage, ...] = ("safety", "economy", "prediction", "observe")
Status = Literal["passed", "failed", "skipped"]


class Case(NamedTuple):
    name: str
    stage: Stage
    about: str
    program: Path
    args: tuple[str, ...]
    vm_options: tuple[str, ...]
    probe: Mapping[str, int]  # The first values of fields of the probe's `tally`.
    counts: tuple[str, ...]  # The work that is compared.
    slack: float  # The share by which a count may be off.
    hint: str
    hints: Mapping[str, str]  # By symptom.
    points: float
    is_hidden: bool
    limits: Mapping[
        str, int
    ] = {}  # For some of the counts, the most that passes, whatever the reference's is.


class Lab(NamedTuple):
    name: str
    number: int
    title: str
    minutes: int
    folder: Path
    gc: str
    functions: Mapping[str, str]  # Each function of the answer, and the VM's own as `module:name`.
    cases: tuple[Case, ...]  # By stage, and in each the smallest first.
    defaults: Mapping[str, object]  # What a case has unless it says otherwise.
    hidden: Path | None = None  # The folder of the hidden cases.
    reference: Path | None = None  # An answer that takes the place of the VM's own code. No student gets it.
    whole_collector: bool = False  # The answer is a collector, and takes the place of `gc`.

    @property
    def is_code(self) -> bool:
        """Say whether the answer is Python, and not predictions."""
        return bool(self.functions) or self.whole_collector

    @property
    def answer_file(self) -> str:
        return "answer.py" if self.is_code else "answer.toml"

    @property
    def graded(self) -> list[Case]:
        return [case for case in self.cases if case.stage != "observe"]

    def _repr_markdown_(self) -> str:
        """Give the handout, which is how a notebook shows a lab."""
        return (self.folder / "handout.md").read_text("utf-8-sig", errors="replace")


class Outcome(NamedTuple):
    """One run of a case."""

    symptom: (
        str  # Empty if it ended well. Else a kind of the verifier's, or crash, timeout, probe, exception.
    )
    story: str
    stdout: str
    counts: dict[str, int]
    barriers: list[str]  # Those that were compiled into the program's own lines.
    stand_ins: Sequence[str] = ()  # The starter's functions that it has called for lack of the answer's.
    printed: str = ""  # The last lines that the answer's machine code printed.


class Attempt(NamedTuple):
    """The runs of a lab's cases with one answer."""

    outcomes: dict[str, Outcome]  # None follows a timeout.
    refusal: str = ""  # Why nothing could run.
    problems: Mapping[str, str] = {}  # For each function that cannot run, why not.
    printed: str = ""  # The last lines that the answer printed while it was loaded and compiled.


class Mark(NamedTuple):
    """The verdict on one case."""

    case: str
    stage: Stage
    about: str
    status: Status
    score: float
    max_score: float
    is_hidden: bool
    counted: str = ""
    story: str = ""
    hint: str = ""
    program: str = ""  # The part of it that the case runs.
    printed: str = ""  # The last lines that the answer printed in it.


class Grade(NamedTuple):
    lab: str
    title: str
    passed: bool
    score: float
    max_score: float
    refusal: str  # Why the answer could not run at all.
    marks: list[Mark]
    problems: Sequence[str] = ()  # Why some of its functions could not run.
    file: str = ""  # The answer's place in the submission.
    student: str = ""
    id: str = ""  # The student's, on the learning platform.
    printed: str = ""  # What the answer printed before any case ran.

    def first_failure(self) -> Mark | None:
        return next((mark for mark in self.marks if mark.status == "failed"), None)

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)
