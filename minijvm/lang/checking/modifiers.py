"""Which modifiers a declaration may have."""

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
from minijvm.lang.checking import annotated
from minijvm.lang.semantics.scope import Scope

_EXCLUDES = {
    PUBLIC: PROTECTED | PRIVATE,
    PROTECTED: PRIVATE,
    FINAL: ABSTRACT | VOLATILE | s.SEALED | s.NON_SEALED,
    s.SEALED: s.NON_SEALED,
    s.DEFAULT: STATIC | PRIVATE | ABSTRACT,
}
_METHOD_EXCLUDES = _EXCLUDES | {ABSTRACT: PRIVATE | STATIC | NATIVE | SYNCHRONIZED | s.STRICTFP}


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
    if node.modifiers.annotations:
        annotated.check(node, scope)
