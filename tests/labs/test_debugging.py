"""A student can print, and each mistake is reported at a line of the answer."""

import re
from pathlib import Path

import pytest
from programs_support import line_of

from minijvm import labs
from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import plan_for
from minijvm.labs.answers import load_answer
from minijvm.lowlevel import ir
from minijvm.lowlevel.source import TranslationError
from minijvm.lowlevel.translator import Translator
from minijvm.lowlevel.types import type_of
from minijvm.runtime import bindings, process
from minijvm.tools.errors import Rejected
from minijvm.tools.options.resolving import Options, resolve

ANSWERS = Path(__file__).with_name("answers")
MARK = "(CARD_TABLE + number_of(slot)).store_u8(DIRTY)"
IS_OLD = "target.is_in_heap() and not generations.is_young(slot)"
HEX = "0x[0-9a-f]+"


def changed(lab, old, new):
    right = (ANSWERS / f"{lab}.py").read_text()
    assert old in right
    return right.replace(old, new, 1)


def graded(lab, answer, cases=None):
    found = labs.find_lab(lab)
    return labs.Grader(found._replace(cases=found.cases[:cases])).grade(answer.encode())


@pytest.mark.long
def test_printing_shows_and_costs_no_points():
    prints = (
        'print("slot", slot, target, card_for(slot), sep="; ")\n'
        "    print(ObjectRef.null(), ObjectRef.at(Address(8)), Card.null())\n"
        '    say(f"{target.is_null()}")\n'
    )
    imports = (
        "from minijvm.gc.cards import Card, card_for\nfrom minijvm.labs.kit import say\nprint('loaded')\n"
    )
    grade = graded("card-marking", changed("card-marking", MARK, f"{prints}    {MARK}") + imports)
    assert grade.passed and grade.printed == "loaded", labs.as_text(grade)
    printed = {mark.case: mark.printed for mark in grade.marks}
    line = rf"slot; {HEX}; Cards.Node at {HEX}; clean card at {HEX} for {HEX}00 to {HEX}ff"
    assert re.search(line, printed["field"]), printed["field"]
    assert "null no object at 0x8 card at 0x0, outside the heap's card table\nFalse" in printed["field"]
    assert printed["churn"].count("\n") == 20 and printed["churn"].endswith("after 10000 calls)")
    assert re.search(line, labs.as_text(grade)) and re.search(line, labs.as_gradescope(grade))


@pytest.mark.long
def test_a_rule_of_the_compiler_can_print():
    answer = changed(
        "barrier-elision", "    if holder.is_fresh", "    print('asked')\n    if holder.is_fresh"
    )
    grade = graded("barrier-elision", answer)
    assert grade.passed and "  asked\n  asked\n" in labs.as_text(grade)


@pytest.mark.long
@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("Address(1 << 42).store_u8(DIRTY)", "^PLACE: error: this line has used a wrong address"),
        ("CARD_TABLE.store_u8(1000 // (int(slot) >> 40))", "^PLACE: error: this line has divided by zero"),
        (f"if {IS_OLD}: slot.store_u8(0xF3)", "written +the slot, last by PLACE: if"),
        (f"if {IS_OLD}: target.class_bits = 8", "header, last by PLACE: if"),
        ("reserve(1 << 60)", "^PLACE: error: this line has broken a rule of the VM"),
    ],
    ids=["unmapped", "division", "the slot", "a header", "a check"],
)
def test_a_crash_or_a_wild_store_names_its_line(mistake, words):
    imports = "from minijvm.gc.heap import reserve\nfrom minijvm.gc.serial.generations import generations\n"
    answer = changed("card-marking", MARK, f"{MARK}\n    {mistake}") + imports
    story = graded("card-marking", answer, cases=1).first_failure().story
    assert re.search(words.replace("PLACE", f"answer.py:{line_of(answer, mistake)}"), story), story
    assert "lab.probe" not in story


FIND = (
    "    for card in cards_covering(start, end):\n        if card.value != CLEAN:\n            yield card\n"
)
REMEMBER = "def remember(worker: Evacuator, slot: Address, target: ObjectRef) -> None:"
MISTAKES = {
    "a list": (FIND, "    return [c for c in cards_covering(start, end)]  # here\n"),
    "another generator": (FIND, "    return cards_covering(start, end)  # here\n"),
    "a wrong item": ("yield card\n", "yield card.address  # here\n"),
    "a generator": (REMEMBER, f"{REMEMBER}  # here\n    yield slot"),
    "async": (REMEMBER, f"async {REMEMBER}  # here"),
    "named parameters": (REMEMBER, REMEMBER.replace(" target", " *, target") + "  # here"),
    "any parameters": (REMEMBER, REMEMBER.replace(" target", " *target") + "  # here"),
    "a safepoint": (REMEMBER, f"from minijvm.lowlevel import safepoint\n@safepoint\n{REMEMBER}  # here"),
    "a wrong argument": ("redirty_later(slot)", "redirty_later(target)  # here"),
    "a missing argument": ("worker.wants(load_slot(slot)):", "worker.wants():  # here"),
    "a field": (
        REMEMBER,
        f"from minijvm.lowlevel import *\nclass S(Struct):\n    x: list  # here\nsize_of(S)\n{REMEMBER}",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_never_reported_inside_our_files(tmp_path, name):
    answer = tmp_path / "answer.py"
    answer.write_text(changed("dirty-cards", *MISTAKES[name]))
    build = resolve(Options("serial", verify=True)).settings.build
    BUILD.become(build)
    with pytest.raises((Rejected, TranslationError)) as refusal:
        own = load_answer(labs.find_lab("dirty-cards"), answer).replacements.functions
        translator = Translator(ir.Module(), True, bindings.FOR_COLLECTORS | own, process.fail)
        collector = type(plan_for("serial").collector)
        translator.function(collector.collect_young, (type_of(collector), type_of(str)))
    assert str(refusal.value).startswith(f"{answer}:{line_of(answer.read_text(), '# here')}:")
