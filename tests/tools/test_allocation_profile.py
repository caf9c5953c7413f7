"""`--profile-allocations` gives the counts that one works out by hand, and leaves the run as it was."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from programs_support import SECONDS, command, line_of, run_file, run_source

import minijvm
from minijvm.gc.interface.collectors import COLLECTORS, attributes_for
from minijvm.tools.reports import allocations

SITES, PROMOTED = (Path(__file__).with_name(name) for name in ("Sites.mj", "Promoted.mj"))
OWN_FILES = [str(SITES.parents[1] / "gc" / name) for name in ("mark_compact.py", "scrambled/serial.py")]


def collectors(names):
    return [name if name == "serial" else pytest.param(name, marks=pytest.mark.long) for name in names]


def profile(program, args=(), gc="serial", **options):
    result = run_file(program, args, gc=gc, profile_allocations=True, **options)
    assert result.status == 0, result.stderr
    return result


def sites_on(result, program, marker):
    line = line_of(program.read_text(), f"// {marker}")
    found = [site for site in result.allocations if (site.file, site.line) == (str(program), line)]
    return {site.class_name: site for site in found}


def size(header, *parts):
    return -(-(header + sum(parts)) // 8) * 8


def by_hand(slot):
    """For each line and class: the objects and their bytes, the bytes that survive, and those that stay."""
    node, box = size(8, slot, 4), size(8, 4)

    def references(count):
        return size(size(12) if slot == 8 else 12, count * slot)

    return {
        "kept to the end": {"Sites$Node": (100, 100 * node, 100 * node, 100 * node)},
        "dies after a collection": {"Sites$Node": (50, 50 * node, 50 * node, 0)},
        "dies at once": {"byte[]": (1000, 1000 * 112, 0, 0)},
        "boxes": {
            "java.lang.Integer": (11, 11 * box, 11 * box, 11 * box),
            "java.lang.Object[]": (2, references(10) + references(15), references(15), references(15)),
        },
        "a clone": {"Sites$Node": (3, 3 * node, 0, 0)},
        "several lines": {"Sites$Node": (1, node, 0, 0)},
        "two dimensions": {"long[][]": (1, references(3), 0, 0), "long[]": (3, 3 * 56, 0, 0)},
        "an array's clone": {"long[]": (1, 56, 0, 0)},
        "a string": {"java.lang.String": (1, size(8, slot, 4, 2), 0, 0), "byte[]": (1, size(12, 9), 0, 0)},
        "a lambda": {"Sites$$Lambda$1": (1, 16, 0, 0)},
        "never escapes": {"Sites$Point": (500, 500 * 16, 0, 0)},  # The method stays in the baseline.
        "in three threads": {"int[]": (6000, 6000 * 16, 0, 3 * 16)},
    }


@pytest.mark.parametrize("gc", collectors([*COLLECTORS, *OWN_FILES]))
def test_the_profile_equals_the_counts_by_hand(gc):
    result = profile(
        SITES,
        gc=gc,
        heap="256m",
        vm_options=["-Xms256m", "-XX:CountingInterval=16m"][: 1 + (gc == "ref-count")],
    )
    is_wide = gc.startswith("zgc") or "scrambled" in gc
    for marker, expected in by_hand(8 if is_wide else 4).items():
        found = sites_on(result, SITES, marker)
        assert {name: (*site[3:6], site.live_bytes) for name, site in found.items()} == {
            name: (objects, total, 0 if gc == "epsilon" else survived, live)
            for name, (objects, total, survived, live) in expected.items()
        }, marker
    (kept,) = sites_on(result, SITES, "kept to the end").values()
    if gc in ("serial", "parallel", "g1", "g1-jep522", "zgc"):  # Their `System.gc()` promotes everything.
        assert kept.promoted_bytes == kept.bytes
    elif gc in COLLECTORS and not attributes_for(gc).has_generations:
        assert not any(site.promoted_bytes for site in result.allocations)


@pytest.mark.long
def test_an_object_that_optimised_code_removes_counts_only_without_escape_analysis():
    assert sites_on(profile(SITES, vm_options=["-XX:-TieredCompilation"]), SITES, "never escapes") == {}
    result = profile(SITES, vm_options=["-XX:-TieredCompilation", "-XX:-DoEscapeAnalysis"])
    assert sites_on(result, SITES, "never escapes")["Sites$Point"][3:5] == (500, 500 * 16)


@pytest.mark.parametrize("gc", collectors(["serial", "g1"]))
def test_the_program_prints_the_same_and_has_the_same_collections(gc):
    def facts(result):
        return result.stdout, [(each.kind, each.used_before, each.promoted_bytes) for each in result.pauses]

    for program, args in ((SITES, []), (PROMOTED, [1])):
        plain = run_file(program, args, gc=gc, deterministic=True)
        assert plain.allocations == []
        assert facts(profile(program, args, gc, deterministic=True)) == facts(plain)


@pytest.mark.parametrize("gc", collectors(["serial", "parallel", "g1", "g1-jep522"]))
def test_the_promoted_bytes_add_up_to_those_of_the_pauses(gc):
    options = ["-Xms128m", "-Xmn8m", "-XX:MaxTenuringThreshold=1", "-XX:PretenureSizeThreshold=512k"]
    result = profile(PROMOTED, [2], gc, heap="128m", vm_options=options[: 4 if gc == "serial" else 3])
    assert {pause.kind for pause in result.pauses} == {"young"}
    promoted = sum(site.promoted_bytes for site in result.allocations)
    assert promoted == sum(pause.promoted_bytes for pause in result.pauses)
    (queued,) = sites_on(result, PROMOTED, "queued").values()
    assert queued.promoted_bytes > queued.bytes // 2 and queued.live_bytes == 24  # Dead, but promoted.
    (garbage,) = sites_on(result, PROMOTED, "garbage").values()
    assert 0 < garbage.survived_bytes <= 216 * len(result.pauses) and garbage.promoted_bytes == 0
    (large,) = sites_on(result, PROMOTED, "large").values()
    assert large.survived_bytes >= large.live_bytes > 1 << 20
    assert (large.promoted_bytes > 0) == (gc == "parallel")  # The others allocate it in old.


@pytest.mark.long
@pytest.mark.parametrize("gc", ["zgc", "shenandoah-generational"])
def test_promotions_between_pauses_are_counted(gc):
    options = ["-XX:MaxTenuringThreshold=1"]
    result = profile(PROMOTED, [3], gc, heap="48m", vm_options=options, deterministic=True)
    promoted = sum(site.promoted_bytes for site in result.allocations)
    assert promoted >= sum(phase.promoted_bytes for phase in result.phases) > 100_000


@pytest.mark.long
def test_the_verifier_accepts_promotions_that_are_counted_within_a_pause():
    options = ["-XX:MaxTenuringThreshold=1", "-XX:-ShenandoahPacing"]
    result = profile(
        PROMOTED, [4], "shenandoah-generational", heap="14m", vm_options=options, deterministic=True
    )
    assert any(pause.kind == "full" for pause in result.pauses)


@pytest.mark.parametrize("gc", collectors([*(name for name in COLLECTORS if name != "epsilon"), *OWN_FILES]))
def test_the_figures_agree_with_each_other_in_a_tight_heap(gc):
    result = profile(PROMOTED, [4], gc, heap="24m")
    for site in result.allocations:
        assert site.promoted_bytes <= site.survived_bytes <= site.bytes >= site.live_bytes
    (link,) = sites_on(result, PROMOTED, "in the table").values()
    assert link.objects == 300_000 and link.survived_bytes > link.live_bytes
    assert link.live_bytes == int(result.stdout) * link.bytes // link.objects


@pytest.mark.long
def test_millions_of_objects_can_be_hashed():
    source = """
        public class Main {
            static Object kept;
            public static void main(String[] args) {
                for (int i = 0; i < 5_000_000; i++) {
                    kept = new Object();
                    if (kept.hashCode() != kept.hashCode() || kept.hashCode() == 0) System.exit(1);
                }
                System.exit(System.identityHashCode("a") == System.identityHashCode("b") ? 2 : 0);
            }
        }"""
    result = run_source(source, gc="serial", profile_allocations=True)
    assert result.status == 0
    assert [(site.objects, site.live_bytes) for site in result.allocations if not site.in_library] == [
        (5_000_000, 8)
    ]


def test_what_is_live_is_counted_when_the_last_collection_ends_the_run():
    result = profile(PROMOTED, [1], max_gcs=1)
    assert sites_on(result, PROMOTED, "garbage")["byte[]"].live_bytes == 216


@pytest.mark.long
def test_an_interrupted_run_has_every_figure_but_the_live_bytes(tmp_path):
    program, stats = tmp_path / "Main.mj", tmp_path / "stats.json"
    program.write_text(
        "class Main { static int[] kept; public static void main(String[] args) throws Exception {\n"
        'kept = new int[5];\nSystem.out.println("ready"); System.in.read(); } }'
    )
    words = ["run", program, "--gc=serial", "--verify", "--profile-allocations", f"--stats={stats}"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "minijvm", *words], text=True, **pipes) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(signal.SIGINT)
        assert child.wait(SECONDS) == 130
        report = child.stderr.read()
    assert "the run was cut short" in report and "no collection ran" in report
    (site,) = (site for site in json.loads(stats.read_text())["allocations"] if site["line"] == 2)
    assert (site["class_name"], site["bytes"], site["live_bytes"]) == ("int[]", 32, None)


def test_the_command_prints_a_table_on_standard_error():
    done = command("run", SITES, "--gc=serial", "--verify", "-Xmx32m", "--profile-allocations", "--quiet")
    rows = [line.split() for line in done.stderr.splitlines()]
    assert rows[0] == ["allocated", "at", "class", "objects", "bytes", "survived", "promoted", "live"]
    assert rows[1] == [
        f"{SITES}:{line_of(SITES.read_text(), 'kept to the')}",
        "Sites$Node",
        "100",
        *["1,600"] * 4,
    ]


def test_a_long_table_keeps_the_leaders_of_each_figure_and_sums_up_the_rest():
    survivors = [minijvm.AllocationSite("A.mj", line, "A", 1, 16, 16, 16, 16) for line in range(1, 101)]
    greatest = minijvm.AllocationSite("A.mj", 200, "B", 1, 8000, 0, 0, 0)
    rows = [line.split() for line in allocations.table([*survivors, greatest], True).splitlines()]
    assert rows[-3][0] == "A.mj:200"
    assert (rows[-2][:2], rows[-2][-4]) == (["80", "more"], "1,280")
    assert rows[-1] == ["total", "101", "9,600", "1,600", "1,600", "1,600"]
