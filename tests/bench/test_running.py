"""Real runs, as small as they can be. No test looks at how long one took."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from programs_support import command

import minijvm
from minijvm import bench
from minijvm.bench import generated, readings, runner, suites
from minijvm.bench.experiments import DRAFT_NUMBER, PROGRAMS, Failure
from minijvm.bench.runner import Job, Runner

TINY = bench.dirty_cards(50, rounds=2, cells=100, ballast_mb=1)._replace(flags=("-Xmx64m", "-Xmn8m"))


def measure(trial, read, java=None):
    experiment = bench.Experiment("tiny", "Tiny", "ms", read, [bench.Row("row", trial)])
    (measurement,) = bench.measure([experiment], gc="serial", runs=1, java=java).measurements
    return measurement


def test_our_log_gives_a_pause():
    found = measure(TINY, bench.young_pause_ms)
    assert (found.failure, len(found.ours.figures), found.hotspot) == (None, 1, None)


def test_a_wrong_output_is_reported_in_place_of_a_figure():
    found = measure(TINY._replace(expected="41\n"), bench.seconds)
    assert found.ours is None
    assert found.failure.startswith("minijvm: line 1 of its output is '40 old-to-young")


@pytest.mark.parametrize("has_javac", [True, False])
def test_hotspot_runs_the_same_trial(has_javac):
    java = bench.find_java()
    if java is None:
        pytest.skip("there is no JDK")
    found = measure(TINY, bench.young_pause_ms, java if has_javac else java._replace(javac=None))
    assert found.failure is None
    assert found.ratio == found.ours.median / found.hotspot.median


@pytest.mark.parametrize("experiment", suites.barriers(), ids=lambda each: each.name)
def test_the_barrier_loops_report_each_repetition(experiment, tmp_path):
    trial = experiment.rows[0].trial
    _, repetitions = trial.args
    trial = trial._replace(args=("5000", repetitions))
    outcome = Runner(tmp_path).run(Job(trial, "serial"))
    accesses = "loads" if experiment.name == "loads" else "stores"
    assert outcome.stderr.count(f"ns for 5000 {accesses}") == int(repetitions)
    if accesses == "stores":
        assert readings.best_store_ns(outcome) <= readings.median_store_ns(outcome)
    else:
        assert readings.best_load_ns(outcome) > 0


def test_peak_memory_is_the_vms_and_not_the_callers(tmp_path):
    ballast = b"x" * (400 << 20)
    timer = Runner(tmp_path)
    timer.warm_up(Job(TINY, "serial"))
    assert 8 << 20 < timer.run(Job(TINY, "serial")).peak_bytes < len(ballast)


def test_a_run_that_does_not_end_is_stopped(tmp_path):
    endless = TINY._replace(args=("0", "2000000000", "1"))
    with pytest.raises(Failure, match=r"stopped after 0\.5 seconds"):
        Runner(tmp_path, timeout=0.5).run(Job(endless, "serial"))


def test_a_new_program_finds_only_the_earlier_programs_in_the_cache(tmp_path, monkeypatch):
    # In place of the VM: it lists the cache, and then leaves its own program there.
    vm = "import os, sys; os.chdir(os.environ['MINIJVM_CACHE']); print(*sorted(os.listdir()));"
    vm += "open(os.path.basename(sys.argv[sys.argv.index('--') + 1]), 'w')"
    vm = f"import os; os.makedirs(os.environ['MINIJVM_CACHE'], exist_ok=True); {vm}"
    monkeypatch.setattr(runner.children, "python", lambda module: [sys.executable, "-c", vm])
    timer, job = Runner(tmp_path), Job(TINY._replace(start="new", expected=None), "serial")
    timer.warm_up(job)
    assert [timer.run(job).stdout for _ in range(2)] == ["Exercise.mj WordCount.mj\n"] * 2


def test_a_first_run_has_the_class_files_of_its_own_program_alone(tmp_path):
    trials = [
        TINY._replace(start="new classes"),
        TINY._replace(source=PROGRAMS / "Survivors.mj", start="new classes"),
    ]
    timer = Runner(tmp_path)
    timer.compile_classes([Job(trial, "serial") for trial in trials])
    assert sorted(os.listdir(timer.classes[None, TINY.source])) == [
        "DirtyCards$Cell.class",
        "DirtyCards.class",
    ]


@pytest.mark.parametrize("program", [generated.records, generated.live_locals, generated.like_classes])
def test_a_generated_program_prints_what_is_expected(program, tmp_path):
    trial = program(2)._replace(start="edited")
    assert Runner(tmp_path).run(Job(trial, "serial")).stdout.strip()  # The runner compares it.


def test_an_edit_changes_every_method_of_the_large_program():
    text = generated.like_classes(500).text
    assert len(text.splitlines()) == pytest.approx(10_000, abs=10)
    methods = re.findall(r"\) \{\n(.*?)\n +\}", text, re.DOTALL)
    assert len(methods) == 3 * 500 + 1
    assert all(DRAFT_NUMBER in body for body in methods)


def test_every_workload_compiles():
    assert {source.stem for source in suites.WORKLOADS.glob("*.mj")} <= set(minijvm.compile(suites.WORKLOADS))


def test_the_example_program_is_the_benchmarks():
    assert Path(__file__).parents[2].joinpath("programs", "DirtyCards.mj").samefile(TINY.source)


def test_the_command_works_without_a_jdk(tmp_path):
    report, plots = tmp_path / "report.json", tmp_path / "plots"
    words = ["startup", "--only", "edited", "--gc", "serial", "--runs", 1, "--json", report, "--plots", plots]
    done = command("bench", *words, "--markdown", env=os.environ | {"PATH": "", "JAVA_HOME": ""})
    assert done.returncode == 0, done.stderr
    assert "no HotSpot" in done.stderr
    assert "[1/1] Exercise, minijvm serial" in done.stderr
    assert "| Exercise | " in done.stdout
    (found,) = json.loads(report.read_text())["measurements"]
    assert (found["ours"]["figures"], found["hotspot"]) == ([found["ours"]["median"]], None)
    assert os.listdir(plots) == ["edited.svg"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--alone", "--gc", "cms"], "no such collector"),
        (["--alone", "--gc", "g1", "--only", "false-sharing"], "none of those experiments is for g1"),
        (["--java", "/no/such/jdk"], "neither a java command nor a folder"),
        (["--java", sys.executable], "not HotSpot 17 or later"),
        (["--json", "/no/such/folder/report.json"], "there is no folder"),
        (["--plots", __file__], "is not a folder"),
    ],
)
def test_a_bad_command_line_is_refused_before_any_run(words, message):
    done = command("bench", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
