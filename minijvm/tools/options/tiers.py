"""What HotSpot's flags for its compilers come to: when code moves up from the baseline, if ever."""

from __future__ import annotations

from typing import NamedTuple

from minijvm.jit.settings import Ahead
from minijvm.runtime.points import NEVER
from minijvm.tools.options.vm_options import VmOptions

TURNS_PER_CALL = 5  # A loop trips after this many times as many turns.
OPTIMISING_LEVEL = 4


class Tiering(NamedTuple):
    calls_to_trip: int
    turns_to_trip: int
    optimises: bool  # While the program runs.
    waits: bool  # A thread waits for the code that it asks for, so each run moves up at the same places.
    is_eager: bool  # The first trip is reason enough to compile, and no code comes from an earlier run.
    prints: bool


def tiering(vm: VmOptions, must_repeat: bool) -> Tiering:
    """Read the flags. `must_repeat` says that timing and the cache must make no difference to the run."""
    level = vm.number("TieredStopAtLevel")
    calls = vm.number("CompileThreshold") if level else NEVER
    turns = min(calls * TURNS_PER_CALL, NEVER) if vm.is_on("UseOnStackReplacement") else NEVER
    waits, prints = must_repeat or not vm.is_on("BackgroundCompilation"), vm.is_on("PrintCompilation")
    is_eager = prints or not vm.is_on("BackgroundCompilation") or "CompileThreshold" in vm.numbers
    return Tiering(calls, turns, level == OPTIMISING_LEVEL, waits, is_eager, prints)


def ahead(vm: VmOptions, watches_lines: bool) -> Ahead:
    """Say what is optimised before the run.

    An option that counts or drops the barriers of a line must find the code that `inspect` shows for it.
    """
    if vm.number("TieredStopAtLevel") < OPTIMISING_LEVEL:
        return "nothing"
    if not vm.is_on("UseInterpreter"):
        return "all"
    return "program" if watches_lines or not vm.is_on("TieredCompilation") else "nothing"
