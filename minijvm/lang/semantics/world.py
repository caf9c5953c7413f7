"""The classes that exist: a program's own, and those of the library, which are read on first use."""

from __future__ import annotations

from collections.abc import Callable, Collection

from minijvm.classfile.descriptors import package_of
from minijvm.lang import syntax as s
from minijvm.lang.diagnostics import CompileError, Diagnostic, Source
from minijvm.lang.semantics.file import File
from minijvm.lang.semantics.symbols import ClassSymbol
from minijvm.lang.semantics.types import OBJECT, STRING, ClassType, Primitive, Type

INTERNAL_PACKAGE = "minijvm/internal"


class World:
    def __init__(self, names: Collection[str], library: World | None = None) -> None:
        self.names = set(names)  # Of the top-level classes.
        self.packages = set(map(package_of, names))
        self.library = library
        self.classes: dict[str, ClassSymbol] = {}  # Every class declared so far, nested and local ones too.
        self.errors: list[Diagnostic] = []

    def add_file(self, source: Source, unit: s.Unit) -> File:
        file = File(self, source, unit)
        self.packages.add(unit.package)
        for node in unit.classes:
            name = file.qualify(node.name)
            self.names.add(name)
            ClassSymbol(name, node, file.scope)
        return file

    def top_level(self, name: str) -> ClassSymbol | None:
        """The class of this internal name, if this world's code may name it."""
        if name in self.names:
            return self.classes[name]
        return self.library.top_level(name) if self.library and package_of(name) != INTERNAL_PACKAGE else None

    def has_package(self, name: str) -> bool:
        if name in self.packages:
            return True
        return self.library is not None and name != INTERNAL_PACKAGE and self.library.has_package(name)

    def all_names(self) -> list[str]:
        inherited = self.library.names if self.library else ()
        return sorted([*self.names, *(name for name in inherited if package_of(name) != INTERNAL_PACKAGE)])

    def declared(self, name: str) -> ClassSymbol | None:
        """Any class, nested or not."""
        if found := self.classes.get(name):
            return found
        if self.library:
            return self.library.declared(name)
        return self.top_level(name.partition("$")[0]) and self.classes.get(name)

    def type(self, name: str, *arguments: Type) -> ClassType:
        """A class that the language itself relies on."""
        symbol = self.declared(name)
        if symbol is None:
            hint = "the library is damaged; install minijvm again"
            raise CompileError([Diagnostic(f"{name}.mj", 1, 1, "the library lacks this class", hint, "")])
        return ClassType(symbol, arguments) if arguments else symbol.raw

    @property
    def object(self) -> ClassType:
        return self.type(OBJECT)

    @property
    def string(self) -> ClassType:
        return self.type(STRING)

    def boxed(self, type_: Type) -> Type:
        return self.type(type_.box) if isinstance(type_, Primitive) else type_


class LibraryWorld(World):
    """Each class is in the file of its name, which `read` parses."""

    def __init__(self, names: Collection[str], read: Callable[[str], tuple[Source, s.Unit]]) -> None:
        super().__init__(names)
        self._read = read
        self._unread = set(names)

    def top_level(self, name: str) -> ClassSymbol | None:
        if name in self._unread:
            self.add_file(*self._read(name))
            self._unread.remove(name)
        return self.classes.get(name) if name in self.names else None
