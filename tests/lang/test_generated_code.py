"""Each NAME.out in `programs/` is what javac's classes print on HotSpot."""

import pytest
from lang.support import HERE, LIBRARY, in_method, require_java, run_on_hotspot, verified_classes
from programs_support import run_file

from minijvm.classfile import model
from minijvm.lang.compiler import compile_sources

each_program = pytest.mark.parametrize(
    "program", sorted((HERE / "programs").glob("*.mj")), ids=lambda path: path.stem
)


@each_program
def test_prints_the_same_on_hotspot(program, tmp_path):
    require_java()
    output = run_on_hotspot(compile_sources([program], LIBRARY), program.stem, tmp_path)
    assert output == program.with_suffix(".out").read_text("utf-8")


@each_program
def test_prints_the_same_on_minijvm(program):
    result = run_file(program)
    assert (result.stderr, result.stdout) == ("", program.with_suffix(".out").read_text("utf-8"))


def method(cls, name):
    (found,) = (each for each in cls.methods if each.name == name)
    return found


def operations(statements):
    return [
        each.op for each in method(verified_classes(in_method(statements))["T"], "test").code.instructions
    ]


def test_lines_and_variables_are_recorded():
    source = "class T {\n long f(int a) {\n  { int b = a; b++; }\n  long c = a\n   / 2;\n  return c;\n }\n}"
    cls = verified_classes(source)["T"]
    code = method(cls, "f").code
    assert cls.source_file == "T.java"
    assert [each.line for each in code.instructions if each.op in ("istore", "idiv", "lreturn")] == [3, 5, 6]
    assert {each.name: each.slot for each in code.variables} == {"this": 0, "a": 1, "b": 2, "c": 2}


def test_nested_classes_are_named_and_linked_as_by_javac():
    classes = verified_classes(
        "class T { class A { Object o = new Object() {}; } void f(int n) { class L { int m = n; } } }"
    )
    assert set(classes["T"].nest_members) == {"T$A", "T$A$1", "T$1L"}
    assert classes["T$A$1"].nest_host == "T"
    assert [each.name for each in classes["T$A$1"].inner_classes] == ["T$A", "T$A$1"]
    assert [each.name for each in classes["T$A$1"].fields] == ["this$1"]
    assert [each.name for each in classes["T$1L"].fields] == ["m", "this$0", "val$n"]
    assert classes["T$1L"].enclosing_method[:3] == ("T", "f", "(I)V")


def test_a_lambda_holds_this_only_if_it_needs_it():
    cls = verified_classes(
        "class T { int n; void f(int k) { Runnable a = () -> f(n), b = () -> new T().f(k); } }"
    )["T"]
    assert not method(cls, "lambda$f$0").access & model.STATIC
    assert method(cls, "lambda$f$1").access & model.STATIC


def test_a_static_constant_needs_no_initializer():
    cls = verified_classes('class T { static final String S = "a" + (1 << 4) + 0.5f; }')["T"]
    assert cls.fields[0].constant == ("string", "a160.5")
    assert [each.name for each in cls.methods] == ["<init>"]


def test_an_erased_value_is_cast_only_where_its_use_needs_it():
    assert "checkcast" not in operations("object = list.get(0);")
    assert "checkcast" in operations("text = list.get(0);")


def test_code_behind_a_false_constant_is_left_out():
    assert "getstatic" not in operations("if (1 > 2) System.out.println();")
