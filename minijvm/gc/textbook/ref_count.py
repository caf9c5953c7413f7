"""Reference counting that is deferred (Deutsch and Bobrow, 1976) and coalescing (Levanoni and Petrank, 2001).

Invariant: after each pause, an object's count is at least the number of slots and roots that refer to it. So
an object whose count is zero is garbage, and can be freed without tracing anything.

Counting every store would be slow, so the program changes no count. Roots are *deferred*: only pauses count
them. Stores are *coalesced*: the barrier logs a slot's first change, and the pause looks at its last value.

Counts cannot free a cycle, and a count that reaches the largest sticks there. So a *backup trace* runs now
and then. That is mark-sweep's, and so is the heap.
"""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from minijvm.gc.bitmaps import Bitmap
from minijvm.gc.flags import KB, MB, Flag, size
from minijvm.gc.interface import vm
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import DISCOVERED_OFFSET, MAX_AGE, SLOT_BYTES, Kind, ObjectRef, load_slot
from minijvm.gc.observe.log import Level, Tags
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.spaces.areas import erase, is_filler
from minijvm.gc.stack import WorkList
from minijvm.gc.steps import step
from minijvm.gc.textbook.mark_sweep import MarkSweep
from minijvm.gc.trace.references import pending
from minijvm.lowlevel import (
    Address,
    Embedded,
    Order,
    Struct,
    entry,
    inline,
    safepoint,
    slow_path,
    static,
    unlikely,
)

STUCK = MAX_AGE  # A count lies in the four bits that other collectors use for the age.


class CountingFlags(Struct):
    CountingInterval: Annotated[int, size(4 * MB, KB, "The most that is allocated between two pauses")]
    BackupTraceInterval: Annotated[int, Flag(32, 1, 1 << 32, "Trace the heap in every Nth pause")]


own_flags = static(CountingFlags)


class LoggedSlots(Bitmap):
    UNIT: ClassVar[int] = SLOT_BYTES


class Log(Struct):
    """The slots that have changed since the last pause, and what they held then. Each thread has one."""

    slots: Embedded[WorkList[Address]]
    old_targets: Embedded[WorkList[ObjectRef]]


logged = static(LoggedSlots)


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    step("logged?")
    if unlikely(not logged.contains(slot)):
        step("log")
        log_slot(mutator, slot)


@entry
@slow_path
def log_slot(mutator: Mutator, slot: Address) -> None:
    # Read first. Once the bit is set, another thread may store into the slot without logging it. The claim
    # keeps our read before it, and our own store after it.
    old_target, log = load_slot(slot), Log.at(mutator.state)
    if logged.claim_range(slot, slot + SLOT_BYTES, Order.ACQUIRE_RELEASE):
        log.slots.push(slot)
        if old_target.is_in_heap():
            log.old_targets.push(old_target)


