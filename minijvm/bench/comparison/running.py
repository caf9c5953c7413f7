"""Makes one run of the user's program, on either VM, and reads what it leaves behind."""

from __future__ import annotations

import hashlib
import json
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

from minijvm.bench import runner
from minijvm.bench.comparison.results import EPSILON, Ending
from minijvm.bench.comparison.timeline import Span
from minijvm.bench.jdk import Jdk
from minijvm.bench.namesakes import NAMESAKES
from minijvm.tools.options.resolving import Options, as_words
from minijvm.tools.options.vm_options import flag_name
from minijvm.tools.running import children

KEPT_BYTES = 1 << 20  # Of each end of what a run prints.

_EXITED_ON_OUT_OF_MEMORY = 3  # The status of `ExitOnOutOfMemoryError`, whose line goes to standard output.
# The baseline has a heap of its own, and no collection in which to find equal strings.
_NOT_FOR_BASELINE = ("-Xms", "-XX:InitialHeapSize=", "-XX:+UseStringDeduplication")
_OUT_OF_MEMORY = re.compile(
    r"(?m)^(Exception|Terminating|Aborting|Caused by).*java\.lang\.OutOfMemoryError.*"
)
_COMPLAINT = re.compile(r"(?m)^(Exception in thread|Error: |minijvm: error: |.*: error: ).*")
_TIME = r"(\d+)[.,](\d+)ms$"
_PAUSE = re.compile(rf"(?m)^\[(\d+)ns *\] GC\(\d+\) (?:[yYO]: )?Pause .* {_TIME}")
_STALL = re.compile(rf"(?m)^\[(\d+)ns *\] (?:Allocation|Relocation) Stall \((?!C[12] Compiler).*\) {_TIME}")
_HOTSPOT_OPTIONS = (
    *runner.WARNINGS_TO_STDERR,
    "-XX:+UnlockExperimentalVMOptions",
    "-XX:+IgnoreUnrecognizedVMOptions",  # The user may set flags that only we have.
)
# The user's own -Xlog must not change this log. So it has an unusual name, and its option comes last.
_LOG = "pauses-for-minijvm.log"
_LOG_OPTION = f"-Xlog:gc,gc+phases:file={_LOG}:uptimenanos:filecount=0"


class Program(NamedTuple):
    """What all the runs share."""

    path: str
    args: Sequence[str]
    options: Options
    foreign_flags: Mapping[str, Set[str]]  # For each collector, those that only the others have.
    main_class: str
    jar: Path  # Its classes, for HotSpot.
    stdin: Path


class Setting(NamedTuple):
    gc: str
    heap_bytes: int | None
    java: Jdk | None = None  # For a run on HotSpot.
    is_baseline: bool = False  # Then the heap starts small, and may grow to `heap_bytes`.

    def options_for(self, program: Program) -> Options:
        flags = ("mx",) if self.is_baseline else ("ms", "mx")
        sizes = [f"-X{flag}{self.heap_bytes}" for flag in flags if self.heap_bytes]
        own = options_for(self.gc, program.options, program.foreign_flags[self.gc])
        words = [
            word for word in own.vm_options if not (self.is_baseline and word.startswith(_NOT_FOR_BASELINE))
        ]
        ahead = [] if self.java else ["-Xcomp"]  # Then no compiler runs beside the program that is timed.
        return own._replace(vm_options=[*ahead, *words, *sizes])


def options_for(collector: str, shared: Options, foreign_flags: Set[str]) -> Options:
    words = [word for word in shared.vm_options if flag_name(word) not in foreign_flags]
    return shared._replace(gc=collector, vm_options=words)


class Printed(NamedTuple):
    digest: str
    start: str
    end: str


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    system_seconds: float  # The part of that in the kernel.
    peak_bytes: int
    process_seconds: float
    pauses: list[Span]
    stalls: list[Span] | None  # None if the VM does not tell.
    output: Printed

    def without_system_time(self) -> Run:
        """Take away the kernel's share of the times.

        Epsilon never uses a page twice, so fetching new ones can take it far longer than the program does.
        """
        share = 1 - self.system_seconds / self.cpu_seconds if self.cpu_seconds else 1
        return self._replace(seconds=self.seconds * share, cpu_seconds=self.cpu_seconds * share)


class Stopped(Exception):
    """A run did not reach the end of its program."""

    def __init__(self, ending: Ending, message: str) -> None:
        super().__init__(message)
        self.ending = ending


