"""Each lab, with right answers and wrong ones.

Every answer takes seconds to translate, so all but the right ones wait for `--all-labs`.
"""

import functools
import re
import tomllib
from pathlib import Path

import pytest

from minijvm import labs

ANSWERS = Path(__file__).with_name("answers")
NAMES = [lab.name for lab in labs.all_labs()]
WITH_CODE = [lab.name for lab in labs.all_labs() if lab.is_code]
MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text())


@functools.cache
def grader(name):
    found = labs.Grader(labs.find_lab(name))
    assert found.reference.outcomes  # First, so that the answer finds the runtime in the cache.
    return found


def right_answer(name):
    return next(ANSWERS.glob(f"{name}.*")).read_text()


def grade(name, answer, folder):
    (folder / grader(name).lab.answer_file).write_text(answer)
    return grader(name).check(folder)


@pytest.fixture
def all_labs(request):
    if not request.config.getoption("--all-labs"):
        pytest.skip("needs --all-labs")


@pytest.mark.long
@pytest.mark.whole
@pytest.mark.parametrize("name", NAMES)
def test_an_answer_unlike_the_reference_passes(name, tmp_path):
    found = grade(name, right_answer(name), tmp_path)
    assert found.passed, labs.as_text(found)
    assert found.score == found.max_score > 0


@pytest.mark.parametrize("name", WITH_CODE)
def test_the_reference_passes(name, all_labs):
    found = grader(name).grade(None)
    assert found.passed, labs.as_text(found)


@pytest.mark.parametrize("name", NAMES)
def test_the_starter_runs_and_fails(name, all_labs, tmp_path):
    labs.start(grader(name).lab, tmp_path)
    found = grader(name).check(tmp_path)
    assert not found.passed and not found.refusal
    assert found.score <= found.max_score / 10


@pytest.mark.parametrize(("name", "mistake"), [(name, each) for name in NAMES for each in MISTAKES[name]])
def test_a_mistake_is_pointed_at(name, mistake, all_labs, tmp_path):
    right, wrong, case, words = MISTAKES[name][mistake]
    assert right_answer(name).count(right) == 1
    found = grade(name, right_answer(name).replace(right, wrong), tmp_path)
    failure = found.first_failure()
    assert failure and failure.case == case, labs.as_text(found)
    assert words in f"{failure.story} {failure.hint}", labs.as_text(found)


@pytest.mark.parametrize("name", NAMES)
def test_the_handout_fits_the_lab(name):
    lab = labs.find_lab(name)
    handout = (lab.folder / "handout.md").read_text()
    assert handout.startswith(f"# Lab {lab.number}: ") and f"About {lab.minutes} minutes" in handout
    named = re.findall(r"minijvm lab run \. ([\w-]+)", handout)
    assert named and set(named) <= {case.name for case in lab.cases}
    assert all(f"`{function}`" in handout for function in lab.functions)
