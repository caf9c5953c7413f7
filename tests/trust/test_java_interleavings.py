"""What compiled Java promises: a new object is whole, and volatile accesses happen in one order.

The real emitter writes each access and each fence. Here its instructions are run on the model at once.
"""

import re
from types import SimpleNamespace

import pytest

from minijvm.gc.build import BUILD
from minijvm.gc.interface import access
from minijvm.gc.interface.plan import Plan
from minijvm.gc.objects import ObjectRef, encode, load_slot, store_slot
from minijvm.gc.zgc import atomics
from minijvm.jit.emit.core import memory
from minijvm.jit.emit.heap.loads import Loads
from minijvm.lowlevel import Order
from trust.accesses import fence, load, store
from trust.heap_words import BYSTANDER, COPY, OTHER_SLOT, SLOT, word
from trust.stand_ins import anything, nothing

NULL = ObjectRef.null()
ORDERS = {order.value: order for order in Order}


def run(instruction):
    """Runs a fence, or a load or a store whose place is written as a number in brackets."""
    kind, *words = instruction.replace(",", "").split()
    order = next((ORDERS[each] for each in words if each in ORDERS), None)
    if kind == "fence":
        return fence(order)
    value, place = re.search(r"(\S+), <(.*)>", instruction).groups()
    return load(place, order) if kind == "load" else store(place, int(value), order)


def emitter(check, has_threads=True, runs_beside_program=False):
    """Gives the emitter's `Memory`, for the model's processor."""
    check.replace(memory, processor=SimpleNamespace(IS_WEAKLY_ORDERED=check.model.is_weakly_ordered))
    attributes = SimpleNamespace(starts_own_pauses=False, runs_beside_program=runs_beside_program)
    cursor = SimpleNamespace(
        out=SimpleNamespace(do=run, let=run),
        world=SimpleNamespace(has_threads=has_threads),
        unit=SimpleNamespace(plan=SimpleNamespace(attributes=attributes)),
    )
    return memory.Memory(cursor, None)


def object_without_class(check, emitted):
    def allocate():
        COPY.class_bits = 1
        emitted.publish_new_object()
        store_slot(SLOT, COPY)

    def reader():
        assert (found := load_slot(SLOT)).is_null() or found.class_bits

    return check.find_violation(nothing, [allocate, reader], anything)


@pytest.mark.parametrize("has_threads", [True, False], ids=["a thread", "the collector"])
def test_whoever_finds_a_new_object_sees_its_class(check, has_threads):
    emitted = emitter(check, has_threads, runs_beside_program=not has_threads)
    assert object_without_class(check, emitted) is None
    emitted.publish_new_object = nothing
    assert bool(object_without_class(check, emitted)) == check.model.is_weakly_ordered


def both_missed(check, write, read):
    """Each of two threads sets its own volatile field, and reads the other's. One must see the other."""

    def thread(own, other):
        return lambda: (write(own), store(f"seen by {own}", read(other)))

    threads = [thread(SLOT, OTHER_SLOT), thread(OTHER_SLOT, SLOT)]
    return check.find_violation(
        nothing, threads, lambda: load(f"seen by {SLOT}") or load(f"seen by {OTHER_SLOT}")
    )


def volatile(check):
    """Gives functions that store into a volatile slot and load it, with no barrier."""
    emitted = emitter(check)
    return (
        lambda slot: emitted.store("i32", encode(BYSTANDER), f"<{word(slot)}>", "", is_volatile=True),
        lambda slot: emitted.load("i32", f"<{word(slot)}>", "", is_volatile=True),
    )


def test_volatile_accesses_keep_their_order(check):
    assert both_missed(check, *volatile(check)) is None


def test_a_volatile_load_keeps_its_order_although_a_barrier_makes_it(check):
    emitted, (write, _) = emitter(check), volatile(check)
    cursor = SimpleNamespace(unit=SimpleNamespace(plan=Plan(None, None, load=access.load_plainly)))
    loads = Loads(cursor, None, emitted, None, None)
    loads._load_through = lambda _barrier, _holder, slot, *_: load_slot(slot)

    def read(slot):
        return not loads.load(None, slot, "", 0, is_volatile=True).is_null()

    assert both_missed(check, write, read) is None
    emitted.before_volatile_load = nothing
    assert bool(both_missed(check, write, read)) == check.model.is_weakly_ordered


def swap_out_of_order(check):
    check.replace(BUILD, collector="serial")
    return both_missed(
        check, lambda slot: access.compare_and_swap(None, slot, NULL, COPY), volatile(check)[1]
    )


def exchange_out_of_order(check):
    check.replace(BUILD, collector="serial")
    return both_missed(check, lambda slot: access.exchange(None, slot, COPY), volatile(check)[1])


def coloured_swap_out_of_order(check):
    check.replace(BUILD, collector="zgc")
    return both_missed(
        check, lambda slot: atomics.compare_and_swap(None, slot, NULL, COPY), volatile(check)[1]
    )


def failed_coloured_swap_out_of_order(check):
    """A swap that fails has read the slot, as a volatile load does."""
    check.replace(BUILD, collector="zgc")

    def write(slot):
        emitter(check).store("i64", encode(COPY), f"<{word(slot)}>", "", is_volatile=True)

    return both_missed(check, write, lambda slot: atomics.compare_and_swap(None, slot, COPY, BYSTANDER))


RACES = [
    swap_out_of_order,
    exchange_out_of_order,
    coloured_swap_out_of_order,
    failed_coloured_swap_out_of_order,
]


@pytest.mark.parametrize("race", RACES, ids=lambda race: race.__name__)
def test_there_is_no(check, race):
    assert race(check) is None
