"""Which stores get which barrier."""

import functools
import re

import pytest
from jit_support import emit, function, stores_in, stores_on

from minijvm.jit import elision
from minijvm.jit.emit import accounts
from minijvm.jit.emit.heap import stores
from minijvm.jit.emit.heap.barrier_sites import DROPPED
from minijvm.jit.settings import DroppedBarrier, SettingsError
from minijvm.runtime.program import NO_SUCH_BARRIER

SOURCE = """
public class Main {
    static class Node { Node next; Object item; }
    static Node root = new Node();

    static void field(Node node, Node next) {
        node.next = next; // field
    }

    static void uncalled(Node node) {
        node.next = node; // uncalled
    }

    public static void main(String[] args) {
        Object[] array = new Object[args.length + 1];
        array[0] = root; // fresh array
        Node first = new Node();
        first.next = root; // fresh node
        Node second = new Node();
        first.item = second; // after an allocation
        System.gc();
        second.item = first; // after a call
        second.next = null; // null
        root = second; // static
        Node third = new Node();
        if (args.length > 1) System.gc();
        third.item = first; // after a call on one path
        Node fourth = new Node();
        for (int i = 0; i < args.length; i++) {
            fourth.item = first; // before a call in a loop
            System.gc();
        }
        array[0] = first; // element
        System.arraycopy(array, 0, array, 0, 1); // copy
        for (Node node = root; node != null; node = node.next) field(node, first);
    }
}
"""

unit_for = functools.cache(lambda gc, **settings: emit(SOURCE, gc, **settings))


KEPT = None  # In the place of a reason why the barrier is left out.


def barriers(gc, comment, **settings):
    """Give what becomes of the two barriers of the store with this comment. All its copies must agree."""
    found = stores_on(unit_for(gc, **settings), _line(comment))
    ((pre, post),) = {(store.no_pre_write, store.no_post_write) for store in found}
    return {"pre": pre, "post": post}


def _line(comment):
    return next(number for number, line in enumerate(SOURCE.split("\n"), 1) if line.endswith(f"// {comment}"))


@pytest.mark.parametrize(
    "comment",
    [
        "field",
        "element",
        "after an allocation",
        "after a call",
        "after a call on one path",
        "before a call in a loop",
    ],
)
def test_a_holder_that_may_have_been_promoted_gets_every_barrier(comment):
    assert barriers("g1", comment) == {"pre": KEPT, "post": KEPT}
    assert barriers("serial", comment) == {"pre": NO_SUCH_BARRIER, "post": KEPT}


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("fresh array", elision.FRESH),
        ("fresh node", elision.FRESH),
        ("static", stores.STATIC),
        ("uncalled", accounts.NEVER_CALLED),
    ],
)
def test_a_store_without_barriers_says_why(comment, reason):
    assert barriers("g1", comment) == {"pre": reason, "post": reason}


def test_a_constant_null_is_marked_by_serial_and_logged_by_satb():
    assert barriers("serial", "null") == {"pre": NO_SUCH_BARRIER, "post": KEPT}
    assert barriers("g1", "null") == {"pre": KEPT, "post": elision.CONSTANT_NULL}


def test_initial_card_marks_can_be_asked_for():
    assert barriers("g1", "fresh node", reduce_initial_card_marks=False) == {
        "pre": elision.FRESH,
        "post": KEPT,
    }


def call_of(name):
    """Give a pattern for the line of IR that calls this function."""
    return rf'  call .*{re.escape(name)}"\(.*\n'


def test_the_order_is_pre_write_then_store_then_post_write():
    main = function(unit_for("g1"), "main")
    no_calls = r"(?:  (?!call).*\n)*?"
    assert re.search(
        call_of("satb.pre_write") + no_calls + r"  store i32 .*\n" + call_of("card_queue.post_write"), main
    )
    assert re.search(
        call_of("pre_write_range") + no_calls + call_of("copy_slots") + call_of("post_write_range"), main
    )


def test_dropping_a_line_reaches_each_library_method_that_it_may_call():
    source = """import java.util.*;
    public class Main { public static void main(String[] args) {
        List<Object> list = args.length > 0 ? new ArrayList<>() : new LinkedList<>(); list.add("first");
        list.set(0, args);
    } }"""
    unit = emit(source, dropped=(DroppedBarrier("post", line=4),))
    dropped = {at.class_name for s, at in stores_in(unit) if s.no_post_write == DROPPED}
    assert {"java/util/ArrayList", "java/util/LinkedList"} <= dropped


def test_both_write_barriers_can_be_dropped_from_a_line_that_has_only_one():
    def dropping(comment, *barriers):
        return unit_for("g1", dropped=tuple(DroppedBarrier(each, _line(comment)) for each in barriers))

    (store,) = stores_on(dropping("null", "pre", "post"), _line("null"))
    assert (store.no_pre_write, store.no_post_write) == (DROPPED, elision.CONSTANT_NULL)
    with pytest.raises(SettingsError, match="no post-write barrier to drop: the value is a constant null"):
        dropping("null", "post")
    with pytest.raises(SettingsError, match="no pre-write barrier to drop: the holder is freshly allocated"):
        dropping("fresh node", "pre", "post")


def test_a_barrier_inside_clone_is_refused_with_the_reason():
    source = """public class Main implements Cloneable { Object held = "";
        public static void main(String[] args) throws Exception {
            new Main().clone();
        } }"""
    with pytest.raises(
        SettingsError, match="line 3 cannot be dropped: this collector runs it inside `clone`"
    ):
        emit(source, "ref-count", dropped=(DroppedBarrier("pre", line=3),))


def test_a_literal_is_no_store_even_in_a_program_that_interns():
    source = """public class Main { public static void main(String[] args) {
        System.out.println("text" == args[0].intern());
    } }"""
    unit = emit(source)
    assert "StringTable.intern" in function(unit, "main")
    assert stores_on(unit, line=2) == []
