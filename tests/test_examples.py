"""Each program in programs/ shows what its opening comment promises."""

import re
from pathlib import Path

import pytest
from programs_support import run_file

FOLDER = Path(__file__).parent.parent / "programs"


def example(name, *args, **options):
    return run_file(FOLDER / f"{name}.mj", args, **options)


@pytest.mark.parametrize("gc", ["serial", "g1"])
def test_a_pause_finds_one_root_for_each_store(gc):
    for stores in (0, 1000):
        result = example("DirtyCards", stores, 1, 10_000, gc=gc, heap="64m", vm_options=["-Xmn32m"])
        last_full = max(pause.id for pause in result.pauses if pause.kind == "full")
        assert result.pauses[last_full + 1].found_roots == stores


def test_the_age_table_ends_where_the_sessions_die():
    result = example("Tenuring", gc="serial", heap="256m", vm_options=["-Xmn40m", "-Xlog:gc+age=trace"])
    last_table = result.stdout.rpartition("Age table")[2]
    assert re.findall(r"- age +(\d+):", last_table) == ["1", "2", "3"]


def test_the_young_node_is_lost_without_its_barrier():
    (line,) = re.findall(r"--drop-barrier post@(\d+)", (FOLDER / "OldToYoung.mj").read_text())
    assert example("OldToYoung", drop_barrier=[f"post@{line}"]).fault.line == int(line)


def test_the_list_is_stale_without_its_load_barrier():
    (line,) = re.findall(r"--drop-barrier load@(\d+)", (FOLDER / "ListWalk.mj").read_text())
    fault = example("ListWalk", gc="baker", drop_barrier=[f"load@{line}"]).fault
    assert (fault.kind, fault.line) == ("stale_load", int(line))


def test_only_the_strong_cache_runs_out_of_memory():
    assert example("Leak", "soft").stdout == "cached all 1000 pages\n"
    assert example("Leak", "strong").stdout.startswith("out of memory after")


def test_churn_leads_to_mixed_pauses_and_no_full_one():
    result = example("TableChurn", 25_000, 800_000, vm_options=["-Xms32m"], deterministic=True)
    kinds = [pause.kind for pause in result.pauses]
    assert result.stdout == "25000 of 25000 entries are intact\n"
    assert kinds.count("cleanup") > 1 and "mixed" in kinds and "full" not in kinds


def test_the_sessions_survive_and_the_buffers_do_not():
    result = example("Sessions", 100_000, gc="serial", profile_allocations=True)
    assert (result.allocations[0].class_name, result.allocations[0].live_bytes) == ("long[]", 20_000 * 144)
    greatest = max(result.allocations, key=lambda site: site.bytes)
    assert greatest.class_name == "byte[]" and greatest.survived_bytes < greatest.bytes // 1000


def test_the_shapes_add_up():
    assert example("Shapes", gc="serial").stdout == "200\n"
