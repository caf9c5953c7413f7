"""What Parallel's pauses cost: how long they take, and what share of the run's time that is."""

from minijvm.gc.flags import flags
from minijvm.gc.observe.pauses import Pause, PauseKind, history
from minijvm.gc.spaces.prediction import Average, work_of
from minijvm.lowlevel import Embedded, Struct, static

# Under `--deterministic`, time is worked out from bytes.
NOMINAL_PAUSE_NS = 10_000
NOMINAL_NS_PER_WORK = 1.0
NOMINAL_NS_PER_ALLOCATED_BYTE = 0.25


class Cost(Struct):
    """The figures of one kind of pause."""

    pause_ns: Embedded[Average]
    share: Embedded[Average]  # Of the time from the end of one such pause to the end of the next.
    ended_ns: int

    def add(self, pause_ns: int, now_ns: int) -> None:
        self.pause_ns.add(pause_ns)
        self.share.add(min(pause_ns / max(now_ns - self.ended_ns, 1), 1.0))
        self.ended_ns = now_ns


class Costs(Struct):
    young: Embedded[Cost]
    full: Embedded[Cost]
    now_ns: int
    used_after_last: int

    def measure(self, pause: Pause, used: int) -> None:
        """Add a pause whose work is done, and has left this many bytes in use."""
        is_full = pause.kind == PauseKind.FULL
        if flags.Deterministic:
            work = work_of(pause) + (used if is_full else 0)
            pause_ns = NOMINAL_PAUSE_NS + int(work * NOMINAL_NS_PER_WORK)
            allocated = max(pause.used_before - self.used_after_last, 0)
            self.now_ns += int(allocated * NOMINAL_NS_PER_ALLOCATED_BYTE) + pause_ns
        else:
            pause_ns = pause.duration_ns + history.uptime_ns() - pause.start_ns
            self.now_ns = history.working_ns()
        self.used_after_last = used
        (self.full if is_full else self.young).add(pause_ns, self.now_ns)

    def full_share(self) -> float:
        """Give the share of the full collections. It fades if none has been needed for a long time."""
        return min(
            self.full.share.mean, 2 * self.full.pause_ns.mean / max(self.now_ns - self.full.ended_ns, 1)
        )

    def share(self) -> float:
        return min(self.young.share.mean + self.full_share(), 1.0)


costs = static(Costs)
