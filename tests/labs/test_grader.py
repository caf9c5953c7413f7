"""The grader, given answers that go wrong in every way but the lab's own."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minijvm import UsageError, labs
from minijvm.labs import child
from minijvm.tools.errors import Error

RIGHT = (Path(__file__).with_name("answers") / "card-marking.py").read_text()
MARK = "(CARD_TABLE + number_of(slot)).store_u8(DIRTY)"
AFTER = RIGHT.count("\n") + 1  # The line of what is appended.


@pytest.fixture(scope="module")
def grader():
    return labs.Grader(labs.find_lab("card-marking"))


def check(grader, folder, answer):
    (folder / "answer.py").write_text(answer)
    return grader.check(folder)


REFUSALS = {
    "syntax": (RIGHT + "def (:\n", f"answer.py:{AFTER}: error: invalid syntax"),
    "exception": (RIGHT + "1 / 0\n", f"answer.py:{AFTER}: error: ZeroDivisionError"),
    "exit": (RIGHT + "raise SystemExit(0)\n", f"answer.py:{AFTER}: error: SystemExit"),
    "hard exit": (RIGHT + "import os; os._exit(0)\n", f"answer.py:{AFTER}: error: an answer that is graded"),
    "loop": (RIGHT + "while True: turns = 1\n", f"answer.py:{AFTER}: error: still running here"),
    "memory": (RIGHT + "hoard = bytearray(8 << 30)\n", "more memory than an answer may have"),
    "no heap yet": (RIGHT + "CARD_TABLE.store_u8(0)\n", "before there is a heap"),
    "no function": ("", "help: write `def post_write(mutator: Mutator, slot: Address, target: ObjectRef)"),
    "the VM's own": (
        RIGHT + "from minijvm.gc.barriers.card_mark import post_write\n",
        "the VM's own function",
    ),
    "outside the subset": (RIGHT.replace("int(address) >>", "address >>"), "answer.py:9:12: error:"),
    "too large": (RIGHT + "#" * 100_000, "larger than 100,000 bytes"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_an_answer_that_cannot_run_is_explained(grader, tmp_path, name):
    answer, words = REFUSALS[name]
    grade = check(grader, tmp_path, answer)
    assert words in grade.refusal and words in labs.as_text(grade)
    assert (grade.passed, grade.score) == (False, 0)


def test_machine_code_that_loops_is_stopped_once(grader, tmp_path):
    grade = check(grader, tmp_path, RIGHT.replace(MARK, "while True:\n        pass"))
    assert "had not ended after 3 seconds" in grade.first_failure().story
    assert [mark.status for mark in grade.marks] == ["failed"] + ["skipped"] * (len(grade.marks) - 1)


def test_a_wild_store_is_explained(grader, tmp_path):
    grade = check(grader, tmp_path, RIGHT.replace(MARK, "Address(64).store_u8(DIRTY)"))
    assert "touched address 0x40" in grade.first_failure().story
    assert "old.next = new Node(42);" in grade.first_failure().program


def test_marking_everything_is_safe_and_does_not_pass(grader, tmp_path):
    everything = "(CARD_TABLE + number_of(Address(0x80000000))).fill(16384, DIRTY)"
    grade = check(grader, tmp_path, RIGHT.replace(MARK, everything))
    assert all(mark.status == "passed" for mark in grade.marks if mark.stage == "safety")
    assert grade.first_failure().story.endswith("where 10 would do.")


def test_only_the_answer_is_read(grader, tmp_path):
    folder = tmp_path / "Zoë's lab 1"
    labs.start(grader.lab, folder)
    for name in ("Cards.mj", "probe.py", "lab.toml", "lab.json", "minijvm.py", "sitecustomize.py"):
        (folder / name).write_text("raise SystemExit(3)")
    saved_on_windows = ("# Zoë\n" + RIGHT).replace("    ", "\t").replace("\n", "\r\n").encode("utf-8-sig")
    (folder / "answer.py").write_bytes(saved_on_windows)
    assert grader.check(folder).passed
    (folder / "helper.py").write_text("")
    assert "No module named 'helper'" in check(grader, folder, "import helper\n" + RIGHT).refusal


def test_a_missing_or_linked_answer_fails(grader, tmp_path):
    assert "There is no answer.py. Found: no file" in grader.check(tmp_path).refusal
    (tmp_path / "other.py").write_text(RIGHT)
    (tmp_path / "answer.py").symlink_to("other.py")
    assert "plain file" in grader.check(tmp_path).refusal


@pytest.mark.parametrize(
    ("body", "words"),
    [("return True", "returned True"), ("return holder.is_old", "answer.py:6: error: AttributeError")],
)
def test_a_compiler_rule_that_misbehaves_is_explained(tmp_path, body, words):
    answer = (Path(__file__).with_name("answers") / "barrier-elision.py").read_text()
    answer = answer.replace("if holder.is_fresh", "if True").replace(
        'return "the holder is no', f"{body}  # "
    )
    grade = check(labs.Grader(labs.find_lab("7")), tmp_path, answer)
    assert words in grade.problems[0] and grade.score == 5


@pytest.mark.parametrize(
    ("answer", "words"), [("spread = ", "Invalid value"), ("spraed = 1", "did you mean spread?")]
)
def test_faulty_predictions_are_explained(tmp_path, answer, words):
    (tmp_path / "answer.toml").write_text(answer)
    assert words in labs.Grader(labs.find_lab("measuring")).check(tmp_path).refusal


def test_only_a_plain_number_is_a_prediction(tmp_path):
    (tmp_path / "answer.toml").write_text(f'neighbours = "100"\nspread = nan\nnulls = 0x{"f" * 5000}')
    marks = labs.Grader(labs.find_lab("measuring")).check(tmp_path).marks
    assert all("without quotes or commas" in mark.story and not mark.hint for mark in marks)


def test_a_fault_after_very_many_pauses_keeps_its_story(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stats = {"pauses": [{"kind": "young"}] * 100_000, "fault": {"kind": "clean_card", "report": "lost"}}
    (tmp_path / "stats.json").write_text(json.dumps(stats))
    assert child._diagnose(70, 3) == ("clean_card", "lost")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@\t\r\n\"', ;aé0\udc80", min_size=1), min_size=1, unique=True))
def test_no_name_becomes_a_formula_or_a_second_row(names):
    grade = labs.Grade("lab", "Lab", False, 0, 1, "=1+1", [])
    text = labs.as_csv(dict.fromkeys(names, grade)).encode().decode()
    rows = list(csv.reader(io.StringIO(text)))[1:]
    assert len(rows) == len(names)
    for name, row in zip(names, rows, strict=True):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
        assert not name.isprintable() or row[0] in (name, f"'{name}")


@pytest.fixture
def own_lab(tmp_path):
    return shutil.copytree(labs.find_lab("card-marking").folder, tmp_path / "mine")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format = 1", "format = 2", "format = 1"),
        ("minutes", "minuets", "did you mean minutes?"),
        ("minutes = 45", 'minutes = "45"', "`minutes` must be a whole number"),
        ('counts = ["scanned_cards"]', "", "`counts` is missing"),
        ('"Cards.mj"', '"Lost.mj"', "Lost.mj is none"),
        ('name = "elements"', 'name = "field"', "2 cases named 'field'"),
        ("[[observe]]", "[[observe]", "lab.toml: Expected"),
        ("[[observe]]", "deep = " + "[" * 5000 + "\n[[observe]]", "lab.toml: "),
    ],
)
def test_a_faulty_lab_is_refused(own_lab, old, new, words):
    edit(own_lab / "lab.toml", old, new)
    with pytest.raises(UsageError) as refusal:
        labs.all_labs(own_lab)
    assert words in str(refusal.value)


def test_a_lab_that_the_reference_fails_is_not_held_against_the_student(own_lab, tmp_path):
    edit(own_lab / "lab.toml", "card_mark:post_write_range", "card_mark:nothing")
    with pytest.raises(Error, match="the VM has no function"):
        check(labs.Grader(labs.find_lab("mine", own_lab)), tmp_path, RIGHT)
