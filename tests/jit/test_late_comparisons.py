"""LLVM must not move the reload of a root past a later safepoint, which may have taken its stack slot."""

from pathlib import Path

from programs_support import run_file

PROGRAM = Path(__file__).with_name("LateComparisons.mj")


def test_a_comparison_that_is_used_after_further_calls_is_right():
    result = run_file(PROGRAM, gc="serial", verify=False, vm_options=["-XX:-Inline"])
    assert result.stdout == PROGRAM.with_suffix(".out").read_text("utf-8")
