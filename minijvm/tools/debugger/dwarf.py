"""Writes functions and their lines in version 4 of DWARF, the format of debug information."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from minijvm.tools.debugger.spans import Function, Line


class _Entry(IntEnum):
    """The kinds of entry that we write. `_SHAPES` tells the reader what each one holds."""

    UNIT = 1
    ABSTRACT_FUNCTION = 2  # What all the inlined copies of a function share.
    FUNCTION = 3
    INLINED_CALL = 4


# DWARF's numbers for tags, attributes, forms, and the instructions that make a table of lines.
_COMPILE_UNIT, _SUBPROGRAM, _INLINED_SUBROUTINE = 0x11, 0x2E, 0x1D
_NAME, _STMT_LIST, _LOW_PC, _HIGH_PC, _LANGUAGE, _INLINE = 0x03, 0x10, 0x11, 0x12, 0x13, 0x20
_ABSTRACT_ORIGIN, _EXTERNAL, _RANGES, _CALL_FILE, _CALL_LINE = 0x31, 0x3F, 0x55, 0x58, 0x59
_ADDR, _DATA4, _STRING, _DATA1, _REF4, _SEC_OFFSET, _FLAG_PRESENT = 0x01, 0x06, 0x08, 0x0B, 0x13, 0x17, 0x19
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = b"\x01", b"\x02", b"\x03", b"\x04"
_SET_ADDRESS, _END_SEQUENCE = b"\x00\x09\x02", b"\x00\x01\x01"
_LANGUAGE_C = 2  # gdb then takes a dot as a part of a name, and its expressions are the usual ones.
_WAS_INLINED = 1

# For each kind of entry: its tag, whether it has children, and its attributes with their forms.
_SHAPES = {
    _Entry.UNIT: (
        _COMPILE_UNIT,
        True,
        {_NAME: _STRING, _LANGUAGE: _DATA1, _STMT_LIST: _SEC_OFFSET, _LOW_PC: _ADDR, _RANGES: _SEC_OFFSET},
    ),
    _Entry.ABSTRACT_FUNCTION: (_SUBPROGRAM, False, {_NAME: _STRING, _INLINE: _DATA1}),
    _Entry.FUNCTION: (
        _SUBPROGRAM,
        True,
        {_NAME: _STRING, _EXTERNAL: _FLAG_PRESENT, _LOW_PC: _ADDR, _HIGH_PC: _ADDR},
    ),
    _Entry.INLINED_CALL: (
        _INLINED_SUBROUTINE,
        True,
        {_ABSTRACT_ORIGIN: _REF4, _RANGES: _SEC_OFFSET, _CALL_FILE: _DATA4, _CALL_LINE: _DATA4},
    ),
}
_END = b"\0"  # Of a text, a list, or an entry's children.
_VERSION = 4
_UNIT_HEADER = struct.Struct("<IHIB")


@dataclass
class _Copy:
    """One copy of a function's body. gdb puts a breakpoint at the start of each."""

    first: Line
    caller: Line | None = None
    ranges: list[tuple[int, int]] = field(default_factory=list)
    calls: list[_Copy] = field(default_factory=list)
    seen: set[tuple[Line, ...]] = field(default_factory=set)

    def cover(self, start: int, end: int, lines: tuple[Line, ...]) -> None:
        """Add instructions. `lines` are this function's, and then those of the functions inlined there."""
        is_next = bool(self.ranges) and self.ranges[-1][1] == start
        self.ranges.append((self.ranges.pop()[0] if is_next else start, end))
        self.seen.add(lines)
        if len(lines) > 1:
            self._callee(start, lines[0], lines[1:]).cover(start, end, lines[1:])

    def _callee(self, start: int, caller: Line, lines: tuple[Line, ...]) -> _Copy:
        """Find the copy of an inlined function that these lines belong to."""
        same = (each for each in self.calls[::-1] if each.caller == caller)
        last = next((each for each in same if each.first.function == lines[0].function), None)
        if last is None or last._starts_again(start, lines):
            self.calls.append(last := _Copy(lines[0], caller))
        return last

    def _starts_again(self, start: int, lines: tuple[Line, ...]) -> bool:
        """Say whether the body's beginning comes a second time here, as it does in an unrolled loop."""
        return self.ranges[-1][1] != start and lines[0].number <= self.first.number and lines in self.seen


