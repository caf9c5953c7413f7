"""What every collector does alike: it allocates, tries harder when that fails, and frames each pause.

A collector is a subclass that supplies the methods of the first group. It then gets the logs, the statistics,
`--verify`, `--stress` and the viewer from the rest.
"""

from collections.abc import Iterator
from enum import IntEnum

from minijvm.gc.build import BUILD
from minijvm.gc.cards import CARD_TABLE, card_for
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, heap_end, reserve_card_table, reserve_with_huge_pages
from minijvm.gc.interface import vm
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, ObjectRef, load_slot
from minijvm.gc.observe import logs, verifier
from minijvm.gc.observe.beans import Running, Usage, beans
from minijvm.gc.observe.faults import Moment
from minijvm.gc.observe.pauses import Pause, PauseKind, history
from minijvm.gc.observe.profile import survivors
from minijvm.gc.observe.provenance import provenance
from minijvm.gc.observe.recording import hooks as recording
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.observe.recording.rows import AreaRow
from minijvm.gc.spaces import c_heap
from minijvm.gc.spaces.areas import Area, retire_buffer, tlab_bytes
from minijvm.gc.spaces.pretouch import pretoucher, touch
from minijvm.gc.trace.references import Discovery
from minijvm.gc.trace.soft_references import soft_clock
from minijvm.lowlevel import Address, Atomic, Embedded, Order, Struct, inline, noinline, safepoint, size_of
from minijvm.lowlevel.system import Mutex, free, nanoseconds

NEW_ID = -1
NO_CARD = -1


class Request(IntEnum):
    SYSTEM_GC = 0
    YOUNG = 1  # WhiteBox asks for these.
    FULL = 2
    CONCURRENT_CYCLE = 3  # Start a marking cycle or, if one is running, finish it.
    STEP = 4  # Take a cycle through its next pause.


class Effort(IntEnum):
    """How hard to try to make room."""

    YOUNG = 0
    FULL = 1
    CLEAR_SOFT_REFERENCES = 2
    GIVE_UP = 3


