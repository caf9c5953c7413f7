"""Writes a snapshot as HPROF 1.0.2, the format of HotSpot's heap dumps.

A file is a list of records. First come the names, the classes and the stack traces. Then *segments* hold the
classes' fields, the roots, and the objects, which `native/records.py` writes.
"""

from __future__ import annotations

import ctypes
import os
import struct
import time
from array import array
from collections.abc import Iterator
from itertools import chain

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.pool import encode_text
from minijvm.lowlevel import Address, Array, Embedded, local, size_of, u32
from minijvm.runtime.program import ClassLayout, FieldLayout, Position
from minijvm.tools.heap.jdk_names import JDK_FIELDS, missing_classes
from minijvm.tools.heap.native import records
from minijvm.tools.heap.native.records import ID_BYTES, NO_TRACE, BasicType, Shape, value_bytes
from minijvm.tools.heap.roots import Stack
from minijvm.tools.heap.snapshot import Snapshot
from minijvm.tools.messages import counted, warn

_UTF8, _LOAD_CLASS, _FRAME, _TRACE, _HEAP_DUMP_END = 0x01, 0x02, 0x04, 0x05, 0x2C
_ROOT_JAVA_FRAME, _ROOT_STICKY_CLASS, _ROOT_MONITOR_USED, _ROOT_THREAD_OBJECT = 0x03, 0x05, 0x07, 0x08
_ROOT_UNKNOWN, _CLASS_DUMP = 0xFF, 0x20
_NO_LINE = -1
_PRIMITIVE_TYPES = dict(zip("ZCFDBSIJ", list(BasicType)[1:], strict=True))


