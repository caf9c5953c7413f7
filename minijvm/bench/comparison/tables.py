"""A comparison as tables: for a terminal, or in Markdown."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.table import Column
from rich.text import Text

from minijvm.bench import tables
from minijvm.bench.comparison.results import OURS, Comparison, Figures
from minijvm.bench.namesakes import NAMESAKES
from minijvm.bench.results import Sample
from minijvm.gc.flags import MB
from minijvm.gc.interface.sizing import size_in_words
from minijvm.tools.reports.places import printable

Grid = list[list[str]]

_WIDE_COLUMNS = 110
_WINDOW_MS = 10
_PERCENTILES = ("p50", "p99", "max")
_BEST: dict[str, Callable[[Figures], Sample | None]] = {
    "least time": lambda each: each.seconds,
    "least CPU time": lambda each: each.cpu_seconds,
    "shortest waits": lambda each: each.longest_wait_ms,
}


def show(console: Console, comparison: Comparison) -> None:
    console.print(*setting(comparison), "", sep="\n")
    for title, (header, *rows) in grids(comparison):
        columns = (Column(each, justify="left" if at < 2 else "right") for at, each in enumerate(header))
        table = tables.new_table(*columns, padding=int(console.width >= _WIDE_COLUMNS))
        for row in rows:
            table.add_row(*row)
        console.print(Text(title, "bold"), table, "", sep="\n")
    console.print(*remarks(comparison), sep="\n")


def markdown(comparison: Comparison) -> str:
    blocks = ["\n".join(map(tables.escaped, setting(comparison)))]
    for title, grid in grids(comparison):
        blocks += [f"### {title}", tables.markdown_table(grid)]
    blocks.append("\n".join(f"- {tables.escaped(each)}" for each in remarks(comparison)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def command_of(comparison: Comparison) -> str:
    return printable(shlex.join([*comparison.vm_options, comparison.program, *comparison.args]))


def name_of(figures: Figures) -> str:
    if figures.vm == OURS:
        return printable(figures.gc)
    return f"HotSpot {NAMESAKES[figures.gc].name if figures.gc in NAMESAKES else figures.gc.title()}"


def heap_of(figures: Figures) -> str:
    return size_in_words(figures.heap_bytes) if figures.heap_bytes else "default"


def setting(comparison: Comparison) -> Iterator[str]:
    yield f"{command_of(comparison)}, on {comparison.machine}."
    if jdks := dict.fromkeys(each.jdk for each in comparison.figures if each.jdk):
        yield f"Beside {' and '.join(jdks)}."
    medians = f"Medians of {comparison.runs} runs, ± half their range."
    yield medians if comparison.runs > 1 else "Each figure is from one run."
    if comparison.interrupted:
        yield "Interrupted: some runs are missing."


def grids(comparison: Comparison) -> Iterator[tuple[str, Grid]]:
    header = ["Time (s)", "CPU (s)", "Time above\nepsilon", "CPU above\nepsilon", "Memory\n(MB)"]
    baselines = [each._replace(heap_bytes=None) for each in comparison.baselines if each.seconds]
    rows = [*_rows(comparison.figures, _costs), *_rows(baselines, _costs, heap="no limit")]
    yield "Time and memory", _grid(header, rows)
    if ended := [each for each in comparison.figures if each.seconds]:
        header = [
            "Pauses",
            *_PERCENTILES,
            "All\npauses",
            "All\nstalls",
            "Longest\nwait",
            f"MMU\n{_WINDOW_MS} ms",
        ]
        yield "Pauses and stalls (ms)", _grid(header, list(_rows(ended, _waits)))


def _grid(header: list[str], rows: Grid) -> Grid:
    header = ["Heap", "Collector", *header]
    return [header, *(row + [""] * (len(header) - len(row)) for row in rows)]


def _rows(
    all: Sequence[Figures], cells: Callable[[Figures], list[str]], heap: str = ""
) -> Iterator[list[str]]:
    for size, group in groupby(all, heap_of):
        for index, each in enumerate(group):
            name = name_of(each) + " *" * bool(each.other_output)
            yield ["" if index else heap or size, name, *(cells(each) if each.seconds else [each.ending])]


def _costs(each: Figures) -> list[str]:
    above = [
        "-" if share is None else f"{share:+.0%}" for share in (each.above_epsilon, each.cpu_above_epsilon)
    ]
    memory = f"{each.peak_bytes.median / MB:.0f}" if each.peak_bytes else "-"
    return [tables.sample_text(each.seconds), tables.sample_text(each.cpu_seconds), *above, memory]


def _waits(each: Figures) -> list[str]:
    totals = [sample and sample.median for sample in (each.paused_ms, each.stalled_ms)]
    longest = each.longest_wait_ms and max(each.longest_wait_ms.figures)
    share = next((share for window, share in each.utilisation if window == _WINDOW_MS), None)
    return [
        f"{each.pauses.median:,.0f}" if each.pauses else "-",
        *map(_ms, [*map(each.pause_percentiles_ms.get, _PERCENTILES), *totals, longest]),
        "-" if share is None else f"{share:.0%}",
    ]


def _ms(ms: float | None) -> str:
    if ms is None:
        return "-"
    return f"{ms:.0f}" if ms >= 9.95 else f"{round(ms, 4):.2g}"


def remarks(comparison: Comparison) -> Iterator[str]:
    for size, group in groupby(comparison.figures, heap_of):
        ours = [each for each in group if each.vm == OURS and each.seconds and not each.other_output]
        if len(ours) > 1 and any(each.pause_histogram for each in ours):
            verdicts = (f"{what}: {' or '.join(_best(ours, read))}" for what, read in _BEST.items())
            yield f"Ours, in the {size} heap: {'; '.join(verdicts)}."
    troubles: defaultdict[str, list[str]] = defaultdict(list)
    for each in (*comparison.figures, *comparison.baselines):
        where = f"{name_of(each)} in {heap_of(each)}" if each.heap_bytes else name_of(each)
        if each.other_output:
            troubles[f"* Other output than most runs, under {{}}: {each.other_output}"].append(where)
        elif each.message and each not in comparison.baselines and each.ending != "out of memory":
            troubles[f"{each.ending.capitalize()} under {{}}: {each.message}"].append(where)
    yield from (printable(text.replace("{}", ", ".join(places), 1)) for text, places in troubles.items())
    if any(each.seconds for each in comparison.baselines):
        yield "With no limit, epsilon's times leave out the kernel's, which go to fetching ever new pages."
    for each in comparison.baselines:
        if each.message and each.ending != "not run":
            reason = f"the program allocates more than {heap_of(each)}"
            reason = reason if each.ending == "out of memory" else each.message
            yield f"There is no cost above {name_of(each)}: {reason.rstrip('.:')}."
    for name in dict.fromkeys(
        name_of(each) for each in comparison.figures if each.seconds and not each.stalled_ms
    ):
        yield f"{name} does not log its stalls, so its waits and its MMU look better than they are."
    yield from comparison.notes


def _best(group: Sequence[Figures], read: Callable[[Figures], Sample | None]) -> list[str]:
    """Name the collector with the least median, and each whose range of runs overlaps with that one's."""
    samples = {name_of(each): sample for each in group if (sample := read(each))}
    names = sorted(samples, key=lambda name: samples[name].median)
    return [name for name in names if min(samples[name].figures) <= max(samples[names[0]].figures)]
