"""The collector's half of string deduplication (JEP 192): it finds the candidates, and keeps the table valid.

Tracing notes each String that has lived long enough. After the pause, `runtime/deduplication.py` looks up
its bytes in the table, and lets equal strings share one array.

Invariant: the requests and the table's entries are *weak roots*. They keep nothing alive, so each tracing
ends by dropping the dead ones, and whatever moves objects updates the others.
"""

from collections.abc import Iterator
from typing import ClassVar, Protocol

from minijvm.gc.flags import flags
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import HEADER_BYTES, SLOT_BYTES, ObjectRef, Root
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import SharedWorkList, WorkList
from minijvm.lowlevel import Address, Array, Embedded, Struct, inline, noinline, per_build, size_of, static
from minijvm.lowlevel.system import free

# The fields of java.lang.String: `value`, `hash`, `wide` and `wasInspected`.
VALUE_OFFSET = HEADER_BYTES
INSPECTED_OFFSET = per_build(lambda: VALUE_OFFSET + SLOT_BYTES + 4 + 1)

SURVIVOR_SPACE = per_build(lambda: (*CHOSEN.attributes.spaces, "survivor").index("survivor") + 1)
LEAST_CAPACITY = 512


class Reaching(Protocol):
    """What the table asks of a tracer."""

    COPIES: ClassVar[bool]

    def is_white(self, target: ObjectRef) -> bool: ...
    def wants(self, target: ObjectRef) -> bool: ...
    def reach(self, target: ObjectRef) -> ObjectRef: ...


class Entry(Struct):
    array: Embedded[Root]  # Null once the array has died.
    hash: int  # Of its bytes, so it holds wherever the array moves. It is 0 in a place that was never used.


class StringTable(Struct):
    string_class: int  # As the header of a String has it.
    found: Embedded[SharedWorkList[ObjectRef]]  # By a tracing that has not ended.
    requests: Embedded[WorkList[ObjectRef]]

    entries: Array[Embedded[Entry]]  # A hash table with open addressing.
    capacity: int
    taken: int  # The places that have a hash.

    @inline
    def note_reached(self, found: ObjectRef, counts_ages: bool) -> None:
        if found.class_bits == self.string_class and not was_inspected(found):
            self.consider(found, counts_ages)

    @noinline
    def consider(self, string: ObjectRef, counts_ages: bool) -> None:
        """Make a string a candidate, unless it is a survivor so young that it is still likely to die."""
        is_survivor = counts_ages and CHOSEN.collector.space_of(string.address) == SURVIVOR_SPACE
        if not is_survivor or string.age >= flags.StringDeduplicationAgeThreshold:
            self.found.mutex.lock()
            self.found.push(string)
            self.found.mutex.unlock()

    def weak_roots(self) -> Iterator[Root]:
        for index in range(self.requests.length):
            yield Root.at(self.requests.place_of(index))
        for index in range(self.capacity):
            yield self.entries[index].array

    @noinline
    def drop_dead(self, tracer: Reaching) -> None:
        """Clear the weak roots whose targets are white, and update the others. Tracing must have ended."""
        self.found.move_all_to(self.requests)
        for root in self.weak_roots():
            if tracer.is_white(root.target):
                root.target = ObjectRef.null()
            elif tracer.COPIES:
                root.target = tracer.reach(root.target) if tracer.wants(root.target) else root.target

    def places_for(self, hash: int) -> Iterator[Entry]:
        """Give the places where an array with this hash may be. The last of them is free."""
        index = hash & (self.capacity - 1)
        while True:
            is_last = self.entries[index].hash == 0
            yield self.entries[index]
            if is_last:
                return
            index = (index + 1) & (self.capacity - 1)

    def add(self, array: ObjectRef, hash: int) -> None:
        for entry in self.places_for(hash):
            if entry.hash == 0:
                entry.array.target, entry.hash = array, hash
        self.taken += 1

    @noinline
    def make_room(self) -> None:
        """Build the table anew from its live entries, if it is half full."""
        if 2 * self.taken < self.capacity:
            return
        old_entries, old_capacity, wanted = self.entries, self.capacity, 3 * self.live_count()
        self.capacity, self.taken = LEAST_CAPACITY, 0
        while self.capacity < wanted:
            self.capacity *= 2
        memory = c_heap.allocate(self.capacity * size_of(Entry), "the table of deduplicated strings")
        self.entries = Array[Embedded[Entry]](memory)
        for index in range(old_capacity):
            if not old_entries[index].array.target.is_null():
                self.add(old_entries[index].array.target, old_entries[index].hash)
        free(old_entries.address)

    def live_count(self) -> int:
        count = 0
        for index in range(self.capacity):
            count += int(not self.entries[index].array.target.is_null())
        return count


string_table = static(StringTable)


@inline
def inspected_flag(string: ObjectRef) -> Address:
    return string.address + INSPECTED_OFFSET


@inline
def was_inspected(string: ObjectRef) -> bool:
    return inspected_flag(string).load_u8() != 0
