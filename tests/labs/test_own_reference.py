"""An instructor's lab can have a private reference and fixed limits, and so ask for more than the VM does."""

import shutil
from pathlib import Path

import pytest

from minijvm import Error, UsageError, labs
from minijvm.platform import confinement

PLAIN = (Path(__file__).with_name("answers") / "card-marking.py").read_text()
MARK = "(CARD_TABLE + number_of(slot)).store_u8(DIRTY)"
SKIPS_NULL = PLAIN.replace(MARK, f"if not target.is_null():\n        {MARK}")
LAB = """\
format = 1
title = "A barrier that skips null"
program = "Nulls.mj"
vm_options = ["-Xmx8m", "-Xmn1m", "-XX:+UseCondCardMark"]
reference = "solution.py"

[functions]
post_write = "minijvm.gc.barriers.card_mark:post_write"

[[economy]]
name = "nulls"
"""
PROGRAM = """\
public class Nulls {
    public static void main(String[] args) {
        Object[] old = new Object[10_000];
        minijvm.WhiteBox.fullGC();
        for (int i = 0; i < old.length; i += 1000) old[i] = i < 3000 ? new Object() : null;
        minijvm.WhiteBox.youngGC();
    }
}
"""


def grader_in(folder, counted, reference=None):
    folder.mkdir(exist_ok=True)
    starter = "import pathlib\n" + (labs.find_lab("card-marking").folder / "answer.py").read_text()
    files = {"lab.toml": LAB + counted, "Nulls.mj": PROGRAM, "answer.py": starter, "handout.md": ""}
    for name, text in (files | ({"solution.py": reference} if reference else {})).items():
        (folder / name).write_text(text)
    return labs.Grader(labs.find_lab(folder.name, folder))


@pytest.mark.long
def test_the_private_reference_sets_the_counts_and_stays_private(tmp_path):
    grader = grader_in(tmp_path / "nulls", 'counts = ["scanned_cards"]', SKIPS_NULL)
    assert grader.grade(None).first_failure().story == "Scanned cards: 10, where 3 would do."
    assert grader.grade(SKIPS_NULL.encode()).passed
    assert "solution.py" not in [path.name for path in labs.start(grader.lab, tmp_path / "student")]
    if confinement.landlock_version():
        prying = f"import pathlib\npathlib.Path('{grader.lab.reference}').read_text()"
        assert "PermissionError" in grader.grade(prying.encode()).refusal


@pytest.mark.long
def test_limits_serve_the_students_copy(tmp_path):
    grader = grader_in(tmp_path / "nulls", "limits = { scanned_cards = 3 }")
    assert grader.grade(PLAIN.encode()).first_failure().story == "Scanned cards: 10, where 3 would do."
    assert grader.grade(SKIPS_NULL.encode()).passed
    with pytest.raises(Error, match=r"has a limit that .*solution\.py does not meet"):
        _ = grader_in(tmp_path / "nulls", "limits = { scanned_cards = 2 }", SKIPS_NULL).reference


def test_a_lab_that_cannot_be_judged_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"solution\.py is missing, and the case nulls has no limit"):
        _ = grader_in(tmp_path / "nulls", 'counts = ["scanned_cards"]').reference
    shutil.rmtree(tmp_path / "nulls")
    with pytest.raises(UsageError, match="`limits` must be a table, each value a whole number"):
        grader_in(tmp_path / "nulls", "limits = 3")
