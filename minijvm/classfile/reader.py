"""Reads the bytes of a class file into the model.

Only the encoding is checked here. Whether the class makes sense is the verifier's question.
Attributes that the model has no place for are skipped.
A method's code is decoded on first use, as a program reaches few of the library's methods.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from minijvm.classfile.decoder import decode, index_at
from minijvm.classfile.model import (
    ABSTRACT,
    INTERFACE,
    JAVA_5,
    JAVA_6,
    JAVA_7,
    JAVA_11,
    JAVA_12,
    JAVA_16,
    JAVA_17,
    STATIC,
    ClassFile,
    ClassFileError,
    Code,
    Field,
    Handler,
    InnerClass,
    LocalVariable,
    MemberRef,
    Method,
    StackMapTable,
)
from minijvm.classfile.opcodes import OPCODES
from minijvm.classfile.pool import MAGIC, MAX_U2, PoolReader

OLDEST_VERSION = 45
NEWEST_VERSION = 70  # Java 26

_PREVIEW = 0xFFFF  # The only minor version but 0 since Java 12.
_U2 = struct.Struct(">H")

# The attributes that may occur only once, each with the version before which it means nothing.
_SINGLE_ATTRIBUTES = {
    **dict.fromkeys(("Code", "ConstantValue", "SourceFile", "InnerClasses"), OLDEST_VERSION),
    **dict.fromkeys(("Signature", "EnclosingMethod"), JAVA_5),
    **dict.fromkeys(("StackMapTable", "BootstrapMethods"), JAVA_7),
    **dict.fromkeys(("NestHost", "NestMembers"), JAVA_11),
    "Record": JAVA_16,
    "PermittedSubclasses": JAVA_17,
}


def read_class(data: bytes, origin: str) -> ClassFile:
    """`origin` says where the bytes came from, for error messages."""
    with _errors_from(origin):
        return _ClassReader(data, origin).read()


def read_class_name(data: bytes, origin: str) -> str:
    """The name that a class file gives itself, without the cost of reading its methods."""
    with _errors_from(origin):
        return _ClassReader(data, origin).cls.name


def read_mentions(data: bytes, origin: str) -> set[str]:
    """The names of the classes that a class file may lead to, and perhaps a few more."""
    with _errors_from(origin):
        return _ClassReader(data, origin).pool.mentioned_classes()


@contextmanager
def _errors_from(origin: str) -> Iterator[None]:
    try:
        yield
    except (struct.error, IndexError):
        raise ClassFileError(f"{origin}: the class file is truncated") from None
    except ClassFileError as error:
        raise error.within(origin) from None


class _Cursor:
    """Reads forward through a file or one of its attributes. Going past the end raises `struct.error`."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def u2(self) -> int:
        number: int = _U2.unpack_from(self.data, self.position)[0]
        self.position += 2
        return number

    def u2s(self, count: int) -> tuple[int, ...]:
        self.position += 2 * count
        return struct.unpack_from(f">{count}H", self.data, self.position - 2 * count)

    def rows(self, width: int) -> Iterator[tuple[int, ...]]:
        """A count, then that many rows of two-byte numbers."""
        numbers = iter(self.u2s(width * self.u2()))
        return zip(*[numbers] * width, strict=True)

    def block(self) -> bytes:
        """A four-byte length, then that many bytes."""
        (length,) = struct.unpack_from(">I", self.data, self.position)
        block: bytes = struct.unpack_from(f"{length}s", self.data, self.position + 4)[0]
        self.position += 4 + length
        return block

    def check_end(self, attribute: str) -> None:
        if self.position < len(self.data):
            raise ClassFileError(
                f"the attribute {attribute} has {len(self.data)} bytes, but needs only {self.position}"
            )


_Attributes = list[tuple[str, _Cursor]]
_Member = tuple[int, str, str, _Attributes]


