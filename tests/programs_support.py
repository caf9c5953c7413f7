"""Runs whole programs. A new program costs about a second, and a new set of build options several."""

import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import minijvm

GENERATIONAL = ("serial", "parallel", "g1", "g1-jep522")
TEXTBOOK = ("semispace", "mark-sweep", "immix", "ref-count", "baker")  # Those that collect.
CONCURRENT = ("shenandoah", "shenandoah-generational", "zgc-single", "zgc")
COLLECTORS = (*GENERATIONAL, *TEXTBOOK, *CONCURRENT, "go", "v8")

# The flags that put a program's code into one tier, or move it up again and again.
TIERS = {"usual": "", "ahead": "-XX:-TieredCompilation", "changing": "-Xbatch -XX:CompileThreshold=50"}

SECONDS = 300  # Only so that a hang cannot stop the suite.


def run_source(source, args=(), *, name="Main", heap="32m", vm_options=(), **options):
    """Takes the options of `minijvm.run`. Keep to `verify=True` and the default flags, to share a runtime."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.mj")
        path.write_text(textwrap.dedent(source), "utf-8")
        return run_file(path, args, heap=heap, vm_options=vm_options, **options)


def run_file(path, args=(), *, heap="32m", vm_options=(), verify=True, **options):
    vm_options = [f"-Xmx{heap}", *vm_options]
    return minijvm.run(path, args, vm_options=vm_options, verify=verify, timeout=SECONDS, **options)


def header_of(program):
    """What lines like `// args: 1 2` say."""
    return dict(re.findall(r"(?m)^// (args|heap|options|exit): *(.*?) *$", program.read_text("utf-8")))


def run_as_header_says(path, header, **options):
    args, vm_options = header.get("args", "").split(), header.get("options", "").split()
    if (given := Path(path).with_suffix(".in")).exists():
        options["stdin"] = given.read_text("utf-8")
    return run_file(path, args, heap=header.get("heap", "32m"), vm_options=vm_options, **options)


def output_of(source, args=(), **options):
    """The standard output of a program that must succeed."""
    result = run_source(source, args, **options)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def command(*words, **options):
    """Runs the `minijvm` command. Takes the options of `subprocess.run`."""
    return subprocess.run(
        [sys.executable, "-m", "minijvm", *map(str, words)],
        **{"capture_output": True, "encoding": "utf-8", "timeout": SECONDS, "input": ""} | options,
    )


def line_of(source, marker):
    """The number of the one line that holds this text."""
    (number,) = (number for number, line in enumerate(source.split("\n"), 1) if marker in line)
    return number
