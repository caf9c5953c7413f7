"""The run as a whole: its pauses, the cycles and phases that run between them, its stalls, and totals."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

from minijvm.tools.reports.results import Pause, Phase

MOST_PAUSES = 2000  # Besides those that have pictures.
MOST_PHASES = 6000
SUMMED = ("ms", "scanned_cards", "found_roots", "copied_bytes", "promoted_bytes")


def chosen_pauses(pauses: Sequence[Pause], pictured: Collection[int]) -> list[int]:
    """Choose the pauses for the charts, by number.

    Of a long run, those are the pictured and the longest in each stretch.
    """
    stretch = math.ceil(len(pauses) / MOST_PAUSES) or 1
    numbers = range(len(pauses))
    longest = (
        max(numbers[first : first + stretch], key=lambda n: pauses[n].ms) for first in numbers[::stretch]
    )
    return sorted({*longest, *pictured})


def totals(pauses: Sequence[Pause]) -> list[dict[str, Any]]:
    """Add up each kind of pause, whether chosen or not."""
    by_kind: dict[str, list[Pause]] = {}
    for pause in pauses:
        by_kind.setdefault(pause.kind, []).append(pause)
    return [
        {"kind": kind, "name": _name_of(alike)} | _total(alike, Pause._fields)
        for kind, alike in by_kind.items()
    ]


def _name_of(alike: Sequence[Pause]) -> str:
    """Name a kind of pause as the log does, if it has just one title there: "Init Mark" and not "start"."""
    titles = {pause.title.removeprefix("Pause ").partition(" (")[0] for pause in alike}
    is_usual = len(titles) > 1 or alike[0].kind == "mixed" or titles == {alike[0].kind.title()}
    return alike[0].kind if is_usual else titles.pop()


def phase_totals(phases: Sequence[Phase]) -> list[dict[str, Any]]:
    """Add up each phase of each generation, whether chosen or not."""
    by_name: dict[tuple[str, str], list[Phase]] = {}
    for phase in phases:
        by_name.setdefault((phase.generation, phase.name), []).append(phase)
    return [
        {"generation": generation, "name": name} | _total(alike, Phase._fields)
        for (generation, name), alike in by_name.items()
    ]


def _total(alike: Sequence[Pause] | Sequence[Phase], fields: Collection[str]) -> dict[str, float]:
    sums = {name: sum(getattr(each, name) for each in alike) for name in SUMMED if name in fields}
    return {"count": len(alike), "longest_ms": max(each.ms for each in alike)} | sums


def chosen_phases(phases: Sequence[Phase], pictured_ids: Collection[int]) -> list[Phase]:
    """Choose the phases for the timeline. A long run shows those of every nth cycle, and of the pictured."""
    stride = math.ceil(len(phases) / MOST_PHASES) or 1
    ids = {*sorted({phase.id for phase in phases})[::stride], *pictured_ids}
    return [phase for phase in phases if phase.id in ids]


def cycles(pauses: Sequence[Pause]) -> list[dict[str, Any]]:
    """List each cycle with the numbers of its first and last pause. A full collection aborts one."""
    found: list[dict[str, Any]] = []
    for number, pause in enumerate(pauses):
        if pause.kind == "start" or "Concurrent Start" in pause.title:
            name = "Cycle" if pause.kind == "start" else "Marking cycle"
            found.append({"name": name, "first": number, "start_ms": pause.start_ms, "outcome": "unfinished"})
        elif not found or found[-1]["outcome"] != "unfinished":
            continue
        outcome = {"cleanup": "finished", "finish": "finished", "full": "aborted"}.get(
            pause.kind, "unfinished"
        )
        found[-1] |= {"last": number, "end_ms": pause.start_ms + pause.ms, "outcome": outcome}
    return found
