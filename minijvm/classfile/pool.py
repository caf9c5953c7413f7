"""The constant pool (JVMS 4.4), in both directions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from struct import Struct, pack
from typing import Any

from minijvm.classfile.descriptors import is_class_name
from minijvm.classfile.model import (
    JAVA_7,
    JAVA_11,
    CallSite,
    ClassFileError,
    Constant,
    MemberRef,
    MethodHandle,
)
from minijvm.classfile.opcodes import HANDLE_INSTRUCTIONS

UTF8, INTEGER, FLOAT, LONG, DOUBLE, CLASS, STRING = 1, 3, 4, 5, 6, 7, 8
FIELD_REF, METHOD_REF, INTERFACE_METHOD_REF, NAME_AND_TYPE = 9, 10, 11, 12
METHOD_HANDLE, METHOD_TYPE, DYNAMIC, INVOKE_DYNAMIC, MODULE, PACKAGE = 15, 16, 17, 18, 19, 20

MAGIC = b"\xca\xfe\xba\xbe"
MAX_U2 = 0xFFFF
MAX_DYNAMIC_NESTING = 16

# What follows each tag. For text, that is its length in bytes.
_LAYOUTS = {
    INTEGER: Struct(">i"),
    FLOAT: Struct(">f"),
    LONG: Struct(">q"),
    DOUBLE: Struct(">d"),
    METHOD_HANDLE: Struct(">BH"),
    **dict.fromkeys((UTF8, CLASS, STRING, METHOD_TYPE, MODULE, PACKAGE), Struct(">H")),
    **dict.fromkeys(
        (FIELD_REF, METHOD_REF, INTERFACE_METHOD_REF, NAME_AND_TYPE, DYNAMIC, INVOKE_DYNAMIC), Struct(">HH")
    ),
}
_NUMBER_TAGS = {"int": INTEGER, "float": FLOAT, "long": LONG, "double": DOUBLE}
_TEXT_TAGS = {"class": CLASS, "string": STRING, "method type": METHOD_TYPE}
_KINDS: dict[int, Any] = {tag: kind for kind, tag in (_NUMBER_TAGS | _TEXT_TAGS).items()}
_FIRST_VERSIONS = {METHOD_HANDLE: JAVA_7, METHOD_TYPE: JAVA_7, INVOKE_DYNAMIC: JAVA_7, DYNAMIC: JAVA_11}
_CLASS_IN_DESCRIPTOR = re.compile(r"L([^;]+);")


def _decode_text(raw: bytes) -> str:
    """Modified UTF-8 (JVMS 4.4.7) to UTF-16 code units."""
    if 0 in raw:
        raise UnicodeError
    if raw.isascii():
        return raw.decode()
    if max(raw) >= 0xF0:
        raise UnicodeError
    return raw.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")


def encode_text(text: str) -> bytes:
    """Give a text in modified UTF-8."""
    if not text.isascii():
        text = re.sub("[\U00010000-\U0010ffff]", _surrogate_pair, text)
    return text.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")


def _surrogate_pair(character: re.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _is_field_handle(kind: int) -> bool:
    return not HANDLE_INSTRUCTIONS[kind].startswith("invoke")


class PoolReader:
    """Resolves indexes into the values of the model, checking each entry's tag on the way."""

    def __init__(self, data: bytes, position: int) -> None:
        self.bootstraps: list[tuple[int, tuple[int, ...]]] = []  # Set from the BootstrapMethods attribute.
        self._entries: dict[int, tuple[int, Any]] = {}
        self._members: dict[int, MemberRef] = {}
        self._constants: dict[int, Constant] = {}
        (count,) = _LAYOUTS[UTF8].unpack_from(data, position)
        position += 2
        index = 1
        while index < count:
            tag = data[position]
            layout = _LAYOUTS.get(tag)
            if layout is None:
                raise ClassFileError(f"constant #{index} has the unknown tag {tag}")
            value: Any = layout.unpack_from(data, position + 1)
            position += 1 + layout.size
            if tag == UTF8:
                start, position = position, position + value[0]
                try:
                    value = _decode_text(data[start:position])
                except UnicodeError:
                    raise ClassFileError(f"constant #{index} is not valid modified UTF-8") from None
            self._entries[index] = tag, value
            index += 2 if tag in (LONG, DOUBLE) else 1
        self.end = position

    def _tag(self, index: int) -> int:
        if index not in self._entries:
            raise ClassFileError(f"there is no constant #{index}")
        return self._entries[index][0]

    def _entry(self, index: int, tag: int, what: str) -> Any:
        found, value = self._entries.get(index, (0, None))
        if found != tag:
            self._tag(index)  # It complains if there is no such constant at all.
            raise ClassFileError(f"constant #{index} is not {what}")
        return value

    def text(self, index: int) -> str:
        """A name or a descriptor. Unlike a string constant, it has its surrogate pairs joined."""
        units: str = self._entry(index, UTF8, "text")
        if units.isascii():
            return units
        return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def class_name(self, index: int) -> str:
        name = self.text(self._entry(index, CLASS, "a class")[0])
        if not name:
            raise ClassFileError(f"constant #{index} is a class with no name")
        return name

    def mentioned_classes(self) -> set[str]:
        """The classes that have an entry, and those inside any text that may be a descriptor."""
        names = set()
        for index, (tag, value) in self._entries.items():
            if tag == CLASS:
                names.add(self.class_name(index))
            elif tag == UTF8 and ";" in value and value[0] in "L[(":
                names.update(_CLASS_IN_DESCRIPTOR.findall(self.text(index)))
        return set(filter(is_class_name, names))

    def all_values(self, version: int) -> Iterator[Constant | MemberRef | CallSite]:
        """Resolve every entry, used or not. Raises `ClassFileError` for one that this version cannot have."""
        for index, (tag, _) in self._entries.items():
            if version < _FIRST_VERSIONS.get(tag, 0):
                raise ClassFileError(f"constant #{index} needs class file version {_FIRST_VERSIONS[tag]}")
            if tag in (FIELD_REF, METHOD_REF, INTERFACE_METHOD_REF):
                yield self.member(index, tag == FIELD_REF)
            elif tag == NAME_AND_TYPE:
                self.name_and_type(index)
            elif tag != UTF8:
                yield self.call_site(index) if tag == INVOKE_DYNAMIC else self.constant(index)

    def optional_class_name(self, index: int) -> str | None:
        return self.class_name(index) if index else None

    def name_and_type(self, index: int) -> tuple[str, str]:
        name, descriptor = self._entry(index, NAME_AND_TYPE, "a name and type")
        return self.text(name), self.text(descriptor)

    def member(self, index: int, is_field: bool) -> MemberRef:
        tag = self._tag(index)
        if tag not in ((FIELD_REF,) if is_field else (METHOD_REF, INTERFACE_METHOD_REF)):
            raise ClassFileError(f"constant #{index} is not a {'field' if is_field else 'method'}")
        if index not in self._members:
            owner, name_and_type = self._entries[index][1]
            name, descriptor = self.name_and_type(name_and_type)
            on_interface = tag == INTERFACE_METHOD_REF
            self._members[index] = MemberRef(self.class_name(owner), name, descriptor, on_interface)
        return self._members[index]

    def constant(self, index: int, depth: int = 0) -> Constant:
        if index not in self._constants:
            self._constants[index] = self._resolve_constant(index, depth)
        return self._constants[index]

    def _resolve_constant(self, index: int, depth: int) -> Constant:
        tag = self._tag(index)
        value = self._entries[index][1]
        if tag == STRING:
            return Constant("string", self._entry(value[0], UTF8, "text"))
        if tag in (CLASS, METHOD_TYPE):
            return Constant(_KINDS[tag], self.text(value[0]))
        if tag in _KINDS:
            return Constant(_KINDS[tag], value[0])
        if tag == METHOD_HANDLE:
            return Constant("handle", self._handle(index))
        return Constant("dynamic", self._dynamic(self._entry(index, DYNAMIC, "loadable"), depth + 1))

    def call_site(self, index: int) -> CallSite:
        return self._dynamic(self._entry(index, INVOKE_DYNAMIC, "a call site"), 0)

    def _handle(self, index: int) -> MethodHandle:
        kind, member = self._entry(index, METHOD_HANDLE, "a method handle")
        if kind not in HANDLE_INSTRUCTIONS:
            raise ClassFileError(f"constant #{index} is a method handle of the unknown kind {kind}")
        return MethodHandle(kind, self.member(member, _is_field_handle(kind)))

    def _dynamic(self, entry: tuple[int, int], depth: int) -> CallSite:
        bootstrap, name_and_type = entry
        if bootstrap >= len(self.bootstraps):
            raise ClassFileError(f"there is no bootstrap method #{bootstrap}")
        if depth > MAX_DYNAMIC_NESTING:
            raise ClassFileError(f"dynamic constants are nested more than {MAX_DYNAMIC_NESTING} deep")
        handle, arguments = self.bootstraps[bootstrap]
        constants = tuple(self.constant(argument, depth) for argument in arguments)
        return CallSite(*self.name_and_type(name_and_type), self._handle(handle), constants)


