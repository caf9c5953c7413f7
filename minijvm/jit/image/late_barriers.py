"""Late barrier expansion: puts the collector's code into IR that LLVM has already optimised.

A barrier that is inlined at once hides what the program does: its slow path is a call that might change any
memory, so no load around it can be merged or leave its loop. If the collector allows it
(`may_merge_loads`), LLVM therefore first sees only placeholders:

    a load or a store of a `HELD` pointer     for an access to a slot
    a call of a function with no body         for any other function of the plan

Invariant: each placeholder that is left afterwards becomes the whole function that it stands for. LLVM may
merge and move loads as it likes, but it cannot part a load from its barrier. Nor can it move one across a
safepoint, which may change any memory.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from minijvm.lowlevel.ir import KEPT_FUNCTIONS

HELD = "ptr addrspace(5)"
"""The type of a reference while it is in a slot."""

LOAD_SITES = "!load.sites"  # Lists a function's scope, a tag and the location of a load with that tag.

_POINTER = r"(ptr(?: addrspace\(\d\))?) (.+)"
_METADATA = r"((?:, !\S+ !\d+)*)"
_ORDERING = r" unordered, align \d+"
_LOAD = re.compile(rf"  (%\S+) = load atomic {re.escape(HELD)}, {_POINTER}{_ORDERING}{_METADATA}")
_TARGET = rf"(\S+|\w+ \(.*? to {re.escape(HELD)}\))"  # A register, or a constant that is cast.
_STORE = re.compile(rf"  store atomic {re.escape(HELD)} {_TARGET}, {_POINTER}{_ORDERING}{_METADATA}")
_CALL = re.compile(rf'  (%\S+ = )?(?:\w+ )?call ([^@]*)@"late (\d+)"\((.*)\)(?: #\d+)?{_METADATA}')
_ACCESS = re.compile(rf"(?:load|store)(?: atomic)? {re.escape(HELD)}")
_THREAD = "%late.thread"


class Callee(NamedTuple):
    """A function of the plan. Its first parameter is the thread, which its placeholder leaves out."""

    convention: str
    result: str
    symbol: str
    inlining: str = ""  # The attribute for its calls.

    def call(self, *pointers: str) -> str:
        arguments = ", ".join(f"ptr {each}" for each in pointers)
        return f"call {self.convention} {self.result} {self.symbol}({arguments}) {self.inlining}"


class Expansion(NamedTuple):
    """What the placeholders of one module stand for."""

    slot_bytes: int
    thread: Callee  # Gives the present thread.
    load: Callee
    store: Callee | None  # None if a call among the others makes each store.
    others: Sequence[Callee]  # By the number in the placeholder's name.

    @property
    def layout(self) -> str:
        """Tell LLVM that a `HELD` pointer is as large as a slot, and that its bits are no address."""
        return f"-p5:{8 * self.slot_bytes}:{8 * self.slot_bytes}-ni:5"


def placeholder_name(number: int) -> str:
    return f'@"late {number}"'


def expand(text: str, expansion: Expansion) -> str:
    """Give the module with a call of the collector's function in the place of each placeholder."""
    text = re.sub(rf"(?m)^(target |{KEPT_FUNCTIONS} ).*", "", text)
    locations = _Locations(text)

    def function(found: re.Match[str]) -> str:
        head, scope, body = found.groups()
        if HELD not in body and '@"late ' not in body:
            return found[0]
        return head + "\n".join(_Function(expansion, locations, scope).expanded(body.split("\n")))

    return re.sub(r"(?m)^(define .* !dbg (!\d+) \{\n(?:\S+:.*\n)?)((?:[^}].*\n|\n)*)", function, text)


class _Locations:
    """Finds the source position of a placeholder, which `inspect` needs."""

    def __init__(self, text: str) -> None:
        self._lost = set(re.findall(r"(?m)^(!\d+) = (?:distinct )?!DILocation\(line: 0,", text))
        triples = re.findall(r"(?m)^!\d+ = !\{(!\d+), (!\d+), (!\d+)\}", text)
        self._of_tags: dict[tuple[str, str | None], str] = {
            (scope, tag): location for scope, tag, location in triples
        }

    def find(self, scope: str, metadata: Mapping[str, str]) -> str:
        """Give a placeholder's location. A load that has left its loop has lost it, but its tag tells."""
        location = metadata.get("dbg")
        if location and location not in self._lost:
            return location
        return self._of_tags.get((scope, metadata.get("tbaa")), f"!DILocation(line: 0, scope: {scope})")


class _Function:
    """Rewrites the lines of one function."""

    def __init__(self, expansion: Expansion, locations: _Locations, scope: str) -> None:
        self.expansion = expansion
        self.locations = locations
        self.scope = scope

    def expanded(self, lines: list[str]) -> Iterator[str]:
        yield f"  {_THREAD} = {self.expansion.thread.call()}{self._location('')}"
        for number, line in enumerate(lines):
            instructions, metadata = self._replace(line, f"%late{number}")
            if instructions is not None:
                location = self._location(metadata)
                yield from (f"  {instruction}{location}" for instruction in instructions)
            else:
                assert not _ACCESS.search(line), f"an access would get no barrier: {line}"
                yield line

    def _replace(self, line: str, name: str) -> tuple[list[str] | None, str]:
        """Give the instructions that a placeholder stands for, and its metadata. Any other line gets None."""
        if found := _LOAD.fullmatch(line):
            result, type, slot, metadata = found.groups()
            return [
                f"{name}.slot = {_as_address(type, slot)}",
                f"{name} = {self.expansion.load.call(_THREAD, f'{name}.slot')}",
                f"{result} = addrspacecast ptr {name} to {HELD}",
            ], metadata
        if found := _STORE.fullmatch(line):
            target, type, slot, metadata = found.groups()
            if self.expansion.store is None:
                return [], metadata
            return [
                f"{name}.slot = {_as_address(type, slot)}",
                f"{name} = {_as_address(HELD, target)}",
                self.expansion.store.call(_THREAD, f"{name}.slot", name),
            ], metadata
        if found := _CALL.fullmatch(line):
            assignment, result, number, arguments, metadata = found.groups("")
            *_, symbol, inlining = self.expansion.others[int(number)]
            call = f"call {result}{symbol}(ptr {_THREAD}, {arguments}) {inlining}"
            return [assignment + call], metadata
        return None, ""

    def _location(self, metadata: str) -> str:
        return ", !dbg " + self.locations.find(self.scope, dict(re.findall(r"!(\S+) (!\d+)", metadata)))


def _as_address(type: str, pointer: str) -> str:
    return f"{'bitcast' if type == 'ptr' else 'addrspacecast'} {type} {pointer} to ptr"
