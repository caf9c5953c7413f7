"""Puts grades into words for a student, into `results.json` for Gradescope, and into CSV for a gradebook."""

from __future__ import annotations

import csv
import io
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from minijvm.labs.model import Grade, Mark
from minijvm.tools.reports.places import printable

_WIDTH = 100
_SIGNS = {"passed": "ok", "failed": "FAIL", "skipped": "--"}
_PRINTED = "The answer printed"
SKIPPED = "Not judged: an answer must first run, end, and pass every safety case."


def as_text(grade: Grade) -> str:
    lines = [grade.title, "", *_paragraphs(remarks_before(grade))]
    if not grade.refusal:
        width = max(len(mark.case) for mark in grade.marks)
        for stage, marks in groupby(grade.marks, lambda mark: mark.stage):
            lines += [stage.capitalize(), *(_row(mark, width) for mark in marks), ""]
    lines += _paragraphs(remarks_after(grade))
    if not grade.refusal and any(mark.status == "skipped" for mark in grade.marks):
        lines.append(f"-- {SKIPPED}")
    return _plain("\n".join([*lines, verdict(grade)]))


def remarks_before(grade: Grade) -> Iterator[tuple[str, str]]:
    """Give what a report says before its cases: pairs of a sentence and the lines that belong to it."""
    if grade.file not in ("", "answer.py", "answer.toml"):
        yield f"The answer is {grade.file}.", ""
    for problem in grade.problems:
        yield (
            "A part of the answer cannot run. The cases that do not need it still count.",
            _indented(problem),
        )
    if grade.refusal:
        yield "The answer cannot run.", _indented(grade.refusal)


def remarks_after(grade: Grade) -> Iterator[tuple[str, str]]:
    """Give what a report says after its cases, in the same form."""
    if grade.printed:
        yield "While it was loaded and compiled, the answer printed:", _indented(grade.printed)
    failure = grade.first_failure()
    talker = next((mark for mark in grade.marks if mark.printed and not mark.is_hidden), None)
    if talker and not (failure and failure.printed):
        yield f"In the case `{talker.case}`, the answer printed:", _indented(talker.printed)
    if failure:
        yield f"The smallest case that fails is `{failure.case}`.", _explanation(failure)


def verdict(grade: Grade) -> str:
    return f"{'Passed' if grade.passed else 'Not yet'}: {grade.score:g} of {grade.max_score:g} points."


def _paragraphs(remarks: Iterable[tuple[str, str]]) -> list[str]:
    return [line for remark in remarks for text in remark if text for line in (text, "")]


def as_gradescope(grade: Grade) -> str:
    """Give the text of Gradescope's `results.json`.

    Students see a hidden case only once the grades are published.
    """
    tests = [
        {
            "name": f"{mark.stage.capitalize()}: {mark.case}",
            "score": mark.score,
            "max_score": mark.max_score,
            "status": "passed" if mark.status == "passed" else "failed",
            "output": _plain(f"{mark.about}\n\n{_explanation(mark)}".strip()),
            "output_format": "text",
            "visibility": "after_published" if mark.is_hidden else "visible",
        }
        for mark in grade.marks
    ]
    output = grade.refusal or "\n\n".join([grade.title, *grade.problems])
    output = _plain(f"{output}\n\n{_sections({_PRINTED: grade.printed})}".rstrip())
    # Our own report goes to standard output, and tells of the hidden cases.
    whole = {"score": grade.score, "output": output, "output_format": "text", "stdout_visibility": "hidden"}
    return json.dumps(whole | {"tests": tests}, indent=1)


def as_csv(grades: Mapping[str, Grade]) -> str:
    """Give a table with a row for each submission, and a column for each case."""
    cases = [mark.case for mark in next(iter(grades.values())).marks] if grades else []
    headings = ["name", "id", "lab", "passed", "score", "max_score", "first_problem", "file"]
    rows: list[list[object]] = [[*headings, *cases]]
    for name, grade in grades.items():
        total = ["yes" if grade.passed else "no", grade.score, grade.max_score]
        row = [grade.student or name, grade.id, grade.lab, *total, first_problem(grade), grade.file]
        rows.append([*row, *(mark.score for mark in grade.marks)])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([map(_cell, row) for row in rows])
    return text.getvalue()


def first_problem(grade: Grade) -> str:
    failure = grade.first_failure()
    return printable((f"{failure.case}: {failure.story}" if failure else grade.refusal).split("\n")[0][:200])


def _cell(value: object) -> object:
    """Make a value safe for a spreadsheet, which takes some text for a formula even between quotes."""
    if not isinstance(value, str):
        return value
    text = printable(value) if any(each < " " or "\ud800" <= each <= "\udfff" for each in value) else value
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _row(mark: Mark, width: int) -> str:
    counted = f" ({mark.counted})" if mark.counted else ""
    return f"  {_SIGNS[mark.status]:<4}  {mark.case:<{width}}  {mark.about}{counted}".rstrip()


def _explanation(mark: Mark) -> str:
    if mark.status == "skipped":
        return SKIPPED
    if mark.status == "passed":
        return f"{mark.counted}\n\n{_sections({_PRINTED: mark.printed})}".strip()
    hint = "\n".join(textwrap.fill(part, _WIDTH) for part in mark.hint.split("\n"))
    return _sections(
        {"Program": mark.program, _PRINTED: mark.printed, "What happened": mark.story, "Hint": hint}
    )


def _sections(parts: Mapping[str, str]) -> str:
    return "\n\n".join(f"{heading}\n{_indented(text)}" for heading, text in parts.items() if text)


def _indented(text: str) -> str:
    return textwrap.indent(text[:4000], "  ")


def _plain(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
