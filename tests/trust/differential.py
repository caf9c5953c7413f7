"""Runs generated programs on real Java and on minijvm, and shrinks one on which they disagree."""

import random
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import minijvm
from minijvm.gc.sizing import COLLECTORS
from trust.generator import generate, statements_in, text_of

SECONDS = 600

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
SWITCHES = ["-UseTLAB", "-ReduceInitialCardMarks", "-DoEscapeAnalysis"]


class Setup(NamedTuple):
    options: dict  # For `minijvm.run`.
    from_javac: bool

    @staticmethod
    def random(seed, gc):
        chance = random.Random(f"{seed} {gc}")
        verify, *words = chance.choice(BUILDS)
        words += [f"-Xmx{chance.choice([8, 12, 32])}m", f"-Xmn{chance.choice([32, 64, 256])}k"]
        words += [
            f"-XX:{name}={chance.choice(values)}" for name, values in FLAGS.items() if chance.random() < 0.6
        ]
        words += [
            "-XX:-G1UseAdaptiveIHOP",
            *(f"-XX:{switch}" for switch in SWITCHES if chance.random() < 0.12),
        ]
        options = {
            "gc": gc,
            "vm_options": words,
            "verify": verify,
            "stress": chance.choice([None, 101, 997] if verify else [None, 3, 17]),
            "deterministic": chance.random() < 0.4,
        }
        return Setup(options, chance.random() < 0.4)


def run_on_java(source, folder):
    """Leaves Main.java and its classes in the folder."""
    (folder / "Main.java").write_text(source, "utf-8")
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    for command in (
        ["javac", *(f"-J{word}" for word in quick_start), "-d", "classes", "Main.java"],
        ["java", *quick_start, "-cp", "classes", "Main"],
    ):
        child = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS)
        assert child.returncode == 0, f"the generator wrote a bad program:\n{child.stderr[:2000]}"
    return child.stdout


def disagreements(source, setups):
    """Each setup under which minijvm does not print what Java prints, with what it does instead."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = run_on_java(source, folder)
        for setup in setups:
            try:
                program = folder / ("classes" if setup.from_javac else "Main.java")
                result = minijvm.run(program, timeout=SECONDS, **setup.options)
            except (minijvm.Error, subprocess.TimeoutExpired) as error:
                yield setup, f"{type(error).__name__}: {error}"
                continue
            if (result.status, result.stdout, result.stderr) != (0, expected, ""):
                yield (
                    setup,
                    f"status {result.status}\n{result.stderr}{result.stdout}but Java prints\n{expected}",
                )


def check(seed, collectors=COLLECTORS):
    """The first disagreement, or None."""
    return next(disagreements(text_of(generate(seed)), [Setup.random(seed, gc) for gc in collectors]), None)


def shrink(program, still_fails):
    """Cut out runs of statements, long runs first, for as long as the rest fails. Returns its text."""
    cut, size = frozenset(), len(list(statements_in(program)))
    while size:
        left = _left_in(program, cut)
        while left:
            attempt = cut | {id(statement) for statement in left[-size:]}
            del left[-size:]
            if still_fails(text_of(program, attempt)):
                cut = attempt
        size //= 2
    return text_of(program, cut)


def _left_in(program, cut):
    gone = {
        id(inner) for outer in statements_in(program) if id(outer) in cut for inner in statements_in(outer)
    }
    return [statement for statement in statements_in(program) if id(statement) not in gone]
