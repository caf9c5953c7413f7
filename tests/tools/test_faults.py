"""Dropped and replaced barriers, and what the verifier then says."""

import re

import pytest
from programs_support import command, line_of, run_source

import minijvm

STORES = """\
import minijvm.WhiteBox;

public class Main {
    static class Node { Node next; long[] room = new long[200]; }

    static Node old = new Node();
    static Node[] table = new Node[1000], copy = new Node[1000];

    public static void main(String[] args) {
        WhiteBox.fullGC();
        Node[] young = { new Node() };
        switch (args[0]) {
            case "field" -> old.next = young[0];
            case "element" -> table[500] = young[0];
            case "range" -> System.arraycopy(young, 0, copy, 700, 1);
            case "fill" -> java.util.Arrays.fill(copy, 600, 601, young[0]);
        }
        WhiteBox.youngGC();
        System.out.println("survived");
    }
}
"""
SLOTS = {"field": "Main$Node.next", "element": "element 500", "range": "element 700"}
LINES = {kind: line_of(STORES, f'"{kind}"') for kind in (*SLOTS, "fill")}


@pytest.mark.parametrize("gc", ["serial", "g1"])
@pytest.mark.parametrize("kind", SLOTS)
def test_a_dropped_barrier_is_blamed_on_its_line(kind, gc):
    dropped = [f"post@{LINES[each]}" for each in SLOTS]  # One compilation serves all three.
    result = run_source(STORES, [kind], gc=gc, drop_barrier=dropped)
    assert (result.status, result.stdout) == (70, "")
    fault = result.fault
    assert (fault.kind, fault.line, fault.slot_name, fault.collection) == (
        "clean_card",
        LINES[kind],
        SLOTS[kind],
        1,
    )
    assert result.stderr == fault.report + "\n"
    assert re.match(rf"\S*Main\.mj:{LINES[kind]}: error: .*\n    case \"{kind}\" -> ", fault.report)
    assert re.search(r"holder +Main\$Node(\[1000\])? at 0x\w+, in the old generation", fault.report)
    assert f"{SLOTS[kind]}, at {fault.slot:#x}" in fault.report
    assert re.search(rf"card +clean \(0xFF\), at 0x\w+; it covers {fault.slot & -512:#x} to", fault.report)
    assert re.search(r"target +Main\$Node at 0x\w+, in eden: this would be lost", fault.report)


def test_other_lines_keep_their_barriers_and_the_run_says_that_it_got_away(tmp_path):
    (tmp_path / "Main.mj").write_text(STORES)
    dropped = [f"--drop-barrier=post@{LINES[each]}" for each in SLOTS]
    result = command("run", tmp_path / "Main.mj", "fill", "--gc=serial", "-Xmx32m", *dropped)
    assert (result.returncode, result.stdout) == (0, "survived\n")
    assert "nothing was lost without the post-write barrier: the store never ran" in result.stderr


def test_a_line_without_a_store_is_refused():
    with pytest.raises(minijvm.UsageError, match="line 10 holds no store"):
        run_source(STORES, ["field"], gc="serial", drop_barrier=["post@10"])


def barrier_file(tmp_path, body):
    path = tmp_path / "my barrier.py"
    path.write_text(
        "from minijvm.gc.cards import DIRTY, card_for\n"
        "from minijvm.gc.mutator import Mutator\n"
        "from minijvm.gc.objects import ObjectRef\n"
        "from minijvm.lowlevel import Address\n"
        "def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:\n"
        f"    {body}\n"
    )
    return path


def test_a_barrier_that_does_not_enqueue_is_told_so_also_inside_the_library(tmp_path):
    barrier = barrier_file(tmp_path, "card_for(slot).value = DIRTY")
    fault = run_source(STORES, ["field"], gc="g1", barrier=barrier).fault
    assert (fault.kind, fault.line) == ("card_not_queued", LINES["field"])
    assert "my barrier.py" in " ".join(fault.report.split())
    barrier_file(tmp_path, "pass")  # The cache must notice.
    fault = run_source(STORES, ["fill"], gc="g1", barrier=barrier).fault
    assert (fault.kind, fault.line) == ("clean_card", LINES["fill"])
    assert "inside Arrays.fill" in fault.report


def test_a_barrier_that_writes_out_of_bounds_ends_in_a_message(tmp_path):
    result = run_source(
        STORES, ["field"], gc="serial", barrier=barrier_file(tmp_path, "Address(8).store_u8(0)")
    )
    assert result.status == 70
    assert result.stderr.startswith("minijvm: error: ")


def test_a_barrier_outside_the_subset_is_refused_at_its_line(tmp_path):
    with pytest.raises(minijvm.Rejected, match=r"my barrier\.py:6:\d+: error: not supported"):
        run_source(
            STORES, ["field"], gc="serial", barrier=barrier_file(tmp_path, "seen = [slot for _ in ()]")
        )


def test_a_barrier_that_is_not_python_is_refused_likewise(tmp_path):
    with pytest.raises(minijvm.Rejected, match=r"my barrier\.py:6: error: expected ':'"):
        run_source(STORES, ["field"], gc="serial", barrier=barrier_file(tmp_path, "if target"))


HIDDEN = """\
import minijvm.WhiteBox;

public class Main {
    static class Node { Node next; }

    static Node holder = new Node(), moved;

    public static void main(String[] args) {
        holder.next = new Node();
        WhiteBox.fullGC();
        WhiteBox.concurrentCycle();
        moved = holder.next;
        holder.next = null;
        WhiteBox.concurrentCycle();
    }
}
"""


def test_a_dropped_pre_write_barrier_is_blamed_on_the_store_that_hid_the_object():
    line = line_of(HIDDEN, "= null")
    result = run_source(HIDDEN, gc="g1", deterministic=True, drop_barrier=[f"pre@{line}"])
    assert (result.status, result.fault.kind, result.fault.line) == (70, "not_marked", line)
    assert "--drop-barrier left" in " ".join(result.fault.report.split())


COUNTED = """\
public class Main {
    static class Node { Node next; }

    static Node old = new Node(), neighbour = new Node();

    static void link(Node from, Node to) { from.next = to; }

    public static void main(String[] args) {
        minijvm.WhiteBox.fullGC();
        Node young = new Node(), none = args.length > 0 ? young : null;
        minijvm.WhiteBox.youngGC();
        for (int i = 0; i < 2; i++) link(old, neighbour);
        for (int i = 0; i < 3; i++) link(old, none);
        for (int i = 0; i < 5; i++) link(young, old);
        for (int i = 0; i < 7; i++) link(old, young);
    }
}
"""


@pytest.mark.parametrize(
    ("gc", "expected"),
    [
        ("serial", {"post": {"mark": 17}}),
        (
            "g1",
            {
                "pre": {"marking?": 17},
                "post": {"same region?": 2, "null?": 3, "young card?": 5, "enqueue": 1, "dirty?": 6},
            },
        ),
    ],
)
def test_counts(gc, expected):
    result = run_source(COUNTED, gc=gc, count_barriers=True, verify=False)
    counts = [count for count in result.barriers if not count.in_library]
    assert {(count.line, count.store) for count in counts} == {(line_of(COUNTED, "from.next"), "Node.next")}
    assert {count.barrier: count.ended_at for count in counts} == expected
    assert re.search(
        r"Main\.mj:6 +Node\.next +post +17  ", result.stderr.partition("store in the library")[0]
    )
