"""Runs a collector's cycles: the concurrent steps on a thread of its own, and the pauses on the program's.

A cycle is a row of steps. A concurrent step is done in slices, by whoever holds the turnstile. When the next
step is a pause, the next thread that allocates runs it, because waking another thread takes longer than the
pause itself. If no thread comes soon, the collector's thread stops the world.

Under `--deterministic` there is no such thread, and the program does a slice each time that it allocates.
"""

from minijvm.gc.concurrent.background import SLICE_BYTES, Turnstile, turnstile
from minijvm.gc.concurrent.pacer import pacer
from minijvm.gc.concurrent.regions import region_bytes, regions
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.flags import MB, flags
from minijvm.gc.interface import vm
from minijvm.gc.interface.collector import Collector
from minijvm.gc.mutator import Mutator
from minijvm.gc.observe.pauses import history
from minijvm.lowlevel import Address, Embedded, fence_load_load, fence_store_store, noinline, safepoint
from minijvm.lowlevel.system import Mutex, TimedCondition, nanoseconds, start_thread
from minijvm.platform.libc import sched_yield, usleep

PATIENCE_NS = 500_000  # How long the collector's thread waits for the program to run a pause.
TICK_NS = 10_000_000  # How often it looks at the timers, while it rests.
UNCOMMIT_BYTES = 4 * MB  # The most that goes back to the system in a tick, since a pause would wait for it.
NEVER = -1


