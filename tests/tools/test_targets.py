"""`inspect --target` lists the code of either processor, on either."""

import os
import re
from pathlib import Path

import pytest
from programs_support import command

import minijvm
from minijvm.platform import HOST, PROCESSORS

PROGRAM = Path(__file__).parents[2] / "programs/OldToYoung.mj"
(OTHER,) = set(PROCESSORS) - {HOST}
G1 = {"gc": "g1", "vm_options": ["-Xmx32m"], "method": "link"}


def test_both_fences_stand_side_by_side_and_one_does_not_run_here():
    words = ["inspect", PROGRAM, "-Xmx32m", "--gc=g1", "--target=x86_64", "--target", "aarch64"]
    text = command(*words, env=os.environ | {"COLUMNS": "80"}).stdout
    assert re.search(r"--gc g1 --target x86_64 +--gc g1 --target aarch64\n", text)
    assert re.search(r"(?m)^    (lock or|mfence)", text) and re.search(r"(?m)^.{40,}dmb ish$", text)
    assert re.findall(r"The listing for (\w+) is not the code that runs here", text) == [OTHER]


def test_aarch64s_barrier_has_its_steps_and_its_names():
    found = minijvm.inspect(PROGRAM, target="aarch64", **G1)
    assert (found.target, found.runs_here) == ("aarch64", HOST == "aarch64")
    (copy,) = found.stores[0].copies
    fast = [each for each in copy.instructions if not each.is_slow and each.part != "store"]
    steps = list(dict.fromkeys(each.step for each in fast))
    assert steps == ["marking?", "same region?", "young card?", "fence", "dirty?"] and copy.duplicates == 1
    text = "; ".join(each.text for each in fast)
    assert re.search(r"\[x\d+, mutator\.is_marking\].*<card_table>.*dmb ish.* L\d", text)
    assert {each.calls for each in copy.instructions if each.is_slow} == {None, *found.slow_paths}


def test_aarch64s_roots_are_in_the_slots_that_its_code_writes():
    (allocation,) = minijvm.roots(PROGRAM, target="aarch64", **G1)[:1]
    (listing,) = minijvm.listing(PROGRAM, "asm", target="aarch64", **G1)
    (holder,) = (root for root in allocation.roots if root.variables == ["holder"] and not root.is_kept)
    text = "\n".join(listing.lines)
    assert re.search(rf"bl Allocation\.instance.*\n{allocation.return_address:x} ", text)
    spills = text.partition("bl Allocation.instance")[0]
    assert re.search(rf"st\w+ x20, (x\d+, )?{re.escape(holder.slot)}", spills) or re.search(
        rf"stp x\d+, x20, \[\w+(, #{holder.offset - 8:#x}|, #{holder.offset - 8})?\]", spills
    )  # That register brings the first argument.


def test_a_childs_error_is_raised_here():
    with pytest.raises(minijvm.UsageError, match=r"did you mean OldToYoung\.link\?"):
        minijvm.listing(PROGRAM, "asm", target=OTHER, **G1 | {"method": "OldToYoung.lnik"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "arm64"}, "--target arm64: there is no such processor; did you mean aarch64?"),
        ({"target": "X86-64"}, "did you mean x86_64?"),
        ({"target": ""}, "choose from x86_64, aarch64"),
        ({"target": OTHER, "last_run": True}, f"no code for {OTHER} has run on this machine"),
    ],
)
def test_a_bad_target(options, message):
    with pytest.raises(minijvm.UsageError, match=re.escape(message)):
        minijvm.inspect(PROGRAM, **options)
