"""Leads from a position in compiled code back to the source line and the bytecode."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minijvm.classfile.descriptors import java_class_name
from minijvm.classfile.model import Code, MemberRef
from minijvm.lang.diagnostics import CompileError, Source
from minijvm.runtime.program import Details, Position
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.front_end import LIBRARY


class Site(NamedTuple):
    """A store as the user knows it, whatever copies of it were compiled. Sites sort as a listing does."""

    in_library: bool
    file: str
    line: int
    method: str
    store: Position  # Lies in the library if the line calls a method there that stores.

    @property
    def through(self) -> str | None:
        return method_name(self.store) if self.store.in_library and not self.in_library else None


class Places:
    def __init__(self, builder: Builder, details: Details) -> None:
        self.files = builder.files
        self._sources = builder.sources
        self.positions = details.positions
        self.class_file = functools.cache(builder.class_file)
        self._path_of = functools.cache(self._find_source)
        self._lines_of = functools.cache(_read_lines)

    def call_chain(self, position: int) -> Iterator[Position]:
        """Give the position, and then each call through which it was inlined."""
        while 0 < position < len(self.positions):
            yield self.positions[position]
            position = self.positions[position].inlined_into

    def in_program(self, position: int) -> Position:
        """Give the user's line that led to a position, if that is known; or else the position itself."""
        own = (each for each in self.call_chain(position) if not each.in_library)
        return next(own, self.positions[position])

    def site(self, position: int) -> Site:
        line, store = self.in_program(position), self.positions[position]
        store = store._replace(file=store.file or "", inlined_into=0)
        return Site(line.in_library, self.file(line), line.line, method_name(line), store)

    def file(self, position: Position) -> str:
        path = None if position.in_library else self._source(position)
        return str(path or position.file or java_class_name(position.class_name))

    def full_path(self, position: Position) -> str:
        """Give the absolute path of a position's source file, or only a name if the file is not at hand."""
        path = self._source(position)
        return str(path.absolute()) if path else self.file(position)

    def text(self, position: Position) -> str:
        """Give a position's line of source, or nothing if the source is not at hand."""
        lines = self.lines(position)
        return lines[position.line - 1].strip() if 0 < position.line <= len(lines) else ""

    def lines(self, position: Position) -> list[str]:
        """Give all the lines of a position's source file."""
        path = self._source(position)
        return self._lines_of(path, None if position.in_library else self.files.encoding) if path else []

    def code(self, position: Position) -> Code | None:
        """Give the bytecode of a position's method, or None for a method that the linker made."""
        cls = self.class_file(position.class_name)
        for method in cls.methods if cls else ():
            if (method.name, method.descriptor) == (position.method, position.descriptor):
                return method.code
        return None

    def slot_name(self, position: Position) -> str | None:
        """Name what an instruction loads or stores, such as `Node.next` or `element`. A call gives None."""
        code = self.code(position)
        if code is None or not 0 <= position.instruction < len(code.instructions):
            return "field"
        op, operand, _, _ = code.instructions[position.instruction]
        if op.startswith(("put", "get")) and isinstance(operand, MemberRef):
            return f"{short_name(operand.owner)}.{operand.name}"
        return "element" if op in ("aastore", "aaload") else None

    def _source(self, position: Position) -> Path | None:
        package = position.class_name.rpartition("/")[0]
        return self._path_of(package, position.file, position.in_library) if position.file else None

    def _find_source(self, package: str, file: str, in_library: bool) -> Path | None:
        name = Path(file).name
        relative = Path(package, name)
        named = [path for path in self._sources if path.name == name and not in_library]
        named.sort(key=lambda path: len(path.resolve().parts))  # Or `Util` could be taken for `app.Util`.
        in_package = [
            path for path in named if path.resolve().parts[-len(relative.parts) :] == relative.parts
        ]
        guesses = (
            [Path(LIBRARY, relative)]
            if in_library
            else [self.files.path.parent / name, self.files.path / relative]
        )
        with suppress(OSError, ValueError):
            return next((path for path in in_package + named + guesses if path.is_file()), None)
        return None


def _read_lines(path: Path, encoding: str | None) -> list[str]:
    try:
        return Source.read(path, encoding).text.split("\n")
    except CompileError:
        return []


def short_name(class_name: str) -> str:
    """Give a class's simple name, such as `Node` for `app/Main$Node`.

    An anonymous class keeps its outer class's name.
    """
    simple = class_name.rpartition("/")[2]
    inner = simple.rpartition("$")[2]
    return inner if inner[:1].isalpha() else simple


def method_name(position: Position) -> str:
    return f"{short_name(position.class_name)}.{position.method}"


def printable(text: str) -> str:
    """Replace the characters with which a user's text could steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)
