"""Ends a run whose root maps are wrong, before the program or the collector uses a stale reference.

Each local has a *note* beside it in the frame. It is `UP_TO_DATE` or `NUMBER`, or else the line of the first
pause that did not know of the local. Compiled code calls these functions, so they are in the subset.
"""

from typing import NoReturn

from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.pauses import history
from minijvm.lowlevel import Address, inline, noinline
from minijvm.runtime.process import fail

UP_TO_DATE = -1
NUMBER = -2


@noinline
def report(problem: str) -> NoReturn:
    fail("root map", problem)


@inline
def pauses() -> int:
    return history.ids_taken


@noinline
def note_left_out(note: Address, pauses_before: int, line: int) -> None:
    """Note that a local was no root at the safepoint that has just passed, if a pause happened there."""
    if pauses() != pauses_before and note.load_word() == UP_TO_DATE:
        note.store_word(line)


@noinline
def check_not_stale(note: Address, target: ObjectRef, use: str) -> None:
    """Check a local that is about to be read, or to be a root. `use` says that in words."""
    if note.load_word() >= 0 and target.is_in_heap():
        report(
            f"{use}, but it was no root in the pause on line {note.load_word()}."
            " Its object may have been moved or freed."
        )


@noinline
def check_not_number(note: Address, pauses_before: int, use: str) -> None:
    """Check a local that was a root at the safepoint that has just passed."""
    if pauses() != pauses_before and note.load_word() == NUMBER:
        report(f"{use}, but it holds a number. A collector must not take that for an address.")
