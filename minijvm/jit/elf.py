"""Links an ELF object file at a fixed address, giving an image that a later run only has to copy.

Linking ahead of time is what lets a cached run start without loading LLVM.
"""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from minijvm.runtime import platform
from minijvm.runtime.image import Image

_SYMBOL_TABLE, _RELOCATIONS, _NO_BITS = 2, 4, 8
_WRITABLE, _ALLOCATED = 1, 2
_FILE_SYMBOL = 4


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


class ObjectFile:
    def __init__(self, data: bytes) -> None:
        self.data = data
        (table,) = struct.unpack_from("<Q", data, 0x28)
        count, names = struct.unpack_from("<HH", data, 0x3C)
        self.sections = [
            _Section(*struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * n)) for n in range(count)
        ]
        self._section_names = self.sections[names]

    def contents(self, section: _Section) -> bytes:
        return (
            bytes(section.size) if section.type == _NO_BITS else self.data[section.offset :][: section.size]
        )

    def _text(self, table: _Section, offset: int) -> str:
        start = table.offset + offset
        return self.data[start : self.data.index(0, start)].decode(errors="surrogatepass")

    def section_name(self, section: _Section) -> str:
        return self._text(self._section_names, section.name)

    def symbols(self) -> list[tuple[str, int, int, int]]:
        """Each symbol's name, section index (0 if undefined), offset and size."""
        table = next(section for section in self.sections if section.type == _SYMBOL_TABLE)
        return [
            (
                "" if info & 0xF == _FILE_SYMBOL else self._text(self.sections[table.link], name),
                index,
                offset,
                size,
            )
            for name, info, _, index, offset, size in struct.iter_unpack("<IBBHQQ", self.contents(table))
        ]


def link(code: bytes, base: int, known: Mapping[str, int]) -> Image:
    """Lay the object out from `base`. A symbol that is neither defined nor `known` is the C library's."""
    file = ObjectFile(code)
    symbols = file.symbols()
    memory = bytearray()
    starts: dict[int, int] = {}

    def place(writable: bool) -> None:
        for index, section in enumerate(file.sections):
            if section.flags & _ALLOCATED and bool(section.flags & _WRITABLE) == writable:
                memory.extend(bytes(-len(memory) % max(section.alignment, 1)))
                starts[index] = base + len(memory)
                memory.extend(file.contents(section))

    place(writable=False)
    imported = [name for name, index, _, _ in symbols if name and index == 0 and name not in known]
    memory.extend(bytes(-len(memory) % 16))
    stubs = {name: base + len(memory) + platform.STUB_BYTES * number for number, name in enumerate(imported)}
    memory.extend(bytes(platform.STUB_BYTES * len(imported)))
    memory.extend(bytes(-len(memory) % platform.PAGE_BYTES))
    code_bytes = len(memory)
    place(writable=True)

    addresses = [
        starts.get(index, 0) + offset if index else known.get(name) or stubs.get(name, 0)
        for name, index, offset, _ in symbols
    ]
    for section in file.sections:
        if section.type == _RELOCATIONS and section.info in starts:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", file.contents(section)):
                address = starts[section.info] + offset
                platform.relocate(memory, address - base, kind, addresses[symbol] + addend, address)

    defined = [
        (name, address, size)
        for (name, index, _, size), address in zip(symbols, addresses, strict=True)
        if name and index in starts
    ]
    return Image(
        base=base,
        memory=bytes(memory),
        code_bytes=code_bytes,
        imports=stubs,
        symbols={name: address for name, address, _ in defined},
        sizes={name: size for name, _, size in defined},
        sections={
            file.section_name(file.sections[index]): (start, file.sections[index].size)
            for index, start in starts.items()
        },
    )
