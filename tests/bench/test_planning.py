"""Which runs a benchmark makes, in what order, and what becomes of their figures."""

from collections import Counter
from pathlib import Path

import pytest

from minijvm import UsageError
from minijvm.bench import Jdk, Outcome, Row, experiments, suites
from minijvm.bench.experiments import Failure
from minijvm.bench.session import Session, plan, schedule

JDK = Jdk(Path("java"), Path("javac"), 25, "HotSpot 25")


def planned(only, gc=("serial",), java=JDK):
    return list(plan(suites.select([], only), gc, [java] if java else []))


def test_runs_are_interleaved_and_shared_between_both_g1s_and_between_time_and_memory():
    comparisons = planned(["NBody"], ["g1", "g1-jep522"])
    assert [each.experiment.name for each in comparisons] == ["time", "time", "memory", "memory"]
    forwards = ["g1", "G1", "g1-jep522"]
    assert [job.gc for job in schedule(comparisons, 3)] == forwards + forwards[::-1] + forwards


def test_a_first_run_is_made_once_and_hotspot_has_one_kind_of_start():
    jobs = schedule(planned(["Exercise"]), 3)
    assert Counter((job.gc, job.trial.start) for job in jobs) == {
        ("serial", "unchanged"): 3,
        ("serial", "edited"): 3,
        ("serial", "installed"): 1,
        ("Serial", "unchanged"): 3,
    }


@pytest.mark.parametrize(
    ("only", "java"),
    [("NBody", None), ("128B", JDK._replace(release=17)), ("edited", JDK._replace(javac=None))],
)
def test_hotspot_is_left_out_where_it_cannot_run(only, java):
    assert {job.gc for job in schedule(planned([only], java=java), 1)} == {"serial"}
    assert {job.gc for job in schedule(planned([only]), 1)} == {"serial", "Serial"}


def test_a_heap_that_the_machine_cannot_hold_is_skipped(monkeypatch):
    monkeypatch.setattr(experiments, "physical_memory", lambda: 8 << 30)
    comparisons = planned(["old-size"], java=None)
    assert [each.row.skipped for each in comparisons] == [
        None,
        None,
        "it needs 13.5 GB of memory, and this machine has 8.0 GB",
    ]
    assert len(schedule(comparisons, 1)) == 2


def test_every_workload_has_its_notes_and_is_either_tuned_or_held_out():
    tuned, held_out = (suites.select(["workloads"], [name])[0].rows for name in ("tuned", "held-out"))
    assert sorted(row.trial.source for row in (*tuned, *held_out)) == sorted(suites.WORKLOADS.glob("*.mj"))
    assert all("// held out" in row.trial.source.read_text("utf-8") for row in held_out)
    assert all(row.trial.args and row.trial.expected for row in (*tuned, *held_out))


@pytest.mark.parametrize(
    ("names", "only", "message"),
    [
        (["pause"], [], "no such suite; did you mean pauses"),
        ([], ["nbody"], "did you mean NBody"),
        (["barriers"], ["NBody"], "choose from stores, StoreLoop"),
    ],
)
def test_an_unknown_name_is_refused(names, only, message):
    with pytest.raises(UsageError, match=message):
        suites.select(names, only)


class ScriptedRunner:
    """Each VM's runs have the young pauses given, in turn; None is a crash."""

    def __init__(self, ours, plain, huge_pages):
        self.pauses = {(True, False): ours, (False, False): plain, (False, True): huge_pages}
        self.edits = 0
        self.events = []

    def version(self):
        return self.edits

    def compile_classes(self, jobs):
        pass

    def warm_up(self, job):
        self.events.append("warm up")

    def run(self, job):
        self.events.append("run")
        ms = self.pauses[job.is_ours, bool(job.extra_flags)].pop(0)
        if ms is None:
            raise Failure("it crashed")
        log = "GC(0) Pause Full (System.gc()) 1M 9.0ms\n" * 2 + f"GC(2) Pause Young (Normal) 1M {ms:.3f}ms\n"
        return Outcome(1.0, 1, "", log)


def measurement_of(**pauses):
    comparisons = planned(["K=0"])
    session = Session(ScriptedRunner(**pauses), lambda *_: None)
    session.carry_out(schedule(comparisons, 3))
    return session.measurement(comparisons[0])


def test_an_edit_of_minijvm_is_compiled_outside_the_timed_runs():
    runner = ScriptedRunner(ours=[1, 1, 1], plain=[], huge_pages=[])

    def edit_before_the_second_run(step, done, total):
        runner.edits += step != "compiling" and done == 1

    Session(runner, edit_before_the_second_run).carry_out(schedule(planned(["K=0"], java=None), 3))
    assert runner.events == ["warm up", "warm up", "run", "warm up", "warm up", "run", "run"]


def test_a_first_run_from_class_files_shares_hotspots_run_with_the_later_ones():
    jobs = schedule(planned(["Sorting"]), 1)
    assert [(job.gc, job.trial.start) for job in jobs] == [
        ("serial", "compiled"),
        ("Serial", "compiled"),
        ("serial", "new classes"),
    ]


def timed_operations(ours, theirs):
    """Give the measurements of a program that prints these lines on each VM."""
    runner = ScriptedRunner([], [], [])
    runner.run = lambda job: Outcome(1.0, 1, "", "", stdout=ours if job.is_ours else theirs)
    experiment = suites.library()[0]._replace(rows=[Row("program", suites.dirty_cards(0))])
    comparisons = list(plan([experiment], ["g1"], [JDK]))
    session = Session(runner, lambda *_: None)
    session.carry_out(schedule(comparisons, 1))
    found = map(session.measurement, session.parts(comparisons[0]))
    return [(each.row, each.ratio, each.failure) for each in found]


def test_each_operation_is_a_row_and_must_have_hotspots_checksum():
    assert timed_operations("sort 3.00 -7\nhash 1.50 8\n", "hash 2 9\nsort 1.5 -7\nfind 4.25 1\n") == [
        ("hash", None, "minijvm: its checksum is 8, not 9"),
        ("sort", 2, None),
        ("find", None, "minijvm: it printed no time for find"),
    ]


def test_a_program_that_times_no_operation_fails():
    ((row, ratio, failure),) = timed_operations("", "")
    assert (row, ratio) == ("program", None)
    assert "no time for any operation" in failure


def test_hotspot_counts_at_its_best():
    found = measurement_of(ours=[1, 9, 2], plain=[3, 8, 8], huge_pages=[4, 4, 20])
    assert (found.ours.figures, found.hotspot.median, found.ratio) == ([1, 9, 2], 4, 0.5)
    assert found.hotspot_flags == ("-XX:+UseTransparentHugePages",)


def test_one_bad_run_leaves_no_figure_and_is_not_repeated():
    found = measurement_of(ours=[1, None], plain=[3, 3, 3], huge_pages=[4, 4, 4])
    assert (found.ours, found.ratio, found.failure) == (None, None, "minijvm: it crashed")
    assert found.hotspot.median == 3


def test_there_is_no_ratio_unless_all_of_hotspots_runs_were_right():
    found = measurement_of(ours=[1, 1, 1], plain=[3, 3, 3], huge_pages=[None])
    assert (found.ratio, found.failure) == (None, "HotSpot: it crashed")
