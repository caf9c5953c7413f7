"""Looks at what each of the answer's barriers puts into the thread's SATB queue."""

from minijvm.gc.barriers import satb
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.labs.kit import reject
from minijvm.lowlevel import Address, Struct, noinline, static

from . import answer

NOWHERE = Address(0)


class Tally(Struct):
    entries_logged: int
    entries_logged_while_not_marking: int
    nulls_logged: int


tally = static(Tally)


@noinline
def pre_write(mutator: Mutator, slot: Address) -> None:
    room = mutator.overwritten.room
    answer.pre_write(mutator, slot)
    inspect_entries(mutator, room, slot, slot + 1)


@noinline
def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    room = mutator.overwritten.room
    answer.pre_write_range(mutator, start, end)
    inspect_entries(mutator, room, start, end)


@noinline
def on_weak_read(mutator: Mutator, referent: ObjectRef) -> None:
    room = mutator.overwritten.room
    answer.on_weak_read(mutator, referent)
    inspect_entries(mutator, room, NOWHERE, NOWHERE)


def inspect_entries(mutator: Mutator, room_before: int, start: Address, end: Address) -> None:
    """The queue fills downwards. The cases that count have one so long that it is never handed over."""
    queue = mutator.overwritten
    if queue.room < 0:
        reject("The barrier pushed onto a full queue. Call `hand_over_overwritten` first if it `is_full`.")
    for index in range(queue.room, room_before):
        entry = queue.entries[index]
        if start <= entry < end:
            reject(f"The barrier logged {entry}, the slot's own address. Log the object that it refers to.")
        tally.entries_logged += 1
        tally.entries_logged_while_not_marking += not mutator.is_marking
        tally.nulls_logged += entry.is_null()


REPLACEMENTS = {
    satb.pre_write: pre_write,
    satb.pre_write_range: pre_write_range,
    satb.on_weak_read: on_weak_read,
}
