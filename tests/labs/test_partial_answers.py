"""A function that is missing, or does not translate, costs only the cases that need it."""

from pathlib import Path

import pytest

from minijvm import labs
from minijvm.labs.stand_ins import functions_to_blame

ANSWERS = Path(__file__).with_name("answers")
RIGHT = (ANSWERS / "card-marking.py").read_text()
WITHOUT_RANGE = RIGHT.replace("def post_write_range", "def post_range")
RANGE_CASES = {"long-copy", "short-copies", "exact-range"}


@pytest.fixture(scope="module")
def grader():
    return labs.Grader(labs.find_lab("card-marking"))


def not_passed(grade):
    return {mark.case for mark in grade.marks if mark.status != "passed"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (WITHOUT_RANGE, "help: write `def post_write_range(mutator: Mutator, start: Address, end: Address)"),
        pytest.param(
            RIGHT.replace("end: Address", "end: int"), "has the wrong heading", marks=pytest.mark.long
        ),
        pytest.param(
            RIGHT.replace("number_of(end - 1)", "(end >> 9)"), "answer.py:19:", marks=pytest.mark.long
        ),
    ],
    ids=["missing", "wrong heading", "outside the subset"],
)
def test_the_other_cases_count(grader, answer, words):
    grade = grader.grade(answer.encode())
    assert (not_passed(grade), grade.score, grade.refusal) == (RANGE_CASES, 8, ""), labs.as_text(grade)
    assert "This case needs `post_write_range`" in grade.first_failure().story
    assert all(words in text for text in (grade.first_failure().story, labs.as_text(grade)))


@pytest.mark.long
def test_a_missing_function_excuses_no_other_fault(grader):
    grade = grader.grade(WITHOUT_RANGE.replace("!= DIRTY", "== DIRTY").encode())
    assert {mark.status for mark in grade.marks if mark.stage == "economy"} == {"skipped"}


@pytest.mark.long
def test_a_function_of_the_runtime():
    answer = (ANSWERS / "copying.py").read_text().replace("in holder.slots()", "in [holder]")
    grade = labs.Grader(labs.find_lab("copying")).grade(answer.encode())
    assert [mark.status for mark in grade.marks[:4]] == ["passed"] * 3 + ["failed"], labs.as_text(grade)
    assert "This case needs `scan`" in grade.first_failure().story


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", RIGHT.count("\n") + 1), ("utf-16", 1)])
def test_a_wrong_encoding_is_named_at_its_line(grader, encoding, line):
    grade = grader.grade(f"{RIGHT}# Zoë\n".encode(encoding))
    assert grade.refusal.startswith(f"answer.py:{line}: error: this is not UTF-8; save the file as UTF-8")


def test_a_helper_costs_the_functions_that_use_it(tmp_path):
    path = tmp_path / "answer.py"
    path.write_text("def a(): b()\ndef b(): c()\ndef c(): 1\ndef d(): a()\ndef e(): c()\nX = 1\n")
    blamed = [functions_to_blame(f"{path}:{line}:1: error", path, "ade") for line in (1, 2, 3, 6)]
    assert blamed == [{"a"}, {"a"}, {"a", "e"}, set()]
    assert functions_to_blame("probe.py:1: error", path, "ade") == set()
