"""`--verify`: checks the heap before and after each pause, and ends the run at the first broken rule.

These rules hold for every collector:

1. A reference that the program can reach leads to an object, in memory that is in use.
2. A pause keeps the graph. Each object holds what it held, and references that were equal are still equal.
   A weak reference keeps its referent if that is strongly reachable.
3. A collector that says that it moves nothing moves nothing.

The collector adds its own in `broken_rule`, and its load barrier's in `is_stale`.
"""

from collections.abc import Iterator
from typing import NoReturn, Protocol

from minijvm.gc.build import BUILD
from minijvm.gc.cards import card_for
from minijvm.gc.flags import flags
from minijvm.gc.interface import vm
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import (
    HEADER_BYTES,
    LOCK_SHIFT,
    OBJECT_ALIGNMENT,
    REFERENT_OFFSET,
    SLOT_BYTES,
    ObjectRef,
    bits_in,
    encode,
)
from minijvm.gc.observe.census import (
    GOLDEN_RATIO,
    UNKNOWN,
    can_be_read,
    census,
    has_good_header,
    is_strong,
    slots_of,
)
from minijvm.gc.observe.faults import FaultKind, Moment, fault
from minijvm.gc.observe.logs import log_verification
from minijvm.gc.observe.pauses import Pause, history
from minijvm.gc.observe.profile.sites import OLD, SURVIVED
from minijvm.gc.observe.provenance import UNKNOWN_SITE, provenance
from minijvm.gc.observe.recording.hooks import note_fault
from minijvm.gc.spaces.areas import Area
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import pending
from minijvm.lowlevel import Address, Embedded, Struct, local, noinline, static
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.libc import strlen

FAULT_STATUS = 70
SITE_OF_SLOT = -1


class Verifiable(Protocol):
    """What the verifier asks of a collector. `interface/collector.py` describes each method."""

    def areas(self) -> Iterator[Area]: ...
    def space_of(self, address: Address) -> int: ...
    def card_table(self) -> Address: ...
    def peek(self, slot: Address) -> ObjectRef: ...
    def current_copy(self, target: ObjectRef) -> ObjectRef: ...
    def is_known_dead(self, found: ObjectRef) -> bool: ...
    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str: ...


