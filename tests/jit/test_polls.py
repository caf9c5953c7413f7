"""Where compiled code polls under a collector that starts its own pauses, and how long it goes without."""

import functools
import re
from pathlib import Path

import pytest
from jit_support import definition, emit, function, optimised, with_plan
from programs_support import run_file

from minijvm.gc.textbook import semispace

SHAPES, PROBE = (Path(__file__).with_name(name) for name in ("Shapes.mj", "probe.py"))

SOURCE = """
public class Main {
    static class Node { Node next; }
    static Object sink;
    static int total;
    static long sum;
    static boolean done;

    static void few() { for (int i = 0; i < 100; i++) total = total * 31 + i; }
    static void fewNested() { for (int i = 9; i >= 0; i--) for (int j = 0; j < 9; j++) total *= i + j; }
    static void manyNested() { for (int i = 99; i >= 0; i--) for (int j = 0; j < 99; j++) total *= i + j; }
    static void allocating(int n) { while (n-- > 0) sink = new Node(); }
    static void sometimesAllocating(int n) { while (n-- > 0) if (n == total) sink = new Node(); }
    static void up(int[] a) { for (int i = 0; i < a.length; i++) a[i] += total; }
    static void down(int[] a) { for (int i = a.length - 1; i >= 0; i--) a[i] += total; }
    static void calling(int[] a) { for (int i = 0; i < a.length - 1; i++) a[i] = Math.max(a[i], total); }
    static void summing(long n) { long s = 0; for (long i = 1; i <= n; i++) s += i ^ i >> 3; sum = s; }
    static void waiting() { for (int i = 0; !done; i++) total ^= i; }
    static int depth(Node node) { return node == null ? 0 : 1 + depth(node.next); }

    public static void main(String[] args) {
        Node node = new Node();
        node.next = node;
        int[] a = new int[args.length];
        done = args.length > 1;
        few(); fewNested(); manyNested(); allocating(total); sometimesAllocating(total);
        up(a); down(a); calling(a); summing(total); waiting(); total = depth(node);
        sink = new Object[args.length].clone();
        THREAD
    }
}
"""


@functools.cache
def unit(has_threads=False):
    source = SOURCE.replace("THREAD", "new Thread().start();" if has_threads else "")
    return emit(source, with_plan("own pauses", semispace.PLAN, starts_own_pauses=True))


@pytest.mark.parametrize(
    ("method", "polls"),
    [("few", 0), ("fewNested", 0), ("manyNested", 1), ("allocating", 0), ("sometimesAllocating", 1)],
)
def test_a_loop_polls_only_if_it_could_run_long_without(method, polls):
    assert function(unit(), method).count("poll_slow") == polls


def test_a_recursion_that_does_little_polls_only_on_the_way_down():
    assert function(unit(), "depth").count("poll_slow") == 1


@pytest.mark.parametrize("method", ["up", "down", "calling", "summing"])
def test_a_loop_over_numbers_polls_and_still_vectorises(method):
    code = optimised(unit(), method)
    assert "poll_slow" in code
    assert re.search(r"<\d+ x i(32|64)>", code)


def test_a_new_object_leaves_the_slow_path_with_no_safepoint():
    """The caller takes it for fresh, and leaves out its barriers."""
    for method in ("instance", "array"):
        code = definition(unit().ir, f"minijvm.internal.Allocation.{method}")
        (after,) = re.findall(r'(?s)statepoint[^\n]*llocation\.allocate[("].*', code)
        assert "poll_slow" not in after


@pytest.mark.long
def test_a_loop_that_waits_for_another_thread_keeps_loading():
    loop = r'(?m)^(\S+):.*\n(?:  .*\n)*?  .*load atomic i8, ptr @"static:Main.done'
    assert any("preds" in found[0] for found in re.finditer(loop, optimised(unit(True), "waiting")))


@pytest.mark.long
def test_no_shape_of_code_runs_long_between_polls_and_a_slow_path_keeps_every_register():
    expected = run_file(SHAPES, gc="serial").stdout.splitlines()
    lines = run_file(SHAPES, gc=PROBE).stdout.splitlines()
    results, most_loads = lines[::2], [int(line) for line in lines[1::2]]
    assert results == expected and len(results) == 14
    # A buffer of 32 KB holds 2,048 nodes. Each shape makes at least 25,000 loads.
    assert [name for name, most in zip(results[1:], most_loads[1:], strict=True) if not 0 < most < 2100] == []
