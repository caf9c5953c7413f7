"""Finds the time in which a safepoint holds a Java thread, but no pause is running.

    the first thread stops      the pause begins      it ends      the last thread runs again
    |-------- a stall ----------|----- the pause -----|----------- a stall ------------------|

The runtime calls these methods with its lock held. A thread that stops the world for its own pause, and
waits for nobody, has no stall.
"""

from minijvm.gc.build import BUILD
from minijvm.gc.observe.pauses import Pause, history
from minijvm.gc.observe.stalls import StallCause, note_past_stall, stalls_are_recorded
from minijvm.lowlevel import Struct, noinline, static


class SafepointClock(Struct):
    is_running: bool  # Some thread is held, and somebody will read the stalls.
    has_waited: bool  # Some thread has had to wait for another.
    counted_until_ns: int
    stopped_at_ns: int  # When the last thread stopped.
    pauses_before: int  # The length of the history then.

    @noinline
    def start(self) -> None:
        """Note that a first thread is held."""
        if stalls_are_recorded():
            self.is_running, self.has_waited, self.counted_until_ns = True, False, history.uptime_ns()

    @noinline
    def stop(self) -> None:
        """Note that the last thread that was held runs again."""
        if self.is_running:
            self.count_until(history.uptime_ns())
            self.is_running = False

    def note_world_stopped(self) -> None:
        self.pauses_before = history.pauses.length
        if BUILD.record:
            self.stopped_at_ns = history.uptime_ns()

    @noinline
    def note_world_resumed(self) -> None:
        """Count the time before and between the pauses that have run since the world was stopped."""
        if not self.is_running:
            return
        for index in range(self.pauses_before, history.pauses.length):
            pause = Pause.at(history.pauses.entries[index])
            self.count_until(pause.start_ns)
            # A pause's length leaves out the verifier and the recorder, so with them its end is not known.
            is_watched = BUILD.verify or BUILD.record or BUILD.profile_allocations
            self.skip_until(history.uptime_ns() if is_watched else pause.start_ns + pause.duration_ns)
        if BUILD.record:  # The recorder also takes pictures outside pauses.
            self.count_until(self.stopped_at_ns)
            self.skip_until(history.uptime_ns())

    def count_until(self, time_ns: int) -> None:
        if self.has_waited and time_ns > self.counted_until_ns:
            note_past_stall(StallCause.SAFEPOINT, self.counted_until_ns, time_ns)
        self.skip_until(time_ns)

    def skip_until(self, time_ns: int) -> None:
        self.counted_until_ns = max(self.counted_until_ns, time_ns)


safepoint_clock = static(SafepointClock)
