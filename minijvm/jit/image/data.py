"""Lays out what a program needs before it starts: class descriptors, Class objects and string literals."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Mapping
from struct import Struct as Packing
from typing import Any, cast

from minijvm.classfile.descriptors import PRIMITIVE_NAMES, is_reference
from minijvm.classfile.model import ABSTRACT, FINAL, PRIVATE, PROTECTED, PUBLIC, ClassFile, InnerClass
from minijvm.gc.objects import CLASS_OFFSET, LENGTH_OFFSET, OBJECT_ALIGNMENT, SLOTS, Kind
from minijvm.jit.analysis.world import World
from minijvm.jit.link.classes import Class, bytes_of
from minijvm.lowlevel import Struct, size_of
from minijvm.lowlevel.constants import value_of
from minijvm.lowlevel.types import layout_of
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.image import Image
from minijvm.runtime.tables import INFO_SHIFT, ClassInfo

INITIALISED = 1  # The value of `Class.state`.

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}  # By size, as the module `struct` names them.
_PACK_INTO = {size: Packing(f"<{form}").pack_into for size, form in _UNSIGNED.items()}
_REFERENCE_KINDS = {
    "java/lang/ref/SoftReference": Kind.SOFT,
    "java/lang/ref/WeakReference": Kind.WEAK,
    "java/lang/ref/FinalReference": Kind.FINAL,
    "java/lang/ref/PhantomReference": Kind.PHANTOM,
}


class ClassTable:
    """Numbers the classes. Their descriptors start the program's data, and their `Class` objects follow."""

    def __init__(self, world: World) -> None:
        self.world = world
        # Subclasses follow their superclass, so that a test for a class is mostly one for a range.
        self.classes = sorted(
            world.linker.classes.values(), key=lambda cls: [c.name for c in cls.superclasses()][::-1]
        )
        self.number = {cls: number for number, cls in enumerate(self.classes)}
        assert size_of(ClassInfo) <= (1 << INFO_SHIFT)
        self.classes_end = PROGRAM_IMAGE + (len(self.classes) << INFO_SHIFT)
        size = world.class_class.base_bytes
        self.mirror = {cls: self.classes_end + number * size for cls, number in self.number.items()}

    def info(self, cls: Class) -> int:
        return PROGRAM_IMAGE + (self.number[cls] << INFO_SHIFT)


