"""The messages of NullPointerException, in HotSpot's words (JEP 358).

A message says what could not be done and, where one instruction produced the null on every path,
spells out the expression that it came from: `Cannot read field "next" because "list.head" is null`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple

from minijvm.classfile.descriptors import descriptor_of, java_name, parse_method, slot_count
from minijvm.classfile.effects import SHUFFLES, stack_effect
from minijvm.classfile.flow import successors
from minijvm.classfile.hierarchy import OBJECT_TYPE, STRING_TYPE
from minijvm.classfile.model import STATIC, ClassFile, ClassFinder, Instruction, MemberRef, Method
from minijvm.classfile.opcodes import ARRAY_LOADS, ARRAY_STORES, INVOKES, STORES, local_width
from minijvm.jit.dynamic.host import is_generated, parameter_slots

_MAX_DEPTH = 5  # Of the expression that a message spells out.
_TRACKED_LOCALS = 64  # HotSpot counts any later one as written.
_UNKNOWN = -1  # The source of a value that comes from more than one instruction, or from none.

_ARRAY_KINDS = {
    "i": "int",
    "l": "long",
    "f": "float",
    "d": "double",
    "a": "object",
    "b": "byte/boolean",
    "c": "char",
    "s": "short",
}
_ACTIONS = {
    "arraylength": "Cannot read the array length",
    "athrow": "Cannot throw exception",
    "monitorenter": "Cannot enter synchronized block",
    "monitorexit": "Cannot exit synchronized block",
    **{op: f"Cannot load from {_ARRAY_KINDS[op[0]]} array" for op in ARRAY_LOADS},
    **{op: f"Cannot store to {_ARRAY_KINDS[op[0]]} array" for op in ARRAY_STORES},
}


def null_messages(cls: ClassFile, method: Method, find: ClassFinder) -> Callable[[int], str | None]:
    """Give a function from an instruction's index to the message for a null there, in a verified method."""
    if is_generated(cls):  # As for HotSpot's hidden frames.
        return lambda _: None
    return _Messages(method).message


class _State(NamedTuple):
    sources: tuple[int, ...]  # For each stack slot, the index of the instruction that filled it.
    written: int  # A bit for each local that may have been stored to.


class _Messages:
    def __init__(self, method: Method) -> None:
        assert method.code is not None
        self.method = method
        self.code = method.code

    def message(self, index: int) -> str | None:
        if index >= len(self.code.instructions):  # The linker has added it, and it never meets null.
            return None
        action = _action(self.code.instructions[index])
        if action is None or index not in self._states:
            return action
        source = self._operand_source(index, 0)
        expression = self._expression(source, index, _MAX_DEPTH)
        if expression is None:
            return action
        returned = "the return value of " if self.code.instructions[source].op in INVOKES else ""
        return f'{action} because {returned}"{expression}" is null'

    @cached_property
    def _states(self) -> dict[int, _State]:
        """Work out the state before each instruction.

        As in HotSpot, only paths that go forward count, and a handler starts afresh. A loop
        cannot change what lies under it on the stack, in any code that javac writes.
        """
        states = {handler.target: _State((_UNKNOWN,), 0) for handler in self.code.handlers}
        states[0] = _State((), 0)
        pending = sorted(states)
        while pending:
            index = heappop(pending)
            after = _step(states[index], index, self.code.instructions[index])
            for successor in successors(self.code, index):
                if successor not in states:
                    states[successor] = after
                    heappush(pending, successor)
                elif successor > index:
                    states[successor] = _merge(states[successor], after)
        return states

    def _operand_source(self, index: int, position: int) -> int:
        op, operand, _, _ = self.code.instructions[index]
        operands, _ = stack_effect(op, operand)
        return self._states[index].sources[-sum(map(slot_count, operands[position:]))]

    def _expression(self, source: int, user: int, depth: int) -> str | None:
        """Spell out in Java the value that one instruction made and another uses."""
        if source == _UNKNOWN or depth == 0:
            return None
        op, operand, _, _ = self.code.instructions[source]
        if op in INVOKES:
            return _method_name(operand)
        match op:
            case "aload" | "iload":
                return self._local_name(operand, source, user)
            case "aconst_null":
                return "null"
            case "ldc" if operand.kind == "int" and -(2**15) <= operand.value < 2**15:
                return str(operand.value)
            case "getstatic":
                return f"{_type_name(descriptor_of(operand.owner))}.{operand.name}"
            case "getfield":
                holder = self._expression(self._operand_source(source, 0), source, depth - 1)
                return f"{holder}.{operand.name}" if holder else str(operand.name)
            case "aaload" | "iaload":
                array = self._expression(self._operand_source(source, 0), source, depth - 1)
                subscript = self._expression(self._operand_source(source, 1), source, depth)
                return f"{array or '...'}[{subscript or '...'}]"
        return None

    def _local_name(self, slot: int, load: int, user: int) -> str:
        for variable in self.code.variables:
            if variable.slot == slot and variable.start <= load <= variable.end:
                return variable.name
        if slot < _TRACKED_LOCALS and not (self._states[user].written >> slot) & 1:
            first = 0 if self.method.access & STATIC else 1
            if slot < first:
                return "this"
            for number, (_, parameter) in enumerate(parameter_slots(self.method.descriptor, first), 1):
                if parameter == slot:
                    return f"<parameter{number}>"
        return f"<local{slot}>"


def _step(state: _State, index: int, instruction: Instruction) -> _State:
    op, operand, _, _ = instruction
    sources, written = state
    if op == "checkcast":
        return state
    if op in SHUFFLES:
        sizes, order = SHUFFLES[op]
        groups = sources[-sum(sizes) :][: sizes[0]], sources[-sizes[-1] :]
        return _State(sum((groups[group] for group in order), sources[: -sum(sizes)]), written)
    if op in STORES:
        written |= (2 ** local_width(op) - 1) << operand
    operands, result = stack_effect(op, operand)
    kept = len(sources) - sum(map(slot_count, operands))
    return _State(sources[:kept] + (index,) * slot_count(result), written)


def _merge(first: _State, second: _State) -> _State:
    pairs = zip(first.sources, second.sources, strict=True)
    return _State(
        tuple(one if one == other else _UNKNOWN for one, other in pairs), first.written | second.written
    )


def _action(instruction: Instruction) -> str | None:
    op, operand, _, _ = instruction
    if op in INVOKES and op != "invokestatic" and operand.name != "<init>":
        return f'Cannot invoke "{_method_name(operand)}"'
    if op in ("getfield", "putfield"):
        return f'Cannot {"read" if op == "getfield" else "assign"} field "{operand.name}"'
    return _ACTIONS.get(op)


def _method_name(method: MemberRef) -> str:
    parameters = ", ".join(map(_type_name, parse_method(method.descriptor)[0]))
    return f"{_type_name(descriptor_of(method.owner))}.{method.name}({parameters})"


def _type_name(descriptor: str) -> str:
    name = java_name(descriptor)
    return name.removeprefix("java.lang.") if descriptor.lstrip("[") in (OBJECT_TYPE, STRING_TYPE) else name