class Verifier(Struct):
    """Notes the graph before a pause, and compares it afterwards."""

    is_noting: bool
    is_comparing: bool
    edges: Embedded[Stack]  # For each strong reference in turn: its target's number, or an address outside.
    edge_count: int
    has_holder_stayed: bool  # Then its slots are still where the stores into them were noted.
    old_addresses: Embedded[Stack]  # By number.
    old_contents: Embedded[Stack]  # By number: a hash of all but its references.
    weak_slots: Embedded[Stack]  # Pairs of a holder and a slot. A pause may change these.

    def check_graph(self, heap: Verifiable) -> None:
        census.clear()
        self.edge_count = 0
        for root in vm.roots():
            self.follow(heap, ObjectRef.null(), root.address, root.target)
        done = self.explore(heap, 0)
        self.check_referents(heap)
        self.is_noting = self.is_comparing = self.has_holder_stayed = False
        self.follow(heap, ObjectRef.null(), pending.first.address, pending.first.target)
        while done < census.objects.length or not self.weak_slots.is_empty():
            if not self.weak_slots.is_empty():
                slot = self.weak_slots.pop()
                self.follow(heap, ObjectRef.at(self.weak_slots.pop()), slot, heap.peek(slot))
            done = self.explore(heap, done)

    @noinline
    def explore(self, heap: Verifiable, first: int) -> int:
        """Follow the strong slots of each object from this number on. Give how many there are by then."""
        number = first
        while number < census.objects.length:
            holder = ObjectRef.at(census.objects.entries[number])
            self.has_holder_stayed = (
                self.is_comparing and self.old_addresses.entries[number] == holder.address
            )
            for slot in slots_of(holder):
                if is_strong(holder, slot):
                    self.follow(heap, holder, slot, heap.peek(slot))
                else:
                    self.weak_slots.push(holder.address)
                    self.weak_slots.push(slot)
            number += 1
        return number

    @noinline
    def check_referents(self, heap: Verifiable) -> None:
        """Check each referent that is strongly reachable too. The census holds just those objects now."""
        for index in range(0, self.weak_slots.length, 2):
            holder, slot = ObjectRef.at(self.weak_slots.entries[index]), self.weak_slots.entries[index + 1]
            if slot == holder.address + REFERENT_OFFSET:
                target, before = copy_now(heap, heap.peek(slot)), self.next_edge()
                kind = self.check_number(before, census.number_of(target), False)
                if kind != FaultKind.NONE and before != UNKNOWN:
                    is_old_address = self.old_addresses.entries[before] == target.address
                    report(
                        heap, FaultKind.LOST if is_old_address else kind, holder, slot, target, UNKNOWN_SITE
                    )

    def next_edge(self) -> int:
        """Give what was noted of the next reference before the pause."""
        self.edge_count += 1
        return int(self.edges.entries[self.edge_count - 1]) if self.is_comparing else UNKNOWN

    @noinline
    def follow(self, heap: Verifiable, holder: ObjectRef, slot: Address, found: ObjectRef) -> None:
        target = copy_now(heap, found)
        kind = self.check_edge(heap, target)
        if kind != FaultKind.NONE:
            if fault.moment == Moment.DURING and can_be_read(target) and heap.is_known_dead(target):
                report(heap, FaultKind.NOT_MARKED, holder, slot, target, site_that_hid(heap, target))
            is_site_known = fault.moment == Moment.BEFORE or self.has_holder_stayed
            report(heap, kind, holder, slot, target, SITE_OF_SLOT if is_site_known else UNKNOWN_SITE)
        if found.is_in_heap() and not holder.is_null():
            rule = heap.broken_rule(holder, slot, found)
            if strlen(rule):
                report(heap, FaultKind.OWN_RULE, holder, slot, target, rule=rule)

    def check_edge(self, heap: Verifiable, target: ObjectRef) -> FaultKind:
        """Check one reference, and add its target to the census if that is new."""
        before = self.next_edge()
        if not target.is_in_heap():  # Such an address stands for itself, as a number below UNKNOWN.
            return self.check_number(before, -int(target.address) - 2, False)
        number = census.number_of(target)
        if number != UNKNOWN:
            return self.check_number(before, number, False)
        if not is_object(heap, target):
            is_old_address = before >= 0 and self.old_addresses.entries[before] == target.address
            return FaultKind.LOST if is_old_address else FaultKind.NOT_AN_OBJECT
        census.add(target)
        kind = self.check_number(before, census.objects.length - 1, True)
        return self.check_object(target, before) if kind == FaultKind.NONE else kind

    def check_number(self, before: int, number: int, is_new: bool) -> FaultKind:
        if self.is_noting:
            self.edges.push(Address(number))
        if not self.is_comparing or number == before:
            return FaultKind.NONE
        return FaultKind.COPIED_TWICE if is_new and before >= 0 else FaultKind.WRONG_TARGET

    def check_object(self, target: ObjectRef, number: int) -> FaultKind:
        if self.is_noting:
            self.old_addresses.push(target.address)
            self.old_contents.push(Address(hash_contents(target)))
        elif self.is_comparing:
            if int(self.old_contents.entries[number]) != hash_contents(target):
                return FaultKind.CHANGED_OBJECT
            if not CHOSEN.attributes.moves_objects and self.old_addresses.entries[number] != target.address:
                return FaultKind.WRONG_TARGET
        return FaultKind.NONE


verifier = static(Verifier)


@noinline
def verify(heap: Verifiable, pause: Pause, moment: Moment) -> None:
    began = begin_verifying(pause, moment)
    verifier.is_noting = moment == Moment.BEFORE and flags.VerifyAfterGC
    verifier.is_comparing = moment == Moment.AFTER and not verifier.edges.is_empty()
    verifier.check_graph(heap)
    if moment == Moment.AFTER:
        verifier.edges.clear()
        verifier.old_addresses.clear()
        verifier.old_contents.clear()
        if CHOSEN.attributes.moves_objects and not provenance.is_marking:
            provenance.forget_all()
    end_verifying(pause, moment, began)


def copy_now(heap: Verifiable, found: ObjectRef) -> ObjectRef:
    """Give the object's present place. The collector is asked only of addresses that it can safely read."""
    return heap.current_copy(found) if can_be_read(found) else found


