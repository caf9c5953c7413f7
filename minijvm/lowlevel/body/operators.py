"""Applies Python's operators to machine values. Integers have 64 bits and wrap; `//` and `%` round down."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.scope import Scope
from minijvm.lowlevel.types import ADDRESS, BOOL, FLOAT, INT
from minijvm.lowlevel.values import Computed, Known, Value
from minijvm.platform import processor

# In Python, on ints, on floats.
_ARITHMETIC: dict[type, tuple[Callable[[Any, Any], Any], str, str]] = {
    ast.Add: (operator.add, "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "fmul"),
    ast.Div: (operator.truediv, "", "fdiv"),
    ast.FloorDiv: (operator.floordiv, "sdiv", ""),
    ast.Mod: (operator.mod, "srem", ""),
    ast.Pow: (operator.pow, "", ""),
    ast.LShift: (operator.lshift, "shl", ""),
    ast.RShift: (operator.rshift, "ashr", ""),
    ast.BitAnd: (operator.and_, "and", ""),
    ast.BitOr: (operator.or_, "or", ""),
    ast.BitXor: (operator.xor, "xor", ""),
}
# In Python, on ints, on pointers, on floats.
_COMPARISONS: dict[type, tuple[Callable[[Any, Any], Any], str, str, str]] = {
    ast.Eq: (operator.eq, "eq", "eq", "oeq"),
    ast.NotEq: (operator.ne, "ne", "ne", "une"),
    ast.Lt: (operator.lt, "slt", "ult", "olt"),
    ast.LtE: (operator.le, "sle", "ule", "ole"),
    ast.Gt: (operator.gt, "sgt", "ugt", "ogt"),
    ast.GtE: (operator.ge, "sge", "uge", "oge"),
    ast.Is: (operator.is_, "", "", ""),
    ast.IsNot: (operator.is_not, "", "", ""),
}
_NUMBERS = ("bool", "int", "float")


class Operators:
    def __init__(self, scope: Scope, conversions: Conversions) -> None:
        self._scope = scope
        self._out = scope.out
        self._conversions = conversions

    def fold(self, node: ast.AST, operation: Callable[..., Any], *operands: object) -> Value:
        """Work out an operation on constants now, at translation time."""
        try:
            return self._conversions.known(operation(*operands))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as failure:
            raise self._scope.error(node, str(failure)) from None

    def arithmetic(self, op: ast.operator, left: Value, right: Value, node: ast.AST) -> Value:
        """Apply a binary operator such as `+` or `&`."""
        if type(op) not in _ARITHMETIC:
            raise self._scope.error(node, "not supported: this operator")
        in_python, on_ints, on_floats = _ARITHMETIC[type(op)]
        if isinstance(left, Known) and isinstance(right, Known):
            return self.fold(node, in_python, left.value, right.value)
        if on_ints in ("sdiv", "srem") and right == Known(0):
            raise self._scope.error(node, "division by zero")
        a, b = self._conversions.computed(left, node), self._conversions.computed(right, node)
        let = self._out.let
        if a.type == ADDRESS and b.type == INT and on_ints in ("add", "sub"):
            offset = b.ir if on_ints == "add" else let(f"sub i64 0, {b.ir}")
            return Computed(ADDRESS, let(f"getelementptr i8, ptr {a.ir}, i64 {offset}"))
        if a.type == b.type == ADDRESS and on_ints == "sub":
            return Computed(
                INT, let(f"sub i64 {self._conversions.bits_of(a)}, {self._conversions.bits_of(b)}")
            )
        if a.type == b.type == BOOL and on_ints in ("and", "or", "xor"):
            return Computed(BOOL, let(f"{on_ints} i1 {a.ir}, {b.ir}"))
        if a.type.kind in _NUMBERS and b.type.kind in _NUMBERS:
            if on_ints and FLOAT not in (a.type, b.type):
                x, y = self._conversions.convert(a, INT, node), self._conversions.convert(b, INT, node)
                return Computed(INT, self._on_ints(on_ints, x, y, _power_of_two(right)))
            if on_floats:
                x, y = self._conversions.convert(a, FLOAT, node), self._conversions.convert(b, FLOAT, node)
                return Computed(FLOAT, let(f"{on_floats} double {x}, {y}"))
        advice = ""
        if isinstance(op, ast.Pow):
            advice = "`**` needs constants; for a power of two write `1 << n`"
        elif a.type.kind == "str":
            advice = "an f-string joins texts"
        elif {"struct", "array"} & {a.type.kind, b.type.kind}:
            advice = "take the struct's `.address` first"
        elif (a.type, b.type, on_ints) == (INT, ADDRESS, "add"):
            advice = "write the Address first, and the number of bytes after the `+`"
        elif ADDRESS in (a.type, b.type):
            advice = "an Address has only + and -; `int(address)` gives its bits"
        raise self._scope.error(node, f"this operator does not apply to {a.type} and {b.type}", advice)

    def _on_ints(self, instruction: str, a: str, b: str, power: int | None) -> str:
        """Apply an instruction to two integers. `power` is `b`, if that is a constant power of two."""
        let = self._out.let
        if instruction in ("shl", "ashr"):
            b = let(f"and i64 {b}, 63")  # A larger count is undefined in LLVM.
        if instruction not in ("sdiv", "srem"):
            return let(f"{instruction} i64 {a}, {b}")
        if power:
            return let(
                f"ashr i64 {a}, {power.bit_length() - 1}"
                if instruction == "sdiv"
                else f"and i64 {a}, {power - 1}"
            )
        if not processor.DIVISION_FAULTS:
            self._trap_if(let(f"icmp eq i64 {b}, 0"))
        # The machine rounds towards zero: step down where a remainder's sign differs from the divisor's.
        remainder = let(f"srem i64 {a}, {b}")
        signs_differ = let(f"icmp slt i64 {let(f'xor i64 {remainder}, {b}')}, 0")
        step = let(f"and i1 {signs_differ}, {let(f'icmp ne i64 {remainder}, 0')}")
        if instruction == "srem":
            return let(f"add i64 {remainder}, {let(f'select i1 {step}, i64 {b}, i64 0')}")
        return let(f"add i64 {let(f'sdiv i64 {a}, {b}')}, {let(f'sext i1 {step} to i64')}")

    def _trap_if(self, condition: str) -> None:
        out = self._out
        fails, holds = out.name("fails"), out.name("holds")
        out.branch(condition, fails, holds, likely=False)
        out.start(fails)
        out.do("call void @llvm.ubsantrap(i8 0)")
        out.end("unreachable")
        out.start(holds)

    def compare(self, op: ast.cmpop, left: Value, right: Value, node: ast.AST) -> Value:
        """Apply a comparison such as `<` or `==`."""
        in_python, on_ints, on_pointers, on_floats = _COMPARISONS[type(op)]
        if isinstance(left, Known) and isinstance(right, Known):
            return self.fold(node, in_python, left.value, right.value)
        if not on_ints or any(isinstance(side, Known) and side.value is None for side in (left, right)):
            raise self._scope.error(
                node, "not supported: `is` and None on machine values", "use `==`, or `.is_null()`"
            )
        a, b = self._conversions.computed(left, node), self._conversions.computed(right, node)
        if a.type.kind in _NUMBERS and b.type.kind in _NUMBERS:
            common = FLOAT if FLOAT in (a.type, b.type) else INT
            test = f"fcmp {on_floats}" if common == FLOAT else f"icmp {on_ints}"
            x, y = self._conversions.convert(a, common, node), self._conversions.convert(b, common, node)
            return Computed(BOOL, self._out.let(f"{test} {common.llvm} {x}, {y}"))
        same_structs = a.type.kind == b.type.kind == "struct" and on_pointers in ("eq", "ne")
        if a.type == b.type == ADDRESS or same_structs:
            return Computed(BOOL, self._out.let(f"icmp {on_pointers} ptr {a.ir}, {b.ir}"))
        kinds, advice = {a.type.kind, b.type.kind}, ""
        if kinds == {"Address", "int"}:
            advice = "compare `int(address)` with the number, or ask `address.is_null()`"
        elif kinds == {"struct", "int"}:
            advice = "to test for a null pointer, ask `.is_null()`"
        elif kinds & {"struct", "array"}:
            advice = "compare `.address` with `.address`"
        elif "str" in kinds:
            advice = "texts cannot be compared; an IntEnum can"
        raise self._scope.error(node, f"cannot compare {a.type} with {b.type} in this way", advice)

    def unary(self, op: ast.unaryop, operand: Value, node: ast.AST) -> Value:
        """Apply `not`, `~`, `-` or `+`."""
        if isinstance(op, ast.Not):
            truth = self.truth(operand, node)
            return (
                Known(not truth.value)
                if isinstance(truth, Known)
                else self.arithmetic(ast.BitXor(), truth, Known(True), node)
            )
        if isinstance(op, ast.Invert):
            return self.arithmetic(ast.BitXor(), operand, Known(-1), node)
        return self.arithmetic(ast.Mult(), operand, Known(-1 if isinstance(op, ast.USub) else 1), node)

    def truth(self, value: Value, node: ast.AST) -> Computed | Known:
        """Say whether the value counts as true in a condition."""
        if isinstance(value, Known) and not callable(value.value):
            return Known(bool(value.value))
        found = self._conversions.computed(value, node)
        if found.type == BOOL:
            return found
        if found.type == INT:
            return Computed(BOOL, self._out.let(f"icmp ne i64 {found.ir}, 0"))
        raise self._scope.error(
            node, f"{found.type} is neither true nor false", "compare it, or ask `.is_null()`"
        )

    def select(self, condition: Computed, yes: Computed, no: Computed) -> Computed:
        """Pick one of two values that are both worked out already, without a branch."""
        type = yes.type.llvm
        return Computed(yes.type, self._out.let(f"select i1 {condition.ir}, {type} {yes.ir}, {type} {no.ir}"))

    def choose(
        self, test: Computed | Known, yes: Callable[[], Value], no: Callable[[], Value], node: ast.AST
    ) -> Value:
        """Evaluate one of two expressions, and leave the other alone."""
        if isinstance(test, Known):
            return yes() if test.value else no()
        out = self._out
        labels, done = (out.name("yes"), out.name("no")), out.name("chosen")
        out.branch(test.ir, *labels)
        out.start(labels[0])
        first = self._conversions.computed(yes(), node)
        incoming = [(first.ir, out.jump(done))]
        out.start(labels[1])
        second = no()
        incoming.append((self._conversions.convert(second, first.type, node), out.jump(done)))
        out.start(done)
        in_frame = first.in_frame or (isinstance(second, Computed) and second.in_frame)
        return Computed(first.type, out.phi(first.type.llvm, *incoming).name, in_frame)

    def short_circuit(
        self, op: ast.boolop, operands: Sequence[Any], test: Callable[[Any], Value], node: ast.AST
    ) -> Value:
        """Apply `and` or `or`: test one operand after another, until the result is settled."""
        first = test(operands[0])
        if len(operands) == 1:
            return first

        def rest() -> Value:
            return self.short_circuit(op, operands[1:], test, node)

        if isinstance(op, ast.And):
            return self.choose(self.truth(first, node), rest, lambda: Known(False), node)
        return self.choose(self.truth(first, node), lambda: Known(True), rest, node)

    def contains(self, items: Value, wanted: Value, node: ast.AST) -> Value:
        """Apply `in` to a constant tuple."""
        if not isinstance(items, Known) or not isinstance(items.value, tuple) or not items.value:
            raise self._scope.error(
                node, "`in` needs a constant tuple", "for a range, write `low <= n < high`"
            )

        def is_wanted(item: object) -> Value:
            return self.compare(ast.Eq(), wanted, self._conversions.known(item), node)

        return self.short_circuit(ast.Or(), items.value, is_wanted, node)

    def item(self, items: Known, index: Value, node: ast.AST) -> Value:
        """Index a constant. Only a tuple can be indexed by a value that is not a constant too."""
        if isinstance(index, Known):
            return self.fold(node, operator.getitem, items.value, index.value)
        if not isinstance(items.value, tuple) or not items.value:
            message = "only an Array[...] or a constant tuple can be indexed by a variable"
            raise self._scope.error(node, message, "make it a tuple, or an Array in a `static` struct")
        chosen = self._conversions.computed(self._conversions.known(items.value[0]), node)
        for position, item in enumerate(items.value[1:], 1):
            here = self._conversions.computed(self.compare(ast.Eq(), index, Known(position), node), node)
            converted = self._conversions.convert(self._conversions.known(item), chosen.type, node)
            chosen = self.select(here, Computed(chosen.type, converted), chosen)
        return chosen


def _power_of_two(value: Value) -> int | None:
    """Give the value if it is a constant power of two that an `int` can hold."""
    number = value.value if isinstance(value, Known) else None
    return number if isinstance(number, int) and 0 < number < (1 << 63) and number.bit_count() == 1 else None
