"""What `print` calls in machine code, and how a kind of struct says what to show for it."""

from collections.abc import Callable
from typing import Annotated, Any

from minijvm.lowlevel.decorators import F, noinline
from minijvm.lowlevel.memory import Address, Array, Atomic, Struct, static
from minijvm.lowlevel.orderings import Order
from minijvm.lowlevel.scalars import Embedded, InPlace, u8
from minijvm.platform.libc import strlen, write

TEXT_BYTES = 512  # An f-string is cut to this.
STANDARD_ERROR = 2


class Printer(Struct):
    """Where printed text goes. The grader sets a file and a limit, so that printing changes no verdict."""

    file: int  # 0 stands for standard error.
    most_calls: int  # 0 stands for no limit.
    calls: Embedded[Atomic]


printer = static(Printer)


def may_print() -> bool:
    """Count a call of `print`, and say whether its text is wanted. If not, the text is never made."""
    if printer.most_calls == 0:
        return True
    if printer.calls.load(Order.RELAXED) > printer.most_calls:
        return False
    earlier = printer.calls.fetch_and_add(1, Order.RELAXED)
    if earlier == printer.most_calls:
        print_text(f"... (printing has stopped here, after {earlier} calls)", "\n")
    return earlier < printer.most_calls


@noinline
def print_text(text: str, end: str) -> None:
    """Write both texts: in one piece if they fit, so that the lines of two threads do not mix."""
    file, whole = printer.file if printer.file else STANDARD_ERROR, f"{text}{end}"
    if strlen(whole) < TEXT_BYTES - 1:
        write_text(file, whole)
    else:
        write_text(file, text)
        write_text(file, end)


def write_text(file: int, text: str) -> None:
    """Write text to a file. The runtime replaces this, to keep it in order with the program's output."""
    write(file, Address.of_text(text), strlen(text))


class Description(Struct):
    """Room for the words that `print` and f-strings show for a struct."""

    bytes: Annotated[Array[u8], InPlace(TEXT_BYTES)]

    def set(self, text: str) -> None:
        self.address.copy_from(Address.of_text(text), min(strlen(text) + 1, TEXT_BYTES))
        self.bytes[TEXT_BYTES - 1] = 0


_describers: dict[type, Callable[..., Any]] = {}


def describes(struct: type[Struct]) -> Callable[[F], F]:
    """Mark a function `(pointer, description)` that puts this kind of struct into words."""

    def note(function: F) -> F:
        _describers[struct] = function
        return function

    return note


def describer_of(struct: type) -> Callable[..., Any] | None:
    """Find the function that describes this struct or one of its bases, if there is one."""
    return next((_describers[base] for base in struct.__mro__ if base in _describers), None)
