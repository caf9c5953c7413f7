"""gdb stops in Java and in Python, and its backtraces name the functions and lines of both."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from programs_support import SECONDS, line_of

from minijvm.runtime import host
from minijvm.runtime.program import JAVA_FILE, Position
from minijvm.tools.debugger import dwarf
from minijvm.tools.debugger.spans import Line, Sources
from minijvm.tools.reports.debug_info import Frame

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "programs/OldToYoung.mj"
BARRIER = ROOT / "minijvm/gc/barriers/card_mark.py"
STORE, CALL = (line_of(PROGRAM.read_text(), text) for text in ("holder.next = young", "link(old, 42)"))
MARK = line_of(BARRIER.read_text(), "card_for(slot).value = DIRTY")
RUN = [sys.executable, "-m", "minijvm", "run", PROGRAM, "--gc", "serial", "--verify", "-Xmx32m"]

needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")


@pytest.fixture(scope="module")
def stops():
    """For each breakpoint in turn, the frames at its first stop: the function, the file and the line."""
    places = ["OldToYoung.main", "OldToYoung.link", f"card_mark.py:{MARK}", "SerialCollector.collect_young"]
    commands = ["set breakpoint pending on", "set width 0", "set debuginfod enabled off"]
    for index, place in enumerate(places):
        commands += [f"tbreak {place}", "continue" if index else "run", "echo STOP\\n", "backtrace"]
    # The last stop is before the exit. gdb fails if a process ends while it is still resuming the threads.
    commands += ["tbreak _exit", "continue", "kill"]
    options = [word for command in commands for word in ("-ex", command)]
    result = subprocess.run(
        ["gdb", "-nx", "-batch", *options, "--args", *RUN], capture_output=True, text=True, timeout=SECONDS
    )
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("this system lets no process trace another")
    print(result.stdout, result.stderr)
    assert re.search(r"holds 42\n(?s:.*)breakpoint 5.*_exit", result.stdout) and result.returncode == 0
    frame = r"(?m)^#\d+ +(?:0x\w+ in )?(\S+) \(.*?\)(?: at (.+):(\d+))?"
    return [
        [(name, Path(file).name, int(line or 0)) for name, file, line in re.findall(frame, stop)]
        for stop in result.stdout.split("STOP\n")[1:]
    ]


@needs_gdb
def test_a_breakpoint_on_a_java_method(stops):
    assert stops[0][0][:2] == ("OldToYoung.main", PROGRAM.name)
    assert stops[1][0][:2] == ("OldToYoung.link", PROGRAM.name)
    assert stops[1][1] == ("OldToYoung.main", PROGRAM.name, CALL)


@needs_gdb
def test_a_breakpoint_in_a_barrier(stops):
    assert stops[2][:3] == [
        ("post_write", BARRIER.name, MARK),
        ("OldToYoung.link", PROGRAM.name, STORE),
        ("OldToYoung.main", PROGRAM.name, CALL),
    ]


@needs_gdb
def test_a_pause_leads_back_to_the_line_that_allocated(stops):
    assert stops[3][0][:2] == ("SerialCollector.collect_young", "collector.py")
    assert ("OldToYoung.main", PROGRAM.name, line_of(PROGRAM.read_text(), "new byte[")) in stops[3]
    assert not any(name == "??" for stop in stops for name, _, _ in stop[:-2])


def test_an_inlined_function_gets_one_breakpoint_for_each_copy():
    store, mark, shift = (
        Line("link", "A.mj", 18),
        Line("post_write", "b.py", 24),
        Line("card_for", "c.py", 42),
    )
    turn = [(store, mark, shift), (store,), (store, mark), (store,)]  # LLVM has put the store in between.
    copy = dwarf._Copy(store)
    for address, lines in enumerate(turn * 2):
        copy.cover(address, address + 1, lines)
    assert [call.ranges for call in copy.calls] == [[(0, 1), (2, 3)], [(4, 5), (6, 7)]]


def test_a_generated_method_has_no_source():
    generated = Position("Main$$Lambda$1", "run", "()V", None, 0, -1, True, 0)
    places = SimpleNamespace(call_chain=lambda number: [generated])
    info = SimpleNamespace(changes_between=lambda *_: [8], frames_at=lambda _: [Frame(JAVA_FILE, 1, 0)])
    (span,) = Sources(places).function("symbol", 8, 16, info).spans
    assert span == (8, 16, (Line("Main$$Lambda$1.run", "(no source)", 1),))


def test_only_a_run_under_gdb_describes_itself(monkeypatch):
    monkeypatch.delenv("MINIJVM_GDB", raising=False)
    assert not host.is_under_gdb()
    monkeypatch.setenv("MINIJVM_GDB", "1")
    assert host.is_under_gdb()
