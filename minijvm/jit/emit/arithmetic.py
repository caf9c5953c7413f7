"""Arithmetic, with Java's answer wherever LLVM leaves one undefined."""

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FLOAT_SUFFIXES, INTEGER_BITS
from minijvm.runtime.remainders import floating_remainder

_TYPES = {"i": "i32", "l": "i64", "f": "float", "d": "double"}  # By the first letter of an instruction.
_SHIFTS = {"shl": "shl", "shr": "ashr", "ushr": "lshr"}
_NARROW = {"b": ("i8", "sext"), "c": ("i16", "zext"), "s": ("i16", "sext")}
_GREATER_AND_LESS = {  # NaN makes `cmpg` greater and `cmpl` less.
    "cmp": ("icmp sgt", "icmp slt"),
    "cmpg": ("fcmp ugt", "fcmp olt"),
    "cmpl": ("fcmp ogt", "fcmp ult"),
}

ARITHMETIC = frozenset(
    [prefix + name for prefix in _TYPES for name in ("add", "sub", "mul", "div", "rem", "neg")]
    + [prefix + name for prefix in "il" for name in ("and", "or", "xor", *_SHIFTS)]
    + [f"{source}2{target}" for source in _TYPES for target in (*_TYPES, *_NARROW)]
    + ["lcmp", "fcmpl", "fcmpg", "dcmpl", "dcmpg"]
)


class Arithmetic:
    def __init__(
        self, cursor: Cursor, values: Values, paths: Paths, scalars: Scalars, checks: Checks
    ) -> None:
        self.cursor, self.let = cursor, cursor.out.let
        self.values = values
        self.paths = paths
        self.scalars = scalars
        self.checks = checks

    def run(self, op: str) -> None:
        """Write one of the `ARITHMETIC` instructions."""
        pop = self.values.pop_number
        type, name, last = _TYPES[op[0]], op[1:], pop()
        is_integer = type in INTEGER_BITS
        if name[0] == "2":
            result = self._convert(last, name[1])
        elif name == "neg":
            result = Number(
                type, self.let(f"sub {type} 0, {last.ir}" if is_integer else f"fneg {type} {last.ir}")
            )
        elif name in _GREATER_AND_LESS:
            result = self._compare(name, pop(), last)
        elif name in _SHIFTS:
            result = self._shift(name, pop(), last)
        elif is_integer and name in ("div", "rem"):
            result = self._divide(name, pop(), last)
        elif name == "rem":
            result = self._floating_remainder(pop(), last)
        else:
            instruction = name if is_integer else f"f{name}"
            result = Number(type, self.let(f"{instruction} {type} {pop().ir}, {last.ir}"))
        self.values.push(result)

    def _shift(self, name: str, value: Number, distance: Number) -> Number:
        """Shift by the lowest five bits of the distance, or six for a long."""
        type = value.type
        count = self.let(f"and i32 {distance.ir}, {INTEGER_BITS[type] - 1}")
        count = self.let(f"zext i32 {count} to i64") if type == "i64" else count
        return Number(type, self.let(f"{_SHIFTS[name]} {type} {value.ir}, {count}"))

    def _divide(self, name: str, dividend: Number, divisor: Number) -> Number:
        """Give the quotient or the remainder of two integers."""
        type, let = dividend.type, self.let
        plainly = f"s{name} {type} {dividend.ir}, {divisor.ir}"
        if divisor.constant not in (None, 0, -1):
            return Number(type, let(plainly))
        self.checks.fail_if(let(f"icmp eq {type} {divisor.ir}, 0"), Helper.DIVIDE_BY_ZERO)
        # The least number divided by -1 traps on the processor, and wraps in Java.
        by_minus_one = f"sub {type} 0, {dividend.ir}" if name == "div" else f"and {type} 0, 0"
        self.paths.either(
            let(f"icmp eq {type} {divisor.ir}, -1"),
            lambda: self.values.push(Number(type, let(by_minus_one))),
            lambda: self.values.push(Number(type, let(plainly))),
            likely=False,
        )
        return self.values.pop_number()

    def _floating_remainder(self, dividend: Number, divisor: Number) -> Number:
        """Give what `%` does. The remainder of two floats is exact as a double, and fits a float again."""
        is_float, cursor = dividend.type == "float", self.cursor
        operands = [(self._convert(each, "d") if is_float else each).ir for each in (dividend, divisor)]
        rest = Number("double", cursor.part.translator.call(cursor.out, floating_remainder, operands))
        return self._convert(rest, "f") if is_float else rest

    def _compare(self, name: str, left: Number, right: Number) -> Number:
        """Give -1, 0 or 1."""
        greater, less = (
            self.let(f"{test} {left.type} {left.ir}, {right.ir}") for test in _GREATER_AND_LESS[name]
        )
        return Number("i32", self.let(f"select i1 {less}, i32 -1, i32 {self.scalars.as_number(greater).ir}"))

    def _convert(self, value: Number, target: str) -> Number:
        """Convert a number to the type with this letter, as `i2b` or `d2l` does."""
        source = f"{value.type} {value.ir}"
        if target in _NARROW:
            narrow, extend = _NARROW[target]
            truncated = self.let(f"trunc {source} to {narrow}")
            return Number("i32", self.let(f"{extend} {narrow} {truncated} to i32"))
        type = _TYPES[target]
        if value.type in INTEGER_BITS:
            cast = {"i64": "sext", "i32": "trunc"}.get(type, "sitofp")
        elif type in INTEGER_BITS:  # This intrinsic saturates, and makes NaN 0.
            intrinsic = f"@llvm.fptosi.sat.{type}.{FLOAT_SUFFIXES[value.type]}"
            return Number(type, self.let(f"call {type} {intrinsic}({source})"))
        else:
            cast = "fpext" if type == "double" else "fptrunc"
        return Number(type, self.let(f"{cast} {source} to {type}"))