class TooLarge(Exception):
    """Something exceeds a limit of the format. The writer reports which member is to blame."""


class PoolWriter:
    """Hands out the index of each constant, adding it on first use."""

    def __init__(self) -> None:
        self.bootstraps: dict[bytes, int] = {}
        # Entries are keyed by their bytes, since Python has 0.0 == -0.0 and NaN != NaN.
        self._indexes: dict[bytes, int] = {}
        self._texts: dict[str, int] = {}
        self._members: dict[MemberRef, int] = {}
        self._count = 1

    def to_bytes(self) -> bytes:
        return pack(">H", self._count) + b"".join(self._indexes)

    def _add(self, tag: int, *values: Any, tail: bytes = b"") -> int:
        entry = bytes((tag,)) + _LAYOUTS[tag].pack(*values) + tail
        index = self._indexes.get(entry)
        if index is None:
            index = self._indexes[entry] = self._count
            self._count += 2 if tag in (LONG, DOUBLE) else 1
            if self._count > MAX_U2:
                raise TooLarge(f"too many constants: a class can hold {MAX_U2:,}")
        return index

    def text(self, text: str) -> int:
        if text not in self._texts:
            raw = encode_text(text)
            if len(raw) > MAX_U2:
                raise TooLarge(f"string too long: {len(raw):,} bytes, and the limit is {MAX_U2:,}")
            self._texts[text] = self._add(UTF8, len(raw), tail=raw)
        return self._texts[text]

    def class_name(self, name: str | None) -> int:
        return 0 if name is None else self._add(CLASS, self.text(name))

    def name_and_type(self, name: str, descriptor: str) -> int:
        return self._add(NAME_AND_TYPE, self.text(name), self.text(descriptor))

    def member(self, member: MemberRef) -> int:
        if member not in self._members:
            owner, name, descriptor, on_interface = member
            method_tag = INTERFACE_METHOD_REF if on_interface else METHOD_REF
            tag = method_tag if descriptor[0] == "(" else FIELD_REF
            self._members[member] = self._add(
                tag, self.class_name(owner), self.name_and_type(name, descriptor)
            )
        return self._members[member]

    def constant(self, constant: Constant) -> int:
        kind, value = constant
        if kind in _NUMBER_TAGS:
            return self._add(_NUMBER_TAGS[kind], value)
        if kind in _TEXT_TAGS:
            return self._add(_TEXT_TAGS[kind], self.text(value))
        return self._handle(value) if kind == "handle" else self._dynamic(DYNAMIC, value)

    def call_site(self, site: CallSite) -> int:
        return self._dynamic(INVOKE_DYNAMIC, site)

    def _handle(self, handle: MethodHandle) -> int:
        return self._add(METHOD_HANDLE, handle.kind, self.member(handle.member))

    def _dynamic(self, tag: int, site: CallSite) -> int:
        indexes = [self._handle(site.bootstrap), len(site.arguments), *map(self.constant, site.arguments)]
        bootstrap = self.bootstraps.setdefault(pack(f">{len(indexes)}H", *indexes), len(self.bootstraps))
        return self._add(tag, bootstrap, self.name_and_type(site.name, site.descriptor))
