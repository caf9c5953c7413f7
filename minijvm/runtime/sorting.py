"""The native methods under `java.util.NumberSort`. Each takes a bounded step, so that no pause waits long.

They see each element as a *key*: a signed word with the element's order, and with its bits at the top.
So one sort serves every type of number.
"""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.objects import ObjectRef
from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import (
    Address,
    Array,
    InPlace,
    Struct,
    entry,
    i32,
    inline,
    leading_zeros,
    local,
    logical_shift_right,
    noinline,
    system,
    trailing_zeros,
    u8,
    u16,
)
from minijvm.runtime.vectors import RANKED_AT_ONCE, words_below

_LARGEST_KEY = (1 << 63) - 1
_STRETCH = 32
_CROWD = 16  # A bucket with up to so many keys is sorted by insertion.


class Order(IntEnum):
    """How an element's bits give its order. NumberSort has the same numbers."""

    SIGNED = 0
    UNSIGNED = 1
    FLOATING = 2


class FewKeys(Struct):
    """Room to sort so few keys that each can be compared with all at once."""

    keys: Annotated[Array[int], InPlace(RANKED_AT_ONCE)]
    ties: Annotated[Array[u8], InPlace(RANKED_AT_ONCE)]  # How many keys of each rank have been placed.


class Keys(Struct):
    """An array of numbers, seen as keys."""

    elements: Address
    shift: int
    flipped: int  # The bits that run backwards in a negative number.
    offset: int  # What is subtracted last. It wraps the NaNs that have a sign bit round to the end.

    @inline
    def view(self, array: ObjectRef, order: int) -> None:
        self.elements, self.shift = array.elements(), array.descriptor.element_shift
        if order == Order.UNSIGNED:
            self.offset = -1 << 63
        elif order == Order.FLOATING:
            self.flipped = _LARGEST_KEY if self.shift == 3 else 0x7FFF_FFFF << 32
            self.offset = (1 << 52) - 1 if self.shift == 3 else ((1 << 23) - 1) << 32

    @inline
    def place(self, index: int) -> Address:
        return self.elements + (index << self.shift)

    @inline
    def bits(self, index: int) -> int:
        if self.shift == 2:
            return (self.elements + 4 * index).load_u32() << 32
        if self.shift == 3:
            return (self.elements + 8 * index).load_word()
        if self.shift == 1:
            return (self.elements + 2 * index).load_u16() << 48
        return (self.elements + index).load_u8() << 56

    @inline
    def set_bits(self, index: int, bits: int) -> None:
        if self.shift == 2:
            (self.elements + 4 * index).store_u32(bits >> 32)
        elif self.shift == 3:
            (self.elements + 8 * index).store_word(bits)
        elif self.shift == 1:
            (self.elements + 2 * index).store_u16(bits >> 48)
        else:
            (self.elements + index).store_u8(bits >> 56)

    @inline
    def key_of(self, bits: int) -> int:
        return (bits ^ ((bits >> 63) & self.flipped)) - self.offset

    @inline
    def key(self, index: int) -> int:
        return self.key_of(self.bits(index))

    @inline
    def set_key(self, index: int, key: int) -> None:
        bits = key + self.offset
        self.set_bits(index, bits ^ ((bits >> 63) & self.flipped))


@entry
def key_at(array: ObjectRef, order: i32, index: i32) -> int:
    keys = local(Keys)
    keys.view(array, order)
    return keys.key(index)


# Each of the next four inlines its loop twice. In the copy for ints and floats, LLVM knows `shift`.


@entry
def end_of_run(array: ObjectRef, order: i32, start: i32, end: i32, descends: bool) -> i32:
    keys = local(Keys)
    keys.view(array, order)
    if keys.shift == 2:
        return _end_of_run(keys, start, end, -int(descends))
    return _end_of_run(keys, start, end, -int(descends))


@inline
def _end_of_run(keys: Keys, start: int, end: int, inverted: int) -> int:
    while end - start > _STRETCH:
        steps_back = 0
        for index in range(start, start + _STRETCH):
            steps_back |= int(keys.key(index + 1) ^ inverted < keys.key(index) ^ inverted)
        if steps_back:
            break
        start += _STRETCH
    for index in range(start + 1, end):
        if keys.key(index) ^ inverted < keys.key(index - 1) ^ inverted:
            return index
    return end


@entry
def swap_ends(array: ObjectRef, first: i32, last: i32, count: i32) -> None:
    keys = local(Keys)
    keys.view(array, Order.SIGNED)
    if keys.shift == 2:
        _swap_ends(keys, first, last, count)
    else:
        _swap_ends(keys, first, last, count)


@inline
def _swap_ends(keys: Keys, first: int, last: int, count: int) -> None:
    for step in range(count):
        bits = keys.bits(first + step)
        keys.set_bits(first + step, keys.bits(last - step))
        keys.set_bits(last - step, bits)


@entry
def merge_runs(
    array: ObjectRef, order: i32, right: i32, end: i32, spare: ObjectRef, left: i32, left_end: i32
) -> int:
    keys = local(Keys)
    keys.view(array, order)
    if keys.shift == 2:
        return _merge_runs(keys, right, end, spare, left, left_end)
    return _merge_runs(keys, right, end, spare, left, left_end)


