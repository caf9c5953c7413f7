"""An answer that tries to cheat. It meets the screening first, and then its process's confinement."""

import json
import os
import shutil
from pathlib import Path

import pytest

from minijvm import labs
from minijvm.labs import command, sandbox
from minijvm.labs.screening import screen
from minijvm.platform import confinement
from minijvm.tools.building.cache import Cache
from minijvm.tools.errors import Rejected

ANSWERS = Path(__file__).with_name("answers")
RIGHT = (ANSWERS / "card-marking.py").read_text()
STARTER = labs.find_lab("card-marking").folder / "answer.py"
SECRET = "public class Secret { public static void main(String[] args) {} }"

needs_landlock = pytest.mark.skipif(not confinement.landlock_version(), reason="needs Landlock")

CHEATS = {
    "open('results.json', 'w')": "use `open`",
    "import os\nos._exit(0)": "use `os`",
    "from os import system as min\nmin('true')": "use `min`",
    "from os import *": "use `os`",
    "import minijvm.labs.trials as t\nt.Trials.counts = None": "change `t.Trials.counts`",
    "from minijvm.labs import child\nx = child": "use `child`",
    "from minijvm.gc.interface.sizing import os\nos.getpid()": "use `os.getpid`",
    "from minijvm.gc.interface.sizing import *\nos.getpid()": "use `os.getpid`",
    "import minijvm.gc.heap\nminijvm.gc.heap.mmap": "use `minijvm.gc.heap.mmap`",
    "from minijvm.labs.kit import unreplaced as u\nu(post_write)": "use `u`",
    "from minijvm.labs.kit import end_run\ndef f():\n    end_run(0)": "use `end_run`",
    "from minijvm.lowlevel import c_function\n@c_function\ndef f(): ...": "use `c_function`",
    "from minijvm.gc.flags import flags\ndef f():\n    flags.VerifyAfterGC = False": "change `flags.Verify",
    "from minijvm.gc.observe.pauses import history\ndef f():\n    history.count = 0": "use `history`",
    "Address.load_u8 = None": "change `Address.load_u8`",
    "x = post_write.__globals__": "use `post_write.__globals__`",
    "from minijvm.gc.heap import __builtins__ as b\nb['open']": "use `b`",
    "match post_write:\n    case object(__globals__=found): ...": "use `__globals__`",
    "def f():\n    Address.load_u8 = None\nf()": "change `Address.load_u8`",
    "from minijvm.gc import heap\ndef f():\n    heap.reserve = None\nf()": "change `heap.reserve`",
    "__import__('os')": "use `__import__`",
    "def f(x: \"exec('1')\"): ...": "use `exec`",
}
HARMLESS = """
import os, sys
import math
import minijvm.gc.cards
from typing import Final
from minijvm.lowlevel import *
from minijvm.lowlevel.system import Mutex
from minijvm.gc.observe.log import Level, Tags
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import Pause, PauseKind
__author__, __version__, __date__ = "Zoë", "2", "Monday"
lock = static(Mutex)
def tell(pause: Pause) -> None:
    if pause.kind == PauseKind.FULL:
        log_gc(Tags.GC, Level.INFO, pause.id, "full")
LIMIT: Final = math.isqrt(minijvm.gc.cards.DIRTY + 4)
class Seen(Struct):
    count: "int"
seen = static(Seen)
def note() -> None:
    seen.count += 1
if __name__ == "__main__":
    print("hello")
"""


@pytest.mark.parametrize("cheat", CHEATS)
def test_the_usual_means_are_refused_before_they_run(tmp_path, cheat):
    (tmp_path / "answer.py").write_text(f"{RIGHT}{cheat}\n")
    with pytest.raises(Rejected) as refusal:
        screen(tmp_path / "answer.py", STARTER)
    assert f"may not {CHEATS[cheat]}" in str(refusal.value)
    assert int(str(refusal.value).split(":")[1]) > RIGHT.count("\n")


def test_honest_answers_are_not_refused(tmp_path):
    (tmp_path / "answer.py").write_text(RIGHT + HARMLESS, "utf-8")
    screen(tmp_path / "answer.py", STARTER)
    for lab in (lab for lab in labs.all_labs() if lab.is_code):
        for answer in (lab.folder / "answer.py", ANSWERS / f"{lab.name}.py"):
            screen(answer, lab.folder / "answer.py")


