"""Draws a run's pauses on one time axis: the heap in use above, and the length of each below."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from minijvm.bench.svg import round_numbers_around
from minijvm.notebook.html.markup import Html, joined, tag
from minijvm.tools.reports.results import Pause

WIDTH, LEFT, RIGHT = 760, 64, 744
HEAP_TOP, HEAP_BOTTOM, PAUSE_TOP, PAUSE_BOTTOM = 24, 104, 136, 186
_COLOURS = {"young": "green", "mixed": "yellow", "full": "red", "remark": "blue", "cleanup": "cyan"}
_UNITS = (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10))


def chart(pauses: Sequence[Pause]) -> Html:
    end_ms = max(pause.start_ms + pause.ms for pause in pauses) or 1
    most_bytes = max(max(pause.used_before, pause.used_after, 1) for pause in pauses)
    unit, unit_bytes = next((each for each in _UNITS if most_bytes >= each[1]), _UNITS[-1])
    top_units, top_ms = _round_up(most_bytes / unit_bytes), _round_up(max(pause.ms for pause in pauses))

    def x(ms: float) -> float:
        return LEFT + (RIGHT - LEFT) * ms / end_ms

    # Of the pauses that share a pixel, only the longest is drawn.
    shown = [max(alike, key=lambda it: it.ms) for _, alike in groupby(pauses, lambda it: int(x(it.start_ms)))]
    points = " ".join(
        f"{x(ms):.1f},{HEAP_BOTTOM - (HEAP_BOTTOM - HEAP_TOP) * used / unit_bytes / top_units:.1f}"
        for it in shown
        for ms, used in _corners(it)
    )

    def bar(pause: Pause) -> Html:
        height = max((PAUSE_BOTTOM - PAUSE_TOP) * pause.ms / top_ms, 2.0)
        about = tag("title", f"GC({pause.id}) {pause.title or pause.kind}: {pause.ms:.3f} ms")
        place = {
            "x": x(pause.start_ms + pause.ms) - 2,
            "y": PAUSE_BOTTOM - height,
            "width": 4,
            "height": height,
        }
        return tag(f"rect.{_colour(pause.kind)}", about, **place)

    kinds = dict.fromkeys(pause.kind for pause in shown)
    key = [tag(f"tspan.{_colour(kind)}", f"■ {kind}", dx=12) for kind in kinds]
    step = _round_up(end_ms / 8)
    ticks = (step * number for number in range(int(end_ms / step) + 1))
    height = PAUSE_BOTTOM + 22
    return tag(
        "svg",
        _panel("Heap in use", HEAP_TOP, HEAP_BOTTOM, f"{top_units:g} {unit}"),
        tag("polyline.line.blue", points=f"{LEFT},{HEAP_BOTTOM} {points}", stroke_width=1.5),
        _panel(joined("Pauses", key), PAUSE_TOP, PAUSE_BOTTOM, f"{top_ms:g} ms"),
        map(bar, shown),
        (tag("text.faint", f"{ms:g} ms", x=x(ms), y=height - 6, text_anchor="middle") for ms in ticks),
        viewBox=f"0 0 {WIDTH + 16} {height}",
        width=WIDTH + 16,
        role="img",
        aria_label="The heap in use, and the length of each pause",
    )


def _corners(pause: Pause) -> list[tuple[float, int]]:
    end_ms = pause.start_ms + pause.ms
    return [(pause.start_ms, pause.used_before), (end_ms, pause.used_before), (end_ms, pause.used_after)]


def _panel(title: str, top: int, bottom: int, greatest: str) -> Iterator[Html]:
    yield tag("text", title, x=LEFT, y=top - 8)
    for y, label in ((top, greatest), (bottom, "0")):
        yield tag("path.line.rule", d=f"M{LEFT} {y}H{RIGHT}")
        yield tag("text.faint", label, x=LEFT - 6, y=y + 4, text_anchor="end")


def _colour(kind: str) -> str:
    return _COLOURS.get(kind, "magenta")


def _round_up(value: float) -> float:
    value = max(value, 0.001)
    return round_numbers_around(value, value)[-1]
