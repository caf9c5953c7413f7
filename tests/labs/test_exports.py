"""`lab grade` takes what Canvas, Moodle and GitHub Classroom give an instructor."""

import csv
import io
import random
import zipfile
from pathlib import Path

import pytest
from programs_support import command

from minijvm import Rejected, UsageError
from minijvm.labs import submissions

RIGHT = (Path(__file__).with_name("answers") / "card-marking.py").read_text()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return data.getvalue()


def export(folder, files, as_zip):
    """Write the files as a folder or as a zip, and give its path."""
    for name, contents in ({"export.zip": zipped(files)} if as_zip else files).items():
        path = folder / name if as_zip else folder / "export" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return folder / ("export.zip" if as_zip else "export")


def answers_in(path):
    def answer(files):
        try:
            return submissions.read_answer(submissions.find_answer(files, "answer.py")).decode()
        except Rejected as refusal:
            return str(refusal)

    return [(name, id, answer(files)) for name, id, files in submissions.submissions_in(path, "answer.py")]


CANVAS = {
    "adamsann_101_9001_answer.py": "old",
    "adamsann_101_9017_answer-1.py": "ann",
    "adamsann_101_9018_questions.pdf": "",
    "bakerbo_LATE_102_9002_Answer.py": "bo",
    "chencai_103_9003_lab_1_final.py": "cai",
    "de_la_cruzdi_104_9004_lab1.zip": zipped({"lab1/answer.py": "di", "__MACOSX/lab1/._answer.py": ""}),
    "evansed_105_9005_answer.docx": "",
    "adamsann_106_9006_answer.py.txt": "another ann",
}
MOODLE = {
    "Zoë Ng_201_assignsubmission_file/answer (1).py": "zoë",
    "Zoë Ng_201_assignsubmission_onlinetext/onlinetext.html": "",
    "Al O'Neil_202_assignsubmission_file_/work.zip": zipped({"inner.ZIP": zipped({"a\\ANSWER.PY": "al"})}),
    "Bea Roy_203_assignsubmission_file_answer.py": "bea",
    "Cy Young_204_assignsubmission_file/one.py": "",
    "Cy Young_204_assignsubmission_file/two.py": "",
}
CLASSROOM = {
    "gc-lab-submissions/classroom_roster.csv": '﻿"identifier","github_username"\r\n"Ann Adams","AnnA"\r\n',
    "gc-lab-submissions/gc-lab-anna/.git/hooks/answer.py": "",
    "gc-lab-submissions/gc-lab-anna/src/lab1/answer.py": "ann",
    "gc-lab-submissions/gc-lab-bo-b/mine.py": "bo",
    "gc-lab-submissions/gc-lab-bo-b/venv/lib/six.py": "",
}
EXPECTED = {
    "Canvas": [
        ("adamsann", "101", "ann"),
        ("adamsann", "106", "another ann"),
        ("bakerbo", "102", "bo"),
        ("chencai", "103", "cai"),
        ("de_la_cruzdi", "104", "di"),
        ("evansed", "105", "There is no answer.py. Found: answer.docx"),
    ],
    "Moodle": [
        ("Al O'Neil", "202", "al"),
        ("Bea Roy", "203", "bea"),
        ("Cy Young", "204", "There is no answer.py. Found: one.py, two.py"),
        ("Zoë Ng", "201", "zoë"),
    ],
    "Classroom": [("Ann Adams", "anna", "ann"), ("bo-b", "bo-b", "bo")],
}
EXPORTS = {"Canvas": CANVAS, "Moodle": MOODLE, "Classroom": CLASSROOM}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("platform", EXPORTS)
def test_each_platforms_export(tmp_path, platform, as_zip):
    assert answers_in(export(tmp_path, EXPORTS[platform], as_zip)) == EXPECTED[platform]


def test_an_export_that_was_unpacked_into_a_folder_of_its_own(tmp_path):
    files = {f"Lab 1/{name}": contents for name, contents in CANVAS.items()}
    assert answers_in(export(tmp_path, files, as_zip=False)) == EXPECTED["Canvas"]


