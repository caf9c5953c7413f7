"""Python's operators on machine values. Integers have 64 bits and wrap; `//` and `%` round down."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from minijvm.lowlevel.types import ADDRESS, BOOL, FLOAT, INT
from minijvm.lowlevel.values import Computed, Context, Known, Value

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


class Operators(Context):
    def fold(self, node: ast.AST, operation: Callable[..., Any], *operands: object) -> Value:
        try:
            return self.known(operation(*operands))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as failure:
            raise self.error(node, str(failure)) from None

    def arithmetic(self, op: ast.operator, left: Value, right: Value, node: ast.AST) -> Value:
        if type(op) not in _ARITHMETIC:
            raise self.error(node, "not supported: this operator")
        in_python, on_ints, on_floats = _ARITHMETIC[type(op)]
        if isinstance(left, Known) and isinstance(right, Known):
            return self.fold(node, in_python, left.value, right.value)
        if on_ints in ("sdiv", "srem") and right == Known(0):
            raise self.error(node, "division by zero")
        a, b = self.computed(left, node), self.computed(right, node)
        let = self.out.let
        if a.type == ADDRESS and b.type == INT and on_ints in ("add", "sub"):
            offset = b.ir if on_ints == "add" else let(f"sub i64 0, {b.ir}")
            return Computed(ADDRESS, let(f"getelementptr i8, ptr {a.ir}, i64 {offset}"))
        if a.type == b.type == ADDRESS and on_ints == "sub":
            return Computed(INT, let(f"sub i64 {self.bits_of(a)}, {self.bits_of(b)}"))
        if a.type == b.type == BOOL and on_ints in ("and", "or", "xor"):
            return Computed(BOOL, let(f"{on_ints} i1 {a.ir}, {b.ir}"))
        if a.type.kind in _NUMBERS and b.type.kind in _NUMBERS:
            if on_ints and FLOAT not in (a.type, b.type):
                return Computed(
                    INT, self._on_ints(on_ints, self.convert(a, INT, node), self.convert(b, INT, node))
                )
            if on_floats:
                x, y = self.convert(a, FLOAT, node), self.convert(b, FLOAT, node)
                return Computed(FLOAT, let(f"{on_floats} double {x}, {y}"))
        advice = ""
        if "struct" in (a.type.kind, b.type.kind):
            advice = "take the struct's `.address` first"
        elif ADDRESS in (a.type, b.type):
            advice = "an Address has only + and -; `int(address)` gives its bits"
        raise self.error(node, f"this operator does not apply to {a.type} and {b.type}", advice)

    def _on_ints(self, instruction: str, a: str, b: str) -> str:
        let = self.out.let
        if instruction in ("shl", "ashr"):
            b = let(f"and i64 {b}, 63")  # A larger count is undefined in LLVM.
        if instruction not in ("sdiv", "srem"):
            return let(f"{instruction} i64 {a}, {b}")
        if b.isdigit() and int(b).bit_count() == 1:
            power = int(b)
            return let(
                f"ashr i64 {a}, {power.bit_length() - 1}"
                if instruction == "sdiv"
                else f"and i64 {a}, {power - 1}"
            )
        # The machine rounds towards zero: step down where a remainder's sign differs from the divisor's.
        remainder = let(f"srem i64 {a}, {b}")
        signs_differ = let(f"icmp slt i64 {let(f'xor i64 {remainder}, {b}')}, 0")
        step = let(f"and i1 {signs_differ}, {let(f'icmp ne i64 {remainder}, 0')}")
        if instruction == "srem":
            return let(f"add i64 {remainder}, {let(f'select i1 {step}, i64 {b}, i64 0')}")
        return let(f"add i64 {let(f'sdiv i64 {a}, {b}')}, {let(f'sext i1 {step} to i64')}")

    def compare(self, op: ast.cmpop, left: Value, right: Value, node: ast.AST) -> Value:
        in_python, on_ints, on_pointers, on_floats = _COMPARISONS[type(op)]
        if isinstance(left, Known) and isinstance(right, Known):
            return self.fold(node, in_python, left.value, right.value)
        if not on_ints or any(isinstance(side, Known) and side.value is None for side in (left, right)):
            raise self.error(
                node, "not supported: `is` and None on machine values", "use `==`, or `.is_null()`"
            )
        a, b = self.computed(left, node), self.computed(right, node)
        if a.type.kind in _NUMBERS and b.type.kind in _NUMBERS:
            common = FLOAT if FLOAT in (a.type, b.type) else INT
            test = f"fcmp {on_floats}" if common == FLOAT else f"icmp {on_ints}"
            x, y = self.convert(a, common, node), self.convert(b, common, node)
            return Computed(BOOL, self.out.let(f"{test} {common.llvm} {x}, {y}"))
        same_structs = a.type.kind == b.type.kind == "struct" and on_pointers in ("eq", "ne")
        if a.type == b.type == ADDRESS or same_structs:
            return Computed(BOOL, self.out.let(f"icmp {on_pointers} ptr {a.ir}, {b.ir}"))
        advice = "compare `.address` with `.address`" if "struct" in (a.type.kind, b.type.kind) else ""
        raise self.error(node, f"cannot compare {a.type} with {b.type} in this way", advice)

    def unary(self, op: ast.unaryop, operand: Value, node: ast.AST) -> Value:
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
        if isinstance(value, Known) and not callable(value.value):
            return Known(bool(value.value))
        found = self.computed(value, node)
        if found.type == BOOL:
            return found
        if found.type == INT:
            return Computed(BOOL, self.out.let(f"icmp ne i64 {found.ir}, 0"))
        raise self.error(node, f"{found.type} is neither true nor false", "compare it, or ask `.is_null()`")

    def bits_of(self, pointer: Computed) -> str:
        return self.out.let(f"ptrtoint ptr {pointer.ir} to i64")
