"""Says where each instruction came from, by the DWARF that LLVM wrote along with it."""

from __future__ import annotations

import functools
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from minijvm.jit.image import elf
from minijvm.runtime.program import JAVA_FILE, Details, Program
from minijvm.tools.building.cache import Cache
from minijvm.tools.reports import dwarf_reader
from minijvm.tools.reports.dwarf_reader import Frame as Frame

_address = operator.itemgetter(0)  # Of a row in one of the tables.


class DebugInfo:
    """The debug information of one object file, whose sections start at these addresses."""

    def __init__(
        self, object_code: bytes, sections: dict[str, int], base_at: Callable[[int], int] = lambda _: 0
    ) -> None:
        self._base_at = base_at  # Gives what to add to the positions of the function at an address.
        file = elf.ObjectFile(object_code)
        file.data = file.with_debug_info_linked(sections)
        self._rows, spans = dwarf_reader.read(
            {file.section_name(each): file.contents(each) for each in file.sections}
        )
        self._rows.sort(key=_address)
        self._calls: list[tuple[int, tuple[Frame, ...]]] = []
        self._flatten(spans)

    def frames_at(self, address: int) -> tuple[Frame, ...]:
        """Give an instruction's own line, and then each call through which it was inlined."""
        return tuple(
            Frame(JAVA_FILE, each.line + self._base_at(address), each.column)
            if each.file == JAVA_FILE and each.line
            else each
            for each in self.own_frames_at(address)
        )

    def own_frames_at(self, address: int) -> tuple[Frame, ...]:
        """Give the same, but with the numbers that the instruction's function has for its own positions."""
        row = bisect_right(self._rows, address, key=_address) - 1
        call = bisect_right(self._calls, address, key=_address) - 1
        return () if row < 0 else (self._rows[row][1], *(self._calls[call][1] if call >= 0 else ()))

    def changes_between(self, start: int, end: int) -> list[int]:
        """List the addresses in this range at which `frames_at` may give a new answer."""
        found: set[int] = set()
        for table in (self._rows, self._calls):
            first, limit = (bisect_left(table, address, key=_address) for address in (start, end))
            found.update(map(_address, table[first:limit]))
        return sorted(found)

    def _flatten(self, spans: list[dwarf_reader.Span]) -> None:
        """Make a table of the addresses at which the innermost of these nested spans changes."""
        enclosing: list[tuple[int, tuple[Frame, ...]]] = [(1 << 64, ())]
        for start, end, calls in [
            *sorted(spans, key=lambda span: (span[0], len(span[2]))),
            (1 << 63, 1 << 64, ()),
        ]:
            while enclosing[-1][0] <= start:
                self._calls.append((enclosing.pop()[0], enclosing[-1][1]))
            enclosing.append((end, calls))
            self._calls.append((start, calls))


class ProgramInfo:
    """The debug information of all a program's code. An object file is read only when it is asked about."""

    def __init__(self, program: Program, details: Details, cache: Cache) -> None:
        self._objects, self._cache = details.objects, cache
        self.of_object = functools.cache(self._read)
        self._sections = sorted(
            (start, number)
            for number, (_, starts) in enumerate(details.objects)
            for name, start in starts.items()
            if name.startswith(".text")
        )
        bases = details.position_bases
        self._functions = sorted(
            (start, bases[name])
            for batch in program.batches
            for name, start in batch.code.symbols.items()
            if name in bases
        )

    def object_code(self, number: int) -> bytes | None:
        """Give an object file, or None if it was the library's and the cache has lost it."""
        found = self._objects[number][0]
        return found if isinstance(found, bytes) else self._cache.find(found)

    def number_at(self, address: int) -> int:
        """Give the number of the object file that an instruction has come from."""
        return self._sections[bisect_right(self._sections, address, key=_address) - 1][1]

    def frames_at(self, address: int) -> tuple[Frame, ...]:
        info = self.of_object(self.number_at(address))
        return info.frames_at(address) if info else ()

    def _read(self, number: int) -> DebugInfo | None:
        code = self.object_code(number)
        return DebugInfo(code, self._objects[number][1], self._base_at) if code else None

    def _base_at(self, address: int) -> int:
        return self._functions[bisect_right(self._functions, address, key=_address) - 1][1]
