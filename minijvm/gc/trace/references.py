"""Soft, weak, final and phantom references, for every kind of collection.

Tracing sets a Reference aside without following its referent. Afterwards, a referent that is still white was
reachable in no stronger way, and the Reference goes on the pending list for the program to take.
"""

from collections.abc import Iterator
from typing import Annotated, Protocol

from minijvm.gc.build import BUILD
from minijvm.gc.interface import access, vm
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import (
    DISCOVERED_OFFSET,
    REFERENT_OFFSET,
    Kind,
    ObjectRef,
    Root,
    load_slot,
    store_slot,
)
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.soft_references import soft_clock
from minijvm.gc.trace.string_table import string_table
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Order, Struct, entry, inline, noinline, static
from minijvm.lowlevel.system import Mutex


class Tracing(Protocol):
    """What the processing of References asks of a collector."""

    def is_white(self, target: ObjectRef) -> bool:
        """Say whether this object in the heap is being collected, and has not been reached."""

    def visit(self, slot: Address) -> None:
        """Keep the slot's target alive, and update the slot if the target moves."""

    def finish_tracing(self) -> None:
        """Reach all that the visited objects lead to."""

    def remember_link(self, link: Address, target: ObjectRef) -> None: ...


class Discovery(Struct):
    """The References that one collection has *discovered*: set aside, with their referents not traced."""

    found: Embedded[WorkList[ObjectRef]]
    clears_soft: bool  # Otherwise a soft reference is as good as a strong one, until it expires.
    is_closed: bool  # Processing has begun, so any further referent is traced like any other field.

    def strong_slots(self, holder: ObjectRef) -> Iterator[Address]:
        """Give the slots to trace in an object that was just reached.

        A Reference is discovered on the way.
        """
        is_discovered = self.can_discover(holder) and referent_of(holder).is_in_heap()
        if is_discovered:
            self.found.push(holder)
        for slot in holder.slots():
            if not (is_discovered and slot == holder.address + REFERENT_OFFSET):
                yield slot

    @inline
    def can_discover(self, holder: ObjectRef) -> bool:
        if holder.descriptor.kind < Kind.SOFT or self.is_closed:
            return False
        if holder.descriptor.kind == Kind.SOFT and not (self.clears_soft or soft_clock.has_expired(holder)):
            return False
        return load_slot(holder.address + DISCOVERED_OFFSET).is_null()

    def process(self, tracer: Tracing) -> None:
        """Clear the References whose referents are still white. Call this when tracing has ended.

        The strongest kinds go first, because a finalizer brings back to life all that it can reach.
        """
        soft_clock.tick()
        if self.found.is_empty():
            return
        self.is_closed = True
        self.settle(tracer, Kind.SOFT, Kind.WEAK)
        self.settle(tracer, Kind.FINAL, Kind.FINAL)
        for reference in self.of_kinds(Kind.FINAL, Kind.FINAL):  # Only now, so that all that died together
            tracer.visit(reference.address + REFERENT_OFFSET)  # are finalised together.
        tracer.finish_tracing()
        self.settle(tracer, Kind.PHANTOM, Kind.PHANTOM)
        self.found.clear()
        self.is_closed = False

    def of_kinds(self, strongest: Kind, weakest: Kind) -> Iterator[ObjectRef]:
        """Give those that were found and have a referent in the heap. The program may have cleared one."""
        for reference in self.found.contents():
            if strongest <= reference.descriptor.kind <= weakest and referent_of(reference).is_in_heap():
                yield reference

    @noinline
    def settle(self, tracer: Tracing, strongest: Kind, weakest: Kind) -> None:
        for reference in self.of_kinds(strongest, weakest):
            slot, kind = reference.address + REFERENT_OFFSET, reference.descriptor.kind
            discovered_counts.by_kind[kind] += 1
            if not tracer.is_white(load_slot(slot)):
                tracer.visit(slot)
                continue
            add_pending(tracer, reference)
            if kind != Kind.FINAL:
                store_slot(slot, ObjectRef.null())


@inline
def referent_of(reference: ObjectRef) -> ObjectRef:
    return load_slot(reference.address + REFERENT_OFFSET)


class PendingList(Struct):
    """The References that are cleared, and wait for the program. The last links to itself.

    Their `discovered` field never becomes null again, which keeps a Reference from being discovered twice.
    """

    first: Embedded[Root]
    mutex: Embedded[Mutex]

    def references(self) -> Iterator[ObjectRef]:
        """Give each of them. The world must be stopped."""
        reference = self.first.target
        while not reference.is_null():
            yield reference
            following = load_slot(reference.address + DISCOVERED_OFFSET)
            reference = ObjectRef.null() if following == reference else following


pending = static(PendingList)


class DiscoveredCounts(Struct):
    """For the log, which resets them."""

    by_kind: Annotated[Array[int], InPlace(len(Kind))]


discovered_counts = static(DiscoveredCounts)


def all_roots() -> Iterator[Root]:
    """Give every root, once. The world must be stopped."""
    yield pending.first
    yield from vm.roots()


def roots_to_update() -> Iterator[Root]:
    """Give every root, and also those that keep nothing alive. Use this once marking has ended."""
    yield from all_roots()
    if BUILD.deduplicates_strings:
        yield from string_table.weak_roots()


def add_pending(tracer: Tracing, reference: ObjectRef) -> None:
    link, following = reference.address + DISCOVERED_OFFSET, pending.first.target
    if following.is_null():
        following = reference
    store_slot(link, following)
    tracer.remember_link(link, following)
    pending.first.target = reference


def unlink_pending(into: WorkList[ObjectRef]) -> None:
    """Move the whole pending list to a work list. The world must be stopped."""
    for reference in pending.references():
        into.push(reference)
    for reference in into.contents():
        store_slot(reference.address + DISCOVERED_OFFSET, reference)
    pending.first.target = ObjectRef.null()


@entry
def take_pending_reference(mutator: Mutator) -> ObjectRef:
    """Give one Reference that a collection has cleared, or null. A final one still has its referent."""
    if pending.first.address.load_word_atomic(Order.RELAXED) == 0:  # Mostly so, and this needs no lock.
        return ObjectRef.null()
    pending.mutex.lock()
    reference = pending.first.target
    if not reference.is_null():
        link = reference.address + DISCOVERED_OFFSET
        following = access.load(mutator, link)
        pending.first.target = ObjectRef.null() if following == reference else following
        if CHOSEN.attributes.runs_beside_program:  # A marker must still find the rest of the list.
            access.pre_write(mutator, link)
        access.store(mutator, link, reference)
    pending.mutex.unlock()
    return reference
