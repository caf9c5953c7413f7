"""Reading figures off a run, and the statistics over them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minijvm.bench import Experiment, Goal, Measurement, Outcome, Row, Sample, readings
from minijvm.bench.experiments import Failure
from minijvm.bench.results import judge
from minijvm.bench.runner import check

LOG = """\
[0.004s][info][gc] Using G1
[0.120s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 128M->120M(1024M) 90.000ms
[0.200s][info][gc] GC(1) Pause Full (Allocation Failure) 200M->200M(1024M) 999.000ms
[0.400s][info][gc] GC(2) Pause Full (System.gc()) 210M->200M(1024M) 300.000ms
[0.500s][info][gc] GC(3) Pause Young (System.gc()) 200M->200M(1024M) 50.000ms
[0.600s][info][gc] GC(4) Pause Full (System.gc()) 200M->200M(1024M) 100.000ms
[0.700s][info][gc] GC(5) Pause Young (Concurrent Start) (G1 Evacuation Pause) 328M->200M(1024M) 1.250ms
[0.710s][info][gc] GC(6) Pause Remark 210M->210M(1024M) 40.000ms
[0.720s][info][gc] GC(6) Concurrent Mark Cycle 70.000ms
[0.800s][info][gc] GC(7) Pause Young (Allocation Failure) 328M->200M(1024M) 0,050ms
"""


def outcome(stderr="", gc_log=""):
    return Outcome(1.0, 3 << 20, stderr, gc_log)


def test_only_young_pauses_after_both_explicit_collections_count():
    assert readings.young_pause_ms(outcome(gc_log=LOG)) == pytest.approx(0.65)


def test_only_explicit_full_collections_count():
    assert readings.full_pause_ms(outcome(gc_log=LOG)) == 200


@pytest.mark.parametrize(("lines", "problem"), [(0, "two calls"), (5, "two calls"), (6, "no young pause")])
def test_a_log_that_ends_early_gives_no_figure(lines, problem):
    with pytest.raises(Failure, match=problem):
        readings.young_pause_ms(outcome(gc_log="\n".join(LOG.splitlines()[:lines])))


def test_store_times_are_found_among_warnings():
    times = outcome("warning: 1 ns\n900 ns for 100 stores\n100 ns for 100 stores\n250 ns for 100 stores\n")
    assert (readings.best_store_ns(times), readings.median_store_ns(times)) == (1, 2.5)


@pytest.mark.parametrize("read", [readings.best_store_ns, readings.seconds_with_progress])
def test_a_silent_run_gives_no_figure(read):
    with pytest.raises(Failure):
        read(outcome())


def test_the_spread_is_half_the_range():
    assert Sample.of([5, 4, 3]) == Sample(4, 0.25, [5, 4, 3])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(0.001, 1e6), min_size=1), st.floats(0.001, 1000))
def test_the_spread_depends_on_neither_order_nor_unit(figures, factor):
    sample, scaled = Sample.of(figures), Sample.of([each * factor for each in reversed(figures)])
    assert scaled.median == pytest.approx(sample.median * factor)
    assert scaled.spread == pytest.approx(sample.spread, abs=1e-9)


@pytest.mark.parametrize(
    ("status", "stdout", "problem"),
    [
        (0, "a\nc\n", r"line 2 of its output is 'c\\n', not 'b\\n'"),
        (0, "a\n", "line 2 of its output is ''"),
        (0, "a\nb", "line 2"),
        (0, "a\nb\n\n", "line 3"),
        (1, "a\nb\n", "status 1: Exception at Main"),
        (-11, "a\nb\n", "signal 11"),
    ],
)
def test_anything_but_the_expected_output_fails(status, stdout, problem):
    with pytest.raises(Failure, match=problem):
        check(status, stdout, "Exception\n\tat Main\n", "a\nb\n")


EXPERIMENT = Experiment("time", "Time", "s", readings.seconds, [])


def measured(ratio, gc="g1", **fields):
    return Measurement("time", "Time", "s", "row", gc, ours=Sample.of([7.0]), ratio=ratio, **fields)


@pytest.mark.parametrize(
    ("goal", "wording", "value", "met"),
    [
        (Goal("geometric mean", 0.6), "Time: geometric mean of 3", 0.5, True),
        (Goal("geometric mean", 0.5, "tuned"), "Time: geometric mean of 2 tuned", 0.25, True),
        (Goal("geometric mean", 0.5, "held-out"), "Time: geometric mean of 1 held-out", 2, False),
        (Goal("worst", {"serial": 1.0, "g1": 2.0}), "Time: worst of 3", 2, True),
        (Goal("figure", 5), "Time (s)", 7, False),
    ],
)
def test_a_goal_is_judged_on_its_own_rows(goal, wording, value, met):
    rows = [measured(0.125), measured(0.5), measured(2.0, held_out=True), measured(9.0, gc="serial")]
    verdict = judge(EXPERIMENT, goal, "g1", rows)
    assert (verdict.goal, verdict.value, verdict.met) == (wording, pytest.approx(value), met)


def test_a_goal_may_be_for_a_group_of_rows():
    experiment = EXPERIMENT._replace(rows=[Row("tree", None, groups=("allocating",)), Row("row", None)])
    rows = [measured(0.4)._replace(row="tree"), measured(3.0)]
    assert judge(experiment, Goal("worst", 0.5, "allocating"), "g1", rows).value == 0.4


@pytest.mark.parametrize(("seconds", "growth"), [([2, 8], 1), ([2, 32], 4), ([2, 4], 0.5), ([2], None)])
def test_growth_is_compared_with_that_of_the_size(seconds, growth):
    experiment = EXPERIMENT._replace(rows=[Row("small", None, size=100), Row("large", None, size=400)])
    rows = [
        measured(None)._replace(row=row.name, ours=Sample.of([each]))
        for row, each in zip(experiment.rows, seconds, strict=False)
    ]
    verdict = judge(experiment, Goal("growth", 1.0), "g1", rows)
    assert (verdict and verdict.value) == growth


def test_a_failed_row_fails_the_goal():
    verdict = judge(EXPERIMENT, Goal("worst", 1.0), "g1", [measured(0.1), measured(None, failure="crash")])
    assert (verdict.value, verdict.met) == (None, False)


def test_without_hotspot_a_ratio_is_not_judged():
    assert judge(EXPERIMENT, Goal("worst", 1.0), "g1", [measured(None)]) is None
