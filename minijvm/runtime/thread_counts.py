"""What is counted for each thread, so that `ThreadMXBean` can report it."""

from minijvm.gc.mutator import Mutator
from minijvm.lowlevel import Address, Struct
from minijvm.lowlevel.system import nanoseconds


class Allocated(Struct):
    """The bytes that a thread has allocated.

    Compiled code counts nothing: it only moves the top of its buffer. So the distance is added whenever
    the collector may be about to take that buffer away.
    """

    bytes: int
    counted_until: Address
    level: int  # It is 1 while only compiled code moves the top. Each `suspend` lowers it.

    def total(self, mutator: Mutator) -> int:
        return self.bytes + (mutator.top - self.counted_until if self.level == 1 else 0)

    def suspend(self, mutator: Mutator) -> None:
        self.bytes = self.total(mutator)
        self.level -= 1

    def resume(self, mutator: Mutator) -> None:
        self.counted_until = mutator.top
        self.level += 1


class Delays(Struct):
    """How often a thread has waited for one kind of reason, and for how long."""

    count: int
    is_delayed: bool
    ended_ns: int  # The length of those that have ended.
    began_at: int  # 0 unless one is being timed.

    def begin(self, is_timed: bool) -> None:
        self.count += 1
        self.is_delayed, self.began_at = True, nanoseconds() if is_timed else 0

    def end(self) -> None:
        self.is_delayed, self.ended_ns, self.began_at = False, self.total_ns(), 0

    def total_ns(self) -> int:
        return self.ended_ns + (nanoseconds() - self.began_at if self.began_at else 0)

    def restart_clock(self) -> None:
        self.ended_ns, self.began_at = 0, nanoseconds() if self.is_delayed else 0
