"""What `inspect` finds, as plain data. `--json` writes these same fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import minijvm
from minijvm.runtime.program import NO_SUCH_BARRIER


class Instruction(NamedTuple):
    address: int
    bytes: str  # In hexadecimal.
    text: str
    part: str  # Of a reference store: pre, store or post. Of a load barrier: load. Otherwise it is empty.
    step: str  # The barrier's step. Empty if it names none, or if LLVM lost the instruction's line.
    source: str  # FILE:LINE, in the barrier's Python or else in the program.
    calls: str | None  # The function that a direct call leads to.
    is_slow: bool = False  # It runs only on the way to a slow path.
    labels: Sequence[str] = ()  # Those by which jumps lead to it.
    jumps_to: str | None = None  # The label that a jump within the function leads to.


class Copy(NamedTuple):
    """A store or a load, in one of the places that it was compiled into."""

    function: str | None  # None if the store is not compiled at all.
    inlined_at: list[str]  # The calls, innermost first.
    no_pre_write: str | None  # Why there is no such barrier. None if there is one.
    no_post_write: str | None
    instructions: list[Instruction]
    duplicates: int  # How many times LLVM repeated it within the function, as when it unrolls a loop.
    notes: list[str]  # What else LLVM did to it.
    no_load: str | None = NO_SUCH_BARRIER  # The same for the load barrier,
    no_store: str | None = NO_SUCH_BARRIER  # and for a plan's own function that does the store itself.
    tier: str | None = None  # Of its function: baseline or optimised.


class Store(NamedTuple):
    """A store of a reference or, with the kind "load", a load of one."""

    file: str
    line: int
    method: str
    source: str
    bytecode: str
    kind: str  # field, element, static, bulk or load
    in_library: bool
    through: str | None  # The library's method, where the line calls one that stores.
    reached_from: list[str]  # For a store in the library: the program's lines that lead to it.
    copies: list[Copy]


class Inspection(NamedTuple):
    gc: str
    stores: list[Store]
    slow_paths: dict[str, list[Instruction]]  # The functions that these stores' barriers share.
    hidden_library_stores: int
    loads: list[Store]  # Empty unless the collector has a load barrier.
    hidden_library_loads: int
    barriers: list[str]  # Those that the collector has, of pre, store, post and load.
    runs_with: str = ""  # The flag with which `run` executes this very code. Empty if it needs none.
    target: str = ""  # The processor that the code is for.
    runs_here: bool = True  # This machine has that processor.
    has_run_addresses: bool = True  # False if a run has these instructions at other addresses.

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)


class Listing(NamedTuple):
    """A whole method, at one stage."""

    gc: str | None  # Bytecode is the same under every collector.
    name: str
    lines: list[str]
    error: str | None = None  # Why the method's bytecode fails verification.
    tier: str | None = None  # For machine code, its IR and its roots: baseline or optimised.
    target: str | None = None  # For the same stages, the processor.
    runs_here: bool = True

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)


class Root(NamedTuple):
    """A slot of a frame that the collector reads, and updates if its object moves."""

    slot: str  # As an instruction writes it.
    offset: int  # From the frame pointer if it is negative, and else from the stack pointer.
    variables: list[str]  # Empty for a kept local that holds null.
    is_kept: bool  # It is in the array in which a method that runs once keeps all its locals.


class Safepoint(NamedTuple):
    """A call during which the collector may run, with its stack map."""

    gc: str
    function: str
    return_address: int
    kind: str  # call, allocation, poll or exception
    calls: str | None  # None for a call through a table.
    file: str
    line: int
    source: str
    inlined: list[str]  # The methods through which it was inlined into the function, innermost first.
    returns: bool
    roots: list[Root]
    not_roots: dict[str, str]  # The other variables of a reference type, each with the reason.
    target: str
    runs_here: bool


class Piece(NamedTuple):
    """Some bytes of an object."""

    offset: int
    size: int  # For an array's elements, that of one.
    kind: str  # header, field, padding or elements
    name: str
    type: str  # As Java writes it.
    is_reference: bool


class Dispatch(NamedTuple):
    """A virtual method, and what runs if it is called on an instance of one class."""

    method: str
    target: str | None  # The class whose code runs. None if the method is abstract.
    found_by: list[str]  # How the program's calls find it, of direct, test and table. Empty if none does.
    in_library: bool  # The target, or else the declaration.


class Layout(NamedTuple):
    """How the instances of a class lie in memory under one collector."""

    gc: str
    name: str
    superclass: str | None
    size: int  # Of an instance. For an array, the offset of its first element.
    slot_bytes: int
    pieces: list[Piece]
    reference_map: int  # Bit i says that there is a reference at byte i * slot_bytes. 0 for an array.
    descriptor: int | None  # The address that an instance's header holds. None if no code names the class.
    number: int | None  # By which a dispatch table is indexed.
    dispatch: list[Dispatch]

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)
