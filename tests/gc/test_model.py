"""Whatever a program does, each collector keeps the same graph as plain Python objects do."""

import random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from programs_support import GENERATIONAL, TEXTBOOK

from minijvm.gc.flags import KB

from .toy_vm import BYTES, EMPTY, LEAF, NODE, OBJECTS, POST, PRE, WEAK, WIDE, run

ROOTS = 12
REFERENT, LINK = 0, 1  # A Reference's first two slots.


class Twin:
    """What an object in the heap should be."""

    def __init__(self, shape, length, number):
        self.shape, self.length, self.number = shape, length, number
        self.slots = [None] * (length if shape == OBJECTS else len(shape.slot_offsets))

    def strong_slots(self):
        return range(2 if self.shape == WEAK else 0, len(self.slots))

    def payload(self):
        return bytes((self.number + index) % 251 for index in range(min(self.length, 40)))


class Program:
    def __init__(self, machine, seed):
        self.machine, self.random = machine, random.Random(seed)
        self.roots = [None] * ROOTS
        self.count = 0

    def any_root(self):
        return self.random.randrange(ROOTS)

    def any_slot(self):
        root = self.any_root()
        twin = self.roots[root]
        return (root, self.random.choice(twin.strong_slots())) if twin and twin.strong_slots() else None

    def new(self):
        shape = self.random.choice([NODE] * 6 + [LEAF, EMPTY, WIDE, OBJECTS, OBJECTS, BYTES, WEAK])
        longest = self.random.choice([4, 40, 300, 2500]) if shape in (OBJECTS, BYTES) else 0
        root, length = self.any_root(), self.random.randint(0, longest)
        self.count += 1
        if not self.machine.new(root, shape, length, self.count):
            self.drop()
            return
        twin, new = Twin(shape, length, self.count), self.machine[root]
        self.roots[root] = twin
        if shape == BYTES:
            for index, byte in enumerate(twin.payload()):
                (new.elements() + length - 1 - index).store_u8(byte)
        if twin.slots:  # The first store into a new object goes without barriers, if the collector allows it.
            barriers = 0 if self.machine.attributes.may_skip_barriers_of_fresh_holder else PRE | POST
            index, other = REFERENT if shape == WEAK else len(twin.slots) - 1, self.any_root()
            twin.slots[index] = self.roots[other]
            self.machine.set(new, index, self.machine[other], barriers)

    def store(self):
        if place := self.any_slot():
            (root, index), other = place, self.any_root()
            self.roots[root].slots[index] = self.roots[other]
            self.machine.set(self.machine[root], index, self.machine[other])

    def load(self):
        root, into = self.any_root(), self.any_root()
        twin = self.roots[root]
        if twin and twin.shape == WEAK:
            target = self.machine.referent(self.machine[root])
            if not target.is_null():
                self.roots[into], self.machine[into] = twin.slots[REFERENT], target
        elif twin and (filled := [index for index in twin.strong_slots() if twin.slots[index]]):
            index = self.random.choice(filled)
            self.roots[into], self.machine[into] = (
                twin.slots[index],
                self.machine.get(self.machine[root], index),
            )

    def drop(self):
        root = self.any_root()
        self.roots[root] = self.machine[root] = None

    def compare(self, was_full=False):
        """The two graphs have the same shape, and a weak reference is cleared only if it may be."""
        machine, places, weak = self.machine, {}, []
        unseen = [(twin, machine[root]) for root, twin in enumerate(self.roots)]
        while unseen:
            twin, found = unseen.pop()
            assert found.is_null() == (twin is None)
            if twin is None or twin in places:
                assert twin is None or places[twin] == found
                continue
            places[twin] = found
            self.compare_contents(twin, found)
            filled = [i for i in twin.strong_slots() if twin.slots[i] or i % 64 == 0]
            unseen += [(twin.slots[index], machine.get(found, index)) for index in filled]
            weak += [twin] * (twin.shape == WEAK)
        assert len(set(places.values())) == len(places)
        for twin in weak:
            referent, found = twin.slots[REFERENT], machine.get(places[twin], REFERENT)
            if referent in places:
                assert found == places[referent]
            elif not found.is_null():
                assert not was_full
                self.compare_contents(referent, found)

    def compare_contents(self, twin, found):
        assert self.machine.shape(found) == twin.shape
        if twin.shape.number_offset:
            assert self.machine.number(found) == twin.number
        elif twin.shape != EMPTY:
            assert found.length == twin.length
        if twin.shape == BYTES:
            last = found.elements() + twin.length - 1
            assert bytes((last - index).load_u8() for index in range(len(twin.payload()))) == twin.payload()

    def full(self):
        self.machine.pending()
        self.machine.full()
        self.compare(was_full=True)

    def play(self, steps):
        machine = self.machine
        odds = {
            self.new: 300,
            self.store: 500,
            self.load: 150,
            self.drop: 5,
            machine.switch_thread: 30,
            lambda: machine.churn(self.random.randrange(8 * KB)): 60,
            machine.young: 8,
            machine.pending: 5,
            self.compare: 3,
            self.full: 1,
        }
        for action in self.random.choices(list(odds), list(odds.values()), k=steps):
            action()
        self.compare()
        self.full()


heap_flags = st.fixed_dictionaries(
    {
        "MaxHeapSize": st.sampled_from([256 * KB, 96 * KB, 32 * KB]),
        "SurvivorRatio": st.sampled_from([8, 1]),
        "MaxTenuringThreshold": st.sampled_from([1, 15, 0]),
        "PretenureSizeThreshold": st.sampled_from([0, 600]),
        "StressInterval": st.sampled_from([0, 0, 0, 97]),
        "InitiatingHeapOccupancyPercent": st.sampled_from([0, 20, 45]),
        "G1UseAdaptiveIHOP": st.booleans(),
        "G1RSetUpdatingPauseTimePercent": st.sampled_from([0, 10]),
        "G1UpdateBufferSize": st.sampled_from([1, 4]),
        "G1SATBBufferSize": st.sampled_from([1, 16]),
        "Deterministic": st.booleans(),
    },
    optional={"NewSize": st.just(16 * KB), "TLABSize": st.sampled_from([64, 1024])},
)


@pytest.mark.parametrize("collector", [*GENERATIONAL, *TEXTBOOK, "go", "v8"])
@settings(derandomize=True, max_examples=20, deadline=None, phases=[Phase.generate], database=None)
@given(flags=heap_flags, seed=st.integers(0, 2**32))
def test_the_heap_stays_like_a_python_graph(collector, flags, seed):
    outcome = run(collector, lambda machine: Program(machine, seed).play(1200), **flags)
    assert len(outcome.pauses) > 1
