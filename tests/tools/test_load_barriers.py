"""Load barriers, and a plan's own stores, are listed and counted as write barriers are."""

import json
import os
import re
from pathlib import Path

from programs_support import command, line_of, run_file

import minijvm

WALK = Path(__file__).with_name("Walk.mj")
SCRAMBLED = WALK.parents[1] / "gc/scrambled/g1.py"
LOAD, STORE, COPY, EARLY_LOAD = (
    line_of(WALK.read_text(), marker) for marker in ("the load", "the store", "arraycopy", "the early load")
)
HEAP = "-Xmx8m"


def inspect(gc, **options):
    return minijvm.inspect(WALK, gc=gc, vm_options=[HEAP], **options)


def instructions_on(accesses, line):
    return [each for it in accesses if it.line == line for each in it.copies[0].instructions]


def test_a_load_barrier_is_labelled_by_step_and_is_no_store():
    found = inspect("baker")
    assert found.barriers == ["load"]
    assert {each.kind for each in found.loads} == {"load"} and "load" not in {s.kind for s in found.stores}
    barrier = instructions_on(found.loads, LOAD)
    assert {each.part for each in barrier} == {"load"}
    assert {each.step for each in barrier if not each.is_slow} - {""} == {"load", "from-space?"}
    assert ("copy and heal", "load_slow", True) in {(each.step, each.calls, each.is_slow) for each in barrier}
    assert any("baker.from_space.bottom" in each.text for each in barrier)
    assert found.hidden_library_loads > 0


def test_a_load_stands_beside_collectors_that_have_no_barrier_for_it():
    words = ("inspect", WALK, HEAP, "--gc=baker", "--gc=epsilon")
    text = command(*words, env=os.environ | {"COLUMNS": "150"}).stdout
    assert re.search(
        r"getfield Walk\$Node.next.*\n\n +--gc baker +--gc epsilon\n.*no barrier: a plain load", text
    )
    assert re.search(
        r"no barrier: this collector has none for a store +no barrier: this collector has none\n", text
    )
    assert "-write" not in text
    baker, epsilon = json.loads(command(*words, "--json").stdout)["collectors"]
    assert (epsilon["barriers"], epsilon["loads"]) == ([], [])
    assert {copy["no_load"] for load in baker["loads"] for copy in load["copies"]} == {None}


def test_whole_listings_label_the_load():
    listings = minijvm.listing(WALK, "asm", gc="baker", vm_options=[HEAP], method="Walk.length")
    assert any(re.search(r"load: from-space\? +baker\.py:\d+", line) for it in listings for line in it.lines)


def test_a_plans_own_store_is_labelled_between_the_write_barriers():
    found = inspect(SCRAMBLED, verify=True)
    assert found.barriers == ["pre", "store", "post", "load"]
    steps = {(each.part, each.step) for each in instructions_on(found.stores, STORE)}
    assert {("pre", "marking?"), ("store", "store"), ("post", "fence")} <= steps
    assert "store static" in {each.step for it in found.stores for each in it.copies[0].instructions}
    assert {"load", "store"} <= {each.step for each in found.slow_paths["copy"]}


def test_a_threads_own_fields_are_named(tmp_path):
    program = tmp_path / "Main.mj"
    program.write_text(
        "public class Main { static Main shared = new Main(); Object next;\n"
        "  public static void main(String[] args) { new Thread(() -> shared.next = args).start(); } }"
    )
    texts = [
        each.text for each in instructions_on(minijvm.inspect(program, vm_options=["-Xmx32m"]).stores, 2)
    ]
    assert any(re.search(r"\[\w+<thread>( \+|,) mutator\.is_marking\]", text) for text in texts), texts
    generational = inspect(WALK.parents[2] / "docs/tutorial/generational.py", verify=True)
    texts = " ".join(each.text for each in instructions_on(generational.stores, STORE))
    assert "mutator.state]" in texts and " state.length]" in texts and "collector.nursery.bottom" in texts


def test_counts():
    result = run_file(WALK, [0], gc="baker", heap="8m", verify=False, count_barriers=True)
    counts = {(each.line, each.barrier): each for each in result.barriers if not each.in_library}
    assert counts[LOAD, "load"].store == "Node.next"
    assert counts[LOAD, "load"].ended_at == {"copy and heal": 4, "from-space?": 1}  # The last loads null.
    assert sum(counts[COPY, "store"].ended_at.values()) == 1
    assert re.search(
        r"load +from +barrier +runs +ended at\n\S*Walk.mj:\d+ +Node.next +load +5  ", result.stderr
    )


def test_a_dropped_load_barrier_that_loses_nothing_is_explained():
    done = command("run", WALK, 0, HEAP, "--gc=baker", f"--drop-barrier=load@{EARLY_LOAD}")
    assert (done.returncode, done.stdout) == (0, "5\n")
    assert "nothing was lost without the load barrier: the load never ran while" in " ".join(
        done.stderr.split()
    )
