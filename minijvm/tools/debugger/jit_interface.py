"""Hands a run's debug information to gdb.

gdb keeps a breakpoint on a function with an agreed name. Whenever that is called, it reads a list of ELF
files from our memory. `elf_files` writes the library that holds the function and the list.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Iterator, Mapping

from minijvm.jit.image.elf import ObjectFile
from minijvm.jit.settings import Settings
from minijvm.lang.cache import digest
from minijvm.platform import own_process
from minijvm.runtime.program import Program
from minijvm.tools.building import cache
from minijvm.tools.building.builder import Builder
from minijvm.tools.debugger import dwarf, elf_files
from minijvm.tools.debugger.spans import Sources
from minijvm.tools.messages import warn
from minijvm.tools.reports.debug_info import DebugInfo, ProgramInfo
from minijvm.tools.reports.places import Places

_VERSION, _REGISTER = 1, 1
_UNWINDING = ".debug_frame"  # How to find each instruction's caller.


class _Entry(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("previous", ctypes.c_void_p),
        ("file", ctypes.c_char_p),
        ("size", ctypes.c_uint64),
    )


class _Descriptor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32),
        ("action", ctypes.c_uint32),
        ("changed", ctypes.c_void_p),
        ("first", ctypes.c_void_p),
    )


_entries: list[_Entry] = []  # gdb may read them at any time, so they last.


def describe_run(builder: Builder, program: Program, settings: Settings) -> None:
    """Tell gdb of the runtime and of the program, which must be loaded."""
    runtime, details = builder.runtime(settings), program.details()
    sources = Sources(Places(builder, details))

    def of_runtime() -> list[bytes]:
        code, starts = builder.runtime_object(settings), runtime.sections[-1]
        return [_symbol_file(code, starts, DebugInfo(code, starts), sources)]

    def of_program() -> list[bytes]:
        info = ProgramInfo(program, details, builder.cache)
        found = (
            (info.object_code(n), starts, info.of_object(n)) for n, (_, starts) in enumerate(details.objects)
        )
        return [_symbol_file(code, starts, lines, sources) for code, starts, lines in found if code and lines]

    versions = os.getcwd(), cache.version_of("tools")  # A user's file may have a relative path.
    files = builder.cache.get(
        cache.key("gdb", digest([builder.runtime_object(settings)]), versions), of_runtime
    )
    files += builder.cache.get(
        cache.key("gdb", program.identity, builder.files.path, builder.sources, versions), of_program
    )
    try:
        _register(files)
    except OSError as error:
        warn(f"gdb will not know the program's functions: {error}")


def _symbol_file(object_code: bytes, starts: dict[str, int], info: DebugInfo, sources: Sources) -> bytes:
    """Describe one object file, whose sections were linked at these addresses."""
    file = ObjectFile(object_code)
    linked = ObjectFile(file.with_debug_info_linked(starts))
    sections = {file.section_name(section): section for section in file.sections}
    code = [
        (starts[name], each.size)
        for name, each in sections.items()
        if name in starts and name.startswith(".text")
    ]
    debug_sections = dwarf.sections_for(
        [sources.function(*each, info) for each in _functions_in(file, starts)]
    )
    if _UNWINDING in sections:
        debug_sections[_UNWINDING] = linked.contents(sections[_UNWINDING])
    return elf_files.symbol_file(code, debug_sections)


def _functions_in(file: ObjectFile, starts: Mapping[str, int]) -> Iterator[tuple[str, int, int]]:
    """Give each function's symbol, start and end."""
    for symbol in file.symbols:
        section = file.section_name(file.sections[symbol.section]) if symbol.size else ""
        if section.startswith(".text") and section in starts:
            yield symbol.name, starts[section] + symbol.offset, starts[section] + symbol.offset + symbol.size


def _register(files: Iterable[bytes]) -> None:
    in_memory = os.memfd_create("minijvm-gdb")  # It stays open, for a gdb that attaches later.
    os.write(in_memory, elf_files.library(bytes(_Descriptor(_VERSION))))
    library = ctypes.CDLL(own_process.path_of_open_file(in_memory))  # gdb opens this path too.
    descriptor = _Descriptor.in_dll(library, elf_files.DESCRIPTOR)
    for file in files:
        entry = _Entry(descriptor.first, None, file, len(file))
        if descriptor.first:
            _Entry.from_address(descriptor.first).previous = ctypes.addressof(entry)
        _entries.append(entry)
        descriptor.first = descriptor.changed = ctypes.addressof(entry)
        descriptor.action = _REGISTER
        library[elf_files.HOOK]()
