"""Whole programs under Shenandoah and ZGC, with the collector on its own thread."""

from pathlib import Path

import pytest
from programs_support import CONCURRENT, line_of, run_file, run_source

EVERY_ACCESS = Path(__file__).with_name("EveryAccess.mj")
all_four = pytest.mark.parametrize("collector", CONCURRENT)


@pytest.mark.parametrize(
    "collector", [*(pytest.param(name, marks=pytest.mark.long) for name in CONCURRENT[:-1]), "zgc"]
)
def test_every_kind_of_access_is_right_while_every_object_moves(collector):
    result = run_file(EVERY_ACCESS, gc=collector, vm_options=["-Xms1m", "-XX:+StressRelocation"])
    assert (result.status, result.stdout) == (0, EVERY_ACCESS.with_suffix(".out").read_text("utf-8"))
    assert len(result.pauses) > 5


BOX = """
public class Main {
    static final Object[] box = new Object[1];
    public static void main(String[] args) {
        System.gc();
        for (int i = 0; i < 3; i++) minijvm.WhiteBox.youngGC(); // The box is promoted, and its card cleaned.
        box[0] = new int[] {42}; // The store.
        minijvm.WhiteBox.youngGC();
        System.out.println(((int[]) box[0])[0]); // The load.
    }
}
"""


@pytest.mark.long
@pytest.mark.parametrize(
    ("collector", "barrier", "marker", "kind"),
    [
        ("shenandoah-generational", "post", "// The store.", "clean_card"),
        ("zgc-single", "load", "// The load.", "stale_load"),
        ("zgc", "load", "// The load.", "stale_load"),
        ("zgc", "pre", "// The store.", "own_rule"),
    ],
)
def test_a_dropped_barrier_is_reported_with_its_line(collector, barrier, marker, kind):
    line = line_of(BOX, marker)
    result = run_source(BOX, gc=collector, drop_barrier=[f"{barrier}@{line}"])
    assert (result.status, result.fault.kind, result.fault.line) == (70, kind, line)


REGISTERS = """
public class Main {
    static final class Cell { double value; Cell next; }
    static double walk(Cell ring, int turns) {
        double a = 1, b = 2, c = 3, d = 4;
        long e = 5, f = 6, g = 7;
        for (Cell at = ring; turns > 0; turns--, at = at.next) {
            a += at.value; b += a / 8; c += b / 8; d += c / 8;
            e += turns; f ^= e * 31; g += f;
            Cell fresh = new Cell();
            fresh.value = at.next.value;
            fresh.next = at.next.next;
            at.next = turns % 3 == 0 && at.next != ring ? fresh : at.next;
        }
        return a + b + c + d + e + f % 1000 + g % 1000;
    }
    public static void main(String[] args) {
        Cell ring = new Cell(), last = ring;
        for (int i = 0; i < 100; i++) { last = last.next = new Cell(); last.value = i; }
        last.next = ring;
        System.out.println(walk(ring, 20_000));
    }
}
"""


@pytest.mark.long
@all_four
def test_the_slow_paths_keep_every_register(collector):
    result = run_source(REGISTERS, gc=collector, vm_options=["-XX:StressInterval=50"])
    assert (result.status, result.stdout) == (0, run_source(REGISTERS, gc="serial").stdout)
    assert len(result.pauses) > 50


@pytest.mark.long
@all_four
def test_a_timer_collects_while_the_only_thread_sleeps(collector):
    source = """
    public class Main {
        public static void main(String[] args) throws Exception {
            java.lang.ref.WeakReference<Object> weak = new java.lang.ref.WeakReference<>(new Object());
            while (!weak.refersTo(null)) Thread.sleep(1);
        }
    }
    """
    is_zgc = collector.startswith("zgc")
    timer = "-XX:ZCollectionInterval=0.01" if is_zgc else "-XX:ShenandoahGuaranteedGCInterval=10"
    result = run_source(source, gc=collector, vm_options=[timer, "-Xlog:gc,gc+start"])
    assert result.status == 0 and ("(Timer)" if is_zgc else "Time since last GC") in result.stdout


@pytest.mark.long
def test_no_pause_begins_before_the_main_thread_is_set_up():
    source = "public class Main { public static void main(String[] args) { System.gc(); } }"
    result = run_source(source, gc=str(Path(__file__).with_name("slow_start.py")))
    assert (result.status, result.pauses[0].cause) == (0, "Timer")
