"""`--stage roots`: each safepoint's stack map, with the variables that its slots hold."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from itertools import groupby

from minijvm.jit.analysis.world import Helper
from minijvm.jit.image import root_tags
from minijvm.jit.image.elf import ObjectFile
from minijvm.jit.image.stack_maps import Record, records_in
from minijvm.platform import HOST, TARGET
from minijvm.platform.assembly import Flow
from minijvm.runtime import safepoints
from minijvm.runtime.program import SafepointNote
from minijvm.tools.inspection.instruction_set import instructions
from minijvm.tools.inspection.machine_code import Decoded, MachineCode
from minijvm.tools.inspection.model import Root, Safepoint
from minijvm.tools.messages import counted
from minijvm.tools.reports.places import method_name

UNKNOWN = "(no name is known)"

_ALLOCATORS = (Helper.NEW_INSTANCE, Helper.NEW_ARRAY, Helper.NEW_MULTI_ARRAY)
_FAULTS = Helper.NULL_POINTER.partition(".")[0]
_POLL = f"{safepoints.__name__}.{safepoints.poll_slow.__name__}"
_TITLES = {"allocation": "allocation, if the thread's buffer is full", "poll": "poll, if a pause is wanted"}


class RootMaps:
    """Reads the stack maps of the code that runs.

    Their slots have no names. Those come from a twin of that code, which was compiled with notes.
    """

    def __init__(self, code: MachineCode, twin: MachineCode, collector: str) -> None:
        self.code, self.places = code, code.places
        self.collector = collector
        self._notes = twin.details.safepoints
        self._records, self._tagged = _records_of(code), _records_of(twin)

    def safepoints_in(self, symbol: str) -> list[Safepoint]:
        """List the safepoints of a function, in the order of its lines."""
        records, start = self._records(symbol), self.code.image.symbols[symbol]
        calls = [
            (each, records[each.end - start])
            for each in self.code.function(symbol)
            if each.end - start in records and each.flow is Flow.CALL
        ]
        calls.sort(key=lambda call: self._order(symbol, call[1]))
        return [self._safepoint(symbol, *call) for call in calls]

    def _order(self, symbol: str, record: Record) -> tuple[int, int]:
        """Sort by the function's own line, and then as the compiler met the calls. Slow paths lie apart."""
        *_, outermost = self.code.details.positions[0], *self.places.call_chain(record.position)
        tagged = self._in_twin(symbol, record)
        return outermost.line, (tagged.note or 0) if tagged else 0

    def _safepoint(self, symbol: str, call: Decoded, record: Record) -> Safepoint:
        note, tags = self._note_and_tags(symbol, record)
        line = self.places.in_program(record.position)
        roots = [_root(record, *each, is_kept=True) for each in zip(record.kept, note.kept, strict=False)]
        for offset in record.roots:
            names = [name for index in root_tags.indexes_of(tags[offset]) for name in note.roots[index]]
            roots.append(_root(record, offset, names or [UNKNOWN], is_kept=False))
        with_slot = {name for root in roots for name in root.variables}
        dropped = [name for names in note.roots for name in names if name not in with_slot]
        dropped = [name for name in dropped if not name.startswith(("operand ", "local "))]
        return Safepoint(
            gc=self.collector,
            function=self.code.name_of(symbol),
            return_address=call.end,
            kind=self._kind(call, note.returns),
            calls=call.instruction.calls,
            file=self.places.file(line),
            line=line.line,
            source=self.places.text(line),
            inlined=[method_name(at) for at in self.places.call_chain(record.position)][:-1],
            returns=note.returns,
            roots=sorted(roots, key=lambda root: (not root.is_kept, root.offset)),
            not_roots=note.not_roots | dict.fromkeys(dropped, "removed or merged by LLVM"),
            target=TARGET,
            runs_here=TARGET == HOST,
        )

    def _in_twin(self, symbol: str, record: Record) -> Record | None:
        """Find the same call in the twin. If LLVM has compiled it in another way, no name can be trusted."""
        tagged = self._tagged(symbol).get(record.return_offset)
        return tagged if tagged and (tagged.kept, [*tagged.roots]) == (record.kept, [*record.roots]) else None

    def _note_and_tags(self, symbol: str, record: Record) -> tuple[SafepointNote, dict[int, list[int]]]:
        tagged = self._in_twin(symbol, record)
        if tagged and tagged.note is not None:
            return self._notes[tagged.note], tagged.roots
        return SafepointNote(True, [], [[UNKNOWN] for _ in record.kept], {}), record.roots

    def _kind(self, call: Decoded, returns: bool) -> str:
        symbol = self.code.symbol_at.get(call.target or 0, "")
        function = self.code.details.functions.get(symbol)
        class_name, method, _ = function.method if function else ("", "", "")
        if f"{class_name}.{method}" in _ALLOCATORS:
            return "allocation"
        if class_name == _FAULTS or not (returns or class_name or call.target is None):
            return "exception"
        return "poll" if symbol == _POLL else "call"


def _records_of(code: MachineCode) -> Callable[[str], dict[int, Record]]:
    """Give a function that finds the stack maps of a function, by the offset to which each call returns."""

    @functools.cache
    def in_object(number: int) -> dict[str, list[Record]]:
        object_code = code.debug_info.object_code(number)
        return records_in(ObjectFile(object_code)) if object_code else {}

    @functools.cache
    def of_function(symbol: str) -> dict[int, Record]:
        base, number = (
            code.details.position_bases[symbol],
            code.debug_info.number_at(code.image.symbols[symbol]),
        )
        records = in_object(number).get(symbol, [])
        return {
            each.return_offset: each._replace(position=each.position + base)
            for each in records
            if each.position  # A call that hands over to other code of the same method lies on no line.
        }

    return of_function


def _root(record: Record, offset: int, variables: list[str], is_kept: bool) -> Root:
    offset, slot = instructions.slot_of_frame(offset, record.frame_bytes)
    return Root(slot, offset, variables, is_kept)


def lines_of(found: list[Safepoint]) -> Iterator[str]:
    """Give the listing of one function's safepoints."""
    if not found:
        yield "no safepoint: the collector never sees this method's frame"
    for (file, line, source), group in groupby(found, lambda each: (each.file, each.line, each.source)):
        yield f"{file}{f':{line}' if line else ''}  {source}".rstrip()
        for each in group:
            yield from _lines_of_one(each)


def _lines_of_one(safepoint: Safepoint) -> Iterator[str]:
    title = _TITLES.get(safepoint.kind) or f"call {safepoint.calls or 'through a dispatch table'}"
    title += f", in {safepoint.inlined[0]}" if safepoint.inlined else ""
    start = f"  {safepoint.return_address:x}  {title}"
    if not safepoint.returns:
        kept = ", and only the kept locals are roots" if safepoint.roots else ", so it has no roots"
        yield f"{start}: never returns{kept}"
        return
    yield f"{start}: {counted(len(safepoint.roots), 'root') if safepoint.roots else 'no roots'}"
    width = max((len(root.slot) for root in safepoint.roots), default=0)
    for root in safepoint.roots:
        if root.variables:
            yield f"      {root.slot:<{width}}  {'kept: ' * root.is_kept}{', '.join(root.variables)}"
    if empty := sum(not root.variables for root in safepoint.roots):
        yield f"      null: {counted(empty, 'slot')} for kept locals"
    for reason in dict.fromkeys(safepoint.not_roots.values()):
        names = [name for name, why in safepoint.not_roots.items() if why == reason]
        yield f"      no root: {', '.join(names)} ({reason})"
