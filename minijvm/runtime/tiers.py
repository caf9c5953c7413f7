"""What baseline code calls: to count, to move up to optimised code, and to ask about classes.

Invariant: optimised code takes over only at a *trip*, which is each `calls_to_trip`th call of a method and
each `turns_to_trip`th turn of a loop. So every run begins in the baseline, whatever the cache holds.
"""

from __future__ import annotations

from minijvm.gc.objects import OBJECT_ALIGNMENT, Kind, ObjectRef
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    Order,
    entry,
    fence_load_load,
    fence_store_load,
    i32,
    inline,
    noinline,
    u32,
)
from minijvm.platform.libc import usleep
from minijvm.runtime.output import output
from minijvm.runtime.points import RECEIVER_ROWS, Point, Receiver, tiers
from minijvm.runtime.process import process
from minijvm.runtime.safepoints import poll_is_requested
from minijvm.runtime.stacks import is_overflowing
from minijvm.runtime.tables import INFO_SHIFT, ClassInfo
from minijvm.runtime.threads import Thread, current_thread

_NAP_MICROSECONDS = 100


@entry
def count_call(thread: Thread, point: Point) -> bool:
    """Count a call, and say whether the method must stop for a pause or for a full stack."""
    point.count += 1
    if point.count - point.counted >= tiers.calls_to_trip:
        _trip(point)
    return point.can_recurse and (poll_is_requested(thread) or is_overflowing(thread))


@entry
def count_turn(point: Point) -> bool:
    """Count a loop's turn, and say whether the loop has tripped or has optimised code."""
    if not point.code.is_null():
        return True
    point.count += 1
    if point.count - point.counted < tiers.turns_to_trip:
        return False
    _trip(point)
    return True


@inline
def code_at(point: Point) -> Address:
    return point.read_code()


@noinline
def _trip(point: Point) -> None:
    point.work += (point.count - point.counted) * point.size
    point.counted = point.count
    if point.ready.is_null() and point.work >= tiers.patience:
        fence_store_load()  # Or we could see an old request while the compiler sees our old `work`.
        if tiers.is_asked.compare_and_set(0, 1, Order.RELAXED):
            tiers.is_news.store(1, Order.RELAXED)
            process.news.post()
        # Another thread may overwrite `work` with an older sum, and the compiler would then pass it by.
        while tiers.waits and point.ready.is_null() and point.work >= tiers.patience:
            usleep(_NAP_MICROSECONDS)
        if current_thread().allocated.bytes >= OBJECT_ALIGNMENT * point.count:
            _hold_back_garbage()
    _move_up(point)
    _move_up(point.method)  # The next call need not come through this loop's baseline code again.


def _hold_back_garbage() -> None:
    """Wait a little for the compiler, since its code may allocate nothing.

    Otherwise a demo of escape analysis would fill eden many times in its first run, and never in its second.
    """
    while tiers.hold_microseconds > 0 and tiers.is_asked.load(Order.RELAXED):
        tiers.has_held = True
        tiers.hold_microseconds -= _NAP_MICROSECONDS
        usleep(_NAP_MICROSECONDS)


def _move_up(point: Point) -> None:
    ready = point.ready
    if not ready.is_null():
        fence_load_load()  # Pairs with the host's fence, so that this thread sees the code's stack maps.
        point.code = ready


@entry
def fence() -> None:
    """Be a full fence for the host, whose Python has none."""
    fence_store_load()


@entry
def announce(line: str) -> None:
    """Write a line of -XX:+PrintCompilation, in order with the program's own output."""
    output.write_text(1, line)


@entry
def select(targets: Array[u32], receiver: ObjectRef, seen: Array[Embedded[Receiver]]) -> Address:
    """Count the receiver's class, and give the code that a virtual call runs for it, or null.

    `targets` holds a class's address, a count, and then the code for that many classes in a row.
    """
    for row in range(RECEIVER_ROWS):
        if seen[row].class_bits == 0 or seen[row].class_bits == receiver.class_bits:
            seen[row].class_bits = receiver.class_bits
            seen[row].count += 1
            break
    index = (receiver.class_bits - targets[0]) >> INFO_SHIFT
    return Address(targets[2 + index] if 0 <= index < targets[1] else 0)


def _info(target: ObjectRef) -> ClassInfo:
    return ClassInfo.at(target.descriptor.address)


@entry
def instance_of(target: ObjectRef, info: ClassInfo) -> i32:
    return 1 if not target.is_null() and _info(target).is_subtype_of(info) else 0


@entry
def fails_cast(target: ObjectRef, info: ClassInfo) -> bool:
    return not target.is_null() and not _info(target).is_subtype_of(info)


@entry
def fails_store(array: ObjectRef, target: ObjectRef) -> bool:
    return fails_cast(target, ClassInfo.at(Address(_info(array).component)))


@entry
def holds_references(array: ObjectRef) -> bool:
    return array.descriptor.kind == Kind.REFERENCE_ARRAY


@entry
def is_finalizable(target: ObjectRef) -> bool:
    return _info(target).is_finalizable
