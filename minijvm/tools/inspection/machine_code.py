"""Disassembles a compiled program, and labels each instruction by the debug information."""

from __future__ import annotations

import functools
import os
import re
import struct
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

import capstone

from minijvm.gc.interface import access
from minijvm.gc.interface.collectors import plan_for
from minijvm.jit.image.symbols import JAVA
from minijvm.jit.settings import Settings
from minijvm.runtime.image import Image
from minijvm.runtime.program import JAVA_FILE, Program, Tier
from minijvm.tools.barrier_kinds import KINDS
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection.field_names import FieldNames
from minijvm.tools.inspection.model import Instruction
from minijvm.tools.inspection.steps import step_at
from minijvm.tools.reports.debug_info import Frame, ProgramInfo
from minijvm.tools.reports.places import Places, short_name

_PARTS = {int(kind.role): name for name, kind in KINDS.items()}
_FROM_NEXT_INSTRUCTION = re.compile(r"rip ([-+]) (\w+)")
_JUMP_TABLE = re.compile(r"\[r\w+\*8 \+ (0x\w+)\]")


class Decoded(NamedTuple):
    instruction: Instruction
    position: int  # In the Java code, or 0.
    python: tuple[Frame, ...]  # The lines of Python that it was inlined from, innermost first.
    target: int | None  # Of a direct jump or call.

    @property
    def is_jump(self) -> bool:
        return self.instruction.text.startswith(("j", "ret"))

    @property
    def end(self) -> int:
        """Give the address of the next instruction."""
        return self.instruction.address + len(self.instruction.bytes) // 2

    @property
    def runs_on(self) -> bool:
        """Say whether the next instruction can follow this one."""
        return not self.instruction.text.startswith(("jmp", "ret", "ud2"))


