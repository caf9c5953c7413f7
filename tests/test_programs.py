"""Each tests/programs/**/NAME.mj must print NAME.out, which is what a real JVM prints.

Lines like `// args: 1 2`, `// heap: 16m`, `// options: -ea` and `// exit: 3` say how a program is run.
NAME.in, if there is one, is its standard input.
The programs take the collectors in turn; `pytest tests/test_programs.py --all-collectors` runs every pair.
They take the tiers in turn too, and `--all-tiers` runs each in all. Those for the compiler always run in all.
"""

import zlib
from pathlib import Path

import pytest
from programs_support import COLLECTORS, GENERATIONAL, TIERS, header_of, run_as_header_says

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = sorted(path.with_suffix(".mj") for path in FOLDER.rglob("*.out"))


def pytest_generate_tests(metafunc):
    def in_turn(program, choices):
        return [choices[zlib.crc32(program.name.encode()) % len(choices)]]

    def collectors(program):
        return COLLECTORS if metafunc.config.getoption("all_collectors") else in_turn(program, GENERATIONAL)

    def tiers(program):
        if (
            program.parent.name == "tiers"
        ):  # They show what a tier does, so another would show something else.
            return ["usual"]
        if metafunc.config.getoption("all_tiers") or program.parent.name in ("jit", FOLDER.name):
            return list(TIERS)
        # The library's programs reach so many methods that moving them all up takes half a minute each.
        return in_turn(
            program, ["usual", "ahead", "usual" if program.parent.name == "library" else "changing"]
        )

    cases = [
        pytest.param(
            program,
            gc,
            tier,
            id=f"{program.relative_to(FOLDER).with_suffix('')}-{gc}-{tier}",
            marks=[pytest.mark.long, pytest.mark.whole]
            if program.parent.name == "library" or program.stem == "LargeEnum"
            else [],
        )
        for program in PROGRAMS
        for gc in collectors(program)
        for tier in tiers(program)
    ]
    metafunc.parametrize(("program", "gc", "tier"), cases)


def test_prints_what_java_prints(program, gc, tier):
    header = header_of(program)
    header["options"] = f"{header.get('options', '')} {TIERS[tier]}"
    result = run_as_header_says(program, header, gc=gc)
    assert result.status == int(header.get("exit", 0)), result.stderr
    assert "optimising compiler" not in result.stderr
    assert result.stdout == program.with_suffix(".out").read_text("utf-8")
