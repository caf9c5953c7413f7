"""The remembered set: the old slots that a young marking starts from. It has a bit for each slot, twice.

Invariant: an old slot that has a remapped-young bit is in one of the two bitmaps, or in a thread's store
buffer. A store always sets that bit, and healing keeps it only if the target is young.

Young Mark Start swaps the bitmaps. The marker then empties the *previous* one while the program adds to the
*current* one, so the marker never clears a bit that the program has just set.
"""

from typing import Annotated

from minijvm.gc.bitmaps import Bitmap
from minijvm.gc.concurrent.regions import Region, index_of, new_table_of_bytes, region_bytes
from minijvm.gc.heap import heap_bytes, reserve
from minijvm.gc.objects import ObjectRef
from minijvm.gc.zgc.colours import REMAPPED_YOUNG, REMEMBERED, heal
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Order, Struct, inline, static, u8
from minijvm.platform.addresses import HEAP_START

WORD_BYTES = 64 * Bitmap.UNIT  # What one word of a bitmap covers.


class SlotSet(Bitmap):
    has_slots: Array[u8]  # A byte for each page, so that a scan passes quickly over most of the heap.

    def initialise(self) -> None:
        memory = reserve(heap_bytes() // WORD_BYTES * 8)  # Without huge pages, since few bits are set.
        self.words = Array[int](memory - HEAP_START // WORD_BYTES * 8)
        self.has_slots = new_table_of_bytes()

    @inline
    def add(self, slot: Address) -> None:
        """Set the slot's bit. This is atomic, because another thread may set another bit of the same word."""
        if not self.contains(slot):
            word = self.words.address + int(slot) // WORD_BYTES * 8
            word.fetch_and_or_word(1 << (self.index_of(slot) % 64), Order.RELAXED)
            self.has_slots[index_of(slot)] = 1

    def remove_page(self, page: Region) -> None:
        for index in range(index_of(page.bottom), index_of(page.bottom) + page.span):
            if self.has_slots[index]:
                self.has_slots[index] = 0
                self.remove_range(Address(index * region_bytes()), Address((index + 1) * region_bytes()))


class RememberedSet(Struct):
    current: SlotSet
    previous: SlotSet  # It is empty, except during a young marking.
    both: Annotated[Array[Embedded[SlotSet]], InPlace(2)]

    def initialise(self) -> None:
        self.current, self.previous = self.both[0], self.both[1]
        self.current.initialise()
        self.previous.initialise()

    def swap(self) -> None:
        """The world must be stopped, and the store buffers must be empty."""
        self.current, self.previous = self.previous, self.current

    def contains(self, slot: Address) -> bool:
        return self.current.contains(slot) or self.previous.contains(slot)


remembered = static(RememberedSet)


@inline
def adopt_slot(slot: Address) -> None:
    """Make the invariant hold for a slot that has just come to an old page.

    A slot of zeros passes the store barrier's test, which is right only in a young object. So it gets a
    colour. It is also remembered, because a thread may have just passed the test, and be about to store.
    """
    bits = slot.load_word_unordered()
    if bits == 0:
        heal(slot, bits, Address(0), REMEMBERED)
    if bits == 0 or bits & REMAPPED_YOUNG:
        remembered.current.add(slot)


@inline
def adopt(holder: ObjectRef) -> None:
    for slot in holder.slots():
        adopt_slot(slot)
