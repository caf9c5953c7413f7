"""The terms in which `inspect` asks a processor's `instructions` module about machine code.

| Each such module has | It gives |
|---|---|
| `decode` | A function's instructions |
| `cases_of_switches` | The addresses in its jump tables |
| `users_of_constants` | The instruction for which each part of a constant is built |
| `after` | What the registers hold after an instruction |
| `named` | Its instructions, with names for fields and for what the registers hold |
| `is_store`, `touches_memory` | Whether an instruction does so |
| `slot_of_frame` | A slot of a stack map, as an instruction writes it |
"""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

THREAD, STATE, CARD_TABLE = "thread", "state", "card_table"
WORTH_NAMING = (THREAD, STATE, CARD_TABLE)
# A thread is found in two steps: the stack pointer leads to its block, whose first word is the thread.
STACK, STACK_BLOCK = "stack", "stack block"

Contents = dict[str, str | int]
"""One of those five, or a number, for some registers and for the slots of the frame that they are spilled to.

A call needs no list of the registers that it spoils, since compiled code never reads such a register before
it has written it again.
"""

Memory = Callable[[int, int], bytes]
"""Gives so many bytes of the image at an address, or fewer if the image has no more."""

IsThread = Callable[[int, int], bool]
"""Says whether the source of the instruction at an index names the thread's field at an offset."""


class Flow(Enum):
    """Where the processor goes after an instruction."""

    ON = auto()
    PADDING = auto()  # It goes on too, and the instruction does nothing.
    CALL = auto()
    BRANCH = auto()  # To the target, or on.
    JUMP = auto()
    RETURN = auto()
    TRAP = auto()


class Plain(NamedTuple):
    """An instruction, with no names in it."""

    address: int
    size: int
    text: str
    flow: Flow
    target: int | None  # Of a direct jump or call. It is the last word of the text.


class Names(NamedTuple):
    """What a program's addresses and offsets stand for."""

    thread: int  # The address of the main thread. A program with no other finds it there.
    constants: Mapping[int, str]  # The addresses of that thread and of the card table.
    loaded: Mapping[int, str]  # What a thread points to, by the offset of the pointer.
    fields: Mapping[str, Mapping[int, str]]  # Of the thread and of the collector's state, by offset.
    statics: Mapping[int, str]  # The fields at fixed addresses.
    structs: Mapping[int, str]  # The statics that those fields lie in, by their first address.

    def loaded_from(self, base: str | int | None, offset: int) -> str | None:
        """Say what a word holds, if it is one of the things that we follow."""
        if isinstance(base, int):
            return self.loaded.get(base + offset - self.thread)
        if base == STACK_BLOCK and offset == 0:
            return THREAD
        return self.loaded.get(offset) if base == THREAD else None


def as_operand(number: int) -> str:
    """Write a number as the disassembler does."""
    return str(number) if abs(number) < 10 else hex(number)
