"""Builds HTML. Every plain string is escaped on its way in, so a user's text stays text."""

from __future__ import annotations

import functools
import html
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from minijvm.tools.reports.places import printable

MOST_ROWS = 200
_NUMBER = re.compile(r"[-+]?[\d,.]+( ?(%|bytes|[KMG]B|m?s))?|\?|")
_BLOCKS = ("div", "p", "h4", "pre", "summary", "tr")


class Html(str):
    """Text that is markup already."""


def joined(*parts: object) -> Html:
    """Join markup, plain values and iterables of these. None, False and empty text leave nothing."""

    def one(part: object) -> str:
        if isinstance(part, Html):
            return part
        if part is None or part is False:
            return ""
        if isinstance(part, Iterable) and not isinstance(part, str):
            return joined(*part)
        return html.escape(str(part).encode(errors="replace").decode())

    return Html("".join(map(one, parts)))


def tag(kind: str, /, *parts: object, **attributes: object) -> Html:
    """Make an element. `kind` is its name and its classes, as in `p.faint`."""
    name, *classes = kind.split(".")
    attributes = {"class": " ".join(classes).strip() or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{joined(f"{value:.1f}" if isinstance(value, float) else str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(*parts)}</{name}>")


def document(body: Html) -> str:
    """Give what a cell shows. MathJax must not take the `$` in the names of two classes for a formula."""
    return tag("div.minijvm.tex2jax_ignore.mathjax_ignore", tag("style", _style()), body)


@functools.cache
def _style() -> Html:
    return Html(" ".join(Path(__file__).with_name("style.css").read_text("utf-8").split()))


def as_text(body: Html) -> str:
    """Give the words of some markup, for a console that cannot show it."""
    text = re.sub(r"(?s)<(svg|iframe)\b.*?</\1>", "", body)
    text = re.sub(rf"</({'|'.join(_BLOCKS)})>", "\n", re.sub("</t[dh]>", "  ", text))
    lines = html.unescape(re.sub("<[^>]*>", "", text)).splitlines()
    return "\n".join(printable(line.rstrip()) for line in lines if line.strip())


def lines(text: str, kind: str = "pre") -> Html:
    return tag(kind, "\n".join(map(printable, text.strip("\n").split("\n")))) if text.strip() else Html()


def folded(summary: object, *parts: object, is_open: bool = False) -> Html:
    return tag("details", tag("summary", summary), *parts, open="" if is_open else None)


def table(grid: Iterable[Sequence[object]]) -> Html:
    """Make a table of a row of headings and further rows. A column of numbers is set to the right."""
    headings, *rows = grid
    shown = rows[:MOST_ROWS]
    kinds = [
        ".number" * all(_NUMBER.fullmatch(str(row[at])) is not None for row in shown)
        for at in range(len(headings))
    ]

    def row(name: str, cells: Sequence[object]) -> Html:
        return tag("tr", (tag(name + kind, cell) for kind, cell in zip(kinds, cells, strict=True)))

    whole = tag("table", tag("thead", row("th", headings)), tag("tbody", (row("td", each) for each in shown)))
    more = len(rows) - len(shown)
    return joined(tag("div.frame", whole), more > 0 and tag("p.faint", f"... and {more:,} more."))


def records(rows: Sequence[Any]) -> Html:
    """Make a table of named tuples of one kind, with a column for each field."""

    def cell(value: object) -> object:
        if isinstance(value, list) and value and hasattr(value[0], "_fields"):
            return folded(len(value), records(value))
        if isinstance(value, float):
            return f"{value:,.3f}"
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    return table([rows[0]._fields, *([*map(cell, row)] for row in rows)])
