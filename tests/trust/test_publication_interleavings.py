"""One thread makes an object, a copy or a table, and another finds it. It must never find it half made."""

from types import SimpleNamespace

import pytest

from minijvm.gc import evacuation
from minijvm.gc.bitmaps import MarkBitmap
from minijvm.gc.build import BUILD
from minijvm.gc.g1 import collector as g1
from minijvm.gc.go import marker as go
from minijvm.gc.objects import Descriptor, ObjectRef, load_slot, store_slot
from minijvm.gc.observe.profile import sites
from minijvm.gc.textbook import baker, ref_count
from minijvm.gc.trace import marking
from minijvm.gc.v8 import pages, slot_set
from minijvm.lowlevel import Address, Array, Order
from minijvm.runtime import allocation, monitors
from trust.accesses import gives_address_of, load, store
from trust.heap_words import (
    BYSTANDER,
    CLASS,
    COPY,
    HEADER,
    ORIGINAL,
    OTHER_COPY,
    OTHER_SLOT,
    RUBBISH,
    SLOT,
    word,
)
from trust.stand_ins import Entries, Quiet, Shared, Word, anything, nothing

NEW, DESCRIPTOR, TABLE = COPY, Descriptor.at(Address(CLASS)), Address(1 << 40)


def field_of(holder):
    return holder.address + 8


def with_an_object():
    """Describes a class with one field. ORIGINAL is of it, and rubbish lies where copies and new ones go."""
    DESCRIPTOR.base_bytes = 16
    ORIGINAL.address.store_word(HEADER)
    field_of(ORIGINAL).store_word(1)
    for room in (COPY, OTHER_COPY):
        field_of(room).store_word(RUBBISH)


# New objects


def allocating(check, new_object):
    """Gives a thread that takes the real slow path of `new`, and stores the object into SLOT."""
    collector = SimpleNamespace(new_object=new_object)
    check.replace(
        allocation, current_frame=nothing, poll=nothing, CHOSEN=SimpleNamespace(collector=collector)
    )
    thread = SimpleNamespace(
        mutator=None, allocated=SimpleNamespace(suspend=nothing, resume=nothing, bytes=0)
    )
    return lambda: store_slot(SLOT, allocation.allocate(thread, DESCRIPTOR, 0))


def formatted(_, descriptor, length):
    NEW.address.fill(16, 0)
    return ObjectRef.format(NEW.address, descriptor, length)


def half_made_object(check):
    def reader():
        if not (found := load_slot(SLOT)).is_null():
            assert (found.class_bits, field_of(found).load_word()) == (CLASS, 0)

    return check.find_violation(with_an_object, [allocating(check, formatted), reader], anything)


