"""The program's source, with each line's allocations, barrier counts and machine code."""

from __future__ import annotations

from dataclasses import dataclass, field

from minijvm.gc.build import BUILD
from minijvm.runtime.program import Details
from minijvm.tools.inspection import view
from minijvm.tools.reports import allocations, barrier_counts
from minijvm.tools.reports.places import Places
from minijvm.tools.reports.results import AllocationSite, BarrierCount
from minijvm.tools.viewer.barrier_code import Place, Shown

MOST_LINES = 4000
MOST_CODE_LINES = 150  # For one line of source.
WIDEST_LINE = 200


@dataclass
class Line:
    file: str
    number: int
    in_library: bool
    text: str = ""
    counts: list[BarrierCount] = field(default_factory=list)
    allocations: list[AllocationSite] = field(default_factory=list)
    code: list[view.StyledLine] = field(default_factory=list)

    def barriers_run(self) -> int:
        return sum(sum(count.ended_at.values()) for count in self.counts)


class Listing:
    """The page's source: all the program's lines, and those of the library whose barriers ran."""

    def __init__(self, details: Details, places: Places) -> None:
        self.notes: dict[str, str] = {}  # What has been left out, by the id of its panel.
        self.places = places
        self.slow_paths: list[view.StyledLine] = []
        self._lines: dict[Place, Line] = {}
        self._linked: set[Place] = set()
        self._own = {places.file(each): each for each in details.positions[1:] if not each.in_library}
        for file, position in sorted(self._own.items()):
            for number, text in enumerate("\n".join(places.lines(position)).rstrip().split("\n"), 1):
                self._line(file, number, text)
        for count in barrier_counts.read(details, places):
            self._line(count.file, count.line, "").counts.append(count)
        for site in allocations.read(places) if BUILD.profile_allocations else ():
            if not site.in_library:
                self._lines[self.keep((site.file, site.line))].allocations.append(site)

    def add_code(self, shown: Shown) -> None:
        self.slow_paths = shown.slow_paths
        if shown.note:
            self.notes["store"] = shown.note
        for place, text, code in shown.code:
            line = self._line(*place, text)
            line.code += code
            if len(line.code) > MOST_CODE_LINES:
                line.code[MOST_CODE_LINES:] = [[("… `minijvm inspect` shows the rest", "dim")]]

    def line_at(self, position: int) -> Place:
        found = self.places.in_program(position)
        return self.keep((self.places.file(found), found.line), self.places.text(found))

    def keep(self, place: Place, text: str = "") -> Place:
        """Note that the page links to a line, so that it is listed however long the source is."""
        self._line(*place, text)
        self._linked.add(place)
        return place

    def find(self, class_name: str, file_name: str, number: int) -> Place | None:
        """Find the line that a stack trace names."""
        package = class_name.rpartition(".")[0].replace(".", "/")
        for file, position in self._own.items():
            if (position.class_name.rpartition("/")[0], position.file) == (package, file_name):
                return self.keep((file, number))
        return None

    def lines(self) -> list[Line]:
        lines = list(self._lines.values())
        if len(lines) > MOST_LINES:
            busiest = sorted((line for line in lines if line.counts or line.code), key=Line.barriers_run)
            kept = self._linked | {(line.file, line.number) for line in busiest[-MOST_LINES:]}
            self.notes["source"] = (
                f"Of {len(lines):,} lines, only {len(kept):,} are listed: the busiest that have a barrier,"
                " and those that the page links to."
            )
            lines = [self._lines[place] for place in kept]
        order = {file: index for index, file in enumerate(dict.fromkeys(file for file, _ in self._lines))}
        return sorted(lines, key=lambda line: (order[line.file], line.number))

    def _line(self, file: str, number: int, text: str) -> Line:
        line = self._lines.setdefault((file, number), Line(file, number, file not in self._own))
        line.text = line.text or text[:WIDEST_LINE].rstrip() + "…" * (len(text) > WIDEST_LINE)
        return line
