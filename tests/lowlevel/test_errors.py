"""Python outside the subset gets an error with its place, its cause and a next step."""

import importlib.util
import sys
import textwrap

import pytest
from native import translate

from minijvm.lowlevel.source import TranslationError

PRELUDE = """\
from collections.abc import Iterator
from minijvm.lowlevel import *
class Cell(Struct):
    value: u8
    @property
    def twice(self) -> int:
        return 2 * self.value
class Listed(Struct):
    items: list
@safepoint
def collect() -> None: pass
def numbers(n: int) -> Iterator[int]:
    yield n
    yield from numbers(n - 1)
def untyped(x): return x
def no_result(): pass
def garbled(x: "Cell.Kind") -> None: pass
def halfway(n: int) -> int:
    if n: return 1
def unwritten() -> None:
    raise NotImplementedError
def f(n: int, slot: Address, cell: Cell) -> None:
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    def report(body):
        path = tmp_path / "my barrier.py"
        path.write_text(PRELUDE + textwrap.indent(body, "    ") + "\n", encoding="utf-8")
        specification = importlib.util.spec_from_file_location("my_barrier", path)
        module = importlib.util.module_from_spec(specification)
        monkeypatch.setitem(sys.modules, "my_barrier", module)
        specification.loader.exec_module(module)
        with pytest.raises(TranslationError) as raised:
            translate(module.f)
        return str(raised.value).replace(str(path), "FILE")

    return report


def test_a_report_has_the_place_the_line_a_caret_and_help(report):
    assert report('x = "é" if cell.valu else "e"').splitlines() == [
        "FILE:23:16: error: Cell has no `valu`",
        '        x = "é" if cell.valu else "e"',
        "                   ^",
        "  help: did you mean `value`?",
    ]


@pytest.mark.parametrize(
    ("body", "cause", "help"),
    [
        ("x = []", "not supported: lists", "see docs/lowlevel.md"),
        ("del n", "not supported: `del`", "see docs/lowlevel.md"),
        ("slot = Address(None)", "cannot be interpreted as an integer", ""),
        ("a, b = n", "not supported: tuples of machine values", "see docs/lowlevel.md"),
        ("input(n)", "not supported: calling `input`", "only functions written in the subset"),
        ("x = Cell(slot)", "not supported: calling `Cell`", "write `Cell.at(address)`"),
        ("x = Cell.at(n)", "expected Address, but this is int", "write `Address(...)`"),
        ("x = Address('a')", "expected int, but this is str", ""),
        ("n = n / 2", "expected int, but this is float", "`//` divides integers"),
        ("n = int(cell)", "expected int, but this is Cell", "take its `.address`"),
        ("n = n // 0", "division by zero", ""),
        ("n = 1 << 70", "does not fit in 64 bits", ""),
        ("x = slot >> 9", "does not apply to Address and int", "`int(address)` gives its bits"),
        ("x = cell + 8", "does not apply to Cell and int", "take the struct's `.address` first"),
        ("x = slot[0]", "Address cannot be indexed", "only an Array[...]"),
        ("x = slott", "`slott` is not defined", "did you mean `slot`?"),
        ("x = None", "this gives no value", "ItsType.null()"),
        ("x = f'{cell:x}'", "not supported: this format for Cell", "{n:>8}"),
        ("x: list = 1", "not supported: the type `list`", "subclasses of Struct"),
        ("x = Listed.at(slot).items", "not supported: the type list", "subclasses of Struct"),
        ("x = Array[list](slot)[0]", "not supported: the type list", "subclasses of Struct"),
        ("x = local(int)", "`local` needs the name of a subclass of Struct", ""),
        ("x = size_of(n)", "`size_of` needs the name of a subclass of Struct", ""),
        ("x = static(Cell)", "not supported: `static` in a function", "at the top of the module"),
        ("x = address_of(print)", "needs the name of a function written in the subset", ""),
        ("cell.twice = 1", "`twice` is not a field, and cannot be assigned", ""),
        ("slot.store_u8()", "missing a required argument: 'value'", "it takes value"),
        ("slot.store_u8", "this expression does nothing", "call it with `()`"),
        ("if cell: pass", "Cell is neither true nor false", "ask `.is_null()`"),
        ("if cell is None: pass", "not supported: `is` and None", "use `==`, or `.is_null()`"),
        ("if cell.is_null: pass", "is not a value that machine code can hold", "to call it, add `()`"),
        ("if cell == slot: pass", "cannot compare Cell with Address", "compare `.address` with `.address`"),
        ("if n: x = 1\nn = x", "`x` may have no value here", "assign it on every path"),
        ("for i in n: pass", "`for` needs range(...), a generator or a constant tuple", ""),
        ("for i in range(0, n, 0): pass", "the step of a range must not be zero", ""),
        ("for i in numbers(n): pass", "`numbers` looping over itself", "use a stack"),
        ("numbers(n)", "`numbers` is a generator", "loop over it with `for`"),
        ("collect()", "`collect` can reach a safepoint", "only a function marked @safepoint"),
        ("untyped(1)", "the parameter `x` has no type", "write `x: int`"),
        ("garbled(1)", "in the annotations of `garbled`: ", "subclasses of Struct"),
        ("no_result()", "`no_result` has no result type", "write `-> None`"),
        ("halfway(n)", "`halfway` can end without returning int", "add a `return`"),
        ("unwritten()", "`unwritten` is not written yet", "replace this line"),
        ("return 1", "this function's result type is None", ""),
        ("slot.load_word_atomic(Order.RELEASE)", "cannot have that ordering", "Order.ACQUIRE, Order.SEQ"),
        ("slot.store_word_atomic(1, Order.ACQUIRE)", "cannot have that ordering", "Order.RELAXED, Order.REL"),
        ("slot.exchange_word(1, n)", "cannot have that ordering", "Order.ACQUIRE_RELEASE"),
    ],
)
def test_the_wording(report, body, cause, help):
    lines = report(body).splitlines()
    assert lines[0].startswith("FILE:") and cause in lines[0]
    assert help in lines[-1]
