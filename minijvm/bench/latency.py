"""The suites for collectors that move objects while the program runs: `latency` and `growth`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from minijvm.bench import readings
from minijvm.bench.experiments import (
    PROGRAMS,
    Experiment,
    Goal,
    HeapRule,
    Reading,
    Row,
    Trial,
    lack_of_memory,
)
from minijvm.bench.namesakes import CONCURRENT
from minijvm.gc.flags import MB

SERVICES = Path(__file__).with_name("services")

_LIVE_MB = 100
_REQUESTS = 50_000
# Each service, where its objects die, and enough warm-up requests for HotSpot's C2 to finish.
_SERVICES = (
    ("Catalogue", "die-young", 30_000),
    ("RoutePlanner", "die-young", 50_000),
    ("SessionCache", "die-old", 30_000),
    ("SlidingWindow", "die-old", 30_000),
)

_BYTES_PER_LIST = 56_000  # In LiveSet.mj, with slots of either width.


def latency() -> list[Experiment]:
    rows = [service(*each, times_live) for each in _SERVICES for times_live in (2, 4)]

    def compared(name: str, title: str, unit: str, read: Reading, *goals: Goal) -> Experiment:
        return Experiment(name, title, unit, read, rows, goals, usual_collectors=CONCURRENT)

    def goals(mean: float, worst: float) -> list[Goal]:
        limits = [dict.fromkeys(CONCURRENT, limit) for limit in (mean, worst)]
        return [Goal("geometric mean", limits[0]), Goal("worst", limits[1])]

    return [
        compared("worst-request", "The worst request", "ms", readings.printed_ms("worst"), *goals(0.5, 0.5)),
        compared("p99.9", "The 99.9th percentile", "ms", readings.printed_ms("p99.9"), *goals(0.5, 0.5)),
        _ours_alone("service-pause", "Our longest pause in a service", readings.longest_pause_ms, rows),
        _ours_alone("service-stalls", "All our stalls in a service", readings.stalled_ms, rows),
        compared("serving", "Time for the timed requests", "ms", readings.printed_ms("serving")),
        compared("service-time", "Service run time, code cached", "s", readings.seconds, *goals(0.7, 1.0)),
        compared("service-memory", "Service peak memory", "MB", readings.peak_megabytes, *goals(1.0, 1.0)),
    ]


def service(name: str, kind: str, warm_up: int, times_live: int) -> Row:
    """Make a row of a service. NAME.out is real Java's output, so both VMs must agree on its checksums."""
    source = SERVICES / f"{name}.mj"
    expected = source.with_suffix(".out").read_text("utf-8")
    trial = Trial(source, (str(_LIVE_MB), str(_REQUESTS), str(warm_up)), (), expected, keeps_stats=True)
    probe = Trial(source, (str(_LIVE_MB), "0", "0"), ("-Xmx512m",), expected=None)
    groups = (name, kind, f"{times_live}x")
    return Row(f"{name}/{times_live}x", trial, groups=groups, heap=HeapRule(probe, times_live))


def growth() -> list[Experiment]:
    rows = [
        Row(name, live_set(megabytes), most_runs=1, skipped=lack_of_memory(3 * megabytes * MB))
        for name, megabytes in (("live=100MB", 100), ("live=2GB", 2048))
    ]
    return [
        _ours_alone("longest-pause", "Longest pause by live set", readings.longest_pause_ms, rows),
        _ours_alone("mean-pause", "Mean pause by live set", readings.mean_pause_ms, rows),
    ]


def live_set(megabytes: int, cycles: int = 3) -> Trial:
    """Make a trial of LiveSet.mj, in a heap of three times its live set."""
    lists = megabytes * MB // _BYTES_PER_LIST
    return Trial(
        PROGRAMS / "LiveSet.mj",
        (str(lists), str(cycles)),
        (f"-Xms{3 * megabytes}m", f"-Xmx{3 * megabytes}m"),
        f"{lists * 1000} nodes stayed intact\n",
        keeps_stats=True,
        is_huge=True,
    )


def _ours_alone(name: str, title: str, read: Reading, rows: Sequence[Row]) -> Experiment:
    """Make an experiment whose figure comes from `--stats`, which HotSpot does not have."""
    return Experiment(
        name, title, "ms", read, rows, hotspot_flags=[], usual_collectors=CONCURRENT, may_be_zero=True
    )
