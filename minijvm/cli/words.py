"""The options of a run, and how a command line that mixes ours, HotSpot's and the program's is taken apart.

Importing click takes a third of a cached run's time, so a well-formed `minijvm run` does without it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from minijvm.gc.interface.collectors import COLLECTORS, DEFAULT_COLLECTOR
from minijvm.tools.errors import UsageError, did_you_mean
from minijvm.tools.options.resolving import Options
from minijvm.tools.options.vm_options import is_vm_option


class Option(NamedTuple):
    value: str | None  # What the help calls its value. N is a count, and None makes a switch.
    help: str


RUN_OPTIONS = {
    "--gc": Option(
        "NAME|FILE.py",
        f"The collector: {', '.join(COLLECTORS)}, or your own; {DEFAULT_COLLECTOR} by default.",
    ),
    "--vm-options": Option("WORD", ""),  # Stands for each of HotSpot's options.
    "--class-path": Option("PATH", f"Or -cp: folders of classes, and jars, separated by '{os.pathsep}'."),
    "--main": Option("CLASS", "The class to start. Of a folder, only what it needs is compiled."),
    "--encoding": Option("NAME", "The encoding of the sources; UTF-8 by default."),
    "--verify": Option(None, "Check the heap around every pause, and the collector's assertions."),
    "--drop-barrier": Option(
        "post|pre|store|load[@LINE]", "Leave a barrier out, everywhere or on one line; and verify."
    ),
    "--barrier": Option("FILE.py", "Use the barrier in this file."),
    "--count-barriers": Option(None, "Count the step at which each barrier ends."),
    "--profile-allocations": Option(None, "Count what each line allocates, and how much of that survives."),
    "--explain-heap": Option(
        None, "Say what fills the heap and what keeps it alive, when it is full or at exit."
    ),
    "--stress": Option("N", "Also collect at every Nth allocation."),
    "--deterministic": Option(None, "Make the same collections on every run."),
    "--max-gcs": Option("N", "End the run after N collections."),
    "--stats": Option("FILE", "Write a record of every pause, as JSON."),
    "--no-tables": Option(None, "Print no counts, profile or explanation; they are still in --stats."),
    "--quiet": Option(None, "Show no progress."),
}
_JAVA_SPELLINGS = {"-cp": "--class-path", "-classpath": "--class-path", "-encoding": "--encoding"}
_DASHES = tuple("\u2010\u2011\u2012\u2013\u2014\u2015\u2212")  # What slides and PDFs make of a hyphen.


def field_of(name: str) -> str:
    return name.removeprefix("--").replace("-", "_")


def is_repeatable(name: str) -> bool:
    return isinstance(Options._field_defaults[field_of(name)], tuple)


def split(words: Sequence[str], takes_value: Mapping[str, bool]) -> tuple[list[list[str]], list[str]]:
    """Split a command line into its options, each with its value if it has one, and the other words.

    Options end at `--`.
    """
    options: list[list[str]] = []
    others: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, has_value, value = _JAVA_SPELLINGS.get(word, word).partition("=")
        if word == "--":
            others += remaining
        elif name in takes_value:
            values = [value] if has_value else [next(remaining, None)] if takes_value[name] else []
            if None in values or len(values) != takes_value[name]:
                raise UsageError(f"{name} {'needs a' if takes_value[name] else 'takes no'} value")
            options.append([name, *map(str, values)])
        elif is_vm_option(word) and "--vm-options" in takes_value:
            options.append(["--vm-options", word])
        elif word.startswith(_DASHES) and re.match(".-?[A-Za-z]", word):
            raise UsageError(f"{word}: this starts with a typographic dash; type - or -- in its place")
        elif not word.startswith("-") or re.match(r"-(\.?[0-9]|$)", word):  # A negative number is no option.
            others.append(word)
        elif word != "-jar":  # A jar is a program like any other.
            takes_args = others and takes_value.keys() & {"--stats", "--heap"}
            otherwise = "; to pass it to the program, put -- before it" if takes_args else ""
            known = takes_value.keys() - {"--vm-options"}
            if "--vm-options" in takes_value and re.match("-x(x:|log|m[sxn]|ss)", word):
                name, known = word, {re.sub("^-x+", lambda found: found[0].upper(), word)}
            advice = did_you_mean(name, known, otherwise, cutoff=0.7)
            raise UsageError(f"{word}: there is no such option{advice}")
    return options, others


def plain_run(words: Sequence[str]) -> tuple[str, tuple[str, ...], Options] | None:
    """Read a well-formed `minijvm run` into its program, arguments and options.

    Give None if click has to help or to complain.
    """
    if words[:1] != ["run"] or "-Xlog:help" in words:
        return None
    try:
        options, others = split(words[1:], {name: bool(option.value) for name, option in RUN_OPTIONS.items()})
    except UsageError:
        return None
    given: dict[str, Any] = {}
    for name, *values in options:
        field = field_of(name)
        if is_repeatable(name):
            given[field] = (*given.get(field, ()), *values)
        elif RUN_OPTIONS[name].value != "N":
            given[field] = values[0] if values else True
        elif re.fullmatch("[1-9][0-9]{0,17}", values[0]):
            given[field] = int(values[0])
        else:
            return None
    return (others[0], tuple(others[1:]), Options(**given)) if others else None
