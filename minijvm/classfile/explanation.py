"""Explains why a method's code was refused: the instructions around the place, and the types there.

The reader is often a student whose own compiler wrote the class, so a usual mistake gets a hint.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from minijvm.classfile import listing
from minijvm.classfile.decoder import Undecodable
from minijvm.classfile.descriptors import opcode_prefix, parse_method
from minijvm.classfile.effects import SHUFFLES, stack_effect
from minijvm.classfile.flow import Clash, CodeError, Frame, Mismatch, describe_operand, is_of_kind
from minijvm.classfile.hierarchy import (
    TOP,
    TWO_SLOT_TYPES,
    UNINITIALISED_THIS,
    allocation_index,
    is_initialised_reference,
    is_uninitialised,
    verification_type,
)
from minijvm.classfile.model import STATIC, ClassFile, ClassFileError, Code, Instruction, MemberRef, Method
from minijvm.classfile.opcodes import RETURNS

BEFORE, AFTER = 6, 2  # How many instructions are shown around the faulty one.
MOST_TYPES = 8  # Of one stack, or of the locals.
WIDEST_INSTRUCTION = 56  # A longer one pushes its stack to the right.

_NUMBERS = ("I", "J", "F", "D")


class _Fault(NamedTuple):
    instructions: Sequence[Instruction]
    code: Code | None  # None if the instructions could not all be decoded.
    frames: Sequence[Frame | None]
    at: int  # The index of the faulty instruction.
    notes: list[str]


def explain(error: ClassFileError) -> list[str]:
    """Give the lines that follow an error's message. There are none unless it lies in a method's code."""
    if (fault := _fault_in(error)) is None:
        return []
    shown = range(max(0, fault.at - BEFORE), min(len(fault.instructions), fault.at + AFTER + 1))
    return _printable([*_table(fault, shown), *fault.notes])


def list_faulty_method(cls: ClassFile, method: Method, error: ClassFileError) -> list[str]:
    """List as much of a refused method as can be decoded, and then the error."""
    lines = [cls.describe(method)]
    with suppress(ClassFileError):  # Its descriptor may be what is wrong.
        lines = [listing.declaration(cls, method)]
    if (fault := _fault_in(error)) is None:
        with suppress(ClassFileError):
            lines = listing.list_method(cls, method)
        return _printable([*lines, f"error: {error}"])
    lines += _table(fault, range(len(fault.instructions)))
    lines += listing.list_handlers(fault.code) if fault.code else ()
    return _printable([*lines, f"error: {error}", *fault.notes])


def _fault_in(error: ClassFileError) -> _Fault | None:
    if isinstance(error, Undecodable):
        decoded = list(error.decoded)
        if all(each.offset != error.offset for each in decoded):
            decoded.append(Instruction("(cannot be decoded)", offset=error.offset))
        index = [each.offset for each in decoded].index(error.offset)
        is_jump = "no instruction starts" in str(error)
        hint = "  hint: a jump's distance is in bytes, and counts from the jump's own first byte"
        return _Fault(decoded, None, (), index, [hint] * is_jump)
    if isinstance(error, CodeError) and (code := error.method.code):
        return _Fault(code.instructions, code, error.frames, error.index, list(_Notes(error, code).lines()))
    return None


def _table(fault: _Fault, shown: range) -> Iterator[str]:
    """Give a row for each of these instructions, with the stack before it where that is known."""
    instructions = [fault.instructions[index] for index in shown]
    texts = [_text_of(each, fault.code) for each in instructions]
    width = min(max(map(len, texts)), WIDEST_INSTRUCTION)
    frames = [fault.frames[index] if fault.frames else None for index in shown]
    if any(frames):
        width = max(width, len("instruction"))
        yield f"{'offset':>8}  {'instruction':<{width}}  stack before it"
    rows = []
    for index, instruction, text, frame in zip(shown, instructions, texts, frames, strict=True):
        mark, offset = (
            "-->" * (index == fault.at),
            instruction.offset if instruction.offset >= 0 else index,
        )
        stack = _stack(frame.stack, fault.code) if frame else ""
        rows.append(f"{mark:<3}{offset:>5}: {text:<{width}}  {stack}".rstrip())
    yield from listing.under_source_lines(instructions, rows)


def _text_of(instruction: Instruction, code: Code | None) -> str:
    try:
        return listing.format_instruction(instruction, code)
    except (ClassFileError, IndexError):  # Its operand is malformed.
        return f"{instruction.op} {instruction.operand}"


def _stack(types: Sequence[str], code: Code | None) -> str:
    """Write a stack with its top last, as the specification does."""
    names = [_name(each, code) for each in types[-MOST_TYPES:]]
    return f"[{', '.join(['...'] * (len(types) > MOST_TYPES) + names)}]"


def _name(type_: str, code: Code | None) -> str:
    if is_uninitialised(type_) and type_ != UNINITIALISED_THIS and code:
        return f"uninitialised {code.instructions[allocation_index(type_)].operand.rpartition('/')[2]}"
    return "unusable" if type_ == TOP else re.sub(r"^java\.(?:\w+\.)+", "", describe_operand(type_))


def _printable(lines: Iterable[str]) -> list[str]:
    """Escape the characters with which a name in a class file could steer the terminal."""
    return ["".join(c if c.isprintable() else listing.escape(c) for c in line) for line in lines]


class _Notes:
    """Says which types were expected and which were found, and what the compiler may have done wrong."""

    def __init__(self, error: CodeError, code: Code) -> None:
        self.code, self.method, self.problem, self.index = code, error.method, error.problem, error.index
        self.op, self.operand, _, _ = code.instructions[error.index]
        self.frame = error.frames[error.index] if error.frames else None

    def stack(self, types: Sequence[str]) -> str:
        return _stack(types, self.code)

    def lines(self) -> Iterator[str]:
        if isinstance(self.problem, Clash):
            yield from self._clash(self.problem)
        elif self.frame:
            if expected := self._expected():
                yield f"  expected on top of the stack: {expected}"
            yield f"  {'found on the stack:':<{29 if expected else 0}} {self.stack(self.frame.stack)}"
            yield f"  locals: {self._locals(self.frame)}"
            if hint := self._hint(self.frame.stack):
                yield f"  hint: {hint}"

    def _clash(self, clash: Clash) -> Iterator[str]:
        place = f"offset {listing.position(self.code, clash.target)}"
        source = "by the StackMapTable" if clash.is_declared else "as another path has it"
        for title, frame in (
            (f"expected at {place}, {source}", clash.expected),
            ("found on this path", clash.found),
        ):
            locals_ = f", and the locals {self._locals(frame)}" if clash.is_declared else ""
            yield f"  {title}: the stack {self.stack(frame.stack)}{locals_}"
        if len(clash.expected.stack) != len(clash.found.stack):
            yield "  hint: every path must bring as many values. Look for an unused result without a pop"
        elif not clash.is_declared:
            yield "  hint: every path must bring the same types. Convert the value on one of them"

    def _operands(self) -> tuple[str, ...]:
        """Give the types that the instruction takes from the stack, the deepest first."""
        if self.op in RETURNS:
            result = parse_method(self.method.descriptor)[1]
            return () if result == "V" else (verification_type(result),)
        return () if self.op in SHUFFLES else stack_effect(self.op, self.operand)[0]

    def _expected(self) -> str:
        if self.op in SHUFFLES:
            sizes = " and ".join(map(str, SHUFFLES[self.op][0]))
            return f"values of {sizes} slot{'s' * (sizes != '1')}; a long or a double takes 2"
        operands = self._operands()
        names = [_name(each, self.code) for each in operands]
        if self.op == "invokespecial" and self.operand.name == "<init>":
            names[0] = f"uninitialised {names[0]}"
        return f"[{', '.join(names)}]" if names else ""

    def _locals(self, frame: Frame) -> str:
        """Write the types of the locals. Of many, only those near the one that is used are given."""
        wanted = self.problem.local if isinstance(self.problem, Mismatch) else None
        first = max(0, (wanted or 0) - MOST_TYPES + 1)
        names = []
        for slot, type_ in list(enumerate(frame.locals))[first : first + MOST_TYPES]:
            is_second_half = slot > 0 and frame.locals[slot - 1] in TWO_SLOT_TYPES
            names.append(f"{slot}: {'its second half' if is_second_half else _name(type_, self.code)}")
        names = ["..."] * (first > 0) + names + ["..."] * (first + MOST_TYPES < len(frame.locals))
        return f"[{', '.join(names)}]"

    def _hint(self, stack: Sequence[str]) -> str | None:
        problem, operands = self.problem, self._operands()
        if self.op in RETURNS:
            right = opcode_prefix(parse_method(self.method.descriptor)[1]) + "return"
            if self.op != right:
                return f"the method's descriptor calls for {right}"
        if isinstance(problem, Mismatch) and problem.local is not None:
            return self._hint_for_local(problem.actual, problem.local)
        if len(stack) < len(operands):
            return self._hint_for_short_stack(stack, operands)
        if isinstance(problem, Mismatch):
            return self._hint_for_operand(problem, stack[-len(operands) :], operands)
        if "runs off the end" in str(problem):
            return "every path must end with a return, a throw or a jump, even in a void method"
        return None

    def _hint_for_local(self, actual: str, slot: int) -> str:
        assert self.frame is not None
        if slot > 0 and self.frame.locals[slot - 1] in TWO_SLOT_TYPES:
            return f"a long or a double takes two locals, so the next one after {slot - 1} is {slot + 1}"
        if actual == TOP:
            return f"on some path to here, local {slot} is not set, or is set to another type"
        if slot == 0 and self.op != "aload" and not self.method.access & STATIC:
            return "in a method that is not static, local 0 is `this`, and the parameters start at 1"
        return f"local {slot} is read with {opcode_prefix(actual) if actual in _NUMBERS else 'a'}load"

    def _hint_for_short_stack(self, stack: Sequence[str], operands: Sequence[str]) -> str | None:
        previous = self.code.instructions[max(0, self.index - 1)]
        if previous.op == "invokespecial" and previous.operand.name == "<init>":
            return "a constructor uses up its object and returns nothing, so `new` needs a dup after it"
        has_receiver = isinstance(self.operand, MemberRef) and not self.op.endswith("static")
        if has_receiver and _fits(stack, operands[1:]):
            return f"{self.op} needs its object on the stack too, below any other operands"
        return None

    def _hint_for_operand(
        self, problem: Mismatch, found: Sequence[str], operands: Sequence[str]
    ) -> str | None:
        actual, expected = problem.actual, problem.expected
        if is_uninitialised(actual):
            return "call the object's constructor, with invokespecial <init>, before any other use of it"
        if not _fits(found, operands) and _fits(found[::-1], operands):
            return "the operands are in the wrong order: the first must be pushed first"
        if actual in _NUMBERS and expected in _NUMBERS:
            convert = f"{opcode_prefix(actual)}2{opcode_prefix(expected)}"
            return (
                f"the JVM converts nothing by itself: use {convert}, or an instruction that takes this type"
            )
        if is_initialised_reference(actual) and is_of_kind(actual, expected):
            return "if the value is sure to be of that class, a checkcast must say so first"
        if actual in _NUMBERS and expected[0] == "L" and self.op.startswith("invoke"):
            return "a number is no object: check the descriptor and the order of the operands, or box it"
        return None


def _fits(found: Sequence[str], expected: Sequence[str]) -> bool:
    """Say whether each value is of the right kind, leaving aside which classes they have."""
    return len(found) == len(expected) and all(
        actual == wanted or is_of_kind(actual, wanted) for actual, wanted in zip(found, expected, strict=True)
    )