def run(program: Program, setting: Setting, timeout: float, scratch: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        report, stats = folder / "report", folder / "stats.json"
        command = _on_hotspot(program, setting) if setting.java else _on_ours(program, setting, stats)
        output, errors = _output_of(
            [*runner.STOPWATCH, str(report), str(timeout), *command],
            program.stdin,
            cwd=folder if setting.java else None,  # HotSpot leaves its log and any crash report there.
            scratch=scratch,
        )
        if not report.exists():
            raise Stopped("failed", f"it could not be started: {_complaint(errors)}")
        status, seconds, peak_bytes, user, system = runner.read_stopwatch(report)
        if seconds >= timeout:
            raise Stopped("timed out", f"it was stopped after {timeout:.3g} seconds")
        _check_ending(status, output, errors)
        if setting.java:
            pauses, stalls = read_hotspot_log((folder / _LOG).read_text("utf-8", "replace"))
            told = None if setting.gc != EPSILON and NAMESAKES[setting.gc].is_shenandoah else stalls
            return Run(seconds, user + system, system, peak_bytes, seconds, pauses, told, output)
        found = json.loads(stats.read_bytes())
        pauses, stalls = (
            [(each["start_ms"], each["start_ms"] + each["ms"]) for each in found[kind]]
            for kind in ("pauses", "stalls")
        )
        own_seconds, cpu, system = (found[f"{time}_ms"] / 1e3 for time in ("run", "cpu", "system"))
        return Run(own_seconds, cpu, system, peak_bytes, seconds, pauses, stalls, output)


def read_hotspot_log(log: str) -> tuple[list[Span], list[Span]]:
    """Give the pauses and the stalls in a log. Each line is written when its pause or stall has ended."""

    def spans(pattern: re.Pattern[str]) -> list[Span]:
        found = ((int(ns) / 1e6, float(f"{whole}.{part}")) for ns, whole, part in pattern.findall(log))
        return [(end - ms, end) for end, ms in found]

    return spans(_PAUSE), spans(_STALL)


def _on_ours(program: Program, setting: Setting, stats: Path) -> list[str]:
    options = setting.options_for(program)._replace(stats=str(stats))
    return [*children.python("minijvm"), "run", *as_words(options), "--", program.path, *program.args]


def _on_hotspot(program: Program, setting: Setting) -> list[str]:
    assert setting.java
    collector = ["-XX:+UseEpsilonGC"] if setting.gc == EPSILON else NAMESAKES[setting.gc].options
    options = [*_HOTSPOT_OPTIONS, *collector, *setting.options_for(program).vm_options, _LOG_OPTION]
    return [str(setting.java.java), *options, "-cp", str(program.jar), program.main_class, *program.args]


def _output_of(command: list[str], stdin: Path, cwd: Path | None, scratch: Path) -> tuple[Printed, Printed]:
    """Run the stopwatch, and give what its command wrote to standard output and to standard error."""
    pipe, environment = subprocess.PIPE, runner.environment_for(scratch)
    with (
        stdin.open("rb") as given,
        subprocess.Popen(command, stdin=given, stdout=pipe, stderr=pipe, cwd=cwd, env=environment) as child,
        ThreadPoolExecutor(2) as threads,
    ):
        try:
            output, errors = threads.map(_read, filter(None, (child.stdout, child.stderr)))
            child.wait()
        finally:
            child.terminate()  # After Ctrl-C. The stopwatch then kills its command.
    return output, errors


def _read(pipe: IO[bytes]) -> Printed:
    digest, start, end = hashlib.sha256(), b"", b""
    while chunk := pipe.read(KEPT_BYTES):
        digest.update(chunk)
        start, end = start or chunk, (end + chunk)[-KEPT_BYTES:]
    return Printed(digest.hexdigest(), start.decode(errors="replace"), end.decode(errors="replace"))


def _check_ending(status: int, output: Printed, errors: Printed) -> None:
    last_words = output.end.splitlines()[-1:] if status == _EXITED_ON_OUT_OF_MEMORY else []
    # Whatever the status is: if only another thread dies, it is 0.
    if found := _OUT_OF_MEMORY.search("\n".join([errors.start, errors.end, *last_words])):
        raise Stopped("out of memory", runner.excerpt([found[0]]))
    if status == -signal.SIGKILL:
        raise Stopped("failed", "it was killed, as the system does when its own memory runs out")
    if status:
        raise Stopped("failed", f"it ended with {runner.ending_of(status)}: {_complaint(errors)}")


def _complaint(errors: Printed) -> str:
    """Give the line that says best why a run has failed."""
    found = _COMPLAINT.search(errors.end)
    return runner.excerpt([found[0]] if found else errors.end.strip().splitlines()[-2:])
