"""The figures that can be read off a run. Where both VMs have one, the same code reads both."""

from __future__ import annotations

import re
from functools import partial
from statistics import fmean, median

from minijvm.bench.experiments import Failure, Outcome, Reading
from minijvm.gc.flags import MB

_PAUSE = re.compile(r"GC\(\d+\) Pause (Young|Full) (.*) (\d+)[.,](\d+)ms$", re.MULTILINE)
_OPERATION = re.compile(r"^(\S+) (\d+\.?\d*) (\S+)$", re.MULTILINE)  # Its name, nanoseconds and checksum.


def seconds(outcome: Outcome) -> float:
    return outcome.seconds


def seconds_with_progress(outcome: Outcome) -> float:
    if not outcome.stderr.strip():
        raise Failure("it showed no progress")
    return outcome.seconds


def seconds_to_print(words: str) -> Reading:
    """Make a reading of a run's time, for a long output that must hold these words."""

    def read(outcome: Outcome) -> float:
        if words not in outcome.stdout:
            raise Failure(f"its output does not mention {words}")
        return outcome.seconds

    return read


def peak_megabytes(outcome: Outcome) -> float:
    return outcome.peak_bytes / MB


def young_pause_ms(outcome: Outcome) -> float:
    """Give the mean young pause after the two calls of System.gc().

    Earlier pauses only fill the old generation.
    """
    _, young = _pauses(outcome.gc_log)
    if not young:
        raise Failure("there was no young pause after the two calls of System.gc()")
    return fmean(young)


def full_pause_ms(outcome: Outcome) -> float:
    """Give the mean pause of the two calls of System.gc()."""
    explicit, _ = _pauses(outcome.gc_log)
    return fmean(explicit)


def best_store_ns(outcome: Outcome) -> float:
    """Give a store's time in the best repetition, so that HotSpot's warm-up does not count against it."""
    return min(_access_ns(outcome.stderr, "stores"))


def best_load_ns(outcome: Outcome) -> float:
    """Give a load's time in the best repetition."""
    return min(_access_ns(outcome.stderr, "loads"))


def median_store_ns(outcome: Outcome) -> float:
    """Give a store's time in the median repetition.

    With two threads, the best would be the one in which they happened not to overlap.
    """
    return median(_access_ns(outcome.stderr, "stores"))


def printed_ms(label: str) -> Reading:
    """Make a reading of a time that a service prints, such as that of "worst: 1200 ns"."""
    return lambda outcome: _printed(outcome, label, "ns") / 1e6


def operations(model: Outcome) -> dict[str, Reading]:
    """Make a reading of each operation that a run timed. Other runs must give it the same checksum."""
    found = _OPERATION.findall(model.stdout)
    return {name: partial(operation_ns, name=name, checksum=checksum) for name, _, checksum in found}


def operation_ns(outcome: Outcome, name: str | None = None, checksum: str | None = None) -> float:
    """Give the time of the operation with this name, or of the first."""
    for found, ns, found_checksum in _OPERATION.findall(outcome.stdout):
        if name in (found, None):
            if checksum not in (found_checksum, None):
                raise Failure(f"its checksum is {found_checksum}, not {checksum}")
            return float(ns)
    raise Failure(f"it printed no time for {name or 'any operation'}")


def live_bytes(outcome: Outcome) -> int:
    return _printed(outcome, "live", "bytes")


def longest_pause_ms(outcome: Outcome) -> float:
    return max(_recorded_ms(outcome, "pauses"), default=0.0)


def mean_pause_ms(outcome: Outcome) -> float:
    return fmean(_recorded_ms(outcome, "pauses") or [0.0])


def stalled_ms(outcome: Outcome) -> float:
    """Give the sum of all threads' stalls, of every cause."""
    return sum(_recorded_ms(outcome, "stalls"), 0.0)


def _printed(outcome: Outcome, label: str, unit: str) -> int:
    found = re.search(rf"(?m)^{re.escape(label)}: (\d+) {unit}$", outcome.stderr)
    if found is None:
        raise Failure(f"it printed no line '{label}: N {unit}'")
    return int(found[1])


def _recorded_ms(outcome: Outcome, kind: str) -> list[float]:
    if kind not in outcome.stats:
        raise Failure(f"it left no record of its {kind}")
    return [each["ms"] for each in outcome.stats[kind]]


def _pauses(log: str) -> tuple[list[float], list[float]]:
    """Read the times of the first two explicit full collections, and of the young pauses after them."""
    explicit: list[float] = []
    young: list[float] = []
    for kind, details, whole, fraction in _PAUSE.findall(log):
        ms = float(f"{whole}.{fraction}")
        if len(explicit) < 2 and kind == "Full" and "(System.gc())" in details:
            explicit.append(ms)
        elif len(explicit) == 2 and kind == "Young":
            young.append(ms)
    if len(explicit) < 2:
        raise Failure("the log does not show two calls of System.gc()")
    return explicit, young


def _access_ns(stderr: str, accesses: str) -> list[float]:
    lines = re.findall(rf"(?m)^(\d+) ns for ([1-9]\d*) {accesses}$", stderr)
    found = [int(ns) / int(count) for ns, count in lines]
    if not found:
        raise Failure("it printed no times")
    return found
