"""Decodes a method's bytecode into instructions, turning byte offsets into indexes."""

from __future__ import annotations

import struct
from itertools import pairwise
from struct import unpack_from
from typing import Any

from minijvm.classfile.descriptors import descriptor_of, slot_count
from minijvm.classfile.model import ClassFileError, Constant, Instruction, Switch
from minijvm.classfile.opcodes import (
    FIELD_ACCESSES,
    IMPLICIT_CONSTANTS,
    INVOKES,
    JUMPS,
    LOCAL_ACCESSES,
    MNEMONICS,
    PRIMITIVE_ARRAYS,
    TYPE_OPERATIONS,
    is_two_slot_constant,
)
from minijvm.classfile.pool import PoolReader

_WITH_OPERANDS = (
    LOCAL_ACCESSES
    | JUMPS
    | FIELD_ACCESSES
    | INVOKES
    | TYPE_OPERATIONS
    | {"jsr", "jsr_w", "ret"}
    | {"bipush", "sipush", "ldc", "ldc_w", "ldc2_w", "iinc", "goto_w", "tableswitch", "lookupswitch"}
    | {"invokedynamic", "newarray", "anewarray", "multianewarray", "wide"}
)


def _one_byte_meaning(mnemonic: str) -> tuple[str, Any]:
    if mnemonic in IMPLICIT_CONSTANTS:
        return "ldc", IMPLICIT_CONSTANTS[mnemonic]
    op, _, slot = mnemonic.partition("_")
    return (op, int(slot)) if op in LOCAL_ACCESSES else (mnemonic, None)


_ONE_BYTE = {
    opcode: _one_byte_meaning(mnemonic)
    for opcode, mnemonic in enumerate(MNEMONICS)
    if mnemonic not in _WITH_OPERANDS
}


class Undecodable(ClassFileError):
    """The bytes at an offset are no instruction, or they jump to where none starts."""

    def __init__(self, offset: int, problem: object, decoded: list[Instruction]) -> None:
        super().__init__(f"at offset {offset}: {problem}")
        self.offset = offset
        self.decoded = decoded  # As far as decoding got. Their targets are still offsets.


def decode(code: bytes, pool: PoolReader, lines: dict[int, int]) -> tuple[list[Instruction], dict[int, int]]:
    """The instructions, and the index for each one's offset. The end of the code has an index too."""
    instructions: list[Instruction] = []
    indexes: dict[int, int] = {}
    jumps: list[int] = []
    offset = line = 0
    try:
        while offset < len(code):
            indexes[offset] = len(instructions)
            line = lines.get(offset, line)
            meaning = _ONE_BYTE.get(code[offset])
            if meaning is None:
                op, operand, size = _decode_operands(code, offset, pool)
                if op in JUMPS or op in ("switch", "jsr"):
                    jumps.append(len(instructions))
            else:
                (op, operand), size = meaning, 1
            instructions.append(Instruction(op, operand, line, offset))
            offset += size
        resolved = instructions[:]
        for index in jumps:
            op, operand, line, offset = instructions[index]
            if op == "switch":
                cases = tuple((key, index_at(indexes, target)) for key, target in operand.cases)
                operand = Switch(cases, index_at(indexes, operand.default))
            else:
                operand = index_at(indexes, operand)
            resolved[index] = Instruction(op, operand, line, offset)
    except (struct.error, IndexError):
        raise Undecodable(offset, "the code ends inside this instruction", instructions) from None
    except ClassFileError as error:
        raise Undecodable(offset, error, instructions) from None
    indexes[len(code)] = len(instructions)
    return resolved, indexes


def index_at(indexes: dict[int, int], offset: int) -> int:
    if offset not in indexes:
        raise ClassFileError(f"no instruction starts at offset {offset}")
    return indexes[offset]


def _mnemonic(opcode: int) -> str:
    if opcode >= len(MNEMONICS):
        raise ClassFileError(f"unknown opcode {opcode}")
    return MNEMONICS[opcode]


