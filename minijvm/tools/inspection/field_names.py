"""Writes the names of fields into instructions, where a barrier reads its thread or its collector."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.lowlevel import Struct
from minijvm.lowlevel.types import layout_of
from minijvm.runtime.threads import main_thread
from minijvm.tools.reports.debug_info import Frame

_FIXED_ADDRESS = re.compile(r"(?<=\[)rip ([-+]) (\w+)")
_REGISTER_PLUS_OFFSET = re.compile(r"(?<=\[)(r\w+)(?: \+ (\d\w*))?(?=\])")
_LOAD_OF_STATE = re.compile(r"mov (\w+), qword \[.*mutator\.state\]")


class FieldNames:
    """Names the fields in one function's instructions, which must be given in order."""

    def __init__(self, plan: Plan, symbols: Mapping[str, int]) -> None:
        state = plan.attributes.thread_state
        self._of_mutator = dict(_fields(Mutator, 0, "mutator."))
        self._of_state = dict(_fields(state, 0, "state.")) if state else {}
        self._by_address = {
            address: name
            for prefix, static in _statics(plan)
            if (start := symbols.get(vars(static)["symbol"]))
            for address, name in _fields(type(static), start, f"{prefix}.")
        }
        # A program with one thread keeps it at a fixed address.
        self._by_address |= _fields(Mutator, symbols[vars(main_thread)["symbol"]], "mutator.")
        self._state_register = ""  # The register that is known to hold `mutator.state`.

    def forget_registers(self) -> None:
        """Note that the next instruction can be reached from elsewhere."""
        self._state_register = ""

    def written_into(self, text: str, next_address: int, python: Sequence[Frame]) -> str:
        """Give the instruction with a field's name in the place of its address or its offset."""

        def at_fixed_address(found: re.Match[str]) -> str:
            return self._by_address.get(next_address + int(found[1] + found[2], 0), found[0])

        def at_offset(found: re.Match[str]) -> str:
            name = self._field_at(found[1], int(found[2] or "0", 0), python)
            return f"{found[1]} + {name}" if name else found[0]

        text = _REGISTER_PLUS_OFFSET.sub(at_offset, _FIXED_ADDRESS.sub(at_fixed_address, text))
        if loaded := _LOAD_OF_STATE.fullmatch(text):
            self._state_register = loaded[1]
        elif self._state_register and _may_change(text, self._state_register):
            self.forget_registers()
        return text

    def _field_at(self, register: str, offset: int, python: Sequence[Frame]) -> str | None:
        if register == self._state_register:
            return self._of_state.get(offset)
        # Any register may hold the thread. So the line of Python must name the field that has this offset.
        if offset and register not in ("rsp", "rbp") and (name := self._of_mutator.get(offset)):
            written = ".".join(name.split(".")[:2])
            if any(written in linecache.getline(frame.file, frame.line) for frame in python):
                return name
        return None


def _may_change(instruction: str, register: str) -> bool:
    """Say whether the instruction may write to any part of the register, such as `eax` of `rax`."""
    stem = register.removeprefix("r").removesuffix("x")
    is_first_operand = re.match(rf"(?!cmp|test|push)\w+ [re]?{stem}[xlhdwb]?\b", instruction)
    return bool(is_first_operand or re.match(r"call|jmp|ret|lock|xchg|i?div|mul|cqo|cdq|rep", instruction))


def _statics(plan: Plan) -> Iterator[tuple[str, Struct]]:
    """Give the collector, and each static that has a name in the module of a barrier or of what that imports.

    The barrier's own names come last, so that they win.
    """
    yield "collector", plan.collector
    barriers = list(filter(inspect.isfunction, plan))
    imported = [
        value for each in barriers for value in each.__globals__.values() if inspect.isfunction(value)
    ]
    for function in imported + barriers:
        for name, value in function.__globals__.items():
            if isinstance(value, Struct) and "symbol" in vars(value):
                yield name, value


def _fields(struct: type[Struct], address: int, prefix: str) -> Iterator[tuple[int, str]]:
    for name, field in layout_of(cast(Any, struct)).fields.items():
        if field.type.in_place and field.type.kind == "struct":
            yield from _fields(field.type.python, address + field.offset, f"{prefix}{name}.")
        else:
            yield address + field.offset, prefix + name
