"""Disassembles a compiled program, and labels each instruction by the debug information."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from minijvm.gc.interface import access
from minijvm.gc.interface.collectors import plan_for
from minijvm.jit.image.symbols import JAVA
from minijvm.jit.settings import Settings
from minijvm.platform.assembly import Flow, Plain
from minijvm.runtime.image import Image
from minijvm.runtime.program import JAVA_FILE, Program, Tier
from minijvm.tools.barrier_kinds import KINDS
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection.field_names import names_field_of_thread, names_in
from minijvm.tools.inspection.instruction_set import instructions
from minijvm.tools.inspection.model import Instruction
from minijvm.tools.inspection.registers import before_each
from minijvm.tools.inspection.runtime_barriers import RuntimeBarriers
from minijvm.tools.inspection.steps import step_at
from minijvm.tools.reports.debug_info import Frame, ProgramInfo
from minijvm.tools.reports.places import Places, short_name

_PARTS = {int(kind.role): name for name, kind in KINDS.items()}
_JUMPS = (Flow.BRANCH, Flow.JUMP, Flow.RETURN)
_ENDS = (Flow.JUMP, Flow.RETURN, Flow.TRAP)


class Decoded(NamedTuple):
    instruction: Instruction
    position: int  # In the Java code, or 0.
    python: tuple[Frame, ...]  # The lines of Python that it was inlined from, innermost first.
    target: int | None  # Of a direct jump or call.
    flow: Flow

    @property
    def is_jump(self) -> bool:
        return self.flow in _JUMPS

    @property
    def end(self) -> int:
        """Give the address of the next instruction."""
        return self.instruction.address + len(self.instruction.bytes) // 2

    @property
    def runs_on(self) -> bool:
        """Say whether the next instruction can follow this one."""
        return self.flow not in _ENDS


class _Origin(NamedTuple):
    """What the debug information says of an instruction."""

    position: int  # As its own function numbers them.
    python: tuple[Frame, ...]
    part: str
    step: str
    source: str  # In the Python.
    is_in_java: bool


class MachineCode:
    def __init__(self, builder: Builder, settings: Settings, runtime: Image, program: Program) -> None:
        self.program, self.details = program, program.details()
        self.image = functools.reduce(_joined, (batch.code for batch in program.batches))
        self.places = Places(builder, self.details)
        self.function = functools.cache(self._disassemble)
        # The user's Python may change between listings, so what is read from it is kept only here.
        self._origin_of = functools.cache(functools.partial(_origin, functools.cache(_step_and_source)))
        self._java_source = functools.cache(self._source_of)
        self.debug_info = ProgramInfo(program, self.details, builder.cache)
        plan, details = plan_for(settings.build.collector), self.details
        self._barriers = RuntimeBarriers(runtime, plan, lambda: builder.runtime_object(settings))
        tables = (runtime.symbols, self.image.imports, self.image.symbols)
        self._names = names_in(plan, runtime.symbols, details.classes)
        self._own_stores = {store.position for store in details.stores if store.no_store is None}
        self.symbol_at = {address: symbol for table in tables for symbol, address in table.items()}
        for symbol, function in details.functions.items():  # A call of baseline code goes by way of a jump.
            if function.tier == Tier.BASELINE:
                self.symbol_at[program.code.symbols[f"{JAVA}:{symbol.partition(':')[2]}"]] = symbol

    def java_functions(self) -> list[str]:
        return [symbol for symbol in self.details.functions if symbol in self.image.symbols]

    def has(self, symbol: str) -> bool:
        """Say whether a function has code here. An excerpt leaves some out."""
        return bool(self.image.sizes.get(symbol))

    def can_follow(self, symbol: str, caller: int) -> bool:
        """Say whether to list the function that a barrier calls from an address."""
        return self.has(symbol) or self._barriers.holds(symbol, caller)

    def name_of(self, symbol: str) -> str:
        if symbol not in self.details.functions:
            return symbol.rpartition(".")[2].rstrip("'")
        class_name, method, _ = self.details.functions[symbol].method
        return f"{short_name(class_name)}.{method}"

    def is_barrier(self, position: int, part: str) -> bool:
        """Say whether this part of an access is a barrier. A store is one if the plan has its own."""
        return position in self._own_stores if part == "store" else bool(part)

    def _read(self, address: int, size: int) -> bytes:
        image = self.image if address >= self.image.base else self._barriers.image
        offset = address - image.base
        return image.memory[offset : offset + size] if offset >= 0 else b""

    def _disassemble(self, symbol: str) -> list[Decoded]:
        """Decode a function from the very image that a run maps."""
        image = self.image if symbol in self.image.symbols else self._barriers.image
        if not image.sizes.get(symbol):
            return []
        start = image.symbols[symbol]
        code = self._read(start, image.sizes[symbol])
        function = list(instructions.decode(code, start))
        if image is self.image:
            info = self.debug_info.of_object(self.debug_info.number_at(start))
        else:
            info = self._barriers.debug_info
        origins = [self._origin_of(info.own_frames_at(each.address) if info else ()) for each in function]
        for index, user in instructions.users_of_constants(function).items():
            own_origin, users = origins[index], origins[user]  # LLVM gives a shared constant no line.
            is_alike = (own_origin.position, own_origin.part) == (users.position, users.part)
            if not own_origin.step and (is_alike or (users.part and not own_origin.position)):
                origins[index] = users
        jumps = self._jumps(function)
        labels = {function[to].address: f"L{n}" for n, to in enumerate(sorted(set().union(*jumps)), 1)}
        texts, base = self._named(function, jumps, origins), self.details.position_bases.get(symbol, 0)
        decoded = []
        for (address, size, plain, flow, target), text, origin in zip(function, texts, origins, strict=True):
            position, python, part, step, source, is_in_java = origin
            position = position and position + base
            if not (step or (python and (not is_in_java or self.is_barrier(position, part)))):
                source = self._java_source(position)
            calls = label = None
            if target is not None:
                calls = self.name_of(self.symbol_at[target]) if target in self.symbol_at else None
                label = labels.get(target) if flow in _JUMPS else None
                text = f"{plain.rpartition(' ')[0]} {label or calls or hex(target)}"
            own, data = (
                [labels[address]] if address in labels else [],
                code[address - start : address - start + size],
            )
            instruction = Instruction(address, data.hex(), text, part, step, source, calls, False, own, label)
            decoded.append(Decoded(instruction, position, python, target, flow))
        return decoded

    def _jumps(self, function: list[Plain]) -> list[Sequence[int]]:
        """List the indexes of the instructions that each can jump to. A `switch` may go to any case."""
        indexes = {each.address: index for index, each in enumerate(function)}
        jumps: list[Sequence[int]] = [()] * len(function)
        cases = [indexes[address] for address in instructions.cases_of_switches(function, self._read)]
        for index, (_, _, _, flow, target) in enumerate(function):
            if flow is Flow.BRANCH or flow is Flow.JUMP:
                jumps[index] = cases if target is None else [indexes[target]] if target in indexes else ()
        return jumps

    def _named(self, function: list[Plain], jumps: list[Sequence[int]], origins: list[_Origin]) -> list[str]:
        """Give the text of each instruction, with names in it."""
        names, texts, last = self._names, [each.text for each in function], len(function) - 1
        successors = [
            targets if each.flow in _ENDS or index == last else (*targets, index + 1)
            for index, (each, targets) in enumerate(zip(function, jumps, strict=True))
        ]
        known = before_each(texts, successors, lambda text, before: instructions.after(text, before, names))
        known = [
            {} if each.flow is Flow.PADDING else held for each, held in zip(function, known, strict=True)
        ]
        return instructions.named(
            texts,
            known,
            names,
            lambda index, offset: names_field_of_thread(names, origins[index].python, offset),
        )

    def _source_of(self, number: int) -> str:
        position = self.details.positions[number]
        return f"{os.path.basename(self.places.file(position))}:{position.line}" if number else ""


def _joined(lower: Image, upper: Image) -> Image:
    """Give one image that shows two, which a run maps one above the other."""
    memory = lower.memory.ljust(upper.base - lower.base, b"\0") + upper.memory
    tables = lower.imports | upper.imports, lower.symbols | upper.symbols, lower.sizes | upper.sizes
    return Image(lower.base, memory, len(memory), *tables, lower.sections + upper.sections)


def _origin(step_of: Callable[[tuple[Frame, ...]], tuple[str, str]], frames: tuple[Frame, ...]) -> _Origin:
    depth = next((depth for depth, frame in enumerate(frames) if frame.file == JAVA_FILE), len(frames))
    is_in_java = depth < len(frames)
    python, java = frames[:depth], frames[depth] if is_in_java else Frame(JAVA_FILE, 0, 0)
    part = _PARTS.get(java.column, "") if java.line else ""
    step, source = step_of(python) if python and (part or not is_in_java) else ("", "")
    return _Origin(java.line, python, part, step, source, is_in_java)


def _step_and_source(python: tuple[Frame, ...]) -> tuple[str, str]:
    """Give an instruction's step and its line in the barrier.

    A helper such as `card_for` names no steps, so its instructions belong to the line that calls it.
    """
    for frame in python:
        if step := step_at(frame.file, frame.line):
            return step, f"{os.path.basename(frame.file)}:{frame.line}"
    outermost = next((frame for frame in reversed(python) if frame.file != access.__file__), python[-1])
    return "", f"{os.path.basename(outermost.file)}:{outermost.line}" if outermost.line else ""
