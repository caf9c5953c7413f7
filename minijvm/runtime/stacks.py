"""Walks the stacks of compiled code: for roots, for stack traces, and to throw.

Invariant: every call in compiled code that may lead to a walk has an entry in `tables.call_sites`. Java
methods save no register but the frame pointer, so a frame's references all lie in the slots that its entry
lists, and a frame can be abandoned without restoring anything.
"""

from collections.abc import Iterator

from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, Root
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.lowlevel import Address, Array, entry, i32, inline, safepoint, u32
from minijvm.platform.frames import Frame, current_frame, stack_pointer
from minijvm.runtime.process import fail
from minijvm.runtime.safepoints import resume_the_world, stop_the_world
from minijvm.runtime.tables import CallSite, CallSites, call_site_hash, code_page_entry, tables
from minijvm.runtime.threads import STACK_RESERVE_BYTES, Thread, world

WORD_BYTES = 8
MAX_TRACE_FRAMES = 1024 + 32  # As `Traces.MAX_POSITIONS`


def called_from_java(innermost: Frame) -> Iterator[Frame]:
    """Give each frame whose caller is compiled code."""
    frame = innermost
    while not frame.is_null() and tables.code_start <= frame.return_address < tables.code_end:
        yield frame
        frame = frame.caller


def call_site_of(callee: Frame) -> CallSite:
    batch = CallSites.at(Address(code_page_entry(int(callee.return_address)).load_u32()))
    index = call_site_hash(int(callee.return_address))
    while True:
        site = batch.entries[index & batch.mask]
        if site.return_address == int(callee.return_address):
            return site
        if site.return_address == 0:
            fail("stack walk", f"the call before {callee.return_address} has no stack map")
        index += 1


def roots() -> Iterator[Root]:
    yield from static_roots()
    for thread in world.threads():
        yield from roots_of(thread.mutator)


def static_roots() -> Iterator[Root]:
    for index in range(tables.static_root_count):
        yield Root.at(tables.static_roots + index * WORD_BYTES)


def roots_of(mutator: Mutator) -> Iterator[Root]:
    thread = Thread.at(mutator.address)
    yield from thread.own_roots()
    for callee in called_from_java(thread.last_frame):
        yield from roots_of_caller(callee, call_site_of(callee))


def roots_of_caller(callee: Frame, site: CallSite) -> Iterator[Root]:
    for index in range(site.root_count):
        offset = site.root_offsets()[index]
        base = callee.caller.address if offset < 0 else callee.stack_pointer_of_caller(site.frame_bytes)
        yield Root.at(base + offset)


@entry
@safepoint
def throw(thread: Thread, exception: ObjectRef) -> None:
    """Return from the nearest call that has a handler. The code there finds the exception in its thread."""
    thread.exception.target = exception
    for callee in called_from_java(current_frame()):
        site = call_site_of(callee)
        if site.has_handler:
            callee.return_to_caller(site.frame_bytes)
    fail("uncaught exception", f"{exception.descriptor.name} was thrown while another was being printed")


@inline
def is_unwinding(thread: Thread) -> bool:
    return not thread.exception.target.is_null()


@inline
def take_exception(thread: Thread) -> ObjectRef:
    exception, thread.exception.target = thread.exception.target, ObjectRef.null()
    return exception


@inline
def is_overflowing(thread: Thread) -> bool:
    return stack_pointer() < thread.stack_limit


@entry
def use_stack_reserve(thread: Thread, use: bool) -> None:
    thread.stack_limit += -STACK_RESERVE_BYTES // 2 if use else STACK_RESERVE_BYTES // 2


@entry
@safepoint
def capture_stack(positions: ObjectRef) -> i32:
    return _capture(current_frame(), positions)


@entry
@safepoint
def capture_stack_of(me: Thread, java_thread: ObjectRef, positions: ObjectRef) -> i32:
    me.last_frame, me.operand.target = current_frame(), positions
    world.lock.lock()
    wanted = world.thread_of(java_thread)
    number = 0 if wanted.is_null() else wanted.number  # It may end before the world has stopped.
    world.lock.unlock()
    stop_the_world(me.mutator)
    safepoint_log.operation = "ThreadDump"
    count = 0
    for thread in world.threads():
        if thread.number == number:
            count = _capture(thread.last_frame, me.operand.target)
    me.operand.target = ObjectRef.null()
    resume_the_world()
    return count


def _capture(innermost: Frame, positions: ObjectRef) -> int:
    count = 0
    for callee in called_from_java(innermost):
        position = call_site_of(callee).position
        if position == 0:  # Such as a baseline frame whose optimised loop has a frame of its own.
            continue
        if count < positions.length:
            Array[u32](positions.elements())[count] = position
        elif count >= MAX_TRACE_FRAMES:
            break
        count += 1
    return count


def program_position(position: int, innermost: Frame) -> int:
    """Give the nearest position in the program's own code that leads to this one, or else 0."""
    found = _outside_library(position)
    for callee in called_from_java(innermost):
        if found != 0:
            break
        found = _outside_library(call_site_of(callee).position)
    return found


def _outside_library(position: int) -> int:
    while position != 0 and tables.positions[position].in_library:
        position = tables.positions[position].inlined_into
    return position
