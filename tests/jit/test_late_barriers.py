"""Which load barriers LLVM may merge or move, and what it must leave alone."""

import functools
import re

import pytest
from jit_support import definition, emit, function, optimised, stores_in, stores_on, with_plan

from minijvm.gc.barriers import satb
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, store_slot
from minijvm.gc.textbook import baker
from minijvm.jit import elision
from minijvm.jit.image import backend
from minijvm.lowlevel import Address, noinline

SOURCE = """
import java.lang.ref.WeakReference;

public class Main implements Cloneable {
    static class Node { Node next, other; volatile Node shared; int x, y; int[] data = new int[9]; }
    static Object sink;

    static int twice(Node n) { return n.next.x + n.next.y + 1; }
    static int aroundAnotherField(Node n, Node m) { int x = n.next.x; m.other = n; return x + n.next.y; }
    static int justStored(Node n, Node m) { n.next = m; return n.next.x * 3 + 1; }
    static int aroundAStore(Node n, Node m) { int x = n.next.x; m.next = n; return x + n.next.y; }
    static int aroundACall(Node n) { int x = n.next.x; System.gc(); return x + n.next.y; }
    static int aroundAPoll(Node n) { int x = n.next.x; while (x > 1) x /= n.y; return x + n.next.y; }
    static int volatileTwice(Node n) { return n.shared.x + n.shared.y + 1; }
    static boolean referentTwice(WeakReference<Node> weak) { return weak.get() == weak.get(); }
    static void scale(Node n) { for (int i = 0; i < n.data.length; i++) n.data[i] *= 3; }
    static void link(Node n) { for (Node m = n; m != null; m = m.next) m.other = n; }

    static void fresh(Node n) {
        Node made = new Node();
        Object[] pair = new Object[2];
        pair[0] = made; // fresh
        pair[1] = null; // fresh null
        sink = pair;
    }

    static void copy(Object[] from) {
        Object[] to = new Object[from.length];
        System.arraycopy(from, 0, to, 0, from.length);
        sink = to;
    }

    public static void main(String[] args) throws Exception {
        Node n = new Node();
        n.next = n.shared = new Node();
        System.out.println(twice(n) + aroundAnotherField(n, n) + justStored(n, n) + aroundAStore(n, n));
        System.out.println(aroundACall(n) + aroundAPoll(n) + volatileTwice(n));
        sink = new Object[] {new Main().clone(), new Object[args.length].clone()};
        WeakReference<Node> weak = new WeakReference<>(n);
        scale(n); link(n); fresh(n); copy(new Object[args.length]);
        for (int i = 0; i < args.length; i++) if (referentTwice(weak)) sink = n;
    }
}
"""


@noinline
def colour(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    store_slot(slot, target)


@noinline
def pre_write(mutator: Mutator, slot: Address) -> None:
    satb.pre_write(mutator, slot)


PLANS = {
    "plain stores": baker.PLAN._replace(pre_write=pre_write),
    "own stores": baker.PLAN._replace(pre_write=pre_write, store=colour),
}
each_plan = pytest.mark.parametrize("plan", PLANS)


@functools.cache
def unit(plan, may_merge_loads=True):
    promises = {"may_merge_loads": may_merge_loads, "may_skip_barriers_of_fresh_holder": True}
    return emit(SOURCE, with_plan(plan, PLANS[plan], starts_own_pauses=True, **promises), with_library=True)


def barriers_in(code):
    return len(re.findall(r"call .*load_slow", code))


@each_plan
@pytest.mark.parametrize(
    ("method", "barriers"),
    [
        ("twice", 1),
        ("aroundAnotherField", 1),
        ("justStored", 0),
        ("aroundAStore", 2),
        ("aroundACall", 2),
        ("aroundAPoll", 2),
        ("volatileTwice", 2),
    ],
)
def test_loads_share_a_barrier_only_if_nothing_between_them_can_change_the_slot(plan, method, barriers):
    assert barriers_in(optimised(unit(plan), method)) == barriers


def test_each_load_of_a_referent_keeps_its_barrier():
    assert barriers_in(optimised(unit("plain stores"), "main").partition("Main.copy")[2]) == 2


def test_no_load_is_merged_unless_the_collector_allows_it():
    assert barriers_in(optimised(unit("plain stores", may_merge_loads=False), "twice")) == 2


@each_plan
def test_a_barrier_leaves_its_loop_and_the_loop_vectorises(plan):
    code = optimised(unit(plan), "scale")
    (loop,) = (block for block in code.split("\n\n") if re.match(r"vector\.body:", block))
    assert re.search(r"store <\d+ x i32>", loop)
    assert barriers_in(loop) == 0 < barriers_in(code)


@each_plan
def test_no_safepoint_lies_between_a_pre_write_barrier_and_its_store(plan):
    after_barriers = re.findall(r"(?s)call [^\n]*\.pre_write\((.*?)\n\n", optimised(unit(plan), "link"))
    assert after_barriers
    for code in after_barriers:
        assert re.search(r"store atomic|\.colour", code.partition("statepoint")[0])


def test_a_barrier_is_one_piece_while_llvm_optimises():
    """So LLVM can neither merge two tests of the marking flag, nor move one across a safepoint."""
    part = next(part for part in unit("plain stores").parts if '"java:Main.link' in part.text())
    early = definition(str(backend.optimise(part.text(), layout=part.expansion.layout)), "Main.link")
    assert '@"late ' in early
    assert "pre_write" not in early and "baker" not in early


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.split("\n"), 1) if line.endswith(f"// {comment}"))


def test_a_fresh_holder_needs_no_pre_write_but_each_store_is_still_coloured():
    own = unit("own stores")
    for comment in ("fresh", "fresh null"):
        assert {store.no_pre_write for store in stores_on(own, line_of(comment))} == {elision.FRESH}
    assert len(re.findall(r"call .*\.colour\(", optimised(own, "fresh"))) == 3  # One is the constructor's.
    assert re.search(r"\.colour\(.*, ptr null\)", optimised(own, "fresh"))


def test_a_copy_that_polls_does_not_take_its_target_for_fresh():
    own = unit("own stores")
    copies = [s for s, _ in stores_in(own) if s.kind == "bulk" and "Main.copy" in s.function]
    assert copies and all(store.no_pre_write is None for store in copies)
    assert "poll_slow" in function(own, "copy")


@pytest.mark.parametrize("method", ["shallowCopy", "cloneArray"])
def test_a_clone_loads_and_stores_each_reference_through_the_plan(method):
    """Its bytes alone would hold stale references, and its target may have been promoted already."""
    own = unit("own stores")
    copies = [s for s, _ in stores_in(own) if s.kind == "bulk" and f"Allocation.{method}" in s.function]
    assert copies and all((store.no_pre_write, store.no_store) == (None, None) for store in copies)