def write(snapshot: Snapshot, file: int) -> None:
    """Write the dump to an open file, or raise OSError."""
    with open(file, "wb", closefd=False) as stream:
        stream.write(b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", ID_BYTES, time.time_ns() // 1_000_000))
        stream.writelines(_Preface(snapshot).records())
        stream.flush()
        _write_objects(snapshot, file)
        stream.write(_record(_HEAP_DUMP_END, b""))


def _record(tag: int, body: bytes) -> bytes:
    return struct.pack(">BII", tag, 0, len(body)) + body


def _type_of(descriptor: str) -> BasicType:
    return _PRIMITIVE_TYPES.get(descriptor, BasicType.OBJECT)


def _write_objects(snapshot: Snapshot, file: int) -> None:
    memory = ctypes.create_string_buffer(size_of(Shape) * len(snapshot.classes))
    writer = local(records.Writer)
    writer.graph, writer.file = snapshot.graph, file
    writer.shapes = Array[Embedded[Shape]](Address(ctypes.addressof(memory)))
    tables = []  # This keeps them alive.
    for number, cls in enumerate(snapshot.classes):
        fields = [(_type_of(field.descriptor), field.place) for field in snapshot.instance_fields(cls)]
        tables.append(array("I", chain(*fields)))
        shape = writer.shapes[number]
        shape.element_type, shape.value_bytes = _type_of(cls.name[1:]), _value_bytes(snapshot, cls)
        shape.field_count, shape.fields = len(fields), Array[u32](Address(tables[-1].buffer_info()[0]))
    snapshot.native.call(records.write_objects, writer)
    if writer.error_number:
        raise OSError(writer.error_number, os.strerror(writer.error_number))
    if writer.cut_arrays:
        arrays = counted(writer.cut_arrays, "array")
        warn(f"HPROF has room for 4 GB of an array, so the dump lacks the end of {arrays}")


def _value_bytes(snapshot: Snapshot, cls: ClassLayout) -> int:
    return sum(value_bytes(_type_of(field.descriptor)) for field in snapshot.instance_fields(cls))


class _Preface:
    """All that comes before the objects. A class's serial number is one more than its number."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.class_of_classes = snapshot.classes[snapshot.class_numbers["java/lang/Class"]]
        self.name_ids: dict[str, int] = {}
        self.frame_ids: dict[Position, int] = {}

    def records(self) -> Iterator[bytes]:
        threads = list(enumerate(self.snapshot.roots.stacks, 1))
        traces = [self._trace(serial, stack) for serial, stack in threads]
        frames = [self._frame(position, frame_id) for position, frame_id in self.frame_ids.items()]
        layouts = [*self.snapshot.classes, *missing_classes(self.snapshot.class_numbers)]
        classes = {number: cls for number, cls in enumerate(layouts) if not cls.is_primitive}
        loads = [
            struct.pack(">IQIQ", n + 1, c.mirror, NO_TRACE, self._id(c.name)) for n, c in classes.items()
        ]
        segment = b"".join(
            [
                *map(self._class_dump, layouts),
                *(self._thread_object(serial, stack) for serial, stack in threads),
                *(root for serial, stack in threads for root in self._roots_of(serial, stack)),
                *(struct.pack(">BQ", _ROOT_STICKY_CLASS, cls.mirror) for cls in classes.values()),
                *self._roots(_ROOT_UNKNOWN, [self.snapshot.roots.pending]),
            ]
        )
        yield from (_record(_UTF8, struct.pack(">Q", n) + encode_text(s)) for s, n in self.name_ids.items())
        yield from (_record(_LOAD_CLASS, load) for load in loads)
        yield _record(_TRACE, struct.pack(">III", NO_TRACE, 0, 0))
        yield from (*frames, *traces, _record(records.HEAP_DUMP_SEGMENT, segment))

    def _id(self, name: str) -> int:
        return self.name_ids.setdefault(name, len(self.name_ids) + 1)

    # Threads

    def _trace(self, serial: int, stack: Stack) -> bytes:
        methods = (method for frame in stack.frames for method in frame.methods)
        ids = [self.frame_ids.setdefault(method, len(self.frame_ids) + 1) for method in methods]
        return _record(_TRACE, struct.pack(f">III{len(ids)}Q", NO_TRACE + serial, serial, len(ids), *ids))

    def _frame(self, position: Position, frame_id: int) -> bytes:
        names = map(self._id, (position.method, position.descriptor, position.file or "Unknown Source"))
        class_serial = self.snapshot.class_numbers[position.class_name] + 1
        return _record(
            _FRAME, struct.pack(">4QIi", frame_id, *names, class_serial, position.line or _NO_LINE)
        )

    def _thread_object(self, serial: int, stack: Stack) -> bytes:
        java_thread = self.snapshot.present(stack.java_thread)
        return struct.pack(">BQII", _ROOT_THREAD_OBJECT, java_thread, serial, NO_TRACE + serial)

    def _roots_of(self, serial: int, stack: Stack) -> Iterator[bytes]:
        """Give a thread's roots. Those of an inlined method count for the method that it lies in."""
        depth, last = 0, sum(len(frame.methods) for frame in stack.frames) - 1
        for frame in stack.frames:
            # A frame that the trace leaves out gives its roots to its caller.
            place = struct.pack(">Ii", serial, min(depth + max(len(frame.methods) - 1, 0), last))
            yield from (root + place for root in self._roots(_ROOT_JAVA_FRAME, frame.targets))
            depth += len(frame.methods)
        yield from self._roots(_ROOT_MONITOR_USED, stack.locked)
        yield from self._roots(_ROOT_UNKNOWN, [each for each in stack.others if each not in stack.locked])

    def _roots(self, tag: int, targets: list[int]) -> Iterator[bytes]:
        return (struct.pack(">BQ", tag, each) for each in filter(None, map(self.snapshot.present, targets)))

    # Classes

    def _class_dump(self, cls: ClassLayout) -> bytes:
        if cls.is_primitive:  # As on HotSpot, `int.class` is a plain instance.
            return struct.pack(
                ">BQIQI", records.INSTANCE_DUMP, cls.mirror, NO_TRACE, self.class_of_classes.mirror, 0
            )
        superclass = 0 if cls.superclass is None else self.snapshot.classes[cls.superclass].mirror
        fields = [] if cls is self.class_of_classes else cls.fields
        size = 0 if cls is self.class_of_classes else _value_bytes(self.snapshot, cls)
        return b"".join(
            [
                # The zeros stand for a loader, signers, a domain and two spare IDs; and for a constant pool.
                struct.pack(f">BQIQ{5 * ID_BYTES}xI2x", _CLASS_DUMP, cls.mirror, NO_TRACE, superclass, size),
                struct.pack(">H", len(cls.statics)),
                *(self._declare(cls, field) + self._static_value(field) for field in cls.statics),
                struct.pack(">H", len(fields)),
                *(self._declare(cls, field) for field in fields),
            ]
        )

    def _declare(self, cls: ClassLayout, field: FieldLayout) -> bytes:
        name, descriptor = JDK_FIELDS.get((cls.name, field.name), (field.name, field.descriptor))
        return struct.pack(">QB", self._id(name), _type_of(descriptor))

    def _static_value(self, field: FieldLayout) -> bytes:
        if is_reference(field.descriptor):
            return struct.pack(">Q", self.snapshot.present(Address(field.place).load_word()))
        return ctypes.string_at(field.place, value_bytes(_type_of(field.descriptor)))[::-1]
