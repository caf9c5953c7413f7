"""Draws the labs, an answer's grade, and the grades of a class."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from minijvm.labs import reports
from minijvm.labs.model import Grade, Lab, Mark
from minijvm.notebook.html.markup import Html, folded, joined, lines, table, tag

_SIGNS = {"passed": "✓ passed", "failed": "✗ failed", "skipped": "not judged"}


def catalogue(labs: Sequence[Lab]) -> Html:
    return table(
        [("", "lab", "minutes", "title"), *((it.number, it.name, it.minutes, it.title) for it in labs)]
    )


def answer_cell(text: str, file: Path, is_new: bool) -> Html:
    """Show the cell for a lab's answer, since some hosts do not let a kernel add one."""
    return joined(
        not is_new and tag("p", f"This lab was started before, and {file} is as you left it."),
        tag("p", f"In a notebook, the answer is a cell. Running it saves {file} and grades that."),
        tag(
            "p",
            "For the handout's commands, write %minijvm, and put ",
            tag("code", file.parent, "/"),
            " before its paths.",
        ),
        folded("If no such cell follows, copy this into one", lines(text, "pre.box")),
    )


def report(grade: Grade) -> Html:
    is_partial = not grade.refusal and any(mark.status == "skipped" for mark in grade.marks)
    return joined(
        tag("h4", grade.title),
        tag("p.bold.passed" if grade.passed else "p.bold.failed", reports.verdict(grade)),
        _remarks(reports.remarks_before(grade)),
        not grade.refusal and table([("", "stage", "case", "about", "points"), *map(_row, grade.marks)]),
        is_partial and tag("p.faint", reports.SKIPPED),
        _remarks(reports.remarks_after(grade)),
    )


def _row(mark: Mark) -> tuple[object, ...]:
    about = joined(mark.about, mark.counted and tag("span.faint", f" ({mark.counted})"))
    sign = tag(f"span.{mark.status}", _SIGNS[mark.status])
    return sign, mark.stage, mark.case, about, f"{mark.score:g}/{mark.max_score:g}"


def _remarks(remarks: Iterable[tuple[str, str]]) -> Html:
    def with_code(sentence: str) -> Iterable[object]:
        return (tag("code", part) if at % 2 else part for at, part in enumerate(sentence.split("`")))

    return joined([tag("p", with_code(sentence)), lines(text, "pre.box")] for sentence, text in remarks)


def of_class(grades: Mapping[str, Grade]) -> Html:
    def row(name: str, grade: Grade) -> tuple[object, ...]:
        status = "passed" if grade.passed else "failed"
        points = f"{grade.score:g}/{grade.max_score:g}"
        return tag(f"span.{status}", _SIGNS[status]), name, points, reports.first_problem(grade)

    return table([("", "student", "points", "first problem"), *(row(*each) for each in grades.items())])
