"""`--count-barriers`: how many executions of each barrier ended at each step."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from minijvm.runtime import counters
from minijvm.runtime.program import Details
from minijvm.tools.barrier_kinds import KINDS, barriers_of
from minijvm.tools.reports.places import Places, Site, printable
from minijvm.tools.reports.results import BarrierCount

NONE_RAN = "No barrier ran on a line of the program."
Row = tuple[str, str, str, str, str]


def read(details: Details, places: Places) -> list[BarrierCount]:
    """List the barriers that ran: the program's by line, then the library's. Copies count as one."""
    counts: dict[tuple[Site, int], BarrierCount] = {}
    passed: defaultdict[tuple[Site, int], Counter[str]] = defaultdict(Counter)
    for position in {store.position for store in details.stores}:
        site = places.site(position)
        for barrier, kind in KINDS.items():
            key = site, list(KINDS).index(barrier)
            for step, number in counters.counts(position, kind.role, of_passed=True):
                passed[key][step] += number
            for step, number in counters.counts(position, kind.role):
                if key not in counts:
                    slot = places.slot_name(site.store) or ("slot" if barrier == "load" else "range")
                    counts[key] = BarrierCount(
                        site.file, site.line, site.method, slot, barrier, {}, site.through, site.in_library
                    )
                ended_at = counts[key].ended_at
                ended_at[step or "end"] = ended_at.get(step or "end", 0) + number
    return [
        count._replace(
            ended_at=dict(Counter(count.ended_at).most_common()), on_the_way=_work(count, passed[key])
        )
        for key, count in sorted(counts.items(), key=lambda item: item[0])
    ]


def runs_by_line(details: Details, places: Places) -> Counter[tuple[str, int]]:
    """Give how often the barriers of each file and line ran. That is quicker to find than their steps."""
    runs: Counter[tuple[str, int]] = Counter()
    for position in {store.position for store in details.stores}:
        if total := sum(
            number for kind in KINDS.values() for _, number in counters.counts(position, kind.role)
        ):
            line = places.in_program(position)
            runs[places.file(line), line.line] += total
    return runs


def _work(count: BarrierCount, passed: Counter[str]) -> dict[str, int]:
    """Keep the steps that did work, and that not every run took. A step that is a question does none."""
    runs = sum(count.ended_at.values())
    return {step: number for step, number in passed.items() if not step.endswith("?") and number != runs}


def table(counts: list[BarrierCount], collector: str) -> str:
    """Put the counts into tables: the program's stores and its loads, and then the library's."""
    if not barriers_of(collector):
        return printable(f"There is nothing to count: {collector} has no barrier.")
    tables = [NONE_RAN] * all(each.in_library for each in counts)
    return "\n\n".join([*tables, *map(_as_text, grids(counts))])


def grids(counts: Sequence[BarrierCount]) -> Iterator[list[Row]]:
    """Give the rows of each table, the headings first."""
    for in_library in (False, True):
        for access, preposition in (("store", "into"), ("load", "from")):
            rows = [
                _row(each)
                for each in counts
                if each.in_library == in_library and (each.barrier == "load") == (access == "load")
            ]
            if rows:
                title = access + " in the library" * in_library
                yield [(title, preposition, "barrier", "runs", "ended at"), *rows]


def _steps(numbers: Mapping[str, int]) -> str:
    return "   ".join(f"{step} {number:,}" for step, number in numbers.items())


def _row(count: BarrierCount) -> Row:
    return (
        f"{count.file}:{count.line}",
        count.store + (f" in {count.through}" if count.through else ""),
        count.barrier,
        f"{sum(count.ended_at.values()):,}",
        _steps(count.ended_at) + f"   (on the way: {_steps(count.on_the_way)})" * bool(count.on_the_way),
    )


def _as_text(rows: list[Row]) -> str:
    place, into, barrier, runs = (max(len(row[column]) for row in rows) for column in range(4))
    return "\n".join(
        printable(f"{row[0]:<{place}}  {row[1]:<{into}}  {row[2]:<{barrier}}  {row[3]:>{runs}}  {row[4]}")
        for row in rows
    )
