"""The native methods of `minijvm.internal.VM` that no other module has a better claim to.

`VM.fooBar` is the function `foo_bar` in one of the modules that `bindings.NATIVE_MODULES` lists. A first
parameter of type Thread gets the calling thread, and one of type ClassInfo takes a java.lang.Class.
"""

from minijvm.gc.build import BUILD
from minijvm.gc.cards import DIRTY, cards_covering
from minijvm.gc.flags import flags
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import HASH_SHIFT, ObjectRef
from minijvm.gc.observe import provenance, verifier
from minijvm.gc.observe.profile.sites import sites, with_hash
from minijvm.gc.observe.recording.writers import writers
from minijvm.gc.trace import references
from minijvm.gc.trace.soft_references import soft_clock
from minijvm.lowlevel import (
    Address,
    Atomic,
    Order,
    entry,
    f32,
    i32,
    inline,
    logical_shift_right,
    safepoint,
    slow_path,
    static,
    system,
    unlikely,
)
from minijvm.platform import libc
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import strtod, strtof
from minijvm.runtime import safepoints
from minijvm.runtime.process import process
from minijvm.runtime.stacks import program_position
from minijvm.runtime.tables import ClassInfo, tables
from minijvm.runtime.threads import Thread, world

_hashes_given = static(Atomic)


# Objects and classes


@inline
def identity_hash(target: ObjectRef) -> i32:
    known = _hash_in(target.address.load_u32())
    return _give_hash(target) if unlikely(known == 0) else known


@inline
def _hash_in(mark: int) -> int:
    return sites.label_in(mark).hash if BUILD.profile_allocations else mark >> HASH_SHIFT


@entry
@slow_path
def _give_hash(target: ObjectRef) -> i32:
    while True:
        header = target.address.load_word_atomic(Order.RELAXED)
        if _hash_in(header & 0xFFFF_FFFF) != 0:
            return _hash_in(header & 0xFFFF_FFFF)
        # Multiples of the golden ratio spread evenly, and are the same in every run.
        number = _hashes_given.fetch_and_add(1, Order.RELAXED)
        new = logical_shift_right(number * 0x1E37_79B9_7F4A_7C15, 32 + HASH_SHIFT)
        hashed = with_hash(header, new) if BUILD.profile_allocations else header | (new << HASH_SHIFT)
        target.address.compare_and_swap_word(header, hashed, Order.RELAXED)


@inline
def is_subtype(info: ClassInfo, other: ClassInfo) -> bool:
    return info.is_subtype_of(other)


@inline
def mirror_of(info: ClassInfo) -> ObjectRef:
    return ObjectRef.at(Address(info.mirror))


@inline
def accepts(array: ClassInfo, element: ClassInfo) -> bool:
    return element.is_subtype_of(ClassInfo.at(Address(array.component)))


@inline
def initialiser_of(info: ClassInfo) -> Address:
    return Address(info.initialiser)


@inline
def enum_values_of(info: ClassInfo) -> Address:
    return Address(info.enum_values)


@inline
def element_address(array: ObjectRef, index: i32) -> Address:
    return array.elements() + (index << array.descriptor.element_shift)


@inline
def end_of_instance(instance: ObjectRef) -> Address:
    return instance.address + instance.descriptor.base_bytes


@entry
def literals() -> ObjectRef:
    return tables.literals


@entry
def take_pending_reference(thread: Thread) -> ObjectRef:
    return references.take_pending_reference(thread.mutator)


@inline
def soft_clock_ns() -> int:
    return soft_clock.now_ns.load(Order.RELAXED)


@entry
def address_of(target: ObjectRef) -> int:
    return int(target.address)


@entry
def age_of(target: ObjectRef) -> i32:
    return target.age


@entry
def size_of(target: ObjectRef) -> int:
    return target.size()


@entry
def note_stores(start: Address, end: Address, position: int) -> None:
    """Tell the verifier which store is about to write these slots.

    The site's high half is the program's own position that led to the store.
    """
    provenance.note_stores(start, end, (program_position(position, current_frame().caller) << 32) | position)


