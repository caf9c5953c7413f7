"""Field and method descriptors (JVMS 4.3), and the names that go into them."""

from __future__ import annotations

import re
from functools import cache

from minijvm.classfile.model import ClassFileError

OBJECT = "java/lang/Object"
STRING = "java/lang/String"
THROWABLE = "java/lang/Throwable"

MAX_DIMENSIONS = 255
MAX_PARAMETER_SLOTS = 255  # `this` counts as one.

PRIMITIVE_NAMES = {
    "Z": "boolean",
    "B": "byte",
    "C": "char",
    "S": "short",
    "I": "int",
    "J": "long",
    "F": "float",
    "D": "double",
    "V": "void",
}

_CLASS_NAME = r"[^.;\[/]+(?:/[^.;\[/]+)*"
_FIELD = rf"\[{{0,{MAX_DIMENSIONS}}}(?:[ZBCSIJFD]|L{_CLASS_NAME};)"
_CLASS_NAME_PATTERN = re.compile(_CLASS_NAME)
_FIELD_PATTERN = re.compile(_FIELD)
_METHOD_PATTERN = re.compile(rf"\(((?:{_FIELD})*)\)(V|{_FIELD})")


@cache
def parse_method(descriptor: str) -> tuple[tuple[str, ...], str]:
    """The descriptors of the parameters and of the result: `(I[J)V` gives `(("I", "[J"), "V")`."""
    match = _METHOD_PATTERN.fullmatch(descriptor)
    if match is None:
        raise ClassFileError(f"malformed method descriptor {descriptor!r}")
    return tuple(_FIELD_PATTERN.findall(match[1])), match[2]


def is_field_descriptor(text: str) -> bool:
    return _FIELD_PATTERN.fullmatch(text) is not None


def is_class_name(text: str) -> bool:
    """Whether this names a class or an interface. The name of an array class does not count."""
    return _CLASS_NAME_PATTERN.fullmatch(text) is not None


def is_reference(descriptor: str) -> bool:
    return descriptor[0] in "L["


def slot_count(descriptor: str) -> int:
    """The local variables that a value fills. For a method descriptor, those that its parameters fill."""
    if descriptor[0] == "(":
        return sum(map(slot_count, parse_method(descriptor)[0]))
    if descriptor == "V":
        return 0
    return 2 if descriptor in ("J", "D") else 1


def class_of(descriptor: str) -> str:
    """`Ljava/lang/String;` gives `java/lang/String`. An array class is named by its descriptor."""
    return descriptor[1:-1] if descriptor[0] == "L" else descriptor


def descriptor_of(class_name: str) -> str:
    return class_name if class_name[0] == "[" else f"L{class_name};"


def package_of(class_name: str) -> str:
    return class_name.rpartition("/")[0]


def java_name(descriptor: str) -> str:
    """The type as Java spells it: `int[]`, `java.lang.String`."""
    element = descriptor.lstrip("[")
    name = PRIMITIVE_NAMES.get(element) or element[1:-1].replace("/", ".")
    return name + "[]" * (len(descriptor) - len(element))


def java_class_name(class_name: str) -> str:
    return java_name(descriptor_of(class_name))


def opcode_prefix(descriptor: str) -> str:
    """The letter that starts the load, store and return instructions for this type; none for void."""
    return {"L": "a", "[": "a", "J": "l", "F": "f", "D": "d", "V": ""}.get(descriptor[0], "i")
