"""The two passes that a lab can replace, their views of a method, and what the emitter does with them."""

import functools
import random
import re
from pathlib import Path

import pytest
from jit_support import assemble, classes_of, emit, function, stores_on, with_methods
from programs_support import command, header_of

from minijvm import labs
from minijvm.jit.passes import flow
from minijvm.jit.passes.flow import Allocate, Assign, Copy, Safepoint, Store
from minijvm.jit.passes.liveness import live_locals
from minijvm.jit.passes.redundancy import redundant_barriers
from minijvm.jit.passes.views import FlowBuilder, bytecode_of
from minijvm.jit.settings import Replacements

PROGRAMS = Path(__file__).parents[1] / "programs"
ANSWERS = PROGRAMS.with_name("labs") / "answers"
SOURCE = """\
public class Main {
    static class Node { Object next; }
    static class Busy { Object next; Busy() { System.gc(); } }
    static class Late { static Object value = new Object(); }
    static Node old = new Node();
    static void plain() {
        Node a = new Node();
        a.next = a;
        old = a;
    }
    static void busy() {
        Busy a = new Busy();
        a.next = Late.value;
    }
    static void oldHolder(Node a, Node b) {
        a.next = a = b;
        a.next = b;
    }
    static void fill(Object[] table) {
        for (int i = 0; i < table.length; i++) table[i] = table;
    }
    static void swapped(Node a, Node b) {}
    public static void main(String[] args) {
        plain(); busy(); oldHolder(old, new Node()); fill(new Object[2]); swapped(old, new Node());
    }
}
"""
SWAPPED = """aload 0; aload 1; goto join; join:; swap; goto again; again:
putfield Main$Node next Ljava/lang/Object;
return"""


@functools.cache
def classes():
    return with_methods(classes_of(SOURCE), assemble("swapped", "(LMain$Node;LMain$Node;)V", SWAPPED))


@functools.cache
def world():
    return emit(classes()).world


def statements_of(name, has_polls=False):
    (body,) = (body for body in world().bodies.values() if body.method.full_name == f"Main.{name}")
    return [
        str(each)
        for block in FlowBuilder(world(), body, has_polls).build().blocks
        for each in block.statements
    ]


def test_liveness_agrees_with_the_compilers_own_on_the_library():
    compared = 0
    for body in world().bodies.values():
        live, code = live_locals(bytecode_of(body)), body.code.instructions
        numbers = {each.operand for each in code if re.fullmatch("[ilfd]load", each.op)}
        numbers |= {each.operand[0] for each in code if each.op == "iinc"}
        for index in (index for block in body.graph.blocks for index in range(block.start, block.end)):
            own = {slot for slot in range(body.code.max_locals) if (body.graph.live[index] >> slot) & 1}
            if code[index].op != "astore":  # There the compiler's own also keeps what a handler reads.
                assert own - numbers <= live[index] <= own, (body.method, index)
                compared += len(live[index])
    assert compared > 1000


def test_each_flow_graph_keeps_the_promises_of_the_handout():
    for body in world().bodies.values():
        entry, *others = blocks = FlowBuilder(world(), body, has_polls=False).build().blocks
        assert not entry.statements and not entry.predecessors
        assert all(min(block.predecessors) < block.number for block in others)
        edges = {(block.number, target) for block in blocks for target in block.successors}
        assert edges == {(source, block.number) for block in blocks for source in block.predecessors}
        copies = [each for block in blocks for each in block.statements if isinstance(each, Copy)]
        assert all(each.variable != each.source for each in copies)


def test_only_a_constructor_that_can_pause_is_a_safepoint():
    assert statements_of("plain")[:2] == ["a = new", "store a, Main$Node.next"]
    assert statements_of("busy") == [
        "$1 = new",
        "safepoint: a call of <init>",
        "a = $1",
        "safepoint: Main$Late may be initialised",
        "store a, Main$Busy.next",
    ]


def test_a_holder_on_the_stack_keeps_its_object_when_its_variable_is_written():
    assert statements_of("oldHolder") == [
        "$1 = a",
        "a = b",
        "store $1, Main$Node.next",
        "store a, Main$Node.next",
    ]


def test_values_on_the_stack_keep_their_objects_across_blocks():
    *copies, store = statements_of("swapped")
    objects = {"local#0": "first", "local#1": "second"}
    for variable, source in (each.split(" = ") for each in copies):
        objects[variable] = objects[source]
    assert objects[store.split()[1].rstrip(",")] == "second"


def test_a_loop_holds_a_safepoint_only_in_a_program_that_polls():
    assert statements_of("fill") == ["store table[?]"]
    assert statements_of("fill", has_polls=True)[-1] == "safepoint: a loop polls"


