"""Writes the two kinds of ELF file that gdb needs: one with debug information, and a library to watch."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from minijvm.platform import processor
from minijvm.platform.addresses import PAGE_BYTES

HOOK, DESCRIPTOR = "__jit_debug_register_code", "__jit_debug_descriptor"  # gdb looks for these names.

_FILE_HEADER, _SEGMENT = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQQQ")
_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBxHQQ")
_IDENTITY = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1.
_EXECUTABLE_FILE, _SHARED_LIBRARY = 2, 3
_BITS, _STRINGS, _HASH, _DYNAMIC, _NO_BITS, _DYNAMIC_SYMBOLS = 1, 3, 5, 6, 8, 11  # Types of section.
_READABLE, _DATA, _CODE = 2, 3, 6  # A section's flags.
_LOAD_SEGMENT, _DYNAMIC_SEGMENT, _STACK_SEGMENT = 1, 2, 0x6474_E551
_READ_EXECUTE, _READ_WRITE = 5, 6  # A segment's flags.
_DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 4, 5, 6, 10, 11
_GLOBAL_OBJECT, _GLOBAL_FUNCTION = 0x11, 0x12


class _Section(NamedTuple):
    name: str
    type: int
    contents: bytes
    flags: int = 0
    address: int = 0
    link: int = 0  # The number of a section that it refers to. The first has number 1.
    info: int = 0
    entry_size: int = 0


def symbol_file(code: Iterable[tuple[int, int]], debug_sections: Mapping[str, bytes]) -> bytes:
    """Make a file that describes the code at these addresses and of these sizes, but does not hold it."""
    sections = [_Section(".text", _NO_BITS, bytes(size), _CODE, address) for address, size in code]
    sections += [_Section(name, _BITS, contents) for name, contents in debug_sections.items()]
    return _file(_EXECUTABLE_FILE, [], sections)


def library(descriptor: bytes) -> bytes:
    """Make a shared library with the two things that gdb looks for: a function that does nothing, and data.

    Its first page has the code and the symbols, and its second what is writable.
    """
    code_at, symbols_at, hash_at, names_at = range(0x200, 0x600, 0x100)
    dynamic_at, data_at = PAGE_BYTES, PAGE_BYTES + 0x100
    names = f"\0{HOOK}\0{DESCRIPTOR}\0".encode()
    symbols = bytes(_SYMBOL.size) + _SYMBOL.pack(1, _GLOBAL_FUNCTION, 1, code_at, len(processor.RETURN))
    symbols += _SYMBOL.pack(len(HOOK) + 2, _GLOBAL_OBJECT, 6, data_at, len(descriptor))
    hash_table = struct.pack("<6I", 1, 3, 1, 0, 2, 0)  # One bucket, whose chain leads through both symbols.
    tags = {_DT_HASH: hash_at, _DT_STRTAB: names_at, _DT_SYMTAB: symbols_at}
    tags |= {_DT_STRSZ: len(names), _DT_SYMENT: _SYMBOL.size, 0: 0}
    dynamic = b"".join(struct.pack("<QQ", *pair) for pair in tags.items())
    sections = [
        _Section(".text", _BITS, processor.RETURN, _CODE, code_at),
        _Section(".dynsym", _DYNAMIC_SYMBOLS, symbols, _READABLE, symbols_at, 4, 1, _SYMBOL.size),
        _Section(".hash", _HASH, hash_table, _READABLE, hash_at, 2, 0, 4),
        _Section(".dynstr", _STRINGS, names, _READABLE, names_at),
        _Section(".dynamic", _DYNAMIC, dynamic, _DATA, dynamic_at, 4, 0, 16),
        _Section(".data", _BITS, descriptor, _DATA, data_at),
    ]
    segments = [
        _segment(_LOAD_SEGMENT, _READ_EXECUTE, 0, names_at + len(names)),
        _segment(_LOAD_SEGMENT, _READ_WRITE, dynamic_at, data_at + len(descriptor) - dynamic_at),
        _segment(_DYNAMIC_SEGMENT, _READ_WRITE, dynamic_at, len(dynamic)),
        _segment(_STACK_SEGMENT, _READ_WRITE, 0, 0),  # Or the C library would make every stack executable.
    ]
    return _file(_SHARED_LIBRARY, segments, sections)


def _segment(type: int, flags: int, start: int, size: int) -> bytes:
    return _SEGMENT.pack(type, flags, start, start, start, size, size, PAGE_BYTES)


def _file(type: int, segments: Sequence[bytes], given: Sequence[_Section]) -> bytes:
    """Lay a file out. A section that has both contents and an address lies at that same offset."""
    names = b"".join(f"\0{name}".encode() for name in (*(each.name for each in given), ".shstrtab")) + b"\0"
    sections = [*given, _Section(".shstrtab", _STRINGS, names)]
    data = bytearray(_FILE_HEADER.size) + b"".join(segments)
    table = bytes(_SECTION.size)
    for each in sections:
        if each.type != _NO_BITS:
            data += bytes(max(each.address - len(data), 0))
        name, place = names.index(f"\0{each.name}\0".encode()) + 1, (each.address, len(data))
        sizes = len(each.contents), each.link, each.info, 1, each.entry_size
        table += _SECTION.pack(name, each.type, each.flags, *place, *sizes)
        if each.type != _NO_BITS:
            data += each.contents
    data += bytes(-len(data) % 8)
    places = _FILE_HEADER.size if segments else 0, len(data)
    counts = _SEGMENT.size, len(segments), _SECTION.size, len(sections) + 1, len(sections)
    _FILE_HEADER.pack_into(
        data, 0, _IDENTITY, type, processor.ELF_MACHINE, 1, 0, *places, 0, _FILE_HEADER.size, *counts
    )
    return bytes(data) + table
