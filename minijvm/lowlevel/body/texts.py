"""Translates f-strings, `str`, `hex` and `print` into calls of the C library's snprintf."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minijvm.lowlevel.body.calls import Calls
from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.scope import Scope
from minijvm.lowlevel.memory import Address
from minijvm.lowlevel.printing import TEXT_BYTES, Description, describer_of, may_print, print_text
from minijvm.lowlevel.types import STR, type_of
from minijvm.lowlevel.values import Computed, Known, Value


class _Field(NamedTuple):
    """A value to put into a text, with its format, such as `>8`."""

    value: Computed
    format: str
    node: ast.expr


_Piece = str | _Field


def makes_text(function: Any) -> bool:
    """Say whether `Texts.call` translates a call of this function."""
    return function is print or function is str or function is hex


class Texts:
    def __init__(
        self, scope: Scope, conversions: Conversions, calls: Calls, evaluate: Callable[[ast.expr], Value]
    ) -> None:
        self._scope = scope
        self._out = scope.out
        self._conversions = conversions
        self._calls = calls
        self._evaluate = evaluate

    def f_string(self, node: ast.JoinedStr) -> Computed:
        """Write the f-string's text into the function's frame, where it lasts until the function returns."""
        return self._format(self._pieces(node))

    def call(self, function: Any, node: ast.Call) -> Value:
        """Translate a call of `print`, `str` or `hex`."""
        if function is not print:
            return self._format(self._converted(function is hex, node))
        values = [self._pieces(argument) for argument in node.args]
        options: dict[str, list[_Piece]] = {"sep": [" "], "end": ["\n"], "flush": []}
        for keyword in node.keywords:
            if keyword.arg not in options:
                advice = "it takes `sep` and `end`, and always writes to standard error"
                raise self._scope.error(
                    keyword, f"`print` has no `{keyword.arg or '**'}` in the subset", advice
                )
            options[keyword.arg] = self._pieces(keyword.value)
        line = [piece for index, value in enumerate(values) for piece in options["sep"] * (index > 0) + value]
        out = self._out
        wanted, done = out.name("print"), out.name("endprint")
        is_wanted = self._conversions.computed(self._calls.invoke(may_print, [], node), node)
        out.branch(is_wanted.ir, wanted, done)
        out.start(wanted)
        self._calls.invoke(print_text, [self._as_text(line), self._as_text(options["end"])], node)
        out.jump(done)
        out.start(done)
        return Known(None)

    def _pieces(self, node: ast.expr, format: str = "") -> list[_Piece]:
        """Evaluate all the values that go into the text for this expression, but format none of them yet."""
        if isinstance(node, ast.FormattedValue):
            return self._pieces(node.value, ast.unparse(node.format_spec)[2:-1] if node.format_spec else "")
        if isinstance(node, ast.JoinedStr) and not format:
            return [piece for part in node.values for piece in self._pieces(part)]
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not format:
            function = self._evaluate(node.func)
            if function in (Known(str), Known(hex)):
                return self._converted(function == Known(hex), node)
        value = self._evaluate(node)
        if isinstance(value, Known) and not (format or callable(value.value)):
            return [str(value.value)]
        return [_Field(self._conversions.computed(value, node), format, node)]

    def _converted(self, is_hex: bool, node: ast.Call) -> list[_Piece]:
        if len(node.args) != 1 or node.keywords:
            raise self._scope.error(node, f"`{ast.unparse(node.func)}` takes one argument in the subset")
        return ["0x", *self._pieces(node.args[0], "x")] if is_hex else self._pieces(node.args[0])

    def _as_text(self, pieces: Sequence[_Piece]) -> Value:
        """Give the text of these pieces. If it exists already, it is neither copied nor cut."""
        match pieces:
            case [_Field(value, "")] if value.type == STR:
                return value
        constants = [piece for piece in pieces if isinstance(piece, str)]
        return Known("".join(constants)) if len(constants) == len(pieces) else self._format(pieces)

    def _format(self, pieces: Sequence[_Piece]) -> Computed:
        template, arguments, out = "", "", self._out
        for piece in pieces:
            if isinstance(piece, str):
                template += piece.replace("%", "%%")
            else:
                conversion, value = self._conversion(piece)
                template += conversion
                arguments += f", {value.type.llvm} {value.ir}"
        out.module.globals["@snprintf"] = "declare i32 @snprintf(ptr, i64, ptr, ...)"
        text = out.alloca(f"[{TEXT_BYTES} x i8]")
        out.let(
            f"call i32 (ptr, i64, ptr, ...) @snprintf(ptr {text}, i64 {TEXT_BYTES},"
            f" ptr {out.module.text(template)}{arguments})"
        )
        return Computed(STR, text, in_frame=True)

    def _conversion(self, field: _Field) -> tuple[str, Computed]:
        """Give the conversion of snprintf, such as `%8ld`, that formats as Python would, and its argument."""
        value = self._in_words(field)
        kind = value.type.kind
        if not field.format and kind in ("Address", "float"):
            return "0x%lx" if kind == "Address" else "%.12g", value
        found = re.fullmatch(r"([<>]?)(#?0?\d*(?:\.\d+)?)([dxfs]?)", field.format)
        letters = {"int": "dx", "Address": "x", "float": "f", "str": "s"}[kind]
        if not found or found[3] not in letters or (kind == "float" and not found[3]):
            advice = "write it like {n:>8}, {n:x} or {x:.3f}"
            if value is not field.value:
                advice += "; for a number, take `int(...)` of a bool, or the `.address` of a pointer"
            raise self._scope.error(field.node, f"not supported: this format for {field.value.type}", advice)
        left = found[1] == "<" or (kind == "str" and not found[1])
        flags = "-" * left + (found[2] or "#" * (kind == "Address" and not found[3]))
        return f"%{flags}{'l' * (kind in ('int', 'Address'))}{found[3] or letters[0]}", value

    def _in_words(self, field: _Field) -> Computed:
        """Give a bool, a struct or an array as text, and any other value as it is."""
        value, out = field.value, self._out
        if value.type.kind == "bool":
            yes, no = out.module.text("True"), out.module.text("False")
            return Computed(STR, out.let(f"select i1 {value.ir}, ptr {yes}, ptr {no}"))
        if value.type.kind == "struct" and (describe := describer_of(value.type.python)):
            room = Computed(type_of(Description), out.alloca(f"[{TEXT_BYTES} x i8]"))
            self._calls.invoke(describe, [value, room], field.node)
            return Computed(STR, room.ir)
        if value.type.kind in ("struct", "array"):  # Its fields are not read, because it may point anywhere.
            address = _Field(Computed(type_of(Address), value.ir), "", field.node)
            return self._format([f"{value.type} at ", address])
        return value