def random_method(rng):
    def statement():
        one, other = rng.sample("abc", 2)
        kinds = [Allocate(0, one), Copy(0, one, other), Assign(0, one), Safepoint(0, "")]
        return rng.choices([*kinds, Store(0, one, rng.choice(["f", "f", "g", None]))], [3, 4, 1, 1, 9])[0]

    count = rng.randint(2, 7)
    edges = {(rng.randrange(1, number) if number > 1 else 0, number) for number in range(1, count)}
    edges |= {(rng.randrange(1, count), rng.randrange(1, count)) for _ in range(rng.randint(0, 4))}
    blocks = [
        flow.Block(
            number,
            tuple(statement() for _ in range(rng.randint(0, 5) if number else 0)),
            tuple(source for source, target in edges if target == number),
            tuple(target for source, target in edges if source == number),
        )
        for number in range(count)
    ]
    return flow.Method("random", tuple(blocks))


def stores_that_need_a_mark(method, rng):
    """Run the method on a model of the heap, where an object is the set of its fields that need no mark."""
    needed = set()
    for _ in range(30):
        block, objects = method.blocks[0], {name: set() for name in "abc"}
        for _ in range(20):
            for each in block.statements:
                if isinstance(each, Allocate | Safepoint):
                    for fields in objects.values():
                        fields.clear()
                if isinstance(each, Allocate | Assign):
                    objects[each.variable] = {"f", "g", None} if isinstance(each, Allocate) else set()
                elif isinstance(each, Copy):
                    objects[each.variable] = objects[each.source]
                elif isinstance(each, Store) and each.field not in objects[each.holder]:
                    needed.add(each)
                    objects[each.holder] |= {each.field} - {None}
            if not block.successors:
                break
            block = method.blocks[rng.choice(block.successors)]
    return needed


def test_no_run_of_a_random_method_needs_a_mark_that_the_pass_removes():
    rng, removed = random.Random(11), 0
    for _ in range(300):
        method = random_method(rng)
        redundant = redundant_barriers(method)
        assert not redundant & stores_that_need_a_mark(method, rng), str(method)
        removed += len(redundant)
    assert removed > 200


def test_the_pass_alone_decides_which_barriers_are_left():
    def on_line_20(method):
        statements = (each for block in method.blocks for each in block.statements)
        return {each for each in statements if isinstance(each, Store) and each.line == 20}

    unit = emit(classes(), in_program=Replacements({redundant_barriers: on_line_20}))
    assert {store.no_post_write for store in stores_on(unit, 8)} == {None}  # Although its holder is fresh.
    assert {store.no_post_write for store in stores_on(unit, 20)} == {"a lab's pass has removed it"}


@pytest.mark.parametrize("named", [set(), {0}])
def test_a_safepoint_lists_just_the_locals_that_the_analysis_names(named):
    def analysis(method):
        return [named if method.name == "Main.busy" else set() for _ in method.instructions]

    ir = function(emit(classes(), in_program=Replacements({live_locals: analysis})), "busy")
    initialising = next(line for line in ir.splitlines() if "statepoint" in line and ".ensure(" in line)
    assert initialising.count('"deopt"(ptr') == len(named)


BOTH_PASSES = """\
format = 1
title = "Both passes"

[functions]
live_locals = "minijvm.jit.passes.liveness:live_locals"
redundant_barriers = "minijvm.jit.passes.redundancy:redundant_barriers"

[[safety]]
name = "program"
program = "{program}"
args = []
vm_options = ["-Xmx{heap}"]
"""


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        "core/HandlerRoots",
        "core/PendingStores",
        "core/ConstructorPromotion",
        "core/FinallyAndJumps",
        "core/WanderingReferences",
        "jit/FramesAndRoots",
        "jit/Escapes",
        "jit/Strips",
        "threads/ParkedRoots",
        "threads/MovingMonitors",
    ],
)
def test_a_program_runs_as_usual_with_both_passes(name, tmp_path):
    program = PROGRAMS / f"{name}.mj"
    header = header_of(program)
    heap, status = header.get("heap", "32m"), int(header.get("exit", 0))
    (tmp_path / "lab.toml").write_text(BOTH_PASSES.format(program=program, heap=heap))
    (tmp_path / "handout.md").touch()
    answers = (ANSWERS / f"{lab}.py" for lab in ("root-maps", "barrier-pass"))
    (tmp_path / "answer.py").write_text("\n".join(answer.read_text() for answer in answers))
    result = command("lab", "run", tmp_path, "program", "--labs", tmp_path, "--lab", "99")
    assert result.returncode == status, result.stderr
    assert result.stdout == program.with_suffix(".out").read_text()


@pytest.mark.long
@pytest.mark.parametrize(
    ("lab", "right", "wrong", "words"),
    [
        ("root-maps", 'op == "aload"', 'op.endswith("aload")', "gave the local None"),
        ("barrier-pass", "found.add(it)", "found.add(it.line)", "not one of the stores"),
        ("barrier-pass", "    return redundant", "    pass", "returned None"),
    ],
)
def test_a_result_of_the_wrong_form_is_refused_at_the_answers_line(lab, right, wrong, words, tmp_path):
    answer = (ANSWERS / f"{lab}.py").read_text().replace(right, wrong)
    (tmp_path / "answer.py").write_text(answer)
    refusal = labs.Grader(labs.find_lab(lab)).check(tmp_path).refusal
    assert re.match(r"answer.py:\d+: error: ", refusal) and words in refusal
