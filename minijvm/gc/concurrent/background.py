"""Work that runs beside the program, in slices so short that a pause can wait for one to end."""

from minijvm.gc.flags import flags
from minijvm.gc.observe.safepoint_stalls import safepoint_clock
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.lowlevel import Address, Embedded, Struct, noinline, static
from minijvm.lowlevel.system import Condition, Mutex, nanoseconds, start_thread

SLICE_BYTES = 32 << 10  # A slice covers about this much of the heap.


class Turnstile(Struct):
    """A lock that is granted in the order of asking."""

    mutex: Embedded[Mutex]
    changed: Embedded[Condition]
    tickets: int
    now_serving: int

    @noinline
    def enter(self) -> None:
        self.mutex.lock()
        ticket = self.tickets
        self.tickets += 1
        while self.now_serving != ticket:
            self.changed.wait(self.mutex)
        self.mutex.unlock()

    def enter_for_pause(self) -> None:
        """Enter once the world is stopped. If a slice must end first, that wait counts as a stall."""
        if self.now_serving != self.tickets:
            safepoint_clock.has_waited = True
        self.enter()

    @noinline
    def leave(self) -> None:
        self.mutex.lock()
        self.now_serving += 1
        self.mutex.unlock()
        self.changed.notify_all()


# A pause holds this, and so does each slice. So the collector's own data has one user at a time, and only the
# program runs beside it.
turnstile = static(Turnstile)


class BackgroundTask(Struct):
    """It has a thread of its own from the first time that it has work."""

    mutex: Embedded[Mutex]
    woken: Embedded[Condition]
    is_awake: bool
    has_thread: bool

    def has_work(self) -> bool:
        """Say whether there is work to do. Without the turnstile, the answer is only a hint."""
        raise NotImplementedError

    def work_a_slice(self, size: int) -> None:
        raise NotImplementedError

    def thread_start(self) -> Address:
        """Give the address of a function that calls `serve`, for the new thread to run."""
        raise NotImplementedError

    def nudge(self, allocated_bytes: int) -> None:
        """Wake the task's thread, as a mutator allocates.

        If there is no such thread, the mutator does some of the work itself.
        """
        if self.has_work() and (flags.Deterministic or not self.wake()):
            self.assist(allocated_bytes)

    @noinline
    def assist(self, size: int) -> bool:
        """Take a turn on a mutator's thread, which is a stall for its program. Say whether there was work."""
        began = nanoseconds()
        had_work = self.take_turn(size)
        note_stall(StallCause.ASSIST, began)
        return had_work

    @noinline
    def wake(self) -> bool:
        self.mutex.lock()
        self.is_awake = True
        self.has_thread = self.has_thread or start_thread(self.thread_start(), self.address)
        self.mutex.unlock()
        self.woken.notify_all()
        return self.has_thread

    @noinline
    def take_turn(self, size: int) -> bool:
        turnstile.enter()
        has_work = self.has_work()
        if has_work:
            self.work_a_slice(size)
        turnstile.leave()
        return has_work

    def serve(self) -> None:
        while True:
            self.mutex.lock()
            while not self.is_awake:
                self.woken.wait(self.mutex)
            self.is_awake = False
            self.mutex.unlock()
            while self.take_turn(SLICE_BYTES):
                pass
