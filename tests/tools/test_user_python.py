"""No machine code outlives an edit of the user's Python, or of a module that it imports."""

import os
import re
import sys
from pathlib import Path

import pytest
from programs_support import run_file

import minijvm
from minijvm.labs import answers, catalogue
from minijvm.lowlevel.user_python import UserPython, watching

PROGRAM = Path(__file__).parents[2] / "programs/OldToYoung.mj"
BARRIER = """\
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address, inline
from marking import mark
@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    mark(slot)
"""
MARKING = """\
from minijvm.gc.cards import card_for
from minijvm.lowlevel import Address, inline
from values import colours
@inline
def mark(slot: Address) -> None:
    card_for(slot).value = colours.MARK
"""


def save(path, text):
    """Every save has the same time, as two within one tick of the clock do."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (1, 1))
    return path


@pytest.fixture
def barrier(tmp_path):
    save(tmp_path / "marking.py", MARKING)
    save(tmp_path / "values/colours.py", "from minijvm.gc.cards import DIRTY as MARK")
    return save(tmp_path / "mine.py", BARRIER)


def test_a_run_notices_a_constant_two_imports_away(barrier):
    assert run_file(PROGRAM, gc="serial", barrier=barrier).status == 0
    save(barrier.parent / "values/colours.py", "from minijvm.gc.cards import CLEAN as MARK")
    assert run_file(PROGRAM, gc="serial", barrier=barrier).fault.kind == "clean_card"


def test_one_process_notices_each_edit(barrier, monkeypatch):
    def code():
        (store,) = minijvm.inspect(PROGRAM, gc="serial", verify=True, barrier=barrier, method="link").stores
        return " ".join(each.text for each in store.copies[0].instructions)

    monkeypatch.setitem(sys.modules, "marking", "the caller's own")
    assert not re.search(r"(\], |#)7\b", code())
    save(barrier.parent / "marking.py", MARKING.replace("colours.MARK", "7           "))
    assert re.search(r"(\], |#)7\b", code())
    assert sys.modules["marking"] == "the caller's own"
    save(barrier.parent / "values/__init__.py", "\nraise ValueError('new')")
    with pytest.raises(minijvm.Rejected, match=r"values/__init__\.py:2: error: ValueError: new"):
        code()
    save(barrier.parent / "marking.py", "\n\ndef mark(")
    with pytest.raises(minijvm.Rejected, match=r"marking\.py:3: error: '\(' was never closed"):
        code()


def test_every_form_of_import_is_followed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "far")
    files = {
        "main.py": "import math, pytest, pack.a\nfrom pack.b import *\nimport distant as d\n"
        "SUM = pack.a.A + B + d.D",
        "pack/__init__.py": "",
        "pack/a.py": "from . import b\nA = b.B + 1",
        "pack/b.py": "from .c import C\nB = C + 1",
        "pack/c.py": "C = 1",
        "far/distant.py": "D = 10",
    }
    paths = {str(save(tmp_path / name, text)) for name, text in files.items()}
    (tmp_path / "math").mkdir()
    seen = set()
    with watching(seen.add):
        assert UserPython(str(tmp_path)).execute(str(tmp_path / "main.py")).SUM == 15
    assert seen >= {*paths, pytest.__file__, str(tmp_path / "distant.py")}


def test_a_lab_answers_version_follows_its_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    lab = catalogue.find_lab("card-marking")
    answer = save(tmp_path / "answer.py", (lab.folder / "answer.py").read_text("utf-8") + "\nimport shared\n")
    versions = []
    for value in "121":
        save(tmp_path / "shared.py", f"N = {value}")
        versions.append(answers.load_answer(lab, answer).replacements.version)
    assert versions[0] == versions[2] != versions[1]