def sections_for(functions: Sequence[Function]) -> dict[str, bytes]:
    """Give the sections of one compilation unit that holds these functions."""
    unit = _Unit(functions)
    return {
        ".debug_abbrev": b"".join(_abbreviations()),
        ".debug_info": unit.entries(),
        ".debug_ranges": bytes(unit.ranges),
        ".debug_line": unit.line_table(),
    }


def _abbreviations() -> Iterator[bytes]:
    for entry, (tag, has_children, attributes) in _SHAPES.items():
        yield bytes([entry, tag, has_children, *(each for pair in attributes.items() for each in pair), 0, 0])
    yield _END


class _Unit:
    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions
        chains = [span.lines for function in functions for span in function.spans]
        paths = dict.fromkeys(line.path for chain in chains for line in chain)
        self._files = {path: number for number, path in enumerate(paths, 1)}
        self._origins = dict.fromkeys((line.function for chain in chains for line in chain[1:]), 0)
        self.ranges = bytearray()

    def entries(self) -> bytes:
        """Give the tree of functions and inlined calls. This fills `ranges` too."""
        whole = self._add_ranges([(each.start, each.end) for each in self._functions])
        body = bytearray([_Entry.UNIT]) + _text("minijvm") + struct.pack("<BIQI", _LANGUAGE_C, 0, 0, whole)
        for name in self._origins:
            self._origins[name] = _UNIT_HEADER.size + len(body)
            body += bytes([_Entry.ABSTRACT_FUNCTION]) + _text(name) + bytes([_WAS_INLINED])
        for name, start, end, spans in self._functions:
            body += bytes([_Entry.FUNCTION]) + _text(name) + struct.pack("<QQ", start, end)
            root = _Copy(Line(name, "", 0))
            for span in spans:
                root.cover(*span)
            body += self._calls_in(root)
        body += _END
        return _UNIT_HEADER.pack(_UNIT_HEADER.size - 4 + len(body), _VERSION, 0, 8) + body

    def _calls_in(self, copy: _Copy) -> bytes:
        entries = b""
        for call in copy.calls:
            assert call.caller is not None
            origin, ranges = self._origins[call.first.function], self._add_ranges(call.ranges)
            place = self._files[call.caller.path], call.caller.number
            entries += struct.pack("<BIIII", _Entry.INLINED_CALL, origin, ranges, *place)
            entries += self._calls_in(call)
        return entries + _END

    def _add_ranges(self, ranges: Sequence[tuple[int, int]]) -> int:
        offset = len(self.ranges)
        for pair in (*ranges, (0, 0)):
            self.ranges += struct.pack("<QQ", *pair)
        return offset

    def line_table(self) -> bytes:
        """Give the table of lines, which is a program that the reader runs."""
        # Instructions of any length; each row is a statement; only the four simplest opcodes exist.
        header = struct.pack("<BBBbBB4B", 1, 1, 1, 0, 1, 5, 0, 1, 1, 1) + _END
        header += b"".join(_text(path) + bytes(3) for path in self._files) + _END
        body = struct.pack("<HI", _VERSION, len(header)) + header
        body += b"".join(row for each in self._functions if each.spans for row in self._rows(each))
        return struct.pack("<I", len(body)) + body

    def _rows(self, function: Function) -> Iterator[bytes]:
        yield _SET_ADDRESS + struct.pack("<Q", function.start)
        number = 1
        for start, end, lines in function.spans:
            yield _SET_FILE + _leb128(self._files[lines[-1].path])
            yield _ADVANCE_LINE + _leb128(lines[-1].number - number) + _COPY
            yield _ADVANCE_PC + _leb128(end - start)
            number = lines[-1].number
        yield _END_SEQUENCE


def _text(text: str) -> bytes:
    return text.encode(errors="replace").replace(_END, b"?") + _END


def _leb128(number: int) -> bytes:
    """Write a number with 7 bits in each byte. Read as unsigned, a positive one has the same value."""
    if -64 <= number < 64:
        return bytes([number & 0x7F])
    return bytes([number & 0x7F | 0x80]) + _leb128(number >> 7)
