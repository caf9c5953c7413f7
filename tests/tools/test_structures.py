"""`inspect` shows plain loops, labels and named registers, root maps, and the layout of objects."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jit_support import emit, optimised
from programs_support import command, line_of, run_file

import minijvm
from minijvm.tools.inspection.roots import UNKNOWN
from minijvm.tools.options.resolving import Options, resolve

SOURCE = """\
public class Main {
    static abstract class Shape { byte tag; abstract int area(); int unused() { return 0; } }
    static class Box extends Shape { long width; Object owner; short height; int area() { return 2; } }
    static class Dot extends Shape { int area() { return 1; } }

    static void fill(Object[] table, Object value) {
        for (int i = 0; i < table.length; i++) table[i] = value;
    }

    static int sum(int[] numbers) {
        int sum = 0;
        for (int i = 0; i < numbers.length; i++) sum += numbers[i];
        return sum;
    }

    static int three(Box first, Box second, Box third) {
        Box alias = second, gone = first;
        String text = "text";
        Box young = new Box();
        young.owner = text;
        third.owner = young;
        return alias.height + second.tag - first.height;
    }

    public static void main(String[] args) {
        Object[] table = new Object[100 + args.length];
        Shape[] shapes = {new Box(), new Dot()};
        int total = 0;
        for (int k = 0; k < 1000; k++) {
            fill(table, shapes);
            total += shapes[k & 1].area() + sum(new int[k]) + three(new Box(), new Box(), new Box());
        }
        System.out.println(total);
    }
}
"""
PLAIN = {"gc": "serial", "vm_options": ["-Xmx32m"], "plain": True, "target": "x86_64"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("structures") / "Main.mj"
    path.write_text(SOURCE)
    return path


def assembly(program, method):
    (listing,) = minijvm.listing(program, "asm", method=method, **PLAIN)
    return "\n".join(listing.lines)


def test_a_plain_loop_has_one_store_and_one_mark(program):
    (store,) = minijvm.inspect(program, method="fill", **PLAIN).stores
    (copy,) = store.copies
    assert (copy.function, copy.duplicates) == ("Main.fill", 1)
    barrier = "; ".join(each.text for each in copy.instructions if each.part == "post")
    assert re.fullmatch(r"s[ah]r (\w+), 9; mov byte \[\1 \+ card_table\], 0", barrier)
    assert not re.search(r"[xyz]mm", assembly(program, "sum"))


def test_every_jump_goes_to_a_label(program):
    text = assembly(program, "Main.main")
    targets = set(re.findall(r"  j[a-z]+ (\S+)", text))
    assert len(targets) > 3 and targets == set(re.findall(r"(?m)^(L\d+):$", text))


@pytest.mark.parametrize(
    ("flags", "has_vectors", "has_one_load"),
    [
        ([], True, False),
        (["-XX:-UseSuperWord"], False, None),  # LLVM unrolls such a loop only for some processors.
        (["-XX:-UseSuperWord", "-XX:LoopUnrollLimit=5"], False, True),
    ],
)
def test_each_flag_shapes_a_loop(flags, has_vectors, has_one_load):
    chosen = resolve(Options(vm_options=flags)).settings
    unit = emit(SOURCE, inlines=False, vectorises=chosen.vectorises, unroll_limit=chosen.unroll_limit)
    text = optimised(unit, "sum")
    assert bool(re.search(r"<\d+ x i32>", text)) == has_vectors
    assert has_one_load in (None, text.count("= load ") == 2)  # The length, and one element.


def test_a_bad_limit():
    with pytest.raises(minijvm.UsageError, match="must be from 0 to 65535"):
        resolve(Options(vm_options=["-XX:LoopUnrollLimit=1m"]))


@pytest.mark.long
def test_the_flags_work_in_a_run_and_are_part_of_the_caches_key(program):
    def inlined(*flags):
        found = minijvm.inspect(program, gc="serial", vm_options=["-Xmx32m", *flags], method="fill")
        return [bool(copy.inlined_at) for copy in found.stores[0].copies]

    assert (inlined(), inlined("-XX:-Inline")) == ([True], [False])
    flags = ["-XX:-Inline", "-XX:-UseSuperWord", "-XX:LoopUnrollLimit=0"]
    result = run_file(program, gc="serial", vm_options=flags, verify=False, stress=100)
    assert (result.stdout, result.stderr) == ("1500\n", "")


def test_each_root_is_in_the_slot_that_the_code_writes_it_to(program):
    (allocation,) = (
        each for each in minijvm.roots(program, method="three", **PLAIN) if each.kind == "allocation"
    )
    assert (allocation.line, allocation.source) == (line_of(SOURCE, "young = new"), "Box young = new Box();")
    assert allocation.not_roots == {"gone": "dead", "text": "a constant outside the heap"}
    text = assembly(program, "three")
    assert re.search(rf"call Allocation\.instance.*\n{allocation.return_address:x} ", text)
    spilled = dict(re.findall(r"mov qword (\[r[bs]p[^]]*\]), (r1[234])\b", text))
    assert {spilled[root.slot]: root.variables for root in allocation.roots} == {
        "r12": ["first"],  # These three registers bring the first arguments.
        "r13": ["second", "alias"],
        "r14": ["third"],
    }


def test_a_method_that_runs_once_keeps_its_dead_locals(program):
    last = [
        each for each in minijvm.roots(program, method="main", **PLAIN) if each.calls == "PrintStream.println"
    ]
    assert [(root.variables, root.is_kept) for root in last[0].roots if root.variables] == [
        ([name], True) for name in ("args", "table", "shapes")
    ]
    (listing,) = minijvm.listing(program, "roots", method="main", **PLAIN)
    assert any(re.search(r"\[r[bs]p.*\] +kept: table", line) for line in listing.lines)


@pytest.mark.long
@pytest.mark.parametrize("gc", ["serial", "zgc"])
def test_every_root_of_the_program_and_the_library_has_a_name(program, gc):
    found = minijvm.roots(program, gc=gc, vm_options=["-Xmx32m"], library=True)
    names = [name for each in found for root in each.roots for name in root.variables]
    assert len(names) > 100 and UNKNOWN not in names
    assert "third in Main.three" in names
    assert ("poll" in {each.kind for each in found}) == (gc == "zgc")


def test_the_layout_follows_the_collectors_slots(program):
    def box(**options):
        (found,) = minijvm.layout(program, method="Box", **options)
        return found.size, found.reference_map, [(each.offset, each.name) for each in found.pieces[2:]]

    start = [(8, "Shape.tag"), (9, ""), (10, "height")]
    assert box(gc="serial") == (24, 0b1000, [*start, (12, "owner"), (16, "width")])
    assert box(gc="zgc") == (32, 0b100, [*start, (12, ""), (16, "owner"), (24, "width")])


def test_dispatch_tables_and_arrays(program):
    text = command(
        "inspect", program, "--stage", "layout", "--plain", "--json", "-XX:-UseCompressedOops"
    ).stdout
    layouts = {each["name"]: each for each in json.loads(text)["layouts"]}
    assert [list(row.values())[:3] for row in layouts["Main$Dot"]["dispatch"] if not row["in_library"]] == [
        ["int area()", "Main$Dot", ["table"]],
        ["int unused()", "Main$Shape", []],
    ]
    assert [layouts[name]["size"] for name in ("int[]", "Main$Shape[]")] == [12, 16]


BYTES = {"byte": 1, "char": 2, "int": 4, "long": 8, "Object": 4}


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(list(BYTES)), max_size=5), min_size=2, max_size=2))
def test_the_pieces_fill_the_object(tmp_path_factory, types):
    upper, lower = ("".join(f"{each} f{n};" for n, each in enumerate(own)) for own in types)
    path = tmp_path_factory.mktemp("layout") / "Lower.mj"  # It has no main method.
    path.write_text(f"class Upper {{ {upper} }} class Lower extends Upper {{ {lower} }}")
    (found,) = minijvm.layout(path, gc="serial", method="Lower")
    assert [each.offset for each in found.pieces] + [found.size] == [0] + [
        each.offset + each.size for each in found.pieces
    ]
    fields = [each for each in found.pieces if each.kind == "field"]
    assert sorted(each.size for each in fields) == sorted(BYTES[each] for own in types for each in own)
    assert found.reference_map == sum(
        1 << each.offset // 4 for each in fields if each.type.endswith("Object")
    )
