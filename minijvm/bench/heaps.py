"""Works out a heap that is a multiple of a program's live set.

The same objects take different room in the two VMs, and more with 64-bit slots. A multiple of each VM's own
live set would give them different heaps. So both are measured, and both VMs get a multiple of the larger.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from minijvm.bench import readings
from minijvm.bench.experiments import HeapRule, Outcome
from minijvm.bench.jdk import Jdk
from minijvm.bench.namesakes import NAMESAKES
from minijvm.bench.results import Heap
from minijvm.bench.runner import Job
from minijvm.gc.flags import MB

_HEAP_STEP = 4 * MB  # Each VM rounds a heap up to whole regions or pages, so we start from a round size.
_NO_DEAD_WOOD = ("-XX:MarkSweepDeadRatio=0",)  # Otherwise HotSpot may leave garbage in place, and count it.


def probes(rule: HeapRule, gc: str, java: Jdk | None) -> list[Job]:
    """Give the jobs that measure a live set: ours, and then HotSpot's if there is one.

    They use Serial, whose full collection leaves no gaps, with slots as wide as those of `gc`.
    """
    width = ["-XX:-UseCompressedOops"] * NAMESAKES[gc].has_wide_slots
    ours = Job(rule.probe._replace(flags=(*rule.probe.flags, *width)), "serial")
    return [ours, ours.on_hotspot(java, _NO_DEAD_WOOD)] if java else [ours]


def choose(row: str, rule: HeapRule, gc: str, java: Jdk | None, outcome_of: Callable[[Job], Outcome]) -> Heap:
    """Give a row's heap under one collector, from the outcomes of its probes."""
    ours, *theirs = (readings.live_bytes(outcome_of(job)) for job in probes(rule, gc, java))
    heap_bytes = math.ceil(rule.times_live * max([ours, *theirs]) / _HEAP_STEP) * _HEAP_STEP
    return Heap(row, gc, ours, theirs[0] if theirs else None, heap_bytes)


def in_heap(job: Job, heap: Heap) -> Job:
    """Give the job with a heap of this fixed size."""
    sizes = (f"-X{flag}{heap.heap_bytes // MB}m" for flag in ("ms", "mx"))
    return job._replace(trial=job.trial._replace(flags=(*job.trial.flags, *sizes)))
