"""A compiled program, as plain data that a cache can hold."""

from enum import IntEnum, StrEnum
from typing import Any, Literal, NamedTuple

from minijvm.runtime.image import Image

JAVA_FILE = "<java>"
"""The debug information's name for all Java code. A line in it is a number of a `Function`'s position."""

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


NOWHERE = Position("", "", "", None, 0, -1, True, 0)

PositionRow = tuple[str, str, str, str | None, int, int, bool, int]
"""A `Position` as a plain tuple. A program has many thousands, and these are far quicker to pickle."""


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


class Tier(StrEnum):
    BASELINE = "baseline"
    OPTIMISED = "optimised"


class Function(NamedTuple):
    """What the compiler notes about one function of machine code.

    A function numbers its own positions, from 1, so its code is the same wherever it is linked.
    """

    symbol: str
    method: tuple[str, str, str]  # Its class, name and descriptor.
    tier: Tier
    positions: list[PositionRow]
    stores: list[Store]
    literals: dict[str, str]  # The text of each, by its symbol.
    point_sizes: list[int]  # In the baseline, the size of the method's `Point`, and of its loops'.
    counter_words: int

    def position(self, number: int) -> Position:
        return Position(*self.positions[number - 1])

    def in_program(self, number: int) -> Position | None:
        """Give the program's line that leads to a position in this function, if there is one."""
        position = self.position(number)
        while position.in_library and position.inlined_into:
            position = self.position(position.inlined_into)
        return None if position.in_library else position


class Details(NamedTuple):
    """What only reports and listings need."""

    positions: list[Position]  # Number 0 stands for none.
    stores: list[Store]
    fields: dict[int, dict[int, str]]  # By descriptor address and offset: `Node.next`
    functions: dict[str, Function]  # By symbol.
    position_bases: dict[str, int]  # For each function, what to add to the numbers of its own positions.
    # ELF files with debug information, or their names in the cache; each with where its sections start.
    objects: list[tuple[bytes | str, dict[str, int]]]
    ir: str  # After optimisation. Empty unless the settings ask for it.
    classes: list[ClassLayout]  # By number.
    main_thread: int  # The address of a Thread that stands in, as long as the main thread has none.
    safepoints: list[SafepointNote]


class Contents(NamedTuple):
    """What a run needs to know of a batch only for a report, or to link another."""

    functions: list[Function]
    objects: list[bytes | str]  # `Batch.code.sections` says where each is linked.
    ir: str
    symbols: dict[str, int]  # Of its data.
    strings: dict[str, int]  # In the first batch, each String's address. Later batches share them.


class Batch(NamedTuple):
    """Functions that were linked together, with their data."""

    code: Image
    data: Image
    call_sites: int  # The address of its `tables.CallSites`.
    first_position: int
    position_end: int
    positions: bytes  # A `tables.SourcePosition` for each number from the first up to the end.
    ready: list[tuple[int, int]]  # The address of a `Point`, and that of its optimised code.
    packed_contents: bytes

    def contents(self) -> Contents:
        contents: Contents = _unpacked(self.packed_contents)
        return contents


class Origin(NamedTuple):
    """What a program was compiled from, and what its classes came to."""

    class_files: dict[str, bytes]
    main_class: str
    fields: dict[int, dict[int, str]]
    classes: list[ClassLayout]
    main_thread: int
    safepoints: list[SafepointNote]


class Program(NamedTuple):
    batches: list[Batch]  # The first holds all that a run needs. The run adds those of its hot code.
    tables: int  # The address of its `tables.Tables`.
    position_limit: int
    points: range  # The address of each `Point`.
    counters_end: int  # The other counters follow the points, up to here.
    packed_origin: bytes
    reads_surroundings: bool  # It can ask for the system's properties or the environment.
    identity: str  # No other linking has the same, so this names the batches that fit it.
    is_excerpt: bool = False  # Some of its functions have no code, so it can only be listed.

    @property
    def code(self) -> Image:
        """Give the code with which a run starts."""
        return self.batches[0].code

    def origin(self) -> Origin:
        origin: Origin = _unpacked(self.packed_origin)
        return origin

    def details(self) -> Details:
        """Gather the notes on all the functions so far, with one numbering for all their positions."""
        _, _, fields, classes, main_thread, safepoints = self.origin()
        details = Details([NOWHERE], [], fields, {}, {}, [], "", classes, main_thread, safepoints)
        for batch in self.batches:
            contents = batch.contents()
            details.objects.extend(zip(contents.objects, batch.code.sections, strict=True))
            details = details._replace(ir=details.ir + contents.ir)
            for function in contents.functions:
                base = details.position_bases[function.symbol] = len(details.positions) - 1
                if function.method[0]:  # Not an entry from C, nor the stand-in for stores with no code.
                    details.functions[function.symbol] = function
                details.positions.extend(
                    Position(*at[:-1], at[-1] and at[-1] + base) for at in function.positions
                )
                details.stores.extend(Store(each.position + base, *each[1:]) for each in function.stores)
        return details


def _unpacked(packed: bytes) -> Any:
    import pickle  # A plain run has no use for it.

    return pickle.loads(packed)
