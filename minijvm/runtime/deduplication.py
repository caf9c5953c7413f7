"""The program's half of string deduplication: it lets equal strings share one array of bytes.

A thread does this when it next calls the collector, after a pause has left requests. It loads and stores
as compiled code does, with every barrier, so the work is safe while a concurrent cycle runs.
"""

from minijvm.gc.barriers import satb
from minijvm.gc.interface import access
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.census import GOLDEN_RATIO
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.trace.string_table import VALUE_OFFSET, inspected_flag, string_table, was_inspected
from minijvm.lowlevel import (
    Struct,
    local,
    logical_shift_right,
    noinline,
    safepoint,
    static,
)
from minijvm.lowlevel.system import Mutex, nanoseconds
from minijvm.platform.libc import memcmp
from minijvm.runtime.safepoints import poll
from minijvm.runtime.threads import Thread

BYTES_BETWEEN_POLLS = 64 << 10
BYTES_PER_REQUEST = 64  # What a request counts for, besides the length of its string.
IN_USE = 1 << 62  # This bit keeps a hash from being 0.

_lock = static(Mutex)  # Its holder reaches no safepoint.


class Counts(Struct):
    inspected: int
    new: int
    new_bytes: int
    deduplicated: int
    deduplicated_bytes: int


_totals = static(Counts)


@safepoint
@noinline
def serve_requests(thread: Thread) -> None:
    if string_table.requests.is_empty():
        return
    began, counts = nanoseconds(), local(Counts)
    while not string_table.requests.is_empty():
        _lock.lock()
        work = 0
        while work < BYTES_BETWEEN_POLLS and not string_table.requests.is_empty():
            work += BYTES_PER_REQUEST + _deduplicate(thread.mutator, string_table.requests.pop(), counts)
        _lock.unlock()
        poll(thread)
    note_stall(StallCause.ASSIST, began)
    if is_logged(Tags.STRINGDEDUP) and counts.inspected:
        _log(counts, (nanoseconds() - began) / 1e6)


def _deduplicate(mutator: Mutator, string: ObjectRef, counts: Counts) -> int:
    """Give the string the table's array, or enter its own. Say how many bytes were read."""
    if string.is_null() or was_inspected(string):
        return 0
    slot = string.address + VALUE_OFFSET
    own = access.load(mutator, slot)
    if not own.is_in_heap():  # It shares a literal's array, or its constructor has not finished.
        return 0
    inspected_flag(string).store_u8(1)
    counts.inspected += 1
    shared = _find_or_add(own, counts)
    if shared != own:
        if CHOSEN.attributes.runs_beside_program:  # The table is weak, so marking may not know of this array.
            satb.on_weak_read(mutator, shared)
        access.pre_write(mutator, slot)
        access.store(mutator, slot, shared)
        access.post_write(mutator, slot, shared)
        counts.deduplicated += 1
        counts.deduplicated_bytes += own.size()
    return own.length


def _hash_of(array: ObjectRef) -> int:
    hash, in_words = array.length, array.length & -8
    for offset in range(0, in_words, 8):
        hash = _mix(hash + (array.elements() + offset).load_word())
    for offset in range(in_words, array.length):
        hash = _mix(hash + (array.elements() + offset).load_u8())
    return hash | IN_USE


def _mix(bits: int) -> int:
    product = bits * GOLDEN_RATIO
    return product ^ logical_shift_right(product, 32)


def _find_or_add(array: ObjectRef, counts: Counts) -> ObjectRef:
    bytes, hash = array.elements(), _hash_of(array)
    string_table.make_room()
    for entry in string_table.places_for(hash):
        known = entry.array.target
        is_alike = entry.hash == hash and not known.is_null() and known.length == array.length
        if is_alike and memcmp(known.elements(), bytes, array.length) == 0:
            return known
    string_table.add(array, hash)
    counts.new += 1
    counts.new_bytes += array.size()
    return array


@noinline
def _log(counts: Counts, ms: float) -> None:
    _lock.lock()
    _totals.new_bytes += counts.new_bytes
    _totals.deduplicated_bytes += counts.deduplicated_bytes
    percent = 100 * _totals.deduplicated_bytes / max(_totals.new_bytes, 1)
    new = f"{counts.new}/{_in_units(counts.new_bytes):.1f}{_unit(counts.new_bytes)}"
    saved = counts.deduplicated_bytes
    deduplicated = f"{counts.deduplicated}/{_in_units(saved):.1f}{_unit(saved)}"
    text = f"{new} (new), {deduplicated} (deduped), avg {percent:.1f}%, {ms:.3f}ms of {ms:.3f}ms"
    log(Tags.STRINGDEDUP, Level.INFO, f"Concurrent String Deduplication {text}")
    if is_logged(Tags.STRINGDEDUP, Level.DEBUG):
        log(Tags.STRINGDEDUP, Level.DEBUG, f"    Inspected: {counts.inspected:15}")
        table = f"{string_table.live_count()} values in {string_table.capacity} buckets"
        log(Tags.STRINGDEDUP, Level.DEBUG, f"Table: {table}")
    _lock.unlock()


def _unit_number(size: int) -> int:
    """Choose among bytes, K and M, as HotSpot does: the largest of which the size has a hundred."""
    return 2 if size >= 100 << 20 else 1 if size >= 100 << 10 else 0


def _in_units(size: int) -> float:
    return size / (1 << (10 * _unit_number(size)))


def _unit(size: int) -> str:
    return ("B", "K", "M")[_unit_number(size)]
