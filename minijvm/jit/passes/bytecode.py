"""A method's bytecode, with only what a liveness analysis needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Instruction:
    number: int  # Its place in `Method.instructions`.
    line: int
    op: str  # Such as "aload" or "invokestatic". `aload_1` is "aload" too.
    local: int | None  # The number of the local variable that it reads or writes, if any.
    successors: tuple[int, ...]  # The instructions that can run next, if it throws nothing.
    handlers: tuple[int, ...]  # The first instruction of each `catch` or `finally` that covers it.


@dataclass(frozen=True)
class Method:
    name: str  # Such as "Roots.loop".
    instructions: tuple[Instruction, ...]
    local_names: tuple[str, ...]  # By number. Variables that share a number give a name such as "i/node".

    def __str__(self) -> str:
        return "\n".join([self.name, *map(self._row, self.instructions)])

    def _row(self, each: Instruction) -> str:
        local = "" if each.local is None else f" {each.local} ({self.local_names[each.local]})"
        handlers = f"  handlers {list(each.handlers)}" if each.handlers else ""
        place = f"{each.number:>4}  line {each.line:<4}"
        return f"{place} {each.op + local:<24} -> {list(each.successors)}{handlers}"
