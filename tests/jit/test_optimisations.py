"""Each optimisation, where it applies and where it must not."""

import functools
import re

import pytest
from jit_support import definition, emit, function

from minijvm.jit.analysis import estimate
from minijvm.jit.image import backend

SOURCE = """
import java.util.*;

public class Main {
    interface Shape { int area(); }
    record Square(int side) implements Shape { public int area() { return side * side; } }
    record A(int n) implements Shape { public int area() { return n; } }
    record B(int n) implements Shape { public int area() { return n + 1; } }
    record C(int n) implements Shape { public int area() { return n + 2; } }
    record D(int n) implements Shape { public int area() { return n + 3; } }
    static class Point { int x; Point(int x) { this.x = x; } }
    static class Quiet { static final int[] TABLE = {1, 2}; }
    static class Loud { static int value = 1; static { System.out.println(); } }
    static class Holder { int[] always = {1}, later; Holder() { sink = this; later = always; } }
    static Object sink;
    static int total;

    static void oneClass(Object shape) { for (int i = 0; i < total; i++) total += ((Shape) shape).area(); }
    static void manyClasses(Object shape) { for (int i = 0; i < total; i++) total += ((Shape) shape).area(); }
    static void exactArray(Point[] to, Point p) { for (int i = 0; i < total; i++) to[i] = p; }
    static void anyArray(Object[] to, Object p) { for (int i = 0; i < total; i++) to[i] = p; }
    static void local() { for (int i = 0; i < total; i++) total += point(i).x; }
    static void escaping() { for (int i = 0; i < total; i++) total += ((Point) (sink = point(i))).x; }
    static void garbage() { for (int i = 0; i < total; i++) point(i); }
    static void inPlace() { for (int i = 0; i < total; i++) total += new Point(i).x; }
    static void deadArray() { for (int i = 0; i < total; i++) total += new byte[100_000].length; }
    static void iterating(List<Point> list) { for (Point p : list) total += p.x; }
    static void quiet() { for (int i = 0; i < total; i++) total += Quiet.TABLE[1]; }
    static void loud() { for (int i = 0; i < total; i++) total += Loud.value; }
    static void counted(int[] a) { for (int i = 0; i < a.length; i++) a[i] += total; }
    static void uncounted(int[] a) { for (int i = 0; i < a.length; i++) i -= a[i]; }
    static void recursive(int n) { for (int i = 0; i < n; i++) recursive(i); }
    static void summed() { for (int i = 0; i < total; i++) total += sum(i); }
    static int sum(int n) { Point p = point(0); while (p.x < n) p = point(p.x + 1); return p.x; }
    static void chosen() { for (int i = 0; i < total; i++) total += (i % 2 == 0 ? point(1) : point(i)).x; }
    static void compared() { for (int i = 0; i < total; i++) total += compare(point(1), i); }
    static int compare(Point p, int i) { return p == (i > 2 ? p : point(i)) ? p.x : 0; }
    static void setField(Holder h) { for (int i = 0; i < total; i++) total += h.always.length; }
    static void unsetField(Holder h) { for (int i = 0; i < total; i++) total += h.later.length; }
    static Point point(int x) { return new Point(x); }

    public static void main(String[] args) {
        oneClass(new Square(2));
        for (Object o : new Object[] {new Square(1), new A(1), new B(1), new C(1), new D(1), ""}) sink = o;
        manyClasses(sink);
        exactArray(new Point[1], new Point(1));
        anyArray(args.length > 0 ? new Point[1] : new Object[1], "text");
        local(); escaping(); garbage(); inPlace(); deadArray(); quiet(); loud(); recursive(3);
        counted(new int[1]); uncounted(new int[1]);
        iterating(new ArrayList<>(List.of(new Point(1))));
        summed(); chosen(); compared(); setField(new Holder()); unsetField(new Holder());
        THREAD
    }
}
"""


@functools.cache
def unit(has_threads=False, **settings):
    return emit(SOURCE.replace("THREAD", "new Thread().start();" if has_threads else ""), **settings)


