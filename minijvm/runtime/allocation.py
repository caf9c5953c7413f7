"""What compiled code does to allocate, and to read the collector's figures."""

from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.lowlevel import Address, entry, fence_store_store, i32, inline, likely, safepoint, u32
from minijvm.platform.frames import current_frame
from minijvm.runtime.deduplication import serve_requests
from minijvm.runtime.heap_reports import note_shortage
from minijvm.runtime.process import fail
from minijvm.runtime.safepoints import poll
from minijvm.runtime.tables import ClassInfo
from minijvm.runtime.threads import Thread

# One buffer ahead: zeroing the next one then finds it in the cache, and the waiting overlaps useful work.
PREFETCH_BYTES = 32 << 10


@inline
def fits(thread: Thread, size: int) -> bool:
    return likely(thread.mutator.top + size <= thread.mutator.end)


@inline
def bump(thread: Thread, size: int) -> Address:
    start = thread.mutator.top
    thread.mutator.top = start + size
    (start + PREFETCH_BYTES).prefetch()
    return start


@entry
def bump_if_it_fits(thread: Thread, size: int) -> Address:
    """Take memory from the thread's buffer, or give null. The baseline calls this, to keep its code short."""
    return bump(thread, size) if fits(thread, size) else Address(0)


@inline
def array_bytes(info: ClassInfo, length: u32) -> int:
    return info.size_for(length)


@entry
@safepoint
def allocate(thread: Thread, info: ClassInfo, length: i32) -> ObjectRef:
    thread.last_frame = current_frame()
    poll(thread)
    if BUILD.deduplicates_strings:
        serve_requests(thread)
    thread.allocated.suspend(thread.mutator)
    new = CHOSEN.collector.new_object(thread.mutator, Descriptor.at(info.address), length)
    # Or another thread could find the object before its header, its zeros, its marks, or its region's kind
    # and cards. All but the header also serve the objects that compiled code goes on to put in this buffer.
    fence_store_store()
    thread.allocated.resume(thread.mutator)
    if new.is_null():
        note_shortage(info.size_for(length))
    else:
        thread.allocated.bytes += info.size_for(length)
    return new


@entry
@safepoint
def collect(thread: Thread, request: i32) -> None:
    thread.last_frame = current_frame()
    CHOSEN.collector.collect_on_request(thread.mutator, Request(request))
    if BUILD.deduplicates_strings:
        serve_requests(thread)


@entry
def fail_for_lack_of_heap() -> None:
    fail("check -Xmx, or your `allocate_memory` and `used_bytes`", "an empty heap has no room for an object")


@entry
def has_passed_overhead_limit(thread: Thread) -> bool:
    return CHOSEN.collector.has_passed_overhead_limit(thread.mutator)


@entry
def exits_on_out_of_memory() -> bool:
    return flags.ExitOnOutOfMemoryError


@entry
def used_memory() -> int:
    return CHOSEN.collector.used_bytes()


@entry
def total_memory() -> int:
    return CHOSEN.collector.capacity_bytes()


@entry
def initial_memory() -> int:
    return flags.InitialHeapSize


@entry
def max_memory() -> int:
    return CHOSEN.collector.max_bytes()


@entry
def space_of(address: int) -> i32:
    return CHOSEN.collector.space_of(Address(address))


@entry
def card_value(address: int) -> i32:
    return CHOSEN.collector.card_value(Address(address))
