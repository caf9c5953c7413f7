"""A class file in memory (JVMS chapter 4), with the constant pool resolved away.

Names are internal (`java/lang/String`; an array class is named by its descriptor, `[I`).
Positions in code are indexes into `Code.instructions`, never byte offsets.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from minijvm.classfile.pool import PoolReader

PUBLIC = 0x0001
PRIVATE = 0x0002
PROTECTED = 0x0004
STATIC = 0x0008
FINAL = 0x0010
SUPER = SYNCHRONIZED = 0x0020
VOLATILE = BRIDGE = 0x0040
TRANSIENT = VARARGS = 0x0080
NATIVE = 0x0100
INTERFACE = 0x0200
ABSTRACT = 0x0400
STRICT = 0x0800
SYNTHETIC = 0x1000
ANNOTATION = 0x2000
ENUM = 0x4000

# The class file versions with which a rule changed.
JAVA_5, JAVA_6, JAVA_7, JAVA_8, JAVA_11, JAVA_12, JAVA_16, JAVA_17 = 49, 50, 51, 52, 55, 56, 60, 61


class ClassFileError(Exception):
    """A class is malformed, ill-typed or cannot be linked. The message names the place and the cause."""

    def within(self, place: str) -> ClassFileError:
        """Put a wider place before the message, and give this same error."""
        self.args = (f"{place}: {self}",)
        return self


class MemberRef(NamedTuple):
    """A symbolic reference to a field or a method."""

    owner: str
    name: str
    descriptor: str
    on_interface: bool = False


class MethodHandle(NamedTuple):
    kind: int  # The reference kinds of JVMS 5.4.3.5.
    member: MemberRef


class Constant(NamedTuple):
    """A loadable constant. A string holds UTF-16 code units, so a surrogate pair is two characters."""

    kind: Literal["int", "long", "float", "double", "string", "class", "method type", "handle", "dynamic"]
    value: Any


class CallSite(NamedTuple):
    """The operand of `invokedynamic`, and the value of a dynamic constant."""

    name: str
    descriptor: str
    bootstrap: MethodHandle
    arguments: tuple[Constant, ...]


class Switch(NamedTuple):
    cases: tuple[tuple[int, int], ...]  # (key, target), sorted by key
    default: int


class Instruction(NamedTuple):
    """One instruction, named by its JVMS mnemonic. Encodings of one meaning share one name.

    | op                                         | operand                           |
    |--------------------------------------------|-----------------------------------|
    | `ldc` (also `iconst_1`, `bipush`, `ldc2_w`)| Constant                          |
    | `iload`, `astore`, ... (also `_0`, `wide`) | local index                       |
    | `iinc`                                     | (local index, increment)          |
    | `ifeq`, ..., `goto` (also `goto_w`)        | target                            |
    | `switch` (`tableswitch`, `lookupswitch`)   | Switch                            |
    | field and `invoke` instructions            | MemberRef                         |
    | `invokedynamic`                            | CallSite                          |
    | `new`, `checkcast`, `instanceof`           | class name                        |
    | `newarray` (also `anewarray`)              | the array class's name, as `[I`   |
    | `multianewarray`                           | (array class name, dimensions)    |
    """

    op: str
    operand: Any = None
    line: int = 0  # 0 where the class file gives none
    offset: int = -1  # In bytes; known once the instruction has been read from a file.


class Handler(NamedTuple):
    start: int
    end: int  # exclusive
    target: int
    catches: str | None  # None catches everything.


class LocalVariable(NamedTuple):
    start: int
    end: int  # exclusive
    slot: int
    name: str
    descriptor: str


class StackMapTable(NamedTuple):
    """The attribute as it lies in the file, since only the verifier reads it."""

    data: bytes
    pool: PoolReader
    indexes: dict[int, int]  # Of the instruction at each offset.


@dataclass(eq=False)
class Code:
    max_locals: int
    instructions: list[Instruction]
    handlers: list[Handler] = field(default_factory=list)
    variables: list[LocalVariable] = field(default_factory=list)
    # The verifier notes each instruction that passes an object off as an instance of a class that cannot be
    # found, with that class. Nothing proves such an instruction safe, so the linker must not let it run.
    missing_classes: dict[int, str] = field(default_factory=dict)
    # What a file claims, for the verifier to check. The writer works out both for itself.
    max_stack: int | None = None
    size: int = field(default=0, compare=False)  # In bytes, if the code was read from a file.
    stack_map: StackMapTable | None = None  # Only from Java 7 on, which demands one.


@dataclass(eq=False)
class Field:
    access: int
    name: str
    descriptor: str
    constant: Constant | None = None
    signature: str | None = None  # The generic type, where the descriptor does not say all.


@dataclass(eq=False)
class Method:
    access: int
    name: str
    descriptor: str
    code: Code | None = None
    throws: list[str] = field(default_factory=list)
    signature: str | None = None

    def may_have_call_sites(self) -> bool:
        """False only if it has no `invokedynamic`. Unlike `code`, this decodes nothing."""
        return self.code is not None


class InnerClass(NamedTuple):
    name: str
    outer: str | None
    simple_name: str | None
    access: int


@dataclass(eq=False)
class ClassFile:
    access: int
    name: str
    superclass: str | None
    interfaces: list[str] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    methods: list[Method] = field(default_factory=list)
    source_file: str | None = None
    nest_host: str | None = None
    nest_members: list[str] = field(default_factory=list)
    inner_classes: list[InnerClass] = field(default_factory=list)
    enclosing_method: MemberRef | None = None  # Name and descriptor are empty inside an initialiser.
    record_components: list[Field] | None = None
    permitted_subclasses: list[str] = field(default_factory=list)
    major_version: int = JAVA_17
    signature: str | None = None
    pool: PoolReader | None = None  # If it was read from a file. The verifier checks unused entries too.

    def describe(self, member: Field | Method | None = None) -> str:
        """The class or one of its members, as error messages name it: `java.lang.String.charAt(I)C`."""
        name = self.name.replace("/", ".")
        if member is None:
            return name
        return f"{name}.{member.name}{member.descriptor if isinstance(member, Method) else ''}"


ClassFinder = Callable[[str], ClassFile | None]
"""Finds a class by its internal name."""
