"""Measures a whole collector: its accesses to memory, and the memory that it takes outside the heap.

The counting is added as the collector is translated, so the collector reports nothing itself. The verifier
and the logs use the collector's parts too. Each of their functions therefore sets the meter back as it ends.
"""

from __future__ import annotations

from collections.abc import Iterator

from minijvm.gc import heap
from minijvm.gc.spaces import c_heap
from minijvm.labs.accesses import Function, insert_before_accesses, is_collectors, is_observers
from minijvm.labs.kit import unreplaced
from minijvm.lowlevel import Address, Struct, ir, size_of, static
from minijvm.lowlevel.translator import Translator

CACHE_LINE_BYTES = 64  # A fill or a copy counts as one access, and one more for each of these.


class Meter(Struct):
    memory_accesses: int  # The first field, so that it lies at the meter's own address.
    bytes_outside_heap: int  # All that was ever asked for.


meter = static(Meter)


def add_metering(translator: Translator, function: Function, code: ir.Function) -> None:
    """Make a function of the collector count its accesses, or make an observer's leave no trace."""
    place = translator.static(meter)

    def count(size: str) -> Iterator[str]:
        name = "%" + code.name("meter")
        yield f"{name}.lines = udiv i64 {size}, {CACHE_LINE_BYTES}"
        yield f"{name}.cost = add i64 {name}.lines, 1"
        yield f"{name}.before = load i64, ptr {place}"
        yield f"{name}.after = add i64 {name}.before, {name}.cost"
        yield f"store i64 {name}.after, ptr {place}"

    if is_collectors(function):
        insert_before_accesses(code, count)
    elif is_observers(function):
        whole = f"<{size_of(Meter) // 8} x i64>"
        lines, code.lines = code.lines, [f"  %meter = load {whole}, ptr {place}"]
        for line in lines:
            if str(line).startswith("  ret "):
                code.lines.append(f"  store {whole} %meter, ptr {place}")
            code.lines.append(line)


_reserve = unreplaced(heap.reserve)
_allocate = unreplaced(c_heap.allocate)
_resize = unreplaced(c_heap.resize)


def reserve(size: int, place: Address = heap.ANYWHERE) -> Address:
    if place != heap.HEAP_BOTTOM:
        meter.bytes_outside_heap += size
    return _reserve(size, place)


def allocate(size: int, purpose: str) -> Address:
    meter.bytes_outside_heap += size
    return _allocate(size, purpose)


def resize(memory: Address, size: int, purpose: str) -> Address:
    meter.bytes_outside_heap += size
    return _resize(memory, size, purpose)


REPLACEMENTS: dict[Function, Function] = {
    heap.reserve: reserve,
    c_heap.allocate: allocate,
    c_heap.resize: resize,
}
