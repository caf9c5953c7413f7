"""What `minijvm lab` adds to the API: words, the files asked for, and an exit status."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from minijvm.labs import catalogue, folders, reports, submissions
from minijvm.labs.grading import CASE_SECONDS, Grader
from minijvm.labs.model import Case, Lab
from minijvm.platform import confinement
from minijvm.tools import files
from minijvm.tools.errors import UsageError, did_you_mean
from minijvm.tools.messages import say, warn
from minijvm.tools.options.resolving import Options
from minijvm.tools.reports.places import printable
from minijvm.tools.reports.results import as_json


def list_labs(labs: str | None) -> None:
    found = catalogue.all_labs(labs)
    width = max(len(lab.name) for lab in found)
    for lab in found:
        print(printable(f"{lab.number:>2}  {lab.name:<{width}}  {lab.minutes:>3} min  {lab.title}"))


def start(name: str, directory: str, labs: str | None) -> None:
    lab = catalogue.find_lab(name, labs)
    folders.start(lab, directory)
    print(f"{lab.title}\n")
    print(f"  Read   {Path(directory, 'handout.md')}")
    print(f"  Edit   {Path(directory, lab.answer_file)}")
    print(f"  Check  minijvm lab check {shlex.quote(directory)}")


def check(
    directory: str,
    lab: str | None,
    labs: str | None,
    hidden: str | None,
    seconds: float | None,
    json_file: str | None,
    gradescope: str | None,
) -> int:
    found = _lab_for(directory, lab, labs, hidden)
    for path in filter(None, (json_file, gradescope)):
        files.check_writable(path)
    if hidden or gradescope:
        _warn_if_unconfined()
    if sys.stderr.isatty():
        say("minijvm: translating and running the cases, which takes a few seconds ...")
    grade = Grader(found, seconds or CASE_SECONDS).check(directory)
    for target, text in ((json_file, as_json(grade)), (gradescope, reports.as_gradescope(grade))):
        if target:
            files.write(target, f"{text}\n".encode())
    print(reports.as_text(grade))
    if (failure := grade.first_failure()) and found.is_code and not failure.is_hidden:
        print(f"To run that case alone: minijvm lab run {shlex.quote(directory)} {shlex.quote(failure.case)}")
    return 0 if grade.passed else 1


def grade_all(
    name: str,
    directory: str,
    labs: str | None,
    hidden: str | None,
    seconds: float | None,
    csv_file: str,
    json_file: str | None,
) -> None:
    """Grade each submission in a folder or a zip. One that fails is a result, not an error."""
    lab, grades = _lab_for(directory, name, labs, hidden), {}
    for path in filter(None, (csv_file, json_file)):
        files.check_writable(path)
    _warn_if_unconfined()
    for student, grade in Grader(lab, seconds or CASE_SECONDS).check_all(directory):
        grades[student] = grade
        say(printable(f"{grade.score:>4g}/{grade.max_score:g}  {student}  {reports.first_problem(grade)}"))
    files.write(csv_file, reports.as_csv(grades).encode("utf-8-sig"))  # Excel needs the mark.
    if json_file:
        files.write(json_file, f"{as_json(grades)}\n".encode())
    say(f"{sum(grade.passed for grade in grades.values())} of {len(grades)} passed; see {csv_file}")


def run(
    directory: str,
    name: str | None,
    args: Sequence[str],
    reference: bool,
    lab: str | None,
    labs: str | None,
    options: Options,
) -> int:
    """Run one case in this process, with no limits, and with the folder's own copy of the program."""
    from minijvm.labs.trials import Trials

    found = _lab_for(directory, lab, labs, None)
    if name is None:
        width = max(len(case.name) for case in found.cases)
        for case in found.cases:
            print(printable(f"{case.name:<{width}}  {case.stage:<10}  {case.about}"))
        return 0
    case = _case_named(found, name)
    if (copy := Path(directory, case.program.name)).is_file():
        case = case._replace(program=copy)
    answer = found.reference if found.reference and found.reference.exists() else None
    if found.is_code and not reference:
        place = submissions.find_answer(submissions.files_in(directory), found.answer_file).path
        if not os.path.lexists(answer := Path(directory, place)):
            raise UsageError(f"{answer} lies in a zip; unpack it, and give `lab run` that folder")
        folders.read_submitted(answer)
    trials = Trials(found, options)
    trials.load(answer)
    status = trials.run(case, args)
    if status == 0:
        counts = trials.counts(case)
        for count in case.counts:
            say(f"{count.replace('_', ' ')}: {counts.get(count, 0):,}")
    return status


def _warn_if_unconfined() -> None:
    if not confinement.landlock_version():
        warn(
            "this system does not offer Landlock, so an answer's process can read and change your files;"
            " grade in a container that holds nothing else"
        )
    if not confinement.has_seccomp():
        warn(
            "this system does not offer seccomp, so an answer's process can use the network;"
            " grade in a container that has none"
        )


def _case_named(lab: Lab, name: str) -> Case:
    cases = {case.name: case for case in lab.cases}
    if name not in cases:
        advice = did_you_mean(name, cases, f"; choose from {', '.join(cases)}")
        raise UsageError(f"{name}: the lab has no such case{advice}")
    return cases[name]


def _lab_for(directory: str, name: str | None, labs: str | None, hidden: str | None) -> Lab:
    if not os.path.exists(directory):
        raise UsageError(f"{directory}: there is no such folder or zip")
    return catalogue.find_lab(name or folders.lab_name_in(directory), labs, hidden)
