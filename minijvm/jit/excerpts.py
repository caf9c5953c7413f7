"""An *excerpt* is a large program of which LLVM compiles only the functions whose barriers are listed.

It cannot run. A run lays out first the functions that have stores, and compiles them in modules of their own.
An excerpt of all stores writes the same IR, and so gives each barrier the same address and the same bytes as
the run. An excerpt of some lines gives them the same instructions.
"""

from __future__ import annotations

from itertools import filterfalse
from typing import TYPE_CHECKING, NamedTuple

from minijvm.jit.code import Code
from minijvm.jit.image.elf import Piece
from minijvm.jit.image.symbols import symbol_of
from minijvm.runtime.program import Function, Tier

if TYPE_CHECKING:  # A listing from the cache needs no compiler.
    from minijvm.jit.analysis.world import Body
    from minijvm.jit.emit.program.parts import Part
    from minijvm.jit.emit.program.unit import Unit

LARGE_INSTRUCTIONS = 4000  # Of bytecode. Below that, further modules cost more time than an excerpt saves.
_GAP_BYTES = 4  # So that no two functions have the same address.


class Excerpt(NamedTuple):
    """Says which stores are listed. Under a load barrier, a load counts as a store."""

    lines: frozenset[tuple[str, int]] | None = None  # Each is a class and a line in it. None stands for all.

    def __repr__(self) -> str:
        return f"Excerpt({self.lines and sorted(self.lines)})"

    def needs(self, function: Function) -> bool:
        """Say whether a function has a store on one of the lines."""
        if self.lines is None:
            return bool(function.stores)
        return any(_line_of(function, store.position) in self.lines for store in function.stores)

    def has_no_use_for(self, unit: Unit) -> set[Body]:
        """Give the program's methods that need no IR, since no calls lead from them to the lines."""
        if self.lines is None:
            return set()
        own, classes = (
            set(filter(unit.is_programs, unit.world.bodies.values())),
            {name for name, _ in self.lines},
        )
        found = [
            body
            for body in own
            if (name := body.method.owner.name) in classes
            and any((name, each.line) in self.lines for each in body.code.instructions)
        ]
        leading = set(found)
        for body in found:
            found += (callers := {caller for caller, _ in unit.calls.callers[body]} - leading)
            leading |= callers
        return own - leading


def _line_of(function: Function, number: int) -> tuple[str, int]:
    """Give the program's line that led to one of a function's positions, or else the position's own."""
    position = function.in_program(number) or function.position(number)
    return position.class_name, position.line


class Layout:
    """Decides which functions of a program LLVM compiles, and which of them come first."""

    def __init__(self, unit: Unit, excerpt: Excerpt | None) -> None:
        """With no `excerpt`, this is the layout of a run."""
        own = filter(unit.is_programs, unit.world.bodies.values())
        is_large = sum(len(body.code.instructions) for body in own) >= LARGE_INSTRUCTIONS
        self._excerpt, self._divides = excerpt, is_large and unit.settings.ahead != "nothing"
        self.skipped = excerpt.has_no_use_for(unit) if excerpt and self._divides else set()
        self.gaps = [
            _gap_for(_unwritten(body)) for body in unit.world.bodies.values() if body in self.skipped
        ]

    def divide(self, part: Part) -> list[tuple[int, list[Function]]]:
        """Give the groups of a part's functions to compile, each with its rank. The lower ranks lie first."""
        if not self._divides or part.tier != Tier.OPTIMISED:
            return [(0, part.functions)]
        needs = (self._excerpt or Excerpt()).needs
        listed, others = list(filter(needs, part.functions)), list(filterfalse(needs, part.functions))
        if self._excerpt:
            self.gaps += map(_gap_for, others)
        groups = [listed] if self._excerpt else [listed, others]
        return [(rank, group) for rank, group in enumerate(groups) if group]


def _unwritten(body: Body) -> Function:
    """Give the notes on a function that has no IR."""
    method = body.method
    return Function(
        symbol_of(method),
        (method.owner.name, method.name, method.descriptor),
        Tier.OPTIMISED,
        [],
        [],
        {},
        [],
        0,
    )


def _gap_for(function: Function) -> Code:
    """Give what the linker lays out in the place of a function that an excerpt leaves out."""
    symbols = [(function.symbol, False, 0, 0)]
    gap = Piece("", f"gap:{function.symbol}", bytes(_GAP_BYTES), _GAP_BYTES, False, {}, symbols, [])
    return Code(function, [], [gap], b"")
