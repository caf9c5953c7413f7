"""Turns a fault in machine code, such as a wild store by a student's barrier, into a message."""

from typing import Annotated

from minijvm.lowlevel import Address, Array, InPlace, Struct, address_of, c_function, i32, local
from minijvm.runtime import platform
from minijvm.runtime.process import fail, process

SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV = 4, 5, 7, 8, 11
_SA_SIGINFO, _SA_ONSTACK = 4, 0x0800_0000
SIGNAL_STACK_BYTES = 64 << 10


class _Action(Struct):
    handler: Address
    mask: Annotated[Array[int], InPlace(16)]
    flags: i32
    restorer: Address


class _Information(Struct):
    signal: i32
    error: i32
    code: i32
    place: Address


class _Stack(Struct):
    start: Address
    flags: i32
    size: int


@c_function
def sigaction(signal: i32, action: _Action, previous: Address) -> i32:
    raise NotImplementedError


@c_function
def sigaltstack(stack: _Stack, previous: Address) -> i32:
    raise NotImplementedError


def catch_faults() -> None:
    action = local(_Action)
    action.handler, action.flags = address_of(_on_fault), _SA_SIGINFO | _SA_ONSTACK
    for signal in (SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV):
        sigaction(signal, action, Address(0))


def use_signal_stack(start: Address) -> None:
    """For this thread, since the fault may be that its own stack is full."""
    stack = local(_Stack)
    stack.start, stack.size = start, SIGNAL_STACK_BYTES
    sigaltstack(stack, Address(0))


def _on_fault(signal: i32, information: _Information, context: Address) -> None:
    process.fault_address = (context + platform.CONTEXT_PROGRAM_COUNTER).load_address()
    if signal in (SIGSEGV, SIGBUS):
        fail(
            f"signal {signal}",
            f"machine code touched address {information.place}, where there is no memory for it",
        )
    if signal == SIGFPE:
        fail(f"signal {signal}", "machine code divided by zero")
    fail(f"signal {signal}", "machine code reached an instruction that cannot run")
