"""What `inspect` knows of x86-64's instructions. `platform.assembly` lists the functions."""

import functools
import re
import struct
from collections.abc import Iterator, Sequence

import capstone

from minijvm.platform.addresses import STACK_BLOCK_BYTES
from minijvm.platform.assembly import (
    STACK,
    STACK_BLOCK,
    THREAD,
    WORTH_NAMING,
    Contents,
    Flow,
    IsThread,
    Memory,
    Names,
    Plain,
    as_operand,
)

_FLOWS = {"jmp": Flow.JUMP, "call": Flow.CALL, "ret": Flow.RETURN, "ud2": Flow.TRAP, "nop": Flow.PADDING}
_FROM_NEXT_INSTRUCTION = re.compile(r"rip ([-+]) (\w+)")
_JUMP_TABLE = re.compile(r"\[r\w+\*8 \+ (0x\w+)\]")
_STORE = re.compile(r"(v?mov|xchg|vp?extr|vpscatter)\w* \w+ \[")
_WORD_IN_MEMORY = re.compile(r"qword \[(?:(0x\w+)|(?!r[bs]p)(r\w+)(?: \+ (\d\w*))?)\]")
_FIXED_ADDRESS = re.compile(r"(?<=\[)0x\w+(?=\])")
_CONSTANT = re.compile(r"(?<=[+,] )0x\w+")
_REGISTER_PLUS_OFFSET = re.compile(r"(?<=\[)(r\w+)(?: \+ (\d\w*))?(?=\])")
_REGISTER = re.compile(r"(?<![\w.$])r\w+\b(?![<.])")
_WHOLE = {
    **{
        name: f"r{x}x" for x in "abcd" for name in (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h")
    },
    **{name: f"r{x}" for x in ("si", "di", "bp", "sp") for name in (f"r{x}", f"e{x}", x, f"{x}l")},
    **{f"r{number}{size}": f"r{number}" for number in range(8, 16) for size in ("", "d", "w", "b")},
}  # fmt: skip
_ONLY_READS = re.compile(r"(cmp|test|push|bt|j\w+|call|nop|ret|prefetch\w*)$")
_ALSO_WRITES = {  # Registers that the instruction does not name.
    **dict.fromkeys(("mul", "div", "idiv"), ("rax", "rdx")),
    **dict.fromkeys(("cqo", "cdq", "cwd"), ("rdx",)),
    **dict.fromkeys(("call", "cmpxchg", "cdqe", "cwde"), ("rax",)),
    **dict.fromkeys(("movsb", "movsq", "stosb", "stosq"), ("rcx", "rsi", "rdi")),
}
_WRITES_TWO = ("xchg", "xadd", "mulx")
_FRAME_SLOT = re.compile(r"(\w+) \[(r[bs]p(?: [-+] \d\w*)?)\]")
_BYTES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32}


@functools.cache
def _disassembler() -> capstone.Cs:
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.skipdata = True
    return disassembler


def decode(code: bytes, start: int) -> Iterator[Plain]:
    for address, size, mnemonic, operands in _disassembler().disasm_lite(code, start):
        flow = _FLOWS.get(mnemonic) or (Flow.BRANCH if mnemonic[0] == "j" else Flow.ON)
        is_direct = flow is not Flow.ON and operands.startswith("0x")
        if relative := "rip" in operands and _FROM_NEXT_INSTRUCTION.search(operands):
            operands = operands.replace(relative[0], hex(address + size + int(relative[1] + relative[2], 0)))
        text = f"{mnemonic} {operands.replace(' ptr ', ' ')}".rstrip()
        yield Plain(address, size, text, flow, int(operands, 16) if is_direct else None)


def cases_of_switches(function: Sequence[Plain], read: Memory) -> Iterator[int]:
    """Give the addresses in a function's jump tables. A table ends where it leads out of the function."""
    for each in function:
        if table := "*8" in each.text and _JUMP_TABLE.search(each.text):
            entry, starts = int(table[1], 0), {later.address for later in function[1:]}
            while len(word := read(entry, 8)) == 8 and (address := struct.unpack("<Q", word)[0]) in starts:
                yield address
                entry += 8


def users_of_constants(function: Sequence[Plain]) -> dict[int, int]:
    """Give none, since here a constant is a part of the instruction that uses it."""
    return {}


def is_store(text: str) -> bool:
    return bool(_STORE.match(text))


def touches_memory(text: str) -> bool:
    return "[" in text


def slot_of_frame(offset: int, frame_bytes: int | None) -> tuple[int, str]:
    """Give a slot's offset and its text. Instructions count from `rbp` if they can, and a map from `rsp`."""
    if offset >= 0 and frame_bytes is not None:
        offset -= frame_bytes - 8
    size = as_operand(abs(offset))
    return offset, f"[rbp - {size}]" if offset < 0 else f"[rsp + {size}]" if offset else "[rsp]"


