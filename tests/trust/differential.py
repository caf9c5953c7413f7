"""Runs packs of generated programs on real Java and on minijvm, and shrinks one on which they disagree."""

import random
import re
import subprocess
import tempfile
from contextlib import closing
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import minijvm
from minijvm.gc.interface.collectors import attributes_for
from minijvm.gc.interface.sizing import flags_for
from trust.generator import pack_of, statements_in, text_of
from trust.supervisor import Failure, Supervisor

SMALLEST_OBJECT_BYTES = 8

# Each needs its own runtime, so there are few. One goes without `--verify`, which hinders the optimiser.
BUILDS = [
    (True, "-XX:GCCardSizeInBytes=128", "-XX:G1HeapRegionSize=4k"),
    (False, "-XX:GCCardSizeInBytes=512", "-XX:G1HeapRegionSize=32k"),
    (True, "-XX:GCCardSizeInBytes=1024", "-XX:G1HeapRegionSize=16k", "-XX:+UseCondCardMark"),
]
FLAGS = {
    "MaxTenuringThreshold": [0, 1, 3, 15],
    "SurvivorRatio": [1, 8],
    "TLABSize": [64, 1000],
    "PretenureSizeThreshold": [32, 200],
    "ParallelGCThreads": [1, 3],
    "InitiatingHeapOccupancyPercent": [0, 0, 2],
    "G1HeapWastePercent": [0],
    "G1RSetUpdatingPauseTimePercent": [0],
    "G1UpdateBufferSize": [1, 4],
    "G1SATBBufferSize": [1, 4],
}
OWN_FLAGS = {
    "ShenandoahRegionSize": ["16k"],
    "ShenandoahImmediateThreshold": [70, 100],
    "ZPageSize": ["16k"],
    "ZTenuringThreshold": [-1, 0, 1],
}
# Where the code runs: all optimised ahead; or moving up so soon that most methods and loops do; or never.
TIERS = [
    ["-XX:-TieredCompilation"],
    ["-Xbatch", "-XX:CompileThreshold=2"],
    ["-XX:CompileThreshold=1"],
    ["-Xint"],
]
SWITCHES = ["-UseTLAB", "-ReduceInitialCardMarks", "-DoEscapeAnalysis"]


class Setup(NamedTuple):
    options: dict  # For `minijvm.run`.
    from_javac: bool
    litter: int  # Enough objects to cause a pause.

    @staticmethod
    def random(seed, gc, tiers=None):
        chance = random.Random(f"{seed} {gc}")
        verify, *words = chance.choice(BUILDS)
        young_kb = chance.choice([32, 64, 256])
        stress = chance.choice([None, 101, 997] if verify else [None, 3, 17])
        attributes = attributes_for(gc)
        if not attributes.has_generations or attributes.starts_own_pauses:  # It has no nursery to fill.
            stress = chance.choice([101, 997])
        words += [f"-Xmx{chance.choice([8, 12, 32])}m", f"-Xmn{young_kb}k"]
        words += [
            f"-XX:{name}={chance.choice(values)}" for name, values in FLAGS.items() if chance.random() < 0.6
        ]
        words += [
            "-XX:-G1UseAdaptiveIHOP",
            *(f"-XX:{switch}" for switch in SWITCHES if chance.random() < 0.12),
        ]
        own = flags_for(gc)
        words += [f"-XX:{name}={chance.choice(values)}" for name, values in OWN_FLAGS.items() if name in own]
        words += chance.choice(TIERS) if tiers is None else tiers
        options = {
            "gc": gc,
            "vm_options": words,
            "verify": verify,
            "stress": stress,
            "deterministic": chance.random() < 0.4,
        }
        litter = 3 * stress if stress else 2 * young_kb * 1024 // SMALLEST_OBJECT_BYTES
        return Setup(options, chance.random() < 0.4, litter)


def run_on_java(source, folder):
    """Leaves Main.java and its classes in the folder."""
    (folder / "Main.java").write_text(source, "utf-8")
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    for command in (
        ["javac", *(f"-J{word}" for word in quick_start), "-d", "classes", "Main.java"],
        ["java", *quick_start, "-cp", "classes", "Main"],
    ):
        child = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert child.returncode == 0, f"the generator wrote a bad program:\n{child.stderr[:2000]}"
    return child.stdout


def disagreements(source, setups):
    """Each setup under which minijvm does not print what Java prints, with what it does instead."""
    with tempfile.TemporaryDirectory() as name, closing(Supervisor()) as supervisor:
        folder = Path(name)
        expected = run_on_java(source, folder)
        for setup in setups:
            program = folder / ("classes" if setup.from_javac else "Main.java")
            options = setup.options | {"vm_options": [*setup.options["vm_options"], "-Xlog:gc,gc+phases"]}
            try:
                result = supervisor.call(partial(minijvm.run, program, [setup.litter], **options))
            except Failure as failure:
                yield setup, str(failure)
                continue
            printed = re.sub(r"\[\d.*\n", "", result.stdout)
            pairs = zip_longest(printed.splitlines(), expected.splitlines())
            wrong = [f"we print {ours}, and Java {its}\n" for ours, its in pairs if ours != its]
            if result.status or result.stderr or wrong:
                yield setup, f"status {result.status}\n{result.stderr}{''.join(wrong[:3])}"
            else:
                _check_for_pauses(result.stdout, setup)


def _check_for_pauses(output, setup):
    """The log shares the output, so a method's pauses come just before its checksum."""
    *pieces, _ = re.split(r"(P\d+\.m\d+) ", output)
    for before, method in zip(pieces[::2], pieces[1::2], strict=True):
        assert "Pause" in before, f"{method} ran without a collection, under {setup}"


def check(seeds, size, collectors):
    """The first disagreement, or None."""
    setups = [Setup.random(seeds[0], gc) for gc in collectors]
    return next(disagreements(text_of(_pack(seeds, size, seeds[0])), setups), None)


def _pack(seeds, size, first_seed):
    return pack_of(seeds, size, has_thread=random.Random(first_seed).random() < 0.3)


def shrink(seeds, size, still_fails):
    """The fewest programs of a pack that still fail, and the pack's text with the fewest statements."""
    first, still_fails = seeds[0], cache(still_fails)  # A cut within a cut changes no text.
    seeds = _fewest(seeds, lambda some: some and still_fails(text_of(_pack(some, size, first))))
    pack = _pack(seeds, size, first)
    every = [id(statement) for statement in statements_in(pack)]
    needed = _fewest(every, lambda some: still_fails(text_of(pack, without={*every} - {*some})))
    return seeds, text_of(pack, without={*every} - {*needed})


def _fewest(items, still_fails):
    """Cut out runs of items, long runs and late ones first, for as long as the rest fails."""
    items = list(items)
    for size in (1 << power for power in reversed(range(len(items).bit_length()))):
        for start in reversed(range(0, len(items), size)):
            if still_fails(rest := items[:start] + items[start + size :]):
                items = rest
    return items
