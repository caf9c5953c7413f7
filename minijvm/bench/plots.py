"""Draws each experiment as an SVG dot plot. The axis is logarithmic, so equal ratios are equal gaps."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from itertools import cycle, groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from minijvm.bench.namesakes import COLLECTORS
from minijvm.bench.results import Measurement, Report, Sample
from minijvm.bench.tables import by_experiment, heading, row_name
from minijvm.tools import files

WIDTH, LEFT, RIGHT, TOP = 760, 190, 730, 78
LINE, GAP = 12, 10  # The height of a collector's line, and the space between rows.
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ("#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#999999", "#000000")
COLOURS = dict(zip(COLLECTORS, cycle(_PALETTE)))


def write_plots(report: Report, folder: str | os.PathLike[str]) -> list[Path]:
    """Write a file for each experiment that has a figure, named after the experiment."""
    paths = []
    for measured in by_experiment(report):
        if _figures(measured):
            paths.append(Path(folder, f"{measured[0].experiment}.svg"))
            files.write(paths[-1], plot(measured).encode())
    return paths


class Axis:
    def __init__(self, figures: Sequence[float]) -> None:
        low, high = min(figures), max(figures)
        powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
        round_numbers = [step * 10.0**power for power in powers for step in (1, 2, 5)]
        first = max(each for each in round_numbers if each < low)
        last = min(each for each in round_numbers if each > high)
        self.ticks = [each for each in round_numbers if first <= each <= last]

    def x(self, figure: float) -> float:
        first, last = self.ticks[0], self.ticks[-1]
        figure = max(figure, first)  # A range that starts at zero runs to the edge.
        return round(LEFT + (RIGHT - LEFT) * math.log(figure / first, last / first), 1)


def plot(measured: Sequence[Measurement]) -> str:
    axis = Axis(_figures(measured))
    rows = [(name, list(row)) for name, row in groupby(measured, row_name)]
    bottom = TOP + LINE * len(measured) + GAP * len(rows)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {bottom + 30}")
    svg.attrib |= {"width": str(WIDTH), "font-family": "sans-serif", "font-size": "12"}
    _add(svg, "title", heading(measured))
    _add(svg, "rect", width="100%", height="100%", fill="white")
    _add(svg, "text", heading(measured), x=12, y=22, font_size=15, font_weight="bold")
    _draw_key(svg, measured)
    for tick in axis.ticks:
        _add(svg, "line", x1=axis.x(tick), x2=axis.x(tick), y1=TOP, y2=bottom, stroke="#e4e4e4")
        _add(svg, "text", f"{tick:g}", x=axis.x(tick), y=bottom + 18, text_anchor="middle")
    y = TOP
    for name, row in rows:
        height = LINE * len(row) + GAP
        _add(svg, "text", name, x=LEFT - 10, y=y + height / 2 + 4, text_anchor="end")
        _add(svg, "line", x1=LEFT, x2=RIGHT, y1=y + height, y2=y + height, stroke="#e4e4e4")
        for index, each in enumerate(row):
            middle = y + GAP / 2 + LINE * (index + 0.5)
            _draw_sample(svg, axis, middle, each.hotspot, COLOURS[each.gc], fill="white")
            _draw_sample(svg, axis, middle, each.ours, COLOURS[each.gc], fill=COLOURS[each.gc])
        y += height
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def _figures(measured: Sequence[Measurement]) -> list[float]:
    """List the figures that have a place on a log scale, which zero has not."""
    samples = [sample for each in measured for sample in (each.ours, each.hotspot) if sample]
    return [figure for sample in samples for figure in sample.figures if figure > 0]


def _draw_key(svg: Element, measured: Sequence[Measurement]) -> None:
    x = 12
    for gc in dict.fromkeys(each.gc for each in measured):
        _add(svg, "text", gc, x=x, y=45, fill=COLOURS[gc], font_weight="bold")
        x += 7 * len(gc) + 20
    dots = "● minijvm, ○ HotSpot" if any(each.hotspot for each in measured) else "● minijvm"
    key = f"{dots}: median and range, on a log scale. Less is better."
    _add(svg, "text", key, x=RIGHT, y=63, text_anchor="end", fill="#555")


def _draw_sample(svg: Element, axis: Axis, y: float, sample: Sample | None, colour: str, fill: str) -> None:
    if sample is not None and sample.median > 0:
        least, most = axis.x(min(sample.figures)), axis.x(max(sample.figures))
        _add(svg, "line", x1=least, x2=most, y1=y, y2=y, stroke=colour)
        _add(svg, "circle", cx=axis.x(sample.median), cy=y, r=4, stroke=colour, stroke_width=1.5, fill=fill)


def _add(svg: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(svg, tag, named).text = text
