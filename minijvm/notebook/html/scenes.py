"""Draws a demo: for each step its story, its code, a picture of the heap, and the facts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from minijvm.notebook.html.markup import Html, joined, lines, table, tag
from minijvm.tools.demo import facts
from minijvm.tools.demo.model import Object, Scene
from minijvm.tools.demo.scripts import Script
from minijvm.tools.demo.view import CARD_BYTES, CARDS_PER_ROW, card_label, drawn_end

ROW_BYTES = CARDS_PER_ROW * CARD_BYTES
WIDTH, ROW_HEIGHT = 800, 104
# From the top of a row: the spaces' names, the objects, and then the cards or regions.
OBJECT_TOP, OBJECT_HEIGHT, CARD_TOP, CARD_HEIGHT = 42, 28, 76, 20
_LEGEND = "A dashed node is unreachable, ▼ marks a root, and grey is the VM's own objects. "
_CARDS_LEGEND = "Under them are the cards; no collection reads a state in parentheses."
_REGIONS_LEGEND = "Purple is a forwarded original, <a>, or a copy that is not published, {A}."


def catalogue(scripts: Sequence[Script]) -> Html:
    rows = ((it.number, it.name, it.header["title"], ", ".join(it.collectors)) for it in scripts)
    return joined(
        table([("", "demo", "shows", "--gc"), *rows]), tag("p.faint", "Play one with %minijvm demo NAME.")
    )


def steps(scenes: Sequence[Scene], collector: str | None = None, title: str = "") -> Html:
    parts = [
        title and tag("h4", title),
        tag("p.faint", _LEGEND, _CARDS_LEGEND if scenes[0].cards else _REGIONS_LEGEND),
    ]
    for index, scene in enumerate(scenes):
        changes = facts.changes(scenes[index - 1], scene) if index else ()
        rows = (
            tag("tr", tag("td.faint", label), tag("td.red.bold" if facts.FREED in fact else "td", fact))
            for label, fact in [*changes, *facts.state(scene, collector)]
        )
        parts += [
            tag("h4", f"Step {index + 1} of {len(scenes)}") if len(scenes) > 1 else "",
            tag("p", scene.narration),
            lines("\n".join(scene.code), "pre.box"),
            _Picture(scene, drawn_end(scenes)).svg(),
            tag("table.bare", tag("tbody", rows)),
        ]
    return joined(parts)


class _Picture:
    """The heap in rows of eight cards, to scale."""

    def __init__(self, scene: Scene, end: int) -> None:
        self._scene, self._bottom = scene, scene.areas[0].start
        self._rows = math.ceil((end - self._bottom) / ROW_BYTES)
        self._end = self._bottom + self._rows * ROW_BYTES

    def svg(self) -> Html:
        return tag(
            "svg",
            self._areas(),
            self._cards(),
            self._objects(),
            map(self._root, self._scene.roots),
            (self._arrow(it) for it in self._scene.nodes().values() if it.next),
            viewBox=f"-1 0 {WIDTH + 2} {self._rows * ROW_HEIGHT}",
            width=WIDTH + 2,
            role="img",
            aria_label="The heap",
        )

    def _place(self, address: int) -> tuple[float, int]:
        """Give an address's x, and the top of its row."""
        row, offset = divmod(address - self._bottom, ROW_BYTES)
        return offset * WIDTH / ROW_BYTES, row * ROW_HEIGHT

    def _box(self, kind: str, start: int, size: int, top: int, height: int, *label: object) -> Html:
        """Draw some bytes, with a label in their middle. What does not fit the row goes on in the next."""
        if size <= 0 or start >= self._end:
            return Html()
        here = min(size, ROW_BYTES - (start - self._bottom) % ROW_BYTES)
        (x, y), width = self._place(start), here * WIDTH / ROW_BYTES
        middle = {"x": x + width / 2, "y": y + top + height / 2 + 4, "text_anchor": "middle"}
        return joined(
            tag(f"rect.{kind}", x=x + 1, y=y + top, width=max(width - 2, 1.0), height=height, rx=3),
            any(label) and tag("text", *label, **middle),
            self._box(kind, start + here, size - here, top, height),
        )

    def _areas(self) -> Iterator[Html]:
        for area in self._scene.areas:
            yield self._box(f"area.{area.name}", area.start, area.end - area.start, 2, CARD_TOP - 4)
            if area.start < self._end and area.name != "heap":
                x, y = self._place(area.start)
                yield tag(f"text.{area.name}", area.name, x=x + 6, y=y + 16)

    def _cards(self) -> Iterator[Html]:
        """Draw the cards, or the regions of a collector that has no cards."""
        scene = self._scene
        strips = [
            (self._bottom + number * CARD_BYTES, CARD_BYTES, card_label(scene, number))
            for number in range(len(scene.cards))
        ] or [(area.start, area.end - area.start, area.relocation.upper()) for area in scene.areas]
        for number, (start, size, label) in enumerate(strips):
            kind = {"DIRTY": "shape.red", "CHOSEN": "shape.red", "EMPTIED": "shape.yellow"}.get(label)
            state = tag("tspan.bold" if kind else "tspan.faint" if "(" in label else "tspan", label, dx=6)
            label = joined(tag("tspan.faint", number), state)
            yield self._box(kind or "line.rule", start, size, CARD_TOP, CARD_HEIGHT, label)

    def _objects(self) -> Iterator[Html]:
        scene = self._scene
        for it in scene.objects:
            if it.name is None:
                yield self._object(it, "shape.rule", "")
            elif it.is_reachable:
                yield self._object(it, f"shape.{it.space}", tag("tspan.bold", it.name))
            else:
                yield self._object(it, "hollow.free", tag("tspan.faint", it.name))
        for it in scene.originals:
            yield self._object(it, "hollow.magenta", it.name and f"<{it.name.lower()}>")
        for it in scene.unpublished:
            yield self._object(it, "shape.magenta", it.name and f"{{{it.name}}}")

    def _object(self, it: Object, kind: str, label: object) -> Html:
        return self._box(kind, it.address, it.size, OBJECT_TOP, OBJECT_HEIGHT, label)

    def _root(self, address: int) -> Html:
        x, y = self._place(address)
        return tag("path", tag("title", "a root"), d=f"M{x + 4:.1f} {y + OBJECT_TOP - 9}h10l-5 8z")

    def _arrow(self, it: Object) -> Html:
        """Draw a node's reference. It is red if it leads to freed memory."""
        scene = self._scene
        (x0, top0), (x1, top1) = (
            self._place(it.address + it.size * 3 // 4),
            self._place(it.next + it.size // 2),
        )
        y0, y1 = top0 + OBJECT_TOP + OBJECT_HEIGHT // 2, top1 + OBJECT_TOP
        way = -1 if top1 < top0 else 1  # The tip points up, or down.
        if top1 == top0:
            curve = f"C{x0:.1f} {y0 - 44} {x1:.1f} {y1 - 36} {x1:.1f} {y1 - 6}"
        elif top1 > top0:  # It goes straight through the cards, so that their words can be read.
            below = top0 + CARD_TOP + CARD_HEIGHT
            curve = f"V{below}C{x0:.1f} {below + 30} {x1:.1f} {y1 - 40} {x1:.1f} {y1 - 6}"
        else:
            below, y1 = top1 + CARD_TOP + CARD_HEIGHT, y1 + OBJECT_HEIGHT
            curve = f"C{x0:.1f} {y0 - 50} {x1:.1f} {below + 30} {x1:.1f} {below}V{y1 + 6}"
        is_lost = scene.name_at(it.next if scene.cards else it.next_now) is None
        return tag(
            "g" + ".red" * is_lost + ".faint" * (not it.is_reachable),
            tag("circle", cx=x0, cy=y0, r=2.5),
            tag("path.line", d=f"M{x0:.1f} {y0}{curve}", stroke_width=1.3),
            tag("path", d=f"M{x1:.1f} {y1}l-4 {-8 * way}h8z"),
        )
