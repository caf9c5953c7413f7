"""Finds a thread by an object: the monitor that it waits for, or its own java.lang.Thread.

Invariant: unless the table is stale, each entry lies in the bucket for its object's address, after those that
came earlier. Roots move only in pauses, and each pause makes the table stale. The caller of each method holds
`world.lock`, and is not blocked.
"""

from __future__ import annotations

from typing import Annotated

from minijvm.gc.objects import ObjectRef, Root
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Struct, local

_BUCKETS = 509  # A prime, so that objects at equal distances spread over all.


class Entry(Struct):
    key: Root  # One of the thread's own roots.
    thread: Address
    bucket: Bucket  # Null while it is in no table.
    earlier: Entry
    later: Entry

    def leave(self) -> None:
        """Take this entry out of its table, if it is in one."""
        if self.bucket.is_null():
            return
        if self.earlier.is_null():
            self.bucket.first = self.later
        else:
            self.earlier.later = self.later
        if self.later.is_null():
            self.bucket.last = self.earlier
        else:
            self.later.earlier = self.earlier
        self.bucket = Bucket.null()


class Bucket(Struct):
    first: Entry
    last: Entry

    def append(self, entry: Entry) -> None:
        """Move an entry to the end of this bucket, from wherever it is."""
        entry.leave()
        entry.bucket, entry.earlier, entry.later = self, self.last, Entry.null()
        if self.last.is_null():
            self.first = entry
        else:
            self.last.later = entry
        self.last = entry


class ThreadTable(Struct):
    is_stale: bool
    buckets: Annotated[Array[Embedded[Bucket]], InPlace(_BUCKETS)]

    def add(self, entry: Entry, thread: Address, key: Root) -> None:
        entry.thread, entry.key = thread, key
        self.bucket_for(key.target).append(entry)

    def earliest(self, target: ObjectRef) -> Address:
        """Give the thread that has been in the table longest with this object, or null."""
        entry = self.bucket_for(target).first
        while not entry.is_null() and entry.key.target != target:
            entry = entry.later
        return Address(0) if entry.is_null() else entry.thread

    def bucket_for(self, target: ObjectRef) -> Bucket:
        if self.is_stale:
            self.is_stale = False
            self.sort_again()
        return self.buckets[_number_of(target)]

    def sort_again(self) -> None:
        entries = local(Bucket)
        for number in range(_BUCKETS):
            while not self.buckets[number].first.is_null():
                entries.append(self.buckets[number].first)
        while not entries.first.is_null():
            self.buckets[_number_of(entries.first.key.target)].append(entries.first)


def _number_of(target: ObjectRef) -> int:
    """Give the number of the bucket for an object's present address."""
    return int(target.address) % _BUCKETS
