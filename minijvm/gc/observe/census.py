"""Counts the objects that the roots lead to, and numbers them in an order that no collection changes.

A correct pause keeps the graph of strong references, wherever it moves the objects. So the verifier can
compare a census before a pause with one after it, and the viewer can tell which object went where.
"""

from collections.abc import Iterator
from typing import Protocol

from minijvm.gc.heap import HEAP_BOTTOM, heap_end
from minijvm.gc.interface import vm
from minijvm.gc.objects import (
    DISCOVERED_OFFSET,
    HEADER_BYTES,
    OBJECT_ALIGNMENT,
    SLOT_BYTES,
    Kind,
    ObjectRef,
)
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import Stack
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    Struct,
    inline,
    logical_shift_right,
    noinline,
    static,
    u32,
)
from minijvm.lowlevel.system import free

UNKNOWN = -1
GOLDEN_RATIO = 0x9E37_79B9_7F4A_7C15
NEIGHBOURHOOD_BYTES = 256  # Objects this close get neighbouring places, which saves cache misses.


class Counted(Protocol):
    def peek(self, slot: Address) -> ObjectRef: ...
    def current_copy(self, target: ObjectRef) -> ObjectRef: ...


class Census(Struct):
    objects: Embedded[Stack]  # An object's number is its index here.
    places: Array[u32]  # A hash table from an address to its number plus one, with open addressing.
    place_count: int

    def clear(self) -> None:
        """Forget all objects, but expect about as many again."""
        place_count = 1024
        while place_count < 3 * self.objects.length:
            place_count *= 2
        self.objects.clear()
        self.resize(place_count)

    @inline
    def place_of(self, address: Address) -> int:
        block = logical_shift_right(int(address) // NEIGHBOURHOOD_BYTES * GOLDEN_RATIO, 32)
        place = (block + int(address) // OBJECT_ALIGNMENT) & (self.place_count - 1)
        while self.places[place] != 0 and self.objects.entries[self.places[place] - 1] != address:
            place = (place + 1) & (self.place_count - 1)
        return place

    def number_of(self, target: ObjectRef) -> int:
        """Give the object's number, or UNKNOWN if it has not been added."""
        return self.places[self.place_of(target.address)] - 1

    def add(self, target: ObjectRef) -> None:
        self.objects.push(target.address)
        self.places[self.place_of(target.address)] = self.objects.length
        if 2 * self.objects.length > self.place_count:
            self.resize(4 * self.place_count)

    @noinline
    def resize(self, place_count: int) -> None:
        free(self.places.address)
        self.places, self.place_count = Array[u32](c_heap.allocate(4 * place_count, "a census")), place_count
        for number in range(self.objects.length):
            self.places[self.place_of(self.objects.entries[number])] = number + 1

    @noinline
    def take(self, heap: Counted, most: int) -> bool:
        """Add all that is strongly reachable, breadth first. Say False if there are more than `most`."""
        self.clear()
        for root in vm.roots():
            self.reach(heap, root.target)
        number = 0
        while number < self.objects.length <= most:
            holder = ObjectRef.at(self.objects.entries[number])
            for slot in slots_of(holder):
                if is_strong(holder, slot):
                    self.reach(heap, heap.peek(slot))
                if self.objects.length > most:  # One array may hold millions.
                    return False
            number += 1
        return self.objects.length <= most

    def reach(self, heap: Counted, target: ObjectRef) -> None:
        if can_be_read(target):
            target = heap.current_copy(target)
            if can_be_read(target) and has_good_header(target) and self.number_of(target) == UNKNOWN:
                self.add(target)


census = static(Census)


@inline
def can_be_read(target: ObjectRef) -> bool:
    return HEAP_BOTTOM <= target.address < heap_end() and int(target.address) % OBJECT_ALIGNMENT == 0


@inline
def has_good_header(found: ObjectRef) -> bool:
    return found.mark & 3 == 0 and vm.is_class(found.class_bits)


@inline
def is_strong(holder: ObjectRef, slot: Address) -> bool:
    """Say False for the two fields of a Reference that a collection may change."""
    return holder.descriptor.kind < Kind.SOFT or slot > holder.address + DISCOVERED_OFFSET


def slots_of(holder: ObjectRef) -> Iterator[Address]:
    """Give an object's slots in the slow and obvious way, which shares no code with the collectors."""
    descriptor = holder.descriptor
    if descriptor.kind == Kind.REFERENCE_ARRAY:
        for index in range(holder.length):
            yield holder.elements() + index * SLOT_BYTES
    elif descriptor.kind != Kind.PRIMITIVE_ARRAY:
        for index in range(HEADER_BYTES // SLOT_BYTES, descriptor.base_bytes // SLOT_BYTES):
            bits = descriptor.reference_map if index < 64 else descriptor.further_maps[index // 64 - 1]
            if (bits >> (index % 64)) & 1:
                yield holder.address + index * SLOT_BYTES
