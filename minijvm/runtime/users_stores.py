"""Under `--verify`, remembers the latest stores that a user's Python has made into the heap.

A wild store into the heap does not crash. Its damage is found later, and this log then leads to its line.
"""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.objects import ObjectRef, exchange_slot, store_slot, swap_slot
from minijvm.gc.observe.pauses import history
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Struct, inline, noinline, static
from minijvm.lowlevel.stores import WRITERS
from minijvm.platform.addresses import HEAP_LIMIT, HEAP_START

KEPT_STORES = 4096

WRITERS.update(dict.fromkeys((store_slot, swap_slot, exchange_slot, ObjectRef.set_age), 4))
WRITERS[ObjectRef.forward_to] = 8


class UsersStore(Struct):
    start: Address
    count: int
    file: str
    line: int
    pauses_begun: int

    def overlaps(self, start: Address, count: int) -> bool:
        return self.start < start + count and start < self.start + self.count


class StoreLog(Struct):
    total: int  # Threads may race for an entry. That loses one store, which costs less than a lock.
    ring: Annotated[Array[Embedded[UsersStore]], InPlace(KEPT_STORES)]

    @noinline
    def add(self, start: Address, count: int, file: str, line: int) -> None:
        store = self.ring[self.total % KEPT_STORES]
        store.start, store.count, store.file, store.line = start, count, file, line
        store.pauses_begun = history.ids_taken
        self.total += 1

    def newest_first(self) -> Iterator[UsersStore]:
        for age in range(min(self.total, KEPT_STORES)):
            yield self.ring[(self.total - 1 - age) % KEPT_STORES]


users_stores = static(StoreLog)


@inline
def note_store(start: Address, count: int, file: str, line: int) -> None:
    if HEAP_START <= int(start) < HEAP_LIMIT:
        users_stores.add(start, count, file, line)
