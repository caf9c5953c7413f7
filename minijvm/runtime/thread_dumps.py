"""The native methods behind `ThreadMXBean`: the threads' states, stacks and locks, and what they have used.

A dump is taken with the world stopped, so it shows one moment. No object can be made then, so the dump is a
row of numbers, which `ThreadDump.mj` reads. In it, a thread is its `number`, and a monitor is the address of
its Class and its identity hash.
"""

from enum import IntEnum

from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Address, Struct, entry, i32, local, safepoint
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.frames import current_frame
from minijvm.platform.pthreads import pthread_getcpuclockid
from minijvm.runtime.natives import identity_hash
from minijvm.runtime.safepoints import resume_the_world, stop_the_world
from minijvm.runtime.stacks import call_site_of, called_from_java
from minijvm.runtime.tables import ClassInfo
from minijvm.runtime.threads import Thread, world

EVERY_THREAD = 0
HAS_ENDED = -1

# The low two bits of a thread's clock choose what Linux counts (`CPUCLOCK_VIRT` is user time).
_CLOCK_KIND_BITS, _USER_TIME = 3, 1


class State(IntEnum):
    """The ordinals of `Thread.State`."""

    RUNNABLE = 1
    BLOCKED = 2
    WAITING = 3
    TIMED_WAITING = 4


@entry
def thread_number(java_thread: ObjectRef) -> int:
    world.lock.lock()
    thread = world.thread_of(java_thread)
    number = HAS_ENDED if thread.is_null() else thread.number
    world.lock.unlock()
    return number


@entry
@safepoint
def dump_threads(me: Thread, number: int, most_frames: i32, into: ObjectRef) -> i32:
    me.last_frame, me.operand.target = current_frame(), into
    stop_the_world(me.mutator)
    safepoint_log.operation = "ThreadDump"
    dump = local(WorkList[int])
    for thread in world.threads():
        if number == EVERY_THREAD or number == thread.number:
            _add_state(dump, thread)
            _add_frames(dump, thread, most_frames)
            _add_held_monitors(dump, thread)
    length = dump.length
    if length <= me.operand.target.length:
        me.operand.target.elements().copy_from(dump.entries.address, length * dump.entries.element_bytes)
    dump.release()
    me.operand.target = ObjectRef.null()
    resume_the_world()
    return length


def _add_state(dump: WorkList[int], thread: Thread) -> None:
    state = State.RUNNABLE
    if thread.lacks_monitor:
        state = State.BLOCKED
    elif thread.waited.is_delayed:
        state = State.WAITING if thread.waits_for_ever else State.TIMED_WAITING
    dump.push(thread.number)
    dump.push(state)
    dump.push(thread.blocked.count)
    dump.push(thread.blocked.total_ns())
    dump.push(thread.waited.count)
    dump.push(thread.waited.total_ns())
    wanted = ObjectRef.null() if state == State.RUNNABLE else _monitor_wanted_by(thread)
    _add_monitor(dump, wanted)
    dump.push(HAS_ENDED if wanted.is_null() else _owner_of(wanted))


def _add_frames(dump: WorkList[int], thread: Thread, most_frames: int) -> None:
    """Add the position of each frame, and then a 0."""
    limit = dump.length + most_frames
    for callee in called_from_java(thread.last_frame):
        if dump.length >= limit:
            break
        if call_site_of(callee).position != 0:
            dump.push(call_site_of(callee).position)
    dump.push(0)


def _add_held_monitors(dump: WorkList[int], thread: Thread) -> None:
    """Add each monitor that the thread holds, the latest first, and then one that is null."""
    for index in range(thread.lock_count - 1, -1, -1):
        if thread.locks[index].holder.target != _monitor_wanted_by(thread):
            _add_monitor(dump, thread.locks[index].holder.target)
    _add_monitor(dump, ObjectRef.null())


def _add_monitor(dump: WorkList[int], holder: ObjectRef) -> None:
    dump.push(0 if holder.is_null() else ClassInfo.at(holder.descriptor.address).mirror)
    dump.push(0 if holder.is_null() else identity_hash(holder))


def _monitor_wanted_by(thread: Thread) -> ObjectRef:
    """Give the object that the thread waits on, or whose monitor it waits for; or null."""
    if thread.released_lock:
        return thread.locks[thread.released_lock - 1].holder.target
    return thread.operand.target if thread.lacks_monitor else ObjectRef.null()


def _owner_of(holder: ObjectRef) -> int:
    for thread in world.threads():
        for index in range(thread.lock_count):
            if thread.locks[index].holder.target == holder and _monitor_wanted_by(thread) != holder:
                return thread.number
    return HAS_ENDED


@entry
def class_in_dump(address: int) -> ObjectRef:
    return ObjectRef.at(Address(address))


@entry
def time_contention(is_on: bool) -> None:
    world.lock.lock()
    if is_on and not world.times_contention:
        for thread in world.threads():
            thread.blocked.restart_clock()
            thread.waited.restart_clock()
    world.times_contention = is_on
    world.lock.unlock()


@entry
@safepoint
def allocated_bytes(me: Thread, number: int) -> int:
    """Give what a thread has allocated, or all have. Other threads must stand still for that."""
    if number == me.number:
        return me.allocated.total(me.mutator)
    me.last_frame = current_frame()
    stop_the_world(me.mutator)
    safepoint_log.operation = "ThreadDump"
    total = world.allocated_by_ended if number == EVERY_THREAD else HAS_ENDED
    for thread in world.threads():
        if number == EVERY_THREAD:
            total += thread.allocated.bytes
        elif number == thread.number:
            total = thread.allocated.bytes
    resume_the_world()
    return total


class _Clock(Struct):
    id: i32


@entry
def processor_time(number: int, is_user_only: bool) -> int:
    clock, time = local(_Clock), HAS_ENDED
    world.lock.lock()  # So that the thread cannot end meanwhile.
    for thread in world.threads():
        if thread.number == number and pthread_getcpuclockid(thread.handle, clock.address) == 0:
            time = nanoseconds((clock.id & ~_CLOCK_KIND_BITS) | _USER_TIME if is_user_only else clock.id)
    world.lock.unlock()
    return time
