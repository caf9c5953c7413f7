"""Two mutators, tiny buffers and the verifier, under each collector with seeded flags.

For the long soak: `python soak/test_soak.py MINUTES [COLLECTOR]...`, in the `tests` folder. Each collector
spends half of its time on such runs, and half on one long run whose memory must not grow.
"""

import collections
import itertools
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from programs_support import CONCURRENT, GENERATIONAL

import minijvm

HANG_SECONDS = 300
PROGRAM = Path(__file__).with_name("Soak.mj")
MOST_GROWTH_KB = 1024


def flags_for(gc, seed):
    pick = random.Random(seed).choice
    flags = [f"-Xmx{pick([10, 12, 16])}m", f"-XX:TLABSize={pick([256, 2048])}"]
    flags += [f"-XX:MaxTenuringThreshold={pick([0, 1, 3, 15])}", f"-XX:ParallelGCThreads={pick([1, 2, 3])}"]
    if gc in CONCURRENT:
        no_pacing = "-XX:ZPacingMaxDelay=0" if gc.startswith("zgc") else "-XX:-ShenandoahPacing"
        moves_all = pick([[], ["-XX:+StressRelocation"], ["-XX:StressInterval=5000"]])
        return [*flags, "-Xms4m", *moves_all, *pick([[], [no_pacing]])]
    if not gc.startswith("g1"):
        return [*flags, f"-Xmn{pick([512, 2048])}k"]
    return [
        *flags,
        "-XX:G1HeapRegionSize=128k",
        "-XX:-G1UseAdaptiveIHOP",
        f"-XX:InitiatingHeapOccupancyPercent={pick([0, 25, 45])}",
        f"-XX:G1UpdateBufferSize={pick([1, 2, 16])}",
        f"-XX:G1SATBBufferSize={pick([1, 2, 16])}",
        f"-XX:G1RSetUpdatingPauseTimePercent={pick([0, 0, 10])}",
        *pick([[], ["-Xmn512k"], ["-Xmn2m"]]),
    ]


def soak(gc, seed, steps):
    flags = flags_for(gc, seed)
    result = minijvm.run(PROGRAM, [seed, steps], gc=gc, vm_options=flags, verify=True, timeout=HANG_SECONDS)
    assert (result.status, result.stdout) == (0, "intact\n"), f"{gc} {seed} {flags}\n{result.stderr}"
    return result.pauses


def peak_memory_through_one_run(gc, seconds):
    """Gives the most KB that were resident in each second of a run."""
    words = ["run", PROGRAM, "--gc", gc, "-Xms16m", "-Xmx16m", "--", 0, 400_000, seconds]
    command, peaks = [sys.executable, "-m", "minijvm", *map(str, words)], []
    subprocess.run([*command[:-1], "0"], check=True, capture_output=True)  # So the next need not compile.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        for _ in range(seconds):
            time.sleep(1)
            peaks += map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text()))
        assert run.communicate(timeout=HANG_SECONDS)[0] == "intact\n"
    return peaks


@pytest.mark.parametrize(
    "gc",
    ["parallel", "g1", "g1-jep522", *(pytest.param(name, marks=pytest.mark.long) for name in CONCURRENT)],
)
def test_two_mutators_lose_nothing(gc):
    assert len(soak(gc, seed=1, steps=100_000)) > 5


if __name__ == "__main__":
    collectors = sys.argv[2:] or [*GENERATIONAL, *CONCURRENT]
    seconds = int(30 * float(sys.argv[1]) / len(collectors))
    for gc in collectors:
        end, pauses = time.monotonic() + seconds, collections.Counter()
        for seed in itertools.count():
            pauses.update(pause.kind for pause in soak(gc, seed, steps=400_000))
            if time.monotonic() > end:
                break
        print(f"{gc}: {seed + 1} runs with no fault; pauses: {dict(pauses)}", flush=True)
        peaks = peak_memory_through_one_run(gc, seconds)
        early, late = peaks[len(peaks) // 4], peaks[-1]
        print(
            f"{gc}: {early} KB resident after a quarter of {seconds} s, and {late} KB at the end", flush=True
        )
        assert late - early < MOST_GROWTH_KB
