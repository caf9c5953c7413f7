"""Classes, fields and methods once they are linked, and where each field lies in its object."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from minijvm.classfile import model
from minijvm.classfile.descriptors import (
    PRIMITIVE_NAMES,
    descriptor_of,
    is_reference,
    java_class_name,
    package_of,
    parse_method,
)
from minijvm.classfile.model import ABSTRACT, INTERFACE, NATIVE, PRIVATE, STATIC, VOLATILE, ClassFile
from minijvm.gc.objects import ARRAY_HEADER_BYTES, HEADER_BYTES, OBJECT_ALIGNMENT, SLOT_BYTES

NULL = 1
"""A set of types is an int: this bit for null, and `Class.bit` for the instances of exactly that class."""

_BYTES = {"Z": 1, "B": 1, "C": 2, "S": 2, "I": 4, "F": 4, "J": 8, "D": 8}


def bytes_of(descriptor: str) -> int:
    return _BYTES.get(descriptor) or int(SLOT_BYTES)


def first_element_offset(descriptor: str) -> int:
    return ARRAY_HEADER_BYTES + -ARRAY_HEADER_BYTES % bytes_of(descriptor)


class Class:
    """A class, an interface, an array class, or the stand-in for a primitive type."""

    def __init__(
        self, file: ClassFile, superclass: Class | None, interfaces: list[Class], in_library: bool
    ) -> None:
        self.file = file
        self.name = file.name
        self.superclass = superclass
        self.interfaces = interfaces
        self.in_library = in_library
        self.is_interface = bool(file.access & INTERFACE)
        self.is_generated = False
        self.component: Class | None = None
        self.primitive = ""  # The descriptor, for a primitive type.
        parents = [superclass, *interfaces] if superclass else interfaces
        self.supertypes: dict[Class, None] = {self: None} | {s: None for p in parents for s in p.supertypes}
        self.methods = {(method.name, method.descriptor): Method(self, method) for method in file.methods}
        self.conflicts: dict[tuple[str, str], Method] = {}  # Each throws, in the place of clashing defaults.
        self.fields = {(field.name, field.descriptor): Field(self, field) for field in file.fields}
        self._gaps: list[int] = list(superclass._gaps) if superclass else []
        self._end: int = superclass._end if superclass else HEADER_BYTES
        self._lay_out()
        # The type-flow analysis fills these in.
        self.bit = 0
        self.instances = 0  # The bits of its subtypes, itself included.

    def __repr__(self) -> str:
        return self.java_name

    def _lay_out(self) -> None:
        """Give each field the first free place that is aligned for it, largest fields first."""
        own = [field for field in self.fields.values() if not field.is_static]
        if self.name == "java/lang/ref/Reference":
            own.sort(key=lambda field: (field.name != "referent", field.name != "discovered"))
        else:
            own.sort(key=lambda field: (-bytes_of(field.descriptor), not is_reference(field.descriptor)))
        for field in own:
            size = bytes_of(field.descriptor)
            gap = next((at for at in self._gaps if at % size == 0 and at + size - 1 in self._gaps), None)
            if gap is None:
                field.offset = self._end + -self._end % size
                self._gaps += range(self._end, field.offset)
                self._end = field.offset + size
            else:
                field.offset = gap
                self._gaps = [at for at in self._gaps if not gap <= at < gap + size]

    @property
    def descriptor(self) -> str:
        return self.primitive or descriptor_of(self.name)

    @property
    def java_name(self) -> str:
        return PRIMITIVE_NAMES.get(self.primitive) or java_class_name(self.name)

    @property
    def package(self) -> str:
        return package_of(self.name)

    @property
    def element_descriptor(self) -> str:
        """Give the type of an array class's elements."""
        return self.name[1:]

    @property
    def element_bytes(self) -> int:
        return bytes_of(self.element_descriptor)

    @property
    def base_bytes(self) -> int:
        """Give the size of an instance, or the offset of an array's first element."""
        if self.component:
            return first_element_offset(self.element_descriptor)
        return self._end + -self._end % OBJECT_ALIGNMENT

    @property
    def holds_references(self) -> bool:
        return self.component is not None and not self.component.primitive

    @property
    def is_abstract(self) -> bool:
        return bool(self.file.access & (ABSTRACT | INTERFACE))

    @property
    def is_hidden(self) -> bool:
        """Say whether stack traces leave out its methods."""
        return self.is_generated or self.name.startswith("minijvm/internal/")

    def superclasses(self) -> Iterator[Class]:
        """Give this class, and then its superclasses up to `Object`."""
        cls: Class | None = self
        while cls:
            yield cls
            cls = cls.superclass

    def instance_fields(self) -> Iterator[Field]:
        return (field for cls in self.superclasses() for field in cls.fields.values() if not field.is_static)

    def extends(self, name: str) -> bool:
        return any(cls.name == name for cls in self.superclasses())

    def field(self, name: str) -> Field:
        return self._fields_by_name[name]

    @cached_property
    def _fields_by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields.values()}

    @property
    def initialiser(self) -> Method | None:
        return self.methods.get(("<clinit>", "()V"))

    @cached_property
    def initialised_first(self) -> list[Class]:
        """List the classes that JVMS 5.5 initialises before this one, but none with nothing to run."""
        if self.is_interface:
            return []
        earlier = [self.superclass] if self.superclass else []
        earlier += filter(Class._has_default_methods, self._interfaces_upper_first)
        return [cls for cls in earlier if cls.needs_initialising]

    @cached_property
    def _interfaces_upper_first(self) -> dict[Class, None]:
        return {
            found: None for direct in self.interfaces for found in (*direct._interfaces_upper_first, direct)
        }

    def _has_default_methods(self) -> bool:
        return any(not method.file.access & (ABSTRACT | STATIC) for method in self.methods.values())

    @cached_property
    def needs_initialising(self) -> bool:
        return bool(self.initialiser or self.initialised_first)


class Field:
    def __init__(self, owner: Class, file: model.Field) -> None:
        self.owner = owner
        self.file = file
        self.name = file.name
        self.descriptor = file.descriptor
        self.is_static = bool(file.access & STATIC)
        self.is_volatile = bool(file.access & VOLATILE)
        self.offset = 0

    def __repr__(self) -> str:
        return f"{self.owner}.{self.name}"


class Method:
    def __init__(self, owner: Class, file: model.Method) -> None:
        self.owner = owner
        self.file = file
        self.name = file.name
        self.descriptor = file.descriptor
        self.full_name = f"{owner.name}.{file.name}"
        self.is_static = bool(file.access & STATIC)
        self.is_private = bool(file.access & PRIVATE)
        self.is_native = bool(file.access & NATIVE)
        self.is_abstract = bool(file.access & ABSTRACT)

    def __repr__(self) -> str:
        return self._description

    @cached_property
    def _description(self) -> str:
        return self.owner.file.describe(self.file)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """Give the descriptor of each parameter, with the receiver's first if there is one."""
        declared = parse_method(self.descriptor)[0]
        return declared if self.is_static else (self.owner.descriptor, *declared)

    @property
    def result(self) -> str:
        return parse_method(self.descriptor)[1]