class Data:
    """The data of one batch of code, from `base` upwards."""

    def __init__(self, table: ClassTable, base: int, strings: Mapping[str, int]) -> None:
        """`strings` are those of the first batch. The library compares the names of methods by identity."""
        self.table, self.world, self.base = table, table.world, base
        self.info, self.mirror = table.info, table.mirror
        self.memory = bytearray()
        self.strings = dict(strings)
        self._slots = value_of(SLOTS)
        self._empty, self._fields_of = functools.cache(self._empty_instance), functools.cache(_fields_of)

    @property
    def end(self) -> int:
        return self.base + len(self.memory)

    def describe_classes(self) -> None:
        """Write each class's descriptor and its `Class` object. They come first in the first batch."""
        assert self.end == PROGRAM_IMAGE
        self.allocate(self.table.classes_end - PROGRAM_IMAGE)
        for _ in self.table.classes:
            self.instance(self.world.class_class)
        for cls in self.table.classes:
            self._describe(cls)
            self._fill_mirror(cls)

    def allocate(self, size: int) -> int:
        return self.append(bytes(size))

    def append(self, contents: bytes) -> int:
        address = self.base + len(self.memory)
        self.memory += contents + bytes(-len(contents) % OBJECT_ALIGNMENT)
        return address

    def overwrite(self, address: int, contents: bytes) -> None:
        self.memory[address - self.base : address - self.base + len(contents)] = contents

    def fill(self, struct: type[Struct], address: int, **values: int) -> None:
        places = _places_in(cast(type, struct))
        for name, value in values.items():
            offset, size = places[name]
            _PACK_INTO[size](self.memory, address - self.base + offset, value)

    @staticmethod
    def packer(struct: type[Struct]) -> Callable[..., bytes]:
        """Give a function from all of a struct's fields, in their order, to its bytes. It beats `fill`."""
        form, end = "<", 0
        for offset, size in _places_in(cast(type, struct)).values():
            form, end = f"{form}{offset - end}x{_UNSIGNED[size]}", offset + size
        return Packing(f"{form}{size_of(struct) - end}x").pack

    def string(self, text: str) -> int:
        """Give the address of the one String with these UTF-16 code units."""
        if text not in self.strings:
            is_wide = not text.isascii() and max(text) > "\xff"
            contents = text.encode("utf-16-le", "surrogatepass") if is_wide else text.encode("latin-1")
            value = self._array("[B", len(contents), contents)
            self.strings[text] = self.instance(self.world.string_class, value=value, wide=is_wide)
        return self.strings[text]

    def instance(self, cls: Class, **values: int) -> int:
        """Make an object outside the heap, and give its address."""
        address = self.append(self._empty(cls))
        self._set_fields(cls, address, values)
        return address

    def array_of(self, name: str, objects: list[int]) -> int:
        slots = b"".join(_little_endian(self._slots.encode(each), self._slots.bytes) for each in objects)
        return self._array(name, len(objects), slots)

    def image(self) -> Image:
        return Image(self.base, bytes(self.memory), 0, {}, {}, {}, [])

    def _empty_instance(self, cls: Class) -> bytes:
        """Give an object of this class with nothing in it but its header."""
        contents = bytearray(cls.base_bytes)
        _PACK_INTO[4](contents, CLASS_OFFSET, self.info(cls))
        return bytes(contents)

    def _array(self, name: str, length: int, contents: bytes) -> int:
        address = self.append(self._empty(self.world.linker.load(name)) + contents)
        _PACK_INTO[4](self.memory, address - self.base + LENGTH_OFFSET, length)
        return address

    def _set_fields(self, cls: Class, address: int, values: dict[str, int]) -> None:
        places, memory, start = self._fields_of(cls), self.memory, address - self.base
        for name, value in values.items():
            offset, size, is_slot = places[name]
            _PACK_INTO[size](memory, start + offset, self._slots.encode(value) if is_slot else value)

    def _describe(self, cls: Class) -> None:
        slots = reference_map(cls)
        further_words = (cls.base_bytes - 1) // (64 * self._slots.bytes)
        supertypes = sum(1 << self.table.number[supertype] for supertype in cls.supertypes)
        self.fill(
            ClassInfo,
            self.info(cls),
            kind=kind_of(cls),
            element_shift=cls.element_bytes.bit_length() - 1 if cls.component else 0,
            base_bytes=cls.base_bytes,
            reference_map=slots % (1 << 64),
            further_maps=self.append((slots >> 64).to_bytes(8 * further_words, "little")),
            name=self.append(cls.java_name.encode(errors="replace") + b"\0"),
            number=self.table.number[cls],
            mirror=self.mirror[cls],
            component=self.info(cls.component) if cls.component else 0,
            supertypes=self.append(supertypes.to_bytes(len(self.table.classes) // 8 + 1, "little")),
            is_finalizable=bool(cls.bit) and self.world.is_finalizable(cls),
        )

    def _fill_mirror(self, cls: Class) -> None:
        inner, canonical_name = _inner_entry(cls.file, cls.name), _canonical_name(cls)
        values: dict[str, Any] = {
            "name": self.string(PRIMITIVE_NAMES.get(cls.primitive) or cls.name.replace("/", ".")),
            "simpleName": self.string(_simple_name(cls)),
            "superclass": self.mirror[cls.superclass] if cls.superclass else 0,
            "componentType": self.mirror[cls.component] if cls.component else 0,
            "initialiseFirst": self.array_of(
                "[Ljava/lang/Class;", [self.mirror[c] for c in cls.initialised_first]
            ),
            "canonicalName": self.string(canonical_name) if canonical_name else 0,
            "modifiers": _modifiers(cls),
            "generated": cls.is_generated,
            "sealed": bool(cls.file.permitted_subclasses),
            "local": bool(inner and not inner.outer),
            "member": bool(inner and inner.outer),
            "state": 0 if cls.needs_initialising else INITIALISED,
            "descriptor": self.info(cls),
            "primitive": bool(cls.primitive),
            "library": cls.in_library and not cls.is_generated,
            "hidden": cls.is_hidden,
        }
        self._set_fields(self.world.class_class, self.mirror[cls], values)


@functools.cache
def _places_in(struct: Any) -> dict[str, tuple[int, int]]:
    """Give the offset and the size of each field."""
    fields = layout_of(struct).fields
    return {name: (each.offset, ctypes.sizeof(each.type.stored.c_type)) for name, each in fields.items()}


def _fields_of(cls: Class) -> dict[str, tuple[int, int, bool]]:
    """Give the offset and the size of each field, and whether it holds a reference."""
    fields = cls.fields.values()
    return {
        each.name: (each.offset, bytes_of(each.descriptor), is_reference(each.descriptor)) for each in fields
    }


def _little_endian(value: int, size: int) -> bytes:
    return (value % (1 << (8 * size))).to_bytes(size, "little")


def reference_map(cls: Class) -> int:
    """Give a bit for each slot of an instance, which is set if the slot holds a reference."""
    references = (field for field in cls.instance_fields() if is_reference(field.descriptor))
    return sum(1 << (field.offset // bytes_of(field.descriptor)) for field in references)


def kind_of(cls: Class) -> Kind:
    if cls.component:
        return Kind.REFERENCE_ARRAY if cls.holds_references else Kind.PRIMITIVE_ARRAY
    return next(
        (_REFERENCE_KINDS[c.name] for c in cls.superclasses() if c.name in _REFERENCE_KINDS), Kind.INSTANCE
    )


def _inner_entry(file: ClassFile, name: str) -> InnerClass | None:
    return next((entry for entry in file.inner_classes if entry.name == name), None)


def _modifiers(cls: Class) -> int:
    if cls.component:
        return (_modifiers(cls.component) & (PUBLIC | PRIVATE | PROTECTED)) | ABSTRACT | FINAL
    return (_inner_entry(cls.file, cls.name) or cls.file).access


def _simple_name(cls: Class) -> str:
    if cls.component:
        return _simple_name(cls.component) + "[]"
    inner = _inner_entry(cls.file, cls.name)
    return inner.simple_name or "" if inner else cls.java_name.rpartition(".")[2]


def _canonical_name(cls: Class) -> str | None:
    """Give the name by which any source could name the class. A local or a hidden class has none."""
    if cls.component or cls.is_generated:
        return None
    name, members = cls.name, ""
    for _ in cls.file.inner_classes:  # Not `while`, since a damaged class may claim to enclose itself.
        if inner := _inner_entry(cls.file, name):
            if not inner.outer or not inner.simple_name:
                return None
            name, members = inner.outer, f".{inner.simple_name}{members}"
    return (PRIMITIVE_NAMES.get(cls.primitive) or name.replace("/", ".")) + members
