"""Baker's incremental copying: Cheney's scan in small steps, while the program runs on (Baker, 1978).

Invariant: the program never holds a reference to from-space. The *flip* copies what the roots refer to. After
that, the load barrier copies any other object just before the program would see it, and corrects the slot.
So the program only ever writes to copies, and needs no write barrier.

    | scanned copies | copies to scan |      free      | new objects |
                     ^ scan           ^ copies.top     ^ copies.end

Each allocation pays for some scanning. New objects can refer only to to-space, so they are never scanned.
"""

from collections.abc import Iterator

from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import REFERENT_OFFSET, Kind, ObjectRef, load_slot, swap_slot
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.spaces.areas import Area, open_buffer, tlab_bytes
from minijvm.gc.steps import step
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import (
    Address,
    Embedded,
    Order,
    entry,
    fence_store_store,
    inline,
    safepoint,
    slow_path,
    static,
    unlikely,
)
from minijvm.lowlevel.system import Mutex


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    step("load")
    target = load_slot(slot)
    step("from-space?")
    if unlikely(baker.from_space.contains(target.address)):
        step("copy and heal")
        return load_slow(slot, target)
    return target


@entry
@slow_path
def load_slow(slot: Address, original: ObjectRef) -> ObjectRef:
    baker.copying.lock()
    copy = baker.evacuate(original)
    baker.copying.unlock()
    swap_slot(slot, original, copy, Order.RELAXED)  # It fails if another thread has stored meanwhile.
    return copy


def refers_to(mutator: Mutator, slot: Address, target: ObjectRef) -> bool:
    """Compare a referent without copying it, because a copy would keep it alive."""
    return baker.current_copy(load_slot(slot)) == target


