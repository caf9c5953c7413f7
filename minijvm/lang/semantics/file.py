"""A compilation unit: its package, and what its imports bring into scope (JLS 7.5)."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from minijvm.classfile.model import PUBLIC, STATIC
from minijvm.lang import syntax as s
from minijvm.lang.diagnostics import Source
from minijvm.lang.semantics.scope import Scope

if TYPE_CHECKING:
    from minijvm.lang.semantics.symbols import ClassSymbol
    from minijvm.lang.semantics.types import ClassType
    from minijvm.lang.semantics.world import World


class File:
    def __init__(self, world: World, source: Source, unit: s.Unit) -> None:
        self.world = world
        self.source = source
        self.unit = unit
        self.package = unit.package
        self.is_library = world.library is None
        self.scope = Scope(self)
        self.classes: list[ClassSymbol] = []  # Nested and local ones too.
        # Bounds can be checked only once the classes that they name are complete.
        self.parameterized: list[tuple[ClassType, s.TypeName]] = []
        self.faulty: set[s.Node] = set()  # Members with errors, whose flow is not worth analysing.
        self.failed_imports: list[s.Import] = []
        self._found: dict[str, list[ClassSymbol]] = {}

    def qualify(self, name: str) -> str:
        return f"{self.package}/{name}" if self.package else name

    def canonical(self, name: s.TypeName) -> ClassSymbol | None:
        """The class of this fully qualified name."""
        if name.qualifier is None:
            return None
        if outer := self.canonical(name.qualifier):
            return next(iter(outer.find_member_classes(name.name)), None)
        return self.world.top_level(s.dotted(name).replace(".", "/"))

    def find_classes(self, name: str) -> list[ClassSymbol]:
        """What a simple name denotes at the top of the file. More than one class makes it ambiguous."""
        if name not in self._found:
            self._found[name] = list(dict.fromkeys(self._search(name)))
        return self._found[name]

    def _search(self, name: str) -> list[ClassSymbol]:
        if single := [found for each in self._single.get(name, ()) if (found := self.canonical(each.name))]:
            return single
        if sibling := self.world.top_level(self.qualify(name)):
            return [sibling]
        candidates = [self.world.top_level(f"java/lang/{name}")]
        for each in self._on_demand:
            member = self.canonical(s.TypeName(each.pos, name, each.name))
            if member and each.is_static:
                candidates.append(member if member.flags & STATIC else None)
            elif member and member.outer is self.canonical(each.name):  # Not one that is only inherited.
                candidates.append(member)
        return [each for each in candidates if each and (each.flags & PUBLIC or each.package == self.package)]

    def static_imports(self, name: str) -> tuple[list[ClassSymbol], list[ClassSymbol]]:
        """The classes that may give a static member of this name: by a single import, and on demand."""
        single = [each.name.qualifier for each in self._single.get(name, ()) if each.is_static]
        on_demand = [each.name for each in self._on_demand if each.is_static]
        return (
            [found for each in single if each and (found := self.canonical(each))],
            [found for each in on_demand if (found := self.canonical(each))],
        )

    def may_have_failed_to_import(self, name: str, is_member: bool = False) -> bool:
        """If so, the import has been reported, and the uses of the name need not be."""
        failed = (each for each in self.failed_imports if each.is_static or not is_member)
        return any(each.on_demand or each.name.name == name for each in failed)

    @property
    def imported_packages(self) -> list[str]:
        return [s.dotted(each.name).replace(".", "/") for each in self._on_demand]

    @cached_property
    def _on_demand(self) -> list[s.Import]:
        return [each for each in self.unit.imports if each.on_demand]

    @cached_property
    def _single(self) -> dict[str, list[s.Import]]:
        by_name: dict[str, list[s.Import]] = {}
        for each in self.unit.imports:
            if not each.on_demand:
                by_name.setdefault(each.name.name, []).append(each)
        return by_name