class MachineCode:
    def __init__(self, builder: Builder, settings: Settings, runtime: Image, program: Program) -> None:
        self.program, self.details = program, program.details()
        self.image = functools.reduce(_joined, (batch.code for batch in program.batches))
        self.places = Places(builder, self.details)
        self.function = functools.cache(self._disassemble)
        self.debug_info = ProgramInfo(program, self.details, builder.cache)
        plan, details = plan_for(settings.build.collector), self.details
        self._disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._disassembler.skipdata = True
        tables = (runtime.symbols, self.image.imports, self.image.symbols)
        self._field_names = FieldNames(plan, runtime.symbols, details.classes)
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

    def name_of(self, symbol: str) -> str:
        if symbol not in self.details.functions:
            return symbol.rpartition(".")[2].rstrip("'")
        class_name, method, _ = self.details.functions[symbol].method
        return f"{short_name(class_name)}.{method}"

    def is_barrier(self, position: int, part: str) -> bool:
        """Say whether this part of an access is a barrier. A store is one if the plan has its own."""
        return position in self._own_stores if part == "store" else bool(part)

    def _disassemble(self, symbol: str) -> list[Decoded]:
        """Decode a function from the very image that a run maps."""
        start = self.image.symbols[symbol]
        code = self.image.memory[start - self.image.base : start - self.image.base + self.image.sizes[symbol]]
        function = [
            self._decode(address, code[address - start : address - start + size], mnemonic, operands)
            for address, size, mnemonic, operands in self._disassembler.disasm_lite(code, start)
        ]
        indexes = {each.instruction.address: index for index, each in enumerate(function)}
        cases = [indexes[address] for address in self._cases_of_switches(function, indexes)]
        jumps = [_jumps_from(each, indexes, cases) for each in function]
        labels = {index: f"L{number}" for number, index in enumerate(sorted(set().union(*jumps)), 1)}
        successors = [
            [*targets, *[index + 1] * (each.runs_on and index + 1 < len(function))]
            for index, (each, targets) in enumerate(zip(function, jumps, strict=True))
        ]
        texts = [each.instruction.text for each in function]
        known = self._field_names.registers.before_each(texts, successors)
        named = []
        for index, each in enumerate(function):
            label = labels[indexes[each.target]] if each.is_jump and each.target in indexes else None
            text = texts[index]
            if label:
                text = f"{text.split()[0]} {label}"
            elif each.target is None and not text.startswith("nop"):
                text = self._field_names.written_into(text, known[index], each.python)
            own = [labels[index]] if index in labels else []
            instruction = each.instruction._replace(text=text, labels=own, jumps_to=label)
            named.append(each._replace(instruction=instruction))
        return named

    def _cases_of_switches(self, function: list[Decoded], starts: Container[int]) -> Iterator[int]:
        """Give the addresses in a function's jump tables."""
        for each in function:
            if table := _JUMP_TABLE.search(each.instruction.text):
                offset = int(table[1], 0) - self.image.base
                while 0 <= offset <= len(self.image.memory) - 8:
                    (address,) = struct.unpack_from("<Q", self.image.memory, offset)
                    if address not in starts or address == function[0].instruction.address:
                        break
                    yield address
                    offset += 8

    def _decode(self, address: int, code: bytes, mnemonic: str, operands: str) -> Decoded:
        frames = self.debug_info.frames_at(address)
        depth = next((depth for depth, frame in enumerate(frames) if frame.file == JAVA_FILE), len(frames))
        python, java = frames[:depth], frames[depth] if depth < len(frames) else Frame(JAVA_FILE, 0, 0)
        part = _PARTS.get(java.column, "") if java.line else ""
        is_outside_java = depth == len(frames)
        step, source = _step_and_source(python) if python and (part or is_outside_java) else ("", "")
        if not (step or (python and (is_outside_java or self.is_barrier(java.line, part)))):
            source = self._java_source(java.line)
        is_direct = mnemonic.startswith(("j", "call")) and operands.startswith("0x")
        target = int(operands, 16) if is_direct else None
        calls = self.name_of(self.symbol_at[target]) if target in self.symbol_at else None
        end = address + len(code)
        operands = _FROM_NEXT_INSTRUCTION.sub(lambda found: hex(end + int(found[1] + found[2], 0)), operands)
        text = f"{mnemonic} {calls or operands.replace(' ptr ', ' ')}".rstrip()
        return Decoded(
            Instruction(address, code.hex(), text, part, step, source, calls), java.line, python, target
        )

    def _java_source(self, number: int) -> str:
        position = self.details.positions[number]
        return f"{os.path.basename(self.places.file(position))}:{position.line}" if number else ""


def _joined(lower: Image, upper: Image) -> Image:
    """Give one image that shows two, which a run maps one above the other."""
    memory = lower.memory.ljust(upper.base - lower.base, b"\0") + upper.memory
    tables = lower.imports | upper.imports, lower.symbols | upper.symbols, lower.sizes | upper.sizes
    return Image(lower.base, memory, len(memory), *tables, lower.sections + upper.sections)


def _jumps_from(decoded: Decoded, indexes: Mapping[int, int], cases: list[int]) -> list[int]:
    """List the indexes of the instructions that this one can jump to. A `switch` may go to any case."""
    if not decoded.instruction.text.startswith("j"):
        return []
    if decoded.target is None:
        return cases
    return [indexes[decoded.target]] if decoded.target in indexes else []


def _step_and_source(python: tuple[Frame, ...]) -> tuple[str, str]:
    """Give an instruction's step and its line in the barrier.

    A helper such as `card_for` names no steps, so its instructions belong to the line that calls it.
    """
    for frame in python:
        if step := step_at(frame.file, frame.line):
            return step, f"{os.path.basename(frame.file)}:{frame.line}"
    outermost = next((frame for frame in reversed(python) if frame.file != access.__file__), python[-1])
    return "", f"{os.path.basename(outermost.file)}:{outermost.line}" if outermost.line else ""
