"""Turns experiments into jobs, runs them interleaved, and gathers the report."""

from __future__ import annotations

import os
import platform
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from minijvm.bench import heaps, suites
from minijvm.bench.experiments import Experiment, Failure, Outcome, Row
from minijvm.bench.jdk import Jdk, newest_with
from minijvm.bench.namesakes import NAMESAKES
from minijvm.bench.results import Heap, Measurement, Report, Sample, judge
from minijvm.bench.runner import Job, Runner
from minijvm.gc.flags import GB
from minijvm.gc.interface.sizing import physical_memory
from minijvm.platform import container
from minijvm.tools.building.cache import Cache
from minijvm.tools.errors import UsageError
from minijvm.tools.options.resolving import Options, resolve

DEFAULT_RUNS = 3
_MOST_COMPILERS = 4

Progress = Callable[[str, int, int], None]
"""Is told what is about to run, how many steps are done, and how many there are."""


class Comparison(NamedTuple):
    """The jobs behind one measurement."""

    experiment: Experiment
    row: Row
    ours: Job
    hotspot: list[Job]
    java: Jdk | None  # The one that has the namesake of our collector.


def run(
    *names: str,
    gc: Sequence[str] | None = None,
    only: Sequence[str] = (),
    runs: int = DEFAULT_RUNS,
    java: Jdk | Sequence[Jdk] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Measure the suites with these names, or all. Without `java`, the report has our figures alone."""
    return measure(suites.select(names, _listed(only)), gc=gc, runs=runs, java=java, progress=progress)


def measure(
    experiments: Sequence[Experiment],
    *,
    gc: Sequence[str] | None = None,
    runs: int = DEFAULT_RUNS,
    java: Jdk | Sequence[Jdk] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Run experiments, and give the report.

    Without `gc`, each has its usual collectors. Each collector is compared with the newest JDK that has its
    namesake.

    A run that fails is in the report, and the others go on. After Ctrl-C the report has the runs that ended.
    """
    check_can_time(runs)
    named = None if gc is None else _listed(gc)
    jdks = jdks_in(java)
    comparisons = list(plan(experiments, named, jdks))
    collectors = named or list(dict.fromkeys(each.ours.gc for each in comparisons))
    for collector in collectors:
        resolve(Options(collector))  # Refuses an unknown name, or a system that we cannot run on.
    unsuited = list(_unsuited(experiments, named or ()))
    if not comparisons:
        problem = f"none of those experiments is for {' or '.join(collectors) or 'no collector'}"
        raise UsageError("\n".join([problem, *unsuited]))
    with tempfile.TemporaryDirectory(prefix="minijvm-bench-", ignore_cleanup_errors=True) as scratch:
        session = Session(Runner(Path(scratch)), progress or (lambda *_: None))
        interrupted = False
        try:
            comparisons = session.size_heaps(comparisons)
            session.carry_out(schedule(comparisons, runs))
        except KeyboardInterrupt:
            interrupted = True
    measured = [session.measurement(each) for whole in comparisons for each in session.parts(whole)]
    judged = (
        judge(each, goal, name, measured)
        for each in experiments
        for goal in each.goals
        for name in collectors
    )
    verdicts = [verdict for verdict in judged if verdict]
    alone = [each.ours.gc for each in comparisons if each.experiment.hotspot_flags and not each.java]
    return Report(
        machine(),
        _hotspots(comparisons),
        runs,
        measured,
        verdicts,
        interrupted,
        edited=session.edited,
        heaps=list(session.heaps.values()),
        left_out=[*unsuited, *(without_namesake(alone) if jdks else ())],
    )


def check_can_time(runs: int) -> None:
    if runs < 1:
        raise UsageError(f"--runs {runs}: there must be at least one")
    if Cache.of_user().folder is None:
        raise UsageError("without a cache, every run would be timed together with its compilation")


def jdks_in(java: Jdk | Sequence[Jdk] | None) -> list[Jdk]:
    return [java] if isinstance(java, Jdk) else list(java or ())


def plan(
    experiments: Sequence[Experiment], gc: Sequence[str] | None, jdks: Sequence[Jdk]
) -> Iterator[Comparison]:
    for experiment in experiments:
        wanted = experiment.usual_collectors if gc is None else gc
        for row, name in product(experiment.rows, wanted):
            if name in experiment.collectors:
                ours, java = Job(row.trial, name), newest_with(NAMESAKES[name], jdks)
                theirs = [
                    ours.on_hotspot(java, flags)
                    for flags in experiment.hotspot_flags
                    if java
                    and java.release >= experiment.hotspot_since
                    and (java.javac is not None or row.trial.from_classes)
                ]
                yield Comparison(experiment, row, ours, theirs, java)


def schedule(comparisons: Sequence[Comparison], runs: int) -> list[Job]:
    """Put the jobs in order: each once in each round, next to those that it is compared with.

    A slow minute then slows both sides. Every other round goes backwards, so that neither VM always runs in
    the other's wake.
    """
    order: list[Job] = []
    for number in range(runs):
        due = (each for each in comparisons if not each.row.skipped and number < (each.row.most_runs or runs))
        jobs = list(dict.fromkeys(job for each in due for job in (each.ours, *each.hotspot)))
        order += reversed(jobs) if number % 2 else jobs
    return order


class Session:
    def __init__(self, runner: Runner, progress: Progress) -> None:
        self.runner = runner
        self.progress = progress
        self.outcomes: defaultdict[Job, list[Outcome]] = defaultdict(list)
        self.failures: dict[Job, Failure] = {}
        self.version = runner.version()
        self.edited = False  # Whether minijvm's own files have changed since the session began.
        self.warm_ups: Counter[Job] = Counter()  # Those that each build has had under this version.
        self.heaps: dict[tuple[str, str], Heap] = {}  # By row and collector.

    def size_heaps(self, comparisons: Sequence[Comparison]) -> list[Comparison]:
        """Measure the live set of each row whose heap depends on it, and give its jobs that heap."""
        probes = [
            job
            for each in comparisons
            if each.row.heap and not each.row.skipped
            for job in heaps.probes(each.row.heap, each.ours.gc, each.java)
        ]
        if probes:
            self.runner.compile_classes(probes)
            self._in_parallel(
                "measuring live sets", [partial(self._run, job) for job in dict.fromkeys(probes)]
            )
        return [self._with_heap(each) for each in comparisons]

    def _with_heap(self, comparison: Comparison) -> Comparison:
        _, row, ours, hotspot, java = comparison
        if row.heap is None or row.skipped:
            return comparison
        try:
            heap = heaps.choose(row.name, row.heap, ours.gc, java, lambda job: self._outcomes_of(job)[0])
        except Failure as failure:
            self.failures[ours] = Failure(f"the live set could not be measured: {failure}")
            return comparison._replace(hotspot=[])
        self.heaps[row.name, ours.gc] = heap
        return comparison._replace(
            ours=heaps.in_heap(ours, heap), hotspot=[heaps.in_heap(job, heap) for job in hotspot]
        )

    def carry_out(self, jobs: Sequence[Job]) -> None:
        self._prepare(jobs)
        for done, job in enumerate(jobs):
            self.progress(_label(job), done, len(jobs))
            if job not in self.failures:
                self._finish_warming_up(job)
                self._run(job)

    def _run(self, job: Job) -> None:
        try:
            outcome = self.runner.run(job)
        except Failure as failure:
            self.failures[job] = failure
        else:
            self.outcomes[job].append(outcome)

    def _prepare(self, jobs: Sequence[Job]) -> None:
        """Make the class files, and give each build its first warm-up."""
        builds = {job.build: job for job in jobs if job.is_ours and job.warm_ups and job not in self.failures}
        warm_ups = [partial(self.runner.warm_up, job) for job in builds.values()]
        self._in_parallel("compiling", [partial(self.runner.compile_classes, jobs), *warm_ups])
        self.warm_ups.update(builds.keys())

    def _in_parallel(self, step: str, work: Sequence[Callable[[], None]]) -> None:
        """Do work that is not timed, so that every processor can take a share."""
        pool = ThreadPoolExecutor(min(container.processor_count(), _MOST_COMPILERS))
        try:
            for done, task in enumerate([pool.submit(each) for each in work]):
                self.progress(step, done, len(work))
                task.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _finish_warming_up(self, job: Job) -> None:
        """Give a job the warm-ups that it lacks, with the machine to itself.

        After an edit of minijvm it lacks them all. Otherwise it would be timed together with its translation.
        """
        if not job.is_ours:
            return
        if (version := self.runner.version()) != self.version:
            self.version, self.edited = version, True
            self.warm_ups.clear()
        while self.warm_ups[job.build] < job.warm_ups:
            self.runner.warm_up(job)
            self.warm_ups[job.build] += 1

    def parts(self, comparison: Comparison) -> list[Comparison]:
        """Give a comparison for each thing that a row's program timed.

        HotSpot's first run says which they are and what each must give. Without HotSpot, ours does.
        """
        experiment, row, ours, hotspot, _ = comparison
        models = [outcome for job in (*hotspot, ours) for outcome in self.outcomes[job]]
        found = experiment.split(models[0]) if experiment.split and models else {}
        return [
            comparison._replace(experiment=experiment._replace(read=read), row=row._replace(name=name))
            for name, read in found.items()
        ] or [comparison]

    def measurement(self, comparison: Comparison) -> Measurement:
        experiment, row, our_job, their_jobs, _ = comparison
        samples: dict[Job, Sample] = {}
        failures = []
        for job in (our_job, *their_jobs):
            try:
                if figures := self._figures(job, experiment):
                    samples[job] = Sample.of(figures)
            except Failure as failure:
                failures.append(f"{'minijvm' if job.is_ours else 'HotSpot'}: {failure}")
        ours = samples.pop(our_job, None)
        best = min(samples, key=lambda job: samples[job].median, default=None)
        return Measurement(
            experiment.name,
            experiment.title,
            experiment.unit,
            row.name,
            our_job.gc,
            row.held_out,
            ours,
            hotspot=samples[best] if best else None,
            hotspot_flags=best.extra_flags if best else (),
            ratio=ours.median / samples[best].median if ours and best and not failures else None,
            failure="; ".join(dict.fromkeys(failures)) or None,
            skipped=row.skipped,
        )

    def _figures(self, job: Job, experiment: Experiment) -> list[float]:
        """Read a figure from each of a job's runs."""
        figures = [experiment.read(outcome) for outcome in self._outcomes_of(job)]
        if not experiment.may_be_zero and any(figure <= 0 for figure in figures):
            raise Failure("it was too quick for its clock")
        return figures

    def _outcomes_of(self, job: Job) -> list[Outcome]:
        """Give what a job's runs left behind. One wrong run spoils the job's other runs too."""
        if job in self.failures:
            raise self.failures[job]
        return self.outcomes[job]


def _unsuited(experiments: Sequence[Experiment], gc: Sequence[str]) -> Iterator[str]:
    """Say which experiments make no sense for which of these collectors."""
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for experiment in experiments:
        if others := [name for name in gc if name not in experiment.collectors]:
            by_reason[f"{' or '.join(others)}, because it takes {experiment.needs}"].append(experiment.name)
    for reason, names in by_reason.items():
        yield f"{', '.join(names)}: not for {reason}."


def without_namesake(collectors: Sequence[str]) -> Iterator[str]:
    """Say that these collectors ran alone, because none of the JDKs has their namesake."""
    for name in dict.fromkeys(collectors):
        yield f"{name} ran alone: its namesake needs {NAMESAKES[name].needs}. Add one with --java."


def _hotspots(comparisons: Sequence[Comparison]) -> str | None:
    """Name the JDKs that ran. If there were several, say which collectors each was for."""
    served: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for each in comparisons:
        if each.java and each.hotspot:
            served[each.java.description][each.ours.gc] = None
    if len(served) <= 1:
        return next(iter(served), None)
    return "; and ".join(f"{jdk} for {', '.join(collectors)}" for jdk, collectors in served.items())


def _label(job: Job) -> str:
    return f"{job.trial.source.stem}, {'minijvm' if job.is_ours else 'HotSpot'} {job.gc}"


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" {physical_memory() / GB:.0f} GB, Python {platform.python_version()}"
    )
