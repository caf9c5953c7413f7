"""The same source gives the same answers translated as under CPython."""

import enum
from collections.abc import Callable, Iterator
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from native import build, loaded

from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    InPlace,
    Struct,
    entry,
    i16,
    leading_zeros,
    local,
    logical_shift_right,
    size_of,
    static,
    trailing_zeros,
    u8,
    unsigned_below,
)
from minijvm.platform.libc import strlen


class Colour(enum.IntEnum):
    WHITE = 0
    GREY = 1
    BLACK = 2


class Pair(Struct):
    small: u8
    signed: i16
    flag: bool
    colour: Colour

    @property
    def total(self) -> int:
        return self.small + self.signed + self.weight()

    def weight(self) -> int:
        return 1


class Heavy(Pair):
    def weight(self) -> int:
        return 1000


class Table(Struct):
    first: Embedded[Heavy]
    rows: Annotated[Array[Embedded[Pair]], InPlace(8)]
    bytes: Annotated[Array[u8], InPlace(64)]


table = static(Table)


def evens(limit: int) -> Iterator[int]:
    n = 0
    while True:
        if n >= limit:
            return
        yield n
        n += 2


def evens_twice(limit: int) -> Iterator[int]:
    yield from evens(limit)
    yield -1
    yield from evens(limit // 2)


def twice(function: Callable[[int], int], n: int) -> int:
    return function(function(n))


def successor(n: int, by: int = 1) -> int:
    return n + by


@entry
def arithmetic(a: int, b: int) -> int:
    quotient = a // b + a % b if b != 0 else -a
    return quotient + a // 8 + a % 16 + (a >> 3) + (~b << 2) + (a ^ b) + abs(a) + min(a, b, 7) + int(a / 3.0)


@entry
def logic(a: int, b: int) -> int:
    total = 0
    if 0 < a <= b or (not b and a % 3):
        total += 1
    elif a in (1, -2, 5):
        total += 2
    a, b = b, a
    return total * 10 + (a > b and b != 3) + unsigned_below(a, b) * 4


@entry
def bits(a: int, b: int) -> int:
    return trailing_zeros(a) + leading_zeros(b) * 64 + abs(a).bit_count() + logical_shift_right(a, 40)


@entry
def loops(a: int, b: int) -> int:
    total = 0
    for n in evens_twice(a % 20):
        if n == 4:
            continue
        if n == b % 17:
            break
        for m in evens(n):
            total += m
    for n in range(a % 9, -3, -2):
        total = total * 3 + n
    for n in (3, 5):
        total += n * (10, 20, 30)[b % 3]
    return total + twice(successor, a) + successor(by=b, n=2)


@entry
def memory(a: int, b: int) -> int:
    row = table.rows[b % 8]
    row.small = a
    row.signed = b
    row.flag = a < b
    row.colour = Colour.GREY if a & 1 else Colour.BLACK
    table.first.small = b
    table.bytes.address.fill(64, 0xFF)
    table.bytes[a % 63] = b
    scratch = local(Pair)
    scratch.signed += a
    distance = row.address - table.address + int(Address(abs(a)).align_up(8))
    found = table.bytes.address.which_of_64_bytes_are_not_ff() % 1001
    return row.total + table.first.total + row.flag + row.colour + scratch.total + distance + found


@entry
def text(a: int, b: int) -> int:
    name = "é%" if a < b else "other"
    return strlen(f"{a} {b:>12}|{name} {a / 7:.3f} {abs(b):x}") + size_of(Table)


FUNCTIONS = [arithmetic, logic, bits, loops, memory, text]
numbers = st.integers(-(2**40), 2**40) | st.integers(-9, 9)


@pytest.fixture(scope="module")
def image():
    with loaded(build(*FUNCTIONS)) as image:
        yield image


@pytest.mark.parametrize("function", FUNCTIONS)
@settings(derandomize=True, max_examples=150, deadline=None)
@given(a=numbers, b=numbers)
def test_translated_code_agrees_with_cpython(image, function, a, b):
    assert image.call(function, a, b) == function(a, b)
