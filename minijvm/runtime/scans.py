"""The native methods that compare, search, hash and convert text and arrays of numbers, a block at a time.

A *text* is an array of one byte for each character, or of two if it is wide. So a `char[]` is a wide text.
A block may reach beyond its array, but never into another page, which might not be mapped.
"""

from collections.abc import Callable
from typing import TypeVar

from minijvm.gc.objects import ARRAY_HEADER_BYTES, ObjectRef
from minijvm.lowlevel import (
    Address,
    Array,
    entry,
    i8,
    i32,
    inline,
    leading_zeros,
    likely,
    logical_shift_right,
    ones_from_highest,
    ones_in,
    trailing_zeros,
    u8,
    u16,
    unsigned,
)
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.runtime import vectors
from minijvm.runtime.natives import element_address
from minijvm.runtime.vectors import BLOCK_BYTES, HASHED_AT_ONCE

T = TypeVar("T", u8, i8, u16, i32)
_HASH_STEP = pow(31, HASHED_AT_ONCE, 1 << 32)


@inline
def _place(text: ObjectRef, wide: bool, index: int) -> Address:
    return text.address + ARRAY_HEADER_BYTES + (index << int(wide))


@inline
def _char_at(text: ObjectRef, wide: bool, index: int) -> int:
    return _place(text, True, index).load_u16() if wide else _place(text, False, index).load_u8()


@inline
def _stays_in_page(block: Address) -> bool:
    return likely(int(block) & (PAGE_BYTES - 1) <= PAGE_BYTES - BLOCK_BYTES)


# Comparing


@entry
def mismatch(a: ObjectRef, a_start: i32, b: ObjectRef, b_start: i32, count: i32) -> i32:
    shift = a.descriptor.element_shift
    return _equal_bytes(element_address(a, a_start), element_address(b, b_start), count << shift) >> shift


def _equal_bytes(a: Address, b: Address, count: int) -> int:
    """Count the bytes before the first difference, up to `count`."""
    at = 0
    while count - at >= BLOCK_BYTES:
        differences = vectors.differing_bytes(a + at, b + at)
        if differences:
            return at + trailing_zeros(differences)
        at += BLOCK_BYTES
    if at < count and _stays_in_page(a + at) and _stays_in_page(b + at):
        return min(at + trailing_zeros(vectors.differing_bytes(a + at, b + at)), count)
    while at < count and (a + at).load_u8() == (b + at).load_u8():
        at += 1
    return at


@entry
def text_mismatch(
    a: ObjectRef, a_wide: bool, a_start: i32, b: ObjectRef, b_wide: bool, b_start: i32, count: i32
) -> i32:
    if a_wide == b_wide:
        shift = int(a_wide)
        return _equal_bytes(_place(a, a_wide, a_start), _place(b, b_wide, b_start), count << shift) >> shift
    same = 0
    while same < count and _char_at(a, a_wide, a_start + same) == _char_at(b, b_wide, b_start + same):
        same += 1
    return same


# Searching


@inline
def _matches(text: ObjectRef, wide: bool, start: int, count: int, char: int) -> int:
    """Give the mask of the places that have this character, among `count`. They fill at most a block."""
    beyond = (BLOCK_BYTES >> int(wide)) - count
    before = 0 if beyond == 0 or _stays_in_page(_place(text, wide, start)) else beyond
    block = _place(text, wide, start - before)
    mask = vectors.equal_chars(block, char) if wide else vectors.equal_bytes(block, char)
    return logical_shift_right(mask, before) & logical_shift_right(-1, 64 - count)


@inline
def _first_char(text: ObjectRef, wide: bool, start: int, end: int, char: int) -> int:
    lanes = BLOCK_BYTES >> int(wide)
    while end - start > lanes and _matches(text, wide, start, lanes, char) == 0:
        start += lanes
    found = _matches(text, wide, start, min(end - start, lanes), char) if start < end else 0
    return start + trailing_zeros(found) if found else -1


@entry
def find_char(text: ObjectRef, wide: bool, start: i32, end: i32, char: i32) -> i32:
    return _first_char(text, True, start, end, char) if wide else _first_char(text, False, start, end, char)


@entry
def count_char(text: ObjectRef, wide: bool, end: i32, char: i32) -> i32:
    lanes, count = BLOCK_BYTES >> int(wide), 0
    for start in range(0, end, lanes):
        count += unsigned(_matches(text, wide, start, min(end - start, lanes), char)).bit_count()
    return count


