"""Draws a run: its output, its pauses, what it has counted, and the viewer's page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from minijvm.notebook.html import timeline
from minijvm.notebook.html.markup import Html, folded, joined, lines, records, table, tag
from minijvm.notebook.streams import MAX_SHOWN_BYTES
from minijvm.tools.heap import wording
from minijvm.tools.heap.wording import amount
from minijvm.tools.messages import counted
from minijvm.tools.reports import allocations, barrier_counts
from minijvm.tools.reports.results import AllocationSite, BarrierCount, HeapExplanation, Pause, Result


def result(run: Result) -> Html:
    errors = _output(run.stderr, "pre.errors")
    if run.status == 0 and errors and (run.barriers or run.allocations or run.heap):  # It repeats the tables.
        errors = folded("Standard error", errors)
    return joined(_output(run.stdout, "pre"), errors, findings(run))


def _output(text: str, kind: str) -> Html:
    more = len(text) - MAX_SHOWN_BYTES
    return joined(
        lines(text[:MAX_SHOWN_BYTES], kind), more > 0 and tag("p.faint", f"... and {more:,} more characters.")
    )


def findings(run: Result, has_counted: bool = False, with_tables: bool = True) -> Html:
    """Draw all of a result but its output."""
    tables = joined(
        (has_counted or bool(run.barriers)) and [tag("h4", "Barriers"), barriers(run.barriers)],
        bool(run.allocations) and [tag("h4", "Allocations"), sites(run.allocations, bool(run.pauses))],
        run.heap and heap(run.heap),
    )
    picture = viewer(Path(run.page)) if run.page else _collections(run)
    return joined(_summary(run), picture, with_tables and tables)


def _summary(run: Result) -> Html:
    facts = [run.gc, f"{run.run_ms:,.1f} ms", counted(len(run.pauses), "pause")]
    if run.pauses:
        lengths = [pause.ms for pause in run.pauses]
        facts[-1] += f", {sum(lengths):,.2f} ms in all, the longest {max(lengths):,.2f} ms"
    status = tag("span.failed.bold" if run.status else "span.faint", f"Exit status {run.status}")
    return tag("p", status, tag("span.faint", (f" · {fact}" for fact in facts)))


def _collections(run: Result) -> Html:
    return joined(
        len(run.pauses) > 1 and timeline.chart(run.pauses),
        bool(run.pauses) and folded("Pauses", _pause_table(run.pauses)),
        bool(run.phases) and folded("Concurrent phases", records(run.phases)),
        bool(run.stalls) and folded("Stalls", records(run.stalls)),
    )


def pauses(found: Sequence[Pause]) -> Html:
    return joined(len(found) > 1 and timeline.chart(found), _pause_table(found))


def _pause_table(found: Sequence[Pause]) -> Html:
    headings = (
        "GC",
        "pause",
        "cause",
        "at ms",
        "ms",
        "before",
        "after",
        "cards",
        "roots",
        "copied",
        "promoted",
    )
    rows = (
        (
            *(it.id, it.title or it.kind, it.cause, f"{it.start_ms:,.1f}", f"{it.ms:,.3f}"),
            *(amount(it.used_before), amount(it.used_after), f"{it.scanned_cards:,}", f"{it.found_roots:,}"),
            *(amount(it.copied_bytes), amount(it.promoted_bytes)),
        )
        for it in found
    )
    return table([headings, *rows])


def barriers(counts: Sequence[BarrierCount]) -> Html:
    """Draw the counts of the program's lines. Those of the library are folded away."""
    own, library = ([each for each in counts if each.in_library == wanted] for wanted in (False, True))
    return joined(
        map(table, barrier_counts.grids(own)) if own else tag("p", barrier_counts.NONE_RAN),
        bool(library) and folded("In the library", map(table, barrier_counts.grids(library))),
    )


def sites(found: Sequence[AllocationSite], has_collected: bool = True) -> Html:
    remarks = (tag("p.faint", each) for each in allocations.remarks(found, has_collected))
    return joined(table(allocations.grid(found)), remarks)


def heap(explanation: HeapExplanation) -> Html:
    return joined(
        tag("h4", "T", wording.occasion(explanation)[1:]),
        tag("p", wording.contents(explanation)),
        table(wording.grid(explanation)),
        lines("\n".join(wording.retention(explanation))),
    )


def viewer(page: Path) -> Html:
    """Put the viewer's page into a frame, whose scripts can reach neither the notebook nor its server."""
    try:
        text = page.read_text("utf-8", errors="replace") if page.is_file() else ""
    except OSError:
        text = ""
    return tag("iframe", sandbox="allow-scripts", title="Heap viewer", srcdoc=text) if text else Html()
