"""Reads the lines and the inlined calls from the DWARF 4 that LLVM writes for one of our modules.

A general library takes longer over these than LLVM took to compile them.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_INLINED_SUBROUTINE = 0x1D
_LOW_PC, _HIGH_PC, _RANGES, _CALL_COLUMN, _CALL_FILE, _CALL_LINE = 0x11, 0x12, 0x55, 0x57, 0x58, 0x59
_BYTES_OF_FORM = {1: 8, 5: 2, 6: 4, 7: 8, 0xB: 1, 0xC: 1, 0xE: 4, 0x10: 4, 0x13: 4, 0x17: 4, 0x19: 0}
_UNSIGNED_FORM, _EXPRESSION_FORM = 0xF, 0x18
_UNIT_HEADER_BYTES = 11
_NEW_BASE = (1 << 64) - 1  # In a list of ranges.
# The opcodes of a line program. Any from its `first_special` on changes both the address and the line.
_EXTENDED, _COPY, _ADD_ADDRESS, _ADD_LINE, _SET_FILE, _SET_COLUMN, _ADD_CONSTANT = 0, 1, 2, 3, 4, 5, 8
_END_SEQUENCE, _SET_ADDRESS = 1, 2


class Frame(NamedTuple):
    file: str
    line: int  # 0 where LLVM made one instruction out of several lines, or moved it.
    column: int


Span = tuple[int, int, tuple[Frame, ...]]
"""The start and the end of some inlined code, and the calls that led to it, innermost first."""


def read(sections: Mapping[str, bytes]) -> tuple[list[tuple[int, Frame]], list[Span]]:
    """Give each address at which a line starts, and the spans of inlined code, from linked sections."""
    if not sections.get(".debug_info"):
        return [], []
    files, rows = _lines(sections[".debug_line"])
    return rows, list(_spans(sections, files))


def _lines(data: bytes) -> tuple[list[str], list[tuple[int, Frame]]]:
    """Run the line program. Give the files by their numbers, and the rows."""
    _, version, header_bytes, unit, line_base, line_range, first_special = struct.unpack_from(
        "<IHIBxxbBB", data
    )
    assert version == 4, "`ir.Module` asks for DWARF 4"
    operand_counts = data[15 : 15 + first_special]
    files = _file_names(data, 15 + first_special)
    rows, at, address, file, line, column = [], 10 + header_bytes, 0, 1, 1, 0
    while at < len(data):
        opcode = data[at]
        at += 1
        if opcode >= first_special:
            steps, lines = divmod(opcode - first_special, line_range)
            address, line = address + steps * unit, line + line_base + lines
        if opcode >= first_special or opcode == _COPY:
            rows.append((address, Frame(files[file], line, column)))
        elif opcode == _SET_FILE:
            file, at = _unsigned(data, at)
        elif opcode == _SET_COLUMN:
            column, at = _unsigned(data, at)
        elif opcode == _ADD_LINE:
            lines, at = _signed(data, at)
            line += lines
        elif opcode == _ADD_ADDRESS:
            steps, at = _unsigned(data, at)
            address += steps * unit
        elif opcode == _ADD_CONSTANT:
            address += (255 - first_special) // line_range * unit
        elif opcode == _EXTENDED:
            size, at = _unsigned(data, at)
            if data[at] == _SET_ADDRESS:
                (address,) = struct.unpack_from("<Q", data, at + 1)
            elif data[at] == _END_SEQUENCE:
                file, line, column = 1, 1, 0
            at += size
        else:
            for _ in range(operand_counts[opcode]):
                _, at = _unsigned(data, at)
    return files, rows


def _file_names(data: bytes, at: int) -> list[str]:
    """Read the table of folders and that of files, which both count from 1."""
    folders, files = [b""], [""]
    while data[at]:
        folders.append(data[at : data.index(0, at)])
        at += len(folders[-1]) + 1
    at += 1
    while data[at]:
        name = data[at : data.index(0, at)]
        folder, at = _unsigned(data, at + len(name) + 1)
        for _ in ("time", "size"):
            _, at = _unsigned(data, at)
        files.append(b"/".join(filter(None, [folders[folder], name])).decode(errors="replace"))
    return files


def _spans(sections: Mapping[str, bytes], files: list[str]) -> Iterator[Span]:
    data, kinds = sections[".debug_info"], _abbreviations(sections[".debug_abbrev"])
    at, base = _UNIT_HEADER_BYTES, 0
    enclosing: list[tuple[Frame, ...]] = []  # For each open entry, the calls that it lies in.
    while at < len(data):
        number, at = _unsigned(data, at)
        if not number:
            del enclosing[-1:]
            continue
        (tag, has_children, forms), values = kinds[number], {}
        for attribute, form in forms:
            if form in (_UNSIGNED_FORM, _EXPRESSION_FORM):
                values[attribute], at = _unsigned(data, at)
                at += values[attribute] * (form == _EXPRESSION_FORM)
            else:
                start, at = at, at + _BYTES_OF_FORM[form]
                values[attribute] = int.from_bytes(data[start:at], "little")
        calls = enclosing[-1] if enclosing else ()
        if not enclosing:
            base = values.get(_LOW_PC, 0)
        elif tag == _INLINED_SUBROUTINE:
            call = Frame(files[values[_CALL_FILE]], values.get(_CALL_LINE, 0), values.get(_CALL_COLUMN, 0))
            calls = (call, *calls)
            if _RANGES in values:
                yield from _ranges(sections[".debug_ranges"], values[_RANGES], base, calls)
            else:
                yield values[_LOW_PC], values[_LOW_PC] + values[_HIGH_PC], calls
        if has_children:
            enclosing.append(calls)


def _ranges(data: bytes, at: int, base: int, calls: tuple[Frame, ...]) -> Iterator[Span]:
    for start, end in struct.iter_unpack("<QQ", memoryview(data)[at:]):
        if start == _NEW_BASE:
            base = end
        elif start or end:
            yield base + start, base + end, calls
        else:
            return


def _abbreviations(data: bytes) -> dict[int, tuple[int, int, list[tuple[int, int]]]]:
    """Give each kind of entry: its tag, whether it has children, and its attributes with their forms."""
    numbers, at = [], 0
    while at < len(data):
        number, at = _unsigned(data, at)
        numbers.append(number)
    kinds, stream = {}, iter(numbers)
    while number := next(stream):
        tag, has_children = next(stream), next(stream)
        kinds[number] = tag, has_children, list(iter(lambda: (next(stream), next(stream)), (0, 0)))
    return kinds


def _unsigned(data: bytes, at: int) -> tuple[int, int]:
    """Read a number that has seven bits in each byte. Give it, and the offset after it."""
    value = shift = 0
    while (byte := data[at]) & 0x80:
        value |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | (byte << shift), at + 1


def _signed(data: bytes, at: int) -> tuple[int, int]:
    value, end = _unsigned(data, at)
    return value - (1 << (7 * (end - at))) if data[end - 1] & 0x40 else value, end
