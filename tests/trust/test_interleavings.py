"""The real barriers against the real refinement, handshake and marker, in every order.

Only the memory under them is a stand-in: one old card with two slots, and a few objects.
"""

from types import SimpleNamespace

import pytest

from minijvm.gc.barriers import card_queue, satb, two_tables
from minijvm.gc.cards import CARD_TABLE, CLEAN, DIRTY, SECOND_CARD_TABLE
from minijvm.gc.g1 import jep522, queued, refinement, snapshot
from minijvm.gc.g1.regions import Role
from minijvm.gc.go import barrier as hybrid
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface import vm
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.trace import marking
from minijvm.lowlevel import Address
from minijvm.runtime import safepoints
from trust.accesses import load, store
from trust.memory_models import IN_ORDER
from trust.stand_ins import Entries, Quiet, Shared, Word, nothing

SLOTS = (HEAP_BOTTOM + 8, HEAP_BOTTOM + 12)
FAR, FURTHER, FURTHEST = (ObjectRef.at(HEAP_BOTTOM + (number << 30)) for number in (1, 2, 3))


def load_slot(slot):
    return load(f"slot {slot}") or ObjectRef.null()


def card_for(_, table=CARD_TABLE):
    start = type("Start", (Address,), {"prefetch": nothing})(int(HEAP_BOTTOM))
    return Shared(f"card {table}", start=start, address=table)


def store_young(barrier, mutator, slot, as_range):
    store(f"slot {slot}", FAR)
    if as_range:
        barrier.post_write_range(mutator, slot, slot + 4)
    else:
        barrier.post_write(mutator, slot, FAR)


def with_one_card(check):
    """Puts a card under the real `refine`."""
    check.replace(
        refinement,
        slot_map=SimpleNamespace(slots_referring_above=lambda *_: SLOTS),
        load_slot=load_slot,
        role_of=lambda address: Role.UNTRACKED if address.is_null() else Role.YOUNG,
        remember_if_tracked=nothing,
    )
    check.replace(queued, jep522, log_refinement=nothing, policy=SimpleNamespace(card_budget=int))
    check.replace(card_queue, two_tables, jep522, card_for=card_for)
    check.replace(
        card_queue, two_tables, cards_covering=lambda start, _, table=CARD_TABLE: [card_for(start, table)]
    )


# g1: the barrier against refinement


def lost_card(check, writers=1, was_dirty=True, as_range=False):
    with_one_card(check)
    shared, remembered = Entries("queued cards"), Entries("remembered set")
    remembered.add = remembered.push
    check.replace(card_queue, queued_cards=shared)
    check.replace(
        queued,
        queued_cards=shared,
        Card=SimpleNamespace(at=card_for),
        is_worth_scanning=lambda card: True,
        regions=SimpleNamespace(young_remembered_set=remembered),
    )
    refiner = Shared("refiner", queued.QueueRefinement, batch=Entries("batch"), has_work=lambda: True)
    mutators = [
        Shared(f"thread {number}", dirty_cards=Entries(f"queue {number}")) for number in range(writers)
    ]

    def set_up():
        card_for(SLOTS[0]).value = DIRTY if was_dirty else CLEAN
        if was_dirty:
            shared.push(CARD_TABLE)

    def writer(mutator, slot):
        def program():
            store_young(card_queue, mutator, slot, as_range)
            card_queue.hand_over_cards(mutator)

        return program

    def refine():
        refiner.work_a_slice(0)

    def is_found():
        return remembered.length or (card_for(SLOTS[0]).value == DIRTY and shared.length)

    threads = [*map(writer, mutators, SLOTS), refine]
    return check.find_violation(set_up, threads, is_found)


@pytest.mark.parametrize("was_dirty", [True, False])
@pytest.mark.parametrize(("writers", "as_range"), [(1, False), (1, True), (2, False)])
def test_refinement_loses_no_store(check, writers, was_dirty, as_range):
    assert lost_card(check, writers=writers, was_dirty=was_dirty, as_range=as_range) is None


@pytest.mark.parametrize("module", [card_queue, queued], ids=["barrier", "refinement"])
def test_without_either_fence_a_card_is_lost_and_only_reordering_is_to_blame(check, module):
    check.replace(module, fence_store_load=nothing)
    steps = lost_card(check)
    assert f"program: load card {CARD_TABLE}.value {DIRTY}" in steps
    assert f"refine: load slot {SLOTS[0]} 0" in steps
    check.model = IN_ORDER
    assert lost_card(check) is None


def test_two_threads_hand_over_their_queues_at_once(check):
    shared = Entries("queued cards")
    check.replace(card_queue, queued_cards=shared)

    def hand_over(name):
        def program():
            mutator = Shared(name, dirty_cards=Entries(name))
            mutator.dirty_cards.push(name)
            card_queue.hand_over_cards(mutator)

        return program

    assert check.find_violation(nothing, [hand_over("a"), hand_over("b")], lambda: shared.length == 2) is None


# g1-jep522: the barrier against the swap of the tables


