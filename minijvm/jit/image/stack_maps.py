"""Turns LLVM's stack maps (format 3) into the table in which the runtime looks up a return address."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from minijvm.jit.image.data import Data
from minijvm.lowlevel import size_of
from minijvm.runtime import platform
from minijvm.runtime.image import Image
from minijvm.runtime.stacks import WORD_BYTES
from minijvm.runtime.tables import CallSite, call_site_hash

_DIRECT, _INDIRECT, _CONSTANT, _LARGE_CONSTANT = 2, 3, 4, 5
_SECTION = ".llvm_stackmaps"
NOTE_SHIFT = 32  # A statepoint's id may have a note's number, plus one, above its position.


class _Location(NamedTuple):
    kind: int
    size: int
    register: int
    offset: int  # Or the constant.


class Record(NamedTuple):
    """The stack map of one call."""

    return_address: int
    frame_bytes: int | None  # With the saved frame pointer. None if the function aligns its stack pointer.
    position: int
    has_handler: bool
    note: int | None  # The number that `root_tags` gave it.
    kept: list[int]  # The offset in the frame of each entry in the array of kept locals.
    roots: dict[int, list[int]]  # The offset of each other root, and the tags that `root_tags` gave it.


def statepoint_id(position: int, has_handler: bool) -> int:
    return (position << 1) | has_handler


def records_in(code: Image) -> list[Record]:
    """Read the stack maps of all the calls in a program."""
    return [
        _record(*fields)
        for sections in code.sections
        if _SECTION in sections
        for fields in _records(code.memory, sections[_SECTION] - code.base)
    ]


def write_call_sites(code: Image, data: Data) -> tuple[int, int]:
    """Write the hash table of all the calls, and give its address and the mask for its indexes."""
    records = records_in(code)
    mask = (2 << len(records).bit_length()) - 1
    table = data.allocate((mask + 1) * size_of(CallSite))
    taken: set[int] = set()
    for record in records:
        index = call_site_hash(record.return_address) & mask
        while index in taken:
            index = (index + 1) & mask
        taken.add(index)
        offsets = sorted({*record.kept, *record.roots})
        data.fill(
            CallSite,
            table + index * size_of(CallSite),
            return_address=record.return_address,
            position=record.position,
            has_handler=record.has_handler,
            root_count=len(offsets),
            root_offsets=data.append(struct.pack(f"<{len(offsets)}i", *offsets)),
        )
    return table, mask


def _record(return_address: int, frame_bytes: int, identifier: int, locations: list[_Location]) -> Record:
    """Work out where the roots of one call lie in its frame.

    A statepoint lists its convention, its flags, a count, that many "deopt" operands, and its references.
    Our deopt operands come in pairs: an array of further roots in the frame, and that array's length.
    Each reference is a pair: the base of its object, which is the reference again or a tag, and itself.
    """
    deopt_count, kept = locations[2].offset, []
    for at in range(3, 3 + deopt_count, 2):
        array, length = locations[at : at + 2]
        assert array.kind == _DIRECT, array
        kept += [_offset(array) + index * WORD_BYTES for index in range(length.offset)]
    roots: dict[int, list[int]] = {}  # A slot may be listed several times, and must be updated once.
    pairs = locations[3 + deopt_count :]
    for base, location in zip(pairs[::2], pairs[1::2], strict=True):
        if location.kind not in (_CONSTANT, _LARGE_CONSTANT):
            assert location.kind == _INDIRECT and location.size == WORD_BYTES, location
            assert base == location or base.kind == _CONSTANT, base
            roots.setdefault(_offset(location), []).extend([base.offset] * (base != location))
    note, identifier = divmod(identifier, 1 << NOTE_SHIFT)
    return Record(
        return_address=return_address,
        frame_bytes=frame_bytes if frame_bytes >= 0 else None,
        position=identifier >> 1,
        has_handler=bool(identifier & 1),
        note=note - 1 if note else None,
        kept=kept,
        roots=roots,
    )


def _offset(location: _Location) -> int:
    """Give a location's offset. Its sign tells the runtime which register it counts from."""
    expected = platform.FRAME_POINTER if location.offset < 0 else platform.STACK_POINTER
    assert location.register == expected, location
    return location.offset


def _records(memory: bytes, at: int) -> Iterator[tuple[int, int, int, list[_Location]]]:
    version, function_count, constant_count, _ = struct.unpack_from("<B3xIII", memory, at)
    assert version == 3, version
    functions = struct.iter_unpack("<QqQ", memory[at + 16 : at + 16 + 24 * function_count])
    at += 16 + 24 * function_count + 8 * constant_count
    for function, frame_bytes, record_count in functions:
        for _ in range(record_count):
            identifier, offset, count = struct.unpack_from("<QI2xH", memory, at)
            listed = struct.iter_unpack("<BxHH2xi", memory[at + 16 : at + 16 + 12 * count])
            yield function + offset, frame_bytes, identifier, [_Location(*fields) for fields in listed]
            at += 16 + 12 * count
            at += -at % 8
            at += 4 + 4 * struct.unpack_from("<2xH", memory, at)[0]  # Live-out registers
            at += -at % 8
