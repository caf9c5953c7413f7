"""Starts and ends threads, and with them the run."""

from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.pauses import history
from minijvm.gc.observe.profile import survivors
from minijvm.gc.observe.profile.sites import sites
from minijvm.gc.trace.string_table import string_table
from minijvm.lowlevel import (
    Address,
    Atomic,
    Struct,
    address_of,
    entry,
    i32,
    local,
    safepoint,
    size_of,
    static,
    system,
)
from minijvm.lowlevel.system import Attributes, calloc, free
from minijvm.platform import pthreads
from minijvm.platform.frames import Frame, current_frame
from minijvm.platform.signals import use_signal_stack
from minijvm.runtime.counters import counters
from minijvm.runtime.endings import catch_signals
from minijvm.runtime.examination import Occasion, examination
from minijvm.runtime.heap_reports import examine
from minijvm.runtime.process import MAX_STACK_BYTES, MIN_STACK_BYTES, end_run, fail, keep_flushing, process
from minijvm.runtime.safepoints import begin_blocking, block, end_blocking, stop_the_world, unblock
from minijvm.runtime.tables import ClassInfo, tables
from minijvm.runtime.thread_stacks import (
    SIGNAL_STACK_BYTES,
    map_stack,
    signal_stack_of,
    stack_of,
    unmap_stack,
)
from minijvm.runtime.threads import Thread, main_thread, world


class _Ended(Struct):
    """Changes under `world.lock`."""

    last: Thread  # A thread cannot free the stack that it runs on, so the next to end does.


_ended = static(_Ended)


@entry
def start() -> None:
    history.keeps_only_last = process.keeps_only_last_pause
    catch_signals()
    main_thread.name.set_text("main")
    is_flushing = system.start_thread(address_of(keep_flushing), Address(0))
    if not is_flushing or not _launch(main_thread, process.main_stack_bytes):
        process.report_failure("the system refuses to start a thread; see `ulimit -v` and `ulimit -u`")


@entry
@safepoint
def exit(thread: Thread, status: i32) -> None:
    thread.last_frame = current_frame()
    if examination.is_wanted_at_exit:
        examine(thread, Occasion.EXIT, ObjectRef.null())
    CHOSEN.collector.record_heap(thread.mutator, 0)
    stop_the_world(thread.mutator)
    CHOSEN.collector.at_exit()
    survivors.note_end_of_run(CHOSEN.collector)
    end_run(status & 0xFF)


@entry
def start_thread(
    java_thread: ObjectRef, is_daemon: bool, stack_bytes: int, name: ObjectRef, is_wide: bool
) -> bool:
    thread = Thread.at(calloc(1, size_of(Thread)))
    if thread.is_null():
        return False
    thread.java_thread.target, thread.is_daemon = java_thread, is_daemon
    thread.name.set(name, is_wide)
    wanted = stack_bytes if stack_bytes > 0 else process.stack_bytes
    if _launch(thread, min(max(wanted, MIN_STACK_BYTES), MAX_STACK_BYTES)):
        return True
    free(thread.address)
    return False


@entry
@safepoint
def await_other_threads(me: Thread) -> None:
    """Wait until only daemon threads are left."""
    me.last_frame = current_frame()
    begin_blocking(me.mutator)
    world.lock.lock()
    while _has_other_user_thread(me):
        world.changed.wait(world.lock)
    unblock(me)
    world.lock.unlock()


def _has_other_user_thread(me: Thread) -> bool:
    for thread in world.threads():
        if thread != me and not thread.is_daemon:
            return True
    return False


def _launch(thread: Thread, stack_bytes: int) -> bool:
    """Start a thread. It begins blocked, and on the list, so that a pause finds its Java object."""
    world.lock.lock()
    has_started = map_stack(thread, stack_bytes)
    if has_started:
        world.threads_started += 1
        thread.number = world.threads_started
        thread.unparked.initialise()
        attributes, handle = local(Attributes), local(Atomic).address
        pthreads.pthread_attr_init(attributes)
        pthreads.pthread_attr_setstack(attributes, stack_of(thread), thread.stack_bytes)
        has_started = pthreads.pthread_create(handle, attributes, address_of(_run), thread.address) == 0
        if has_started:
            thread.is_blocked = True
            world.add(thread)
            thread.handle = handle.load_word()
            if thread != main_thread:
                CHOSEN.collector.add_mutator(thread.mutator)
        else:
            unmap_stack(thread)
    world.lock.unlock()
    return has_started


@safepoint
def _run(thread: Thread) -> None:
    use_signal_stack(signal_stack_of(thread), SIGNAL_STACK_BYTES)
    end_blocking(thread.mutator)  # First, so that no collector's thread can pause before all is set up.
    if thread == main_thread:
        CHOSEN.collector.initialise()
        CHOSEN.collector.add_mutator(thread.mutator)
        if BUILD.deduplicates_strings:
            string_table.string_class = ClassInfo.at(tables.literals.descriptor.address).component
        if BUILD.count_barriers:
            counters.allocate()
        if BUILD.profile_allocations:
            sites.initialise(tables.position_limit)
    system.call_function(tables.run_main if thread == main_thread else tables.run_thread, thread.address)
    if thread == main_thread:
        fail("main thread", "it returned without ending the run")
    _retire(thread)


def _retire(thread: Thread) -> None:
    world.lock.lock()
    thread.last_frame = Frame.null()
    block(thread)
    world.allocated_by_ended += thread.allocated.bytes
    CHOSEN.collector.remove_mutator(thread.mutator)  # No pause can start while we hold the lock.
    world.remove(thread)
    world.changed.notify_all()
    earlier, _ended.last = _ended.last, thread
    if not earlier.is_null():
        pthreads.pthread_join(earlier.handle, Address(0))
        unmap_stack(earlier)
        free(earlier.locks.address)
        free(earlier.address)
    world.lock.unlock()
