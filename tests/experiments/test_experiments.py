"""What tutorials tell their readers to try. Each NAME.out is the output of Java 25 with the same options."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from programs_support import header_of, run_as_header_says, run_file

import minijvm
from minijvm.bench.runner import STOPWATCH, read_stopwatch

FOLDER = Path(__file__).parent
CHURN = FOLDER / "Churn.mj"
HOTSPOTS = (
    "serial",
    "parallel",
    "g1",
    "g1-jep522",
    "shenandoah",
    "shenandoah-generational",
    "zgc",
    "zgc-single",
)


def under(*collectors, quick=1):
    """Runs a test under each collector. Only the first few are in the quick suite."""
    cases = [pytest.param(gc, marks=[pytest.mark.long] * (at >= quick)) for at, gc in enumerate(collectors)]
    return pytest.mark.parametrize("gc", cases)


def run(name, gc, *more_options, **options):
    header = header_of(FOLDER / f"{name}.mj")
    header["options"] = " ".join([header.get("options", ""), *more_options])
    return run_as_header_says(FOLDER / f"{name}.mj", header, gc=gc, **options)


def assert_same_as_java(name, gc, *more_options, expected=None, **options):
    result = run(name, gc, *more_options, **options)
    assert result.stdout == (FOLDER / f"{expected or name}.out").read_text("utf-8"), result.stderr
    assert result.status == int(header_of(FOLDER / f"{name}.mj").get("exit", 0))
    return result


@under("serial", "parallel", "g1", "zgc-single", "semispace", "mark-sweep", "immix", "baker")
def test_soft_references_are_cleared_by_age(gc):
    assert_same_as_java("SoftAges", gc)


def test_soft_references_last_a_second_for_each_free_megabyte():
    result = run("SoftAges", "serial", "-XX:SoftRefLRUPolicyMSPerMB=1000", deterministic=True)
    assert result.stdout.startswith("idle is kept: true\nbusy is kept: true\n")


@under("shenandoah", "shenandoah-generational", quick=0)
def test_system_gc_clears_soft_references_under_shenandoah(gc):
    result = run("SoftAges", gc, "-XX:SoftRefLRUPolicyMSPerMB=1000")
    assert result.stdout.startswith("idle is kept: false\nbusy is kept: false\nstrong is kept: true\n")


@under("serial", "zgc", "epsilon")
def test_exit_on_out_of_memory(gc):
    assert_same_as_java("FatalOutOfMemory", gc)


@under(*HOTSPOTS, quick=0)
def test_equal_strings_share_their_bytes(gc):
    result = assert_same_as_java("SharedStrings", gc, "-Xlog:stringdedup:stderr")
    shared = sum(map(int, re.findall(r"\(new\), (\d+)/", result.stderr)))
    assert shared >= 12_000 - 40


@under(*HOTSPOTS, quick=0)
def test_deduplication_beside_threads_and_marking(gc):
    marks_often = [
        "-XX:InitiatingHeapOccupancyPercent=0",
        "-XX:-G1UseAdaptiveIHOP",
        "-Xlog:stringdedup:stderr",
    ]
    result = assert_same_as_java("BusyStrings", gc, *marks_often)
    assert result.stderr.count("(deduped)") > 3


def test_deduplication_is_refused_where_it_is_missing():
    with pytest.raises(minijvm.UsageError, match="cannot deduplicate"):
        run("SharedStrings", "semispace")


@pytest.mark.long
def test_the_overhead_limit():
    assert_same_as_java("SlowLeak", "parallel", verify=False)
    assert_same_as_java("SlowLeak", "parallel", verify=False, deterministic=True)
    result = run("SlowLeak", "parallel", "-XX:-UseGCOverheadLimit", verify=False)
    assert result.stdout.startswith("Java heap space\n")


def parallel_sizes(megabytes, kept, *flags):
    """Gives the KB of eden and of a survivor space, and the tenuring threshold, after each young pause."""
    flags = ["-Xlog:gc+heap,gc+age=debug", *flags]
    log = run_file(
        CHURN, [str(megabytes), str(kept)], gc="parallel", heap="96m", vm_options=flags, deterministic=True
    ).stdout
    pattern = r"new threshold (\d+).*\n.*Eden: \S+->0K\((\d+)K\) From: \S+->\d+K\((\d+)K\)"
    thresholds, edens, survivors = zip(*(map(int, row) for row in re.findall(pattern, log)), strict=True)
    return edens, survivors, thresholds


def test_parallel_grows_for_throughput_and_fits_its_survivor_spaces():
    edens, survivors, thresholds = parallel_sizes(300, 5000)
    assert edens[0] < edens[1] < edens[2]
    assert survivors[0] < 5000 < survivors[-1]
    assert thresholds[:6] == (7, 7, 7, 7, 6, 5)


def test_parallel_stays_small_if_a_goal_says_so():
    assert max(parallel_sizes(100, 500, "-XX:GCTimeRatio=0")[0]) < 5 * 1024
    assert max(parallel_sizes(100, 5000, "-XX:MaxGCPauseMillis=1")[0]) < 5 * 1024


def test_parallel_without_its_policy_changes_nothing():
    flags = "-XX:-UseAdaptiveSizePolicy", "-Xmn10m", "-XX:SurvivorRatio=8"
    assert [set(each) for each in parallel_sizes(100, 500, *flags)] == [{8192}, {1024}, {15}]


@under("serial", "parallel", "g1")
def test_a_threshold_of_16_never_promotes_by_age(gc):
    def promoted(threshold):
        flags = ["-Xmn4m", f"-XX:MaxTenuringThreshold={threshold}"]
        pauses = run_file(CHURN, ["100", "10"], gc=gc, vm_options=flags).pauses
        assert len(pauses) > 17
        return sum(pause.promoted_bytes for pause in pauses)

    assert promoted(16) == 0 < promoted(15)


OPERATIONS = {
    "serial": {"SerialCollectForAllocation", "SerialGCCollect"},
    "parallel": {"ParallelCollectForAllocation", "ParallelGCCollect"},
    "g1": {"G1CollectForAllocation", "G1CollectFull"},
    "shenandoah": {"ShenandoahInitMark", "ShenandoahFinalMarkStartEvac"},
    "zgc": {"ZMarkStartYoung", "ZMarkStartYoungAndOld", "ZMarkEndYoung", "ZMarkEndOld", "ZRelocateStartOld"},
    "zgc-single": {"XMarkStart", "XMarkEnd", "XRelocateStart"},
    "semispace": {"CollectForAllocation", "Collect"},
}
SAFEPOINT = (
    r'Safepoint "(\w+)", Time since last: \d+ ns, Reaching safepoint: (\d+) ns, At safepoint: (\d+) ns,'
    r" Leaving safepoint: (\d+) ns, Total: (\d+) ns, Threads: [01] runnable, 1 total"
)


@under(*OPERATIONS)
def test_each_safepoint_is_logged(gc):
    result = run_file(CHURN, ["40", "10", "gc"], gc=gc, vm_options=["-Xlog:safepoint::none"])
    rows = [re.fullmatch(SAFEPOINT, line).groups() for line in result.stdout.splitlines()]
    assert {name for name, *_ in rows} >= OPERATIONS[gc]
    assert all(
        int(reaching) + int(at) + int(leaving) == int(total) for _, reaching, at, leaving, total in rows
    )
    assert sum(name != "None" for name, *_ in rows) == len(result.pauses)


@under(*HOTSPOTS, quick=0)
def test_pools_and_notifications(gc):
    """`zgc-single` is compared with Java 21, which still has it."""
    assert_same_as_java("Pools", gc, expected=f"Pools.{gc.removesuffix('-jep522')}")


@under("shenandoah", "zgc-single", quick=0)
def test_a_threshold_that_is_crossed_during_a_cycle_is_announced_once(gc):
    assert run("OneCrossing", gc).stdout == "1\n"


@under("semispace", quick=0)
def test_any_other_collector_has_one_pool(gc):
    lines = run("Pools", gc).stdout.splitlines()
    assert lines[0] == "Semispace [Semispace Heap]"
    assert "heard every collection, in order: true" in lines


@under("serial", "g1", "zgc", quick=1)
def test_always_pre_touch_makes_the_first_heap_resident(gc, tmp_path):
    def peak_megabytes(*flags):
        run = [sys.executable, "-m", "minijvm", "run", CHURN, "1", "1", "--gc", gc, "--verify"]
        report = tmp_path / "report"
        subprocess.run([*STOPWATCH, report, "600", *run, "-Xms300m", "-Xmx300m", *flags], check=True)
        status, _, peak_bytes, *_ = read_stopwatch(report)
        assert status == 0
        return peak_bytes >> 20

    peak_megabytes()  # It may have to compile.
    assert peak_megabytes() + 150 < peak_megabytes("-XX:+AlwaysPreTouch")
