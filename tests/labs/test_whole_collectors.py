"""An answer can be a whole collector. It is metered, and it must keep the lab's rules."""

import re
import shutil
from pathlib import Path

import pytest

from minijvm import Rejected, UsageError, labs
from minijvm.gc import textbook
from minijvm.labs.meter import add_metering
from minijvm.labs.whole_collectors import load_collector
from minijvm.lowlevel import Address, ir
from minijvm.lowlevel.translator import Translator

LAB = labs.find_lab("whole-collector")
STARTER = (LAB.folder / "answer.py").read_text()
METHOD = "    def used_bytes("
WITH_LARGE_TABLE = """\
from typing import Annotated
from minijvm.lowlevel import InPlace
class Mine(Collector):
    table: Annotated[Array[int], InPlace(10_000)]
"""


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (
            "class Mine(Collector)",
            "from minijvm.gc.textbook.immix import Immix\nclass Mine(Immix)",
            "`Immix`",
        ),
        (METHOD, f"    def end_pause(self, pause: Pause) -> None: ...\n{METHOD}", "runs the verifier"),
        ('name="Mine"', 'name="Mine", address_space_ratio=2', "the lab sets the heap's size"),
        ("return self.space.used()", "flags.MaxHeapSize *= 2", "may not change `flags.MaxHeapSize`"),
        ("class Mine(Collector):\n", WITH_LARGE_TABLE, "get a large table from `reserve`"),
        ("PLAN = ", "plan = ", "the file must end with `PLAN"),
        ("static(Mine)", "static(Mine", "never closed"),
    ],
)
def test_a_collector_that_breaks_a_rule_is_refused_at_its_line(right, wrong, words, tmp_path):
    (answer := tmp_path / "answer.py").write_text(STARTER.replace(right, wrong))
    with pytest.raises(Rejected, match=rf"answer\.py:\d\d: error: .*{re.escape(words)}"):
        load_collector(LAB, answer, is_graded=True)


def test_the_starter_keeps_the_rules():
    assert load_collector(LAB, LAB.folder / "answer.py", is_graded=True).is_in_runtime


@pytest.mark.parametrize(
    ("instead", "words"),
    [
        ('whole_collector = "yes"', "must be true or false"),
        ('whole_collector = true\nfunctions.load = "a:b"', r"either \[functions\] or `whole_collector`"),
    ],
)
def test_a_faulty_description_is_refused(instead, words, tmp_path):
    description = Path(shutil.copytree(LAB.folder, tmp_path / "own"), "lab.toml")
    description.write_text(description.read_text().replace("whole_collector = true", instead))
    with pytest.raises(UsageError, match=words):
        labs.find_lab("own", description.parent)


def four_accesses(place: Address, size: int) -> int:
    word = place.load_word()
    doubled = 2 * word
    place.store_address(place + doubled)
    place.fill(size, 0)
    return place.compare_and_swap_word(word, doubled)


def test_each_access_is_metered_and_no_variable_is():
    module = ir.Module()
    Translator(module, rewrite=add_metering).function(four_accesses)
    sizes = re.findall(r"\.lines = udiv i64 (.)", str(module))
    assert sorted(sizes) == ["%", "0", "0", "0"]


@pytest.mark.parametrize(
    ("design", "lost"),
    [
        ("semispace", {"old-data", "mostly-live"}),
        ("mark_sweep", {"short-lived", "old-data", "holes"}),
    ],
)
def test_a_textbook_design_is_safe_and_pays_its_price(design, lost, request):
    if not request.config.getoption("--all-labs"):
        pytest.skip("needs --all-labs")
    grade = labs.Grader(LAB).grade(Path(textbook.__file__).with_name(f"{design}.py").read_bytes())
    assert {mark.case for mark in grade.marks if mark.status != "passed"} == lost, labs.as_text(grade)
