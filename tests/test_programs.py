"""Each tests/programs/**/NAME.mj must print NAME.out, which is what a real JVM prints.

Lines like `// args: 1 2`, `// heap: 16m`, `// options: -ea` and `// exit: 3` say how a program is run.
NAME.in, if there is one, is its standard input.
The programs take the collectors in turn; `pytest tests/test_programs.py --all-collectors` runs every pair.
Those in `library` use so much of it that they are slow to compile. They run with `-m long`.
"""

import zlib
from pathlib import Path

import pytest
from programs_support import COLLECTORS, GENERATIONAL, header_of, run_as_header_says

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = sorted(path.with_suffix(".mj") for path in FOLDER.rglob("*.out"))


def pytest_generate_tests(metafunc):
    def collectors(program):
        if metafunc.config.getoption("all_collectors"):
            return COLLECTORS
        return [GENERATIONAL[zlib.crc32(program.name.encode()) % len(GENERATIONAL)]]

    cases = [
        pytest.param(
            program,
            gc,
            id=f"{program.relative_to(FOLDER).with_suffix('')}-{gc}",
            marks=[pytest.mark.long, pytest.mark.whole]
            if program.parent.name == "library" or program.stem == "LargeEnum"
            else [],
        )
        for program in PROGRAMS
        for gc in collectors(program)
    ]
    metafunc.parametrize(("program", "gc"), cases)


def test_prints_what_java_prints(program, gc):
    header = header_of(program)
    result = run_as_header_says(program, header, gc=gc)
    assert result.status == int(header.get("exit", 0)), result.stderr
    assert result.stdout == program.with_suffix(".out").read_text("utf-8")