class _ClassReader:
    def __init__(self, data: bytes, origin: str) -> None:
        self.origin = origin
        if not data.startswith(MAGIC):
            raise ClassFileError("not a class file: it does not start with 0xCAFEBABE")
        minor, version = _Cursor(data, len(MAGIC)).u2s(2)
        if not OLDEST_VERSION <= version <= NEWEST_VERSION:
            raise ClassFileError(
                f"not supported: class file version {version}; "
                f"versions {OLDEST_VERSION} to {NEWEST_VERSION} (Java 26) can be read"
            )
        if version >= JAVA_12 and minor not in (0, _PREVIEW):
            raise ClassFileError(f"there is no class file version {version}.{minor}")
        self.pool = PoolReader(data, len(MAGIC) + 4)
        self.file = _Cursor(data, self.pool.end)
        access, name, superclass = self.file.u2s(3)
        if access & INTERFACE and version < JAVA_6:  # Early compilers left this out.
            access |= ABSTRACT
        self.cls = ClassFile(
            access,
            self.pool.class_name(name),
            self.pool.optional_class_name(superclass),
            major_version=version,
            pool=self.pool,
        )

    def read(self) -> ClassFile:
        self.cls.interfaces = self._class_names(self.file)
        fields, methods = self._members(), self._members()
        # The bootstrap methods come last in the file, but code cannot be decoded without them.
        for name, body in self._each(self._attributes(self.file)):
            self._class_attribute(name, body)
        if self.file.position < len(self.file.data):
            raise ClassFileError("there are extra bytes after the end of the class")
        self.cls.fields = [self._field(*member) for member in fields]
        self.cls.methods = [self._method(*member) for member in methods]
        return self.cls

    def _class_names(self, cursor: _Cursor) -> list[str]:
        return [self.pool.class_name(index) for index in cursor.u2s(cursor.u2())]

    def _attributes(self, cursor: _Cursor) -> _Attributes:
        return [(self.pool.text(cursor.u2()), _Cursor(cursor.block())) for _ in range(cursor.u2())]

    def _each(self, attributes: _Attributes) -> Iterator[tuple[str, _Cursor]]:
        """Yield those that this version has. One that the caller starts to read must end where it says."""
        seen = set()
        for name, body in attributes:
            if self.cls.major_version >= _SINGLE_ATTRIBUTES.get(name, OLDEST_VERSION):
                if name in seen and name in _SINGLE_ATTRIBUTES:
                    raise ClassFileError(f"the attribute {name} occurs twice in one place")
                seen.add(name)
                yield name, body
                if body.position:
                    body.check_end(name)

    def _members(self) -> list[_Member]:
        members = []
        for _ in range(self.file.u2()):
            access, name, descriptor = self.file.u2s(3)
            members.append(
                (access, self.pool.text(name), self.pool.text(descriptor), self._attributes(self.file))
            )
        return members

    def _class_attribute(self, attribute: str, body: _Cursor) -> None:
        cls, pool = self.cls, self.pool
        match attribute:
            case "SourceFile":
                cls.source_file = pool.text(body.u2())
            case "Signature":
                cls.signature = pool.text(body.u2())
            case "NestHost":
                cls.nest_host = pool.class_name(body.u2())
            case "NestMembers":
                cls.nest_members = self._class_names(body)
            case "PermittedSubclasses":
                cls.permitted_subclasses = self._class_names(body)
            case "BootstrapMethods":
                pool.bootstraps = [(body.u2(), body.u2s(body.u2())) for _ in range(body.u2())]
            case "InnerClasses":
                for name, outer, simple, access in body.rows(4):
                    simple_name = pool.text(simple) if simple else None
                    inner = InnerClass(
                        pool.class_name(name), pool.optional_class_name(outer), simple_name, access
                    )
                    cls.inner_classes.append(inner)
            case "EnclosingMethod":
                owner, method = body.u2s(2)
                method_name, descriptor = pool.name_and_type(method) if method else ("", "")
                cls.enclosing_method = MemberRef(pool.class_name(owner), method_name, descriptor)
            case "Record":
                cls.record_components = []
                for _ in range(body.u2()):
                    cls.record_components.append(Field(0, pool.text(body.u2()), pool.text(body.u2())))
                    self._attributes(body)

    def _field(self, access: int, name: str, descriptor: str, attributes: _Attributes) -> Field:
        field = Field(access, name, descriptor)
        for attribute, body in self._each(attributes):
            # On an instance field the attribute has no effect (JVMS 4.7.2).
            if attribute == "ConstantValue" and access & STATIC:
                field.constant = self.pool.constant(body.u2())
                if descriptor == "Z" and field.constant.kind == "int":
                    field.constant = field.constant._replace(value=field.constant.value & 1)
            elif attribute == "Signature":
                field.signature = self.pool.text(body.u2())
        return field

    def _method(self, access: int, name: str, descriptor: str, attributes: _Attributes) -> Method:
        if name == "<clinit>" and (access & STATIC or self.cls.major_version < JAVA_7):
            access = STATIC  # Its other flags mean nothing, and an old file need not even have this one.
        method = _EncodedMethod(self, access, name, descriptor)
        for attribute, body in self._each(attributes):
            if attribute == "Code":
                method.encoded = body.data
            elif attribute == "Exceptions":
                with self.reading(method):
                    method.throws = self._class_names(body)
            elif attribute == "Signature":
                method.signature = self.pool.text(body.u2())
        return method

    @contextmanager
    def reading(self, method: Method) -> Iterator[None]:
        try:
            yield
        except struct.error:
            raise ClassFileError(f"{self.cls.describe(method)}: an attribute is truncated") from None
        except ClassFileError as error:
            raise error.within(self.cls.describe(method)) from None

    def code(self, body: _Cursor) -> Code:
        max_stack, max_locals = body.u2s(2)
        bytecode = body.block()
        if not 0 < len(bytecode) <= MAX_U2:
            raise ClassFileError(f"the code is {len(bytecode):,} bytes long, and must be 1 to {MAX_U2:,}")
        handlers = body.rows(4)
        lines: dict[int, int] = {}
        variables: list[tuple[int, ...]] = []
        frames = bytes(2)  # No table means one with no entries.
        for attribute, table in self._each(self._attributes(body)):
            if attribute == "LineNumberTable":
                lines.update((offset, line) for offset, line in table.rows(2))
            elif attribute == "LocalVariableTable":
                variables += table.rows(5)
            elif attribute == "StackMapTable":
                frames = table.data
        body.check_end("Code")
        if max(lines, default=0) >= len(bytecode):
            raise ClassFileError(f"a line starts at offset {max(lines)}, which is past the code")
        instructions, indexes = decode(bytecode, self.pool, lines)
        code = Code(max_locals, instructions, max_stack=max_stack, size=len(bytecode))
        for *offsets, catches in handlers:
            start, end, target = (index_at(indexes, offset) for offset in offsets)
            if start >= end or target == len(instructions):
                raise ClassFileError("an exception handler covers no code, or lies outside it")
            code.handlers.append(Handler(start, end, target, self.pool.optional_class_name(catches)))
        code.variables = [self._variable(row, indexes) for row in variables]
        if self.cls.major_version >= JAVA_7:
            code.stack_map = StackMapTable(frames, self.pool, indexes)
        may_have_subroutines = (
            OPCODES["jsr"] in bytecode or OPCODES["jsr_w"] in bytecode or OPCODES["ret"] in bytecode
        )
        return self._without_subroutines(code) if may_have_subroutines else code

    def _variable(self, row: tuple[int, ...], indexes: dict[int, int]) -> LocalVariable:
        offset, length, name, descriptor, slot = row
        start, end = index_at(indexes, offset), index_at(indexes, offset + length)
        if start == len(indexes) - 1:
            raise ClassFileError(f"a local variable starts at offset {offset}, which is past the code")
        return LocalVariable(start, end, slot, self.pool.text(name), self.pool.text(descriptor))

    def _without_subroutines(self, code: Code) -> Code:
        first = next((each for each in code.instructions if each.op in ("jsr", "ret")), None)
        if first is None:
            return code
        if self.cls.major_version >= JAVA_7:
            raise ClassFileError(
                f"at offset {first.offset}: {first.op} is allowed only before class file version {JAVA_7}"
            )
        from minijvm.classfile.subroutines import without_subroutines  # Few files pay for this import.

        return without_subroutines(code)


class _EncodedMethod(Method):
    """Its `code` raises `ClassFileError` if that is damaged. The verifier reads the code of every method."""

    def __init__(self, reader: _ClassReader, access: int, name: str, descriptor: str) -> None:
        self._reader = reader
        self.access, self.name, self.descriptor, self.throws = access, name, descriptor, []
        self.encoded: bytes | None = None

    @cached_property
    def code(self) -> Code | None:  # type: ignore[override]
        if self.encoded is None:
            return None
        with _errors_from(self._reader.origin), self._reader.reading(self):
            return self._reader.code(_Cursor(self.encoded))

    def may_have_call_sites(self) -> bool:
        return bool(self._reader.pool.bootstraps) and OPCODES["invokedynamic"] in (self.encoded or b"")
