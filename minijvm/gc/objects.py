"""The layout of objects and references.

    0       4         8        12
    | mark  | class   | fields ...                   an instance
    | mark  | class   | length | elements ...        an array; 8-byte elements start at 16

    mark:   31 ... 8 | 7  6 | 5 ... 2 | 1  0
              hash   | lock |   age   | the collector's, and zero outside a pause

A *slot* is a reference in an object. It usually has 32 bits: an object starts at a multiple of 8, so its
address divided by 8 reaches 32 GB. A *root* is a reference outside the heap, and is a whole address. Zero is
null. String literals and Class objects lie below the heap: they never move or die, and refer to nothing in
it.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Self

from minijvm.gc.build import BUILD
from minijvm.gc.interface.attributes import SlotFormat
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.lowlevel import Address, Array, Order, Struct, inline, ones_in, per_build, primitive, u8, u32
from minijvm.platform.addresses import HEAP_START

OBJECT_ALIGNMENT = 8
HEADER_BYTES = 8
CLASS_OFFSET = 4
LENGTH_OFFSET = 8
ARRAY_HEADER_BYTES = 12

AGE_SHIFT, MAX_AGE = 2, 15
LOCK_SHIFT = 6
HASH_SHIFT = 8

FORWARDED = 1  # If this bit of a header is set, the rest of the header is the address of the object's copy.


@primitive("lshr exact i64 $0, 3")
def compress(address: int) -> int:
    return address >> 3


@primitive("shl nuw nsw i64 $0, 3")
def decompress(bits: int) -> int:
    return bits << 3


@primitive("or i64 $0, 0")
def unchanged(bits: int) -> int:
    return bits


COMPRESSED = SlotFormat(4, compress, decompress)
UNCOMPRESSED = SlotFormat(8, unchanged, unchanged)


def slot_format() -> SlotFormat:
    return CHOSEN.attributes.slots or (COMPRESSED if BUILD.compressed_references else UNCOMPRESSED)


SLOTS = per_build(slot_format)
SLOT_BYTES = per_build(lambda: slot_format().bytes)
MAP_BYTES = per_build(lambda: 64 * SLOT_BYTES)  # What one word of a reference map covers.

# The first two fields of java.lang.ref.Reference.
REFERENT_OFFSET = HEADER_BYTES
DISCOVERED_OFFSET = per_build(lambda: REFERENT_OFFSET + SLOT_BYTES)


class Kind(IntEnum):
    INSTANCE = 0
    PRIMITIVE_ARRAY = 1
    REFERENCE_ARRAY = 2
    # Instances of java.lang.ref.Reference, strongest first. A final one stands for a `finalize` method.
    SOFT = 3
    WEAK = 4
    FINAL = 5
    PHANTOM = 6


class Descriptor(Struct):
    """What a collector knows of a class. The linker lays these out."""

    kind: Kind
    element_shift: u8  # The log of an array element's size.
    base_bytes: u32  # The size of an instance, or the offset of an array's first element.
    # Bit i says that an instance has a reference at byte i * SLOT_BYTES. A referent counts too.
    reference_map: int
    further_maps: Array[int]  # The same for each further `MAP_BYTES` of a wide instance.
    name: str

    def is_array(self) -> bool:
        return self.kind == Kind.PRIMITIVE_ARRAY or self.kind == Kind.REFERENCE_ARRAY

    def is_plain_instance(self) -> bool:
        """Say whether it is like most objects: not a Reference, and with all slots in `reference_map`."""
        return self.kind == Kind.INSTANCE and self.base_bytes <= MAP_BYTES

    def size_for(self, length: int) -> int:
        """Give the bytes that an object takes. An instance's length counts as 0."""
        return (self.base_bytes + (length << self.element_shift) + OBJECT_ALIGNMENT - 1) & -OBJECT_ALIGNMENT


