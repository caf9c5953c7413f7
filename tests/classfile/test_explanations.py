"""The usual mistakes of a student's code generator: each is listed, shown in its place, and gets a hint."""

import json

import pytest
from classfile.samples import finder
from classfile.test_other_compilers import Assembler
from hypothesis import given, settings
from hypothesis import strategies as st
from jit_support import assemble
from programs_support import command

import minijvm
from minijvm.classfile.explanation import explain, list_faulty_method
from minijvm.classfile.model import PUBLIC, STATIC, ClassFile, ClassFileError
from minijvm.classfile.opcodes import MNEMONICS
from minijvm.classfile.reader import read_class
from minijvm.classfile.verifier import verify_class, verify_code

NEW = "new java/lang/Object; invokespecial java/lang/Object <init> ()V"
MAIN = "main", "([Ljava/lang/String;)V", PUBLIC | STATIC


def explanation(cls):
    with pytest.raises(ClassFileError) as error:
        verify_class(cls, lambda name: cls if name == cls.name else finder({})(name))
    return [" ".join(line.split()) for line in explain(error.value)]


def explanation_of(code, descriptor="(ILjava/lang/Object;)V", **options):
    return explanation(
        ClassFile(PUBLIC, "Main", "java/lang/Object", methods=[assemble("f", descriptor, code, **options)])
    )


def test_the_instructions_and_the_types():
    assert explanation_of("aload 1; iload 0; ldc text; iadd; pop2; return; nop") == [
        "offset instruction stack before it",
        "0: aload_1 []",
        "1: iload_0 [Object]",
        '2: ldc "text" [Object, int]',
        "--> 3: iadd [Object, int, String]",
        "4: pop2",
        "5: return",
        "expected on top of the stack: [int, int]",
        "found on the stack: [Object, int, String]",
        "locals: [0: int, 1: Object]",
    ]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"{NEW}; astore 1; return", "`new` needs a dup after it"),
        ("new Main; putstatic Main x LMain;\nreturn", "found on the stack: [uninitialised Main]"),
        ("new Main; putstatic Main x LMain;\nreturn", "call the object's constructor"),
        ("iload 0; putfield Main x I; return", "putfield needs its object on the stack too"),
        ("iload 0; aconst_null; putfield Main x I; return", "the operands are in the wrong order"),
        ("iload 0; i2l; iload 0; ladd; return", "use i2l"),
        ("aload 1; invokevirtual java/lang/String length ()I; return", "a checkcast must say so"),
        ("iload 0; invokestatic Main g (Ljava/lang/Object;)V; return", "a number is no object"),
        ("iload 0; ireturn", "the method's descriptor calls for return"),
        ("iload 1; return", "local 1 is read with aload"),
        ("iload 0; i2l; lstore 2; iload 3; return", "the next one after 2 is 4"),
        ("iload 0; ifeq end; iload 0; istore 2; end:; iload 2; return", "local 2 is not set"),
        ("again:; iload 0; goto again", "expected at offset 0, as another path has it: the stack []"),
        ("again:; iload 0; goto again", "an unused result without a pop"),
        ("iload 0; ifeq no; iload 0; goto end; no:; aload 1; end:; return", "the same types"),
        ("iload 0; i2l; dup; return", "values of 1 slot; a long or a double takes 2"),
        ("iload 0; pop", "every path must end with a return"),
    ],
)
def test_hints(code, expected):
    assert expected in "\n".join(explanation_of(code))


def test_a_parameter_in_the_place_of_this():
    assert "local 0 is `this`" in explanation_of("iload 0; ireturn", "(I)I", access=PUBLIC)[-1]


def test_a_jump_into_an_instruction():
    cls = read_class(Assembler().method("goto 0 4 bipush 7 pop return").to_bytes(), "Main.class")
    assert explanation(cls)[:3] == ["--> 0: goto 4", "3: bipush 7", "5: pop"]


def test_a_name_cannot_steer_the_terminal():
    assert "\x1b" not in "".join(explanation_of("getfield Main a\x1b[2J I; return"))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, len(MNEMONICS)) | st.integers(0, 9), min_size=1, max_size=8), st.booleans())
def test_any_bytes_can_be_listed(code, has_frames):
    data = Assembler(52 if has_frames else 49).method(" ".join(map(str, code))).to_bytes()
    cls = read_class(data, "Main.class")
    try:
        verify_code(cls, cls.methods[0], finder({}))
    except ClassFileError as error:
        for lines in (explain(error), list_faulty_method(cls, cls.methods[0], error)):
            assert sum(line.startswith("-->") for line in lines) == 1 or not explain(error)
        assert f"error: {error}" in lines


@pytest.fixture
def faulty(tmp_path):
    cls = Assembler().method("iconst_1 fconst_1 iadd pop return", *MAIN).method("iconst_2 pop return", "good")
    (tmp_path / "Main.class").write_bytes(cls.method("iconst_3 254 return", "damaged").to_bytes())
    return tmp_path / "Main.class"


def test_a_faulty_class_is_listed_with_each_fault(faulty):
    main, good, damaged = minijvm.listing(faulty, "bytecode")
    assert "expected int, found float" in main.error and "unknown opcode 254" in damaged.error
    assert (good.error, good.lines[1].strip()) == (None, "0: iconst_2")
    assert "--> 2: iadd [int, float] 3: pop 4: return" in " ".join(" ".join(main.lines).split())
    assert "0: iconst_3 --> 1: (cannot be decoded)" in " ".join(" ".join(damaged.lines).split())


def test_the_commands(faulty):
    listed = command("inspect", faulty, "--stage", "bytecode", "--json")
    assert listed.returncode == 0 and "verification fails in Main.main, Main.damaged" in listed.stderr
    assert [bool(each["error"]) for each in json.loads(listed.stdout)["listings"]] == [True, False, True]
    faulty.write_bytes(Assembler().method("iconst_1 fconst_1 iadd pop return", *MAIN).to_bytes())
    with pytest.raises(
        minijvm.Rejected, match=r"(?s)at offset 2 .*--> +2: iadd.*\[int, int\].*\[int, float\]"
    ):
        minijvm.check(faulty)