def test_plain_folders(tmp_path):
    files = {
        "Ann/b/answer.py": "",
        "Ann/a/answer.py": "ann",
        "Ann/a/old/answer.py": "",
        "Bo.py": "bo",
        "notes": "",
    }
    folder = export(tmp_path, files, as_zip=False)
    (folder / "Cy").mkdir()
    (folder / "Cy/ann").symlink_to(folder / "Ann")
    assert answers_in(folder) == [
        ("Ann", "", "ann"),
        ("Bo", "", "bo"),
        ("Cy", "", "There is no answer.py. Found: no file at all"),
    ]


def test_a_bad_zip_costs_only_its_own_student(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_UNPACKED_BYTES", 100_000)
    filler = zipped({"filler": bytes(60_000)}, zipfile.ZIP_STORED)
    files = {
        "a/x.zip": zipped({"../../answer.py": "", f"{tmp_path}/outside": ""}),
        "b/x.zip": zipped({"answer.py": bytes(10_000_000)}),
        "c/x.zip": zipped({"1.zip": filler, "2.zip": filler}),
        "d/x.zip": b"PK",
        "e/x.zip": zipped({"answer.py": ""}, zipfile.ZIP_BZIP2),
        "f/answer.py": "fine",
        "f/x.zip": b"PK",
    }
    words = [
        "There is no",
        "larger than 100,000",
        "2.zip is larger",
        "x.zip is damaged",
        "unusual method",
        "fine",
    ]
    found = answers_in(export(tmp_path, files, as_zip=True))
    assert all(each in answer for each, (_, _, answer) in zip(words, found, strict=True)), found
    assert [path.name for path in tmp_path.iterdir()] == ["export.zip"]


def test_a_long_number_in_a_name_does_not_stop_the_grader(tmp_path):
    files = {f"Ann/answer{'7' * 100}_final.py": "ann", "Bo/answer (12)-3.py": "bo", "Bo/notes.py": ""}
    assert answers_in(export(tmp_path, files, as_zip=True)) == [("Ann", "", "ann"), ("Bo", "", "bo")]


def test_a_damaged_export_is_refused_with_a_message(tmp_path):
    whole, rng, refused = zipped(MOODLE | CANVAS), random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 8)):
            damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (tmp_path / "export.zip").write_bytes(damaged)
        try:
            assert answers_in(tmp_path / "export.zip")
        except UsageError:
            refused += 1
    assert 0 < refused < 500


@pytest.mark.parametrize("given", [".", "mine.zip"])
def test_lab_run_asks_for_a_zip_to_be_unpacked(tmp_path, given):
    (tmp_path / "mine.zip").write_bytes(zipped({"answer.py": RIGHT}))
    done = command("lab", "run", tmp_path / given, "field", "--lab", "1")
    assert done.returncode == 2 and "unpack it" in done.stderr, done.stderr


@pytest.mark.long
def test_from_canvas_to_the_gradebook(tmp_path):
    files = {
        "ngzoë_LATE_7_70_Answer-2.py": RIGHT,
        "ngzoë_8_80_lab.zip": zipped({"lab/cards.py": RIGHT}),
        "mallory_9_90_answer.py": f"{RIGHT}import os\nos._exit(0)\n",
    }
    done = command("lab", "grade", "1", export(tmp_path, files, as_zip=True), "--csv", tmp_path / "marks.csv")
    assert done.returncode == 0, done.stderr
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(row["name"], row["id"], row["score"], row["file"]) for row in csv.DictReader(file)] == [
            ("mallory", "9", "0", "answer.py"),
            ("ngzoë", "7", "11", "Answer.py"),
            ("ngzoë", "8", "11", "lab.zip/lab/cards.py"),
        ]
    (tmp_path / "mine.zip").write_bytes(files["ngzoë_8_80_lab.zip"])
    checked = command("lab", "check", tmp_path / "mine.zip", "--lab", "1")
    assert (checked.returncode, "The answer is lab/cards.py." in checked.stdout) == (0, True)
