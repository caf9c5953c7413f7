"""`--explain-heap` names what fills the heap, and what keeps it alive."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from programs_support import COLLECTORS, CONCURRENT, command, line_of, run_file, run_source

from .retention_by_definition import dominated_by, reachable

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SHAPES, LISTENERS = HERE / "Shapes.mj", ROOT / "programs/Listeners.mj"
OWN_FILES = (ROOT / "docs/tutorial/generational.py", ROOT / "tests/gc/scrambled/g1.py")
NODE_BYTES = 16


def long_unless(value, quick):
    return value if value in quick else pytest.param(value, marks=pytest.mark.long)


def explained(*args, **options):
    return run_file(SHAPES, args, gc="serial", explain_heap=True, **options)


def steps_of(retainer):
    return [(link.through, link.steps, link.target) for link in retainer.path]


@pytest.mark.parametrize("gc", [long_unless(gc, ("serial",)) for gc in (*COLLECTORS, *OWN_FILES)], ids=str)
def test_a_leak_through_a_static_list(gc):
    result = run_file(LISTENERS, gc=gc, heap="8m", explain_heap=True)
    first = result.heap.retainers[0]
    assert (result.status, result.heap.occasion) == (1, "OutOfMemoryError: Java heap space")
    assert first.root == "static field Listeners.listeners"
    assert [link.through for link in first.path] == ["", ".elements"]
    assert first.retained_bytes > 0.95 * sum(each.bytes for each in result.heap.classes)
    bodies, requests = (
        next(c for c in first.contents if c.class_name == n) for n in ("byte[]", "Listeners$Request")
    )
    assert bodies.bytes == 4016 * bodies.objects == 4016 * requests.objects
    assert result.stderr.index("static field Listeners.listeners") < result.stderr.index(
        "Exception in thread"
    )


def check_random_graph(gc, seed, steps, count=40):
    options = {"gc": gc, "deterministic": True, "explain_heap": True}
    result = run_file(HERE / "RandomGraph.mj", (seed, count, steps), **options)
    sizes, slots = Counter(), defaultdict(dict)
    for kind, *numbers in map(str.split, result.stdout.splitlines()):
        node, *rest = map(int, numbers)
        if kind == "size":
            sizes[node] += rest[0]
        else:
            slots[node][f"[{rest[0]}]"] = rest[1]
    edges = {node: slots[node].values() for node in range(count)}
    roots = {"static field RandomGraph.first": 0, "static field RandomGraph.second": count // 2}
    checked = 0
    for retainer in (each for each in result.heap.retainers if each.root in roots):
        node = None
        for link in retainer.path:
            target = int(re.fullmatch(r"java.lang.Object\[(\d+)\]", link.target)[1]) - 100
            if link.steps == 1:
                assert target == (slots[node][link.through] if link.through else roots[retainer.root])
            assert link.retained_bytes == sum(sizes[n] for n in dominated_by(target, edges, roots.values()))
            node, checked = target, checked + 1
        assert retainer.is_shared or retainer.retained_bytes == link.retained_bytes
    arrays = next(each for each in result.heap.classes if each.class_name == "java.lang.Object[]")
    assert checked and len(reachable(edges, roots.values())) <= arrays.objects <= count


@pytest.mark.parametrize("seed", [long_unless(seed, range(2)) for seed in range(30)])
def test_retained_sizes_follow_the_definition(seed):
    check_random_graph("serial", seed, 0)


@pytest.mark.long
@pytest.mark.parametrize("gc", [*CONCURRENT, "baker", "g1"])
def test_after_each_pause_of_a_cycle(gc):
    for steps in range(1, 9):
        check_random_graph(gc, steps, steps)


def test_a_long_chain_is_folded():
    head, array = explained("chain", 50_000).heap.retainers[:2]
    assert (head.root, steps_of(head)) == ("static field Shapes.held", [("", 1, "Shapes$Node")])
    assert (head.retained_objects, head.retained_bytes) == (50_001, 50_000 * NODE_BYTES + 1_200_016)
    assert (steps_of(array)[1:], array.part_of) == ([(".next", 50_000, "byte[1200000]")], 0)
    result = explained("boxed", 50_000)
    assert ".next .node (99,999 steps) -> byte[1200000], which retains 1.1 MB\n" in result.stderr


def test_each_large_part_of_an_object_is_named():
    table, log, counters = explained("server").heap.retainers[:3]
    assert [link.through for link in table.path] == ["", ".sessions", ".table"]
    assert table.contents[0] == ("long[]", 1000, 816_000)
    assert (log.path[1].through, counters.path[1].through) == (".log", ".counters")


def test_a_list_of_a_few_large_arrays_is_one_retainer():
    (only,) = explained("few").heap.retainers
    assert only.contents[0] == ("byte[]", 10, 2_000_160)


def test_what_two_roots_share_has_no_retainer():
    result = explained("shared")
    shared = result.heap.retainers[0]
    assert (shared.is_shared, shared.path[-1].target) == (True, "int[500]")
    assert shared.root in ("static field Shapes.held", "static field Shapes.other")
    assert "1. No one large object retains 1.9 MB" in result.stderr


def test_a_weak_or_soft_reference_retains_nothing():
    heap = explained("weak").heap
    assert (heap.retainers[0].root, heap.retainers[0].path[0].retained_bytes) == (
        "static field Shapes.held",
        500_040,
    )
    assert (heap.weakly_held_objects, heap.weakly_held_bytes) == (1, 300_016)
    assert ("short[]", 1, 300_016) in heap.classes
    assert all(each.class_name != "short[]" for retainer in heap.retainers for each in retainer.contents)


def test_a_method_that_adds_to_a_list_does_not_share_it():
    first = explained("linked", heap="4m").heap.retainers[0]
    assert (first.root, steps_of(first)) == ("static field Shapes.held", [("", 1, "java.util.LinkedList")])
    first = explained("local", heap="4m").heap.retainers[0]
    line = line_of(SHAPES.read_text("utf-8"), "The list is full here.")
    assert first.root == f'local variable of thread "main", in Shapes.main(Shapes.mj:{line})'


def test_exit_from_another_thread():
    result = explained("thread")
    line = line_of(SHAPES.read_text("utf-8"), "The worker stands here.")
    assert (result.status, result.heap.occasion, result.heap.thread) == (7, "exit", "wörker")
    root = f'local variable of thread "wörker", in Shapes.holdInThread(Shapes.mj:{line})'
    assert (result.heap.retainers[0].root, result.heap.retainers[0].retained_bytes) == (root, 800_016)


def test_only_the_first_error_of_the_vm_is_explained():
    caught, thrown = explained("caught"), explained("throw")
    assert (caught.stdout, caught.stderr.count("What fills it")) == ("caught\n", 1)
    assert "long[]" not in caught.stderr
    assert (thrown.status, thrown.heap.occasion, thrown.heap.classes[0]) == (
        1,
        "exit",
        ("long[]", 1, 800_016),
    )


@pytest.mark.long
def test_the_report_and_the_dump_come_before_an_exit_on_the_error(tmp_path):
    flags = ["-XX:+ExitOnOutOfMemoryError", "-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={tmp_path}"]
    result = explained("linked", heap="4m", vm_options=flags)
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == ["Dumping", "Heap", "Terminating"]
    assert (result.status, result.stderr.count("What fills it")) == (3, 1)


@pytest.mark.long
def test_a_thread_local_is_reached_from_its_thread():
    source = """
        public class Main {
            static final ThreadLocal<long[]> mine = new ThreadLocal<>();
            public static void main(String[] args) throws Exception {
                Thread worker = new Thread(() -> { mine.set(new long[100_000]); System.exit(0); }, "worker");
                worker.start();
                worker.join();
            }
        }
    """
    first = run_source(source, gc="serial", explain_heap=True).heap.retainers[0]
    assert (first.root, first.path[-1].target) == ('thread "worker"', "long[100000]")


def test_a_run_that_is_cut_short():
    result = explained("linked", max_gcs=1)
    assert result.heap is None
    assert "the run was cut short, so the heap is not explained" in result.stderr


@pytest.mark.long
def test_objects_that_wait_for_their_finalizer():
    source = """
        public class Main {
            final byte[] contents = new byte[100_000];
            protected void finalize() throws InterruptedException { Thread.sleep(1_000_000); }
            public static void main(String[] args) { while (true) new Main(); }
        }
    """
    first = run_source(source, gc="serial", explain_heap=True).heap.retainers[0]
    assert (first.root, first.contents[0].class_name) == (
        "an object whose finalize() has not run yet",
        "byte[]",
    )


@pytest.mark.long
def test_ten_million_objects():
    """A method that climbs the tree of dominators for each object would take hours on these."""
    heap = explained("indexed", 5_000_000, heap="400m", verify=False).heap
    assert heap.classes[0] == ("Shapes$Node", 10_000_000, 10_000_000 * NODE_BYTES)
    assert heap.retainers[0].retained_objects == 10_000_002


def test_the_command_writes_its_statistics(tmp_path):
    words = [
        SHAPES,
        "few",
        "--gc=serial",
        "--verify",
        "-Xmx32m",
        "--explain-heap",
        f"--stats={tmp_path}/s.json",
    ]
    done = command("run", *words)
    assert (done.returncode, done.stdout) == (0, "")
    assert (
        "     static field Shapes.held\n       -> java.util.ArrayList, which retains 1.9 MB\n" in done.stderr
    )
    assert json.loads((tmp_path / "s.json").read_text())["heap"]["retainers"][0]["retained_objects"] == 11


@pytest.mark.parametrize(
    ("shape", "options", "advice"),
    [
        ("linked", [], "that line may be innocent. Run again with --explain-heap"),
        ("caught", [], "Ask for less, or raise -Xmx."),
        pytest.param(
            "linked",
            ["--gc=epsilon", "-XX:-ExitOnOutOfMemoryError"],
            "This collector frees nothing",
            marks=pytest.mark.long,
        ),
        ("linked", ["--quiet"], None),
        ("throw", [], None),
    ],
)
def test_an_uncaught_error_says_whether_its_line_is_to_blame(shape, options, advice):
    done = command("run", SHAPES, shape, "--gc=serial", "--verify", "-Xmx4m", *options)
    trace, _, note = done.stderr.partition("minijvm: this")
    assert "java.lang.OutOfMemoryError" in trace
    assert advice in " ".join(["this", *note.split()]) if advice else not note