def named(texts: Sequence[str], known: Sequence[Contents], names: Names, is_thread: IsThread) -> list[str]:
    """Put names in the place of addresses and offsets, and beside registers that are `known`."""

    def at_offset(found: re.Match[str]) -> str:
        register, offset = found[1], int(found[2] or "0", 0)
        may_be_thread = register not in ("rsp", "rbp") and is_thread(index, offset)
        holds = str(known[index].get(register) or THREAD * may_be_thread)
        name = names.fields.get(holds, {}).get(offset)
        return f"{register}<{holds}> + {name}" if name else found[0]

    def register(found: re.Match[str]) -> str:
        holds, (mnemonic, _) = known[index].get(found[0]), _parse(texts[index])
        is_written = found.start() == len(mnemonic) + 1 and not _ONLY_READS.match(mnemonic)
        return f"{found[0]}<{holds}>" if holds in WORTH_NAMING and not is_written else found[0]

    def static(found: re.Match[str]) -> str:
        return names.statics.get(int(found[0], 0), found[0])

    def constant(found: re.Match[str]) -> str:
        return names.constants.get(int(found[0], 0), found[0])

    result = []
    for index, text in enumerate(texts):
        text = _REGISTER_PLUS_OFFSET.sub(at_offset, text) if "[r" in text else text
        text = _REGISTER.sub(register, text) if known[index] else text
        result.append(_CONSTANT.sub(constant, _FIXED_ADDRESS.sub(static, text)) if "0x" in text else text)
    return result


def after(text: str, before: Contents, names: Names) -> Contents:
    """Give what is known after an instruction. A slot of the frame has a name such as `rbp - 0x30`."""
    if not (before or text.startswith("mov")):
        return before
    mnemonic, operands = _parse(text)
    result = _result(mnemonic, operands, before, names)
    if not (before or result):
        return before
    written = [] if _ONLY_READS.match(mnemonic) else operands[: 2 if mnemonic in _WRITES_TWO else 1]
    is_wide_product = mnemonic == "imul" and len(operands) == 1
    written += _ALSO_WRITES.get("mul" if is_wide_product else mnemonic, ())
    written += ["rsp"] * (mnemonic in ("push", "pop"))
    known = {
        place: contents
        for place, contents in before.items()
        if not any(_overwrites(operand, place) for operand in written)
    }
    if result and (target := _place(operands[0])):
        known[target] = result
    return known


def _parse(text: str) -> tuple[str, list[str]]:
    """Give an instruction's mnemonic, without any prefix, and its operands."""
    mnemonic, _, operands = text.removeprefix("lock ").removeprefix("rep ").partition(" ")
    return mnemonic, operands.split(", ") if operands else []


def _result(mnemonic: str, operands: list[str], before: Contents, names: Names) -> str | int | None:
    """Say what an instruction puts into its first operand, if that is one of the things we follow."""
    if mnemonic == "and" and before.get(operands[0]) == STACK and operands[1].startswith(("0x", "-0x")):
        return STACK_BLOCK if (int(operands[1], 0) + STACK_BLOCK_BYTES) % (1 << 64) == 0 else None
    if mnemonic not in ("mov", "movabs"):
        return None
    source = operands[1]
    if source == "rsp":
        return STACK
    if source.startswith("0x"):
        return names.constants.get(int(source, 0))
    if word := _WORD_IN_MEMORY.fullmatch(source):
        return names.loaded_from(int(word[1], 0) if word[1] else before.get(word[2]), int(word[3] or "0", 0))
    # Only a constant address fits into half a register.
    contents = before.get(_place(source) or "") if before else None
    return contents if source.startswith(("r", "qword")) or contents in names.constants.values() else None


def _place(operand: str) -> str | None:
    """Give the register or the frame's slot that an operand is, if it is wide enough for an address."""
    if slot := _FRAME_SLOT.fullmatch(operand):
        return slot[2] if slot[1] == "qword" else None
    is_wide = re.fullmatch(r"[re][a-z]{2}|r\d+d?", operand)
    return _WHOLE.get(operand) if is_wide else None


def _overwrites(operand: str, place: str) -> bool:
    """Say whether a write to this operand changes what a register or a slot of the frame holds."""
    if not (slot := _FRAME_SLOT.match(operand)):
        return _WHOLE.get(operand) == place.partition(" ")[0]
    (base, start), (own_base, own_start) = _base_and_offset(slot[2]), _base_and_offset(place)
    return base == own_base and own_start - _BYTES.get(slot[1], 64) < start < own_start + 8


def _base_and_offset(place: str) -> tuple[str, int]:
    base, _, offset = place.partition(" ")
    return base, int(offset.replace(" ", "") or "0", 0)
