"""The records of what the emitter knows at one point of the code.

Invariant: locals and the stack hold a `Ref`, never a pointer. The pointer is looked up in `State.objects` at
each use, and a safepoint replaces it there, so no address can be carried across a collection by mistake.

A set of types is an int, with one bit for null and one for each class (see `link.classes.NULL`).
A set of locals is an int too, with one bit for each slot.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.program.llvm_types import INTEGER_BITS, is_register
from minijvm.jit.link.classes import Class, Field
from minijvm.lowlevel.ir import Phi


class Ref:
    """Stands for one reference. Locals that hold the same `Ref` share all that is learnt about it."""

    __slots__ = ()


class Number(NamedTuple):
    """A primitive value."""

    type: str  # Its LLVM type.
    ir: str  # The register or the constant that holds it.
    # For the result of `instanceof`: the reference that was tested, and the types for which the answer is 1.
    test: tuple[Ref, int] | None = None

    @property
    def constant(self) -> int | None:
        """Give the value of an integer that is known while compiling, or else None."""
        return int(self.ir) if self.type in INTEGER_BITS and not is_register(self.ir) else None


Value = Number | Ref


def is_wide(value: Value) -> bool:
    """Say whether the value is a long or a double, which take two of the JVM's slots."""
    return isinstance(value, Number) and value.type in ("i64", "double")


Site = tuple[object, ...]
"""Names one copy of a `new` instruction: the calls that it was inlined through, and then its index."""


class Allocated(IntEnum):
    """When a `new` takes its memory. A site first tries the latest time, and then earlier ones."""

    NEVER = 0  # The object does not escape, so its fields are kept in registers, like locals.
    BY_CONSTRUCTOR = 1  # After the arguments, so that no safepoint lies before the constructor's stores.
    AT_ONCE = 2


class Facts(NamedTuple):
    """What is true of one reference on every path to this point."""

    pointer: str | None  # The IR for its present address. None while the object has no memory.
    types: int  # The classes that it may be an instance of, and whether it may be null.
    is_fresh: bool = False  # No safepoint has passed since the object was allocated.
    length: str | None = None  # For an array whose length has been loaded or was given, the IR for that.
    mirror_of: Class | None = None  # For a known `Class` object, the class that it stands for.
    sites: frozenset[Site] = frozenset()  # For an object with no memory, each `new` that it may come from.
    # For an object that is never allocated, each field's value. States share it, so copy it to change it.
    fields: dict[Field, Value] | None = None
    is_allocated_here: bool = False  # The function being written has allocated it.
    # Another `Ref` may stand for the same never-allocated object, and has its own copy of `fields`.
    # So a store into the object would change only one of the copies.
    is_shared: bool = False

    @property
    def can_move(self) -> bool:
        """Say whether a collection may change the pointer. Null, literals and `Class` objects stay put."""
        return self.pointer is not None and is_register(self.pointer)


@dataclass(slots=True)
class State:
    """All that is known on one path. A fork copies it, and a join merges the copies."""

    locals: list[Value | None]  # None is a local that is dead or has no value.
    stack: list[Value]
    objects: dict[Ref, Facts]
    initialised: frozenset[Class] = frozenset()  # The classes that need no test for initialisation.
    stack_is_checked: bool = False  # The test for a stack overflow has been made.
    kept: int = 0  # The set of locals that `kept_locals` holds a reference for.
    # Two sets of loops, for `polls`: those whose present turn may not have polled yet, or allocated.
    not_polled_in: int = 0
    not_allocated_in: int = 0
    long_steps: int = 0  # The most loops, calls and copies that the function has begun since it last polled.

    def copy(self) -> State:
        return State(
            self.locals[:],
            self.stack[:],
            self.objects.copy(),
            self.initialised,
            self.stack_is_checked,
            self.kept,
            self.not_polled_in,
            self.not_allocated_in,
            self.long_steps,
        )


@dataclass(slots=True)
class Join:
    """A place where paths meet. It is written after all the paths that lead to it."""

    label: str
    edges: list[tuple[State, str]] = field(default_factory=list)  # Each path's state and last label.


@dataclass(slots=True)
class Loop:
    """A loop whose header is written. Its phis wait for the values that the edges back to it bring."""

    label: str
    kept: int  # `State.kept` at the header.
    before: State  # The state on the way in.
    entry: str  # The label of the way in.
    hints: str = ""  # What the edges back to the header tell LLVM about the loop.
    # The phi of each value that the loop assigns. The index counts the locals, and then the stack.
    slots: list[tuple[int, Phi]] = field(default_factory=list)
    # The phi of each object that stays the same, but that a safepoint in the loop may move.
    pointers: list[tuple[Ref, Phi]] = field(default_factory=list)
    # Each field of a never-allocated object that stays the same: its phi, or the value that it must keep.
    fields: list[tuple[Ref, Field, Phi | Value]] = field(default_factory=list)
    # Each local that holds another never-allocated object in each turn, with the phis of the fields.
    objects: list[tuple[int, Facts, dict[Field, Phi]]] = field(default_factory=list)
    # The never-allocated objects that were not shared at the header, and so must not be at the loop's end.
    unshared: list[Ref] = field(default_factory=list)


class Strips(NamedTuple):
    """A counted loop that runs in strips: an inner loop with no poll, inside one that polls."""

    outer: Loop
    end: str  # The counter's value at which the present strip ends.
    is_peeled: bool  # Each strip's first turn is written apart.


@dataclass(slots=True)
class Activation:
    """A method that is being written: the function's own, or one that is being inlined into it.

    It is to the emitter what a frame is to an interpreter.
    """

    body: Body
    block: Block  # The block that is being written.

    # These describe the call, and keep their defaults for the function's own method.
    caller: Activation | None = None
    inlined_into: int = 0  # The source position of the call.
    path: Site = ()  # All the calls that lead here.
    outer_references: tuple[Ref, ...] = ()  # The references that the callers need after the call.
    callers_values: tuple[Sequence[Value | None], Sequence[Value]] = (), ()  # Its caller's locals and stack.
    is_in_loop: bool = False  # The call stands in a loop of some caller.
    is_cold: bool = False  # The call hardly ever runs.
    frequency: float = 1.0  # How often the call runs, as `Heat.frequency` counts.
    returns: Join | None = None  # Where a `return` goes.
    unwinds: Join | None = None  # Where an exception that is not caught goes, if some caller has a handler.

    exits: Sequence[Block] = ()  # If the function is only a loop of this method, the blocks that it ends at.
    index: int = 0  # The index of the instruction that is being written.
    joins: dict[Block, Join] = field(default_factory=dict)  # The blocks that are reached but not yet written.
    loops: dict[Block, Loop] = field(default_factory=dict)  # The loops that have been entered, by header.
    # The headers of the loops that do not poll in each turn. None is a loop too short to need strips.
    unpolled: dict[Block, Strips | None] = field(default_factory=dict)

    def chain(self) -> list[Activation]:
        """List this activation and all its callers, the innermost first."""
        return [self, *self.caller.chain()] if self.caller else [self]


class Unreachable(Exception):
    """The path being written has ended."""