def _decode_operands(code: bytes, offset: int, pool: PoolReader) -> tuple[str, Any, int]:
    """The name, operand and size of an instruction longer than one byte. Targets are still offsets."""
    op = _mnemonic(code[offset])
    at = offset + 1
    if op in LOCAL_ACCESSES or op == "ret":
        return op, code[at], 2
    if op in JUMPS or op == "jsr":
        return op, offset + unpack_from(">h", code, at)[0], 3
    match op:
        case "bipush":
            return "ldc", Constant("int", unpack_from(">b", code, at)[0]), 2
        case "sipush":
            return "ldc", Constant("int", unpack_from(">h", code, at)[0]), 3
        case "ldc":
            return "ldc", _loaded_constant(op, code[at], pool), 2
        case "iinc":
            return op, unpack_from(">Bb", code, at), 3
        case "newarray":
            if code[at] not in PRIMITIVE_ARRAYS:
                raise ClassFileError(f"newarray has the unknown element type {code[at]}")
            return op, PRIMITIVE_ARRAYS[code[at]], 2
        case "goto_w" | "jsr_w":
            return op.removesuffix("_w"), offset + unpack_from(">i", code, at)[0], 5
        case "tableswitch" | "lookupswitch":
            return "switch", *_decode_switch(op, code, offset)
        case "wide":
            return _decode_wide(code, at)
    return _decode_pool_operand(op, code, at, pool)


def _decode_pool_operand(op: str, code: bytes, at: int, pool: PoolReader) -> tuple[str, Any, int]:
    index = (code[at] << 8) | code[at + 1]
    if op in FIELD_ACCESSES:
        return op, pool.member(index, is_field=True), 3
    if op in TYPE_OPERATIONS:
        return op, pool.class_name(index), 3
    match op:
        case "ldc_w" | "ldc2_w":
            return "ldc", _loaded_constant(op, index, pool), 3
        case "anewarray":
            return "newarray", "[" + descriptor_of(pool.class_name(index)), 3
        case "multianewarray":
            return op, (pool.class_name(index), code[at + 2]), 4
        case "invokedynamic":
            if code[at + 2] or code[at + 3]:
                raise ClassFileError(f"the last two bytes of {op} must be zero")
            return op, pool.call_site(index), 5
        case "invokeinterface":
            member = pool.member(index, is_field=False)
            if code[at + 3]:
                raise ClassFileError(f"the last byte of {op} must be zero")
            if code[at + 2] != (slots := 1 + slot_count(member.descriptor)):
                raise ClassFileError(
                    f"the count of {op} is {code[at + 2]}, but its operands fill {slots} slots"
                )
            return op, member, 5
    return op, pool.member(index, is_field=False), 3


def _loaded_constant(op: str, index: int, pool: PoolReader) -> Constant:
    constant = pool.constant(index)
    if is_two_slot_constant(constant) != (op == "ldc2_w"):
        raise ClassFileError(f"{op} cannot load the {constant.kind} constant #{index}")
    return constant


def _decode_wide(code: bytes, at: int) -> tuple[str, Any, int]:
    op = _mnemonic(code[at])
    if op == "iinc":
        return op, unpack_from(">Hh", code, at + 1), 6
    if op not in LOCAL_ACCESSES and op != "ret":
        raise ClassFileError(f"wide cannot precede {op}")
    return op, unpack_from(">H", code, at + 1)[0], 4


def _decode_switch(op: str, code: bytes, offset: int) -> tuple[Switch, int]:
    at = (offset + 4) & ~3  # The operands are aligned to four bytes.
    keys: range | tuple[int, ...]
    if op == "tableswitch":
        default, low, high = unpack_from(">3i", code, at)
        if low > high:
            raise ClassFileError(f"tableswitch has the empty range {low} to {high}")
        keys = range(low, high + 1)
        distances = unpack_from(f">{len(keys)}i", code, at + 12)
        end = at + 12 + 4 * len(keys)
    else:
        default, count = unpack_from(">iI", code, at)
        pairs = unpack_from(f">{2 * count}i", code, at + 8)
        keys, distances = pairs[::2], pairs[1::2]
        if any(first >= second for first, second in pairwise(keys)):
            raise ClassFileError("the keys of lookupswitch are not in increasing order")
        end = at + 8 + 8 * count
    cases = tuple((key, offset + distance) for key, distance in zip(keys, distances, strict=True))
    return Switch(cases, offset + default), end - offset
