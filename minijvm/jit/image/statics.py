"""Static fields and string literals. Code names them, so it stays the same when others come and go."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from minijvm.classfile import model
from minijvm.classfile.descriptors import is_reference
from minijvm.jit.analysis.world import Body, Helper, World
from minijvm.jit.image.data import Data
from minijvm.jit.link.classes import Field
from minijvm.runtime.stacks import WORD_BYTES

CACHE_LINE_BYTES = 64


class Placed(NamedTuple):
    fields: dict[Field, int]  # The address of each.
    roots: int  # The address of the fields that hold references, a word each.
    root_count: int


def static_symbol(field: Field) -> str:
    return f"static:{field}:{field.descriptor}"


def literal_symbol(text: str) -> str:
    return f"literal:{blake2b(text.encode(errors='surrogatepass'), digest_size=16).hexdigest()}"


def looks_literals_up(world: World, body: Body) -> bool:
    """Say whether `String.intern` can decide what this method's literals stand for."""
    return not body.method.owner.in_library and Helper.INTERN in world.helpers


def resolved_literal(world: World, text: str) -> Field:
    """Give a static field in which to keep the string that a literal turns out to stand for."""
    string = world.string_class
    return Field(string, model.Field(model.STATIC, literal_symbol(text), string.descriptor))


def interned_literals(world: World) -> list[str]:
    """List the literals that `String.intern` knows from the start. A concatenation's pieces are none."""
    if Helper.INTERN not in world.helpers:
        return []
    owners = {body: body.method.owner for body in world.bodies.values()}
    texts = [
        t for body, cls in owners.items() if cls.in_library and not cls.is_generated for t in _texts(body)
    ]
    constants = (field.file.constant for field in world.fields if is_reference(field.descriptor))
    return list(dict.fromkeys([*texts, *(constant.value for constant in constants if constant)]))


def _texts(body: Body) -> Iterator[str]:
    return (each.value for op, each, _, _ in body.code.instructions if op == "ldc" and each.kind == "string")


def place_statics(data: Data) -> Placed:
    """Give a word to each static field that any method uses, whichever tier it is compiled in."""
    world = data.world
    looked_up = {t: None for b in world.bodies.values() if looks_literals_up(world, b) for t in _texts(b)}
    fields = [field for field in world.fields if field.is_static]
    fields += [resolved_literal(world, text) for text in looked_up]
    fields.sort(key=lambda field: not is_reference(field.descriptor))
    padding = bytes(CACHE_LINE_BYTES)  # Every thread reads what lies around them.
    start = data.append(padding + b"".join([initial_word(f, data) for f in fields]) + padding) + len(padding)
    addresses = {field: start + WORD_BYTES * index for index, field in enumerate(fields)}
    return Placed(addresses, start, sum(is_reference(field.descriptor) for field in fields))


def initial_word(field: Field, data: Data) -> bytes:
    """Give what a static field holds before its class is initialised."""
    if not field.file.constant:
        return bytes(WORD_BYTES)
    value = field.file.constant.value
    form = {"F": "<f4x", "D": "<d"}.get(field.descriptor, "<q")
    return struct.pack(form, data.string(value) if is_reference(field.descriptor) else value)
