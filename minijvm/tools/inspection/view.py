"""Draws the stores and loads of some collectors: in colour on a terminal, as plain text in a pipe."""

from __future__ import annotations

import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from rich.console import Console, Group
from rich.padding import Padding
from rich.segment import Segments

from minijvm.runtime.program import NO_SUCH_BARRIER, Tier
from minijvm.tools.barrier_kinds import KINDS
from minijvm.tools.inspection.model import Copy, Inspection, Instruction, Listing, Store
from minijvm.tools.inspection.styled import Styled, segments_of
from minijvm.tools.messages import counted, warn
from minijvm.tools.reports.places import printable

_STYLES = {"pre": "magenta", "store": "bold", "post": "cyan", "load": "cyan", "": ""}
_GAP = 3
_NARROWEST_COLUMN = 36
_MOST_CALLERS = 4
_FOREIGN = "not the code that runs here"

StyledLine = list[tuple[str, str]]  # Pieces of text, each with its style.


class Section(NamedTuple):
    """A store with a column for each collector; or only a heading, or only columns."""

    heading: Sequence[Styled] = ()
    rows: Sequence[list[list[Styled]]] = ()  # Each has the columns that fit side by side, with their titles.


def show(console: Console, inspections: Sequence[Inspection]) -> None:
    width = console.width if console.is_terminal else shutil.get_terminal_size().columns  # $COLUMNS, or 80
    indent = _text("  ")
    for heading, rows in sections(console, inspections, width):
        lines = [*heading[:1], *map(indent.then, heading[1:])]
        if any(line.width > console.width for line in lines):  # rich wraps them, which takes it long.
            console.print(heading[0])
            if heading[1:]:
                console.print(Padding(Group(*heading[1:]), (0, 0, 0, 2), expand=False))
            lines = []
        for row in rows:
            lines += [Styled(), *map(indent.then, _abreast(row))]
        console.print(Segments(segments_of(console, lines + [Styled()] * bool(rows))), crop=False)


def _abreast(row: list[list[Styled]]) -> list[Styled]:
    """Join the lines of columns that stand side by side."""
    *others, lines = row
    for column in reversed(others):
        width = max(line.width for line in column) + _GAP
        pairs = zip_longest(column, lines, fillvalue=Styled())
        lines = [left.then(_text(" " * (width - left.width)), right) for left, right in pairs]
    return lines


def sections(console: Console, inspections: Sequence[Inspection], width: int) -> Iterator[Section]:
    """Lay the inspections out, for a terminal or a notebook of this many columns."""
    view = _View(console, inspections, width)
    by_site = [dict(_by_site(each.stores + each.loads)) for each in inspections]
    for site in sorted({site: None for stores in by_site for site in stores}, key=lambda site: site[:3]):
        stores = [stores.get(site) for stores in by_site]
        first = next(filter(None, stores))
        rows = view.columns(
            [
                view.store(store, each) if store else _absence(first, each)
                for store, each in zip(stores, inspections, strict=True)
            ]
        )
        yield Section(view.heading(first), rows)
    if sharing := [each for each in inspections if each.slow_paths]:
        users = "stores and loads" if any(each.loads for each in sharing) else "stores"
        yield Section([_text(f"Slow paths, shared by the {users} above", "bold")])
        for each in sharing:
            alone = _View(console, [each], width, names_targets=view.names_targets)
            yield Section(rows=alone.columns([alone.slow_paths(each)]))
            view.has_dashes |= alone.has_dashes
    if not any(by_site):
        has_loads = any("load" in each.barriers for each in inspections)
        yield Section([_text(f"No reference is {'stored or loaded' if has_loads else 'stored'} there.")])
    for footnote in _footnotes(view, inspections):
        yield Section([_text(footnote, "dim")])


