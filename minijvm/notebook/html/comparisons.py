"""Draws a comparison of collectors: its tables, and its plots."""

from __future__ import annotations

from base64 import b64encode

from minijvm.bench.comparison import plots, tables
from minijvm.bench.comparison.results import Comparison
from minijvm.notebook.html.markup import Html, joined, table, tag


def comparison(found: Comparison) -> Html:
    return joined(
        tag("p", " ".join(tables.setting(found))),
        ([tag("h4", title), table(grid)] for title, grid in tables.grids(found)),
        (tag("p", remark) for remark in tables.remarks(found)),
        (
            tag(
                "div",
                tag("img", alt=name, src=f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"),
            )
            for name, svg in plots.plots(found).items()
        ),
    )
