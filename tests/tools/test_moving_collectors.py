"""What the tools show of the collectors that move objects while the program runs."""

import functools
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from programs_support import SECONDS, line_of

import minijvm
from minijvm.tools.reports import survival

pytestmark = pytest.mark.long

STEPS = Path(__file__).with_name("Steps.mj")
LOAD, FIRST_STORE, SECOND_STORE = (
    line_of(STEPS.read_text(), f"// the {name}") for name in ("load", "first store", "second store")
)
HEAP = ["-Xmx8m", "-XX:+StressRelocation"]

ZGC_LOAD = {"bad colour?", "relocation set?", "relocate", "heal"}
SHENANDOAH_LOAD = {"load", "objects moving?", "in collection set?", "forwarded?", "copy", "heal"}
SATB = {"marking?", "was null?", "enqueue"}
STEPS_OF_BARRIERS = {
    "shenandoah": (SHENANDOAH_LOAD, SATB),
    "shenandoah-generational": (SHENANDOAH_LOAD, SATB | {"find card", "dirty?", "mark"}),
    "zgc-single": (ZGC_LOAD | {"marking?", "mark"}, set()),
    "zgc": (ZGC_LOAD, {"bad colour?", "buffer", "flush"}),
}
each_collector = pytest.mark.parametrize("gc", STEPS_OF_BARRIERS)


def run(gc, *args, **options):
    """Every run verifies, so that all of a collector's runs share one runtime."""
    return minijvm.run(
        STEPS, args, gc=gc, vm_options=HEAP, deterministic=True, verify=True, timeout=SECONDS, **options
    )


@functools.cache
def counted(gc):
    return run(gc, count_barriers=True)


def facts_in(report):
    return dict(re.findall(r"(?m)^  (\w+)  +(.*)$", report))


@each_collector
def test_inspect_labels_each_step_and_keeps_calls_off_the_fast_path(gc):
    found = minijvm.inspect(STEPS, gc=gc, vm_options=HEAP)
    for line, accesses, wanted in zip(
        (LOAD, SECOND_STORE), (found.loads, found.stores), STEPS_OF_BARRIERS[gc], strict=True
    ):
        (access,) = (each for each in accesses if each.line == line and "Node.next" in each.bytecode)
        own = access.copies[0].instructions
        called = [each for call in own for each in found.slow_paths.get(call.calls, [])]
        assert {each.step for each in own + called} - {""} == wanted
        assert [each.text for each in own if each.calls and not each.is_slow] == []


@each_collector
def test_the_counts_show_the_loads_that_moved_an_object(gc):
    (load,) = (each for each in counted(gc).barriers if (each.line, each.barrier) == (LOAD, "load"))
    work = "copy" if gc.startswith("shenandoah") else "relocate"
    assert sum(load.ended_at.values()) == 20
    assert 0 < load.on_the_way[work] <= load.ended_at["heal"]
    assert f"{work} {load.on_the_way[work]}" in counted(gc).stderr


@each_collector
def test_the_beans_agree_with_the_pauses_and_the_phases(gc):
    result = counted(gc)
    beans = {name: int(count) for name, count in re.findall(r"(.*)=(.*)", result.stdout)}
    assert sum(beans[name] for name in beans if name.endswith("Pauses")) == len(result.pauses)
    ids = {phase.id for phase in result.phases if phase.generation != "Old"}
    assert sum(beans[name] for name in beans if name.endswith("Cycles")) == len(ids) > 3
    if gc == "zgc":
        assert (beans["ZGC Minor Cycles"], beans["ZGC Minor Pauses"]) == (1, 3)
    assert {phase.name for phase in result.phases if phase.copied_bytes} == {
        "Concurrent evacuation" if gc.startswith("shenandoah") else "Concurrent Relocate"
    }


@each_collector
def test_a_dropped_load_barrier_is_reported_with_its_line_and_colour(gc):
    fault = run(gc, drop_barrier=[f"load@{LOAD}"]).fault
    facts = facts_in(fault.report)
    assert (fault.kind, fault.line, fault.slot_name) == ("stale_load", LOAD, "Steps$Node.next")
    if gc.startswith("zgc"):
        colour, bits = re.fullmatch(r"(.*) \(the slot holds (.*)\)", facts["colour"]).groups()
        assert colour != facts["good"] and facts["target"].startswith(hex(int(bits, 16) >> 16))
    else:
        assert "colour" not in facts
    if gc == "zgc-single":
        assert (colour, facts["good"]) == ("remapped", "marked 0")


@pytest.mark.parametrize("gc", ["shenandoah", "shenandoah-generational", "zgc"])
def test_a_store_that_hides_an_object_is_reported_with_its_line(gc):
    fault = run(gc, drop_barrier=[f"store@{FIRST_STORE}"]).fault
    assert (fault.kind, fault.line) == ("not_marked", FIRST_STORE)


def test_zgc_blames_the_first_store_after_a_flip_and_not_the_last():
    fault = run("zgc", "old", drop_barrier=[f"store@{FIRST_STORE}"]).fault
    assert fault.line == FIRST_STORE
    assert "remembered set" in " ".join(fault.report.split()) and "colour" in facts_in(fault.report)


def test_a_cycle_counts_as_a_young_collection_when_a_dropped_card_mark_does_no_harm():
    generational = SimpleNamespace(has_generations=True, card_states={0: "dirty"})
    assert "its holder was young" in survival.explain("post", generational, {"start", "finish"})
    assert "no young collection ran" in survival.explain("post", generational, {"full"})
