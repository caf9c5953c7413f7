"""`-Xlog:safepoint`: how long the threads took to stop, and how long they then stood still.

A pause's own line leaves out the first of these, which a thread that does not poll can make long.
The runtime calls these methods with its lock held.
"""

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.pauses import Pause, history
from minijvm.lowlevel import Address, Struct, noinline, per_build, static
from minijvm.platform.libc import strstr

USUAL_OPERATIONS = {"System.gc()": "Collect", "": "CollectForAllocation"}
WORDS = per_build(lambda: tuple(CHOSEN.attributes.operations or USUAL_OPERATIONS))
NAMES = per_build(lambda: tuple((CHOSEN.attributes.operations or USUAL_OPERATIONS).values()))


class SafepointLog(Struct):
    operation: str  # Whoever has stopped the world may set this. Otherwise the last pause gives the name.
    pauses_before: int
    runnable: int
    threads: int
    began_ns: int
    reached_ns: int
    leaving_ns: int
    last_ended_ns: int

    def note_request(self, runnable: int, threads: int) -> None:
        self.operation, self.pauses_before = "", history.count
        self.runnable, self.threads, self.began_ns = runnable, threads, now()

    def note_world_stopped(self) -> None:
        self.reached_ns = now()

    def note_leaving(self) -> None:
        self.leaving_ns = now()

    @noinline
    def write_line(self) -> None:
        if not is_logged(Tags.SAFEPOINT):
            return
        ended_ns = now()
        name = self.operation
        if Address.of_text(name).load_u8() == 0:
            name = self.name_of_operation()
        text = (
            f'Safepoint "{name}", Time since last: {self.began_ns - self.last_ended_ns} ns,'
            f" Reaching safepoint: {self.reached_ns - self.began_ns} ns,"
            f" At safepoint: {self.leaving_ns - self.reached_ns} ns,"
            f" Leaving safepoint: {ended_ns - self.leaving_ns} ns, Total: {ended_ns - self.began_ns} ns,"
            f" Threads: {self.runnable} runnable, {self.threads} total"
        )
        log(Tags.SAFEPOINT, Level.INFO, text)
        self.last_ended_ns = ended_ns

    def name_of_operation(self) -> str:
        if history.count == self.pauses_before:  # Another thread had done the work already.
            return "None"
        pause = Pause.at(history.pauses.peek())
        heading = f"{pause.title} ({pause.cause})"
        for index in range(len(WORDS)):
            if not strstr(heading, WORDS[index]).is_null():
                return NAMES[index]
        return pause.title


safepoint_log = static(SafepointLog)


def now() -> int:
    """Read the clock, but only for a run that logs its safepoints."""
    return history.working_ns() if is_logged(Tags.SAFEPOINT) else 0