def is_object(heap: Verifiable, target: ObjectRef) -> bool:
    if not (can_be_read(target) and has_good_header(target)) or heap.is_known_dead(target):
        return False
    size = target.size()
    if size < HEADER_BYTES or not can_be_read(ObjectRef.at(target.address + size - HEADER_BYTES)):
        return False
    if not CHOSEN.attributes.has_walkable_areas:
        return True
    is_in_use = False
    for area in heap.areas():
        is_in_use |= area.bottom <= target.address <= area.top - size
    return is_in_use


@noinline
def hash_contents(found: ObjectRef) -> int:
    """Hash an object's class, identity hash, lock, and every byte of it that is no reference."""
    mark = found.mark & ~(SURVIVED | OLD) if BUILD.profile_allocations else found.mark  # A pause sets those.
    total, start = (found.class_bits << 32) | (mark >> LOCK_SHIFT), found.address + HEADER_BYTES
    for slot in slots_of(found):
        total, start = hash_bytes(total, start, slot), slot + SLOT_BYTES
    return hash_bytes(total, start, found.address + found.size())


def hash_bytes(total: int, start: Address, end: Address) -> int:
    for offset in range(0, end - start, 4):
        total = (total + (start + offset).load_u32()) * GOLDEN_RATIO + 1
    return total


@noinline
def site_that_hid(heap: Verifiable, lost: ObjectRef) -> int:
    """Find the store that hid a lost object. It may have cut the path anywhere above that object."""
    unexplored = local(Stack)
    for area in heap.areas():  # Not every heap can be walked, so try each address that has a site.
        for offset in range(0, area.used(), OBJECT_ALIGNMENT):
            found = ObjectRef.at(area.bottom + offset)
            if provenance.site_that_unlinked(found) != UNKNOWN_SITE and is_dead_object(heap, found):
                unexplored.push(found.address)
    while not unexplored.is_empty():
        hidden = ObjectRef.at(unexplored.pop())
        for slot in slots_of(hidden):
            below = heap.peek(slot)
            if is_dead_object(heap, below) and provenance.site_that_unlinked(below) == UNKNOWN_SITE:
                provenance.set_site(below.address, provenance.site_that_unlinked(hidden))
                unexplored.push(below.address)
    return provenance.site_that_unlinked(lost)


def is_dead_object(heap: Verifiable, found: ObjectRef) -> bool:
    return can_be_read(found) and has_good_header(found) and heap.is_known_dead(found)


def report_stale_load(
    heap: Verifiable, holder: ObjectRef, slot: Address, target: ObjectRef, site: int
) -> None:
    fault.collection, fault.title, fault.moment = history.ids_taken - 1, "", Moment.RUNNING
    fault.moved_to = target if holder.is_null() else copy_now(heap, heap.peek(slot))
    report(heap, FaultKind.STALE_LOAD, holder, slot, target, site)


def begin_verifying(pause: Pause, moment: Moment) -> int:
    """Note where a fault would be found, and give the time."""
    fault.collection, fault.title, fault.moment = pause.id, pause.title, moment
    return nanoseconds()


def end_verifying(pause: Pause, moment: Moment, began: int) -> None:
    """Log the verifier's time, and leave it out of the pause's."""
    elapsed = nanoseconds() - began
    pause.duration_ns -= elapsed
    history.verifying_ns += elapsed
    log_verification(pause, moment, elapsed)


@noinline
def report(
    heap: Verifiable,
    kind: FaultKind,
    holder: ObjectRef,
    slot: Address,
    target: ObjectRef,
    site: int = SITE_OF_SLOT,
    rule: str = "",
) -> NoReturn:
    """End the run, and leave the facts for the host to put into words. A root has a null holder."""
    fault.kind, fault.holder, fault.slot, fault.target = kind, holder, slot, target
    fault.holder_space, fault.target_space = heap.space_of(holder.address), heap.space_of(target.address)
    fault.site, fault.rule = max(site, UNKNOWN_SITE), rule
    if holder.is_in_heap():
        if site == SITE_OF_SLOT:
            fault.site = provenance.site_of(slot)
        if CHOSEN.attributes.describe_slot is not None:
            fault.bits, fault.good_bits = bits_in(slot), encode(target)
        if CHOSEN.attributes.card_states:
            card = card_for(slot, heap.card_table())
            fault.card, fault.card_value = card.address, card.value
    note_fault(CHOSEN.collector, fault.has_whole_objects())
    vm.end_run(FAULT_STATUS)
