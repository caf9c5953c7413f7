"""Writes a record of HPROF for each object. `hprof.py` writes the rest of the file.

Numbers are big-endian. An object's ID is its address, and a class's is the address of its Class object.
"""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.objects import SLOT_BYTES, Kind, ObjectRef
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Struct, entry, inline, noinline, u8, u32
from minijvm.platform.libc import EINTR, errno, write
from minijvm.runtime.heap_reports import present_target
from minijvm.runtime.tables import ClassInfo
from minijvm.tools.heap.native.dominators import START
from minijvm.tools.heap.native.graph import Graph, class_number

ID_BYTES = 8
NO_TRACE = 1  # The serial number of an empty stack trace. No allocation has another.
HEAP_DUMP_SEGMENT = 0x1C
INSTANCE_DUMP, OBJECT_ARRAY_DUMP, PRIMITIVE_ARRAY_DUMP = 0x21, 0x22, 0x23

BUFFER_BYTES = 1 << 16
SEGMENT_BYTES = 1 << 20  # A segment ends with the first object that takes it past this size.
# A segment's length has 32 bits, and an object cannot go on in the next. So the longest arrays are cut.
MOST_ARRAY_BYTES = (1 << 32) - 2 * SEGMENT_BYTES


class BasicType(IntEnum):
    OBJECT = 2
    BOOLEAN = 4  # From here on, the low two bits are the log of the size.
    CHAR = 5
    FLOAT = 6
    DOUBLE = 7
    BYTE = 8
    SHORT = 9
    INT = 10
    LONG = 11


class Shape(Struct):
    """What the records need to know of a class."""

    element_type: BasicType  # Of an array.
    value_bytes: int  # What an instance's fields take in its record.
    field_count: int
    fields: Array[u32]  # Pairs of a type and an offset, in the order of the record.


class Writer(Struct):
    graph: Graph
    shapes: Array[Embedded[Shape]]  # By the number of the class.
    file: int
    error_number: int  # Of the first write that failed.
    cut_arrays: int
    count: int
    buffer: Annotated[Array[u8], InPlace(BUFFER_BYTES)]

    @inline
    def put(self, value: int, size: int) -> None:
        if self.count + size > BUFFER_BYTES:
            self.flush()
        place = self.buffer.address + self.count
        for index in range(size):
            (place + index).store_u8((value >> (8 * (size - 1 - index))) & 0xFF)
        self.count += size

    @noinline
    def flush(self) -> None:
        done = 0
        while done < self.count and self.error_number == 0:
            written = write(self.file, self.buffer.address + done, self.count - done)
            if written >= 0:
                done += written
            elif errno() != EINTR:
                self.error_number = errno()
        self.count = 0

    @inline
    def put_value(self, place: Address, type: int) -> None:
        if type == BasicType.OBJECT:
            self.put(int(present_target(place).address), ID_BYTES)
        elif value_bytes(type) == 1:
            self.put(place.load_u8(), 1)
        elif value_bytes(type) == 2:
            self.put(place.load_u16(), 2)
        elif value_bytes(type) == 4:
            self.put(place.load_u32(), 4)
        else:
            self.put(place.load_word(), 8)

    def put_start(self, tag: int, found: ObjectRef) -> None:
        self.put(tag, 1)
        self.put(int(found.address), ID_BYTES)
        self.put(NO_TRACE, 4)

    def put_instance(self, found: ObjectRef, shape: Shape) -> None:
        self.put_start(INSTANCE_DUMP, found)
        self.put(ClassInfo.at(found.descriptor.address).mirror, ID_BYTES)
        self.put(shape.value_bytes, 4)
        for index in range(shape.field_count):
            self.put_value(found.address + shape.fields[2 * index + 1], shape.fields[2 * index])

    def put_array(self, found: ObjectRef, type: int) -> None:
        length, elements = _length_in_dump(found, type), found.elements()
        self.cut_arrays += length < found.length
        self.put_start(OBJECT_ARRAY_DUMP if type == BasicType.OBJECT else PRIMITIVE_ARRAY_DUMP, found)
        self.put(length, 4)
        if type == BasicType.OBJECT:
            self.put(ClassInfo.at(found.descriptor.address).mirror, ID_BYTES)
        else:
            self.put(type, 1)
        stride = SLOT_BYTES if type == BasicType.OBJECT else value_bytes(type)
        for index in range(length):
            self.put_value(elements + index * stride, type)

    def record_bytes(self, found: ObjectRef) -> int:
        shape, start = self.shapes[class_number(found)], 1 + ID_BYTES + 4 + 4
        if not found.descriptor.is_array():
            return start + ID_BYTES + shape.value_bytes
        elements = _length_in_dump(found, shape.element_type) * value_bytes(shape.element_type)
        return start + (ID_BYTES if found.descriptor.kind == Kind.REFERENCE_ARRAY else 1) + elements

    def put_segment(self, first: int) -> int:
        """Write a segment that starts with the object of this number. Give the first that it leaves out."""
        limit, size = first, 0
        while limit < self.graph.objects.length and size < SEGMENT_BYTES:
            size += self.record_bytes(self.graph.object_at(limit))
            limit += 1
        self.put(HEAP_DUMP_SEGMENT, 1)
        self.put(0, 4)  # The time.
        self.put(size, 4)
        for number in range(first, limit):
            found = self.graph.object_at(number)
            if found.descriptor.is_array():
                self.put_array(found, self.shapes[class_number(found)].element_type)
            else:
                self.put_instance(found, self.shapes[class_number(found)])
        return limit


@inline
def value_bytes(type: int) -> int:
    """Give the size that a value of this basic type has in the file."""
    return ID_BYTES if type == BasicType.OBJECT else 1 << (type & 3)


@inline
def _length_in_dump(array: ObjectRef, type: int) -> int:
    return min(array.length, MOST_ARRAY_BYTES // value_bytes(type))


@entry
def write_objects(writer: Writer) -> None:
    number = START + 1
    while number < writer.graph.objects.length and writer.error_number == 0:
        number = writer.put_segment(number)
    writer.flush()
