"""Usage: stopwatch.py REPORT TIMEOUT COMMAND...

It writes the exit status, the seconds, the peak bytes, and the user's and the system's CPU seconds to REPORT.

Linux starts a child's peak memory at its parent's. This process is smaller than any VM, so it can be the
parent where a notebook cannot.
"""

import os
import signal
import sys
import time


def main(report: str, timeout: str, *command: str) -> None:
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    for reason in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
        signal.signal(reason, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, float(timeout))
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    with open(report, "w") as file:
        cpu_seconds = usage.ru_utime, usage.ru_stime
        print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024, *cpu_seconds, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
