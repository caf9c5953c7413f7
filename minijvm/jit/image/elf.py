"""Reads an ELF object file, and cuts it into the pieces that the linker lays out."""

import struct
from collections.abc import Container, Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple

from minijvm.platform import processor

STACK_MAPS = ".llvm_stackmaps"
OWN_SECTION = ".text.own"  # A function in a section whose name starts so can be linked without the others.

_SYMBOL_TABLE, _RELOCATIONS, _NO_BITS = 2, 4, 8
_WRITABLE, _ALLOCATED = 1, 2
_FILE_SYMBOL, _LOCAL = 4, 0
_NO_NAMES = ("", "$x", "$d")  # The last two only say where code and data start.


class Piece(NamedTuple):
    """Sections of an object file that are linked together, or not at all."""

    origin: str  # A digest of the object file.
    name: str  # The symbol by which the file's other pieces refer to this one.
    contents: bytes
    alignment: int
    is_writable: bool
    sections: dict[str, int]  # The offset of each.
    symbols: list[tuple[str, bool, int, int]]  # The name of each, whether it is local, its offset and size.
    relocations: list[tuple[int, int, str, int]]  # The offset of each, its kind, its symbol and its addend.


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class _Symbol(NamedTuple):
    name: str
    is_local: bool
    section: int  # 0 if it is defined elsewhere.
    offset: int
    size: int


class ObjectFile:
    def __init__(self, data: bytes) -> None:
        self.data = data
        (table,) = struct.unpack_from("<Q", data, 0x28)
        count, names = struct.unpack_from("<HH", data, 0x3C)
        self.sections = [
            _Section(*struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * n)) for n in range(count)
        ]
        self._section_names = self.sections[names]
        self.symbols = self._read_symbols()

    def contents(self, section: _Section) -> bytes:
        if section.type == _NO_BITS:
            return bytes(section.size)
        return self.data[section.offset : section.offset + section.size]

    def _text(self, table: _Section, offset: int) -> str:
        start = table.offset + offset
        return self.data[start : self.data.index(0, start)].decode(errors="surrogatepass")

    def section_name(self, section: _Section) -> str:
        return self._text(self._section_names, section.name)

    def _read_symbols(self) -> list[_Symbol]:
        table = next(section for section in self.sections if section.type == _SYMBOL_TABLE)
        names = self.sections[table.link]
        return [
            _Symbol(
                "" if (info & 0xF) == _FILE_SYMBOL else self._text(names, name), (info >> 4) == _LOCAL, *place
            )
            for name, info, *place in struct.iter_unpack("<IBxHQQ", self.contents(table))
        ]

    def pieces(self) -> list[Piece]:
        """Give a piece for each function with its own section, one for variables and one for the rest."""
        origin = blake2b(self.data, digest_size=12).hexdigest()
        groups: dict[str, list[int]] = {}
        for index, section in enumerate(self.sections):
            name = self.section_name(section)
            if section.flags & _ALLOCATED and name != STACK_MAPS:
                group = "variables" if section.flags & _WRITABLE else name * name.startswith(OWN_SECTION)
                groups.setdefault(f"{origin}:{group}", []).append(index)
        places: dict[int, tuple[Piece, int]] = {}  # Of each section.
        for name, indexes in groups.items():
            contents, offsets = bytearray(), []
            for section in (self.sections[index] for index in indexes):
                contents += bytes(-len(contents) % max(section.alignment, 1))
                offsets.append(len(contents))
                contents += self.contents(section)
            alignment = max(1, *(self.sections[index].alignment for index in indexes))
            piece = Piece(origin, name, bytes(contents), alignment, name.endswith(":variables"), {}, [], [])
            for index, offset in zip(indexes, offsets, strict=True):
                piece.sections[self.section_name(self.sections[index])] = offset
                places[index] = piece, offset
        self._fill(places)
        return [places[indexes[0]][0] for indexes in groups.values()]

    def _fill(self, places: Mapping[int, tuple[Piece, int]]) -> None:
        """Hand each symbol and each relocation to the piece that holds its section."""
        for symbol in self.symbols:
            if symbol.name not in _NO_NAMES and symbol.section in places:
                piece, start = places[symbol.section]
                piece.symbols.append((symbol.name, symbol.is_local, start + symbol.offset, symbol.size))
        for index, offset, kind, number, addend in self.relocations(places):
            (piece, start), symbol = places[index], self.symbols[number]
            name = symbol.name
            if symbol.is_local:
                holder, at = places[symbol.section]
                name, addend = holder.name, addend + at + symbol.offset
            piece.relocations.append((start + offset, kind, name, addend))

    def with_debug_info_linked(self, starts: Mapping[str, int]) -> bytes:
        """Give a copy of the file whose DWARF leads to sections that start at these addresses."""
        names, linked = [self.section_name(section) for section in self.sections], bytearray(self.data)
        debug_sections = {index for index, name in enumerate(names) if name.startswith(".debug")}
        for index, offset, kind, number, addend in self.relocations(debug_sections):
            symbol = self.symbols[number]
            target = starts.get(names[symbol.section], 0) + symbol.offset + addend
            processor.relocate(linked, self.sections[index].offset + offset, kind, target, 0)
        return bytes(linked)

    def relocations(self, in_sections: Container[int]) -> Iterator[tuple[int, ...]]:
        """Give the section, offset, kind, symbol and addend of each relocation in these sections."""
        for section in self.sections:
            if section.type == _RELOCATIONS and section.info in in_sections:
                yield from (
                    (section.info, *row) for row in struct.iter_unpack("<QIIq", self.contents(section))
                )
