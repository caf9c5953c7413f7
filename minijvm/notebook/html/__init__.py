"""Draws the API's results as HTML, for a notebook. It needs no IPython, and no script but the viewer's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minijvm.bench.comparison.results import Comparison
from minijvm.labs.model import Grade, Lab
from minijvm.notebook.html import comparisons, grades, inspections, markup, runs, scenes
from minijvm.notebook.html.markup import Html
from minijvm.tools.demo.model import Scene
from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
from minijvm.tools.reports.results import AllocationSite, BarrierCount, HeapExplanation, Pause, Result

_ONE: dict[type, Callable[[Any], Html]] = {
    Result: runs.result,
    HeapExplanation: runs.heap,
    Grade: grades.report,
    Comparison: comparisons.comparison,
}
_SEVERAL: dict[type, Callable[[Any], Html]] = {
    Pause: runs.pauses,
    BarrierCount: runs.barriers,
    AllocationSite: runs.sites,
    Inspection: inspections.stores,
    Listing: inspections.listings,
    Safepoint: inspections.safepoints,
    Layout: inspections.layouts,
    Scene: scenes.steps,
    Lab: grades.catalogue,
}


def as_html(value: object) -> str | None:
    """Draw one of the API's named tuples, or a list of them. Give None for anything else."""
    if type(value) in _ONE:
        return markup.document(_ONE[type(value)](value))
    rows = value if isinstance(value, list) else [value]
    kinds = {type(row) for row in rows}
    if len(kinds) != 1 or not hasattr(kind := kinds.pop(), "_fields"):
        return None
    return markup.document(_SEVERAL[kind](rows) if kind in _SEVERAL else markup.records(rows))
