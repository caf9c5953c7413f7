"""The collectors' one container: a stack outside the heap, which grows as needed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic, TypeVar

from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import Address, Array, Embedded, Struct, inline, noinline, slow_path
from minijvm.lowlevel.system import Mutex, free

T = TypeVar("T")

ENTRY_BYTES = 8


class WorkList(Struct, Generic[T]):
    """All zeros is an empty one."""

    entries: Array[T]
    length: int
    capacity: int

    @inline
    def push(self, entry: T) -> None:
        length = self.length
        if length == self.capacity:
            self.grow()
        self.entries[length] = entry
        self.length = length + 1

    def extend(self) -> T:
        """Add an entry and give it, for the caller to fill in. This is `push` for embedded structs."""
        if self.length == self.capacity:
            self.grow()
        self.length += 1
        return self.peek()

    @inline
    def pop(self) -> T:
        assert self.length > 0, "an entry is taken from an empty work list"
        self.length -= 1
        return self.entries[self.length]

    def peek(self) -> T:
        return self.entries[self.length - 1]

    @inline
    def is_empty(self) -> bool:
        return self.length == 0

    def clear(self) -> None:
        self.length = 0

    def contents(self) -> Iterator[T]:
        """Give each entry, the oldest first."""
        for index in range(self.length):
            yield self.entries[index]

    @noinline
    def move_oldest_to(self, other: WorkList[T], count: int) -> None:
        while other.length + count > other.capacity:
            other.grow()
        other.place_of(other.length).copy_from(self.place_of(0), count * self.entries.element_bytes)
        other.length += count
        self.drop_oldest(count)

    def drop_oldest(self, count: int) -> None:
        self.length -= count
        self.place_of(0).copy_from(self.place_of(count), self.length * self.entries.element_bytes)

    def move_all_to(self, other: WorkList[T]) -> None:
        self.move_oldest_to(other, self.length)

    @inline
    def place_of(self, index: int) -> Address:
        return self.entries.address + index * self.entries.element_bytes

    @slow_path
    def grow(self) -> None:
        self.capacity = max(2 * self.capacity, 16)
        size = self.capacity * self.entries.element_bytes
        self.entries = Array[T](c_heap.resize(self.entries.address, size, "a work list"))

    def release(self) -> None:
        """Free its memory, and leave it empty."""
        free(self.entries.address)
        self.entries, self.length, self.capacity = Array[T](Address(0)), 0, 0


class SharedWorkList(WorkList[T]):
    """Between pauses, a thread holds the lock while it uses this."""

    mutex: Embedded[Mutex]


Stack = WorkList[Address]
"""A work list of places, such as slots or cards."""
