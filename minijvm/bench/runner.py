"""Runs a trial on one VM, in a process of its own, and checks what it prints."""

from __future__ import annotations

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from minijvm.bench import jdk
from minijvm.bench.experiments import DRAFT, DRAFT_NUMBER, PROGRAMS, WORKLOADS, Failure, Outcome, Trial
from minijvm.bench.namesakes import BY_NAME, NAMESAKES
from minijvm.tools.building.cache import version_of
from minijvm.tools.reports.places import printable
from minijvm.tools.running import children

TIMEOUT_SECONDS = 300

STOPWATCH = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
WARNINGS_TO_STDERR = ("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr")

# A program that has never run finds these two in the cache, and nothing else. Neither is timed in that way.
_EARLIER_PROGRAMS = (
    Trial(PROGRAMS / "Exercise.mj", (), (), None),
    Trial(WORKLOADS / "WordCount.mj", ("100", "2", "50"), (), None),
)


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
        """Give a job that is equal for all jobs that need the same in the cache."""
        trial = _EARLIER_PROGRAMS[0]._replace(flags=self.trial.flags, start="new")
        return self._replace(trial=trial if self.trial.is_new else self.trial._replace(args=(), expected=""))

    @property
    def warm_ups(self) -> int:
        """Say how many runs fill the cache. A program's second run may compile what its first left over."""
        return {"compiled": 2, "unchanged": 2, "installed": 0}.get(self.trial.start, 1)

    def on_hotspot(self, java: jdk.Jdk, extra_flags: tuple[str, ...]) -> Job:
        # HotSpot keeps no compiled code, so to it every run is the first.
        trial = self.trial._replace(start="compiled" if self.trial.from_classes else "unchanged")
        return Job(trial, NAMESAKES[self.gc].name, extra_flags, java)


class Runner:
    def __init__(self, scratch: Path, timeout: float = TIMEOUT_SECONDS) -> None:
        self.scratch = scratch
        self.classes: dict[tuple[jdk.Jdk | None, Path], Path] = {}  # Folders, by JDK and source.
        self.timeout = timeout
        self.environment = environment_for(scratch)
        self.earlier_cache = scratch / "cache"  # What the earlier programs left.

    def compile_classes(self, jobs: Sequence[Job]) -> None:
        """Run each JDK's javac once for each folder of sources, leaving out what it has compiled before.

        A program that we run from class files gets a folder to itself, which HotSpot shares. If HotSpot does
        not run it, our own compiler fills that.
        """
        batches: defaultdict[tuple[jdk.Jdk | None, Path], set[Path]] = defaultdict(set)
        theirs = {(job.java, job.trial.source) for job in jobs if job.java and job.trial.from_classes}
        ours = {job.trial.source for job in jobs if job.trial.start == "new classes"}
        alone = {(None, source) for source in ours - {source for _, source in theirs}}
        for java, source in (theirs | alone) - self.classes.keys():
            batches[java, source if source in ours else source.parent].add(source)
        for (java, _), sources in batches.items():
            folder = Path(tempfile.mkdtemp(dir=self.scratch), "classes")
            jdk.compile_classes(java, sorted(sources), folder)
            self.classes |= {(each, source): folder for source in sources for each in (java, None)}

    def version(self) -> str:
        """Give a digest that changes when someone edits minijvm itself, which empties our cache in effect."""
        return version_of.__wrapped__("")

    def warm_up(self, job: Job) -> None:
        """Fill our cache. A run that fails here fails again when it is timed, and is reported then."""
        with suppress(Failure):
            if job.trial.is_new:
                for earlier in _EARLIER_PROGRAMS:
                    self.run(job._replace(trial=earlier._replace(flags=job.trial.flags)), self.earlier_cache)
            else:
                self.run(job._replace(extra_flags=("--max-gcs=1",) * job.trial.is_huge))

    def run(self, job: Job, cache: Path | None = None) -> Outcome:
        """Run a job, with this cache in place of the user's."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder = Path(name)
            trial = _written(job, folder)
            if trial.is_new:
                self.earlier_cache.mkdir(0o700, exist_ok=True)  # The earlier programs may have failed.
                cache = shutil.copytree(self.earlier_cache, folder / "cache")
            elif trial.start == "installed":
                cache = folder / "cache"
            environment = self.environment | ({"MINIJVM_CACHE": str(cache)} if cache else {})
            report, log, stats = folder / "report", folder / "gc.log", folder / "stats.json"
            child = subprocess.run(
                [*STOPWATCH, report, str(self.timeout), *self._command(job._replace(trial=trial))],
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
            return Outcome(seconds, peak_bytes, child.stderr, gc_log, statistics, child.stdout)

    def _command(self, job: Job) -> list[str]:
        trial = job.trial
        flags = [*trial.flags, *job.extra_flags, *["-Xlog:gc:file=gc.log"] * trial.logs_pauses]
        program = [str(trial.source.absolute())]
        if trial.start == ("compiled" if job.java else "new classes"):
            flags += ["-cp", str(self.classes[job.java, trial.source])]
            program = [trial.source.stem]
        if job.java:
            java = [str(job.java.java), *BY_NAME[job.gc].options, *WARNINGS_TO_STDERR]
            return [*java, *flags, *program, *trial.args]
        minijvm = [*children.python("minijvm"), *trial.command, f"--gc={job.gc}"]
        return [*minijvm, *["--stats=stats.json"] * trial.keeps_stats, *flags, "--", *program, *trial.args]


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


def _written(job: Job, folder: Path) -> Trial:
    """Give a job's trial, with a source file of its own in the folder if the run needs one.

    An edit is a change to the code that no cache has seen.
    """
    trial = job.trial
    if trial.from_classes or (job.is_ours and trial.start != "edited" and trial.text is None):
        return trial
    text, expected = trial.text or trial.source.read_text("utf-8"), trial.expected
    if trial.start == "edited":
        number = str(random.SystemRandom().randrange(10**8, 10**9))
        for old, new in ((DRAFT_NUMBER, number), (DRAFT, f"Draft {number}")):
            text, expected = text.replace(old, new), expected and expected.replace(old, new)
    copy = folder / (trial.source.name if job.is_ours else f"{trial.source.stem}.java")
    copy.write_text(text, "utf-8")
    return trial._replace(source=copy, expected=expected)


def excerpt(lines: list[str]) -> str:
    return printable(" ".join(line.strip() for line in lines))[:300] or "no message"
