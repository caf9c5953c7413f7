"""`minijvm bench PROGRAM`, on real runs. No test looks at how long one took."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from programs_support import command

import minijvm
from minijvm import bench
from minijvm.bench.comparison import session

MOODY = Path(__file__).with_name("Moody.mj")
OWN_COLLECTOR = MOODY.parents[1] / "gc/mark_compact.py"


def compare(mood, heap="32m", **options):
    return bench.compare(MOODY, [mood], **{"gc": "serial", "runs": 1, "stdin": "10"} | options, heap=heap)


@pytest.mark.long
def test_the_command_reports_each_heap_and_draws_the_plots(tmp_path):
    program = shutil.copy(MOODY, tmp_path / "Moody.mj")
    words = ["<a & b>", "--gc=serial", "--heap=32m", "--heap", "8m", "--runs=2", "--alone", "-Xmn4m"]
    files = ["--json", tmp_path / "all.json", "--plots", tmp_path / "my plots"]
    done = command("bench", program, *words, *files, input="10\n")
    assert done.returncode == 0, done.stderr
    assert re.search(r"\n8m +serial +out of memory\n32m +serial +[0-9.]+ ±", done.stdout)
    found = json.loads((tmp_path / "all.json").read_text())
    small, large = found["figures"]
    assert (small["heap_bytes"], small["ending"], small["seconds"]) == (8 << 20, "out of memory", None)
    assert (large["heap_bytes"], large["ending"], len(large["seconds"]["figures"])) == (32 << 20, "ok", 2)
    alone = minijvm.run(program, ["x"], gc="serial", vm_options="-Xms32m -Xmx32m -Xmn4m", stdin="10")
    assert large["pauses"]["figures"] == [len(alone.pauses)] * 2
    assert sum(each["pauses"] for each in large["pause_histogram"]) == 2 * len(alone.pauses) > 20
    (epsilon,) = found["baselines"]
    assert (
        epsilon["pauses"]["median"] == 0 and epsilon["peak_bytes"]["median"] > large["peak_bytes"]["median"]
    )
    assert sorted(os.listdir(tmp_path / "my plots")) == ["pauses.svg", "time.svg", "utilisation.svg"]
    for plot in (tmp_path / "my plots").iterdir():
        text = " ".join(ElementTree.parse(plot).getroot().itertext())
        assert "out of memory" in text and "'<a & b>'" in text


def test_a_run_that_prints_something_else_is_marked():
    found = compare("catch", heap=["8m", "32m"])
    small, large = found.figures
    assert small.other_output == r"line 1 is 'gave up\n', not 'kept 10\n'"
    assert (small.above_epsilon, large.other_output) == (None, None)


def test_the_report_names_the_options_and_the_heap_that_they_set():
    done = command(
        "bench", MOODY, "x", "--gc=serial", "-Xmx32m", "--runs=1", "--alone", "--markdown", input="1"
    )
    assert "-Xmx32m" in done.stdout.partition("\n")[0] and "| 32m | serial |" in done.stdout


def test_a_full_heap_that_ends_the_run_at_once_is_out_of_memory_too():
    assert compare("x", gc="epsilon").figures[0].ending == "out of memory"


@pytest.mark.long
def test_the_baseline_does_without_the_options_that_it_cannot_take(monkeypatch):
    monkeypatch.setattr(session, "physical_memory", lambda: 1 << 30)  # The baseline's heap is a quarter.
    found = compare("x", heap=(), vm_options="-Xms300m -XX:+UseStringDeduplication")
    assert [each.ending for each in (*found.figures, *found.baselines)] == ["ok"] * 2


@pytest.mark.long
@pytest.mark.parametrize("runs", [1, 2])
def test_output_that_varies_by_itself_is_not_compared(runs):
    found = compare("clock", runs=runs)
    assert found.figures[0].other_output is None and "not compared" in " ".join(found.notes)


def test_a_program_that_always_fails_is_an_error_after_the_report():
    done = command("bench", MOODY, "throw", "--gc=serial", "--heap=32m", "--alone", "--markdown", input="1")
    assert done.returncode == 70 and "| 32m | serial | failed |" in done.stdout
    assert "java.lang.IllegalStateException: no luck" in done.stdout


@pytest.mark.long
def test_a_run_that_does_not_end_is_stopped_and_not_repeated():
    steps = []
    found = compare("sleep", timeout=0.5, runs=3, progress=lambda step, *_: steps.append(step))
    assert found.figures[0].ending == "timed out" and steps.count("serial in 32m") == 1


@pytest.mark.long
def test_input_is_asked_for_only_if_the_program_reads_it(tmp_path):
    asked = []
    program = tmp_path / "Quiet.mj"
    program.write_text("class Quiet { public static void main(String[] in) {} }")
    found = bench.compare(program, gc="serial", runs=1, stdin=lambda: asked.append(True) or b"")
    assert asked == [] and "None of our collectors had to collect" in found.notes[-1]
    assert [path.name for path in bench.write_plots(found, tmp_path)] == ["time.svg", "utilisation.svg"]


@pytest.mark.long
def test_ctrl_c_keeps_the_runs_that_have_ended():
    def progress(step, done, total):
        if step == "serial in 64m":
            raise KeyboardInterrupt

    found = compare("x", heap=["32m", "64m"], progress=progress)
    assert found.interrupted and [each.ending for each in found.figures] == ["ok", "not run"]


@pytest.mark.long
def test_a_collectors_own_flag_goes_only_to_that_collector():
    found = compare("x", gc=["serial", "ref-count"], vm_options="-XX:CountingInterval=512k")
    assert [each.ending for each in (*found.figures, *found.baselines)] == ["ok"] * 3
    assert found.figures[1].pauses.median > 100  # 60 MB are allocated.


def test_each_namesake_runs_once_in_each_heap():
    jdk = bench.Jdk(Path("java"), None, 21, "JDK 21")
    settings = session.plan(["g1", "g1-jep522", "immix", "zgc", "zgc-single"], [1, 2], [jdk])
    theirs = [(each.gc, each.heap_bytes) for each in settings if each.java]
    assert theirs == [("g1", 1), ("zgc-single", 1), ("g1", 2), ("zgc-single", 2)]


@pytest.mark.long
def test_hotspot_and_a_collector_of_ones_own_run_the_same_program():
    java = bench.find_java()
    if java is None:
        pytest.skip("there is no JDK")
    found = compare("x", heap=["8m", "32m"], gc=["serial", OWN_COLLECTOR], java=java)
    assert [each.vm for each in found.figures[:3]] == ["minijvm", "HotSpot", "minijvm"]
    assert [each.ending for each in found.figures] == ["out of memory"] * 3 + ["ok"] * 3
    assert all(each.pauses.median > 0 and not each.other_output for each in found.figures[3:])
    assert [(each.vm, each.ending) for each in found.baselines] == [("minijvm", "ok"), ("HotSpot", "ok")]


@pytest.mark.long
def test_the_users_own_log_does_not_hide_hotspots_pauses(tmp_path, monkeypatch):
    java = bench.find_java()
    if java is None:
        pytest.skip("there is no JDK")
    monkeypatch.chdir(tmp_path)
    _, theirs = compare("x", java=java, vm_options="-Xlog:disable -Xlog:gc:file=gc.log:uptime").figures
    assert theirs.pauses.median > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heap": "64"}, "at least 1m"),
        ({"heap": "64mb"}, "such as 64m"),
        ({"gc": "serail"}, "did you mean serial"),
        ({"vm_options": "-Xmx1g"}, "contradict"),
        ({"vm_options": "-XX:+UseG1GC"}, "with --gc"),
        ({"vm_options": "-XX:NoSuchThing=1"}, "no such flag"),
        ({"timeout": 0}, "above 0"),
        ({"main": "Nobody"}, "Nobody"),
    ],
)
def test_a_bad_setting_is_refused_before_any_run(options, message):
    with pytest.raises(minijvm.UsageError, match=message):
        compare("x", **options, progress=pytest.fail)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Mody.mj"], "no such file"),
        (["pauses", "--heap=64m"], "--heap needs a PROGRAM"),
        (["pause"], "did you mean pauses"),
        ([MOODY, "--only=NBody"], "cannot go with a PROGRAM"),
    ],
)
def test_programs_and_suites_are_told_apart(words, message):
    done = command("bench", *words, "--alone")
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
