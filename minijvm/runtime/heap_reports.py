"""Stops the world while the host examines the heap, and reads references for it.

The host's part is `tools/heap`. It is translated only when a run needs it, and serves every collector. The
world may stop in the middle of a concurrent cycle, so it reads references as the verifier does.
"""

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.census import can_be_read
from minijvm.gc.observe.pauses import history
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.lowlevel import Address, Order, entry, i32, noinline, safepoint
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import strerror, strlen
from minijvm.runtime.examination import Occasion, examination, shortage
from minijvm.runtime.output import output
from minijvm.runtime.process import process
from minijvm.runtime.tables import is_class
from minijvm.runtime.threads import Thread


@entry
@safepoint
def report_out_of_memory(thread: Thread, message: ObjectRef) -> None:
    """Have the heap examined for the run's first OutOfMemoryError, before that is thrown."""
    thread.last_frame = current_frame()
    if examination.is_wanted_at_out_of_memory:
        examine(thread, Occasion.OUT_OF_MEMORY, message)


@entry
def note_uncaught_out_of_memory() -> None:
    shortage.was_uncaught = shortage.wanted_bytes != 0


@noinline
def note_shortage(wanted_bytes: int) -> None:
    if not shortage.was_uncaught:
        shortage.wanted_bytes = wanted_bytes
        shortage.used_bytes, shortage.max_bytes = CHOSEN.collector.used_bytes(), CHOSEN.collector.max_bytes()


@entry
@safepoint
def dump_heap(thread: Thread, path: ObjectRef) -> i32:
    thread.last_frame = current_frame()
    return examine(thread, Occasion.DUMP, path)


@entry
def error_text(number: i32, into: ObjectRef) -> i32:
    length = min(strlen(strerror(number)), into.length)
    into.elements().copy_from(Address.of_text(strerror(number)), length)
    return length


@safepoint
@noinline
def examine(thread: Thread, occasion: Occasion, text: ObjectRef) -> int:
    """Wait while the host examines the heap, and give the number of its error, or 0."""
    thread.operand.target = text
    CHOSEN.collector.stop(thread.mutator)
    safepoint_log.operation = "HeapDumper"
    # Another thread may have run out of memory at the same time, and have stopped the world first.
    if occasion != Occasion.OUT_OF_MEMORY or examination.is_wanted_at_out_of_memory:
        began = nanoseconds()
        output.flush()
        examination.answered.initialise()
        examination.occasion = occasion
        examination.is_asked.store(1, Order.RELEASE)  # The host may look before it is woken.
        process.news.post()
        examination.answered.wait()
        history.leave_out_time_since(began)
    thread.operand.target, error_number = ObjectRef.null(), examination.error_number
    CHOSEN.collector.resume()
    return error_number


@entry
def present_copy(target: ObjectRef) -> ObjectRef:
    """Give the place that an object has now, or null if a faulty collector has left no object there."""
    if not target.is_in_heap():
        return target
    copy = CHOSEN.collector.current_copy(target) if can_be_read(target) else target
    return copy if can_be_read(copy) and is_class(copy.class_bits) else ObjectRef.null()


@entry
def present_target(slot: Address) -> ObjectRef:
    """Give the object that the program would get from this slot, and change nothing."""
    return present_copy(CHOSEN.collector.peek(slot))
