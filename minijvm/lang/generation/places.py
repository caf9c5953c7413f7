"""Reads and writes variables, fields and array elements.

A place's address is what its instructions need on the stack: nothing, an object, or an array and an index.
"""

from __future__ import annotations

from minijvm.classfile.model import STATIC, MemberRef
from minijvm.lang import syntax as s
from minijvm.lang.generation import calls, concatenation, values
from minijvm.lang.generation.emitter import Emitter, constant, width
from minijvm.lang.semantics.symbols import FieldSymbol, Local
from minijvm.lang.semantics.types import INT, Primitive, Type, class_of, descriptor, unboxed, upper_bounds

Place = s.Name | s.Index


def read(out: Emitter, node: Place) -> Type:
    _push_address(out, node)
    return _load(out, node)


def _push_address(out: Emitter, node: Place) -> int:
    """Returns how many values that is."""
    if isinstance(node, s.Index):
        values.push_as(out, node.array, upper_bounds(node.array.type)[0])
        values.push_as(out, node.index, INT)
        return 2
    if node.receiver:
        values.push_as(out, node.receiver, node.site if node.variable else node.receiver.type)
        return 1
    if node.target and not node.target.is_type:
        values.discard(out, node.target)
    return 0


def _load(out: Emitter, node: Place) -> Type:
    if isinstance(node, s.Index):
        out.at(node.pos)
        out.emit(values.array_prefix(node.element) + "aload")
        return node.element
    variable = node.variable
    if variable is None:
        out.emit("arraylength")
        return INT
    if isinstance(variable, Local):
        out.load(variable)
    elif variable.constant is None:
        _access_field(out, "get", node, variable)
    else:
        if node.receiver:
            out.require_non_null()
            out.emit("pop")
        out.emit("ldc", constant(variable.constant, variable.type))
    return variable.type


def _store(out: Emitter, node: Place) -> None:
    if isinstance(node, s.Index):
        out.emit(values.array_prefix(node.element) + "astore")
    elif isinstance(node.variable, FieldSymbol):
        out.convert(node.type, node.variable.type)
        _access_field(out, "put", node, node.variable)
    elif node.variable:
        out.store(node.variable)


def _access_field(out: Emitter, verb: str, node: s.Name, field: FieldSymbol) -> None:
    site = class_of(node.site) or field.owner
    op = verb + ("static" if field.flags & STATIC else "field")
    calls.access(
        out, op, MemberRef(site.name, field.name, descriptor(field.type)), field, site, node.receiver
    )


def assign(out: Emitter, node: s.Assign, keeps_value: bool) -> Type:
    place = node.target
    assert isinstance(place, Place)
    if _increment(out, node, keeps_value):
        return INT
    depth = _push_address(out, place)
    keep = ("dup2" if width(node.type) == 2 else "dup") + ("", "_x1", "_x2")[depth]
    if not node.op:
        values.push_as(out, node.value, node.type)
    else:
        if depth:
            out.emit("dup2" if depth == 2 else "dup")
        out.convert(_load(out, place), node.type)
        if keeps_value and node.is_postfix:
            out.emit(keep)
        if isinstance(node.operands, Primitive):
            out.convert(node.type, node.operands)
            values.operate(out, node.op, node.operands, node.value, node.pos)
            out.convert(node.operands, node.type if unboxed(node.type) else out.world.boxed(node.operands))
        else:
            concatenation.push(out, [node.value], after=node.type)
    if keeps_value and not node.is_postfix:
        out.emit(keep)
    if depth:
        out.at(node.pos)
    _store(out, place)
    return node.type


def _increment(out: Emitter, node: s.Assign, keeps_value: bool) -> bool:
    """Use `iinc` if it will do."""
    local = node.target.variable if isinstance(node.target, s.Name) else None
    step = node.value.constant
    if not (isinstance(local, Local) and node.op in ("+", "-") and local.type is node.operands is INT):
        return False
    if not (isinstance(step, int) and abs(step) < 1 << 15):
        return False
    if keeps_value and node.is_postfix:
        out.load(local)
    out.emit("iinc", (out.slots[local], step if node.op == "+" else -step))
    if keeps_value and not node.is_postfix:
        out.load(local)
    return True