def new_object_that_is_white(check):
    """Go's marker finds an object that is born black. It must see the mark, and so never read the object."""
    marks, marker = MarkBitmap.at(TABLE), go.GoMarker.at(TABLE + 64)
    check.replace(marking, marks=marks)
    check.replace(go.GoMarker, reach=lambda *_: store("is read", True))
    check.side_tables = {NEW: [word(TABLE + int(NEW.address) // 64)]}

    def set_up():
        with_an_object()
        marks.words, marker.is_on = Array[int](TABLE), True

    def black(*arguments):
        marks.claim_range(NEW.address, NEW.address + 16, Order.RELAXED)
        return formatted(*arguments)

    return check.find_violation(
        set_up, [allocating(check, black), lambda: marker.visit(SLOT)], lambda: not load("is read")
    )


def scanning(holder):
    """Gives a thread that scans a card as `SlotMap` does: a bit of the map gives the address of a slot."""

    def scan():
        if load("slot map"):
            gives_address_of([word(field_of(holder))])
            assert field_of(holder).load_word() != RUBBISH

    return scan


SLOT_MAP = SimpleNamespace(add_slots_of=lambda _: store("slot map", 1))


def rubbish_in_humongous_object(check):
    """Refinement has a stale card of a region that is being used again."""
    region = SimpleNamespace(bottom=NEW.address)
    regions = SimpleNamespace(no_region=None, count=0, counts=[0], take_humongous=lambda _: region)
    check.replace(g1, regions=regions, policy=SimpleNamespace(capacity=1), slot_map=SLOT_MAP)

    def allocate():
        g1.G1Collector.allocate_old(SimpleNamespace(allocation_lock=Word("lock")), DESCRIPTOR, 0)

    return check.find_violation(with_an_object, [allocate, scanning(NEW)], anything)


# Copies


def evacuators(check):
    """Gives two workers of a pause. Each first takes an area for its copy, which sets the area's kind."""
    gang = SimpleNamespace(size=2, mutex=Word("gang"))
    check.replace(
        evacuation, gang=gang, slot_map=SLOT_MAP, shade_slots_of=nothing, is_old_enough=lambda *_: True
    )

    def worker(room):
        def refill(buffer, *_):
            store(f"kind of {room.address}", "old")
            buffer.top, buffer.end = room.address, room.address + 16
            return True

        given = {"IS_PARALLEL": True, "wants": ORIGINAL.__eq__, "refill": refill}
        return Shared(
            f"worker {room.address}", old_buffer=evacuation.CopyBuffer.at(room.address + 64), **given
        )

    return worker(COPY), worker(OTHER_COPY)


def copy_in_unknown_area(check):
    def evacuating(number, worker):
        def work():
            copy = evacuation.evacuate(worker, ORIGINAL)
            assert load(f"kind of {copy.address}") == "old"  # G1 asks this, to remember the slot.
            store(f"copy {number}", copy)

        return work

    threads = [*map(evacuating, (1, 2), evacuators(check))]
    return check.find_violation(with_an_object, threads, lambda: load("copy 1") == load("copy 2"))


def rubbish_in_promoted_copy(check):
    worker, _ = evacuators(check)
    threads = [lambda: evacuation.evacuate(worker, ORIGINAL), scanning(COPY)]
    return check.find_violation(with_an_object, threads, anything)


def half_made_copy_under_baker(check):
    collector = baker.Baker.at(TABLE)
    check.replace(baker, baker=collector)
    check.replace(BUILD, collector="baker")

    def set_up():
        with_an_object()
        ORIGINAL.class_bits = CLASS
        store_slot(SLOT, ORIGINAL)
        collector.from_space.lay_out(ORIGINAL.address, 16)
        collector.copies.lay_out(COPY.address, 16)
        collector.reserved_bytes = 16

    def reader():
        assert field_of(baker.load(None, SLOT)).load_word() == 1

    return check.find_violation(set_up, [reader, lambda: reader()], anything)


# What barriers and the profile keep


def lost_slot(check, has_set):
    """Two threads record slots of one cell in V8's remembered set. Its bucket is not there yet."""
    check.replace(BUILD, collector="v8")
    c_heap = SimpleNamespace()
    check.replace(pages, slot_set, free=nothing, c_heap=c_heap)
    blocks = {slot: TABLE + 1024 * number for number, slot in enumerate((SLOT, OTHER_SLOT))}
    slots_of_page, first_word = slot_set.SlotSet.at(TABLE - 1024), 0 if has_set else 8

    def set_up():
        for block in blocks.values():
            (block + first_word).store_word(RUBBISH)
        if has_set:
            slots_of_page.start = SLOT.align_down(pages.page_bytes())

    def recording(slot):
        def allocate(*_):
            (blocks[slot] + first_word).store_word(0)
            return blocks[slot]

        def record():
            c_heap.allocate = allocate  # Each run of a thread starts here, so this is its own.
            if has_set:
                slot_set.insert(slots_of_page, slot)
            else:
                slots = pages.slot_set_for(slot)
                assert slots.position_of(slot) < 8 and slots.bucket(0).is_null()

        return record

    def has_both():
        return not has_set or slots_of_page.bucket(0).cell(0) == 0b10100

    return check.find_violation(set_up, [*map(recording, blocks)], has_both)


def lost_slot_in_new_set(check):
    return lost_slot(check, has_set=False)


def lost_slot_in_new_bucket(check):
    return lost_slot(check, has_set=True)


def wrong_target_in_log(check):
    """Two threads store into one slot, under reference counting. Its first target must be logged, once."""
    logged = ref_count.LoggedSlots.at(TABLE)
    logs = [SimpleNamespace(slots=Quiet(), old_targets=Entries(f"log {number}")) for number in (1, 2)]
    check.replace(ref_count, logged=logged, Log=SimpleNamespace(at=lambda log: log))

    def set_up():
        logged.words = Array[int](TABLE)
        store_slot(SLOT, ORIGINAL)

    def writer(log):
        def write():
            ref_count.pre_write(SimpleNamespace(state=log), SLOT)
            store_slot(SLOT, BYSTANDER)

        return write

    def has_first_target():
        return [each for log in logs for each in log.old_targets.contents()] == [ORIGINAL]

    return check.find_violation(set_up, [*map(writer, logs)], has_first_target)


def profiling(check):
    """Gives the table of sites, and a function that fills it in."""
    table, site = sites.Sites.at(TABLE), sites.Site.at(TABLE + 4096)
    check.replace(sites, sites=table, c_heap=SimpleNamespace(allocate=lambda *_: site.address))

    def set_up():
        with_an_object()
        table.first_at, table.labels = Array[int](TABLE + 1024), Array[int](TABLE + 2048)
        table.new_label(table.outside_heap, 0)
        table.outside_heap.hashed_labels.capacity = 1
        NEW.class_bits = CLASS

    return table, set_up


def half_made_site(check):
    table, set_up = profiling(check)

    def reader():
        for site in table.at_position(0):
            assert site.descriptor == DESCRIPTOR

    return check.find_violation(set_up, [lambda: table.add(0, DESCRIPTOR), reader], anything)


def lock_undone_by_label(check):
    _, set_up = profiling(check)

    def allocate():
        sites.count_new(NEW, 0)
        store_slot(SLOT, NEW)

    def lock():
        if not (found := load_slot(SLOT)).is_null():
            store("is locked", monitors._try_lock(found))

    def is_still_locked():
        return not load("is locked") or NEW.mark & monitors.LOCKED

    return check.find_violation(set_up, [allocate, lock], is_still_locked)


def half_made_label(check):
    table, set_up = profiling(check)

    def first():
        ORIGINAL.address.compare_and_swap_word(HEADER, sites.with_hash(HEADER, 5), Order.RELAXED)

    def second():
        hash_of_label = word(table.labels[1].address + 8)
        if (header := ORIGINAL.address.load_word()) != HEADER:
            gives_address_of([hash_of_label])
            assert table.label_in(header).hash == 5

    return check.find_violation(set_up, [first, second], anything)


RACES = [
    half_made_object,
    new_object_that_is_white,
    rubbish_in_humongous_object,
    copy_in_unknown_area,
    rubbish_in_promoted_copy,
    half_made_copy_under_baker,
    lost_slot_in_new_set,
    lost_slot_in_new_bucket,
    wrong_target_in_log,
    half_made_site,
    lock_undone_by_label,
    half_made_label,
]


@pytest.mark.parametrize("race", RACES, ids=lambda race: race.__name__)
def test_there_is_no(check, race):
    assert race(check) is None
