"""How a run went wrong: an exception that nothing caught, a fault that the verifier found, or a crash."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from minijvm.gc.observe.faults import Fault, FaultKind, Moment
from minijvm.tools.reports import results
from minijvm.tools.reports.heap_words import card_state, class_name
from minijvm.tools.viewer.barrier_code import Place
from minijvm.tools.viewer.listing import Listing

MOST_EXCEPTIONS = 3
MOST_REPORT_LINES = 60
WIDEST_LINE = 500

_UNCAUGHT = re.compile(r'(?=Exception in thread ")')
# A message may have several lines. The trace ends at the first line after it that is no part of one.
_TRACE = re.compile(r"(?s).*?\n(?:\t[^\n]*\n|Caused by: .*?\n(?=\t))+")
_OWN_FRAME = re.compile(r"(?m)^\tat (?!java\.base/)(\S+)\.[^.\s]+\((.+):(\d+)\)$")


class Notice(NamedTuple):
    """What the top of the page says."""

    headline: str
    place: Place | None
    report: str
    is_fault: bool = False


def of_fault(fault: results.Fault, listing: Listing) -> Notice:
    place = listing.keep((fault.file, fault.line)) if fault.file and fault.line else None
    headline = fault.report.partition("\n")[0].partition("error: ")[2]
    return Notice(f"The verifier ended the run: {headline}", place, fault.report, is_fault=True)


def of_crash(report: str) -> Notice:
    return Notice(report.partition("\n")[0], None, report)


def of_errors(errors: str, status: int, listing: Listing) -> Iterator[Notice]:
    """Give the last uncaught exceptions in a run's standard error, or else a failed run's last words."""
    traces = [found[0] if (found := _TRACE.match(part)) else part for part in _UNCAUGHT.split(errors)[1:]]
    if len(traces) > MOST_EXCEPTIONS:
        yield Notice(f"At least {len(traces):,} threads threw. The last {MOST_EXCEPTIONS} follow.", None, "")
    for trace in traces[-MOST_EXCEPTIONS:]:
        frame = _OWN_FRAME.search(trace)
        place = listing.find(frame[1], frame[2], int(frame[3])) if frame else None
        lines = _lines(trace)
        rest = len(lines) - MOST_REPORT_LINES
        cut = [f"… and {rest:,} more lines, which the run wrote to standard error"] * (rest > 0)
        yield Notice(lines[0], place, "\n".join(lines[:MOST_REPORT_LINES] + cut))
    if status != 0 and not traces and (lines := _lines(errors)):
        cut = ["… (only the last lines of standard error are kept)"] * (len(lines) > MOST_REPORT_LINES)
        headline = f"The run ended with status {status}. Its standard error ends: {lines[-1]}"
        yield Notice(headline, None, "\n".join(cut + lines[-MOST_REPORT_LINES:]))


def _lines(text: str) -> list[str]:
    return [line[:WIDEST_LINE] + "…" * (len(line) > WIDEST_LINE) for line in text.strip().splitlines()]


def fault_marks(fault: Fault, explained: results.Fault) -> dict[str, Any]:
    """Say what the fault's own step marks. The heap is still as the verifier saw it."""
    has_holder = not fault.holder.is_null() and fault.kind != FaultKind.BAD_HEADER
    has_card = not fault.card.is_null() and fault.kind != FaultKind.STALE_LOAD
    moment = f"{Moment(fault.moment).name.lower()} GC({fault.collection}) {fault.title}"
    return {
        "moment": "while the program ran" if fault.moment == Moment.RUNNING else moment,
        "holder": int(fault.holder.address),
        "holder_name": class_name(fault.holder) if has_holder else None,
        "slot": int(fault.slot),
        "slot_name": explained.slot_name,
        "card_state": card_state(fault.card_value) if has_card else None,
        "target": int(fault.target.address) if fault.target.is_in_heap() else 0,
        "target_name": class_name(fault.target) if fault.has_whole_objects() else None,
        "is_lost": fault.would_lose_target(),
        "lesson": " ".join(explained.report.rpartition("\n\n")[2].split()),
    }
