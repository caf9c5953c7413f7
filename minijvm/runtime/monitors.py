"""`synchronized`, `wait` and `notify`, on objects that move.

Invariant: an object's LOCKED bit is set while some thread has it on its stack of locks and is not waiting on
it. A thread that parks for the monitor first sets CONTENDED, under `world.lock`, so the owner knows to wake
one. Threads hold the objects in roots, and the bits travel with the header.

Setting LOCKED acquires and clearing it releases, so an owner sees all that the last owner has stored.
"""

from minijvm.gc.objects import LOCK_SHIFT, ObjectRef
from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import Array, Embedded, Order, entry, i32, safepoint, size_of
from minijvm.platform import processor
from minijvm.platform.frames import current_frame
from minijvm.runtime.safepoints import FOREVER, park, unpark
from minijvm.runtime.threads import HeldLock, Thread, world

LOCKED = 1 << LOCK_SHIFT
CONTENDED = 2 << LOCK_SHIFT
_LOCK_BITS = LOCKED | CONTENDED
SPINS = 50


@entry
def try_enter(thread: Thread, holder: ObjectRef) -> bool:
    is_outermost = _try_lock(holder)
    if not is_outermost and not holds_lock(thread, holder):
        return False
    _push(thread, holder, is_outermost)
    return True


@entry
@safepoint
def enter_slow(thread: Thread, holder: ObjectRef) -> None:
    thread.last_frame = current_frame()
    _push(thread, _lock(thread, holder), True)


@entry
def try_exit(thread: Thread, holder: ObjectRef) -> bool:
    index = _innermost_lock(thread, holder)
    if index < 0:
        return False
    is_outermost = thread.locks[index].is_outermost
    thread.lock_count -= 1
    if index < thread.lock_count:  # Only hand-written bytecode unlocks out of order.
        later_bytes = (thread.lock_count - index) * size_of(HeldLock)
        thread.locks[index].address.copy_from(thread.locks[index + 1].address, later_bytes)
    if is_outermost:
        _unlock(holder)
    return True


@entry
def holds_lock(thread: Thread, holder: ObjectRef) -> bool:
    return _innermost_lock(thread, holder) >= 0


@entry
def lock_count(thread: Thread) -> i32:
    return thread.lock_count


@entry
def release_latest_lock(thread: Thread) -> None:
    try_exit(thread, thread.locks[thread.lock_count - 1].holder.target)


@entry
def lacks_monitor(java_thread: ObjectRef) -> bool:
    world.lock.lock()
    thread = world.thread_of(java_thread)
    lacks = not thread.is_null() and thread.lacks_monitor
    world.lock.unlock()
    return lacks


@entry
def begin_wait(thread: Thread, holder: ObjectRef) -> None:
    world.lock.lock()
    thread.waits_on.target = holder
    world.waiting.add(thread.by_monitor, thread.address, thread.waits_on)
    thread.released_lock = _innermost_lock(thread, holder) + 1
    world.lock.unlock()
    _unlock(holder)


@entry
def is_waiting(thread: Thread) -> bool:
    world.lock.lock()
    waiting = not thread.waits_on.target.is_null()
    world.lock.unlock()
    return waiting


@entry
@safepoint
def end_wait(thread: Thread, holder: ObjectRef) -> bool:
    """Take the monitor back, and say whether a notification came."""
    thread.last_frame = current_frame()
    world.lock.lock()
    was_notified = thread.waits_on.target.is_null()
    thread.waits_on.target = ObjectRef.null()
    thread.by_monitor.leave()
    world.lock.unlock()
    _lock(thread, holder)
    thread.lacks_monitor, thread.released_lock = False, 0
    return was_notified


@entry
def notify(holder: ObjectRef, everyone: bool) -> None:
    world.lock.lock()
    thread = Thread.at(world.waiting.earliest(holder))
    while not thread.is_null():
        thread.waits_on.target, thread.lacks_monitor = ObjectRef.null(), True
        thread.by_monitor.leave()
        unpark(thread)
        thread = Thread.at(world.waiting.earliest(holder)) if everyone else Thread.null()
    world.lock.unlock()


def _try_lock(holder: ObjectRef) -> bool:
    header = holder.address.load_word_atomic(Order.RELAXED)
    if header & LOCKED:
        return False
    return holder.address.compare_and_swap_word(header, header | LOCKED, Order.ACQUIRE) == header


@safepoint
def _lock(thread: Thread, holder: ObjectRef) -> ObjectRef:
    """Wait for the monitor and take it. Give its holder, wherever that is by then."""
    for _ in range(SPINS):
        if _try_lock(holder):
            return holder
        processor.spin_pause()
    world.lock.lock()
    thread.operand.target, thread.lacks_monitor = holder, True
    thread.blocked.begin(world.times_contention)
    # Setting CONTENDED even as we win passes the duty to wake the next thread on to us.
    while thread.operand.target.address.fetch_and_or_word(_LOCK_BITS, Order.ACQUIRE) & LOCKED:
        world.entering.add(thread.by_monitor, thread.address, thread.operand)
        park(thread, FOREVER)
    thread.blocked.end()
    holder = thread.operand.target
    thread.operand.target, thread.lacks_monitor = ObjectRef.null(), False
    thread.by_monitor.leave()
    world.lock.unlock()
    return holder


def _unlock(holder: ObjectRef) -> None:
    header = holder.address.load_word_atomic(Order.RELAXED)
    assert header & LOCKED, "a monitor that a thread holds is not locked: was its object's header kept?"
    while holder.address.compare_and_swap_word(header, header & ~_LOCK_BITS, Order.RELEASE) != header:
        header = holder.address.load_word_atomic(Order.RELAXED)
    if header & CONTENDED:
        world.lock.lock()
        thread = Thread.at(world.entering.earliest(holder))
        if not thread.is_null():
            thread.by_monitor.leave()
            unpark(thread)
        world.lock.unlock()


def _innermost_lock(thread: Thread, holder: ObjectRef) -> int:
    for index in range(thread.lock_count - 1, -1, -1):
        if thread.locks[index].holder.target == holder:
            return index
    return -1


def _push(thread: Thread, holder: ObjectRef, is_outermost: bool) -> None:
    if thread.lock_count == thread.lock_capacity:
        thread.lock_capacity = 2 * thread.lock_capacity + 8
        memory = c_heap.resize(thread.locks.address, thread.lock_capacity * size_of(HeldLock), "a lock")
        thread.locks = Array[Embedded[HeldLock]](memory)
    lock = thread.locks[thread.lock_count]
    lock.holder.target, lock.is_outermost = holder, is_outermost
    thread.lock_count += 1