class Collector(Struct):
    allocation_lock: Embedded[Mutex]  # Held while a mutator takes memory from the heap.
    allocation_count: Embedded[Atomic]  # Counted only under stress.
    committed_bytes: int  # How much may be in use before the next full collection.
    references: Embedded[Discovery]
    whole_heap: Embedded[Area]

    # What every collector supplies.

    def lay_out_heap(self) -> None:
        """Set up the spaces. The heap, from `HEAP_BOTTOM` up to `heap_end()`, is mapped and zeroed."""
        raise NotImplementedError

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        """Give room for one object, or null if there is none. One thread at a time calls this."""
        raise NotImplementedError

    def collect_all(self, pause: Pause) -> None:
        """Free all that the roots do not lead to. The world is stopped."""
        raise NotImplementedError

    def collect_nursery(self, pause: Pause) -> None:
        """Collect only the young objects. A collector with no generations needs none."""
        raise NotImplementedError

    def used_bytes(self) -> int:
        raise NotImplementedError

    # What a collector may change: its heap.

    def max_bytes(self) -> int:
        """Give the most that `used_bytes` can ever be."""
        return flags.MaxHeapSize

    def capacity_bytes(self) -> int:
        return max(self.committed_bytes, self.used_bytes())

    def areas(self) -> Iterator[Area]:
        """Give the stretches of the heap for the viewer to draw, from the lowest address up."""
        self.whole_heap.lay_out(HEAP_BOTTOM, flags.MaxHeapSize)
        self.whole_heap.top += self.used_bytes()
        yield self.whole_heap

    def space_of(self, address: Address) -> int:
        """Give the number of the address's space among `attributes.spaces`, or 0 outside the heap."""
        return int(HEAP_BOTTOM <= address < heap_end())

    def card_table(self) -> Address:
        return CARD_TABLE

    def has_passed_overhead_limit(self, mutator: Mutator) -> bool:
        """Say whether this thread was refused an object because collections take nearly all the time."""
        return False

    # What a collector may change: its threads.

    def attach(self, mutator: Mutator) -> None:
        """Set up a new, zeroed mutator. No pause runs meanwhile, here or in `detach`."""

    def flush(self, mutator: Mutator) -> None:
        """Take back whatever the thread holds for itself, because a pause begins or the thread ends."""
        retire_buffer(mutator)

    def detach(self, mutator: Mutator) -> None:
        """Free what `attach` has set up."""

    def on_handshake(self, mutator: Mutator) -> None:
        """Do for one thread what `vm.begin_handshake` was called for."""

    def take_overwritten(self, mutator: Mutator) -> None:
        """Empty the thread's queue for the barrier in `barriers/satb.py`."""
        raise NotImplementedError

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        """Do some work, or start a pause, before the mutator takes `size` bytes from the heap."""

    @safepoint
    def stop(self, mutator: Mutator) -> None:
        vm.stop_the_world(mutator)

    def resume(self) -> None:
        vm.resume_the_world()

    # What a collector may change: what the verifier asks.

    def peek(self, slot: Address) -> ObjectRef:
        """Give what a slot refers to, and change nothing. Override it if that takes more than decoding."""
        return load_slot(slot)

    def current_copy(self, target: ObjectRef) -> ObjectRef:
        """Give where an object is now, if slots may still hold its old address between pauses."""
        return target

    def is_stale(self, target: ObjectRef) -> bool:
        """Say whether the load barrier should have kept this reference from the program."""
        return False

    def is_stale_load(self, slot: Address, target: ObjectRef) -> bool:
        """Say the same of what a load has just given, if the slot's own bits are needed to tell."""
        return self.is_stale(target)

    def is_known_dead(self, found: ObjectRef) -> bool:
        """Say whether marking has condemned an object that still lies in the heap."""
        return False

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        """Check a live slot against the collector's own invariant.

        Give "", or a constant that says why not.
        """
        return ""

    def verify(self, pause: Pause, moment: Moment) -> None:
        verifier.verify(self, pause, moment)

    # What a collector may change: its logs and its pictures.

    def log_settings(self) -> None:
        """Add lines to `gc+init`."""

    def log_pause_title(self, pause: Pause) -> None:
        logs.log_start(pause)

    def log_pause_start(self, pause: Pause) -> None:
        """Note what `log_pause_end` will compare with."""

    def log_pause_end(self, pause: Pause) -> None:
        """Add lines before the pause's own."""

    def log_pause_time(self, pause: Pause) -> None:
        logs.log_end(pause)

    def at_exit(self) -> None:
        logs.log_heap_at_exit(self.used_bytes(), self.capacity_bytes())

    def measure_pool(self, pool: int, usage: Usage) -> None:
        """Measure one of `attributes.pools`, for the management beans."""
        usage.set(self.used_bytes(), self.capacity_bytes(), self.max_bytes())

    def promotion_age(self) -> int:
        return 0

    def describe_area(self, picture: Picture, row: AreaRow, area: Area) -> None:
        """Add to the viewer's picture what only this collector knows of an area."""

    def describe_heap(self, picture: Picture) -> None:
        """Add to that picture what belongs to no area in use, such as a relocation set."""

    def note_pause_for_viewer(self, pause: Pause) -> None:
        """Bring up to date what `describe_area` reads."""

    # What the runtime calls.

    def initialise(self) -> None:
        """Map the heap as the flags say. No mutator exists yet."""
        history.started_at = nanoseconds()
        reserve_with_huge_pages(heap_bytes(), HEAP_BOTTOM)
        if CHOSEN.attributes.card_states:
            reserve_card_table(CARD_TABLE)
        pretoucher.initialise()
        if BUILD.verify:
            provenance.initialise()
        recording.initialise()
        self.lay_out_heap()
        self.committed_bytes = self.max_bytes()
        if CHOSEN.attributes.frees_objects:
            self.committed_bytes = min(flags.InitialHeapSize, self.max_bytes())
        if flags.AlwaysPreTouch:
            self.touch_first_heap()
        beans.initialise()
        logs.log_collector()
        self.log_settings()
        logs.log_heap_sizes()

    def touch_first_heap(self) -> None:
        if CHOSEN.attributes.has_regions:  # None is in use yet.
            touch(HEAP_BOTTOM, HEAP_BOTTOM + flags.InitialHeapSize)
        for area in self.areas():
            touch(area.bottom, min(area.end, area.bottom + flags.InitialHeapSize))

    def add_mutator(self, mutator: Mutator) -> None:
        if CHOSEN.attributes.thread_state is not None:
            mutator.state = c_heap.allocate(size_of(CHOSEN.attributes.thread_state), "a new thread")
        self.attach(mutator)

    def remove_mutator(self, mutator: Mutator) -> None:
        self.allocation_lock.lock()
        self.flush(mutator)
        self.allocation_lock.unlock()
        self.detach(mutator)
        free(mutator.state)

    def card_value(self, address: Address) -> int:
        """Give the byte that the card table holds for this address in the heap."""
        return card_for(address, self.card_table()).value if CHOSEN.attributes.card_states else NO_CARD

    @safepoint
    def record_heap(self, mutator: Mutator, position: int) -> None:
        """Take a picture for the viewer: at a breakpoint or, with no position, at the end of the run."""
        if BUILD.record:
            self.stop(mutator)
            recording.note_moment(self, position)
            self.resume()

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        if request == Request.SYSTEM_GC and flags.DisableExplicitGC:
            return
        self.stop(mutator)
        if request == Request.YOUNG or request == Request.STEP:
            self.collect_young("WhiteBox Initiated Young GC")
        else:
            self.collect_full("System.gc()" if request == Request.SYSTEM_GC else "WhiteBox Initiated Full GC")
        self.resume()

    @safepoint
    def new_object(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        """Give a zeroed object, or null if no collection makes room."""
        size = descriptor.size_for(length)
        interval = flags.StressInterval
        if interval and (self.allocation_count.fetch_and_add(1, Order.RELAXED) + 1) % interval == 0:
            self.collect_under_stress(mutator)
        self.poll(mutator, size)
        new = self.try_to_allocate(mutator, descriptor, length)
        return self.collect_and_allocate(mutator, descriptor, length) if new.is_null() else new

    # The steps of an allocation.

    @safepoint
    def collect_under_stress(self, mutator: Mutator) -> None:
        self.stop(mutator)
        self.collect_young("ScavengeAlot")
        self.resume()

    @safepoint
    def collect_and_allocate(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        self.stop(mutator)
        new = self.try_to_allocate(mutator, descriptor, length)  # Another thread may have collected.
        effort = Effort.YOUNG
        while new.is_null() and effort != Effort.GIVE_UP:
            effort = Effort(self.make_room(effort, descriptor.size_for(length)) + 1)
            new = self.try_to_allocate(mutator, descriptor, length)
        self.resume()
        return new

    @noinline
    def try_to_allocate(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        if descriptor.size_for(length) <= mutator.end - mutator.top:
            return allocate_in_buffer(mutator, descriptor, length)
        return self.allocate_outside_buffer(mutator, descriptor, length)

    def allocate_outside_buffer(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        size, new = descriptor.size_for(length), ObjectRef.null()
        self.allocation_lock.lock()
        if self.used_bytes() + most_taken_for(size) <= self.committed_bytes:
            memory = self.allocate_memory(mutator, size)
            if not memory.is_null():
                assert HEAP_BOTTOM <= memory <= heap_end() - size, "`allocate_memory` has left the heap"
                memory.fill(size, 0)
                new = ObjectRef.format(memory, descriptor, length)
        self.allocation_lock.unlock()
        return new

    def make_room(self, effort: Effort, size: int) -> Effort:
        """Collect at least this hard for the sake of `size` bytes, and say how hard it was."""
        if effort == Effort.YOUNG and CHOSEN.attributes.has_generations:
            self.collect_young("Allocation Failure")
            return effort
        self.collect_full("Allocation Failure", effort == Effort.CLEAR_SOFT_REFERENCES)
        self.grow_heap(most_taken_for(size))
        return max(effort, Effort.FULL)

    def grow_heap(self, wanted_bytes: int) -> None:
        """Leave as much room free as is in use, so that enough is allocated to pay for each collection."""
        wanted = max(self.committed_bytes, 2 * (self.used_bytes() + wanted_bytes))
        self.committed_bytes = min(wanted, self.max_bytes())

    # The pauses. The world is stopped.

    def collect_young(self, cause: str) -> None:
        """Run the cheapest pause that this collector has."""
        if CHOSEN.attributes.has_generations:
            pause = self.begin_pause(PauseKind.YOUNG, "Pause Young", cause)
            self.collect_nursery(pause)
            self.end_pause(pause)
        else:
            self.collect_full(cause)

    @noinline
    def collect_full(self, cause: str, clears_soft: bool = False) -> None:
        if CHOSEN.attributes.frees_objects:
            pause = self.begin_pause(PauseKind.FULL, "Pause Full", cause)
            self.references.clears_soft = clears_soft
            self.collect_all(pause)
            if not self.references.found.is_empty():
                vm.fail("collect_all", "References were found, but `references.process` was not called")
            self.references.clears_soft = False
            self.grow_heap(0)
            self.end_pause(pause)

    @noinline
    def begin_pause(self, kind: PauseKind, title: str, cause: str, id: int = NEW_ID) -> Pause:
        """Start a pause's record and its log, take back the threads' buffers, and verify the heap."""
        pause = history.new_pause(history.take_id() if id == NEW_ID else id, kind, title, cause)
        self.log_pause_title(pause)
        pause.start_ns = history.uptime_ns()
        for mutator in vm.mutators():
            self.flush(mutator)
        pause.used_before = self.used_bytes()
        beans.begin(Running.PAUSE, title, cause)
        self.log_pause_start(pause)
        if BUILD.verify and flags.VerifyBeforeGC:
            self.verify(pause, Moment.BEFORE)
        recording.note_pause_start(self, pause)
        survivors.note_pause_start(self)
        return pause

    @noinline
    def end_pause(self, pause: Pause) -> None:
        if BUILD.verify and flags.VerifyAfterGC:
            self.verify(pause, Moment.AFTER)
        survivors.note_pause_end(self, pause)
        pause.used_after, pause.capacity = self.used_bytes(), self.capacity_bytes()
        pause.duration_ns += history.uptime_ns() - pause.start_ns
        recording.note_pause_end(self, pause)
        history.add(pause)
        beans.end_pause(pause)
        if not CHOSEN.attributes.starts_own_pauses or pause.kind == PauseKind.FULL:  # Else its cycle frees.
            soft_clock.used_bytes = pause.used_after
        self.log_pause_end(pause)
        self.log_pause_time(pause)
        if history.count == flags.MaxCollections:
            vm.end_run(0)

    # What `references.process` asks.

    def is_white(self, target: ObjectRef) -> bool:
        """Say whether this object in the heap is being collected, and has not been reached."""
        raise NotImplementedError

    def visit(self, slot: Address) -> None:
        """Keep the slot's target alive, and update the slot if the target moves."""
        raise NotImplementedError

    def finish_tracing(self) -> None:
        """Reach all that the visited objects lead to."""
        raise NotImplementedError

    def remember_link(self, link: Address, target: ObjectRef) -> None:
        """Note that the collector itself has stored a reference, as it links References into a list."""


def most_taken_for(size: int) -> int:
    """Give the bytes that one allocation may use up, since the thread may get a whole buffer with it."""
    return max(size, tlab_bytes())


@inline
def allocate_in_buffer(mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
    start = mutator.top
    mutator.top += descriptor.size_for(length)
    return ObjectRef.format(start, descriptor, length)
