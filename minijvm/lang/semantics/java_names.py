"""The public names of Java's own library, which tell what minijvm's lacks from what is misspelt.

Each line of `java_names.txt` has a package and its classes, or a class and its members. A method is listed
with its number of parameters, as `substring/2`, and a constructor as `new/0`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minijvm.lang.semantics.symbols import ClassSymbol

HINT = "Java has it, but minijvm's library does not"


@cache
def _table() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("java_names.txt").read_text("utf-8").splitlines()
    return {owner: names for owner, *names in map(str.split, lines)}


def is_package(name: str) -> bool:
    return name.islower() and name in _table()


def packages_with(class_name: str) -> list[str]:
    return [owner for owner, names in _table().items() if is_package(owner) and class_name in names]


def has_member(classes: Iterable[ClassSymbol], name: str, is_method: bool, count: int | None = None) -> bool:
    """Whether one of these has such a member in Java, with `count` parameters if that is given."""
    members = (each.partition("/") for cls in classes for each in _table().get(cls.name, ()))
    return any(
        found == name and bool(arity) == is_method and (count is None or arity == str(count))
        for found, _, arity in members
    )
