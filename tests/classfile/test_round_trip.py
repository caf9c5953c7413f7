"""What is written is what is read."""

import math

import pytest
from classfile.samples import finder, jar_of, program
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jit_support import assemble, library

from minijvm.classfile.classpath import jar_main_class, read_classes
from minijvm.classfile.model import PUBLIC, STATIC, ClassFile, Code, Constant, Instruction, Method, Switch
from minijvm.classfile.reader import read_class
from minijvm.classfile.verifier import verify_class
from minijvm.classfile.writer import write_class

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)
INTS = st.integers(-(2**31), 2**31 - 1)
UTF_16 = st.lists(st.integers(0, 0xFFFF).map(chr), max_size=8).map("".join)
CONSTANTS = st.one_of(
    st.builds(Constant, st.just(kind), values)
    for kind, values in {
        "int": INTS | st.integers(-130, 130),
        "long": st.integers(-(2**63), 2**63 - 1),
        "float": st.floats(width=32),
        "double": st.floats(),
        "string": UTF_16,
    }.items()
)


def written_and_read(instructions, max_locals=1):
    method = Method(
        PUBLIC | STATIC, "f", "(I)V", Code(max_locals, [Instruction(*each) for each in instructions])
    )
    cls = read_class(
        write_class(ClassFile(PUBLIC, "Main", "java/lang/Object", methods=[method]), finder({})), "Main"
    )
    verify_class(cls, finder({}))
    return cls.methods[0].code.instructions


def assert_survives(instructions, max_locals=1):
    found = [(each.op, each.operand) for each in written_and_read(instructions, max_locals)]
    assert repr(found) == repr(instructions)  # Unlike ==, this tells 0.0 from -0.0, and NaN from the rest.


@pytest.mark.parametrize("name", ["Main", "Main$Box", "Main$Shape", "java/util/HashMap", "java/lang/Double"])
def test_a_class_that_is_read_and_written_keeps_its_bytes(name):
    data = program().get(name) or library().class_bytes(name)
    assert write_class(read_class(data, name), finder(program())) == data


@quick
@given(st.lists(CONSTANTS, max_size=6))
@example([Constant(kind, value) for kind in ("float", "double") for value in (0.0, -0.0, 1.0, math.nan)])
@example([Constant("string", "\0\ud800x\ud83d\ude00")])
@example([Constant("int", 100_000 + i) for i in range(300)])  # Past the reach of a one-byte index.
def test_constants(constants):
    assert_survives([*(("ldc", each) for each in constants), ("return", None)])


@quick
@given(st.integers(0, 3), st.sets(INTS | st.integers(-3, 3), max_size=6))
def test_switches_at_each_alignment(padding, keys):
    cases = tuple((key, padding + 3) for key in sorted(keys))
    code = [
        *[("nop", None)] * padding,
        ("iload", 0),
        ("switch", Switch(cases, padding + 2)),
        *[("return", None)] * 2,
    ]
    if not keys:
        code.pop()
    found = written_and_read(code)[padding + 1].operand
    assert (tuple(case for case in found.cases if case[1] != found.default), found.default) == (
        cases,
        padding + 2,
    )


@quick
@given(st.sampled_from([1, 3, 4, 255, 256, 2000]), st.integers(-(2**15), 2**15 - 1))
def test_wide_locals_and_increments(slot, step):
    assert_survives([("iload", 0), ("istore", slot), ("iinc", (slot, step)), ("return", None)], slot + 1)


def test_a_jump_over_more_than_32k_bytes():
    method = assemble("f", "(I)V", "iload 0; ifeq end\n" + "iinc 0 1000\n" * 5600 + "end:; return")
    code = written_and_read(method.code.instructions)
    assert [each.op for each in code[:3]] == ["iload", "ifne", "goto"]
    assert (code[1].operand, code[code[2].operand].op) == (3, "return")


def test_a_jar_and_a_folder_give_the_same_classes(tmp_path):
    entries = {f"{name}.class": data for name, data in program().items()}
    for name, data in entries.items():
        (tmp_path / name).write_bytes(data)
    manifest = b"Manifest-Version: 1.0\r\nMain-Class: some.long.Na\r\n me\r\n\r\nMain-Class: Other\r\n"
    jar = tmp_path / "my program.jar"
    jar.write_bytes(jar_of(entries | {"META-INF/MANIFEST.MF": manifest, "module-info.class": b"?"}))
    assert read_classes([jar]) == read_classes([tmp_path]) == program()
    assert jar_main_class(jar) == "some/long/Name"
