"""The class whose call sites are being resolved, and the classes generated on its behalf."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

from minijvm.classfile.builder import CodeBuilder
from minijvm.classfile.descriptors import OBJECT, package_of, parse_method, slot_count
from minijvm.classfile.hierarchy import Hierarchy
from minijvm.classfile.model import (
    FINAL,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    STATIC,
    SUPER,
    SYNTHETIC,
    ClassFile,
    ClassFileError,
    ClassFinder,
    Constant,
    MemberRef,
    Method,
)


def is_generated(cls: ClassFile) -> bool:
    """Whether this stands for what HotSpot calls a hidden class, whose frames no stack trace shows."""
    return "$$" in cls.name and bool(cls.access & SYNTHETIC)


def require(condition: object, what: str) -> None:
    if not condition:
        raise ClassFileError(f"the call site needs {what}")


def values_of(arguments: Sequence[Constant], kinds: Sequence[str]) -> list[Any]:
    """The values of a bootstrap's arguments, which must be of just these kinds."""
    require([argument.kind for argument in arguments] == list(kinds), f"arguments of the kinds {kinds}")
    return [argument.value for argument in arguments]


def parameter_slots(descriptor: str, first: int = 0) -> list[tuple[str, int]]:
    """The descriptor and the local variable of each parameter."""
    slots = []
    for parameter in parse_method(descriptor)[0]:
        slots.append((parameter, first))
        first += slot_count(parameter)
    return slots


class Host:
    def __init__(self, cls: ClassFile, find: ClassFinder, is_trusted: bool) -> None:
        self.is_trusted = is_trusted  # It is the library's.
        self.cls = cls
        self.hierarchy = Hierarchy(cls, find)
        self.generated: list[ClassFile] = []
        self._helpers: dict[str, ClassFile] = {}
        self._lambda_numbers = count(1)

    def new_lambda_class(self) -> ClassFile:
        return self._new_class(f"Lambda${next(self._lambda_numbers)}")

    def add_helper(self, purpose: str, name: str, descriptor: str, code: CodeBuilder) -> MemberRef:
        """Add a static method to the generated class that all sites with this purpose share."""
        if purpose not in self._helpers:
            self._helpers[purpose] = self._new_class(purpose)
            self.generated.append(self._helpers[purpose])
        helper = self._helpers[purpose]
        method = Method(STATIC, f"{name}${len(helper.methods)}", descriptor, code.finish())
        helper.methods.append(method)
        return MemberRef(helper.name, method.name, descriptor)

    def _new_class(self, suffix: str) -> ClassFile:
        name = f"{self.cls.name}$${suffix}"
        while self.hierarchy.find(name):  # A program may use the name itself.
            name += "$"
        return ClassFile(FINAL | SUPER | SYNTHETIC, name, OBJECT, nest_host=_nest_of(self.cls))

    def may_use(self, member: MemberRef) -> bool:
        """Access control (JVMS 5.4.4), which the linker does not apply to generated classes.

        What cannot be found passes, so that the linker reports it by name.
        """
        owner = self.hierarchy.find(member.owner)
        if owner is not None and not (owner.access & PUBLIC or self._shares_package(owner)):
            return False
        declaration = self.hierarchy.declaration(member.owner, member.name, member.descriptor)
        if declaration is None:
            return True
        declarer, found = declaration
        if found.access & PRIVATE:
            return self._is_nestmate(declarer)
        is_inherited = declarer.name in self.hierarchy.superclasses(self.cls.name)
        return bool(
            found.access & PUBLIC
            or self._shares_package(declarer)
            or (found.access & PROTECTED and is_inherited)
        )

    def _shares_package(self, other: ClassFile) -> bool:
        return package_of(other.name) == package_of(self.cls.name)

    def _is_nestmate(self, other: ClassFile) -> bool:
        if other.name == self.cls.name:
            return True
        # A class can claim any nest, so the nest's host has the last word.
        nest = self.hierarchy.find(_nest_of(other))
        return nest is not None and self.cls.name in (nest.name, *nest.nest_members)


def _nest_of(cls: ClassFile) -> str:
    return cls.nest_host or cls.name
