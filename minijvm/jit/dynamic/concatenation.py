"""String concatenation (`StringConcatFactory`): measure the parts, allocate once, and fill from the end."""

from __future__ import annotations

import re
from collections.abc import Sequence

from minijvm.classfile.builder import CodeBuilder
from minijvm.classfile.descriptors import is_reference, parse_method, slot_count
from minijvm.classfile.hierarchy import OBJECT_TYPE, STRING_TYPE
from minijvm.classfile.model import CallSite, Constant, MemberRef
from minijvm.jit.dynamic.host import Host, parameter_slots, require, values_of

Part = str | tuple[str, int]
"""Literal text, or the descriptor and slot of a local variable."""

_CONCAT = "minijvm/internal/Concat"
_ARGUMENT, _CONSTANT = "\1", "\2"  # What a recipe holds in place of each.
_RESULT_TYPES = (STRING_TYPE, OBJECT_TYPE, "Ljava/lang/CharSequence;")

# These are written straight into the result. Any other value is made a string first.
_DIRECT_TYPES = {"B": "I", "S": "I", "I": "I", "C": "C", "J": "J"}


def make_concat(host: Host, site: CallSite) -> MemberRef:
    values_of(site.arguments, [])
    return _add_method(host, site, parameter_slots(site.descriptor))


def make_concat_with_constants(host: Host, site: CallSite) -> MemberRef:
    (recipe,) = values_of(site.arguments[:1], ["string"])
    arguments, constants = parameter_slots(site.descriptor), list(site.arguments[1:])
    require(recipe.count(_ARGUMENT) == len(arguments), "a place in the recipe for each argument")
    require(recipe.count(_CONSTANT) == len(constants), "a place in the recipe for each constant")
    require(all(each.kind in ("string", "int", "long") for each in constants), "text or whole numbers")
    parts: list[Part] = []
    for piece in filter(None, re.split(f"([{_ARGUMENT}{_CONSTANT}])", recipe)):
        if piece == _ARGUMENT:
            parts.append(arguments.pop(0))
        else:
            parts.append(str(constants.pop(0).value) if piece == _CONSTANT else piece)
    return _add_method(host, site, parts)


def _add_method(host: Host, site: CallSite, parts: Sequence[Part]) -> MemberRef:
    require(parse_method(site.descriptor)[1] in _RESULT_TYPES, "to return a string")
    code = CodeBuilder(slot_count(site.descriptor))
    emit_concatenation(code, parts)
    code.emit("areturn")
    return host.add_helper("Concat", "concat", site.descriptor, code)


def emit_concatenation(code: CodeBuilder, parts: Sequence[Part]) -> None:
    """Leave the joined string on the stack."""
    converted = [_convert(code, part) for part in parts]
    buffer, state = code.new_local("[B"), code.new_local("J")
    code.emit("ldc", Constant("long", 0))
    for part in converted:
        _call(code, "measure", f"(J{_push(code, part)})J")
    code.emit("dup2")
    _call(code, "allocate", "(J)[B")
    code.emit("astore", buffer)
    for part in reversed(converted):
        code.emit("aload", buffer)
        _call(code, "prepend", f"(J[B{_push(code, part)})J")
    code.emit("lstore", state)
    code.emit("aload", buffer)
    code.emit("lload", state)
    _call(code, "finish", f"([BJ){STRING_TYPE}")


def _convert(code: CodeBuilder, part: Part) -> Part:
    if isinstance(part, str):
        return part
    descriptor, slot = part
    if descriptor in _DIRECT_TYPES:
        return _DIRECT_TYPES[descriptor], slot
    code.load(descriptor, slot)
    overload = OBJECT_TYPE if is_reference(descriptor) and descriptor != STRING_TYPE else descriptor
    _call(code, "stringOf", f"({overload}){STRING_TYPE}")
    code.emit("astore", slot)
    return STRING_TYPE, slot


def _push(code: CodeBuilder, part: Part) -> str:
    """Returns the descriptor of what it pushed."""
    if isinstance(part, str):
        code.emit("ldc", Constant("string", part))
        return STRING_TYPE
    code.load(*part)
    return part[0]


def _call(code: CodeBuilder, name: str, descriptor: str) -> None:
    code.emit("invokestatic", MemberRef(_CONCAT, name, descriptor))