@pytest.mark.parametrize(
    ("work", "needless_in", "needed_in"),
    [
        ("Faults.classCast", "oneClass", "manyClasses"),
        ("@.table", "oneClass", "manyClasses"),
        ("Faults.arrayStore", "exactArray", "anyArray"),
        ("allocation.bump", "local", "escaping"),
        ("allocation.bump", "iterating", "garbage"),
        ("allocation.bump", "summed", "compared"),
        ("allocation.bump", "chosen", "compared"),
        ("Faults.nullPointer", "setField", "unsetField"),
        ("Initialisation.ensure", "quiet", "loud"),
        ("Faults.stackOverflow", "local", "recursive"),
    ],
)
def test_only_needless_work_is_left_out(work, needless_in, needed_in):
    assert work not in function(unit(), needless_in)
    assert work in function(unit(), needed_in)


@pytest.mark.parametrize("method", ["inPlace", "deadArray"])
def test_a_demo_keeps_the_allocations_that_it_shows(method):
    assert "allocation.bump" in function(unit(), method)


def test_escape_analysis_can_be_turned_off():
    assert "allocation.bump" in function(unit(escape_analysis=False), "local")


def test_loops_poll_only_where_a_second_thread_can_start():
    assert "poll_slow" not in unit().ir
    threaded = unit(has_threads=True)
    assert "poll_slow" in function(threaded, "uncounted")
    end_of_a_strip = "llvm.smin"
    assert end_of_a_strip in function(threaded, "counted")
    assert end_of_a_strip not in function(threaded, "uncounted")


def test_a_counted_loop_polls_between_its_strips_and_still_vectorises():
    threaded = unit(has_threads=True)
    assert function(threaded, "counted").count("poll_slow") == 1
    (module,) = (text for text in threaded.modules if re.search(r'define.*"java:Main.counted', text))
    optimised = definition(str(backend.optimise(module)), "Main.counted")
    store_of_a_vector = r"store <\d+ x i32>"
    assert re.search(store_of_a_vector, optimised)


def test_with_threads_no_load_of_a_number_can_be_undefined():
    counted = function(unit(has_threads=True), "counted")
    assert "load atomic i32, ptr @" in counted
    assert "freeze i32" in counted


def test_a_loop_over_an_array_is_peeled_unless_it_stores_references():
    def copies_of_the_store(method):
        return function(unit(), method).count("store i32")

    assert copies_of_the_store("counted") == 2
    assert copies_of_the_store("exactArray") == 1


def test_only_what_is_reachable_is_loaded():
    small = emit("public class Main { public static void main(String[] a) { System.out.println(1); } }")
    assert not [
        name for name in small.world.linker.classes if "regex" in name or name.endswith(("Map", "Formatter"))
    ]


def test_an_object_is_finished_before_another_thread_can_see_it():
    """Its fields are not tested for null, so LLVM must not move their stores past the one that shares it."""
    unit = emit(
        """
        public class Main implements Cloneable {
            static class Box { Object content = "text"; }
            static Object shared;
            Main(int turns) { for (int i = 0; i < turns; i++) shared = new Box(); }
            public static void main(String[] args) throws Exception {
                new Thread().start();
                shared = new Main(args.length).clone();
            }
        }""",
        ahead="all",
    )
    before_sharing = function(unit, "<init>").partition('ptr @"static:Main.shared')[0]
    after_the_last_field = before_sharing.rpartition("store atomic i32")[2]
    assert "fence release" in after_the_last_field
    after_copying = definition(unit.ir, "minijvm.internal.Allocation.shallowCopy").partition("copy_slots")[2]
    assert "fence release" in after_copying


@pytest.mark.parametrize("is_huge", [False, True])
def test_a_huge_program_that_is_optimised_ahead_inlines_only_its_own_methods(monkeypatch, is_huge):
    monkeypatch.setattr(estimate, "HUGE_SIZE", 10 if is_huge else 1000)
    unit = emit("""
        public class Main {
            static int mix(int a, int b) { return a * 31 + (b >>> 3) * (a - b) + a / 7; }
            public static void main(String[] args) {
                java.util.ArrayList<Object> list = new java.util.ArrayList<>();
                for (int i = 0; i < 1000; i = mix(i, 1)) list.add(args);
            }
        }""")
    main = function(unit, "main")
    assert ("java:java.util.ArrayList.add(" in main, "java:Main.mix(" in main) == (is_huge, False)
