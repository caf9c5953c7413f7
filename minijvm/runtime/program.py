"""A compiled program, as plain data that a cache can hold."""

from enum import IntEnum
from typing import Literal, NamedTuple

from minijvm.runtime.image import Image

JAVA_FILE = "<java>"
"""The debug information's name for all Java code. A line in it is an index into `Details.positions`."""

NO_SUCH_BARRIER = "this collector has none"

StoreKind = Literal["field", "element", "static", "bulk", "load"]


class Role(IntEnum):
    """The debug information's column in `JAVA_FILE`. A barrier's own lines are inlined at such a place."""

    OTHER = 0
    STORE = 1
    PRE_WRITE = 2
    POST_WRITE = 3
    LOAD = 4


class Position(NamedTuple):
    """A line of a method, in one of the places that the method was compiled into."""

    class_name: str  # Internal: `java/lang/String`
    method: str
    descriptor: str
    file: str | None
    line: int
    instruction: int  # For a reference store or load, its index in the method's code; else -1.
    in_library: bool  # Generated code, such as a lambda's class, counts as the library's.
    inlined_into: int  # The position of the call, or 0.


class Store(NamedTuple):
    """One compiled copy of a reference store, or a store in the program's code of which there is no copy.

    Under a collector that has a load barrier, each load of a reference has one of these too.
    """

    position: int
    function: str | None  # The symbol of the machine code that holds it.
    kind: StoreKind
    # Why the store lacks that barrier. None if it has it.
    no_pre_write: str | None
    no_post_write: str | None
    no_load: str | None = NO_SUCH_BARRIER
    no_store: str | None = NO_SUCH_BARRIER  # A plan's own function for the store itself.


class SafepointNote(NamedTuple):
    """What the compiler knew of the variables at one safepoint. It is kept only if the settings ask."""

    returns: bool  # If the call cannot, no variable is live after it.
    roots: list[list[str]]  # For each root that was given to LLVM, the variables that hold it.
    kept: list[list[str]]  # The same for each entry in the frame's array of kept locals.
    not_roots: dict[str, str]  # The program's other variables of a reference type, each with the reason.


class FieldLayout(NamedTuple):
    name: str
    descriptor: str
    place: int  # Its offset in an instance. For a static field, the address of its word.


class ClassLayout(NamedTuple):
    name: str  # Internal: `java/lang/String` or `[I`. For a primitive type, its descriptor.
    is_primitive: bool
    in_library: bool
    is_hidden: bool  # Stack traces leave out its methods.
    mirror: int  # The address of its java.lang.Class.
    superclass: int | None  # Its number.
    fields: list[FieldLayout]  # Without those that it inherits.
    statics: list[FieldLayout]


class Details(NamedTuple):
    """What only reports and listings need."""

    positions: list[Position]  # Number 0 stands for none, and some others are unused.
    stores: list[Store]
    fields: dict[int, dict[int, str]]  # By descriptor address and offset: `Node.next`
    functions: dict[str, tuple[str, str, str]]  # By symbol: the class, method and descriptor.
    objects: list[bytes]  # ELF, with debug information. `Program.code.sections` says where each is linked.
    ir: str  # After optimisation. Empty unless the settings ask for it.
    classes: list[ClassLayout]  # By number.
    main_thread: int  # The address of a Thread that stands in, as long as the main thread has none.
    safepoints: list[SafepointNote]


class Program(NamedTuple):
    code: Image
    data: Image
    tables: int  # The address of its `tables.Tables`.
    packed_details: bytes
    reads_surroundings: bool  # It can ask for the system's properties or the environment.

    def details(self) -> Details:
        import pickle  # A plain run has no use for it.

        details: Details = pickle.loads(self.packed_details)
        return details
