"""Joins the runtime to its two users: the collectors, and compiled code."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from minijvm.gc.interface import slots, vm
from minijvm.lowlevel import printing, stores
from minijvm.lowlevel.decorators import marks_of
from minijvm.runtime import (
    allocation,
    breakpoints,
    counters,
    descriptions,  # noqa: F401 (it tells `print` how to show objects and cards)
    endings,
    heap_reports,
    limbs,
    management,
    monitors,
    natives,
    process,
    profile,
    remainders,
    safepoints,
    scans,
    sorting,
    stacks,
    start,
    streams,
    tables,
    thread_dumps,
    threads,
    tiers,
    users_stores,
)
from minijvm.runtime.output import output

Function = Callable[..., Any]

NATIVE_MODULES = (
    natives,
    allocation,
    management,
    thread_dumps,
    breakpoints,
    endings,
    heap_reports,
    monitors,
    stacks,
    start,
    streams,
)
# These only compute on numbers and their arrays. So they are translated once, for all collectors.
NUMERIC_MODULES = (limbs, remainders, scans, sorting)


def _write(file: int, text: str) -> None:
    output.write_text(file, text)


FOR_COLLECTORS: dict[Function, Function] = {
    vm.roots: stacks.roots,
    vm.static_roots: stacks.static_roots,
    vm.roots_of: stacks.roots_of,
    vm.is_class: tables.is_class,
    vm.mutators: safepoints.mutators,
    vm.stop_the_world: safepoints.stop_the_world,
    vm.resume_the_world: safepoints.resume_the_world,
    vm.begin_blocking: safepoints.begin_blocking,
    vm.end_blocking: safepoints.end_blocking,
    vm.begin_handshake: safepoints.begin_handshake,
    vm.handshake_is_over: safepoints.handshake_is_over,
    vm.thread_name: threads.name_of,
    vm.write: _write,
    vm.end_run: process.end_run,
    vm.fail: process.fail,
    printing.write_text: _write,
    stores.note_store: users_stores.note_store,
}


def entries() -> Iterator[Function]:
    """Give the runtime's own entry points, without the numeric ones."""
    return entries_in((*NATIVE_MODULES, counters, profile, safepoints, slots, tiers))


def entries_in(modules: Iterable[ModuleType]) -> Iterator[Function]:
    for module in modules:
        yield from (value for value in vars(module).values() if "entry" in marks_of(value))


def native_method(java_name: str) -> Function | None:
    name = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), java_name)
    for module in (*NATIVE_MODULES, *NUMERIC_MODULES):
        found = vars(module).get(name)
        if inspect.isfunction(found) and found.__module__ == module.__name__:
            return found
    return None
