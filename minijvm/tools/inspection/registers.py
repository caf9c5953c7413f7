"""Finds out which registers hold the thread, its collector's state or a card table, at each instruction.

It is a forward dataflow analysis over the text of a function's machine code. A register is known to hold
something only if it does so on every path. A call needs no list of the registers that it spoils, since
compiled code never reads such a register before it has written it again.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from minijvm.platform.addresses import STACK_BLOCK_BYTES

THREAD, STATE, CARD_TABLE = "thread", "state", "card_table"
# A thread is found in two steps: the stack pointer leads to its block, whose first word is the thread.
_STACK, _STACK_BLOCK = "stack", "stack block"

Contents = dict[str, str]
"""What each register holds, and each slot of the frame into which one was spilled: `rbx`, `rbp - 0x30`."""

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


def parse(instruction: str) -> tuple[str, list[str]]:
    """Give an instruction's mnemonic, without any prefix, and its operands."""
    mnemonic, _, operands = re.sub("^(lock|rep) ", "", instruction).partition(" ")
    return mnemonic, operands.split(", ") if operands else []


def only_reads(mnemonic: str) -> bool:
    """Say whether an instruction leaves its first operand alone."""
    return bool(_ONLY_READS.match(mnemonic))


class Registers:
    def __init__(self, constants: Mapping[int, str], loaded: Mapping[int, str], thread: int) -> None:
        self.constants = constants  # What each of some addresses is.
        self.loaded = loaded  # What the thread holds at each of some offsets.
        self.thread = thread  # The address of the main thread.

    def before_each(self, code: Sequence[str], successors: Sequence[Sequence[int]]) -> list[Contents]:
        """Give what is known before each instruction. `successors` has the indexes that can follow each."""
        before: dict[int, Contents] = {0: {}}
        pending = [0] if code else []
        while pending:
            index = heappop(pending)
            after = self._after(code[index], before[index])
            for following in successors[index]:
                known = before.get(following)
                common = after if known is None else dict(known.items() & after.items())
                if common != known:
                    before[following] = common
                    heappush(pending, following)
        return [before.get(index, {}) for index in range(len(code))]

    def _after(self, instruction: str, before: Contents) -> Contents:
        mnemonic, operands = parse(instruction)
        result = self._result(mnemonic, operands, before)
        if not (before or result):
            return before
        written = [] if only_reads(mnemonic) else operands[: 2 if mnemonic in _WRITES_TWO else 1]
        is_wide_product = mnemonic == "imul" and len(operands) == 1
        written += _ALSO_WRITES.get("mul" if is_wide_product else mnemonic, ())
        written += ["rsp"] * (mnemonic in ("push", "pop"))
        after = {
            place: contents
            for place, contents in before.items()
            if not any(_overwrites(operand, place) for operand in written)
        }
        if result and (target := _place(operands[0])):
            after[target] = result
        return after

    def _result(self, mnemonic: str, operands: list[str], before: Contents) -> str | None:
        """Say what an instruction puts into its first operand, if that is one of the things we follow."""
        if mnemonic == "and" and before.get(operands[0]) == _STACK and operands[1].startswith(("0x", "-0x")):
            return _STACK_BLOCK if (int(operands[1], 0) + STACK_BLOCK_BYTES) % (1 << 64) == 0 else None
        if mnemonic not in ("mov", "movabs"):
            return None
        source = operands[1]
        if source == "rsp":
            return _STACK
        if source.startswith("0x"):
            return self.constants.get(int(source, 0))
        if found := re.fullmatch(r"qword \[(0x\w+)\]", source):
            return self.loaded.get(int(found[1], 0) - self.thread)
        if found := re.fullmatch(r"qword \[(?!r[bs]p)(r\w+)(?: \+ (\d\w*))?\]", source):
            base, offset = before.get(found[1]), int(found[2] or "0", 0)
            if base == _STACK_BLOCK and offset == 0:
                return THREAD
            return self.loaded.get(offset) if base == THREAD else None
        # Only a constant address fits into half a register.
        contents = before.get(_place(source) or "")
        return contents if source.startswith(("r", "qword")) or contents in self.constants.values() else None


def is_worth_naming(contents: str | None) -> bool:
    return contents not in (None, _STACK, _STACK_BLOCK)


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