class Driver(Collector):
    trigger: Trigger  # Why a cycle should start, if one should.
    request: Trigger  # A thread waits for a cycle of this kind. It is cleared when that has ended.
    requester: Embedded[Turnstile]  # That thread holds this. It is fair, so that none can starve the others.

    has_thread: bool
    mutex: Embedded[Mutex]
    woken: Embedded[TimedCondition]

    # What a collector supplies.

    def is_idle(self) -> bool:
        """Say whether no cycle is under way, or waits to start."""
        raise NotImplementedError

    def is_pause_due(self) -> bool:
        raise NotImplementedError

    def run_pause(self) -> None:
        """Run the pause that is due. The world is stopped."""
        raise NotImplementedError

    def work_a_slice(self, size: int) -> None:
        """Start the cycle that is wanted, or do about this many bytes of a concurrent step."""
        raise NotImplementedError

    def thread_start(self) -> Address:
        """Give the address of a function that calls `serve`."""
        raise NotImplementedError

    def timer(self) -> Trigger:
        """Say whether so much time has passed that a cycle should start."""
        raise NotImplementedError

    def uncommit_delay_ns(self) -> int:
        """Say how long a region stays free before its memory goes back to the system, or give NEVER."""
        raise NotImplementedError

    # Pauses and slices.

    @safepoint
    def stop(self, mutator: Mutator) -> None:
        vm.stop_the_world(mutator)
        turnstile.enter_for_pause()

    def resume(self) -> None:
        turnstile.leave()
        vm.resume_the_world()

    @safepoint
    @noinline
    def run_pause_if_due(self, mutator: Mutator) -> None:
        if self.is_pause_due():
            self.stop(mutator)
            if self.is_pause_due():  # Another thread may have run it meanwhile.
                self.run_pause()
            self.resume()

    @noinline
    def take_turn(self, size: int) -> None:
        turnstile.enter()
        if not self.is_idle() and not self.is_pause_due():
            self.work_a_slice(size)
        turnstile.leave()

    # The collector's thread.

    def start_serving(self) -> None:
        self.woken.initialise()
        self.has_thread = not flags.Deterministic and start_thread(self.thread_start(), self.address)

    @safepoint
    def serve(self) -> None:
        while True:
            if self.is_pause_due() or not vm.handshake_is_over():
                self.wait_for_program()
            elif self.is_idle():
                self.rest()
            else:
                regions.touch_marks()
                self.take_turn(SLICE_BYTES)

    @safepoint
    def wait_for_program(self) -> None:
        """Give the program's threads time to run the pause, or to answer the handshake."""
        deadline = nanoseconds() + PATIENCE_NS
        while nanoseconds() < deadline:
            if not self.is_pause_due() and vm.handshake_is_over():
                return
            sched_yield()
        if self.is_pause_due():
            self.run_pause_if_due(Mutator.null())
        else:
            usleep(PATIENCE_NS // 1000)

    def rest(self) -> None:
        """Sleep for a tick, or until a cycle is wanted. Then see to what the passing of time asks for."""
        self.mutex.lock()
        if self.is_idle():
            self.woken.wait_until(self.mutex, nanoseconds() + TICK_NS)
        self.mutex.unlock()
        timer = self.timer()
        # If young cycles are wanted more often than once a tick, they must not put off a whole one for ever.
        if timer == Trigger.TIMER or (timer == Trigger.YOUNG_TIMER and self.is_idle()):
            self.ask_for_cycle(timer)
        if self.is_idle() and self.uncommit_delay_ns() != NEVER:
            self.uncommit()

    def uncommit(self) -> None:
        """Give the system the memory of some regions that have long been free."""
        turnstile.enter()  # A full collection moves objects into regions that still count as free.
        regions.mutex.lock()
        kept_bytes = max(regions.committed * region_bytes() - UNCOMMIT_BYTES, flags.InitialHeapSize)
        regions.uncommit(kept_bytes, nanoseconds() - self.uncommit_delay_ns())
        regions.mutex.unlock()
        turnstile.leave()

    def wake(self) -> None:
        self.mutex.lock()  # So that the thread is not just about to rest.
        self.mutex.unlock()
        self.woken.notify_all()

    # What the program's threads do.

    @noinline
    def ask_for_cycle(self, trigger: Trigger) -> None:
        if not pacer.is_on:
            pacer.begin()
        self.trigger = trigger
        self.wake()

    @safepoint
    @noinline
    def wait_a_moment(self, mutator: Mutator, began: int) -> None:
        """Let the cycle get a little further. A thread that has waited long looks less often."""
        if self.is_pause_due():
            self.run_pause_if_due(mutator)
            return
        vm.begin_blocking(mutator)
        if self.has_thread:
            usleep(min((nanoseconds() - began) // 32_000, 1000))
        else:
            self.take_turn(SLICE_BYTES)
        vm.end_blocking(mutator)

    @safepoint
    def become_requester(self, mutator: Mutator) -> None:
        vm.begin_blocking(mutator)
        self.requester.enter()
        vm.end_blocking(mutator)

    def post_request(self, request: Trigger) -> None:
        """Ask for a cycle that starts after this moment. The caller is the requester."""
        self.request = request
        self.wake()

    def end_request(self) -> None:
        """Tell the requester that its cycle has ended."""
        fence_store_store()  # Or it could go on before it can see what the cycle has freed.
        self.request = Trigger.NONE

    def has_request_ended(self) -> bool:
        has_ended = self.request == Trigger.NONE
        fence_load_load()  # Pairs with the fence in `end_request`.
        return has_ended

    @safepoint
    def await_request(self, mutator: Mutator) -> None:
        began = nanoseconds()
        while not self.has_request_ended():
            self.wait_a_moment(mutator, began)

    @safepoint
    def run_whole_cycle(self, mutator: Mutator, request: Trigger) -> None:
        self.become_requester(mutator)
        self.await_request(mutator)  # A thread that stalled may have left one behind.
        self.post_request(request)
        self.await_request(mutator)
        self.requester.leave()

    @safepoint
    @noinline
    def run_through_next_pause(self, mutator: Mutator, trigger: Trigger) -> None:
        """Wait until the cycle has had its next pause, or has ended. If none is under way, start one."""
        began, pauses = nanoseconds(), history.count
        if self.is_idle():
            self.ask_for_cycle(trigger)
        while history.count == pauses and not self.is_idle():
            self.wait_a_moment(mutator, began)

    @safepoint
    def run_until_idle(self, mutator: Mutator) -> None:
        began, cycles = nanoseconds(), history.ids_taken
        while not self.is_idle() and history.ids_taken <= cycles + 64:  # Other threads may keep it busy.
            self.wait_a_moment(mutator, began)