class Baker(Collector):
    from_space: Embedded[Area]  # Between cycles it has no bytes at all, so the barrier's test never holds.
    copies: Embedded[Area]  # To-space, apart from the new objects at its far end.
    new_objects: Embedded[Area]
    copying: Embedded[Mutex]  # Held to copy an object or to scan one.
    scan: Address
    reserved_bytes: int  # Room for the copies. During a cycle, enough for all that was in use.
    scan_ratio: int  # How many bytes to scan for each that is allocated.

    def lay_out_heap(self) -> None:
        self.use_as_to_space(HEAP_BOTTOM)

    def use_as_to_space(self, bottom: Address) -> None:
        self.copies.lay_out(bottom, self.max_bytes())
        self.new_objects.lay_out(self.copies.end, 0)
        self.scan = bottom

    def is_in_cycle(self) -> bool:
        return self.from_space.capacity() > 0

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        """Take a buffer below the new objects. The VM has checked that it fits beside `used_bytes`."""
        end = self.new_objects.bottom
        self.new_objects.bottom = self.copies.end = end - max(size, tlab_bytes())
        return open_buffer(mutator, self.new_objects.bottom, end, size)

    # The cycle.

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        if self.is_in_cycle() and size > mutator.end - mutator.top:
            self.scan_some(self.scan_ratio * max(size, tlab_bytes()))
        if self.is_pause_due():
            self.stop(mutator)
            if self.is_pause_due():  # Another thread may have run it meanwhile.
                self.collect_young("Allocation Threshold")
            self.resume()

    def is_pause_due(self) -> bool:
        """Say whether the scan has caught up or, between cycles, a third of the free room has been used."""
        if self.is_in_cycle():
            return self.scan == self.copies.top
        return 3 * self.new_objects.used() > self.committed_bytes - self.copies.used()

    def collect_young(self, cause: str) -> None:
        """Run the cycle's next pause."""
        if self.is_in_cycle():
            pause = self.begin_pause(PauseKind.FINISH, "Pause Finish", cause)
            self.finish_cycle(pause)
            self.grow_heap(0)
        else:
            pause = self.begin_pause(PauseKind.START, "Pause Flip", cause)
            self.flip()
        self.end_pause(pause)

    def collect_all(self, pause: Pause) -> None:
        """Run a whole cycle in one pause."""
        if self.is_in_cycle():  # Finishing this one is not enough: it keeps what has died since its flip.
            self.finish_cycle(pause)
        self.flip()
        self.finish_cycle(pause)

    def flip(self) -> None:
        """Start a cycle: to-space becomes from-space, and what the roots refer to is copied out of it."""
        self.reserved_bytes = self.used_bytes()
        # At this rate the scan ends before half of the free room is used, even if everything is live.
        self.scan_ratio = 2 * self.reserved_bytes // max(self.committed_bytes - self.reserved_bytes, 1) + 1
        self.from_space.lay_out(self.copies.bottom, self.max_bytes())
        self.from_space.top = self.from_space.end  # Objects lie at both of its ends.
        self.use_as_to_space(
            HEAP_BOTTOM + self.max_bytes() if self.copies.bottom == HEAP_BOTTOM else HEAP_BOTTOM
        )
        for root in all_roots():
            root.target = self.evacuate(root.target)

    def finish_cycle(self, pause: Pause) -> None:
        """Scan what is left. This needs a pause, since until then any thread's barrier may copy more."""
        self.finish_tracing()
        self.references.process(self)
        self.from_space.lay_out(Address(0), 0)
        self.reserved_bytes = pause.copied_bytes = self.copies.used()

    # Cheney's scan. The caller holds `copying`, or the world is stopped.

    def evacuate(self, original: ObjectRef) -> ObjectRef:
        """Give the object's place in to-space. The first reference to reach it has it copied."""
        if not self.is_white(original):
            return self.current_copy(original)
        size = original.size()
        assert self.copies.used() + size <= self.reserved_bytes, "more was copied than from-space held"
        copy = ObjectRef.at(self.copies.take(size))
        copy.address.copy_from(original.address, size)
        fence_store_store()  # Or a thread that finds the copy in a slot could see it half made.
        original.forward_to(copy)
        return copy

    def visit(self, slot: Address) -> None:
        original = load_slot(slot)
        if self.from_space.contains(original.address):
            swap_slot(slot, original, self.evacuate(original), Order.RELAXED)  # The program may store too.

    def scan_one(self) -> None:
        holder = ObjectRef.at(self.scan)
        for slot in self.references.strong_slots(holder):
            self.visit(slot)
        self.scan += holder.size()

    def scan_some(self, size: int) -> None:
        self.copying.lock()
        stop = self.scan + size
        while self.scan < min(stop, self.copies.top):
            self.scan_one()
        self.copying.unlock()

    def finish_tracing(self) -> None:
        while self.scan < self.copies.top:
            self.scan_one()

    def is_white(self, target: ObjectRef) -> bool:
        return self.from_space.contains(target.address) and not target.is_forwarded()

    # Questions about the heap.

    def used_bytes(self) -> int:
        return self.reserved_bytes + self.new_objects.used()

    def max_bytes(self) -> int:
        return flags.MaxHeapSize // 2

    def areas(self) -> Iterator[Area]:
        if self.is_in_cycle() and self.from_space.bottom < self.copies.bottom:
            yield self.from_space
        yield self.copies
        yield self.new_objects
        if self.is_in_cycle() and self.from_space.bottom > self.copies.bottom:
            yield self.from_space

    def space_of(self, address: Address) -> int:
        if self.copies.contains(address) or self.new_objects.contains(address):
            return 1
        return 2 if HEAP_BOTTOM <= address < HEAP_BOTTOM + flags.MaxHeapSize else 0

    def current_copy(self, target: ObjectRef) -> ObjectRef:
        is_copied = self.from_space.contains(target.address) and target.is_forwarded()
        return target.forwardee() if is_copied else target

    def is_stale(self, target: ObjectRef) -> bool:
        return self.space_of(target.address) == 2

    def is_known_dead(self, found: ObjectRef) -> bool:
        return self.is_stale(found) and not self.is_in_cycle()

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        is_grey = self.is_stale(holder) or self.scan <= holder.address < self.copies.top
        is_referent = holder.descriptor.kind >= Kind.SOFT and slot == holder.address + REFERENT_OFFSET
        if self.is_stale(target) and not (is_grey or is_referent):
            return "This slot refers to from-space, but no scan will come to it and correct it."
        return ""


baker = static(Baker)

PLAN = Plan(
    baker, Attributes(name="Baker", spaces=("to-space", "from-space")), load=load, refers_to=refers_to
)