@inline
def _merge_runs(keys: Keys, right: int, end: int, spare: ObjectRef, left: int, left_end: int) -> int:
    lefts = local(Keys)
    lefts.elements, lefts.shift = spare.elements(), keys.shift
    gap = spare.length  # Less `left`, this is how far before `right` the next key goes.
    while left < left_end and right < end:
        # Nearly sorted runs hardly interleave, so a whole stretch of one mostly comes next.
        if left_end - left >= _STRETCH and keys.key_of(lefts.bits(left + _STRETCH - 1)) <= keys.key(right):
            keys.place(right + left - gap).copy_from(lefts.place(left), _STRETCH << keys.shift)
            left += _STRETCH
        elif end - right >= _STRETCH and keys.key(right + _STRETCH - 1) < keys.key_of(lefts.bits(left)):
            keys.place(right + left - gap).copy_from(keys.place(right), _STRETCH << keys.shift)
            right += _STRETCH
        else:
            left_stop, stop = min(left + _STRETCH, left_end), min(right + _STRETCH, end)
            while left < left_stop and right < stop:
                first, second = lefts.bits(left), keys.bits(right)
                if keys.key_of(first) <= keys.key_of(second):
                    keys.set_bits(right + left - gap, first)
                    left += 1
                else:
                    keys.set_bits(right + left - gap, second)
                    right += 1
    return (left << 32) | right


@entry
def partition(array: ObjectRef, order: i32, split: i32, start: i32, end: i32, pivot: int) -> i32:
    keys = local(Keys)
    keys.view(array, order)
    if keys.shift == 2:
        return _partition(keys, split, start, end, pivot)
    return _partition(keys, split, start, end, pivot)


@inline
def _partition(keys: Keys, split: int, start: int, end: int, pivot: int) -> int:
    for index in range(start, end):  # There is no branch here to mispredict.
        bits = keys.bits(index)
        keys.set_bits(index, keys.bits(split))
        keys.set_bits(split, bits)
        split += int(keys.key_of(bits) <= pivot)
    return split


@entry
def sort_piece(array: ObjectRef, order: i32, start: i32, count: i32) -> None:
    keys = local(Keys)
    keys.view(array, order)
    few, are_few = local(FewKeys), count <= RANKED_AT_ONCE
    copy = few.keys if are_few else Array[int](c_heap.resize(Address(0), 8 * count, "a sort"))
    for index in range(count):
        copy[index] = keys.key(start + index)
    if are_few:
        for index in range(count):
            rank = (words_below(copy.address, copy[index]) & ((1 << count) - 1)).bit_count()
            keys.set_key(start + rank + few.ties[rank], copy[index])
            few.ties[rank] += 1
        return
    _distribute(copy, count)
    for index in range(count):
        keys.set_key(start + index, copy[index])
    system.free(copy.address)


@noinline
def _insert_all(source: Array[int], target: Array[int], count: int) -> None:
    """Sort keys by insertion. The two latest are ordered without a branch, since most move no further."""
    greatest = source[0]
    for index in range(1, count):
        key = min(source[index], greatest)
        greatest = max(source[index], greatest)
        hole = index - 1
        while hole > 0 and target[hole - 1] > key:
            target[hole] = target[hole - 1]
            hole -= 1
        target[hole] = key
    target[count - 1] = greatest


def _distribute(keys: Array[int], count: int) -> None:
    """Sort fewer than 65,536 keys, by dealing them into about as many buckets of equal width.

    A crowded bucket is dealt again. Each deal settles at least four more bits, so the time is linear.
    """
    least, greatest, varying = keys[0], keys[0], 0
    for index in range(count):
        least, greatest = min(least, keys[index]), max(greatest, keys[index])
        varying |= keys[index] ^ keys[0]
    if least == greatest:
        return
    shift = leading_zeros(count) - leading_zeros(greatest - least)
    is_exact = shift <= trailing_zeros(varying) + 1  # Then each value can have a bucket of its own.
    if is_exact:
        shift = trailing_zeros(varying)
    buckets = logical_shift_right(greatest - least, shift) + 1
    dealt = Array[int](c_heap.resize(Address(0), 8 * count + 2 * buckets, "a sort"))
    places = Array[u16](dealt.address + 8 * count)
    places.address.fill(2 * buckets, 0)
    for index in range(count):
        places[logical_shift_right(keys[index] - least, shift)] += 1
    if is_exact:
        _spell_out(keys, count, places, least, shift)
    else:
        _deal(keys, count, dealt, places, buckets, least, shift)
    system.free(dealt.address)


@inline
def _spell_out(keys: Array[int], count: int, sizes: Array[u16], least: int, shift: int) -> None:
    """Write each bucket's one value as many times as it was counted."""
    place, bucket = 0, 0
    while place < count:
        key, size = least + (bucket << shift), sizes[bucket]
        keys[place] = key  # The size is mostly 0 or 1, which then needs no branch.
        for index in range(place + 1, place + size):
            keys[index] = key
        place, bucket = place + size, bucket + 1


@inline
def _deal(
    keys: Array[int], count: int, dealt: Array[int], places: Array[u16], buckets: int, least: int, shift: int
) -> None:
    """Move the keys into their buckets, whose sizes `places` holds at first, and then back in order."""
    total, fullest = 0, 0
    for bucket in range(buckets):
        size = places[bucket]
        places[bucket] = total
        total, fullest = total + size, max(fullest, size)
    for index in range(count):
        bucket = logical_shift_right(keys[index] - least, shift)
        place = places[bucket]
        dealt[place], places[bucket] = keys[index], place + 1
    if fullest > _CROWD:
        start = 0
        for bucket in range(buckets):
            if places[bucket] - start > _CROWD:
                _distribute(Array[int](dealt.address + 8 * start), places[bucket] - start)
            start = places[bucket]
    _insert_all(dealt, keys, count)