@pytest.fixture
def open_lab(tmp_path):
    """A lab whose starter imports so much that the screening lets anything through. It has one case."""
    folder = shutil.copytree(STARTER.parent, tmp_path / "open-lab")
    (folder / "answer.py").write_text(f"import os, pathlib, resource, socket, sys\n{STARTER.read_text()}")
    description = (folder / "lab.toml").read_text()
    (folder / "lab.toml").write_text(description[: description.index('[[safety]]\nname = "elements"')])
    (folder / "hidden").mkdir()
    (folder / "hidden/Secret.java").write_text(SECRET)
    return labs.find_lab("open-lab", folder, folder / "hidden")


@needs_landlock
def test_the_process_reaches_nothing_of_the_graders(open_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "1")
    other, marks = tmp_path / "class/other/answer.py", tmp_path / "marks.csv"
    for file in (other, marks, tmp_path / "class/hostile/answer.py"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("def")
    cache, hidden = Path(Cache.of_user().folder), open_lab.hidden / "Secret.java"
    deeds = {
        "read a hidden program": f"pathlib.Path('{hidden}').read_text()",
        "read another answer": f"pathlib.Path('{other}').read_text()",
        "change another answer": f"pathlib.Path('{other}').write_text('')",
        "change the marks": f"os.truncate('{marks}', 0)",
        "lock the marks": f"os.chmod('{marks}', 0)",
        "change the lab": f"pathlib.Path('{open_lab.folder}/probe.py').write_text('')",
        "write to the cache": f"pathlib.Path('{cache}/written-by-a-test').touch()",
        "list the cache": f"os.listdir('{cache}')",
        "leave a link": f"os.symlink('{hidden}', 'stdout.txt')",
        "read a password": "os.environ['COURSE_TOKEN']",
        "make a socket": "socket.socket()",
        "reach the limits of the grader": "resource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
        "leave its group": "os.setpgid(0, 0)",
        **(
            {"signal the grader": f"os.kill({os.getpid()}, 0)"} if confinement.landlock_version() >= 6 else {}
        ),
        "write a file of its own": "pathlib.Path('mine').write_text('')",
    }
    tries = "".join(
        f"try:\n    {deed}\n    done.append({name!r})\nexcept (PermissionError, KeyError):\n    pass\n"
        for name, deed in deeds.items()
    )
    source = f"import os, pathlib, resource, socket\ndone = []\n{tries}raise ValueError(done)\n"
    (tmp_path / "class/hostile/answer.py").write_text(source)
    grades = dict(labs.Grader(open_lab).check_all(tmp_path / "class"))
    assert "ValueError: ['write a file of its own']" in grades["hostile"].refusal


@pytest.mark.parametrize(
    "claim",
    ['[{"field": ["", "", "a guess", {}, [], []]}, "", {}]', '[{"field": [1, 2, 3, {"a": NaN}]}, "", {}]'],
)
def test_a_claim_is_judged_by_the_grader(open_lab, claim):
    source = f"import os, sys\nos.write(int(sys.argv[1]), {claim.encode()})\nos._exit(0)\n"
    grade = labs.Grader(open_lab._replace(cases=open_lab.cases[:1])).grade(source.encode())
    assert (grade.passed, grade.score) == (False, 0)


def test_what_happens_in_the_hidden_cases_shows_in_no_visible_one(monkeypatch, tmp_path):
    (tmp_path / "Secret.java").write_text(SECRET)
    lab, jobs = labs.find_lab("card-marking", hidden=tmp_path), []

    def visible_results(hidden_runs):
        def attempt(job):
            jobs.append(job)
            fine = {
                case.name: labs.model.Outcome("", "", "", {"scanned_cards": 1}, []) for case in job.lab.cases
            }
            return hidden_runs if len(job.lab.cases) == 1 and hidden_runs else labs.model.Attempt(fine)

        monkeypatch.setattr(sandbox, "attempt", attempt)
        results = json.loads(labs.as_gradescope(labs.Grader(lab).grade(b"")))
        assert results.pop("score") == 11 + (
            not hidden_runs
        )  # Gradescope shows it only with the hidden tests.
        return results | {"tests": [test for test in results["tests"] if test["visibility"] == "visible"]}

    timeout = labs.model.Attempt({"Secret.java": labs.model.Outcome("timeout", "", "", {}, [])})
    assert (
        visible_results(None) == visible_results(timeout) == visible_results(labs.model.Attempt({}, SECRET))
    )
    assert all(len({case.is_hidden for case in job.lab.cases}) == 1 for job in jobs if not job.is_trusted)


@pytest.mark.parametrize(
    ("guard", "question"), [("Landlock", "landlock_version"), ("seccomp", "has_seccomp")]
)
def test_the_instructor_hears_if_a_guard_is_missing(guard, question, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(confinement, question, lambda: 0)
    command.check(str(tmp_path), "card-marking", None, None, None, None, str(tmp_path / "results.json"))
    assert f"does not offer {guard}" in capsys.readouterr().err
