"""The slot sets hold what they must, and after a pause nothing else."""

import random
import re

import pytest
from programs_support import run_file, run_source

from minijvm.gc.flags import KB, MB
from minijvm.gc.interface.generational import Space
from minijvm.gc.interface.sizing import resolve
from minijvm.gc.objects import SLOT_BYTES
from minijvm.gc.observe.faults import FaultKind, Moment
from minijvm.gc.serial.generations import generations
from minijvm.gc.v8.pages import pages_covering
from minijvm.lowlevel import ones_in

from .test_any_collector import EVERY_ACCESS, EXPECTED
from .toy_vm import BYTES, OBJECTS, PRE, run

LENGTH = 5000  # Five pages.


def slot_sets():
    pages = pages_covering(generations.old.bottom, generations.old.end)
    return [page.slots for page in pages if not page.slots.is_null()]


def recorded(machine):
    """All that the sets hold, as indices into the array of root 0."""
    return {
        (slots.start - machine[0].elements()) // SLOT_BYTES + 1024 * number + 32 * cell + bit
        for slots in slot_sets()
        for number in slots.numbers_in_use()
        for cell in range(32)
        for bit in ones_in(slots.bucket(number).cell(cell))
    }


@pytest.mark.parametrize("seed", range(2))
def test_a_scavenge_leaves_exactly_the_slots_with_young_targets(seed):
    def scenario(machine):
        chance = random.Random(seed)
        machine.new(0, OBJECTS, LENGTH)
        machine.full()
        for _ in range(4):
            before = recorded(machine)
            for index in chance.sample(range(LENGTH), 20) + sorted(before)[::2]:
                machine.new(1)
                target = chance.choice([machine[1], machine[1], machine[0], None])
                machine.set(machine[0], index, target)
                before |= {index} if target == machine[1] else set()
            assert recorded(machine) == before
            machine.young()
            spaces = {index: machine.space(machine.get(machine[0], index)) for index in before}
            assert recorded(machine) == {index for index in before if spaces[index] == Space.SURVIVOR}
        return len(before), len(recorded(machine))

    scanned, kept = run("v8", scenario, MaxTenuringThreshold=1).result
    assert scanned > kept > 0


@pytest.mark.parametrize("how", ["young", "full"])
def test_a_set_is_made_on_first_use_and_freed_when_it_is_empty(how):
    def scenario(machine):
        machine.new(0, OBJECTS, LENGTH)
        machine.full()
        counts = [len(slot_sets())]
        machine.fill(0, range(0, LENGTH, 2500), 1)
        counts.append(len(slot_sets()))
        getattr(machine, how)()
        return [*counts, len(slot_sets()), machine.count_intact(0)]

    assert run("v8", scenario, MaxTenuringThreshold=0).result == [0, 2, 0, 2]


def test_the_log_counts_slots_and_no_cards():
    def scenario(machine):
        machine.new(0, OBJECTS, LENGTH)
        machine.full()
        machine.fill(0, range(3), 1)
        machine.set(machine[0], 1, None)
        machine.young()

    log = run("v8", scenario).log
    assert "Scanned Slots: 3, Dropped Slots: 1, Found Roots: 2, Buckets Left: 1" in log
    assert not re.search("card", log, re.IGNORECASE)


def test_the_sets_are_rebuilt_when_promotion_fails_and_old_stays_full():
    def scenario(machine):
        machine.new(0, OBJECTS, 1000)
        machine.new(1, BYTES, 30 * KB)
        machine.full()
        machine.young()  # Nothing is promoted, so the next pause expects to find room.
        assert machine.fill(0, range(1000), 2)
        machine.young()
        assert recorded(machine)  # The verifier has checked that none is missing.
        return machine.count_intact(0)

    outcome = run("v8", scenario, MaxHeapSize=128 * KB, NewSize=88 * KB, MaxNewSize=88 * KB)
    assert outcome.result == 2000 and any(pause.evacuation_failed for pause in outcome.pauses)


def test_a_missing_barrier_is_traced_to_its_store():
    def scenario(machine):
        machine.new(0)
        machine.full()
        machine.new(1)
        machine.set(machine[0], 0, machine[1], site=41)  # Under cards, this would hide the fault.
        machine.set(machine[0], 1, machine[1], barriers=PRE, site=42)
        machine.young()

    fault = run("v8", scenario, status=70).fault
    assert (fault.kind, fault.moment, fault.site) == (FaultKind.CLEAN_CARD, Moment.BEFORE, 42)


@pytest.mark.parametrize(
    ("given", "page"),
    [
        ({"MaxHeapSize": 33 * MB + 1}, 256 * KB),
        ({"MaxHeapSize": 2 * MB}, 256 * KB),
        ({"MaxHeapSize": 100 * KB}, 8 * KB),
        ({"MaxHeapSize": 32 * MB, "NewSize": 100 * KB, "MaxNewSize": 100 * KB}, 64 * KB),
        ({"MaxHeapSize": 32 * MB, "V8PageSize": 4 * KB}, 4 * KB),
    ],
)
def test_each_generation_has_whole_pages(given, page):
    build, found = resolve("v8", given, verify=False, count_barriers=False)
    assert found["V8PageSize"] == 1 << build.region_shift == page
    assert found["MaxHeapSize"] % page == found["MaxNewSize"] % page == 0 < found["MaxNewSize"]


@pytest.mark.long
@pytest.mark.parametrize("slots", ["-XX:+UseCompressedOops", "-XX:-UseCompressedOops"])
def test_every_kind_of_access_keeps_the_invariant(slots):
    result = run_file(EVERY_ACCESS, gc="v8", heap="8m", vm_options=[slots])
    assert (result.status, result.stdout) == (0, EXPECTED), result.stderr
    assert any(pause.found_roots for pause in result.pauses)


RACE = """
public class Main {
    public static void main(String[] args) throws Exception {
        int[][] old = new int[200_000][];
        long sum = 0;
        for (int round = 0; round < 4; round++) {
            System.gc();  // Frees every set and bucket.
            Thread[] threads = new Thread[4];
            for (int t = 0; t < 4; t++) {
                int first = t;
                threads[t] = new Thread(() -> {
                    for (int i = first; i < old.length; i += 4) old[i] = new int[] {i};
                });
            }
            for (Thread thread : threads) thread.start();
            for (Thread thread : threads) thread.join();
            minijvm.WhiteBox.youngGC();
            for (int[] each : old) sum += each[0];
        }
        System.out.print(sum);
    }
}
"""


@pytest.mark.long
def test_threads_that_share_every_cell_lose_no_slot():
    result = run_source(RACE, gc="v8")
    assert (result.status, result.stdout) == (0, str(4 * sum(range(200_000)))), result.stderr
