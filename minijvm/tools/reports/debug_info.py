"""Says where each instruction came from, by the DWARF that LLVM wrote along with it."""

from __future__ import annotations

import functools
import io
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from minijvm.jit.image import elf
from minijvm.runtime.program import JAVA_FILE, Details, Program
from minijvm.tools.building.cache import Cache


class Frame(NamedTuple):
    file: str
    line: int  # 0 where LLVM made one instruction out of several lines, or moved it.
    column: int


class DebugInfo:
    """The debug information of one object file, whose sections start at these addresses."""

    def __init__(
        self, object_code: bytes, sections: dict[str, int], base_at: Callable[[int], int] = lambda _: 0
    ) -> None:
        self._base_at = base_at  # Gives what to add to the positions of the function at an address.
        linked = elf.ObjectFile(object_code).with_debug_info_linked(sections)
        self._dwarf = ELFFile(io.BytesIO(linked)).get_dwarf_info(relocate_dwarf_sections=False)
        self._rows: list[tuple[int, Frame]] = []
        self._calls: list[tuple[int, tuple[Frame, ...]]] = []
        spans: list[tuple[int, int, tuple[Frame, ...]]] = []
        for unit in self._dwarf.iter_CUs():
            lines = self._dwarf.line_program_for_CU(unit)
            files = self._file_names(lines)
            states = (entry.state for entry in lines.get_entries() if entry.state)
            self._rows += [
                (s.address, Frame(files[s.file], s.line, s.column)) for s in states if not s.end_sequence
            ]
            spans += self._inlined_spans(unit, files)
        self._rows.sort(key=_address)
        self._flatten(spans)

    def frames_at(self, address: int) -> tuple[Frame, ...]:
        """Give an instruction's own line, and then each call through which it was inlined."""
        row, call = (bisect_right(table, address, key=_address) - 1 for table in (self._rows, self._calls))
        frames = () if row < 0 else (self._rows[row][1], *(self._calls[call][1] if call >= 0 else ()))
        return tuple(
            Frame(JAVA_FILE, each.line + self._base_at(address), each.column)
            if each.file == JAVA_FILE and each.line
            else each
            for each in frames
        )

    def changes_between(self, start: int, end: int) -> list[int]:
        """List the addresses in this range at which `frames_at` may give a new answer."""
        found: set[int] = set()
        for table in (self._rows, self._calls):
            first, limit = (bisect_left(table, address, key=_address) for address in (start, end))
            found.update(map(_address, table[first:limit]))
        return sorted(found)

    @staticmethod
    def _file_names(lines: Any) -> list[str]:
        """List the files by their numbers. Before version 5, DWARF counts files and folders from 1."""
        unused = [b""] * (lines["version"] < 5)
        folders = [*unused, *lines["include_directory"]]
        paths = [
            b"/".join(filter(None, [folders[file.dir_index], file.name])) for file in lines["file_entry"]
        ]
        return [path.decode(errors="replace") for path in unused + paths]

    def _inlined_spans(self, unit: Any, files: list[str]) -> Iterator[tuple[int, int, tuple[Frame, ...]]]:
        pending: list[tuple[Any, tuple[Frame, ...]]] = [(unit.get_top_DIE(), ())]
        while pending:
            entry, calls = pending.pop()
            if entry.tag == "DW_TAG_inlined_subroutine":
                file, line, column = (_attribute(entry, f"call_{part}") for part in Frame._fields)
                calls = (Frame(files[file], line, column), *calls)
                yield from ((start, end, calls) for start, end in self._ranges(entry, unit))
            pending += [(child, calls) for child in entry.iter_children()]

    def _ranges(self, entry: Any, unit: Any) -> Iterator[tuple[int, int]]:
        if "DW_AT_ranges" not in entry.attributes:
            yield _attribute(entry, "low_pc"), _attribute(entry, "low_pc") + _attribute(entry, "high_pc")
            return
        base = _attribute(unit.get_top_DIE(), "low_pc")
        for each in self._dwarf.range_lists().get_range_list_at_offset(_attribute(entry, "ranges"), unit):
            if isinstance(each, BaseAddressEntry):
                base = each.base_address
            else:
                start = 0 if each.is_absolute else base
                yield start + each.begin_offset, start + each.end_offset

    def _flatten(self, spans: list[tuple[int, int, tuple[Frame, ...]]]) -> None:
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


def _address(row: tuple[int, object]) -> int:
    return row[0]


def _attribute(entry: Any, name: str) -> int:
    found = entry.attributes.get(f"DW_AT_{name}")
    return int(found.value) if found else 0
