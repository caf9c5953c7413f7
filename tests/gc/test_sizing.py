"""From the flags that were given to the shape of the heap."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs_support import GENERATIONAL

from minijvm.gc.flags import GB, KB, MB
from minijvm.gc.interface import sizing
from minijvm.gc.interface.sizing import FlagError, resolve

from .toy_vm import run


def values(collector="serial", **given):
    return resolve(collector, given, verify=False, count_barriers=False)[1]


def test_the_defaults_follow_the_machine_and_young_starts_small(monkeypatch):
    monkeypatch.setattr(sizing, "physical_memory", lambda: 24 * GB)
    found = values()
    assert (found["InitialHeapSize"], found["MaxHeapSize"]) == (384 * MB, 6 * GB)
    assert (found["NewSize"], found["MaxNewSize"]) == (5 * MB, 2 * GB)


def test_a_ratio_that_is_given_is_kept():
    found = values(InitialHeapSize=400 * MB, MaxHeapSize=400 * MB, NewRatio=3)
    assert found["NewSize"] == found["MaxNewSize"] == 100 * MB


def test_serial_divides_the_young_generation_as_hotspot_does():
    sizes = {"InitialHeapSize": 32 * MB, "MaxHeapSize": 32 * MB, "NewSize": 12 * MB, "MaxNewSize": 12 * MB}
    log = run("serial", lambda machine: machine.young(), **sizes).log
    assert "DefNew: 0K(11072K)->0K(11072K) Eden: 0K(9856K)->0K(9856K) From: 0K(1216K)->0K(1216K)" in log
    assert "Tenured: 0K(20480K)->0K(20480K)" in log


@pytest.mark.parametrize(
    ("heap", "region"), [(64 * KB, 8 * KB), (8 * MB, MB), (2 * GB, MB), (6 * GB, 4 * MB)]
)
def test_the_region_size_follows_the_heap(heap, region):
    build, found = resolve("g1", {"MaxHeapSize": heap}, verify=False, count_barriers=False)
    assert found["G1HeapRegionSize"] == 1 << build.region_shift == region


@pytest.mark.parametrize(
    ("collector", "given", "message"),
    [
        ("serial", {"SurvivorRatio": 0}, "SurvivorRatio is 0, but must be from 1 to 1024"),
        ("serial", {"MaxHeapSize": 64 * GB}, "MaxHeapSize is 64g, but must be from 2k to 30g"),
        ("serial", {"GCCardSizeInBytes": 300}, "must be a power of two"),
        ("serial", {"InitialHeapSize": GB, "MaxHeapSize": MB}, r"InitialHeapSize \(1g\) is larger than"),
        ("serial", {"NewSize": 8 * MB, "MaxHeapSize": 8 * MB}, "leaves no room for the old one"),
        ("g1", {"G1HeapRegionSize": 4 * MB, "MaxHeapSize": 8 * MB}, "a heap of 8m has 2 of 4m"),
    ],
)
def test_a_conflict_is_named(collector, given, message):
    with pytest.raises(FlagError, match=message):
        values(collector, **given)


sizes = st.builds(lambda digits, shift: digits << shift, st.integers(1, 2000), st.sampled_from([0, 10, 20]))
size_flags = dict.fromkeys(["InitialHeapSize", "MaxHeapSize", "NewSize", "MaxNewSize"], sizes)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(collector=st.sampled_from(GENERATIONAL), given=st.fixed_dictionaries({}, optional=size_flags))
def test_any_sizes_are_refused_or_make_a_heap(collector, given):
    try:
        found = values(collector, **given)
    except FlagError:
        return
    assert found.keys() == sizing.flags_for(collector).keys()
    assert 0 < found["NewSize"] <= found["MaxNewSize"] < found["MaxHeapSize"]
    assert found["NewSize"] < found["InitialHeapSize"] <= found["MaxHeapSize"]
    assert all(found[name] % 512 == 0 for name in size_flags)
