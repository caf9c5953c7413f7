"""The C library's functions for signals.

A handler may interrupt any code, even `malloc` or the holder of a lock. So ours take no lock, format no text,
and call only the functions that POSIX lists as async-signal-safe.
"""

from typing import Annotated

from minijvm.lowlevel import Address, Array, InPlace, Struct, c_function, i32, local

SIGHUP, SIGINT, SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGTERM = 1, 2, 4, 5, 7, 8, 11, 15
SI_KERNEL = 0x80  # The code of a fault that comes with no address.
IGNORE = Address(1)
_SA_SIGINFO, _SA_ONSTACK, _SA_RESTART = 4, 0x0800_0000, 0x1000_0000


class Action(Struct):
    """What a signal does. All zeros is the default action."""

    handler: Address
    mask: Annotated[Array[int], InPlace(16)]
    flags: i32
    restorer: Address


class Information(Struct):
    signal: i32
    error: i32
    code: i32  # Positive for a fault. Otherwise a process sent the signal.
    place: Address


class _Stack(Struct):
    start: Address
    flags: i32
    size: int


@c_function
def sigaction(signal: i32, action: Action, previous: Action) -> i32:
    raise NotImplementedError


@c_function
def sigaltstack(stack: _Stack, previous: Address) -> i32:
    raise NotImplementedError


def handle(signal: int, handler: Address) -> None:
    """Have the signal call the handler, with its number, an Information and the interrupted context."""
    action = local(Action)
    action.handler, action.flags = handler, _SA_SIGINFO | _SA_ONSTACK | _SA_RESTART
    sigaction(signal, action, Action.null())


def use_signal_stack(start: Address, size: int) -> None:
    """Run this thread's handlers on another stack, since the fault may be that its own is full."""
    stack = local(_Stack)
    stack.start, stack.size = start, size
    sigaltstack(stack, Address(0))
