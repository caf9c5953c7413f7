"""Whatever a program does between any two slices of a cycle, the heap keeps the same graph as Python does."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from programs_support import CONCURRENT

from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.sizing import flags_for
from minijvm.gc.objects import ObjectRef
from minijvm.gc.shenandoah.attributes import Heuristics

from .test_model import REFERENT, Program, Twin
from .toy_vm import NODE, OBJECTS, WEAK, run


class BusyProgram(Program):
    """It also uses the atomics and the bulk copies, and starts cycles that it does not wait for."""

    def swap(self):
        if place := self.any_slot():
            (root, index), expected, other = place, self.any_root(), self.any_root()
            twin, machine = self.roots[root], self.machine
            holders = [each for each, held in enumerate(self.roots) if held is twin.slots[index]]
            expected = self.random.choice([expected, *holders])
            is_swapped = machine.swap(machine.slot(machine[root], index), machine[expected], machine[other])
            assert is_swapped == (twin.slots[index] is self.roots[expected])
            if is_swapped:
                twin.slots[index] = self.roots[other]

    def exchange(self):
        if place := self.any_slot():
            (root, index), other = place, self.any_root()
            twin, machine = self.roots[root], self.machine
            twin.slots[index], self.roots[other] = self.roots[other], twin.slots[index]
            machine[other] = machine.exchange(machine.slot(machine[root], index), machine[other])

    def copy(self):
        arrays = [root for root, twin in enumerate(self.roots) if twin and twin.shape == OBJECTS]
        if arrays:
            source, target = self.random.choices(arrays, k=2)
            count = self.random.randint(0, min(self.roots[source].length, self.roots[target].length))
            first, to = (self.random.randint(0, self.roots[each].length - count) for each in (source, target))
            self.roots[target].slots[to : to + count] = self.roots[source].slots[first : first + count]
            start, end = (self.machine.slot(self.machine[target], index) for index in (to, to + count))
            self.machine.copy(start, end, self.machine.slot(self.machine[source], first))

    def clone(self):
        source, root = self.any_root(), self.any_root()
        twin = self.roots[source]
        if twin and twin.shape == NODE and root != source and self.machine.new(root):
            self.machine.clone(self.machine[root], self.machine[source])
            self.roots[root] = Twin(NODE, 0, twin.number)
            self.roots[root].slots = list(twin.slots)

    def refers_to(self):
        root, other = self.any_root(), self.any_root()
        if (twin := self.roots[root]) and twin.shape == WEAK and self.roots[other]:
            is_referent = twin.slots[REFERENT] is self.roots[other]
            assert self.machine.refers_to(self.machine[root], self.machine[other]) == is_referent

    def clear(self):
        root = self.any_root()
        if (twin := self.roots[root]) and twin.shape == WEAK:
            twin.slots[REFERENT] = None
            self.machine.set(self.machine[root], REFERENT, ObjectRef.null(), barriers=0)

    def play(self, steps):
        machine = self.machine
        odds = {
            self.new: 200,
            self.store: 300,
            self.load: 200,
            self.swap: 40,
            self.exchange: 40,
            self.copy: 10,
            self.clone: 20,
            self.refers_to: 60,
            self.clear: 5,
            self.drop: 5,
            machine.switch_thread: 30,
            lambda: machine.churn(self.random.randrange(2 * KB)): 30,
            lambda: machine.advance(self.random.choice([1, 64, KB])): 300,
            lambda: machine.collect(Request.STEP): 10,
            lambda: machine.is_idle() and machine.start_or_finish_cycle(): 20,
            machine.young: 5,
            machine.pending: 5,
            self.compare: 2,
            self.full: 1,
        }
        for action in self.random.choices(list(odds), list(odds.values()), k=steps):
            action()
        self.compare()
        self.full()


heap_flags = st.fixed_dictionaries(
    {
        "MaxHeapSize": st.sampled_from([256 * KB, 128 * KB, 64 * KB]),
        "MaxTenuringThreshold": st.sampled_from([15, 0, 1, 2]),
        "ShenandoahGCHeuristics": st.sampled_from([Heuristics.ADAPTIVE, Heuristics.STATIC]),
        "ShenandoahImmediateThreshold": st.sampled_from([70, 100]),
        "ZTenuringThreshold": st.sampled_from([-1, 0, 1, 3]),
        "StressInterval": st.sampled_from([0, 0, 13]),
        "StressRelocation": st.booleans(),
        "ZBufferStoreBarriers": st.sampled_from([True, True, False]),
        "ZStressRelocateInPlace": st.sampled_from([False, False, True]),
        "TLABSize": st.sampled_from([64, 1024]),
    }
)


@pytest.mark.parametrize("collector", CONCURRENT)
@settings(derandomize=True, max_examples=20, deadline=None, phases=[Phase.generate], database=None)
@given(flags=heap_flags, seed=st.integers(0, 2**32))
def test_the_heap_stays_like_a_python_graph(collector, flags, seed):
    flags = {name: value for name, value in flags.items() if name in flags_for(collector)}
    outcome = run(
        collector, lambda machine: BusyProgram(machine, seed).play(2000), Deterministic=True, **flags
    )
    assert len(outcome.pauses) > 10
