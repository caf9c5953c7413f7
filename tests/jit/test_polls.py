"""Where compiled code polls under a collector that starts its own pauses, and how long it goes without."""

import functools
import random
import re
from pathlib import Path

import pytest
from jit_support import definition, emit, function, optimised, with_plan
from programs_support import run_file, run_source

from minijvm.gc.textbook import semispace

SHAPES, PROBE = (Path(__file__).with_name(name) for name in ("Shapes.mj", "probe.py"))
RESTLESS = Path(__file__).parents[1] / "runtime" / "restless.py"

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
    static void returning(int n) { if (n > 0) returning(n - 1); for (int i = 0; i < 99; i++) total *= i; }

    public static void main(String[] args) {
        Node node = new Node();
        node.next = node;
        int[] a = new int[args.length];
        done = args.length > 1;
        few(); fewNested(); manyNested(); allocating(total); sometimesAllocating(total);
        up(a); down(a); calling(a); summing(total); waiting(); total = depth(node); returning(total);
        sink = new Object[args.length].clone();
        THREAD
    }
}
"""


@functools.cache
def unit(has_threads=False):
    source = SOURCE.replace("THREAD", "new Thread().start();" if has_threads else "")
    return emit(source, with_plan("own pauses", semispace.PLAN, starts_own_pauses=True), with_library=True)


@pytest.mark.parametrize(
    ("method", "polls"),
    [("few", 0), ("fewNested", 0), ("manyNested", 1), ("allocating", 0), ("sometimesAllocating", 1)],
)
def test_a_loop_polls_only_if_it_could_run_long_without(method, polls):
    assert function(unit(), method).count("poll_slow") == polls


def test_a_recursion_polls_on_the_way_back_too_if_it_has_work_there():
    assert function(unit(), "depth").count("poll_slow") == 1
    assert function(unit(), "returning").count("poll_slow") == 2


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


def random_loop(chance):
    """Give a loop over `from` and `to`. It changes `s` and `a`, whose length is a power of two."""
    index, kind = "(int) i & (a.length - 1)", chance.choice(["int", "int", "long"])
    heading = chance.choice(
        [
            f"{kind} i = from; i < to; i++",
            f"{kind} i = from; i != to; i++",
            f"{kind} i = from; i <= to - 1; i++",
            f"{kind} i = to; i > from; i--",
            f"{kind} i = to - 1; i >= from + 1; i--",
            f"{kind} i = {chance.randrange(3)}; i <= {chance.choice([7, 1023, 1024, 1025, 2050])}; i++",
            "int i = 0; i < a.length; i++",
        ]
    )
    statements = [
        "s += i ^ i >> 3;",
        f"a[{index}] += i;",
        f"s = Math.max(s, a[{index}]);",
        f"if (a[{index}] % 7 == 3) continue;",
        "if (s % 4001 == 17) break;",
        "for (int j = 0; j < 3; j++) s = s * 5 + j;",
        "if (i % 500 == 0) { a = a.clone(); System.arraycopy(a, 1, a, 2, a.length - 2); }",
        "try { s += a[(int) (i % 2100)]; } catch (RuntimeException e) { break; }",
    ]
    return f"for ({heading}) {{ {' '.join(chance.sample(statements, chance.choice([1, 1, 2, 3])))} }}"


@pytest.mark.long
def test_random_loops_compute_the_same_while_objects_move_at_their_polls():
    chance = random.Random(1)
    ranges = [
        (0, 0),
        (0, 1),
        (0, 1024),
        (0, 1025),
        (-3, 2049),
        (2**31 - 1026, 2**31 - 1),
        (-(2**31), -(2**31) + 1026),
    ]
    methods = [
        f"static long m{n}(int[] a, int from, int to) {{ long s = 1; {random_loop(chance)}"
        " return s + java.util.Arrays.hashCode(a); }"
        for n in range(30)
    ]
    calls = [f"results.add(m{n}(new int[2048], r[0], r[1]));" for n in range(len(methods))]
    table = ", ".join(f"{{{start}, {end}}}" for start, end in ranges)
    source = f"""import java.util.*;
    public class Main {{ {" ".join(methods)}
        public static void main(String[] args) {{
            System.gc();
            var bean = java.lang.management.ManagementFactory.getGarbageCollectorMXBeans().get(0);
            do {{
                List<Long> results = new ArrayList<>();
                for (int[] r : new int[][] {{ {table} }}) {{ {" ".join(calls)} }}
                System.out.println(results);
            }} while (args.length > 0 && bean.getCollectionCount() < 1000);
        }} }}"""
    (expected,) = run_source(source, gc="serial", verify=False).stdout.splitlines()
    result = run_source(source, ["repeat"], gc=RESTLESS, verify=False)
    assert set(result.stdout.splitlines()[1:]) == {expected}
    assert len(result.pauses) >= 1000
