"""Turns the runs of each setting into figures, and compares what they printed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from minijvm.bench.comparison import timeline
from minijvm.bench.comparison.results import HOTSPOT, OURS, Figures, Utilisation
from minijvm.bench.comparison.running import KEPT_BYTES, Printed, Run, Setting, Stopped
from minijvm.bench.results import Sample

SHORTEST_WINDOW_MS = 0.01


def figures_of(setting: Setting, runs: Sequence[Run], stopped: Stopped | None) -> Figures:
    """Sum up a setting's runs. One that was stopped spoils the others too."""
    vm, jdk = (HOTSPOT, setting.java.description) if setting.java else (OURS, None)
    found = Figures(vm, setting.gc, setting.heap_bytes, jdk, "ok")
    if stopped:
        return found._replace(ending=stopped.ending, message=str(stopped))
    if not runs:
        return found._replace(ending="not run")
    if setting.is_baseline:
        runs = [run.without_system_time() for run in runs]
    waits = [timeline.Waits([*run.pauses, *(run.stalls or ())], run.seconds * 1e3) for run in runs]
    paused = [sum(timeline.lengths(timeline.union(run.pauses, run.seconds * 1e3))) for run in runs]
    stalled = [
        max(sum(timeline.lengths(each.spans)) - ms, 0.0) for each, ms in zip(waits, paused, strict=True)
    ]
    pauses = [ms for run in runs for ms in timeline.lengths(run.pauses)]
    return found._replace(
        seconds=Sample.of([run.seconds for run in runs]),
        cpu_seconds=Sample.of([run.cpu_seconds for run in runs]),
        peak_bytes=Sample.of([run.peak_bytes for run in runs]),
        pauses=Sample.of([len(run.pauses) for run in runs]),
        paused_ms=Sample.of(paused),
        stalled_ms=None if runs[0].stalls is None else Sample.of(stalled),
        longest_wait_ms=Sample.of([max(timeline.lengths(each.spans), default=0.0) for each in waits]),
        pause_percentiles_ms=timeline.percentiles(pauses),
        pause_histogram=timeline.histogram(pauses),
        utilisation=_utilisation(waits),
    )


def _utilisation(waits: Sequence[timeline.Waits]) -> list[Utilisation]:
    """Give the worst of the runs for each window, up to the length of the shortest run."""
    last = timeline.step_of(min(each.run_ms for each in waits))
    windows = map(timeline.edge, range(timeline.step_of(SHORTEST_WINDOW_MS), last + 1))
    return [Utilisation(window, min(each.utilisation(window) for each in waits)) for window in windows]


def above(figures: Figures, baseline: Figures) -> Figures:
    """Add the cost above epsilon, unless the two did different work, as their outputs would show."""
    if not (figures.seconds and figures.cpu_seconds and baseline.seconds and baseline.cpu_seconds):
        return figures
    if figures.other_output != baseline.other_output or not baseline.cpu_seconds.median:
        return figures
    return figures._replace(
        above_epsilon=figures.seconds.median / baseline.seconds.median - 1,
        cpu_above_epsilon=figures.cpu_seconds.median / baseline.cpu_seconds.median - 1,
    )


def output_varies(runs: Mapping[Setting, Sequence[Run]]) -> bool:
    """Say whether a setting printed different things in its own runs, or no two runs printed the same."""
    digests = [run.output.digest for own in runs.values() for run in own]
    return len(set(digests)) == len(digests) > 1 or any(
        len({run.output.digest for run in own}) > 1 for own in runs.values()
    )


def other_outputs(runs: Mapping[Setting, Sequence[Run]]) -> dict[Setting, str]:
    """Find the settings that printed something else than most did, and say where it differs."""
    printed = {setting: own[0].output for setting, own in runs.items() if own}
    if not printed or output_varies(runs):
        return {}
    ((usual, _),) = Counter(printed.values()).most_common(1)
    return {setting: _difference(own, usual) for setting, own in printed.items() if own != usual}


def _difference(own: Printed, usual: Printed) -> str:
    lines = zip_longest(own.start.splitlines(keepends=True), usual.start.splitlines(keepends=True))
    for number, (found, wanted) in enumerate(lines, 1):
        if found != wanted:
            found, wanted = ("nothing" if each is None else repr(each[:80]) for each in (found, wanted))
            return f"line {number} is {found}, not {wanted}"
    return f"it differs after the first {KEPT_BYTES >> 20} MB"
