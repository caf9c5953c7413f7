"""The layout of objects and references.

    0       4         8        12
    | mark  | class   | fields ...                   an instance
    | mark  | class   | length | elements ...        an array; 8-byte elements start at 16

    mark:   31 ... 8 | 7  6 | 5 ... 2 | 1  0
              hash   | lock |   age   | the collector's, and zero outside a pause

An object starts at a multiple of 8, so a 32-bit reference, the address divided by 8, reaches 32 GB.
Zero is null. String literals and Class objects lie below the heap: they never move or die, and hold no
reference into the heap. A *slot* is a 32-bit reference in an object; a *root* is a 64-bit address outside.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Self

from minijvm.lowlevel import Address, Array, Struct, inline, ones_in, u8, u32

# The address space. What lies below 2 GB fits into an instruction as a constant.
RUNTIME_IMAGE = 0x5000_0000
PROGRAM_IMAGE = 0x5100_0000
CARD_TABLES = 0x6000_0000  # Up to HEAP_START.
HEAP_START = 0x8000_0000
HEAP_LIMIT = 32 << 30

OBJECT_ALIGNMENT = 8
REFERENCE_SHIFT = 3
SLOT_BYTES = 4
HEADER_BYTES = 8
CLASS_OFFSET = 4
LENGTH_OFFSET = 8
ARRAY_HEADER_BYTES = 12

AGE_SHIFT, MAX_AGE = 2, 15
LOCK_SHIFT = 6
HASH_SHIFT = 8

# The first two fields of java.lang.ref.Reference.
REFERENT_OFFSET = 8
DISCOVERED_OFFSET = 12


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
    # Bit i says that an instance has a reference at byte 4 * i; a Reference's referent is among them.
    reference_map: int
    further_maps: Array[int]  # The same for each further 256 bytes of a wide instance.
    name: str

    def is_array(self) -> bool:
        return self.kind == Kind.PRIMITIVE_ARRAY or self.kind == Kind.REFERENCE_ARRAY

    def is_plain_instance(self) -> bool:
        """Most objects are: not a Reference, and with all their slots in `reference_map`."""
        return self.kind == Kind.INSTANCE and self.base_bytes <= 256

    def size_for(self, length: int) -> int:
        """The bytes that an object takes. An instance's length counts as 0."""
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
        return self.mark >> AGE_SHIFT & MAX_AGE

    @inline
    def size(self) -> int:
        descriptor = self.descriptor
        return descriptor.size_for(self.length) if descriptor.is_array() else descriptor.base_bytes

    def is_in_heap(self) -> bool:
        """False for null, literals and Class objects."""
        return int(self.address) >= HEAP_START

    def elements(self) -> Address:
        return self.address + self.descriptor.base_bytes

    def slots(self) -> Iterator[Address]:
        descriptor = self.descriptor
        if descriptor.kind == Kind.REFERENCE_ARRAY:
            for index in range(self.length):
                yield self.address + ARRAY_HEADER_BYTES + index * SLOT_BYTES
            return
        bits, offset = descriptor.reference_map, 0
        while True:
            for index in ones_in(bits):
                yield self.address + offset + index * SLOT_BYTES
            offset += 256
            if offset >= descriptor.base_bytes:
                return
            bits = descriptor.further_maps[(offset >> 8) - 1]

    @classmethod
    def format(cls, zeroed: Address, descriptor: Descriptor, length: int) -> Self:
        """Make an object of zeroed memory."""
        new = cls.at(zeroed)
        new.class_bits = int(descriptor.address)
        if descriptor.is_array():
            (zeroed + LENGTH_OFFSET).store_u32(length)
        return new


@inline
def decode(bits: int) -> ObjectRef:
    return ObjectRef.at(Address(bits << REFERENCE_SHIFT))


@inline
def encode(target: ObjectRef) -> int:
    return int(target.address) >> REFERENCE_SHIFT


@inline
def load_slot(slot: Address) -> ObjectRef:
    return decode(slot.load_u32())


@inline
def store_slot(slot: Address, target: ObjectRef) -> None:
    """With no barrier."""
    slot.store_u32(encode(target))
