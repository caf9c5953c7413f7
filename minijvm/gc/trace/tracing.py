"""Tracing: reaching every object that some roots lead to. Copying and marking are both this walk.

In Dijkstra's colours, an object is white until it is reached. Then its slots turn *grey*: they wait on a
stack. Visiting a grey slot reaches its target. When no slot is grey, what is still white is garbage.

The walk is nearly depth first, so an object is copied near what it refers to. It never recurses.
"""

from typing import Annotated, ClassVar

from minijvm.gc.build import BUILD
from minijvm.gc.objects import (
    SLOT_BYTES,
    Kind,
    ObjectRef,
    Root,
    load_slot,
)
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import Discovery, referent_of
from minijvm.gc.trace.string_table import string_table
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    InPlace,
    Struct,
    inline,
    local,
    noinline,
    ones_from_highest,
    unlikely,
)

# A long array waits on the stack as chunks, so that workers can share it and a slice of marking stays short.
CHUNK_SLOTS = 64
CHUNK_TAG = 1
WINDOW_SLOTS = 8
ALL = 1 << 62


class Tracer(Struct):
    COPIES: ClassVar[bool] = False  # Otherwise it only marks.

    grey: Embedded[Stack]
    discovered: Embedded[Discovery]

    def wants(self, target: ObjectRef) -> bool:
        """Say whether a slot with this target needs a visit. The target may be null, or outside the heap."""
        raise NotImplementedError

    def is_white(self, target: ObjectRef) -> bool:
        raise NotImplementedError

    def reach(self, target: ObjectRef) -> ObjectRef:
        """Keep a wanted object, and say where it now is."""
        raise NotImplementedError

    def visit(self, slot: Address) -> None:
        """Reach the slot's target if that is wanted, and leave the slot correct and remembered."""
        raise NotImplementedError

    @inline
    def shade(self, slot: Address) -> None:
        """Make a slot grey, if its target is wanted."""
        target = load_slot(slot)
        if self.wants(target):
            target.address.prefetch()
            self.grey.push(slot)
        else:
            self.remember(slot, target)

    @inline
    def approach(self, grey: Address) -> None:
        """Prepare for an entry of the grey stack whose turn comes soon."""

    @inline
    def blacken(self, grey: Address) -> None:
        """Deal with an entry of the grey stack. That is a slot, unless a subclass pushes objects instead."""
        self.visit(grey)

    def remember(self, slot: Address, target: ObjectRef) -> None:
        """Run the collector's own write barrier, for a slot that has its final value."""

    def remember_link(self, link: Address, target: ObjectRef) -> None:
        """Run that barrier for the store that puts a Reference on the pending list."""
        self.remember(link, target)

    def finish_tracing(self) -> None:
        drain(self)

    def process_references(self) -> None:
        """Clear whatever refers weakly to an object that is still white. Call this when tracing has ended."""
        self.discovered.process(self)
        if BUILD.deduplicates_strings:
            string_table.drop_dead(self)


@inline
def trace_root(tracer: Tracer, root: Root) -> None:
    if tracer.wants(root.target):
        root.target = tracer.reach(root.target)


@inline
def shade_slots_of(tracer: Tracer, holder: ObjectRef) -> None:
    """Make an object's slots grey.

    The last goes first, so that the first is visited first. Objects then keep the order that they were made
    in.
    """
    if BUILD.deduplicates_strings:
        string_table.note_reached(holder, tracer.COPIES)
    descriptor = holder.descriptor
    if descriptor.is_plain_instance():
        for index in ones_from_highest(descriptor.reference_map):
            tracer.shade(holder.address + index * SLOT_BYTES)
    elif descriptor.kind == Kind.REFERENCE_ARRAY:
        shade_elements(tracer, holder)
    elif descriptor.kind != Kind.PRIMITIVE_ARRAY:
        shade_fields(tracer, holder)


@noinline
def shade_elements(tracer: Tracer, array: ObjectRef) -> None:
    first, in_chunks = array.elements(), array.length // CHUNK_SLOTS * CHUNK_SLOTS
    for index in range(array.length - 1, in_chunks - 1, -1):
        tracer.shade(first + index * SLOT_BYTES)
    for index in range(in_chunks - CHUNK_SLOTS, -1, -CHUNK_SLOTS):
        tracer.grey.push(first + index * SLOT_BYTES + CHUNK_TAG)


@noinline
def shade_fields(tracer: Tracer, holder: ObjectRef) -> None:
    """Shade the slots of a wide object, or those of a Reference that are to be traced."""
    if tracer.discovered.can_discover(holder) and not tracer.wants(referent_of(holder)):
        for slot in holder.slots():  # This collection cannot free the referent.
            tracer.shade(slot)
    else:
        for slot in tracer.discovered.strong_slots(holder):
            tracer.shade(slot)


class Window(Struct):
    """A short queue between the stack and the visit (Cher, Hosking and Vijaykumar's buffered prefetch).

    The slot on top of the stack was shaded a moment ago, so its target is still on its way from memory.
    Waiting its turn here gives it time to arrive, and keeps several loads in flight.
    """

    slots: Annotated[Array[Address], InPlace(WINDOW_SLOTS)]


@noinline
def drain(tracer: Tracer, budget: int = ALL) -> int:
    """Visit grey slots until there are none, or until `budget` are done. Say how many were visited."""
    window, entered, visited = local(Window), 0, 0
    while True:
        while entered < min(visited + WINDOW_SLOTS, budget) and not tracer.grey.is_empty():
            entry = tracer.grey.pop()
            if unlikely(int(entry) & CHUNK_TAG != 0):
                shade_chunk(tracer, entry - CHUNK_TAG)
                budget -= CHUNK_SLOTS
            else:
                window.slots[entered % WINDOW_SLOTS] = entry
                entered += 1
                tracer.approach(entry)
        if visited == entered:
            return visited
        tracer.blacken(window.slots[visited % WINDOW_SLOTS])
        visited += 1


@noinline
def shade_chunk(tracer: Tracer, first: Address) -> None:
    for index in range(CHUNK_SLOTS - 1, -1, -1):
        tracer.shade(first + index * SLOT_BYTES)
