"""Links ELF object files at a fixed address, giving an image that a later run only has to copy.

Linking ahead of time is what lets a cached run start without loading LLVM.
"""

import struct
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from minijvm.lowlevel.memory import STATIC_ALIGNMENT, static_sizes
from minijvm.runtime import platform
from minijvm.runtime.image import Image

_SYMBOL_TABLE, _RELOCATIONS, _NO_BITS = 2, 4, 8
_WRITABLE, _ALLOCATED = 1, 2
_FILE_SYMBOL, _LOCAL = 4, 0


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
        self.starts: dict[int, int] = {}  # Of the sections that are placed, by index.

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

    def place(self, memory: bytearray, base: int, writable: bool) -> None:
        for index, section in enumerate(self.sections):
            if section.flags & _ALLOCATED and bool(section.flags & _WRITABLE) == writable:
                memory.extend(bytes(-len(memory) % max(section.alignment, 1)))
                self.starts[index] = base + len(memory)
                memory.extend(self.contents(section))

    def address_of(self, symbol: _Symbol) -> int:
        return self.starts.get(symbol.section, 0) + symbol.offset

    def relocate(self, memory: bytearray, base: int, shared: Mapping[str, int]) -> None:
        addresses = [self.address_of(each) if each.is_local else shared[each.name] for each in self.symbols]
        for index, offset, kind, symbol, addend in self._relocations(self.starts):
            address = self.starts[index] + offset
            platform.relocate(memory, address - base, kind, addresses[symbol] + addend, address)

    def with_debug_info_linked(self, starts: Mapping[str, int]) -> bytes:
        """Give a copy of the file whose DWARF leads to sections that start at these addresses."""
        names, linked = [self.section_name(section) for section in self.sections], bytearray(self.data)
        debug_sections = {index for index, name in enumerate(names) if name.startswith(".debug")}
        for index, offset, kind, number, addend in self._relocations(debug_sections):
            symbol = self.symbols[number]
            target = starts.get(names[symbol.section], 0) + symbol.offset + addend
            platform.relocate(linked, self.sections[index].offset + offset, kind, target, 0)
        return bytes(linked)

    def _relocations(self, in_sections: Container[int]) -> Iterator[tuple[int, ...]]:
        """Give the section, offset, kind, symbol and addend of each relocation in these sections."""
        for section in self.sections:
            if section.type == _RELOCATIONS and section.info in in_sections:
                yield from (
                    (section.info, *row) for row in struct.iter_unpack("<QIIq", self.contents(section))
                )


def link(objects: Sequence[bytes], base: int, known: Mapping[str, int]) -> Image:
    """Lay the objects out from `base`.

    A symbol that is neither defined nor `known` is a static, which gets its memory here, or the C library's.
    """
    files, memory = [ObjectFile(each) for each in objects], bytearray()
    named = [(file, symbol) for file in files for symbol in file.symbols if symbol.name]
    defined = {symbol.name for _, symbol in named if symbol.section and not symbol.is_local}
    wanted = dict.fromkeys(symbol.name for _, symbol in named if not symbol.section)
    missing = [name for name in wanted if name not in defined and name not in known]
    statics = static_sizes(missing)
    imported = [name for name in missing if name not in statics]

    for file in files:
        file.place(memory, base, writable=False)
    memory.extend(bytes(-len(memory) % 16))
    stubs = {name: base + len(memory) + platform.STUB_BYTES * number for number, name in enumerate(imported)}
    memory.extend(bytes(platform.STUB_BYTES * len(imported)))
    memory.extend(bytes(-len(memory) % platform.PAGE_BYTES))
    code_bytes = len(memory)
    for file in files:
        file.place(memory, base, writable=True)

    symbols: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name, size in statics.items():
        memory.extend(bytes(-len(memory) % STATIC_ALIGNMENT))
        symbols[name], sizes[name] = base + len(memory), size
        memory.extend(bytes(size))
    for file, symbol in named:
        name = symbol.name
        while symbol.is_local and (name in symbols or name in defined):  # Another file has its own.
            name += "'"
        if symbol.section in file.starts and name not in symbols:
            symbols[name], sizes[name] = file.address_of(symbol), symbol.size
    shared = {**known, **stubs, **{name: symbols[name] for name in (*defined, *statics)}}
    for file in files:
        file.relocate(memory, base, shared)
    sections = [
        {file.section_name(file.sections[index]): start for index, start in file.starts.items()}
        for file in files
    ]
    return Image(base, bytes(memory), code_bytes, stubs, symbols, sizes, sections)
