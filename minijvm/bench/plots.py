"""Draws each experiment as an SVG dot plot. The axis is logarithmic, so equal ratios are equal gaps."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from itertools import cycle, groupby
from pathlib import Path
from xml.etree.ElementTree import Element

from minijvm.bench.comparison import plots as comparison_plots
from minijvm.bench.comparison.results import Comparison
from minijvm.bench.namesakes import COLLECTORS
from minijvm.bench.results import Measurement, Report, Sample
from minijvm.bench.svg import GRID, PALETTE, add, as_text, document, round_numbers_around
from minijvm.bench.tables import by_experiment, heading, row_name
from minijvm.tools import files

WIDTH, LEFT, RIGHT, TOP = 760, 190, 730, 78
LINE, GAP = 12, 10  # The height of a collector's line, and the space between rows.
COLOURS = dict(zip(COLLECTORS, cycle(PALETTE)))


def write_plots(report: Report | Comparison, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the plots of a comparison; or a file for each experiment that has a figure, named after it."""
    if isinstance(report, Comparison):
        plots = comparison_plots.plots(report)
    else:
        plots = {each[0].experiment: plot(each) for each in by_experiment(report) if _figures(each)}
    for name, text in plots.items():
        files.write(Path(folder, f"{name}.svg"), text.encode())
    return [Path(folder, f"{name}.svg") for name in plots]


class Axis:
    def __init__(self, figures: Sequence[float]) -> None:
        self.ticks = round_numbers_around(min(figures), max(figures))

    def x(self, figure: float) -> float:
        first, last = self.ticks[0], self.ticks[-1]
        figure = max(figure, first)  # A range that starts at zero runs to the edge.
        return round(LEFT + (RIGHT - LEFT) * math.log(figure / first, last / first), 1)


def plot(measured: Sequence[Measurement]) -> str:
    axis = Axis(_figures(measured))
    rows = [(name, list(row)) for name, row in groupby(measured, row_name)]
    bottom = TOP + LINE * len(measured) + GAP * len(rows)
    svg = document(heading(measured), WIDTH, bottom + 30)
    _draw_key(svg, measured)
    for tick in axis.ticks:
        add(svg, "line", x1=axis.x(tick), x2=axis.x(tick), y1=TOP, y2=bottom, stroke=GRID)
        add(svg, "text", f"{tick:g}", x=axis.x(tick), y=bottom + 18, text_anchor="middle")
    y = TOP
    for name, row in rows:
        height = LINE * len(row) + GAP
        add(svg, "text", name, x=LEFT - 10, y=y + height / 2 + 4, text_anchor="end")
        add(svg, "line", x1=LEFT, x2=RIGHT, y1=y + height, y2=y + height, stroke=GRID)
        for index, each in enumerate(row):
            middle = y + GAP / 2 + LINE * (index + 0.5)
            _draw_sample(svg, axis, middle, each.hotspot, COLOURS[each.gc], fill="white")
            _draw_sample(svg, axis, middle, each.ours, COLOURS[each.gc], fill=COLOURS[each.gc])
        y += height
    return as_text(svg)


def _figures(measured: Sequence[Measurement]) -> list[float]:
    """List the figures that have a place on a log scale, which zero has not."""
    samples = [sample for each in measured for sample in (each.ours, each.hotspot) if sample]
    return [figure for sample in samples for figure in sample.figures if figure > 0]


def _draw_key(svg: Element, measured: Sequence[Measurement]) -> None:
    x = 12
    for gc in dict.fromkeys(each.gc for each in measured):
        add(svg, "text", gc, x=x, y=45, fill=COLOURS[gc], font_weight="bold")
        x += 7 * len(gc) + 20
    dots = "● minijvm, ○ HotSpot" if any(each.hotspot for each in measured) else "● minijvm"
    key = f"{dots}: median and range, on a log scale. Less is better."
    add(svg, "text", key, x=RIGHT, y=63, text_anchor="end", fill="#555")


def _draw_sample(svg: Element, axis: Axis, y: float, sample: Sample | None, colour: str, fill: str) -> None:
    if sample is not None and sample.median > 0:
        least, most = axis.x(min(sample.figures)), axis.x(max(sample.figures))
        add(svg, "line", x1=least, x2=most, y1=y, y2=y, stroke=colour)
        add(svg, "circle", cx=axis.x(sample.median), cy=y, r=4, stroke=colour, stroke_width=1.5, fill=fill)
