"""Runs a trial on one VM, in a process of its own, and checks what it prints."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from minijvm.bench import jdk
from minijvm.bench.experiments import DRAFT, Failure, Outcome, Trial
from minijvm.bench.namesakes import BY_NAME, NAMESAKES
from minijvm.tools.building.cache import version_of
from minijvm.tools.reports.places import printable
from minijvm.tools.running import children

TIMEOUT_SECONDS = 300

STOPWATCH = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
WARNINGS_TO_STDERR = ("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr")


class Job(NamedTuple):
    """A trial on one VM. Equal jobs are run as one, which is how our two G1s share HotSpot's runs."""

    trial: Trial
    gc: str  # One of ours, or the name of a Namesake.
    extra_flags: tuple[str, ...] = ()
    java: jdk.Jdk | None = None  # For a job on HotSpot.

    @property
    def is_ours(self) -> bool:
        return self.java is None

    @property
    def build(self) -> Job:
        """Give a job that is equal for all jobs that run the same machine code."""
        return self._replace(trial=self.trial._replace(args=(), expected=""))

    def on_hotspot(self, java: jdk.Jdk, extra_flags: tuple[str, ...]) -> Job:
        # HotSpot keeps no compiled code, so to it a source file is always new.
        trial = self.trial if self.trial.start == "compiled" else self.trial._replace(start="unchanged")
        return Job(trial, NAMESAKES[self.gc].name, extra_flags, java)


class Runner:
    def __init__(self, scratch: Path, timeout: float = TIMEOUT_SECONDS) -> None:
        self.scratch = scratch
        self.classes: dict[tuple[jdk.Jdk, Path], Path] = {}  # The folder of classes for a JDK and a source.
        self.timeout = timeout
        self.environment = environment_for(scratch)

    def compile_for_hotspot(self, jobs: Iterable[Job]) -> None:
        """Run each JDK's javac once for each folder of sources, leaving out what it has compiled before."""
        batches: defaultdict[tuple[jdk.Jdk, Path], set[Path]] = defaultdict(set)
        for job in jobs:
            source = job.trial.source
            if job.java and job.trial.start == "compiled" and (job.java, source) not in self.classes:
                batches[job.java, source.parent].add(source)
        for (java, _), sources in batches.items():
            folder = self.scratch / f"classes-{len(self.classes)}"
            jdk.compile_classes(java, sorted(sources), folder)
            self.classes |= {(java, source): folder for source in sources}

    def version(self) -> str:
        """Give a digest that changes when someone edits minijvm itself, which empties our cache in effect."""
        return version_of.__wrapped__("")

    def warm_up(self, job: Job) -> None:
        """Fill our cache. A run that fails here fails again when it is timed, and is reported then."""
        with suppress(Failure):
            self.run(job._replace(extra_flags=("--max-gcs=1",)))

    def run(self, job: Job) -> Outcome:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder, trial, environment = Path(name), job.trial, self.environment
            if trial.start in ("edited", "new"):
                trial = _edited(trial, folder)
            elif trial.start == "installed":
                environment = environment | {"MINIJVM_CACHE": str(folder / "cache")}
            report, log, stats = folder / "report", folder / "gc.log", folder / "stats.json"
            child = subprocess.run(
                [*STOPWATCH, report, str(self.timeout), *self._command(job._replace(trial=trial), folder)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=environment,
                cwd=folder,
            )
            if child.returncode:
                raise Failure(f"it could not be timed: {excerpt(child.stderr.strip().splitlines()[-1:])}")
            status, seconds, peak_bytes, *_ = read_stopwatch(report)
            if seconds >= self.timeout:
                raise Failure(f"it was stopped after {self.timeout:g} seconds")
            check(status, child.stdout, child.stderr, trial.expected)
            gc_log = log.read_text("utf-8") if log.exists() else ""
            statistics = json.loads(stats.read_bytes()) if stats.exists() else {}
            return Outcome(seconds, peak_bytes, child.stderr, gc_log, statistics)

    def _command(self, job: Job, folder: Path) -> list[str]:
        trial = job.trial
        flags = [*trial.flags, *job.extra_flags, *["-Xlog:gc:file=gc.log"] * trial.logs_pauses]
        if job.java is None:
            minijvm = [
                *children.python("minijvm"),
                "run",
                f"--gc={job.gc}",
                *["--stats=stats.json"] * trial.keeps_stats,
            ]
            return [*minijvm, *flags, "--", str(trial.source.absolute()), *trial.args]
        java = [str(job.java.java), *BY_NAME[job.gc].options, *WARNINGS_TO_STDERR, *flags]
        if trial.start == "compiled":
            return [*java, "-cp", str(self.classes[job.java, trial.source]), trial.source.stem, *trial.args]
        copy = folder / f"{trial.source.stem}.java"
        copy.write_bytes(trial.source.read_bytes())
        return [*java, str(copy), *trial.args]


def environment_for(scratch: Path) -> dict[str, str]:
    """Give the environment of a timed run."""
    environment = children.environment(jdk.environment())
    # An installed package has its Python compiled. Without this, every run would time that too.
    if environment.pop("PYTHONDONTWRITEBYTECODE", None):
        environment["PYTHONPYCACHEPREFIX"] = str(scratch / "python")
    return environment


def read_stopwatch(report: Path) -> tuple[int, float, int, float, float]:
    """Give a run's exit status, its seconds, its peak bytes and its user and system seconds."""
    status, seconds, peak_bytes, user, system = report.read_text().split()
    return int(status), float(seconds), int(peak_bytes), float(user), float(system)


def ending_of(status: int) -> str:
    return f"status {status}" if status > 0 else f"signal {-status}"


def check(status: int, stdout: str, stderr: str, expected: str | None) -> None:
    if status:
        raise Failure(f"it ended with {ending_of(status)}: {excerpt(stderr.strip().splitlines()[:2])}")
    if expected is None:
        return
    lines = zip_longest(stdout.splitlines(keepends=True), expected.splitlines(keepends=True), fillvalue="")
    for number, (found, wanted) in enumerate(lines, 1):
        if found != wanted:
            raise Failure(f"line {number} of its output is {found[:80]!r}, not {wanted[:80]!r}")


def _edited(trial: Trial, folder: Path) -> Trial:
    """Copy a trial's source with a change to the code that no cache has seen.

    A new program also gets a new name.
    """
    mark, name = os.urandom(8).hex(), trial.source.stem
    draft, new_name = f"Draft {mark}", name + mark if trial.start == "new" else name
    copy = folder / f"{new_name}{trial.source.suffix}"
    copy.write_text(trial.source.read_text("utf-8").replace(DRAFT, draft).replace(name, new_name), "utf-8")
    return trial._replace(source=copy, expected=trial.expected and trial.expected.replace(DRAFT, draft))


def excerpt(lines: list[str]) -> str:
    return printable(" ".join(line.strip() for line in lines))[:300] or "no message"
