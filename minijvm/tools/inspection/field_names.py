"""Writes names into instructions: of fields, of the card table, and of what some registers hold."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from minijvm.gc import cards
from minijvm.gc.interface.plan import Plan
from minijvm.lowlevel import Struct
from minijvm.lowlevel.types import layout_of
from minijvm.runtime.program import ClassLayout
from minijvm.runtime.threads import Thread, main_thread
from minijvm.tools.inspection import registers
from minijvm.tools.inspection.registers import CARD_TABLE, STATE, THREAD, Contents, Registers
from minijvm.tools.reports.debug_info import Frame
from minijvm.tools.reports.places import short_name

_FIXED_ADDRESS = re.compile(r"(?<=\[)0x\w+(?=\])")
_CONSTANT = re.compile(r"(?<=[+,] )0x\w+")
_REGISTER_PLUS_OFFSET = re.compile(r"(?<=\[)(r\w+)(?: \+ (\d\w*))?(?=\])")
_REGISTER = re.compile(r"(?<![\w.$])r\w+\b(?![<.])")


class FieldNames:
    def __init__(self, plan: Plan, symbols: Mapping[str, int], classes: Sequence[ClassLayout]) -> None:
        state, thread = plan.attributes.thread_state, symbols[vars(main_thread)["symbol"]]
        of_thread = {
            offset: name.removeprefix("thread.") if name.startswith("thread.mutator.") else name
            for offset, name in _fields(Thread, 0, "thread.")
        }
        self._fields_of = {THREAD: of_thread, STATE: dict(_fields(state, 0, "state.")) if state else {}}
        self._by_address = {
            address: name
            for prefix, static in _statics(plan)
            if (start := symbols.get(vars(static)["symbol"]))
            for address, name in _fields(type(static), start, f"{prefix}.")
        }
        for cls in classes:
            self._by_address |= {field.place: f"{short_name(cls.name)}.{field.name}" for field in cls.statics}
        # A program with one thread keeps it at a fixed address.
        self._by_address |= {thread + offset: name for offset, name in of_thread.items()}
        self._constants = {thread: THREAD}
        if plan.attributes.card_states:
            self._constants[int(cards.CARD_TABLE)] = CARD_TABLE
        pointers = {"mutator.state": STATE, "mutator.card_table": CARD_TABLE}
        loaded = {offset: pointers[name] for offset, name in of_thread.items() if name in pointers}
        self.registers = Registers(self._constants, loaded, thread)

    def written_into(self, text: str, known: Contents, python: Sequence[Frame]) -> str:
        """Give an instruction with names in the place of addresses and offsets, and beside its registers.

        `known` is what the registers hold before it, and `python` the lines that it was inlined from.
        """

        def at_offset(found: re.Match[str]) -> str:
            register, offset = found[1], int(found[2] or "0", 0)
            holds = known.get(register) or (THREAD if self._is_thread(register, offset, python) else "")
            name = self._fields_of.get(holds, {}).get(offset)
            return f"{register}<{holds}> + {name}" if name else found[0]

        def named_register(found: re.Match[str]) -> str:
            holds = known.get(found[0])
            is_written = found.start() == len(mnemonic) + 1 and not registers.only_reads(mnemonic)
            return f"{found[0]}<{holds}>" if registers.is_worth_naming(holds) and not is_written else found[0]

        def named_constant(found: re.Match[str]) -> str:
            return self._constants.get(int(found[0], 0), found[0])

        mnemonic, _ = registers.parse(text)
        text = _REGISTER.sub(named_register, _REGISTER_PLUS_OFFSET.sub(at_offset, text))
        text = _FIXED_ADDRESS.sub(lambda found: self._by_address.get(int(found[0], 0), found[0]), text)
        return _CONSTANT.sub(named_constant, text)

    def _is_thread(self, register: str, offset: int, python: Sequence[Frame]) -> bool:
        """Say whether the line of Python names the thread's field at this offset.

        That is how the thread is found in a slow path, which gets it as an argument.
        """
        name = self._fields_of[THREAD].get(offset, "")
        if not offset or register in ("rsp", "rbp") or not name.startswith("mutator."):
            return False
        written = ".".join(name.split(".")[:2])
        return any(written in linecache.getline(frame.file, frame.line) for frame in python)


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