def _footnotes(view: _View, inspections: Sequence[Inspection]) -> Iterator[str]:
    if view.counted_parts & {"pre", "post"}:
        yield "The counts are the barriers' alone, without the store itself."
    for access in sorted(view.counted_parts & {"load", "store"}):
        yield f"A {access} barrier does the {access} too, so its count includes that."
    if view.has_dashes:
        yield "A dash marks an instruction of no one step, such as one that saves a register."
    copies = (copy for each in inspections for store in each.stores + each.loads for copy in store.copies)
    if tiers := sorted({copy.tier for copy in copies if copy.tier}):
        flag = f", as `run {inspections[0].runs_with}` executes it" if inspections[0].runs_with else ""
        where = " on that processor" * bool(flag and view.names_targets)
        yield f"This is {' and '.join(tiers)} code{flag}{where}."
    if not all(each.has_run_addresses for each in inspections):
        yield "Only the methods that lead to these lines were compiled, so a run has them at other addresses."
    for target in dict.fromkeys(each.target for each in inspections if not each.runs_here):
        yield f"The listing for {target} is {_FOREIGN}: this machine has another processor."
    hidden = {
        "store": max(each.hidden_library_stores for each in inspections),
        "load": max(each.hidden_library_loads for each in inspections),
    }
    if further := [counted(number, f"further {noun}") for noun, number in hidden.items() if number]:
        yield f"The library has {' and '.join(further)}: add --library."


def _absence(store: Store, inspection: Inspection) -> Iterator[Styled]:
    """Say why a collector lists nothing where another has this store or load."""
    if store.kind == "load" and not (store.through and "load" in inspection.barriers):
        yield _text("no barrier: a plain load", "bold")
    else:
        yield _text("not compiled into this line", "dim")


def show_listings(console: Console, listings: Sequence[Listing]) -> None:
    for listing, (options, remark) in zip(listings, headings(listings), strict=True):
        console.print(
            _text(f"{listing.name}  {options}".rstrip(), "bold").then(_text(remark and f"  {remark}", "dim"))
        )
        console.out(*(f"  {printable(line)}" for line in listing.lines), "", sep="\n")


def headings(listings: Sequence[Listing]) -> Iterator[tuple[str, str]]:
    """Give the options that tell each listing from the others, and a remark on its code."""
    names_targets = not all(each.runs_here for each in listings)
    for each in listings:
        remarks = [each.tier and f"{each.tier} tier", None if each.runs_here else _FOREIGN]
        yield _options(each.gc, each.target if names_targets else None), ", ".join(filter(None, remarks))


def _options(gc: str | None, target: str | None) -> str:
    return " ".join(f"--{name} {value}" for name, value in (("gc", gc), ("target", target)) if value)


def warn_of_errors(listings: Sequence[Listing]) -> None:
    """Name the listed methods that fail verification, since a long listing may hide them."""
    if faulty := dict.fromkeys(listing.name for listing in listings if listing.error):
        warn(f"verification fails in {printable(', '.join(faulty))}")


def styled_lines(inspection: Inspection, store: Store | None = None) -> list[StyledLine]:
    """Give the viewer's page what `show` draws for one store or load, or else for the slow paths."""
    view = _View(Console(), [inspection], width=120)
    lines = view.slow_paths(inspection)
    if store:
        lines = chain([_text(store.bytecode, "green")], view.store(store, inspection))
    return [[(text, style.removeprefix("none")) for text, style in line.pieces if text] for line in lines]


def _by_site(stores: list[Store]) -> Iterator[tuple[tuple[object, ...], Store]]:
    """Give each store a key that is the same under every collector.

    One line may hold two stores that read alike.
    """
    seen: Counter[object] = Counter()
    for store in stores:
        alike = (
            store.in_library,
            store.file,
            store.line,
            store.method,
            store.bytecode,
            store.through,
            store.kind == "load",
        )
        seen[alike] += 1
        yield (*alike, seen[alike]), store


