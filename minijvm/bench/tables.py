"""A report as tables: for a terminal, or in Markdown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from minijvm.bench.results import Heap, Measurement, Report, Sample, Verdict
from minijvm.gc.flags import MB

Cell = TypeVar("Cell", bound=Measurement | Verdict | Heap)

_HEAPS = "The heap of both VMs, from the larger of their live sets (MB)"


def show(console: Console, report: Report) -> None:
    console.print(_setting(report), end="\n\n")
    if report.heaps:
        sizes = (Column(title, justify="right") for title in ("Heap", "Our live set", "HotSpot's"))
        table = new_table("", "Collector", *sizes)
        for heap in report.heaps:
            table.add_row(heap.row, heap.gc, *_heap_sizes(heap))
        console.print(Text(_HEAPS, "bold"), table, "", sep="\n")
    for measured in by_experiment(report):
        is_compared = any(each.hotspot for each in measured)
        figures = ["minijvm", *["HotSpot", "Ratio"] * is_compared]
        table = new_table("", "Collector", *(Column(title, justify="right") for title in figures))
        for name, row in groupby(measured, row_name):
            for index, each in enumerate(row):
                theirs = [sample_text(each.hotspot), _ratio(each.ratio)] * is_compared
                table.add_row("" if index else name, each.gc, _ours(each), *theirs)
        console.print(Text(heading(measured), "bold"), table, *_notes(measured), "", sep="\n")
    if report.verdicts:
        header, *rows = _grid(report.verdicts, lambda each: each.goal, _verdict)
        table = new_table(*header)
        for goal, *cells in rows:
            table.add_row(goal, *(Text(cell, "green" if "≤" in cell else "red") for cell in cells))
        console.print(Text("Goals: our figure over HotSpot's, and its limit", "bold"), table)


def markdown(report: Report) -> str:
    """Write a report in Markdown: the goals, and then a table for each experiment."""
    blocks = [_setting(report)]
    if report.verdicts:
        goals = _grid(report.verdicts, lambda each: each.goal, _verdict)
        blocks += ["### Goals", "Our figure over HotSpot's, and its limit.", markdown_table(goals)]
    if report.heaps:
        heaps = _grid(
            report.heaps, lambda each: each.row, lambda each: "{} ({} / {})".format(*_heap_sizes(each))
        )
        blocks += [f"### {_HEAPS}", "heap (our live set / HotSpot's)", markdown_table(heaps)]
    for measured in by_experiment(report):
        blocks.append(f"### {escaped(heading(measured))}")
        if any(each.hotspot for each in measured):
            blocks.append("minijvm / HotSpot = ratio")
        blocks.append(markdown_table(_grid(measured, row_name, _comparison)))
        blocks.append("\n".join(f"- {escaped(note)}" for note in _notes(measured)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def by_experiment(report: Report) -> list[list[Measurement]]:
    return [list(rows) for _, rows in groupby(report.measurements, lambda each: each.experiment)]


def heading(measured: Sequence[Measurement]) -> str:
    return f"{measured[0].title} ({measured[0].unit})"


def row_name(measurement: Measurement) -> str:
    return measurement.row + " (held out)" * measurement.held_out


def _setting(report: Report) -> str:
    beside = f"Beside {report.hotspot}." if report.hotspot else "HotSpot was not run."
    runs = f"Medians of {report.runs} runs, ± half their range; a figure without ± is from one run."
    sentences = [f"{report.machine}.", beside, runs if report.runs > 1 else "Each figure is from one run."]
    sentences += ["Interrupted: some runs are missing."] * report.interrupted
    sentences += ["minijvm was edited meanwhile: the figures are not all of one version."] * report.edited
    return "\n".join([*sentences, *report.left_out])


def _heap_sizes(heap: Heap) -> list[str]:
    sizes = (heap.heap_bytes, heap.our_live_bytes, heap.hotspot_live_bytes)
    return ["-" if size is None else f"{size / MB:.0f}" for size in sizes]


def _notes(measured: Sequence[Measurement]) -> Iterator[str]:
    yield from dict.fromkeys(f"{each.row} was skipped: {each.skipped}." for each in measured if each.skipped)
    yield from (f"{each.row} under {each.gc} failed on {each.failure}" for each in measured if each.failure)
    compared = [each for each in measured if each.hotspot]
    for flags in dict.fromkeys(each.hotspot_flags for each in compared if each.hotspot_flags):
        rows = [f"{each.row} ({each.gc})" for each in compared if each.hotspot_flags == flags]
        where = "" if len(rows) == len(compared) else f" in {', '.join(rows)}"
        yield f"HotSpot's figure is with {' '.join(flags)}{where}."


def _grid(cells: Sequence[Cell], name: Callable[[Cell], str], text: Callable[[Cell], str]) -> list[list[str]]:
    """Arrange cells under a header, with a line for each name and a column for each collector."""
    collectors = list(dict.fromkeys(each.gc for each in cells))
    texts = {(name(each), each.gc): text(each) for each in cells}
    names = dict.fromkeys(map(name, cells))
    return [["", *collectors], *([row, *(texts.get((row, gc), "") for gc in collectors)] for row in names)]


def new_table(*columns: str | Column, padding: int = 1) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, padding))


def markdown_table(grid: list[list[str]]) -> str:
    header, *rows = ([escaped(cell).replace("\n", " ") for cell in line] for line in grid)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))


def escaped(text: str) -> str:
    return "".join(f"\\{each}" if each in "\\`*_[]<|&" else each for each in text)


def _comparison(each: Measurement) -> str:
    if each.hotspot is None:
        return _ours(each)
    return f"{_ours(each)} / {sample_text(each.hotspot)} = {_ratio(each.ratio)}"


def _ours(each: Measurement) -> str:
    if each.ours is None and (each.skipped or each.failure):
        return "skipped" if each.skipped else "failed"
    return sample_text(each.ours)


def sample_text(sample: Sample | None) -> str:
    if sample is None:
        return "-"
    digits = f"{sample.median:#.3g}" if sample.median < 99.9 else f"{sample.median:.0f}"
    return f"{digits} ±{sample.spread:.0%}" if len(sample.figures) > 1 else digits


def _ratio(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return f"{ratio:.2f}" if ratio >= 0.01 else f"{ratio:.1g}"


def _verdict(verdict: Verdict) -> str:
    if verdict.value is None:
        return "failed"
    return f"{verdict.value:.2f} {'≤' if verdict.met else '>'} {verdict.limit:g}"
