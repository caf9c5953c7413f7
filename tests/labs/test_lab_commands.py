"""`minijvm lab`, as a student and an instructor use it."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RIGHT = (Path(__file__).with_name("answers") / "card-marking.py").read_text()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(*words):
        command = [sys.executable, "-P", "-m", "minijvm", "lab", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_list_is_in_teaching_order(lab):
    rows = [line.split()[:2] for line in lab("list").stdout.splitlines()]
    assert [number for number, _ in rows] == [str(number) for number in range(1, 16)]
    assert rows[0][1] == "card-marking"


def test_start_never_overwrites(lab, tmp_path):
    (tmp_path / "answer.py").write_text("my work")
    refused = lab("start", "card-marking", ".")
    assert refused.returncode == 2 and "already holds answer.py" in refused.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("answer.py", "my work")]


def test_a_folder_must_say_its_lab_and_format(lab, tmp_path):
    assert "did you mean card-marking?" in lab("start", "card-marks", "one").stderr
    assert "name the lab with --lab" in lab("check", ".").stderr
    (tmp_path / "lab.json").write_text('{"format": 2, "lab": "card-marking"}')
    refused = lab("check", ".")
    assert refused.returncode == 2 and "has format 2" in refused.stderr


def test_from_start_to_pass(lab, tmp_path):
    assert lab("start", "1", "one").returncode == 0
    written = {path.name for path in (tmp_path / "one").iterdir()}
    assert written == {"handout.md", "answer.py", "Cards.mj", "lab.json"}
    failed = lab("check", "one", "--json", "grade.json")
    assert failed.returncode == 1
    assert "Cards.mj:15: error: the collector was not told" in failed.stdout
    assert json.loads((tmp_path / "grade.json").read_text())["marks"][0]["status"] == "failed"

    (tmp_path / "one/answer.py").write_text(RIGHT)
    passed = lab("check", "one")
    assert passed.returncode == 0 and "Passed: 11 of 11 points" in passed.stdout
    tried = lab("run", "one", "ten-stores", "-Xlog:gc")
    assert "Pause Young" in tried.stdout and "scanned cards: 10" in tried.stderr


def test_hidden_programs_are_graded_and_stay_hidden(lab, tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden/Secret.java").write_text("""
        public class Secret {
            public static void main(String[] args) {
                Object[] old = new Object[1];
                System.gc();
                old[0] = new long[3];
                minijvm.WhiteBox.youngGC();
            }
        }""")
    only_small = "if not target.is_null() and target.size() != 40:\n        (CARD_TABLE + number_of(slot))."
    (tmp_path / "answer.py").write_text(RIGHT.replace("(CARD_TABLE + number_of(slot)).", only_small))
    done = lab("check", ".", "--lab", "card-marking", "--hidden", "hidden", "--gradescope", "results.json")
    assert done.returncode == 1
    results = json.loads((tmp_path / "results.json").read_text())
    [secret] = [test for test in results["tests"] if "Secret" in json.dumps(test)]
    assert (secret["status"], secret["visibility"]) == ("failed", "after_published")
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 11


def test_a_class_is_graded_into_one_csv(lab, tmp_path):
    for place, answer in {"=cmd()/answer.py": "def", "Ng, Zoë/lab 1/answer.py": RIGHT, "none/x": ""}.items():
        (tmp_path / "class" / place).parent.mkdir(parents=True)
        (tmp_path / "class" / place).write_text(answer)
    assert lab("grade", "card-marking", "class", "--csv", "marks.csv").returncode == 0
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["name"], row["passed"], row["score"]) for row in csv.DictReader(file)]
    assert rows == [("'=cmd()", "no", "0"), ("Ng, Zoë", "yes", "11"), ("none", "no", "0")]


@pytest.mark.long
def test_the_lab_in_the_manual_works(lab, tmp_path):
    manual = (ROOT / "docs/teaching.md").read_text()
    own = tmp_path / "ours/two-tables"
    own.mkdir(parents=True)
    (own / "handout.md").write_text("# Two tables")
    for name, text in re.findall(r"(?s)`two-tables/([\w.]+)`[^`]*```\w+\n(.*?)```", manual):
        (own / name).write_text(text)
    assert lab("start", "two-tables", "work", "--labs", "ours").returncode == 0
    failed = lab("check", "work", "--labs", "ours")
    assert failed.returncode == 1 and "the collector was not told" in failed.stdout
    with (tmp_path / "work/answer.py").open("a") as file:
        file.write("    if not target.is_null():\n        card_for(slot, mutator.card_table).value = DIRTY\n")
    assert lab("check", "work", "--labs", "ours").returncode == 0


@pytest.mark.long
def test_mixed_pauses_take_fewer_regions_as_they_get_dearer(lab):
    """Lab 8's first question. It holds only if a region's liveness outlasts the cycle's marks."""
    log = lab("run", ".", "budget", "--lab", "8", "--reference", "-Xlog:gc+ergo+cset=debug").stdout
    taken = [int(count) for count in re.findall(r"Initial: (\d+) regions", log)]
    assert taken == sorted(taken, reverse=True) and taken[0] > 2 * taken[-1]


def test_a_run_counts_the_work_of_every_pause(lab):
    """Lab 3's last experiment: ten cards stay dirty for as long as their targets are young."""
    told = lab("run", ".", "cleaned-cards", "--lab", "3", "--reference", "-XX:MaxTenuringThreshold=1").stderr
    assert "redirtied cards: 10\nscanned cards: 20\n" in told


def test_the_vms_own_order_is_not_cheneys(lab):
    """Lab 2's first question. The tree must be wider than the collector's window of slots."""
    printed = lab("run", ".", "order", "--lab", "2", "--reference").stdout
    nodes = [int(number) for number in re.findall(r"\d+", printed)]
    assert nodes != sorted(nodes) == list(range(1, 64))
