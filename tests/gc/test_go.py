"""Go's collector scans each stack once, outside its pauses, and so needs each half of its barrier."""

import re
from collections import Counter
from pathlib import Path

import pytest
from programs_support import line_of, run_file

from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Request
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.pauses import PauseKind

from .toy_vm import BYTES, OBJECTS, POST, PRE, run

HERE = Path(__file__).parent
MOVES = HERE / "HybridMoves.mj"


def hide_in_stack(machine, barriers):
    machine.new(0)
    machine.new(1, number=42)
    machine.set(machine[0], 0, machine[1])
    machine[1] = None
    machine.start_or_finish_cycle()
    machine.collect(Request.STEP)
    machine[1] = machine.get(machine[0])
    machine.set(machine[0], 0, None, barriers, site=7)
    machine.start_or_finish_cycle()
    return machine.number(machine[1])


def hide_in_heap(machine, barriers):
    machine.new(1, number=42)
    machine.start_or_finish_cycle()
    machine.new(0)
    machine.set(machine[0], 0, machine[1], barriers, site=7)
    machine[1] = None
    machine.start_or_finish_cycle()
    return machine.number(machine.get(machine[0]))


@pytest.mark.parametrize(
    ("hide", "needed", "other", "kind"),
    [(hide_in_stack, PRE, POST, FaultKind.NOT_MARKED), (hide_in_heap, POST, PRE, FaultKind.OWN_RULE)],
)
def test_each_half_stops_what_the_other_cannot(hide, needed, other, kind):
    assert run("go", lambda machine: hide(machine, needed)).result == 42
    fault = run("go", lambda machine: hide(machine, other), status=70).fault
    assert (fault.kind, fault.site) == (kind, 7)


def churn_beside_live_chains(machine):
    machine.new(0, OBJECTS, 100)
    for _ in range(40):
        assert machine.fill(0, range(100), 10)
        machine.churn(16 * KB)
    return machine.count_intact(0)


def test_cycles_keep_up_and_scan_each_stack_once_between_their_pauses():
    outcome = run("go", churn_beside_live_chains, Deterministic=True, TLABSize=KB)
    assert outcome.result == 1000
    kinds = Counter(pause.kind for pause in outcome.pauses)
    assert kinds[PauseKind.FINISH] > 5 and kinds[PauseKind.FULL] == 0
    markings = re.findall(r"(?s)Sweep Termination \([\w ]+\) \d(.*?)Concurrent Mark \d", outcome.log)
    assert [each.count("Scanned a stack") for each in markings] == [2] * len(markings)
    assert len(markings) >= kinds[PauseKind.FINISH] >= outcome.log.count("Scanned a stack") / 2 - 1


def test_a_larger_gogc_makes_fewer_cycles():
    def pauses(percent):
        given = {"Deterministic": True, "InitialHeapSize": 8 * KB, "TLABSize": KB, "GOGC": percent}
        return len(run("go", churn_beside_live_chains, **given).pauses)

    assert pauses(50) > 2 * pauses(400)


def test_small_survivors_between_larger_garbage_do_not_cut_up_the_heap():
    def scenario(machine):
        machine.new(0, OBJECTS, 500)
        for index in range(500):
            assert machine.fill(0, range(index, index + 1), 1) and machine.new(1, BYTES, 1000)
        return machine.new(1, BYTES, 16 * KB), machine.count_intact(0)

    assert run("go", scenario, Deterministic=True).result == (True, 500)


def test_a_full_collection_gives_up_the_cycle_and_keeps_no_floating_garbage():
    def scenario(machine):
        machine.start_or_finish_cycle()
        machine.new(0)
        machine.new(1)
        machine.set(machine[1], 0, machine[1])
        machine[1] = None
        machine.full()
        machine.start_or_finish_cycle()
        machine.start_or_finish_cycle()

    start, full, again, finish = run("go", scenario).pauses
    assert (start.kind, again.kind, finish.kind) == (PauseKind.START, PauseKind.START, PauseKind.FINISH)
    assert full.used_after == finish.used_after == 24


@pytest.mark.long
def test_no_kind_of_store_hides_an_object():
    result = run_file(MOVES, gc="go")
    assert (result.status, result.stdout) == (0, "1 2 3 4 5 6 7 8 9 10 11 12 13 null\n"), result.stderr
    assert [pause.kind for pause in result.pauses] == ["start", "finish"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("barrier", "comment", "kind"),
    [("pre", "The deletion", "not_marked"), ("post", "The insertion", "own_rule")],
)
def test_a_dropped_half_is_traced_to_its_line(barrier, comment, kind):
    line = line_of(MOVES.read_text("utf-8"), comment)
    fault = run_file(MOVES, gc="go", drop_barrier=[f"{barrier}@{line}"]).fault
    assert (fault.kind, fault.line) == (kind, line)


@pytest.mark.long
@pytest.mark.parametrize("options", [{}, {"stress": 500}], ids=["concurrent", "stress"])
def test_every_kind_of_access_while_cycles_run(options):
    result = run_file(HERE / "EveryAccess.mj", gc="go", vm_options=["-Xms2m"], **options)
    assert (result.status, result.stdout) == (0, (HERE / "EveryAccess.out").read_text("utf-8")), result.stderr
    assert "finish" in {pause.kind for pause in result.pauses}
    assert "Concurrent Mark" in {phase.name for phase in result.phases}
