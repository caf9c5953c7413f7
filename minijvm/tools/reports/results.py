"""What a run leaves behind, as plain data. `--stats` writes these same fields as JSON."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_type_hints

import minijvm

T = TypeVar("T")


class Rows(list[T]):
    """A list of named tuples, which a notebook shows as a table or as pictures."""

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)


class Pause(NamedTuple):
    id: int
    kind: str  # young, mixed, remark, cleanup, full, start, finish or partial
    cause: str
    start_ms: float
    ms: float
    used_before: int
    used_after: int
    capacity: int
    scanned_cards: int
    found_roots: int
    redirtied_cards: int
    copied_bytes: int
    promoted_bytes: int
    workers: int
    evacuation_failed: bool
    title: str = ""  # As in the log, such as "Pause Final Mark".


class Stall(NamedTuple):
    """Time outside any pause in which the collector kept at least one thread from its program."""

    start_ms: float
    ms: float
    cause: str  # allocation, relocation, pacing, safepoint or assist


class Phase(NamedTuple):
    """A part of a cycle that ran beside the program."""

    id: int  # Its cycle's, as in the log.
    name: str
    generation: str  # Young, Old or Global; or empty if the heap has none
    start_ms: float
    ms: float
    scanned_cards: int
    copied_bytes: int
    promoted_bytes: int


class BarrierCount(NamedTuple):
    """The executions of one barrier of one store or load."""

    file: str
    line: int
    method: str
    store: str  # What is stored into or loaded from: `Node.next`, `element`, `range` or `slot`
    barrier: str  # pre, store, post or load
    ended_at: dict[str, int]  # How many ended at each step.
    through: str | None  # The library's method, where the line calls one that stores.
    in_library: bool = False
    on_the_way: Mapping[str, int] = {}  # How many did each piece of work that some skipped, and went on.


class AllocationSite(NamedTuple):
    """The objects of one class that one line has allocated, itself or through the library."""

    file: str
    line: int
    class_name: str
    objects: int
    bytes: int
    survived_bytes: int  # Each object counts once here, however many collections it has lived through.
    promoted_bytes: int
    live_bytes: int | None  # At the end of the run. None if a signal or a fault has cut that short.
    in_library: bool = False  # No line of the program led here.


class Fault(NamedTuple):
    """What the verifier found."""

    kind: str  # A `FaultKind` in lower case, such as clean_card or lost.
    collection: int
    slot_name: str  # `Node.next` or `element 7`
    slot: int
    file: str | None  # Of the store or load at fault, where that is known.
    line: int | None
    report: str


class ClassCount(NamedTuple):
    class_name: str  # As in Java source, but with `$` before a nested class: `java.util.HashMap$Node[]`
    objects: int
    bytes: int


class Link(NamedTuple):
    """One step on the path from a root to an object, or a long chain of like steps that is folded."""

    through: str  # `.next` or `[7]`. For a chain, each way that it takes. Empty for the step from the root.
    steps: int
    target: str  # The class of the object that it leads to. An array has its length: `byte[1000]`
    retained_bytes: int  # Of that object.


class Retainer(NamedTuple):
    """An object that keeps much of the heap alive: without it, all that it retains could be freed."""

    retained_bytes: int
    retained_objects: int
    contents: list[ClassCount]  # What it retains, itself included.
    root: str  # Such as `static field Leak.cache`
    path: list[Link]  # The last one leads to the object.
    part_of: int | None  # The index of the nearest retainer that retains this one.
    is_shared: bool  # It stands for all that no large object retains, and the path leads to one of those.


class HeapExplanation(NamedTuple):
    occasion: str  # `exit`, or the error: `OutOfMemoryError: Java heap space`
    thread: str  # The thread that called `exit`, or gets the error.
    classes: list[ClassCount]  # All that is reachable. The most bytes come first, here and in the next.
    retainers: list[Retainer]
    weakly_held_objects: int  # Only soft, weak or phantom references lead to these.
    weakly_held_bytes: int

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str
    gc: str
    pauses: list[Pause]
    barriers: list[BarrierCount]  # With `count_barriers`.
    fault: Fault | None
    run_ms: float = 0.0
    stalls: Sequence[Stall] = ()
    phases: Sequence[Phase] = ()
    allocations: Sequence[AllocationSite] = ()  # With `profile_allocations`.
    cpu_ms: float = 0.0
    system_ms: float = 0.0
    heap: HeapExplanation | None = None  # With `explain_heap`.
    page: str | None = None  # The file that `view` has written.

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)


def as_json(value: object) -> str:
    """Write a value as JSON, in which each named tuple becomes an object."""

    def plain(value: Any) -> Any:
        value = value._asdict() if hasattr(value, "_asdict") else value
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        return [plain(each) for each in value] if isinstance(value, list) else value

    return json.dumps(plain(value), indent=1)


def from_json(kind: type[T], value: Any) -> T:
    """Undo `as_json` on a value that `json.loads` gave: make the named tuples that `kind` has."""
    parts = get_args(kind)
    if isinstance(kind, UnionType) and value is not None:
        value = from_json(parts[0], value)
    elif hasattr(kind, "_fields"):
        kinds = _field_kinds(cast(Any, kind))
        value = kind(**{name: from_json(kinds[name], each) for name, each in value.items()})
    elif parts and isinstance(value, dict):
        value = {name: from_json(parts[1], each) for name, each in value.items()}
    elif parts and hasattr(parts[0], "_fields") and isinstance(value, list):
        value = Rows(from_json(parts[0], each) for each in value)
    return cast(T, value)


_field_kinds = functools.cache(get_type_hints)
