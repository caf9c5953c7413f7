import sys

import pytest
from lang.support import errors_in, in_method, messages_for

from minijvm.lang.diagnostics import MAX_ERRORS, MAX_SOURCE_BYTES

LONG = {
    "concatenation": "text = " + " + ".join(["text", "number", '"a"', "1.5"] * 1250) + ";",
    "else if": " else ".join(f"if (number == {n}) text = null;" for n in range(1000)),
    "conditionals": "object = " + "".join(f"number == {n} ? object : " for n in range(1000)) + "text;",
    "calls": "new StringBuilder()" + ".append(number)" * 2000 + ";",
    "generic arguments": "List<List<Integer>> a = List.of(" + ", ".join(["List.of(1)"] * 300) + ");",
    "nested generic calls": "object = " + "Objects.requireNonNull(" * 60 + "1" + ")" * 60 + ";",
    "nested overloaded lambdas": "f(() -> " * 60 + "1" + ")" * 60 + ";",
    "nested loops": "".join(f"int v{n}; while (flag) {{ v{n} = 1;" for n in range(60)) + "}" * 60,
}
OVERLOADS = "static <X> X f(Supplier<X> s) { return null; } static int f(IntSupplier s) { return 0; }"

EXPANSIVE = "interface N<Z> {} class C<X> implements N<N<? super C<C<X>>>> { N<? super C<X>> n = this; }"

TOO_LONG = {
    "brackets are nested deeper than the limit of 200": in_method(
        "number = " + "(" * 300 + "1" + ")" * 300 + ";"
    ),
    "the statement is longer than the limit of 50,000 tokens": in_method(
        "number = 1" + " + 1" * 30_000 + ";"
    ),
    "this code is nested or chained too deeply": in_method("if (flag) return; else " * 6000 + ";"),
    "the file is larger than the limit of 4 MB": " " * (MAX_SOURCE_BYTES + 1),
    "code too large: 70,": in_method("long[] a = {" + "1000, " * 8770 + "};"),
    "code too large: the limit": in_method("try { number++; } finally {" * 40 + "}" * 40),
    "string too long": in_method('text = "' + "a" * 70_000 + '";'),
    "too many parameter slots": "class T { void f(" + ", ".join(f"long a{n}" for n in range(128)) + ") {} }",
    "A250 has more supertypes than the limit of 250": "class A0 {}"
    + "".join(f"class A{n + 1} extends A{n} {{}}" for n in range(300)),
    "a type or a constant here is too deeply defined": EXPANSIVE,
}


@pytest.mark.parametrize("name", LONG)
def test_long_code_compiles(name):
    limit = sys.getrecursionlimit()
    assert messages_for(in_method(LONG[name], OVERLOADS)) == []
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize("message", TOO_LONG)
def test_code_past_a_limit_is_refused(message):
    (found,) = messages_for(TOO_LONG[message])
    assert found.startswith(message)


@pytest.mark.parametrize("statement", ["missing++;\n", "number++\n"])
def test_the_compiler_stops_after_many_errors(statement):
    assert len(errors_in(in_method((statement + "assert flag;\n") * 500))) == MAX_ERRORS
