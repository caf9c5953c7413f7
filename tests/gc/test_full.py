"""Full collections: what stays, what moves, and what is still known afterwards."""

import random

import pytest

from minijvm.gc.flags import KB, MB
from minijvm.gc.trace.parallel_marking import STRIPE_BYTES
from minijvm.gc.trace.workers import gang

from .toy_vm import BYTES, COLLECTORS, NODE, OBJECTS, WEAK, WIDE, run

every_collector = pytest.mark.parametrize("collector", COLLECTORS)


@every_collector
def test_a_heap_with_no_garbage_stays_where_it_is(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 400)
        assert machine.fill(root=0, elements=range(400), chain_length=5)
        machine.full()
        machine.full()
        assert machine.pauses()[-1].copied_bytes == 0
        assert machine.count_intact(0) == 2000

    run(collector, scenario, MaxHeapSize=1024 * KB, G1HeapRegionSize=256 * KB)


@every_collector
@pytest.mark.parametrize("garbage", [4, 100, 1000])
def test_the_dense_prefix_follows_what_moves_above_it(collector, garbage):
    def scenario(machine):
        for root, shape, length in [(0, NODE, 0), (1, BYTES, garbage), (2, NODE, 0), (3, NODE, 0)]:
            machine.new(root, shape, length, number=root)
            machine.full()
        machine.set(machine[0], 0, machine[3])
        machine.set(machine[2], 0, machine[3])  # It may share a strip with the prefix, but is adjusted once.
        machine.set(machine[3], 0, machine[0])
        machine[1], bottom = None, machine[0]
        machine.full()
        assert machine.pauses()[-1].copied_bytes == 2 * NODE.base_bytes
        assert machine.get(machine[0]) == machine.get(machine[2]) == machine[3]
        assert machine.get(machine[3]) == machine[0] == bottom

    run(collector, scenario)


@pytest.mark.parametrize("collector", ["parallel", "g1"])
def test_a_dense_prefix_of_many_batches_has_each_slot_adjusted_once(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 1)
        assert machine.fill(root=0, elements=range(1), chain_length=4 * STRIPE_BYTES // NODE.base_bytes)
        for root in (1, 2, 3):
            machine.full()
            machine.new(root, number=root)
        machine.full()
        chain = [machine.get(machine[0])]
        while not (node := machine.get(chain[-1])).is_null():
            chain.append(node)
        for node in chain:
            machine.set(node, 1, machine[3])  # Adjusted twice, it would lead to the one below.
        machine[1] = None
        machine.full()
        assert machine.pauses()[-1].copied_bytes == 2 * NODE.base_bytes
        assert all(machine.get(node, 1) == machine[3] for node in chain)

    run(collector, scenario, MaxHeapSize=4 * MB, G1HeapRegionSize=512 * KB)


@pytest.mark.parametrize("collector", ["parallel", "g1"])
def test_workers_that_race_to_mark_lose_nothing_and_discover_each_reference_once(collector):
    def scenario(machine):
        machine.new(0, OBJECTS, 20_000)
        assert machine.fill(root=0, elements=range(20_000), chain_length=5)
        machine.new(1, OBJECTS, 20_000)
        for index in range(20_000):  # A second way to each chain.
            machine.set(machine[1], index, machine.get(machine[0], index))
        for index in range(0, 20_000, 200):
            machine.new(2, WEAK)
            machine.new(3)
            machine.set(machine[2], 0, machine[3])
            machine.set(machine.get(machine[0], index), 1, machine[2])
        machine[2] = machine[3] = None
        for _ in range(5):
            machine.full()
        assert gang.size == 3
        assert machine.count_intact(0) == machine.count_intact(1) == 100_000
        assert len(machine.pending()) == 100

    run(collector, scenario, MaxHeapSize=16 * MB)


def places_after_compactions(machine):
    """Compact objects of many sizes, some longer than a stripe, with garbage ever lower in the heap.

    The verifier checks the slot map after each pause.
    """
    chance, count, places = random.Random(1), 240, []
    machine.new(0, OBJECTS, count)
    for index in range(count):
        shape = chance.choice([NODE, WIDE, OBJECTS, OBJECTS, BYTES])
        longest = 2 * STRIPE_BYTES if index % 5 == 0 else 3000
        assert machine.new(1, shape, chance.randrange(1, longest) if shape in (OBJECTS, BYTES) else 0)
        machine.set(machine[0], index, machine[1])

    def links():
        """Give two slots of each object, and the odd element that each is to refer to. Those never die."""
        for index in range(count):
            holder = machine.get(machine[0], index)
            if not holder.is_null() and machine.shape(holder) != BYTES:
                for slot in (0, holder.length - 1 if machine.shape(holder) == OBJECTS else 1):
                    yield holder, slot, machine.get(machine[0], ((index + slot) % count) | 1)

    for link in links():
        machine.set(*link)
    machine[1] = None
    for lowest_dead in (count, 180, 120, 0):
        for index in range(lowest_dead, count, 2):
            machine.set(machine[0], index, None)
        machine.full()
        assert all(machine.get(holder, slot) == target for holder, slot, target in links())
        places += [int(machine.get(machine[0], index).address) for index in range(count)]
    assert all(pause.copied_bytes for pause in machine.pauses())
    return gang.size, places


@pytest.mark.parametrize("collector", ["parallel", "g1"])
def test_any_number_of_workers_moves_each_object_to_the_same_place(collector):
    sizes = {"MaxHeapSize": 32 * MB, "NewSize": 16 * MB, "MaxNewSize": 16 * MB, "G1HeapRegionSize": 512 * KB}
    _, alone = run(collector, places_after_compactions, ParallelGCThreads=1, **sizes).result
    for workers in (2, 8):
        outcome = run(collector, places_after_compactions, ParallelGCThreads=workers, **sizes)
        assert outcome.result == (workers, alone)
