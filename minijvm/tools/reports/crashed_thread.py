"""Finds the calls that led to a crash in machine code.

The thread that crashed waits for good in its signal handler. So its stack is as it was, and its registers lie
where the kernel saved them, on the stack for signals.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minijvm.lowlevel import Address
from minijvm.platform import processor
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.platform.frames import FRAME_RECORD_BYTES, Frame
from minijvm.runtime.image import Image
from minijvm.runtime.process import process
from minijvm.runtime.thread_stacks import SIGNAL_STACK_BYTES, signal_stack_of, stack_of
from minijvm.runtime.threads import Thread, world

_MOST_CALLS = 100
_MOST_WORDS_OF_LEAF = 32


class Crash(NamedTuple):
    instructions: list[int]  # The one that failed, and then each call that led to it, innermost first.
    touched: int | None = None  # The address that it could not read or write, if that is known.
    is_stack_full: bool = False
    signal: int = 0  # 0 if a check of the VM's has ended the run.


def find_crash(images: Sequence[Image]) -> Crash:
    """Describe the crash that has ended the run. Of a collector's own thread, only the place is known."""
    if process.fault_address.is_null():
        return Crash([address - 1 for address in _callers_of_failed_check(images)])
    failed, context = int(process.fault_address), process.fault_context
    crash = Crash([failed])
    for thread in world.threads():
        if 0 <= context - signal_stack_of(thread) < SIGNAL_STACK_BYTES:
            crash = _read_stack(thread, context, failed, images)
    return crash._replace(signal=process.fault_signal)


def _callers_of_failed_check(images: Sequence[Image]) -> Iterator[int]:
    """Give the return addresses that led to `fail`. All our code keeps frame pointers, unlike C's."""
    frame = Frame.at(process.failed_frame)
    for _ in range(_MOST_CALLS):
        if image_at(int(frame.return_address), images) is None:
            return
        yield int(frame.return_address)
        frame = frame.caller


def _read_stack(thread: Thread, context: Address, failed: int, images: Sequence[Image]) -> Crash:
    lowest, end = stack_of(thread), stack_of(thread) + thread.stack_bytes
    stack_pointer = (context + processor.CONTEXT_STACK_POINTER).load_address()
    frame_pointer = (context + processor.CONTEXT_FRAME_POINTER).load_address()
    is_stack_full = stack_pointer < lowest + PAGE_BYTES
    callers = list(_return_addresses(frame_pointer, max(stack_pointer, lowest), end))
    if not is_stack_full:
        last = min(stack_pointer + 8 * _MOST_WORDS_OF_LEAF, end)
        if stack_pointer <= frame_pointer < last:
            last = frame_pointer
        places = [context + offset for offset in processor.CONTEXT_LINK_REGISTERS]
        places += [stack_pointer + offset for offset in range(0, last - stack_pointer, 8)]
        words = [word for word in map(Address.load_word, places) if word not in callers[:1]]
        # A function that calls no other has no frame, so the chain of frames passes over its caller.
        callers[:0] = [word for word in words if _is_return_from(word, failed, images)][:1]
    touched = (context + processor.CONTEXT_TOUCHED_ADDRESS).load_word() if process.fault_has_place else None
    return Crash([failed, *(address - 1 for address in callers)], touched, is_stack_full)


def _return_addresses(frame_pointer: Address, lowest: Address, end: Address) -> Iterator[int]:
    frame = Frame.at(frame_pointer)
    for _ in range(_MOST_CALLS):
        if not lowest <= frame.address <= end - FRAME_RECORD_BYTES:
            return
        yield int(frame.return_address)
        lowest, frame = frame.address + FRAME_RECORD_BYTES, frame.caller


def _is_return_from(word: int, failed: int, images: Sequence[Image]) -> bool:
    """Say whether the word is the address just after a call of the function that failed."""
    caller = image_at(word - processor.CALL_BYTES, images)
    if caller is None or (callee := processor.callee_before(word)) is None:
        return False
    home = image_at(failed, images)
    if home is None:  # It failed in the C library.
        return callee in caller.imports.values()
    return any(start == callee <= failed < start + home.sizes[name] for name, start in home.symbols.items())


def image_at(address: int, images: Sequence[Image]) -> Image | None:
    """Find the image whose code holds this address."""
    return next((image for image in images if 0 <= address - image.base < image.code_bytes), None)
