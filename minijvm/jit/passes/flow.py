"""A method's flow graph, with only the statements that matter to a card mark.

A *variable* is a local that holds a reference, or a value on the operand stack, whose name starts with `$`.
Two statements are equal only if they are the same one, so a set can hold two stores that look alike.
"""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Allocate:
    """`variable = new ...`. A pause may happen first, to make room."""

    line: int
    variable: str

    def __str__(self) -> str:
        return f"{self.variable} = new"


@dataclass(frozen=True, eq=False)
class Copy:
    """`variable = source`. The two are never the same variable."""

    line: int
    variable: str
    source: str

    def __str__(self) -> str:
        return f"{self.variable} = {self.source}"


@dataclass(frozen=True, eq=False)
class Assign:
    """`variable = ...`, for a value of which nothing is known, such as a field's or a call's result."""

    line: int
    variable: str

    def __str__(self) -> str:
        return f"{self.variable} = ?"


@dataclass(frozen=True, eq=False)
class Store:
    """`holder.field = ...` or `holder[index] = ...`, for a reference."""

    line: int
    holder: str
    field: str | None  # None for an element of an array.

    def __str__(self) -> str:
        return f"store {self.holder}[?]" if self.field is None else f"store {self.holder}, {self.field}"


@dataclass(frozen=True, eq=False)
class Safepoint:
    """A pause may happen here."""

    line: int
    reason: str

    def __str__(self) -> str:
        return f"safepoint: {self.reason}"


Statement = Allocate | Copy | Assign | Store | Safepoint


@dataclass(frozen=True)
class Block:
    number: int  # Its place in `Method.blocks`.
    statements: tuple[Statement, ...]
    predecessors: tuple[int, ...]
    successors: tuple[int, ...]


@dataclass(frozen=True)
class Method:
    """Block 0 is the entry: it is empty, and has no predecessor. Each other block has one before it."""

    name: str  # Such as "Marks.loop".
    blocks: tuple[Block, ...]

    def __str__(self) -> str:
        lines = [self.name]
        for block in self.blocks:
            lines.append(
                f"  block {block.number}: from {list(block.predecessors)} to {list(block.successors)}"
            )
            lines += [f"    line {each.line:<4} {each}" for each in block.statements]
        return "\n".join(lines)
