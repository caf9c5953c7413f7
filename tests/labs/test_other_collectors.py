"""A lab may use any collector, and replace its barrier."""

import shutil
from pathlib import Path

import pytest

import minijvm
from minijvm import labs

LAB = """\
format = 1
title = "Baker's load barrier"
gc = "baker"
program = "Walk.mj"
vm_options = ["-Xmx8m"]

[functions]
load = "minijvm.gc.textbook.baker:load"

[[safety]]
name = "walk"
args = ["0"]
"""
ANSWER = """\
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, load_slot
from minijvm.lowlevel import Address


def load(mutator: Mutator, slot: Address) -> ObjectRef:
    return load_slot(slot)
"""


def lab_in(folder, description):
    for name, text in {"lab.toml": description, "answer.py": ANSWER, "handout.md": ""}.items():
        (folder / name).write_text(text)
    shutil.copy(Path(__file__).parents[1] / "tools/Walk.mj", folder)
    return labs.find_lab(folder.name.replace("_", "-"), folder)


@pytest.mark.long
def test_an_answer_takes_the_place_of_a_load_barrier(tmp_path):
    grader = labs.Grader(lab_in(tmp_path, LAB))
    assert "gave the program a stale reference" in grader.grade(ANSWER.encode()).first_failure().story
    crashing = ANSWER.replace("load_slot(slot)", "load_slot(Address(8))")
    assert (
        "answer.py:7: error: this line has used null" in grader.grade(crashing.encode()).first_failure().story
    )


def test_a_misspelt_collector_is_refused_at_its_file(tmp_path):
    with pytest.raises(
        minijvm.UsageError, match=r"lab\.toml: there is no collector 'bakr'; did you mean baker"
    ):
        lab_in(tmp_path, LAB.replace('"baker"', '"bakr"'))
