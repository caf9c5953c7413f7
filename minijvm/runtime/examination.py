"""What a thread and the host tell each other, when the thread asks the host to examine the heap."""

from enum import IntEnum

from minijvm.lowlevel import Atomic, Embedded, Struct, static
from minijvm.lowlevel.system import Semaphore

ASKED = -1  # `await_end` gives this in the place of an exit status.


class Occasion(IntEnum):
    OUT_OF_MEMORY = 0
    EXIT = 1
    DUMP = 2  # The program has called `dumpHeap`.


class Examination(Struct):
    """The thread that asks has stopped the world. Its `operand` is the error's message or the dump's path."""

    is_wanted_at_out_of_memory: bool
    is_wanted_at_exit: bool
    occasion: Occasion
    is_asked: Embedded[Atomic]
    answered: Embedded[Semaphore]
    error_number: int  # Why the dump has failed, or 0.


class Shortage(Struct):
    """The last allocation that found no room, up to the first OutOfMemoryError that nothing caught."""

    wanted_bytes: int
    used_bytes: int
    max_bytes: int
    was_uncaught: bool


examination = static(Examination)
shortage = static(Shortage)
