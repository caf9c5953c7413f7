"""Turns LLVM's stack maps (format 3) into the table in which the runtime looks up a return address."""

import functools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minijvm.jit.image.data import Data
from minijvm.jit.image.elf import STACK_MAPS, ObjectFile
from minijvm.platform import processor
from minijvm.runtime.stacks import WORD_BYTES
from minijvm.runtime.tables import CallSite, CallSites, call_site_hash

_DIRECT, _INDIRECT, _CONSTANT, _LARGE_CONSTANT = 2, 3, 4, 5
NOTE_SHIFT = 32  # A statepoint's id may have a note's number, plus one, above its position.


class _Location(NamedTuple):
    kind: int
    size: int
    register: int
    offset: int  # Or the constant.


class Record(NamedTuple):
    """The stack map of one call."""

    return_offset: int  # From the start of its function.
    frame_bytes: int | None  # With the saved frame pointer. None if the function aligns its stack pointer.
    position: int
    has_handler: bool
    note: int | None  # The number that `root_tags` gave it.
    arrays: tuple[range, ...]  # The offsets in the frame of each array of kept locals.
    roots: dict[int, list[int]]  # The offset of each other root, and the tags that `root_tags` gave it.

    @property
    def kept(self) -> list[int]:
        return [offset for array in self.arrays for offset in array]


Call = tuple[int, int, tuple[bool, int, bytes]]
"""What the runtime needs of a record: where it returns, its position, and what its frame is like."""


def statepoint_id(position: int, has_handler: bool) -> int:
    return (position << 1) | has_handler


def records_in(file: ObjectFile) -> dict[str, list[Record]]:
    """Read the stack maps of an object file, by the symbol of their function."""
    for index, section in enumerate(file.sections):
        if file.section_name(section) == STACK_MAPS:
            names = [file.symbols[symbol].name for _, _, _, symbol, _ in sorted(file.relocations([index]))]
            return dict(zip(names, _functions(file.contents(section)), strict=True))
    return {}


def calls_in(file: ObjectFile) -> dict[str, list[Call]]:
    """Give the calls of each function in an object file."""

    @functools.cache  # All the calls of a long method list the same long array.
    def packed(arrays: tuple[range, ...], roots: tuple[int, ...]) -> bytes:
        offsets = sorted({*roots}.union(*arrays))
        return struct.pack(f"<{len(offsets)}i", *offsets)

    def call(record: Record) -> Call:
        frame = record.has_handler, record.frame_bytes or 0, packed(record.arrays, (*record.roots,))
        return record.return_offset, record.position, frame

    return {symbol: [*map(call, records)] for symbol, records in records_in(file).items()}


def write_call_sites(calls: Sequence[Call], data: Data) -> int:
    """Write the hash table of a batch's calls, and give the address of its `CallSites`.

    The calls have their final addresses and positions by now.
    """
    pack, offsets_at = data.packer(CallSite), functools.cache(data.append)
    mask = (2 << len(calls).bit_length()) - 1
    unused = pack(0, 0, False, 0, 0, 0)
    entries = [unused] * (mask + 1)
    for return_address, position, (has_handler, frame_bytes, offsets) in calls:
        index = call_site_hash(return_address) & mask
        while entries[index] is not unused:
            index = (index + 1) & mask
        entries[index] = pack(
            return_address, position, has_handler, frame_bytes, len(offsets) // 4, offsets_at(offsets)
        )
    return data.append(data.packer(CallSites)(data.append(b"".join(entries)), mask))


def _record(return_offset: int, frame_bytes: int, identifier: int, locations: list[_Location]) -> Record:
    """Work out where the roots of one call lie in its frame.

    A statepoint lists its convention, its flags, a count, that many "deopt" operands, and its references.
    Our deopt operands come in pairs: an array of further roots in the frame, and that array's length.
    Each reference is a pair: the base of its object, which is the reference again or a tag, and itself.
    """
    deopt_count, arrays = locations[2].offset, []
    for at in range(3, 3 + deopt_count, 2):
        array, length = locations[at : at + 2]
        assert array.kind == _DIRECT, array
        arrays.append(range(_offset(array), _offset(array) + length.offset * WORD_BYTES, WORD_BYTES))
    roots: dict[int, list[int]] = {}  # A slot may be listed several times, and must be updated once.
    pairs = locations[3 + deopt_count :]
    for base, location in zip(pairs[::2], pairs[1::2], strict=True):
        if location.kind not in (_CONSTANT, _LARGE_CONSTANT):
            assert location.kind == _INDIRECT and location.size == WORD_BYTES, location
            assert base == location or base.kind == _CONSTANT, base
            roots.setdefault(_offset(location), []).extend([base.offset] * (base != location))
    assert frame_bytes >= 0 or not processor.NEEDS_FRAME_SIZES, "a Java method has aligned its stack pointer"
    note, identifier = divmod(identifier, 1 << NOTE_SHIFT)
    return Record(
        return_offset=return_offset,
        frame_bytes=frame_bytes if frame_bytes >= 0 else None,
        position=identifier >> 1,
        has_handler=bool(identifier & 1),
        note=note - 1 if note else None,
        arrays=tuple(arrays),
        roots=roots,
    )


def _offset(location: _Location) -> int:
    """Give a location's offset. Its sign tells the runtime which register it counts from."""
    expected = processor.FRAME_POINTER if location.offset < 0 else processor.STACK_POINTER
    assert location.register == expected, location
    return location.offset


def _functions(section: bytes) -> Iterator[list[Record]]:
    """Give the records of each function in turn."""
    version, function_count, constant_count, _ = struct.unpack_from("<B3xIII", section)
    assert version == 3, version
    at = 16 + 24 * function_count + 8 * constant_count
    for _, frame_bytes, record_count in struct.iter_unpack("<QqQ", section[16 : 16 + 24 * function_count]):
        records = []
        for _ in range(record_count):
            identifier, offset, count = struct.unpack_from("<QI2xH", section, at)
            listed = struct.iter_unpack("<BxHH2xi", section[at + 16 : at + 16 + 12 * count])
            records.append(_record(offset, frame_bytes, identifier, [*map(_Location._make, listed)]))
            at += 16 + 12 * count
            at += -at % 8
            at += 4 + 4 * struct.unpack_from("<2xH", section, at)[0]  # Live-out registers
            at += -at % 8
        yield records