def lost_in_swap(check, blocks, was_dirty, as_range=False, handshake_is_over=safepoints.handshake_is_over):
    with_one_card(check)
    refiner = Shared("refiner", jep522.SweepRefinement, count_unrefined=int)
    thread = Shared("thread", mutator=Shared("mutator"), poll_requested=Word("poll"), allocated=Quiet())
    world = Shared(
        "world",
        lock=Word("world lock"),
        handshakes_owed=Word("owed"),
        threads=lambda: [thread],
        is_stopping=False,
    )
    check.replace(
        safepoints, world=world, CHOSEN=SimpleNamespace(collector=SimpleNamespace(on_handshake=refiner.flush))
    )
    check.replace(vm, begin_handshake=safepoints.begin_handshake, handshake_is_over=handshake_is_over)
    check.replace(
        jep522,
        turnstile=Quiet(),
        regions=SimpleNamespace(old_end=HEAP_BOTTOM + 1),
        region_of=lambda _: SimpleNamespace(is_old=lambda: True),
        dirty_cards_covering=lambda start, _, table: (
            [card_for(start, table)] * (card_for(start, table).value != CLEAN)
        ),
    )

    def set_up():
        refiner.program_table, refiner.swept_table = CARD_TABLE, SECOND_CARD_TABLE
        card_for(SLOTS[0], CARD_TABLE).value = DIRTY if was_dirty else CLEAN
        card_for(SLOTS[0], SECOND_CARD_TABLE).value = CLEAN
        refiner.attach(thread.mutator)

    def under_lock(function):
        world.lock.lock(), function(thread), world.lock.unlock()

    def program():
        if blocks:
            under_lock(safepoints.block), under_lock(safepoints.unblock)
        else:
            safepoints.poll(thread)
        store_young(two_tables, thread.mutator, SLOTS[0], as_range)
        safepoints.poll(thread)

    def refine():
        refiner.swap_tables()
        refiner.begin_sweep()
        if refiner.has_work():
            refiner.work_a_slice(0)

    return check.find_violation(
        set_up,
        [program, refine],
        lambda: refiner.check_card(SLOTS[0]) == FaultKind.NONE,
    )


@pytest.mark.parametrize("was_dirty", [True, False])
@pytest.mark.parametrize(("blocks", "as_range"), [(True, False), (False, False), (False, True)])
def test_the_swap_loses_no_store(check, blocks, was_dirty, as_range):
    assert lost_in_swap(check, blocks, was_dirty, as_range) is None


def test_without_the_handshake_the_swap_loses_a_card(check):
    steps = lost_in_swap(check, blocks=False, was_dirty=True, handshake_is_over=lambda: True)
    assert steps[-1] == "the result is wrong"
    assert f"refine: store card {CARD_TABLE}.value {CLEAN}" in steps


# The pre-write barrier against marking


def unmarked_object(check, programs, write, in_stack=()):
    """The snapshot is a chain of three objects, each with one slot at its own address.

    Those `in_stack` must be marked too, although only a stack that is never scanned refers to them.
    """
    grey = Entries("grey")

    def reach(target):
        store(f"mark {target.address}", True)
        grey.push(target.address)

    marker = Shared(
        "marker",
        snapshot.SnapshotMarker,
        covers=lambda target: not target.is_null(),
        reach=reach,
        overwritten=Entries("handed over"),
        taken=Entries("taken"),
    )
    collector = SimpleNamespace(
        take_overwritten=lambda mutator: marker.accept_from_program(mutator.overwritten)
    )
    check.replace(satb, CHOSEN=SimpleNamespace(collector=collector), load_slot=load_slot)
    check.replace(marking, load_slot=load_slot, marks=SimpleNamespace(contains=lambda at: load(f"mark {at}")))
    mutators = [Shared("", is_marking=True, overwritten=Entries(f"queue {number}")) for number in range(2)]

    def set_up():
        store(f"slot {FAR.address}", FURTHER)
        store(f"slot {FURTHER.address}", FURTHEST)
        marker.mark(FAR)

    def writer(mutator, stores):
        def program():
            for holder, target in stores:
                write(mutator, holder.address, target)

        return program

    def mark():
        marker.mark_overwritten()
        while not grey.is_empty():
            marker.visit(grey.pop())

    def remark():
        for mutator in mutators:
            marker.accept(mutator.overwritten)
        mark()
        return all(load(f"mark {each.address}") for each in (FAR, FURTHER, FURTHEST, *in_stack))

    return check.find_violation(set_up, [*map(writer, mutators, programs), mark], remark)


def write_with_barrier(mutator, slot, target):
    satb.pre_write(mutator, slot)
    store(f"slot {slot}", target)


def write_as_end_of_range(mutator, slot, target):
    satb.pre_write_range(mutator, slot - 4, slot + 4)
    store(f"slot {slot}", target)


def write_before_barrier(mutator, slot, target):
    store(f"slot {slot}", target)
    satb.pre_write(mutator, slot)


HIDING = [[(FAR, FURTHEST), (FURTHER, None)]]
RACING = [[(FAR, None)], [(FAR, FURTHEST)]]
CUTTING_BOTH = [[(FURTHER, FAR), (FAR, None)], [(FURTHER, None)]]


@pytest.mark.parametrize("programs", [HIDING, RACING, CUTTING_BOTH], ids=["hiding", "racing", "cutting"])
def test_the_snapshot_is_marked_only_if_the_barrier_comes_before_the_store(check, programs):
    assert unmarked_object(check, programs, write_with_barrier) is None
    assert unmarked_object(check, programs, write_before_barrier)


def test_the_snapshot_is_marked_though_a_copy_overwrites_it(check):
    assert unmarked_object(check, HIDING, write_as_end_of_range) is None


def write_with_hybrid_barrier(mutator, slot, target):
    write_with_barrier(mutator, slot, target)
    hybrid.post_write(mutator, slot, target or ObjectRef.null())


def test_go_marks_what_leaves_an_unscanned_stack_only_by_its_insertion_barrier(check):
    held = ObjectRef.at(HEAP_BOTTOM + 64)
    programs = [[(FAR, held)], [(FURTHER, None)]]
    assert unmarked_object(check, programs, write_with_hybrid_barrier, [held]) is None
    assert unmarked_object(check, programs, write_with_barrier, [held])
