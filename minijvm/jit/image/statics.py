"""Static fields and string literals. Code names them, so it stays the same when others come and go."""

from __future__ import annotations

import struct
from hashlib import blake2b
from typing import NamedTuple

from minijvm.classfile import model
from minijvm.classfile.descriptors import is_reference
from minijvm.jit.image.data import Data
from minijvm.jit.link.classes import Class, Field
from minijvm.runtime.stacks import WORD_BYTES

CACHE_LINE_BYTES = 64


class Placed(NamedTuple):
    symbols: dict[str, int]
    roots: int  # The address of the fields that hold references, a word each.
    root_count: int


class Statics:
    def __init__(self) -> None:
        self.fields: dict[Field, str] = {}
        self.literals: dict[str, str] = {}
        self.interned: dict[str, None] = {}  # The literals that `String.intern` knows from the start.
        self._resolved: dict[str, Field] = {}

    def field(self, field: Field) -> str:
        if field.file.constant and is_reference(field.descriptor):
            self.intern(field.file.constant.value)
        return self.fields.setdefault(field, f"static:{field}:{field.descriptor}")

    def literal(self, text: str) -> str:
        if text not in self.literals:
            digest = blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
            self.literals[text] = f"literal:{digest}"
        return self.literals[text]

    def intern(self, text: str) -> None:
        self.literal(text)
        self.interned[text] = None

    def resolved_literal(self, text: str, string: Class) -> Field:
        """Give a static field in which to keep the string that a literal turns out to stand for."""
        if text not in self._resolved:
            self._resolved[text] = Field(
                string, model.Field(model.STATIC, self.literal(text), string.descriptor)
            )
        return self._resolved[text]

    def place(self, data: Data) -> Placed:
        symbols = {name: data.string(text) for text, name in self.literals.items()}
        fields = sorted(self.fields, key=lambda field: not is_reference(field.descriptor))
        padding = bytes(CACHE_LINE_BYTES)  # Every thread reads what lies around them.
        words = b"".join(initial_word(field, data) for field in fields)
        start = data.append(padding + words + padding) + len(padding)
        symbols |= {self.fields[field]: start + WORD_BYTES * index for index, field in enumerate(fields)}
        return Placed(symbols, start, sum(is_reference(field.descriptor) for field in fields))


def initial_word(field: Field, data: Data) -> bytes:
    """Give what a static field holds before its class is initialised."""
    if not field.file.constant:
        return bytes(WORD_BYTES)
    value = field.file.constant.value
    form = {"F": "<f4x", "D": "<d"}.get(field.descriptor, "<q")
    return struct.pack(form, data.string(value) if is_reference(field.descriptor) else value)
