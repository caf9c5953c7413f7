"""`--profile-allocations`: what each line has allocated, and how much of that lived on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from minijvm.gc.observe.profile.sites import sites
from minijvm.tools.reports.places import Places, printable
from minijvm.tools.reports.results import AllocationSite

MOST_ROWS = 20  # For each of the figures, so that the table has the sites that lead in any of them.
_SIZES = {"bytes": "bytes", "survived_bytes": "survived", "promoted_bytes": "promoted", "live_bytes": "live"}


def read(places: Places) -> list[AllocationSite]:
    """List the sites, those with the most surviving bytes first. All compiled copies of a line are one."""
    totals: dict[tuple[str, int, str, bool], Counter[str]] = defaultdict(Counter)
    has_started = not sites.first_at.address.is_null()
    for number, position in enumerate(places.positions if has_started else ()):
        for site in sites.at_position(number):
            totals[places.file(position), position.line, site.descriptor.name, position.in_library].update(
                objects=site.objects.word,
                bytes=site.bytes.word,
                survived_bytes=site.survived_bytes.word,
                promoted_bytes=site.promoted_bytes.word,
                live_bytes=site.live_bytes,
            )
    found = [
        AllocationSite(file, line, class_name, **dict(total), in_library=in_library)
        for (file, line, class_name, in_library), total in sorted(totals.items())
    ]
    if not sites.is_live_counted:
        found = [site._replace(live_bytes=None) for site in found]
    return sorted(found, key=lambda site: (-site.survived_bytes, -site.bytes))


def grid(found: Sequence[AllocationSite]) -> list[tuple[str, ...]]:
    """Give the headings, a row for each of the program's greatest sites, and the sums of the others."""
    own = [site for site in found if not site.in_library]
    leaders = {
        site
        for size in _SIZES
        for site in sorted(own, key=lambda site: -(getattr(site, size) or 0))[:MOST_ROWS]
    }
    others = [site for site in own if site not in leaders]
    groups = [(f"{site.file}:{site.line}", site.class_name, [site]) for site in own if site in leaders]
    groups += [
        (f"{len(others):,} more (see --stats)", "", others),
        ("the VM and its library", "", [site for site in found if site.in_library]),
        ("total", "", list(found)),
    ]
    return [("allocated at", "class", "objects", *_SIZES.values())] + [
        (place, class_name, *(_sum(group, figure) for figure in ("objects", *_SIZES)))
        for place, class_name, group in groups
        if group
    ]


def table(found: Sequence[AllocationSite], has_collected: bool) -> str:
    rows = grid(found)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{'<' if at < 2 else '>'}{widths[at]}}" for at, cell in enumerate(row))
        for row in rows
    ]
    return "\n".join(map(printable, [*lines, *remarks(found, has_collected)]))


def remarks(found: Sequence[AllocationSite], has_collected: bool) -> Iterator[str]:
    if not has_collected:
        yield "Nothing has survived, because no collection ran."
    if any(site.live_bytes is None for site in found):
        yield "What is live is not known, because the run was cut short."


def _sum(group: Sequence[AllocationSite], figure: str) -> str:
    values = [getattr(site, figure) for site in group]
    return "?" if None in values else f"{sum(values):,}"
