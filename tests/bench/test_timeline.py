"""Percentiles, histograms and minimum mutator utilisation, against their definitions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minijvm.bench.comparison import figures, running, timeline

SPANS = st.lists(
    st.tuples(st.integers(-3, 60), st.integers(0, 12)).map(lambda it: (it[0], sum(it))), max_size=8
)


@settings(derandomize=True, deadline=None, database=None)
@given(SPANS, st.integers(1, 50))
def test_utilisation_is_that_of_the_worst_window(spans, window):
    waiting = [any(start <= ms < end for start, end in spans) for ms in range(50)]
    worst = max(sum(waiting[start : start + window]) for start in range(50 - window + 1))
    assert timeline.Waits(spans, 50).utilisation(window) == pytest.approx(1 - worst / window, abs=1e-8)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0.001, 1e4), max_size=30))
def test_each_pause_lies_in_one_bin(times):
    bins = timeline.histogram(times)
    assert sum(each.pauses for each in bins) == len(times)
    for low, high, count in bins:
        assert count <= sum(low * 0.999999 <= ms <= high * 1.000001 for ms in times)


def test_percentiles_are_by_nearest_rank():
    found = timeline.percentiles(range(1000, 0, -1))
    assert found == {"p50": 500, "p90": 900, "p99": 990, "p99.9": 999, "max": 1000}
    assert timeline.percentiles([3, 1]) == {"p50": 1, "p90": 3, "p99": 3, "p99.9": 3, "max": 3}
    assert timeline.percentiles([]) == {}


def test_a_stall_counts_once_and_without_the_pauses_in_it():
    run = running.Run(0.1, 0.1, 0.0, 1, 0.1, [(10, 12), (50, 51)], [(8, 14), (13, 15)], None)
    found = figures.figures_of(running.Setting("zgc", None), [run], None)
    assert (found.paused_ms.median, found.stalled_ms.median, found.longest_wait_ms.median) == (3, 5, 7)
    assert dict(found.utilisation)[10] == 0.3 and dict(found.utilisation)[100] == 0.92


def test_the_cost_above_epsilon_leaves_out_its_page_faults():
    def measured(gc, seconds, system):
        run = running.Run(seconds, seconds, system, 1, seconds, [], [], None)
        return figures.figures_of(running.Setting(gc, None, is_baseline=gc == "epsilon"), [run], None)

    assert figures.above(measured("g1", 3, 1), measured("epsilon", 8, 6)).above_epsilon == 0.5
    assert figures.above(measured("g1", 3, 1), measured("epsilon", 8, 8)).above_epsilon is None


def test_hotspots_log_gives_pauses_and_the_programs_stalls():
    log = """\
[5000000ns] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 4M->2M(12M) 2.500ms
[5000000ns] GC(0)   Pre Evacuate Collection Set: 0.1ms
[9000000ns ] GC(1) y: Pause Mark Start 0,250ms
[9500000ns ] GC(1) Concurrent marking 0.300ms
[20000000ns] Allocation Stall (pool (1)) 4.000ms
[21000000ns] Relocation Stall (C2 CompilerThread0) 3.637ms
[22000000ns] GC(2) Minor Collection (Allocation Stall) 12M(100%)->12M(100%) 0.015s
"""
    assert running.read_hotspot_log(log) == ([(2.5, 5), (8.75, 9)], [(16, 20)])