@entry
def find_last_char(text: ObjectRef, wide: bool, end: i32, char: i32) -> i32:
    while end > 0:
        start = max(end - (BLOCK_BYTES >> int(wide)), 0)
        found = _matches(text, wide, start, end - start, char)
        if found:
            return start + 63 - leading_zeros(found)
        end = start
    return -1


@inline
def _candidates(text: ObjectRef, wide: bool, start: int, count: int, first: int, last: int, span: int) -> int:
    """Give the mask of the places that have the character `first`, and `last` so far after it."""
    return _matches(text, wide, start, count, first) & _matches(text, wide, start + span, count, last)


@entry
def find_text(text: ObjectRef, wide: bool, start: i32, end: i32, part: ObjectRef, part_wide: bool) -> i32:
    span = (part.length >> int(part_wide)) - 1
    first, last = _char_at(part, part_wide, 0), _char_at(part, part_wide, span)
    while start < end:
        count = min(end - start, BLOCK_BYTES >> int(wide))
        for at in ones_in(_candidates(text, wide, start, count, first, last, span)):
            if span < 2 or text_mismatch(text, wide, start + at, part, part_wide, 0, span) == span:
                return start + at
        start += count
    return -1


@entry
def find_last_text(text: ObjectRef, wide: bool, end: i32, part: ObjectRef, part_wide: bool) -> i32:
    span = (part.length >> int(part_wide)) - 1
    first, last = _char_at(part, part_wide, 0), _char_at(part, part_wide, span)
    while end > 0:
        start = max(end - (BLOCK_BYTES >> int(wide)), 0)
        for at in ones_from_highest(_candidates(text, wide, start, end - start, first, last, span)):
            if text_mismatch(text, wide, start + at, part, part_wide, 0, span) == span:
                return start + at
        end = start
    return -1


@entry
def end_of_ascii(text: ObjectRef, start: i32, end: i32) -> i32:
    while start < end:
        block = _place(text, False, start)
        if end - start < BLOCK_BYTES and not _stays_in_page(block):
            break
        others = vectors.negative_bytes(block)
        if others:
            return min(start + trailing_zeros(others), end)
        start += BLOCK_BYTES
    while start < end and _char_at(text, False, start) < 0x80:
        start += 1
    return min(start, end)


# Hashing


@inline
def _hash(elements: Array[T], count: int, hash: int, hash_of_block: Callable[[Address], i32]) -> int:
    odd = count % HASHED_AT_ONCE
    for index in range(odd):
        hash = 31 * hash + elements[index]
    for index in range(odd, count, HASHED_AT_ONCE):
        hash = _HASH_STEP * hash + hash_of_block(elements.address + index * elements.element_bytes)
    return hash


@entry
def hash_text(text: ObjectRef, wide: bool, count: i32, hash: i32) -> i32:
    if wide:
        return _hash(Array[u16](_place(text, True, 0)), count, hash, vectors.hash_of_u16)
    return _hash(Array[u8](_place(text, False, 0)), count, hash, vectors.hash_of_u8)


@entry
def hash_bytes(array: ObjectRef) -> i32:
    return _hash(Array[i8](array.elements()), array.length, 1, vectors.hash_of_i8)


@entry
def hash_ints(array: ObjectRef) -> i32:
    return _hash(Array[i32](array.elements()), array.length, 1, vectors.hash_of_i32)


# Converting. LLVM vectorises these loops.


@entry
def bits_of_chars(text: ObjectRef, start: i32, count: i32) -> i32:
    chars, bits = Array[u16](_place(text, True, start)), 0
    for index in range(count):
        bits |= chars[index]
    return bits


@entry
def copy_chars(
    source: ObjectRef,
    from_wide: bool,
    start: i32,
    target: ObjectRef,
    to_wide: bool,
    to_start: i32,
    count: i32,
) -> None:
    origin, place = _place(source, from_wide, start), _place(target, to_wide, to_start)
    if from_wide == to_wide:
        place.copy_from(origin, count << int(to_wide))
    elif to_wide:
        for index in range(count):
            Array[u16](place)[index] = Array[u8](origin)[index]
    else:
        for index in range(count):
            Array[u8](place)[index] = Array[u16](origin)[index]