@entry
def check_load(holder: ObjectRef, slot: Address, target: ObjectRef, position: int) -> None:
    """Let the verifier see what a load has given the program."""
    if BUILD.verify and target.is_in_heap() and CHOSEN.collector.is_stale_load(slot, target):
        site = (program_position(position, current_frame().caller) << 32) | position
        verifier.report_stale_load(CHOSEN.collector, holder, slot, target, site)


@entry
def note_writer(start: Address, end: Address, position: int) -> None:
    """Tell the viewer that a post-write barrier has just run for these slots."""
    if BUILD.record and CHOSEN.attributes.card_states:
        for card in cards_covering(start, end):
            if CHOSEN.collector.card_value(card.start) == DIRTY:
                own = program_position(position, current_frame().caller)
                writers.add(card.start, own if own else position)


# Positions


@entry
def inlined_into(position: i32) -> i32:
    return tables.positions[position].inlined_into


@entry
def class_at(position: i32) -> ObjectRef:
    return tables.positions[position].mirror


@entry
def method_at(position: i32) -> ObjectRef:
    return tables.positions[position].method


@entry
def file_at(position: i32) -> ObjectRef:
    return tables.positions[position].file


@entry
def line_at(position: i32) -> i32:
    return tables.positions[position].line


# Threads


@inline
def java_thread(thread: Thread) -> ObjectRef:
    return thread.java_thread.target


@entry
def set_java_thread(thread: Thread, target: ObjectRef) -> None:
    world.lock.lock()
    thread.java_thread.target = target
    world.note_java_thread(thread)
    world.lock.unlock()


@entry
@safepoint
def park(thread: Thread, nanoseconds: int) -> None:
    thread.last_frame = current_frame()
    deadline = system.nanoseconds() + min(nanoseconds, 1 << 62) if nanoseconds > 0 else safepoints.FOREVER
    world.lock.lock()
    thread.waited.begin(world.times_contention)
    thread.waits_for_ever = nanoseconds <= 0
    safepoints.park(thread, deadline)
    thread.waited.end()
    world.lock.unlock()


@entry
def unpark(target: ObjectRef) -> None:
    world.lock.lock()
    thread = world.thread_of(target)
    if not thread.is_null():
        safepoints.unpark(thread)
    world.lock.unlock()


@entry
def rename_thread(target: ObjectRef, name: ObjectRef, is_wide: bool) -> None:
    world.lock.lock()
    thread = world.thread_of(target)
    if not thread.is_null():
        thread.name.set(name, is_wide)
    world.lock.unlock()


@entry
def wake_after_pauses(thread: Thread) -> None:
    world.lock.lock()
    thread.wakes_after_pause = True
    world.lock.unlock()


@entry
def yield_processor() -> None:
    libc.sched_yield()


# The process


@entry
def word_count(list: i32) -> i32:
    return process.words[list].count


@entry
def word(list: i32, index: i32, into: ObjectRef) -> i32:
    return copy_text(process.words[list].texts[index], into)


def copy_text(text: str, into: ObjectRef) -> int:
    """Store as much of a text as the array of bytes has room for, and give its whole length."""
    into.elements().copy_from(Address.of_text(text), min(libc.strlen(text), into.length))
    return libc.strlen(text)


@entry
def assertions_enabled() -> bool:
    return process.assertions_enabled


@entry
def processor_count() -> i32:
    return flags.ActiveProcessorCount


@entry
def nano_time() -> int:
    return system.nanoseconds()


@entry
def current_time_millis() -> int:
    return system.nanoseconds(libc.CLOCK_REALTIME) // 1_000_000


# Numbers


@entry
def parse_double(text: ObjectRef) -> float:
    return strtod(text.elements(), Address(0))


@entry
def parse_float(text: ObjectRef) -> f32:
    return strtof(text.elements(), Address(0))