class RefCount(MarkSweep):
    log: Embedded[Log]  # What the threads have handed over.
    old_roots: Embedded[WorkList[ObjectRef]]  # What the last pause counted for the roots.
    zero_counts: Embedded[WorkList[ObjectRef]]  # The new objects, and those that fall to zero.
    allocated_bytes: int  # Since the last pause.
    pauses_since_trace: int

    def lay_out_heap(self) -> None:
        MarkSweep.lay_out_heap(self)
        logged.initialise()

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        memory = MarkSweep.allocate_memory(self, mutator, size)
        if not memory.is_null():
            self.zero_counts.push(ObjectRef.at(memory))
            self.allocated_bytes += size
        return memory

    def flush(self, mutator: Mutator) -> None:
        Log.at(mutator.state).slots.move_all_to(self.log.slots)
        Log.at(mutator.state).old_targets.move_all_to(self.log.old_targets)

    def detach(self, mutator: Mutator) -> None:
        Log.at(mutator.state).slots.release()
        Log.at(mutator.state).old_targets.release()

    # The pause that counts.

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        if self.is_pause_due():
            self.stop(mutator)
            if self.is_pause_due():  # Another thread may have run it meanwhile.
                self.collect_young("Allocation Interval")
            self.resume()

    def is_pause_due(self) -> bool:
        return self.allocated_bytes >= min(own_flags.CountingInterval, self.committed_bytes // 8)

    def collect_young(self, cause: str) -> None:
        self.pauses_since_trace += 1
        if self.pauses_since_trace >= own_flags.BackupTraceInterval:  # Only a trace clears weak references.
            self.collect_full(cause)
            return
        pause = self.begin_pause(PauseKind.PARTIAL, "Pause Count", cause)
        changed = self.log.slots.length
        for slot in self.log.slots.contents():  # Increments come first, so that no live object falls to zero.
            increment(load_slot(slot))
        self.old_roots.move_all_to(self.log.old_targets)
        self.count_roots()
        for target in self.log.old_targets.contents():
            self.decrement(target)
        freed = self.free_garbage()
        self.start_afresh()
        log_gc(Tags.GC_HEAP, Level.INFO, pause.id, f"Logged slots: {changed}, freed objects: {freed}")
        self.end_pause(pause)

    def count_roots(self) -> None:
        for root in vm.roots():
            self.count_root(root.target)
        for reference in pending.references():  # Their links are not counted, so each is like a root.
            self.count_root(reference)

    def count_root(self, target: ObjectRef) -> None:
        increment(target)
        self.old_roots.push(target)

    def decrement(self, target: ObjectRef) -> None:
        if target.is_in_heap() and target.age != STUCK:
            assert target.age > 0, "more references to an object were taken away than were counted"
            target.set_age(target.age - 1)
            if target.age == 0:
                self.zero_counts.push(target)

    def free_garbage(self) -> int:
        """Free each object whose count is zero, which may bring others to zero. Give how many there were."""
        freed = 0
        while not self.zero_counts.is_empty():
            found = self.zero_counts.pop()
            if not is_filler(found) and found.age == 0:  # A new object may be listed twice.
                for slot in counted_slots(found):
                    self.decrement(load_slot(slot))
                end = found.address + found.size()
                self.bytes_in_use -= found.size()
                erase(found.address, end)
                self.free_lists.add(found.address, end)
                freed += 1
        return freed

    def start_afresh(self) -> None:
        for slot in self.log.slots.contents():
            logged.remove_range(slot, slot + SLOT_BYTES)
        self.log.slots.clear()
        self.log.old_targets.clear()
        self.zero_counts.clear()
        self.allocated_bytes = 0

    # The backup trace.

    def collect_all(self, pause: Pause) -> None:
        """Mark and sweep, and then count every reference anew."""
        MarkSweep.collect_all(self, pause)
        while self.swept_to < self.sweep_end:
            self.sweep_next_chunk()
        for live in self.space.objects():
            live.set_age(0)
        for live in self.space.objects():
            for slot in counted_slots(live):
                increment(load_slot(slot))
        self.old_roots.clear()
        self.count_roots()
        self.start_afresh()
        self.pauses_since_trace = 0

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        if target.age > 0 or logged.contains(slot) or not is_counted(holder, slot):
            return ""
        return (
            "The target's count is zero, and this slot is not logged. The next pause would free the target."
        )


def increment(target: ObjectRef) -> None:
    if target.is_in_heap() and target.age != STUCK:
        target.set_age(target.age + 1)


def is_counted(holder: ObjectRef, slot: Address) -> bool:
    """Say False for the link of a pending Reference, which changes with no barrier."""
    return holder.descriptor.kind < Kind.SOFT or slot != holder.address + DISCOVERED_OFFSET


def counted_slots(holder: ObjectRef) -> Iterator[Address]:
    for slot in holder.slots():
        if is_counted(holder, slot):
            yield slot


PLAN = Plan(
    static(RefCount),
    Attributes(
        name="Reference Counting",
        moves_objects=False,
        thread_state=Log,
        has_walkable_areas=True,
        own_flags=own_flags,
    ),
    pre_write=pre_write,
)
