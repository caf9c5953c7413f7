"""Each thread that runs Java code, and the list of them all."""

from __future__ import annotations

from collections.abc import Iterator

from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, Root
from minijvm.lowlevel import Address, Array, Atomic, Embedded, Struct, inline, static
from minijvm.lowlevel.system import Condition, Mutex, TimedCondition
from minijvm.platform.addresses import STACK_BLOCK_BYTES
from minijvm.platform.frames import Frame, stack_pointer
from minijvm.runtime.thread_counts import Allocated, Delays
from minijvm.runtime.thread_names import ThreadName
from minijvm.runtime.thread_tables import Entry, ThreadTable

# Below the limit: room for calls that cannot recurse, for a pause, and to build a StackOverflowError.
STACK_RESERVE_BYTES = 1 << 20


class HeldLock(Struct):
    holder: Embedded[Root]
    is_outermost: bool


class Thread(Struct):
    mutator: Embedded[Mutator]
    stack_limit: Address  # A call that may recurse throws StackOverflowError below this.
    poll_requested: Embedded[Atomic]
    exception: Embedded[Root]  # Thrown, and not yet taken by the compiled code that handles it.
    last_frame: Frame  # That of the runtime function which compiled code called last.
    last_step: str  # These two are for `--count-barriers`.
    first_counter: int
    java_thread: Embedded[Root]
    operand: Embedded[Root]  # Of the native method in progress.

    # These change only under `world.lock`.
    next: Thread
    previous: Thread
    is_blocked: bool
    is_daemon: bool
    owes_handshake: bool
    has_permit: bool  # To return from `park`.
    wakes_after_pause: bool
    unparked: Embedded[TimedCondition]
    by_java_thread: Embedded[Entry]
    by_monitor: Embedded[Entry]  # In `world.entering` or `world.waiting`.
    waits_on: Embedded[Root]
    released_lock: int  # During `wait`, the monitor's place among `locks`, plus one.
    blocked: Embedded[Delays]  # For a monitor.
    waited: Embedded[Delays]  # In `wait`, `sleep` or `park`.
    waits_for_ever: bool

    lacks_monitor: bool  # It needs one to go on, which Java calls BLOCKED.
    locks: Array[Embedded[HeldLock]]
    lock_count: int
    lock_capacity: int
    stack_block: int
    stack_bytes: int
    number: int  # No other thread of the run has the same.
    handle: int  # Its `pthread_t`.
    name: Embedded[ThreadName]
    allocated: Embedded[Allocated]

    def own_roots(self) -> Iterator[Root]:
        yield self.exception
        yield self.java_thread
        yield self.operand
        yield self.waits_on
        for index in range(self.lock_count):
            yield self.locks[index].holder


class World(Struct):
    lock: Embedded[Mutex]
    changed: Embedded[Condition]
    first: Thread
    thread_count: int
    running: int  # The threads that may touch the heap.
    held: int  # The threads that only a safepoint keeps from running.
    is_stopping: bool
    stopped_by: Thread  # Null for a collector's own thread.
    handshakes_owed: Embedded[Atomic]
    entering: Embedded[ThreadTable]  # By the monitor that each needs, its `operand`.
    waiting: Embedded[ThreadTable]  # By the monitor whose `notify` each needs.
    by_java_thread: Embedded[ThreadTable]
    threads_started: int
    times_contention: bool
    allocated_by_ended: int

    def threads(self) -> Iterator[Thread]:
        thread = self.first
        while not thread.is_null():
            yield thread
            thread = thread.next

    def thread_of(self, java_thread: ObjectRef) -> Thread:
        """Find the thread that runs this java.lang.Thread, or give null. The caller holds the lock."""
        return Thread.at(self.by_java_thread.earliest(java_thread))

    def note_java_thread(self, thread: Thread) -> None:
        """Let `thread_of` find this thread. The caller holds the lock."""
        self.by_java_thread.add(thread.by_java_thread, thread.address, thread.java_thread)

    def add(self, thread: Thread) -> None:
        thread.next, self.first = self.first, thread
        if not thread.next.is_null():
            thread.next.previous = thread
        self.thread_count += 1
        self.note_java_thread(thread)

    def remove(self, thread: Thread) -> None:
        if thread.previous.is_null():
            self.first = thread.next
        else:
            thread.previous.next = thread.next
        if not thread.next.is_null():
            thread.next.previous = thread.previous
        self.thread_count -= 1
        thread.by_java_thread.leave()


world = static(World)
main_thread = static(Thread)


def name_of(mutator: Mutator) -> str:
    return Thread.at(mutator.address).name.read()


@inline
def current_thread() -> Thread:
    return Thread.at(stack_pointer().align_down(STACK_BLOCK_BYTES).load_address())
