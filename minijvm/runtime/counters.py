"""`--count-barriers`: for each barrier of each store, how often each step was its last, or was passed."""

from __future__ import annotations

from collections.abc import Iterator

from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import Address, Array, Atomic, Embedded, Order, Struct, entry, inline, size_of, static
from minijvm.runtime.program import Role
from minijvm.runtime.tables import tables
from minijvm.runtime.threads import current_thread

MAX_STEPS = 16  # Any further steps of a barrier count as the last of these.


class Counter(Struct):
    step: Embedded[Atomic]  # The address of the step's name, or 0 while the counter is unused.
    count: Embedded[Atomic]


class Counters(Struct):
    all: Array[Embedded[Counter]]

    def allocate(self) -> None:
        size = 2 * tables.position_limit * len(Role) * MAX_STEPS * size_of(Counter)
        self.all = Array[Embedded[Counter]](c_heap.allocate(size, "the counts of barriers"))


counters = static(Counters)


def _first_counter(position: int, role: int) -> int:
    """Give the first of a barrier's counters of last steps. Those of the steps that it passed follow them."""
    return 2 * (position * len(Role) + role) * MAX_STEPS


@entry
def count(first_counter: int, step: str) -> None:
    name, index = int(Address.of_text(step)), first_counter
    for _ in range(MAX_STEPS - 1):
        claim = counters.all[index].step
        if claim.load(Order.RELAXED) == 0:
            claim.compare_and_set(0, name, Order.RELAXED)
        if claim.load(Order.RELAXED) == name:
            break
        index += 1
    counters.all[index].step.compare_and_set(0, name, Order.RELAXED)
    counters.all[index].count.fetch_and_add(1, Order.RELAXED)


def counts(position: int, role: Role, of_passed: bool = False) -> Iterator[tuple[str, int]]:
    """Give the host a barrier's counts, after the run.

    A barrier that names no steps ends at the step named ''.
    """
    first = _first_counter(position, role) + of_passed * MAX_STEPS
    for counter in (counters.all[index] for index in range(first, first + MAX_STEPS)):
        if not counter.step.word:  # They are taken in order.
            return
        yield Address(counter.step.word).as_text(), counter.count.word


@inline
def note_step(name: str) -> None:
    """Note that a barrier has reached a step. This takes the place of `steps.step`."""
    thread = current_thread()
    if Address.of_text(thread.last_step).load_u8():
        count(thread.first_counter + MAX_STEPS, thread.last_step)
    thread.last_step = name


@inline
def begin_barrier(position: int, role: int) -> None:
    current_thread().last_step, current_thread().first_counter = "", _first_counter(position, role)


@inline
def end_barrier(position: int, role: int) -> None:
    count(_first_counter(position, role), current_thread().last_step)
    current_thread().last_step = ""
