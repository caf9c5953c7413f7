"""`inspect` shows the code that runs, and accounts for every store."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from programs_support import command, line_of
from rich.console import Console

import minijvm
from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.reader import read_class
from minijvm.gc import barriers
from minijvm.tools.inspection import view
from minijvm.tools.reports import debug_info

SOURCE = """\
public class Main {
    static class Node {
        Node next, previous;
        Node(Node next) { this.next = next; }
    }

    static Node head = new Node(null);
    static Node[] table = new Node[8];

    static void unused() { head.next = head; }

    public static void main(String[] args) throws Exception {
        Node other = head = new Node(head);
        System.out.println("ready");
        System.in.read();
        head.next = table[1];
        System.gc();
        table[args.length] = other;
        System.gc();
        other.next = null;
        System.arraycopy(table, 0, table, 1, args.length);
        Node holder = head;
        if (System.in.read() > 0) holder.next = other;
        else holder.previous = other;
    }
}
"""
FIELD, ELEMENT = line_of(SOURCE, "= table[1]"), line_of(SOURCE, "] = other;")
HEAP = "-Xmx32m"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("inspect") / "Main.mj"
    path.write_text(SOURCE)
    return path


def inspect(program, gc, *vm_options, **options):
    return minijvm.inspect(program, gc=gc, vm_options=[HEAP, *vm_options], **options)


def copies_on(inspection, line):
    return [copy for store in inspection.stores if store.line == line for copy in store.copies]


def barrier_on(inspection, line, part="post"):
    (copy,) = copies_on(inspection, line)
    return [each for each in copy.instructions if each.part == part]


def test_serial_marks_with_a_shift_and_a_store(program):
    found = inspect(program, "serial", target="x86_64")
    for line in (FIELD, ELEMENT):
        barrier = barrier_on(found, line)
        assert {each.step for each in barrier} == {"mark"}
        text = "; ".join(each.text for each in barrier)
        assert re.search(r"s[ah]r \w+, 9; .*mov byte \[.*\], 0$", text)
        assert not re.search("lock|fence|cmp|call", text)
    assert found.slow_paths == {}


def test_flags_change_the_barrier(program):
    found = inspect(program, "serial", "-XX:+UseCondCardMark", "-XX:GCCardSizeInBytes=128", target="x86_64")
    steps = [(each.step, each.text) for each in barrier_on(found, FIELD)]
    assert any(re.fullmatch(r"s[ah]r \w+, 7", text) for _, text in steps)
    assert any(step == "dirty?" and text.startswith("cmp byte") for step, text in steps)


def test_g1_filters_and_fences_inline_and_enqueues_on_its_slow_path(program):
    found = inspect(program, "g1", target="x86_64")
    fast = [each for each in barrier_on(found, FIELD) if not each.is_slow and each.step]
    steps = list(dict.fromkeys(each.step for each in fast))
    assert steps == ["same region?", "null?", "young card?", "fence", "dirty?"]
    assert [each.calls for each in barrier_on(found, FIELD) if each.is_slow and each.calls] == [
        "mark_and_enqueue"
    ]
    assert {each.step for each in barrier_on(found, FIELD, "pre") if not each.is_slow} == {"marking?"}
    slow = found.slow_paths["mark_and_enqueue"]
    assert {each.step for each in slow} - {""} == {"mark", "enqueue"}
    (fence,) = (each for each in fast if each.text.startswith(("lock", "mfence")))
    file, line = fence.source.split(":")
    source = Path(barriers.__file__).with_name(file).read_text().splitlines()
    assert (fence.step, source[int(line) - 1].strip()) == ("fence", "fence_store_load()")


def test_g1s_range_barriers_are_listed_with_their_fence(program):
    found = inspect(program, "g1", target="x86_64")
    copies = copies_on(found, line_of(SOURCE, "arraycopy"))
    called = {each.calls for copy in copies for each in copy.instructions}
    assert {"pre_write_range_slow", "post_write_range_slow"} <= called & found.slow_paths.keys()
    slow = found.slow_paths["post_write_range_slow"]
    assert [each.step for each in slow if each.text.startswith(("lock", "mfence"))] == ["fence"]


@pytest.mark.parametrize("gc", ["serial", "g1"])
def test_branches_that_store_alike_each_keep_their_barrier(program, gc):
    for marker in ("holder.next", "holder.previous"):
        assert barrier_on(inspect(program, gc), line_of(SOURCE, marker))


def test_a_store_without_a_barrier_says_why(program):
    found = inspect(program, "g1")

    def reason(marker):
        return " ".join(copy.no_post_write for copy in copies_on(found, line_of(SOURCE, marker)))

    assert "freshly allocated" in reason("this.next")
    assert "static" in reason("Node other")
    assert "constant null" in reason("other.next = null")
    assert "never called" in reason("unused")


def test_every_store_is_listed(program):
    expected = sorted(
        line
        for name, data in minijvm.compile(program).items()
        for method in read_class(data, name).methods
        for op, operand, line, _ in method.code.instructions
        if op == "aastore" or (op.startswith("put") and is_reference(operand.descriptor))
    )
    stores = inspect(program, "g1").stores
    assert sorted(store.line for store in stores if store.kind != "bulk" and not store.through) == expected
    assert line_of(SOURCE, "arraycopy") in [store.line for store in stores if store.kind == "bulk"]


@pytest.mark.parametrize("last_run", [False, True])
def test_the_listed_bytes_are_those_of_the_running_process(program, last_run):
    found = minijvm.inspect(program, vm_options=[HEAP], last_run=last_run)
    listed = [each for store in found.stores for copy in store.copies for each in copy.instructions]
    listed += [each for path in found.slow_paths.values() for each in path]
    words = [sys.executable, "-m", "minijvm", "run", program, HEAP, *found.runs_with.split()]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        with open(f"/proc/{running.pid}/mem", "rb", buffering=0) as memory:
            for each in listed:
                memory.seek(each.address)
                assert memory.read(len(each.bytes) // 2).hex() == each.bytes
    assert len(listed) > 50


@pytest.mark.parametrize(("gc", "step"), [("serial", "mark"), ("g1", "enqueue"), ("zgc", "heal")])
def test_the_barriers_that_the_baseline_calls_are_listed(program, gc, step):
    found = minijvm.inspect(program, gc=gc, vm_options=[HEAP, "-Xint"])
    assert any(step in each.step for path in found.slow_paths.values() for each in path)


def test_side_by_side_in_a_pipe(program):
    text = command("inspect", program, HEAP, "--gc", "serial", "--gc", "g1", "--method", "Main.main").stdout
    assert f"Main.mj:{FIELD}  in Main.main\n  head.next = table[1];\n  putfield Main$Node.next" in text
    assert re.search(r"--gc serial +--gc g1\n  fast path: \d+ instructions, \d+ bytes +fast path: ", text)
    assert "\x1b" not in text
    assert "unused" not in text


def test_the_view_fits_any_terminal_and_a_pipe(program, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    serial, g1 = (inspect(program, gc, method="Main.main") for gc in ("serial", "g1"))
    serial, g1 = (each._replace(stores=[s for s in each.stores if s.line == FIELD]) for each in (serial, g1))
    for columns, is_terminal, abreast in [(60, True, 1), (80, True, 2), (160, True, 3), (80, False, 2)]:
        file = io.StringIO()
        width = columns if is_terminal else 1000
        console = Console(file=file, width=width, height=25, force_terminal=is_terminal, color_system=None)
        view.show(console, [serial, g1, g1])
        lines = [line for line in file.getvalue().splitlines() if str(program) not in line]
        assert max(map(len, lines)) <= columns
        assert max(line.count("--gc") for line in lines) == abreast
        assert all(each.text in file.getvalue() for each in barrier_on(g1, FIELD))


def test_json_holds_the_same_facts(program):
    (found,) = json.loads(command("inspect", program, HEAP, "--json").stdout)["collectors"]
    (store,) = (store for store in found["stores"] if store["line"] == FIELD)
    (copy,) = copies_on(inspect(program, "g1"), FIELD)
    assert store["copies"][0]["instructions"] == [each._asdict() for each in copy.instructions]


def test_a_store_in_the_library_leads_back_to_the_program(program):
    stores = inspect(program, "g1", library=True).stores
    assert any(
        store.in_library and f"{program}:{line_of(SOURCE, 'in.read();')}" in store.reached_from
        for store in stores
    )


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("bytecode", r"\d+: aastore"),
        ("ir", r"store i8 0, ptr"),
        ("asm", r"(mov byte|strb wzr,) \[.*post: mark +card_mark\.py"),
    ],
)
def test_whole_listings(program, stage, expected):
    (listing,) = minijvm.listing(program, stage, gc="serial", vm_options=[HEAP], method="Main.main")
    assert re.search(expected, "\n".join(listing.lines))


def test_a_misspelt_method(program):
    with pytest.raises(minijvm.UsageError, match=r"did you mean Main\.main\?"):
        inspect(program, "serial", method="Main.mian")


def test_a_listing_reads_only_the_part_that_holds_its_method(program, monkeypatch):
    read, real = [], debug_info.DebugInfo
    monkeypatch.setattr(debug_info, "DebugInfo", lambda *part: read.append(part) or real(*part))
    minijvm.listing(program, "asm", gc="serial", vm_options=[HEAP], method="Main.main")
    assert len(read) == 1
