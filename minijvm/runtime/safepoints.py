"""Stopping the world, handshakes and parking.

Invariant: during a pause every thread but the one that runs it is *blocked*: its `last_frame` leads to
frames that all have stack maps, and it touches no object until `end_blocking` lets it go on. A running
thread gets there by polling: in each allocation slow path and, if another thread can ask for a pause,
in its loops and recursive calls.

The word that it polls is only a hint. `world.lock` is what orders its stores with those of a pause.
"""

from collections.abc import Iterator

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.mutator import Mutator
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.gc.observe.safepoint_stalls import safepoint_clock
from minijvm.lowlevel import Address, Order, entry, inline, safepoint, unlikely
from minijvm.platform.frames import current_frame
from minijvm.runtime.threads import Thread, world

FOREVER = 0


def block(thread: Thread) -> None:
    """Count the thread as stopped, so that a pause may run. The caller holds `world.lock`."""
    assert not thread.is_blocked, "a thread is blocked twice"
    if thread.owes_handshake:
        thread.owes_handshake = False
        CHOSEN.collector.on_handshake(thread.mutator)
        world.handshakes_owed.fetch_and_add(-1, Order.RELEASE)  # After the thread's stores and card marks.
    thread.allocated.suspend(thread.mutator)
    thread.is_blocked = True
    world.running -= 1
    if world.is_stopping and world.running == 0:
        world.changed.notify_all()


@safepoint
def unblock(thread: Thread) -> None:
    """Wait for any pause to end, and count the thread as running. The caller holds `world.lock`."""
    if world.is_stopping:
        _hold(must_wait=True)
        while world.is_stopping:
            world.changed.wait(world.lock)
        _let_go()
    _count_as_running(thread)


def _count_as_running(thread: Thread) -> None:
    thread.poll_requested.store(0, Order.RELAXED)
    thread.allocated.resume(thread.mutator)
    thread.is_blocked = False
    world.running += 1


def _hold(must_wait: bool) -> None:
    """Count one more thread that a safepoint keeps from running."""
    if world.held == 0:
        safepoint_clock.start()
    world.held += 1
    if must_wait:
        safepoint_clock.has_waited = True


def _let_go() -> None:
    world.held -= 1
    if world.held == 0:
        safepoint_clock.stop()
        if world.stopped_by.is_null():  # A collector's thread may be waiting for this.
            world.changed.notify_all()


def begin_blocking(mutator: Mutator) -> None:
    world.lock.lock()
    block(Thread.at(mutator.address))
    world.lock.unlock()


@safepoint
def end_blocking(mutator: Mutator) -> None:
    world.lock.lock()
    unblock(Thread.at(mutator.address))
    world.lock.unlock()


@inline
def poll_word(thread: Thread) -> Address:
    return thread.poll_requested.address


@inline
def poll_is_requested(thread: Thread) -> bool:
    return unlikely(thread.poll_requested.address.load_word_atomic(Order.RELAXED) != 0)


@safepoint
def poll(thread: Thread) -> None:
    if poll_is_requested(thread):
        world.lock.lock()
        block(thread)
        unblock(thread)
        world.lock.unlock()


@entry
@safepoint
def poll_slow(thread: Thread) -> None:
    thread.last_frame = current_frame()
    poll(thread)


@safepoint
def stop_the_world(caller: Mutator) -> None:
    me = Thread.at(caller.address)
    world.lock.lock()
    if not me.is_null():
        block(me)
        _hold(must_wait=world.is_stopping or world.running > 0)
    # After a pause of a collector's thread, the held threads go on first. Or they might never run again.
    while world.is_stopping or (me.is_null() and world.stopped_by.is_null() and world.held > 0):
        world.changed.wait(world.lock)
    world.is_stopping, world.stopped_by = True, me
    safepoint_log.note_request(world.running, world.thread_count)
    for thread in world.threads():
        thread.poll_requested.store(1, Order.RELAXED)
    while world.running > 0:
        world.changed.wait(world.lock)
    for thread in world.threads():
        assert thread.is_blocked, "a thread runs during a pause"
    safepoint_clock.note_world_stopped()
    safepoint_log.note_world_stopped()
    world.lock.unlock()


def resume_the_world() -> None:
    world.lock.lock()
    assert world.is_stopping and world.running == 0, "the world is resumed, but was not stopped"
    safepoint_log.note_leaving()
    safepoint_clock.note_world_resumed()
    world.is_stopping = False
    world.entering.is_stale = world.waiting.is_stale = world.by_java_thread.is_stale = True
    if not world.stopped_by.is_null():  # It runs on, so no other pause can undo what this one gave it.
        _count_as_running(world.stopped_by)
        _let_go()
    for thread in world.threads():
        if thread.wakes_after_pause:
            unpark(thread)
    world.changed.notify_all()
    safepoint_log.write_line()
    world.lock.unlock()


def mutators() -> Iterator[Mutator]:
    for thread in world.threads():
        yield thread.mutator


def begin_handshake() -> None:
    world.lock.lock()
    for thread in world.threads():
        if thread.is_blocked:
            CHOSEN.collector.on_handshake(thread.mutator)
        elif not thread.owes_handshake:
            thread.owes_handshake = True
            world.handshakes_owed.fetch_and_add(1, Order.RELAXED)
            thread.poll_requested.store(1, Order.RELAXED)
    world.lock.unlock()


def handshake_is_over() -> bool:
    """Say whether every thread has answered. If so, the caller sees all that each had stored by then."""
    return world.handshakes_owed.load(Order.ACQUIRE) == 0


@safepoint
def park(thread: Thread, deadline: int) -> None:
    """Wait for a permit, or the deadline, or no reason at all. The caller holds `world.lock`."""
    block(thread)
    if not thread.has_permit:
        if deadline == FOREVER:
            thread.unparked.wait(world.lock)
        else:
            thread.unparked.wait_until(world.lock, deadline)
    thread.has_permit = False
    unblock(thread)


def unpark(thread: Thread) -> None:
    """Give the thread a permit, and wake it. The caller holds `world.lock`."""
    thread.has_permit = True
    thread.unparked.notify_all()
