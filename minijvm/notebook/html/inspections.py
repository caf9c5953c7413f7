"""Draws what `inspect` finds: barriers side by side, listings, root maps and the layouts of objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console

from minijvm.notebook.html.markup import Html, folded, joined, lines, tag
from minijvm.tools.inspection import layouts as layout_words
from minijvm.tools.inspection import roots, view
from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
from minijvm.tools.inspection.styled import Styled

COLUMNS = 118  # What a notebook on a laptop has room for.
MOST_OPEN_LINES = 200
BYTE_WIDTH, MOST_DRAWN_BYTES, ROW_BYTES = 24, 256, 32
_PIECE_COLOURS = {"header": "shape.yellow", "padding": "hollow.free"}


def stores(inspections: Sequence[Inspection]) -> Html:
    """Draw each store with a column for each collector. The shared slow paths are folded away."""
    return joined(
        [_styled(heading), map(_columns, rows)]
        if heading
        else folded(_plain(rows[0][0][0]), map(_columns, rows))
        for heading, rows in view.sections(Console(force_jupyter=False), inspections, COLUMNS)
    )


def _plain(line: Styled) -> str:
    return "".join(text for text, _ in line.pieces)


def _columns(columns: list[list[Styled]]) -> Html:
    titles = tag("tr", (tag("th", _styled(column[:1])) for column in columns))
    cells = tag("tr", (tag("td", _styled(column[1:])) for column in columns))
    return tag("div.frame.whole", tag("table.columns", tag("thead", titles), tag("tbody", cells)))


def _styled(styled: Sequence[Styled]) -> Html:
    """Make a block of lines. The words of a terminal's style are classes of our style sheet."""

    def piece(text: str, style: str) -> object:
        return text if style == "none" else tag(".".join(["span", *style.split()]), text)

    return tag("pre", ([(piece(*each) for each in line.pieces if each[0]), "\n"] for line in styled))


def listings(found: Sequence[Listing]) -> Html:
    """Draw each listing under its name. If they are long, all but the faulty ones are folded away."""
    are_short = len(found) == 1 or sum(len(each.lines) for each in found) <= MOST_OPEN_LINES
    return joined(
        folded(
            [
                _title(each.name, *heading),
                each.error and tag("span.failed.bold", " fails verification"),
            ],
            lines("\n".join(each.lines), "pre.box"),
            is_open=are_short or bool(each.error),
        )
        for each, heading in zip(found, view.headings(found), strict=True)
    ) or tag("p", "There is nothing to list.")


def _title(name: str, *remarks: str) -> Html:
    rest = (f" · {each}" for each in remarks if each)
    return joined(tag("span.bold", name), tag("span.faint", rest))


def safepoints(found: Sequence[Safepoint]) -> Html:
    functions = groupby(found, lambda each: (each.gc, each.function, each.target, each.runs_here))
    return listings(
        [
            Listing(gc, name, list(roots.lines_of(list(own))), target=target, runs_here=runs_here)
            for (gc, name, target, runs_here), own in functions
        ]
    )


def layouts(found: Sequence[Layout]) -> Html:
    return joined(
        [
            tag("h4", _title(each.name, f"--gc {each.gc}")),
            bool(each.pieces) and _picture(each),
            lines("\n".join(layout_words.lines_of(each))),
        ]
        for each in found
    )


def _picture(layout: Layout) -> Html:
    """Draw an object's first bytes to scale, with its references in blue."""
    shown = [piece for piece in layout.pieces if piece.offset < MOST_DRAWN_BYTES]

    def shapes() -> Iterator[Html]:
        for piece in shown:
            row, offset = divmod(piece.offset, ROW_BYTES)
            x, y, width = offset * BYTE_WIDTH, row * 48, min(piece.size, ROW_BYTES - offset) * BYTE_WIDTH
            kind = _PIECE_COLOURS.get(piece.kind, "shape.blue" if piece.is_reference else "shape.green")
            name = piece.name or "[0] ..." * (piece.kind == "elements")
            label = name if len(name) * 7 <= width else name[: width // 7 - 1] + "…"
            yield tag("text.faint", piece.offset, x=x + 1, y=y + 12)
            yield tag(f"rect.{kind}", tag("title", name), x=x + 1, y=y + 16, width=width - 2, height=26, rx=3)
            yield tag("text", label, x=x + width // 2, y=y + 33, text_anchor="middle")

    width, height = ROW_BYTES * BYTE_WIDTH, (shown[-1].offset // ROW_BYTES + 1) * 48
    return tag(
        "svg", shapes(), viewBox=f"0 0 {width} {height}", width=width, role="img", aria_label="Its bytes"
    )
