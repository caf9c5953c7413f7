"""Looks at what each of the answer's barriers shades, and stages the race with another thread's store."""

from minijvm.gc.barriers import satb
from minijvm.gc.go import barrier
from minijvm.gc.interface.slots import copy_slots
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, Root, load_slot, store_slot
from minijvm.labs.kit import reject, unreplaced
from minijvm.lowlevel import Address, Struct, noinline, static

from . import answer


class Tally(Struct):
    has_one_thread: bool
    stages_race: bool
    objects_shaded: int
    objects_shaded_while_not_marking: int
    nulls_shaded: int


class Race(Struct):
    """Another thread stores null over a new target, with a deletion barrier that ran before that was there.

    A third thread has loaded the target just in time. To stand for that, the slot gets it back afterwards.
    """

    slot: Address
    target: ObjectRef

    def begin(self, slot: Address) -> None:
        if tally.stages_race:
            self.slot, self.target = slot, load_slot(slot)
            store_slot(slot, ObjectRef.null())

    def end(self) -> None:
        if not self.slot.is_null():
            store_slot(self.slot, self.target)
            self.slot = Address(0)


tally = static(Tally)
race = static(Race)
real_copy_slots = unreplaced(copy_slots)


@noinline
def pre_write(mutator: Mutator, slot: Address) -> None:
    room = mutator.overwritten.room
    answer.pre_write(mutator, slot)
    count_shaded(mutator, room, slot, slot + SLOT_BYTES)


@noinline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    room = mutator.overwritten.room
    race.begin(slot)
    answer.post_write(mutator, slot, target)
    race.end()
    count_shaded(mutator, room, slot, slot + SLOT_BYTES)


@noinline
def store_static(mutator: Mutator, root: Root, target: ObjectRef) -> None:
    room = mutator.overwritten.room
    answer.store_static(mutator, root, target)
    if tally.has_one_thread and root.target != target:
        reject("`store_static` must also make the store, even while no marking runs: `root.target = target`.")
    count_shaded(mutator, room, root.address, root.address + 1)


@noinline
def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    room = mutator.overwritten.room
    answer.pre_write_range(mutator, start, end)
    count_shaded(mutator, room, start, end)


@noinline
def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    room = mutator.overwritten.room
    answer.copy(mutator, start, end, source)
    race.end()
    count_shaded(mutator, room, source, source + (end - start))


def copy_and_race(start: Address, end: Address, source: Address) -> None:
    race.end()
    real_copy_slots(start, end, source)
    if start < end:
        race.begin(start)


def count_shaded(mutator: Mutator, room_before: int, start: Address, end: Address) -> None:
    """Count the queue's new entries. It fills downwards, and no case that counts fills it up."""
    queue = mutator.overwritten
    for index in range(queue.room, room_before):
        entry = queue.entries[index]
        if start <= entry < end:
            reject(f"The barrier shaded {entry}, the slot's own address. Shade the object that it refers to.")
        tally.objects_shaded += 1
        tally.objects_shaded_while_not_marking += not mutator.is_marking
        tally.nulls_shaded += entry.is_null()


REPLACEMENTS = {
    satb.pre_write: pre_write,
    barrier.post_write: post_write,
    barrier.store_static: store_static,
    satb.pre_write_range: pre_write_range,
    barrier.copy: copy,
    copy_slots: copy_and_race,
}
