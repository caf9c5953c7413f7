"""A slot set: one bit for each possible slot of a page, in buckets that are allocated on first use.

    position = (slot - start) // SLOT_BYTES  =  | bucket | cell: 5 bits | bit: 5 bits |

Invariant: no insertion is lost, although many threads insert at once and take no lock. Only a pause removes
a bit or frees a bucket.
"""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.objects import SLOT_BYTES
from minijvm.gc.spaces import c_heap
from minijvm.gc.v8.attributes import LARGEST_PAGE
from minijvm.lowlevel import Address, Array, Atomic, Embedded, InPlace, Order, Struct, size_of, u32
from minijvm.lowlevel.system import free

BITS_PER_CELL = 32
CELLS_PER_BUCKET = 32
SLOTS_PER_BUCKET = CELLS_PER_BUCKET * BITS_PER_CELL
BUCKETS_PER_SET = LARGEST_PAGE // 4 // SLOTS_PER_BUCKET  # Smaller pages and wider slots need fewer.


class Bucket(Struct):
    cells: Annotated[Array[u32], InPlace(CELLS_PER_BUCKET)]

    def cell(self, number: int) -> int:
        return self.place_of(number).load_u32()

    def set_cell(self, number: int, bits: int) -> None:
        """Replace a whole cell. Only a pause may, because this would undo another thread's insertion."""
        self.place_of(number).store_u32(bits)

    def add_bits(self, number: int, bits: int) -> None:
        """Set these bits of a cell, and keep any that other threads set meanwhile."""
        place = self.place_of(number)
        expected = place.load_u32()
        while place.compare_and_swap_u32(expected, expected | bits, Order.RELAXED) != expected:
            expected = place.load_u32()

    def place_of(self, number: int) -> Address:
        assert 0 <= number < CELLS_PER_BUCKET, "a cell's number must be from 0 to 31"
        return self.cells.address + number * self.cells.element_bytes


def new_bucket() -> Bucket:
    return Bucket.at(c_heap.allocate(size_of(Bucket), "a slot set"))


def free_bucket(bucket: Bucket) -> None:
    free(bucket.address)


class SlotSet(Struct):
    start: Address  # Of its page.
    buckets: Annotated[Array[Embedded[Atomic]], InPlace(BUCKETS_PER_SET)]

    def bucket(self, number: int) -> Bucket:
        """Give the bucket of this number, or null if there is none."""
        return Bucket.at(Address(self.entry(number).load(Order.ACQUIRE)))

    def install(self, number: int, bucket: Bucket) -> bool:
        """Put a new bucket in its place. Say False, and change nothing, if another thread was first."""
        # It releases, or the bucket's zeros could arrive late, and erase another thread's bit.
        return self.entry(number).compare_and_set(0, int(bucket.address), Order.RELEASE)

    def release(self, number: int) -> None:
        """Free a bucket, and leave null in its place. Only a pause may."""
        bucket = self.bucket(number)
        self.entry(number).store(0, Order.RELAXED)
        free_bucket(bucket)

    def entry(self, number: int) -> Atomic:
        assert 0 <= number < BUCKETS_PER_SET, "a bucket's number must be from 0 to 63"
        return self.buckets[number]

    def numbers_in_use(self) -> Iterator[int]:
        for number in range(BUCKETS_PER_SET):
            if not self.bucket(number).is_null():
                yield number

    def bucket_count(self) -> int:
        count = 0
        for _ in self.numbers_in_use():
            count += 1
        return count

    def position_of(self, slot: Address) -> int:
        return (slot - self.start) // SLOT_BYTES

    def contains(self, slot: Address) -> bool:
        position = self.position_of(slot)
        bucket = self.bucket(position // SLOTS_PER_BUCKET)
        return not bucket.is_null() and bucket.cell(cell_of(position)) & mask_of(position) != 0


def cell_of(position: int) -> int:
    return position % SLOTS_PER_BUCKET // BITS_PER_CELL


def mask_of(position: int) -> int:
    return 1 << (position % BITS_PER_CELL)


def insert(slots: SlotSet, slot: Address) -> None:
    """Add a slot of the set's page. Other threads may be adding theirs."""
    position = slots.position_of(slot)
    number = position // SLOTS_PER_BUCKET
    if slots.bucket(number).is_null():
        fresh = new_bucket()
        if not slots.install(number, fresh):
            free_bucket(fresh)
    bucket = slots.bucket(number)
    if not bucket.cell(cell_of(position)) & mask_of(position):  # Reading is far cheaper than an atomic write.
        bucket.add_bits(cell_of(position), mask_of(position))