class _View:
    def __init__(
        self, console: Console, inspections: Sequence[Inspection], width: int, names_targets: bool = False
    ) -> None:
        self.console = console
        self.has_dashes = False
        self.counted_parts: set[str] = set()
        self.names_targets = names_targets or not all(each.runs_here for each in inspections)
        self.titles = [_options(each.gc, each.target if self.names_targets else None) for each in inspections]
        room = width - 2 + _GAP
        self.abreast = max(1, min(len(inspections), room // (_NARROWEST_COLUMN + _GAP)))
        self.width = room // self.abreast - _GAP

    def heading(self, store: Store) -> list[Styled]:
        lines = [_text(f"{store.file}:{store.line}", "bold").then(_text(f"  in {store.method}", "dim"))]
        lines += [_text(store.source, "yellow")] if store.source else []
        lines.append(_text(store.bytecode + (f"  (in {store.through})" if store.through else ""), "green"))
        if callers := store.reached_from:
            more = f" and {len(callers) - _MOST_CALLERS} more" if len(callers) > _MOST_CALLERS else ""
            lines.append(_text(f"reached from {', '.join(callers[:_MOST_CALLERS])}{more}", "dim"))
        return lines

    def columns(self, cells: Sequence[Iterator[Styled]]) -> list[list[list[Styled]]]:
        """Give a column for each collector. Those that do not fit side by side go on below."""
        columns = [
            [piece for line in [_text(title, "bold blue"), *cell] for piece in self._fitted(line)]
            for title, cell in zip(self.titles, cells, strict=True)
        ]
        return [columns[first : first + self.abreast] for first in range(0, len(columns), self.abreast)]

    def _fitted(self, line: Styled) -> Iterator[Styled]:
        """Fit a line into a column. What is too long goes on, indented, on further lines."""
        if line.width <= self.width:
            yield line
            return
        for number, piece in enumerate(line.wrapped(self.console, max(self.width - 4, 8))):
            yield _text("    " * bool(number)).then(piece)

    def store(self, store: Store, inspection: Inspection) -> Iterator[Styled]:
        """Give the lines for each copy of a store or a load. Those with no barrier are joined."""
        has_none = "this collector has none for a store" if inspection.barriers else NO_SUCH_BARRIER
        bare: defaultdict[str, list[Copy]] = defaultdict(list)
        for copy in store.copies:
            if all(getattr(copy, kind.absence) for kind in KINDS.values()):
                reasons = _reasons(copy, store)
                bare[next(iter(reasons.values()), has_none)].append(copy)
            else:
                yield from self._copy(copy, store)
        for reason, copies in bare.items():
            yield _text(f"no barrier: {reason}", "bold")
            if len(store.copies) > len(copies):
                yield from (_text(f"  {_place(copy)}", "dim") for copy in copies)

    def _copy(self, copy: Copy, store: Store) -> Iterator[Styled]:
        if copy.inlined_at or len(store.copies) > 1:
            yield _text(_place(copy), "dim")
        shown = _one_of_each(copy.instructions, copy.duplicates)
        fast, slow = ([each for each in shown if each.is_slow == wanted] for wanted in (False, True))
        title = "fast path"
        if copy.tier == Tier.BASELINE:  # Its call of the barrier is no slow path.
            title, fast, slow = "every time", shown, []
        barrier = [each for each in fast if each.part != "store" or each.step or copy.no_store is None]
        self.counted_parts |= {each.part for each in barrier + slow} - ({"store"} if copy.no_store else set())
        targets = dict.fromkeys(each.jumps_to for each in shown if each.jumps_to)
        yield from self._path(title, fast, barrier, targets)
        if elsewhere := [label for label in targets if not any(label in each.labels for each in shown)]:
            yield _text(f"{', '.join(elsewhere)}: the method goes on", "dim")
        yield from self._path("slow path", slow, slow, targets)
        notes = list(copy.notes)
        if copy.duplicates > 1:
            access = "load" if store.kind == "load" else "store"
            notes.append(
                f"LLVM duplicated the {access} {copy.duplicates} times in this function; one is shown"
            )
        notes += [f"no {KINDS[name].title}: {reason}" for name, reason in _reasons(copy, store).items()]
        yield from (_text(note, "italic") for note in notes)

    def slow_paths(self, inspection: Inspection) -> Iterator[Styled]:
        if not inspection.slow_paths:
            yield _text("none", "dim")
        for name, instructions in inspection.slow_paths.items():
            yield from self._path(name, instructions, instructions, {each.jumps_to for each in instructions})

    def _path(
        self,
        title: str,
        instructions: list[Instruction],
        barrier: list[Instruction],
        targets: Container[str | None],
    ) -> Iterator[Styled]:
        """Give the lines of a path. `barrier` is what counts, and `targets` are the labels that are shown."""
        if not instructions:
            return
        size = sum(len(each.bytes) // 2 for each in barrier)
        yield _text(f"{title}: {counted(len(barrier), 'instruction')}, {counted(size, 'byte')}", "underline")
        labels = [_label(each) for each in instructions]
        text_width = max(len(each.text) for each in instructions)
        label_width = max(map(len, labels))
        needed = 10 + text_width + 2 + label_width + 2 + max(len(each.source) for each in instructions)
        if needed - 10 > self.width:
            yield from _under_headings(instructions, targets)
            return
        self.has_dashes |= any(label.endswith("-") for label in labels)
        for each, label in zip(instructions, labels, strict=True):
            yield from _jump_labels(each, targets)
            address = f"{each.address:x}  " if needed <= self.width else ""
            code = printable(f"{each.text:<{text_width}}  {label:<{label_width}}  ")
            yield Styled(
                ((address, "dim"), (code, _STYLES[each.part] or "none"), (printable(each.source), "dim"))
            )


def _under_headings(instructions: list[Instruction], targets: Container[str | None]) -> Iterator[Styled]:
    """Put each step's instructions under a heading, for a column that has no room for labels beside them."""
    for label, group in groupby(instructions, lambda each: _label(each, "no one step")):
        step = list(group)
        for each in step:
            yield from _jump_labels(each, targets)
            if each is step[0]:
                yield _text(f"{label}  {each.source}".rstrip(), "dim")
            yield _text(f"  {each.text}", _STYLES[each.part])


def _jump_labels(instruction: Instruction, targets: Container[str | None]) -> Iterator[Styled]:
    yield from (_text(f"{label}:", "bold") for label in instruction.labels if label in targets)


def _one_of_each(instructions: list[Instruction], duplicates: int) -> list[Instruction]:
    """Keep the instructions of one copy of a store that LLVM has duplicated.

    Instructions count as alike if they do the same for the same line.
    """

    def kind(each: Instruction) -> tuple[object, ...]:
        return each.part, each.source, each.text.split()[0], each.is_slow

    left = {key: math.ceil(count / duplicates) for key, count in Counter(map(kind, instructions)).items()}
    shown = []
    for each in instructions:
        left[kind(each)] -= 1
        if left[kind(each)] >= 0:
            shown.append(each)
    return shown


def _reasons(copy: Copy, store: Store) -> dict[str, str]:
    """Say why this copy lacks each barrier that the collector could have given it."""
    names = ("load",) if store.kind == "load" else ("post", "pre")
    reasons = {name: getattr(copy, KINDS[name].absence) for name in names}
    return {name: reason for name, reason in reasons.items() if reason not in (None, NO_SUCH_BARRIER)}


def _label(instruction: Instruction, no_step: str = "-") -> str:
    if instruction.part == "store" and not instruction.step:
        return "the store"
    step = instruction.step or no_step
    return step if instruction.part in ("post", "load") else f"{instruction.part}: {step}"


def _place(copy: Copy) -> str:
    place = f"inlined into {copy.inlined_at[-1]}" if copy.inlined_at else f"in {copy.function} itself"
    return place + ", in the baseline" * (copy.tier == Tier.BASELINE)


def _text(text: str, style: str = "none") -> Styled:
    return Styled(((printable(text), style or "none"),))
