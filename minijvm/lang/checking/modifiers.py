"""Which modifiers and annotations a declaration may have."""

from __future__ import annotations

from minijvm.classfile.model import (
    ABSTRACT,
    ENUM,
    FINAL,
    NATIVE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    STATIC,
    SYNCHRONIZED,
    VOLATILE,
)
from minijvm.lang import syntax as s
from minijvm.lang.semantics.scope import Scope
from minijvm.lang.semantics.type_names import resolve
from minijvm.lang.semantics.types import ERROR, ClassType

# These only describe other annotations, which are all ignored, so the library need not have them.
META_ANNOTATIONS = ("Documented", "Inherited", "Repeatable", "Retention", "Target")

_EXCLUDES = {
    PUBLIC: PROTECTED | PRIVATE,
    PROTECTED: PRIVATE,
    FINAL: ABSTRACT | VOLATILE | s.SEALED | s.NON_SEALED,
    s.SEALED: s.NON_SEALED,
    s.DEFAULT: STATIC | PRIVATE | ABSTRACT,
}
_METHOD_EXCLUDES = _EXCLUDES | {ABSTRACT: PRIVATE | STATIC | NATIVE | SYNCHRONIZED | s.STRICTFP}
_ONLY_ON: dict[str, type[s.Node]] = {
    "Override": s.Method,
    "SafeVarargs": s.Method,
    "FunctionalInterface": s.Class,
}


def _spell(flags: int) -> str:
    return next(name for name, flag in s.MODIFIERS.items() if flags & flag)


def check(node: s.Member, allowed: int, scope: Scope) -> None:
    flags = node.modifiers.flags & ~ENUM
    if flags & ~allowed:
        scope.error(node.pos, f"modifier {_spell(flags & ~allowed)} not allowed here", "remove it")
    elif flags & (flags - 1):
        for flag, others in (_METHOD_EXCLUDES if isinstance(node, s.Method) else _EXCLUDES).items():
            if flags & flag and flags & others:
                message = f"illegal combination of modifiers: {_spell(flag)} and {_spell(flags & others)}"
                scope.error(node.pos, message, "remove one of them")
    for index, name in enumerate(node.modifiers.annotations):
        if name.name in META_ANNOTATIONS or (type_ := resolve(name, scope)) is ERROR:
            continue
        if not (isinstance(type_, ClassType) and type_.symbol.node.is_annotation):
            scope.error(name.pos, f"{type_} is not an annotation type", "remove it")
        elif type_.symbol.file.is_library:
            if not isinstance(node, _ONLY_ON.get(name.name, s.Node)):
                scope.error(
                    name.pos, f"@{name.name} is not applicable to this kind of declaration", "remove it"
                )
            elif any(each.name == name.name for each in node.modifiers.annotations[:index]):
                scope.error(name.pos, f"@{name.name} is repeated", "write it once")


def annotation(node: s.Member, name: str) -> s.TypeName | None:
    return next((each for each in node.modifiers.annotations if each.name == name), None)
