"""Draws a comparison as SVG: time against heap size, a histogram of pauses, and mutator utilisation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, groupby, pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from minijvm.bench import svg
from minijvm.bench.comparison.results import OURS, Comparison, Figures
from minijvm.bench.comparison.tables import command_of, heap_of, name_of
from minijvm.bench.results import Sample
from minijvm.bench.svg import add

PANEL_WIDTH, PANEL_HEIGHT, STRIP_HEIGHT = 360, 240, 56
LEFT, GAP, TOP = 56, 64, 84
LINE = 18  # The height of a line of the key.
LETTER = 7  # About the width of one.
FAINT = "#555"
SHORTEST_SECONDS = 0.0001  # A logarithmic axis has no place for zero.


def plots(comparison: Comparison) -> dict[str, str]:
    """Give the text of each plot that has something to show, by its name."""
    painter = Painter(comparison)
    drawn = {"time": painter.time(), "utilisation": painter.utilisation()} if painter.ended else {}
    if any(each.pause_histogram for each in painter.ended):
        drawn["pauses"] = painter.pauses()
    return {name: svg.as_text(page) for name, page in drawn.items()}


class Scale(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    is_log: bool = False

    def share(self, value: float) -> float:
        """Say how far along the axis a value lies, from 0 to 1."""
        if self.is_log:
            return math.log(max(value / self.low, 1), self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def decades(low: float, high: float) -> Scale:
    first = math.floor(math.log10(low))
    powers = [10.0**power for power in range(first, max(math.ceil(math.log10(high)), first + 1) + 1)]
    return Scale(powers[0], powers[-1], {each: f"{each:,g}" for each in powers}, is_log=True)


def around(values: Sequence[float]) -> Scale:
    ticks = svg.round_numbers_around(min(values), max(values))
    return Scale(ticks[0], ticks[-1], {each: f"{each:,g}" for each in ticks}, is_log=True)


class Panel:
    """A pair of axes on a page."""

    def __init__(self, page: Element, left: float, top: float, height: float, x: Scale, y: Scale) -> None:
        self.page, self.left, self.top, self.bottom = page, left, top, top + height
        self.x_scale, self.y_scale = x, y
        for tick in x.ticks:
            add(page, "line", x1=self.x(tick), x2=self.x(tick), y1=top, y2=self.bottom, stroke=svg.GRID)
        for tick, text in y.ticks.items():
            add(
                page,
                "line",
                x1=left,
                x2=left + PANEL_WIDTH,
                y1=self.y(tick),
                y2=self.y(tick),
                stroke=svg.GRID,
            )
            add(page, "text", text, x=left - 6, y=self.y(tick) + 4, text_anchor="end", font_size=11)
        add(page, "line", x1=left, x2=left + PANEL_WIDTH, y1=self.bottom, y2=self.bottom, stroke=FAINT)

    def x(self, value: float) -> float:
        return round(self.left + PANEL_WIDTH * self.x_scale.share(value), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - (self.bottom - self.top) * self.y_scale.share(value), 1)

    def heading(self, text: str) -> None:
        add(self.page, "text", text, x=self.left, y=self.top - 12, font_weight="bold")

    def label_x(self, text: str) -> None:
        for tick, label in self.x_scale.ticks.items():
            add(self.page, "text", label, x=self.x(tick), y=self.bottom + 16, text_anchor="middle")
        middle = self.left + PANEL_WIDTH / 2
        add(self.page, "text", text, x=middle, y=self.bottom + 34, text_anchor="middle", fill=FAINT)

    def remark(self, text: str) -> None:
        right = self.left + PANEL_WIDTH - 4
        add(self.page, "text", text, x=right, y=self.top + 13, text_anchor="end", fill=FAINT)


class Painter:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.ended = [each for each in comparison.figures if each.seconds]
        self.by_heap = {heap: list(group) for heap, group in groupby(comparison.figures, heap_of)}
        self.collectors = list(dict.fromkeys(each.gc for each in comparison.figures))
        self.colours = dict(zip(self.collectors, cycle(svg.PALETTE)))
        self.series: dict[str, list[Figures]] = {}
        for each in comparison.figures:
            self.series.setdefault(name_of(each), []).append(each)

    def page(self, title: str, about: str, columns: int, height: float, left: float = LEFT) -> Element:
        width = left + max(columns, 2) * (PANEL_WIDTH + GAP) - GAP + 24
        page = svg.document(f"{title}: {_shortened(command_of(self.comparison))}", width, height)
        add(page, "text", about, x=12, y=42, fill=FAINT)
        return page

    def stroke(self, each: Figures) -> dict[str, object]:
        """Give a collector's line: HotSpot's has the colour of its namesake, and is dashed."""
        dashes = {} if each.vm == OURS else {"stroke_dasharray": "5 4"}
        return {"stroke": self.colours[each.gc], "stroke_width": 2 if each.vm == OURS else 1.3, **dashes}

    def key(self, page: Element, top: float, needs_stalls: bool = False) -> None:
        """Name each line, and the heaps in which it has no figure."""
        for index, (name, series) in enumerate(self.series.items()):
            y = top + LINE * index
            add(page, "line", x1=LEFT, x2=LEFT + 32, y1=y - 4, y2=y - 4, **self.stroke(series[0]))
            is_flattered = needs_stalls and any(each.seconds and not each.stalled_ms for each in series)
            remarks = [*_troubles(series), *["pauses only, since its log has no stalls"] * is_flattered]
            add(page, "text", "; ".join([name, *remarks]), x=LEFT + 40, y=y)

    def time(self) -> Element:
        about = (
            "Medians and ranges, on logarithmic axes. Less is better. A dotted line is epsilon with no limit."
        )
        key_top = TOP + PANEL_HEIGHT + 60
        page = self.page("Time against heap size", about, 2, key_top + LINE * len(self.series))
        sizes: dict[float, str] = {group[0].heap_bytes or 1: heap for heap, group in self.by_heap.items()}
        margin = max(max(sizes) / min(sizes), 2) ** 0.15
        x = Scale(min(sizes) / margin, max(sizes) * margin, sizes, is_log=True)
        readings: dict[str, Callable[[Figures], Sample | None]] = {
            "Time (s)": lambda each: each.seconds,
            "CPU time (s)": lambda each: each.cpu_seconds,
        }
        all = [*self.ended, *self.comparison.baselines]
        samples = filter(None, (read(each) for read in readings.values() for each in all))
        y = around([max(figure, SHORTEST_SECONDS) for sample in samples for figure in sample.figures])
        for column, (heading, read) in enumerate(readings.items()):
            panel = Panel(page, LEFT + column * (PANEL_WIDTH + GAP), TOP, PANEL_HEIGHT, x, y)
            panel.heading(heading)
            panel.label_x("Heap")
            for each in self.comparison.baselines:
                if sample := read(each):
                    _draw_baseline(panel, panel.y(sample.median), each)
            for index, series in enumerate(self.series.values()):
                # Each is moved aside a little, so that the ranges do not hide each other.
                self._draw_times(panel, series, read, aside=3 * (index - (len(self.series) - 1) / 2))
        self.key(page, key_top)
        return page

    def _draw_times(
        self, panel: Panel, series: Sequence[Figures], read: Callable[[Figures], Sample | None], aside: float
    ) -> None:
        page, colour = panel.page, self.colours[series[0].gc]
        points = [(panel.x(each.heap_bytes or 1) + aside, read(each)) for each in series]
        for (x1, first), (x2, second) in pairwise(points):
            if first and second:
                y1, y2 = panel.y(first.median), panel.y(second.median)
                add(page, "line", x1=x1, x2=x2, y1=y1, y2=y2, **self.stroke(series[0]))
        for x, sample in points:
            if sample:
                low, high = panel.y(min(sample.figures)), panel.y(max(sample.figures))
                add(page, "line", x1=x, x2=x, y1=low, y2=high, stroke=colour)
                fill = colour if series[0].vm == OURS else "white"
                add(page, "circle", cx=x, cy=panel.y(sample.median), r=3.5, stroke=colour, fill=fill)

    def utilisation(self) -> Element:
        about = "The least share of any window that pauses and stalls left to the program. More is better."
        row_height = PANEL_HEIGHT + 84
        key_top = TOP + row_height * math.ceil(len(self.by_heap) / 2) - 24
        page = self.page("Minimum mutator utilisation", about, 2, key_top + LINE * len(self.series))
        windows = [window for each in self.ended for window, _ in each.utilisation]
        useful = [window for each in self.ended for window, share in each.utilisation if share > 0]
        x = decades(max(min(useful, default=0) / 2, min(windows)), max(windows))
        y = Scale(0, 1, {step / 4: f"{step / 4:.0%}" for step in range(5)})
        for index, (heap, group) in enumerate(self.by_heap.items()):
            row, column = divmod(index, 2)
            panel = Panel(
                page, LEFT + column * (PANEL_WIDTH + GAP), TOP + row * row_height, PANEL_HEIGHT, x, y
            )
            panel.heading(f"Heap: {heap}")
            panel.label_x("Window (ms)")
            for each in group:
                points = " ".join(f"{panel.x(window)},{panel.y(share)}" for window, share in each.utilisation)
                add(page, "polyline", points=points, fill="none", **self.stroke(each))
        self.key(page, key_top, needs_stalls=True)
        return page

    def pauses(self) -> Element:
        runs = f"in {self.comparison.runs} runs" if self.comparison.runs > 1 else "in the run"
        about = f"How many pauses of each length there were {runs}. Both axes are logarithmic."
        left = LEFT + LETTER * max(map(len, self.series))
        height = TOP + (STRIP_HEIGHT + 14) * len(self.series) + 36
        page = self.page("Pauses", about, len(self.by_heap), height, left)
        bins = [each for figures in self.ended for each in figures.pause_histogram]
        x = decades(min(each.from_ms for each in bins), max(each.to_ms for each in bins))
        most = max(decades(1, max(each.pauses for each in bins)).high, 10)
        y = Scale(most**-0.15, most, {1: "1", most: f"{most:,.0f}"}, is_log=True)  # One pause must show too.
        for row, (name, series) in enumerate(self.series.items()):
            top = TOP + (STRIP_HEIGHT + 14) * row
            add(page, "text", name, x=12, y=top + STRIP_HEIGHT / 2 + 4)
            for column, each in enumerate(series):
                panel = Panel(page, left + column * (PANEL_WIDTH + GAP), top, STRIP_HEIGHT, x, y)
                self._draw_bins(panel, each)
                if row == 0:
                    panel.heading(f"Heap: {heap_of(each)}")
                if row == len(self.series) - 1:
                    panel.label_x("Pause (ms)")
        return page

    def _draw_bins(self, panel: Panel, each: Figures) -> None:
        colour = self.colours[each.gc]
        for from_ms, to_ms, count in each.pause_histogram:
            left, top = panel.x(from_ms), panel.y(count)
            size = {"width": round(panel.x(to_ms) - left - 2, 1), "height": round(panel.bottom - top, 1)}
            fill = colour if each.vm == OURS else "white"
            add(panel.page, "rect", x=left + 1, y=top, **size, stroke=colour, fill=fill)
        if not each.pause_histogram:
            panel.remark("no pause" if each.seconds else each.ending)


def _draw_baseline(panel: Panel, y: float, each: Figures) -> None:
    right = panel.left + PANEL_WIDTH
    add(panel.page, "line", x1=panel.left, x2=right, y1=y, y2=y, stroke=FAINT, stroke_dasharray="1 3")
    x = panel.left + PANEL_WIDTH * (0.3 if each.vm == OURS else 0.68)
    add(panel.page, "text", name_of(each), x=x, y=y - 3, text_anchor="middle", fill=FAINT, font_size=10)


def _troubles(series: Sequence[Figures]) -> Iterator[str]:
    def trouble(each: Figures) -> str:
        return "other output" if each.other_output else each.ending

    for text in dict.fromkeys(map(trouble, series)):
        if text != "ok":
            yield f"{text} in {', '.join(heap_of(each) for each in series if trouble(each) == text)}"


def _shortened(text: str, most: int = 60) -> str:
    """Keep the end of a long command, since the program's folder says the least."""
    return text if len(text) <= most else f"…{text[-most:]}"
