"""The gang of threads that share the tracing of a pause.

The thread that needed the pause leads. It starts alone, and wakes the helpers only once the work has proved
to be large. Each worker's grey stack is private, so it needs no atomic operation; as in Endo, Taura and
Yonezawa's collector, the worker moves the older half to a *surplus* that the others can steal.
"""

from collections.abc import Iterator
from typing import Self

from minijvm.gc.flags import flags
from minijvm.gc.heap import reserve
from minijvm.gc.stack import SharedWorkList
from minijvm.gc.trace.tracing import Tracer
from minijvm.lowlevel import Address, Atomic, Embedded, Order, Struct, address_of, static
from minijvm.lowlevel.system import Condition, Mutex, call_function, start_thread
from minijvm.platform.libc import sched_yield

CACHE_LINE_PAIR = 128
SPINS_BEFORE_YIELDING = 20_000
SLICE_SLOTS = 1024  # What a worker visits between two offers of its surplus.
SLOTS_WORTH_HELP = 16 * SLICE_SLOTS  # Waking a thread takes about as long as this much work.


def keep_trying() -> Iterator[int]:
    """Count the attempts of a wait, and give up the processor only after many.

    Most waits are short, and on a busy machine a yield gives up a whole time slice.
    """
    attempts = 0
    while True:
        yield attempts
        attempts += 1
        if attempts > SPINS_BEFORE_YIELDING:
            sched_yield()


class Gang(Struct):
    members: Address
    member_bytes: int
    size: int  # How many take part in this pause: one, until the leader calls the others.
    threads: int

    mutex: Embedded[Mutex]
    called: Embedded[Condition]
    calls: int
    task: Address  # The function that each helper calls, with its own member.
    is_open: bool
    present: Embedded[Atomic]  # Helpers that have answered this call and not yet left.
    busy: Embedded[Atomic]  # Workers that may have grey slots. The tracing is over when none has.

    def initialise(self, member_bytes: int) -> None:
        self.member_bytes = (member_bytes // CACHE_LINE_PAIR + 1) * CACHE_LINE_PAIR
        self.members = reserve(self.member_bytes * flags.ParallelGCThreads)
        self.size = self.threads = 1

    def member(self, index: int) -> Address:
        """Give a worker's memory, which each task reads as its own subclass of Worker. The leader is 0."""
        return self.members + index * self.member_bytes

    def all_helpers(self) -> Iterator[Address]:
        for index in range(1, flags.ParallelGCThreads):
            yield self.member(index)

    def begin_alone(self) -> None:
        self.size = 1
        self.busy.store(1, Order.RELAXED)

    def can_grow(self) -> bool:
        return self.size < flags.ParallelGCThreads

    def call_helpers(self, task: Address) -> None:
        self.mutex.lock()
        self.size, self.task, self.is_open = flags.ParallelGCThreads, task, True
        self.calls += 1
        self.mutex.unlock()
        self.called.notify_all()
        while self.threads < self.size and start_thread(address_of(run_helper), self.member(self.threads)):
            self.threads += 1

    def dismiss_helpers(self) -> None:
        """Wait until the helpers have left, and see their stores. One that still sleeps is not waited for."""
        self.mutex.lock()
        self.is_open = False
        self.mutex.unlock()
        for _ in keep_trying():
            if self.present.load(Order.ACQUIRE) == 0:
                return

    def serve(self, member: Address) -> None:
        """Run a helper for ever: one turn of the loop for each pause that it joins."""
        answered = 0
        while True:
            self.mutex.lock()
            while not self.is_open or self.calls == answered:
                self.called.wait(self.mutex)
            answered = self.calls
            self.present.fetch_and_add(1, Order.RELAXED)
            self.busy.fetch_and_add(1, Order.RELAXED)
            self.mutex.unlock()
            call_function(self.task, member)
            self.present.fetch_and_add(-1, Order.RELEASE)  # Or the leader could miss our last stores.


gang = static(Gang)


def run_helper(member: Address) -> None:
    gang.serve(member)


class Worker(Tracer):
    surplus: Embedded[SharedWorkList[Address]]
    # For `parallel_marking.py`. A field that its markers added would overlay one of the evacuator's.
    held_block: int
    held_marks: int

    def colleagues(self) -> Iterator[Self]:
        """Give all the workers of this pause, this one among them."""
        for index in range(gang.size):
            yield self.at(gang.member(index))

    def offer_surplus(self) -> None:
        """Offer the older half of the grey slots. They lie nearest the roots, and lead to the most work."""
        if self.surplus.is_empty() and self.grey.length > 1:
            self.surplus.mutex.lock()
            self.grey.move_oldest_to(self.surplus, self.grey.length // 2)
            self.surplus.mutex.unlock()

    def steal(self) -> bool:
        for victim in self.colleagues():
            if not victim.surplus.is_empty():
                victim.surplus.mutex.lock()
                victim.surplus.move_oldest_to(self.grey, (victim.surplus.length + 1) // 2)
                victim.surplus.mutex.unlock()
                if not self.grey.is_empty():
                    return True
        return False

    def sees_surplus(self) -> bool:
        length = 0
        for victim in self.colleagues():
            length += victim.surplus.length
        return length > 0

    def find_work(self) -> bool:
        """Steal some work, or say False once every worker has run out.

        A worker counts as busy while it has a surplus, or steals. The count orders nothing: a worker that
        leaves too soon only helps less, and `dismiss_helpers` waits for the others.
        """
        while not self.steal():
            gang.busy.fetch_and_add(-1, Order.RELAXED)
            for _ in keep_trying():
                if gang.busy.load(Order.RELAXED) == 0:
                    return False
                if self.sees_surplus():
                    break
            gang.busy.fetch_and_add(1, Order.RELAXED)
        return True