class ObjectRef(Struct):
    mark: u32
    class_bits: u32

    @property
    def descriptor(self) -> Descriptor:
        return Descriptor.at(Address(self.class_bits))

    @property
    def length(self) -> int:
        return (self.address + LENGTH_OFFSET).load_i32()

    @property
    def age(self) -> int:
        return (self.mark >> AGE_SHIFT) & MAX_AGE

    def set_age(self, age: int) -> None:
        self.mark = (self.mark & ~(MAX_AGE << AGE_SHIFT)) | (age << AGE_SHIFT)

    @inline
    def size(self) -> int:
        descriptor = self.descriptor
        return descriptor.size_for(self.length) if descriptor.is_array() else descriptor.base_bytes

    def is_in_heap(self) -> bool:
        """Say whether it lies in the heap. Null, literals and Class objects do not."""
        return int(self.address) >= HEAP_START

    def elements(self) -> Address:
        return self.address + self.descriptor.base_bytes

    def slots(self) -> Iterator[Address]:
        descriptor = self.descriptor
        if descriptor.kind == Kind.REFERENCE_ARRAY:
            for index in range(self.length):
                yield self.address + descriptor.base_bytes + index * SLOT_BYTES
            return
        bits, offset = descriptor.reference_map, 0
        while True:
            for index in ones_in(bits):
                yield self.address + offset + index * SLOT_BYTES
            offset += MAP_BYTES
            if offset >= descriptor.base_bytes:
                return
            bits = descriptor.further_maps[offset // MAP_BYTES - 1]

    def is_forwarded(self) -> bool:
        return self.address.load_word() & FORWARDED != 0

    def forwardee(self) -> ObjectRef:
        """Give the copy of an object that is forwarded."""
        return ObjectRef.at(Address(self.address.load_word() - FORWARDED))

    def forward_to(self, copy: ObjectRef) -> None:
        """Replace the header by the copy's address. After this, the object has no class and no size."""
        self.address.store_word(int(copy.address) | FORWARDED)

    @classmethod
    def format(cls, zeroed: Address, descriptor: Descriptor, length: int) -> Self:
        """Make an object of zeroed memory."""
        new = cls.at(zeroed)
        new.class_bits = int(descriptor.address)
        if descriptor.is_array():
            (zeroed + LENGTH_OFFSET).store_u32(length)
        return new


class Root(Struct):
    """A reference outside the heap: in a stack, in a static field, or in the VM's own data."""

    target: ObjectRef


@inline
def decode(bits: int) -> ObjectRef:
    return ObjectRef.at(Address(SLOTS.decode(bits)))


@inline
def encode(target: ObjectRef) -> int:
    return SLOTS.encode(int(target.address))


# These use a slot as the collector does, with no barrier. No other thread can see half of one.


@inline
def load_slot(slot: Address) -> ObjectRef:
    return decode(slot.load_u32_unordered() if SLOT_BYTES == 4 else slot.load_word_unordered())


def bits_in(slot: Address) -> int:
    """Give all that a slot holds, with its colour if it has one."""
    return slot.load_word() if SLOT_BYTES == 8 else slot.load_u32()


@inline
def store_slot(slot: Address, target: ObjectRef) -> None:
    if SLOT_BYTES == 4:
        slot.store_u32_unordered(encode(target))
    else:
        slot.store_word_unordered(encode(target))


@inline
def swap_slot(slot: Address, expected: ObjectRef, target: ObjectRef, order: Order = Order.SEQUENTIAL) -> bool:
    """Store the target only if the slot still holds `expected`, in one atomic step. Say whether it did."""
    if SLOT_BYTES == 4:
        return slot.compare_and_swap_u32(encode(expected), encode(target), order) == encode(expected)
    return slot.compare_and_swap_word(encode(expected), encode(target), order) == encode(expected)


@inline
def exchange_slot(slot: Address, target: ObjectRef, order: Order = Order.SEQUENTIAL) -> ObjectRef:
    """Store the target and give what the slot held, in one atomic step."""
    bits = encode(target)
    return decode(slot.exchange_u32(bits, order) if SLOT_BYTES == 4 else slot.exchange_word(bits, order))
