"""The experiments of `minijvm bench`, with the goal that we set for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from minijvm.bench import generated, readings
from minijvm.bench.experiments import (
    DRAFT,
    PROGRAMS,
    WORKLOADS,
    Experiment,
    Goal,
    Reading,
    Row,
    Start,
    Trial,
    lack_of_memory,
)
from minijvm.bench.latency import growth, latency
from minijvm.bench.namesakes import CONCURRENT, PAUSING
from minijvm.gc.flags import GB
from minijvm.gc.interface.collectors import attributes_for
from minijvm.tools.errors import UsageError, did_you_mean

ORDINARY = Path(__file__).with_name("ordinary")
OPERATIONS = Path(__file__).with_name("operations")

_HUGE_PAGES = ("-XX:+UseTransparentHugePages",)  # We always ask for them; HotSpot does only if told to.
# Those that search a card table. A collector with regions has remembered sets for that.
_CARD_TABLE_COLLECTORS = tuple(
    name for name in PAUSING if attributes_for(name).card_states and not attributes_for(name).has_regions
)
_NEEDS_CARD_TABLE = "a collector that searches its card table in a pause"
_NEEDS_PAUSES = "one of HotSpot's collectors that move objects in pauses"
_CELLS_PER_CARD = 5


def dirty_cards(
    stores: int,
    *,
    rounds: int = 30,
    cells: int = 2_000_000,
    ballast_mb: int = 0,
    heap_gb: int = 1,
    flags: Sequence[str] = (),
) -> Trial:
    """Make a trial of DirtyCards.mj.

    Each round makes its stores, about a card apart, and then makes 100 MB of garbage.
    """
    intact = rounds * min(stores, len(range(0, cells, _CELLS_PER_CARD)))
    return Trial(
        PROGRAMS / "DirtyCards.mj",
        tuple(map(str, (stores, rounds, cells, ballast_mb))),
        (f"-Xms{heap_gb}g", f"-Xmx{heap_gb}g", "-Xmn128m", *flags),
        f"{intact} old-to-young references stayed intact\n",
        logs_pauses=True,
    )


def pauses() -> list[Experiment]:
    def with_cards_of(size: int) -> Row:
        return Row(f"{size}B", dirty_cards(100_000, rounds=15, flags=[f"-XX:GCCardSizeInBytes={size}"]))

    return [
        Experiment(
            "dirty-cards",
            "Mean young pause after K old-to-young stores",
            "ms",
            readings.young_pause_ms,
            [Row(f"K={stores}", dirty_cards(stores)) for stores in (0, 1_000, 100_000, 300_000)],
            [Goal("geometric mean", 0.5), Goal("worst", 0.8)],
            collectors=PAUSING,
            needs=_NEEDS_PAUSES,
            hotspot_flags=[(), _HUGE_PAGES],
        ),
        Experiment(
            "card-size",
            "Mean young pause by card size, at K=100000",
            "ms",
            readings.young_pause_ms,
            [with_cards_of(size) for size in (128, 512, 1024)],
            collectors=_CARD_TABLE_COLLECTORS,
            needs=_NEEDS_CARD_TABLE,
            hotspot_flags=[_HUGE_PAGES],
            hotspot_since=18,
        ),
    ]


def barriers() -> list[Experiment]:
    def loop(
        program: str, slots: int, count: int, repetitions: int, *flags: str, done: str = "written"
    ) -> Trial:
        return Trial(
            PROGRAMS / f"{program}.mj",
            (str(count), str(repetitions)),
            ("-Xms256m", "-Xmx256m", *flags),
            f"{slots * repetitions} slots {done}\n",
        )

    return [
        Experiment(
            "stores",
            "Old-to-young array store",
            "ns",
            readings.best_store_ns,
            # Repetitions are short, so that some run without the system interrupting them.
            [Row("StoreLoop", loop("StoreLoop", 4096, 500_000, 300))],
            [Goal("worst", {"serial": 0.7, "parallel": 0.7, "g1": 1.0, "g1-jep522": 0.5})],
        ),
        Experiment(
            "loads",
            "Reference load from an array",
            "ns",
            readings.best_load_ns,
            [Row("LoadLoop", loop("LoadLoop", 512, 500_000, 300, done="read"))],
        ),
        Experiment(
            "false-sharing",
            "Store by two threads whose cards share a cache line",
            "ns",
            readings.median_store_ns,
            [
                Row("unconditional", loop("FalseSharing", 32, 15_000_000, 9)),
                Row("UseCondCardMark", loop("FalseSharing", 32, 15_000_000, 9, "-XX:+UseCondCardMark")),
            ],
            collectors=_CARD_TABLE_COLLECTORS,
            needs=_NEEDS_CARD_TABLE,
        ),
    ]


def workloads() -> list[Experiment]:
    rows = programs_in(WORKLOADS, "compiled")
    first_runs = [row for row in programs_in(WORKLOADS, "new classes") if "one-second" in row.groups]
    mean = dict.fromkeys(PAUSING, 0.6) | dict.fromkeys(CONCURRENT, 0.7)
    time_goals = [
        Goal("geometric mean", mean),
        Goal("geometric mean", mean, "tuned"),
        Goal("geometric mean", mean, "held-out"),
        Goal("geometric mean", dict.fromkeys(PAUSING, 0.5), "allocating"),
        Goal("worst", 1.0),
    ]
    memory_goals = [Goal("geometric mean", 1.0), Goal("worst", 1.0)]
    return [
        Experiment("time", "Workload time, code cached", "s", readings.seconds, rows, time_goals),
        Experiment("memory", "Peak resident memory", "MB", readings.peak_megabytes, rows, memory_goals),
        Experiment(
            "first-time",
            "A workload's first run, from class files",
            "s",
            readings.seconds,
            first_runs,
            [Goal("geometric mean", 1.1), Goal("worst", 1.1)],
        ),
    ]


def programs_in(folder: Path, start: Start) -> list[Row]:
    """Make a row of each program in a folder.

    Its comments may give its arguments, heap and groups, and say that it is held out. NAME.out is real Java's
    output.
    """
    rows = []
    for source in sorted(folder.glob("*.mj")):
        notes = dict(re.findall(r"(?m)^// (args|heap|groups|held out)(?::(.*))?$", source.read_text("utf-8")))
        args, heap, groups = (tuple(notes.get(name, "").split()) for name in ("args", "heap", "groups"))
        expected = source.with_suffix(".out").read_text("utf-8")
        trial = Trial(source, args, tuple(f"-Xmx{size}" for size in heap), expected, start=start)
        rows.append(Row(source.stem, trial, held_out="held out" in notes, groups=groups))
    return rows


def library() -> list[Experiment]:
    sources = sorted(OPERATIONS.glob("*Operations.mj"))
    return [
        Experiment(
            "operations",
            "Library operation",
            "ns",
            readings.operation_ns,
            [Row(source.stem, Trial(source, (), ("-Xmx256m",), expected=None)) for source in sources],
            [Goal("worst", 1.5)],
            split=readings.operations,
        )
    ]


def startup() -> list[Experiment]:
    def exercise(start: Start, most_runs: int | None = None) -> list[Row]:
        expected = f"{DRAFT}: [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]\n"
        trial = Trial(PROGRAMS / "Exercise.mj", (), (), expected, start=start)
        return [Row("Exercise", trial, most_runs=most_runs)]

    return [
        Experiment(
            "unchanged",
            "A small source file, unchanged",
            "s",
            readings.seconds,
            exercise("unchanged"),
            [Goal("worst", 0.25)],
        ),
        Experiment(
            "edited",
            "A small source file, just edited",
            "s",
            readings.seconds,
            exercise("edited"),
            [Goal("worst", 1.0)],
        ),
        Experiment(
            "new",
            "An ordinary source file, never run before",
            "s",
            readings.seconds,
            programs_in(ORDINARY, "new"),
            [Goal("geometric mean", 0.7), Goal("worst", 1.0)],
        ),
        Experiment(
            "first-run",
            "The first run after installing",
            "s",
            readings.seconds_with_progress,
            exercise("installed", most_runs=1),
            [Goal("figure", 10)],
            hotspot_flags=[],
        ),
    ]


def compiling() -> list[Experiment]:
    def by_size(name: str, title: str, unit: str, program: Callable[[int], Trial], *sizes: int) -> Experiment:
        rows = [Row(f"{unit}={size}", program(size), size=size) for size in sizes]
        return Experiment(name, title, "s", readings.seconds, rows, [Goal("worst", 2.0), Goal("growth", 1.0)])

    def after_an_edit(trial: Trial, read: Reading) -> Experiment:
        name = trial.command[0]
        title = f"{name} on 10,000 lines, all just edited"
        return Experiment(
            name, title, "s", read, [Row("classes=500", trial)], [Goal("figure", 5)], hotspot_flags=[]
        )

    large = generated.like_classes(500)
    return [
        by_size("many-classes", "Many classes, never run before", "records", generated.records, 100, 400),
        by_size(
            "long-method", "One long method, never run before", "locals", generated.live_locals, 400, 1600
        ),
        after_an_edit(
            large._replace(command=("inspect",), expected=None), readings.seconds_to_print("Link499")
        ),
        after_an_edit(large._replace(command=("view", "--output=page.html")), readings.seconds),
    ]


def scaling() -> list[Experiment]:
    def with_old_generation(name: str, ballast_mb: int, heap_gb: int) -> Row:
        trial = dirty_cards(1_000, ballast_mb=ballast_mb, heap_gb=heap_gb)._replace(is_huge=True)
        return Row(name, trial, most_runs=1, skipped=lack_of_memory(heap_gb * GB))

    def scattered(nodes: int) -> Trial:
        source, expected = PROGRAMS / "Survivors.mj", f"{nodes} nodes stayed intact\n"
        return dirty_cards(0)._replace(source=source, args=(str(nodes),), expected=expected)

    return [
        Experiment(
            "old-size",
            "Mean young pause by old generation, at K=1000",
            "ms",
            readings.young_pause_ms,
            [
                with_old_generation("old=200MB", 0, heap_gb=1),
                with_old_generation("old=2GB", 1_850, heap_gb=3),
                with_old_generation("old=8GB", 8_000, heap_gb=10),
            ],
            collectors=PAUSING,
            needs=_NEEDS_PAUSES,
            hotspot_flags=[_HUGE_PAGES],
        ),
        Experiment(
            "full-collection",
            "Full collection by live set",
            "ms",
            readings.full_pause_ms,
            [
                *(Row(f"live={mb}MB", dirty_cards(0, rounds=0, cells=mb * 10_000)) for mb in (20, 200)),
                Row("scattered=100MB", scattered(1_800_000)),
            ],
            [Goal("worst", dict.fromkeys(("parallel", "g1", "g1-jep522"), 0.5))],
            collectors=PAUSING,
            needs=_NEEDS_PAUSES,
            hotspot_flags=[_HUGE_PAGES],
        ),
    ]


SUITES: dict[str, Callable[[], list[Experiment]]] = {
    suite.__name__: suite
    for suite in (pauses, barriers, workloads, library, startup, compiling, scaling, latency, growth)
}


def select(suites: Sequence[str], only: Sequence[str]) -> list[Experiment]:
    """Choose experiments from these suites, or from all if none is named.

    A name in `only` is an experiment's, a row's, one of a row's groups, `tuned` or `held-out`.
    """
    for name in suites:
        if name not in SUITES:
            advice = did_you_mean(name, SUITES, f"; choose from {', '.join(SUITES)}")
            raise UsageError(f"{name}: there is no such suite{advice}")
    experiments = [each for name in dict.fromkeys(suites or SUITES) for each in SUITES[name]()]
    known = dict.fromkeys(name for each in experiments for row in each.rows for name in _names(each, row))
    for name in only:
        if name not in known:
            advice = did_you_mean(name, known, f"; choose from {', '.join(known)}")
            raise UsageError(f"--only {name}: there is no such experiment or row{advice}")
    wanted = set(only or known)
    narrowed = [
        each._replace(rows=[row for row in each.rows if wanted.intersection(_names(each, row))])
        for each in experiments
    ]
    return [each for each in narrowed if each.rows]


def _names(experiment: Experiment, row: Row) -> list[str]:
    is_split = any(each.held_out for each in experiment.rows)
    return [experiment.name, row.name, *row.groups, *["held-out" if row.held_out else "tuned"] * is_split]
