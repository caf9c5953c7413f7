"""Finds the names that a listing writes into instructions: of fields, of the thread and of the card table."""

from __future__ import annotations

import inspect
import linecache
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from minijvm.gc import cards
from minijvm.gc.interface.plan import Plan
from minijvm.lowlevel import Struct
from minijvm.lowlevel.types import layout_of
from minijvm.platform.assembly import CARD_TABLE, STATE, THREAD, Names
from minijvm.runtime.program import ClassLayout
from minijvm.runtime.threads import Thread, main_thread
from minijvm.tools.reports.debug_info import Frame
from minijvm.tools.reports.places import short_name


def names_in(plan: Plan, symbols: Mapping[str, int], classes: Sequence[ClassLayout]) -> Names:
    """Name the fields of a program, of its threads and of its collector. `symbols` are the runtime's."""
    state, thread = plan.attributes.thread_state, symbols[vars(main_thread)["symbol"]]
    of_thread = {
        offset: name.removeprefix("thread.") if name.startswith("thread.mutator.") else name
        for offset, name in _fields(Thread, 0, "thread.")
    }
    placed = [
        (start, name, static)
        for name, static in _statics(plan)
        if (start := symbols.get(vars(static)["symbol"]))
    ]
    by_address = {
        address: name
        for start, prefix, static in placed
        for address, name in _fields(type(static), start, f"{prefix}.")
    }
    for cls in classes:
        by_address |= {field.place: f"{short_name(cls.name)}.{field.name}" for field in cls.statics}
    # A program with one thread keeps it at a fixed address.
    by_address |= {thread + offset: name for offset, name in of_thread.items()}
    pointers = {"mutator.state": STATE, "mutator.card_table": CARD_TABLE}
    return Names(
        thread,
        {thread: THREAD} | ({int(cards.CARD_TABLE): CARD_TABLE} if plan.attributes.card_states else {}),
        {offset: pointers[name] for offset, name in of_thread.items() if name in pointers},
        {THREAD: of_thread, STATE: dict(_fields(state, 0, "state.")) if state else {}},
        by_address,
        {start: name for start, name, _ in placed},
    )


def names_field_of_thread(names: Names, python: Sequence[Frame], offset: int) -> bool:
    """Say whether one of these lines of Python names the thread's field at this offset.

    That is how the thread is found in a slow path, which gets it as an argument.
    """
    name = names.fields[THREAD].get(offset, "")
    if not offset or not name.startswith("mutator."):
        return False
    written = ".".join(name.split(".")[:2])
    return any(written in linecache.getline(frame.file, frame.line) for frame in python)


def _statics(plan: Plan) -> Iterator[tuple[str, Struct]]:
    """Give the collector, and each static that has a name in the module of a barrier or of what that imports.

    The barrier's own names come last, so that they win.
    """
    yield "collector", plan.collector
    barriers = list(filter(inspect.isfunction, plan))
    imported = [
        value for each in barriers for value in each.__globals__.values() if inspect.isfunction(value)
    ]
    for function in imported + barriers:
        for name, value in function.__globals__.items():
            if isinstance(value, Struct) and "symbol" in vars(value):
                yield name, value


def _fields(struct: type[Struct], address: int, prefix: str) -> Iterator[tuple[int, str]]:
    for name, field in layout_of(cast(Any, struct)).fields.items():
        if field.type.in_place and field.type.kind == "struct":
            yield from _fields(field.type.python, address + field.offset, f"{prefix}{name}.")
        else:
            yield address + field.offset, prefix + name
