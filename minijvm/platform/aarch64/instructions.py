"""What `inspect` knows of AArch64's instructions. `platform.assembly` lists the functions.

No instruction has room for an address. `mov` and `movk` build a constant 16 bits at a time; and `adrp` gives
the 4 KB that a symbol lies in, to which a later instruction adds the low 12 bits. So we follow numbers too.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import capstone

from minijvm.platform.addresses import PROGRAM_POSITIONS, STACK_BLOCK_BYTES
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
from minijvm.platform.frames import FRAME_RECORD_BYTES

_FLOWS = {
    **dict.fromkeys(("b", "br"), Flow.JUMP),
    **dict.fromkeys(("bl", "blr"), Flow.CALL),
    **dict.fromkeys(("cbz", "cbnz", "tbz", "tbnz"), Flow.BRANCH),
    **dict.fromkeys(("brk", "udf"), Flow.TRAP),
    "ret": Flow.RETURN,
    "nop": Flow.PADDING,
}
_ADRP_BYTES = 4096
_MOST_NEGATIVE_OFFSET = -256
_NEARBY = 32  # How many instructions are searched for the other half of an address.
_FRAME_REGISTERS = ("sp", "x29")
_WHOLE = {f"{size}{number}": f"x{number}" for number in range(31) for size in "wx"} | {"sp": "sp"}
_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}  # Of a register, by its first letter.
_STORE = re.compile(r"(st|swp|cas)\w* ")
_BUILDS_CONSTANT = re.compile(r"(mov|movk|adrp) ([wx]\d+), #")
_ONLY_READS = re.compile(r"(b|br|b\.\w+|bl|blr|[ct]bn?z|ret|f?c?cmpe?|c?cmn|tst|prfu?m|st(?!l?x[rp])\w+)$")
_WRITES_TWO = re.compile(r"ld(n|a?x)?p|casp")
_WRITES_SECOND = re.compile(r"swp|ld(add|clr|eor|set|[su]m(ax|in))")
_ADDRESS = re.compile(r"(?<= )\[(\w+)(?:, #(-?\w+)|(, [^]]+))?\](!|, .+)?")
_REGISTER = re.compile(r"(?<![\w.$])x\d+\b(?![<.])")


class _Parsed(NamedTuple):
    mnemonic: str
    operands: tuple[str, ...]  # Those before any address.
    base: str | None  # Of the address.
    offset: int | None  # None if it is no constant, or if the instruction changes the base.
    changes_base: bool
    written: tuple[int, ...]  # The indexes of the operands that it writes.


@functools.cache
def _disassembler() -> capstone.Cs:
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    disassembler.skipdata = True
    return disassembler


def decode(code: bytes, start: int) -> Iterator[Plain]:
    for address, size, mnemonic, operands in _disassembler().disasm_lite(code, start):
        flow = _FLOWS.get(mnemonic) or (Flow.BRANCH if mnemonic.startswith("b.") else Flow.ON)
        text, target = f"{mnemonic} {operands}".rstrip(), None
        if flow is Flow.BRANCH or mnemonic in ("b", "bl"):
            target = int(operands.rpartition("#")[2], 0)
        yield Plain(address, size, text, flow, target)


def cases_of_switches(function: Sequence[Plain], read: Memory) -> Iterator[int]:
    """Give the addresses in a function's jump tables.

    `adr` gives the first case, and the next instruction loads the distance from there, which `add` scales.
    """
    for index, each in enumerate(function[:-2]):
        if not each.text.startswith("adr "):
            continue
        first, load, add = (_parse(part.text) for part in function[index : index + 3])
        earlier = [_parse(part.text) for part in reversed(function[:index])]
        table = _address_in(load.base, earlier)
        if table is None or add.mnemonic != "add":
            continue
        size, scale = {"ldrb": (1, 4), "ldrh": (2, 4)}.get(load.mnemonic, (4, 1))
        # Without a test of the range before it, a table ends where it stops leading into the function.
        test = next((part for part in earlier[:_NEARBY] if part.mnemonic == "cmp"), None)
        last = _number(test.operands[1]) if test else None
        for number in range(len(function) if last is None else last + 1):
            distance = int.from_bytes(read(table + number * size, size), "little", signed=size == 4)
            address = (_number(first.operands[1]) or 0) + distance * scale
            if not function[0].address < address <= function[-1].address or address % 4:
                break
            yield address


def _address_in(register: str | None, earlier: Sequence[_Parsed]) -> int | None:
    """Find the `adrp` and the `add` that have last put an address into a register. The latest come first."""
    low = None
    for each in earlier:
        if each.operands[:1] == (register,):
            if low is None and each.mnemonic == "add" and (low := _number(each.operands[2])) is not None:
                register = each.operands[1]
            elif low is not None and each.mnemonic == "adrp":
                return (_number(each.operands[1]) or 0) + low
    return None


def users_of_constants(function: Sequence[Plain]) -> dict[int, int]:
    """Give the index of each instruction that builds a constant, with that of its first user in the block."""
    targets = {each.target for each in function}
    users: dict[int, int] = {}
    waiting: dict[str | None, list[int]] = {}  # By register.
    for index, each in enumerate(function):
        if each.address in targets:
            waiting = {}
        if built := _BUILDS_CONSTANT.match(each.text):
            register = _WHOLE.get(built[2])
            waiting[register] = [*(waiting.get(register, ()) if built[1] == "movk" else ()), index]
            continue
        for register in re.findall(r"\b[wx]\d+\b", each.text):
            users |= dict.fromkeys(waiting.pop(_WHOLE.get(register), ()), index)
        if each.flow is not Flow.ON:
            waiting = {}
    return users


def is_store(text: str) -> bool:
    return bool(_STORE.match(text)) and not re.search(r"\[(sp|x29)\b", text)


def touches_memory(text: str) -> bool:
    return ", [" in text


def slot_of_frame(offset: int, frame_bytes: int | None) -> tuple[int, str]:
    """Give a slot's offset and its text. Instructions count from the nearer of `sp` and `x29`."""
    assert frame_bytes is not None
    span = frame_bytes - FRAME_RECORD_BYTES
    above, below = (offset, offset - span) if offset >= 0 else (offset + span, offset)
    if above > -below and below >= _MOST_NEGATIVE_OFFSET:
        return below, f"[x29, #{as_operand(below)}]"
    return above, f"[sp, #{as_operand(above)}]" if above else "[sp]"


def named(texts: Sequence[str], known: Sequence[Contents], names: Names, is_thread: IsThread) -> list[str]:
    """Put names in the place of addresses and offsets, and beside registers that are `known`."""
    naming = _Naming(texts, known, names, is_thread)
    return [naming.text_of(index) for index in range(len(texts))]


class _Naming:
    def __init__(
        self, texts: Sequence[str], known: Sequence[Contents], names: Names, is_thread: IsThread
    ) -> None:
        self.texts, self.known, self.names, self.is_thread = texts, known, names, is_thread
        self.code = [_parse(text) for text in texts]

    def text_of(self, index: int) -> str:
        each = self.code[index]
        text = self._with_field(index) if each.base else self._with_constant(index)

        def register(found: re.Match[str]) -> str:
            holds = self._holds(index, found[0])
            is_result = text.count(",", 0, found.start()) in each.written
            return f"{found[0]}<{holds}>" if holds in WORTH_NAMING and not is_result else found[0]

        return _REGISTER.sub(register, text)

    def _holds(self, index: int, register: str) -> str | int | None:
        holds = self.known[index].get(register)
        return self.names.constants.get(holds, holds) if isinstance(holds, int) else holds

    def _name_of(self, address: int) -> str:
        names = self.names
        return (
            names.constants.get(address)
            or names.structs.get(address)
            or names.statics.get(address, hex(address))
        )

    def _with_field(self, index: int) -> str:
        """Name what a load or a store touches."""
        text, (_, _, base, offset, _, _) = self.texts[index], self.code[index]
        if base is None or base in _FRAME_REGISTERS or offset is None:
            return text
        start, holds = text[: text.rindex("[")], self._holds(index, base)
        holds = THREAD if holds is None and self.is_thread(index, offset) else holds
        if isinstance(holds, str):
            name = self.names.fields.get(holds, {}).get(offset)
            return f"{start}[{base}<{holds}>, {name}]" if name else text
        if holds is None or holds < PROGRAM_POSITIONS:
            return text
        name = self.names.statics.get(holds + offset) or hex(holds + offset)
        return f"{start}[{base}, {name}]" if self._completed(index) else f"{text}  // {name}"

    def _with_constant(self, index: int) -> str:
        """Name the address that an instruction builds, or helps to build."""
        text, each = self.texts[index], self.code[index]
        start = text.rpartition(" ")[0]
        if each.mnemonic == "adrp":
            return f"{start} {self._sought_by(index)}"
        if address := self._completed(index):
            return f"{start} :lo12:{self._name_of(address)}"
        result = _result(each, self.known[index], self.names)
        if isinstance(result, int) and each.mnemonic == "movk":
            return f"{text}  // {self._name_of(result)}"
        if isinstance(result, int) and result in self.names.constants and re.match(r"mov \w+, #", text):
            return f"{start} {self._name_of(result)}"
        return text

    def _completed(self, index: int, register: str | None = None) -> int | None:
        """Give the address, if an instruction adds the low bits to what `adrp` has put into a register."""
        each = self.code[index]
        is_sum = each.mnemonic == "add" and len(each.operands) == 3
        base, low = (each.operands[1], _number(each.operands[2])) if is_sum else (each.base, each.offset)
        high = self.known[index].get(base or "")
        if not isinstance(high, int) or low is None or register not in (None, base):
            return None
        is_high_half = high >= PROGRAM_POSITIONS and high % _ADRP_BYTES == 0 and high in self._pages
        return high + low if is_high_half and 0 <= low < _ADRP_BYTES else None

    @functools.cached_property
    def _pages(self) -> set[int | None]:
        return {_number(each.operands[1]) for each in self.code if each.mnemonic == "adrp"}

    def _sought_by(self, index: int) -> str:
        """Name the first address that is completed from this `adrp`, or else give its own number."""
        register, page = self.code[index].operands
        for later in range(index + 1, min(index + _NEARBY, len(self.code))):
            if self.known[later].get(register) == _number(page) and (
                address := self._completed(later, register)
            ):
                return (
                    self.names.statics.get(address, hex(address))
                    if self.code[later].base
                    else self._name_of(address)
                )
        return page


def after(text: str, before: Contents, names: Names) -> Contents:
    """Give what is known after an instruction. A slot of the frame has a name such as `sp 16`."""
    each = _parse(text)
    spoiled = {_WHOLE.get(each.operands[index]) for index in each.written}
    spoiled |= {each.base} if each.changes_base else set()
    spoiled |= {"x0", "x1", "x30"} if each.mnemonic in ("bl", "blr") else set()
    known = {place: holds for place, holds in before.items() if place.partition(" ")[0] not in spoiled}
    if each.base is None:
        result = _result(each, before, names)
        if result is not None and each.operands[0] in _WHOLE and each.operands[0] not in _FRAME_REGISTERS:
            known[_WHOLE[each.operands[0]]] = result
    elif each.base in _FRAME_REGISTERS and _STORE.match(text):
        _spill(each, before, known)
    elif each.mnemonic in ("ldr", "ldur", "ldp", "ldar", "ldapr") and each.offset is not None:
        for number, register in enumerate(each.operands):
            offset = each.offset + 8 * number
            loaded = before.get(f"{each.base} {offset}") or names.loaded_from(before.get(each.base), offset)
            if loaded and register.startswith("x") and register in _WHOLE:
                known[register] = loaded
    return known


def _spill(store: _Parsed, before: Contents, known: Contents) -> None:
    """Note what a store puts into the frame, and forget what it overwrites."""
    size = _BYTES.get(store.operands[0][0], 64)
    for place in [place for place in known if place.startswith(f"{store.base} ")]:
        if store.offset is None or -8 < int(place.split()[1]) - store.offset < size * len(store.operands):
            del known[place]
    for number, register in enumerate(store.operands if store.offset is not None else ()):
        holds = before.get(register)
        if isinstance(holds, str) or (holds or 0) >= PROGRAM_POSITIONS:
            known[f"{store.base} {(store.offset or 0) + 8 * number}"] = before[register]


def _result(each: _Parsed, before: Contents, names: Names) -> str | int | None:
    """Say what an instruction that touches no memory puts into its first operand, if we follow that."""
    if each.mnemonic not in ("mov", "movk", "adrp", "add", "and"):
        return None
    target, source, *others = each.operands
    mask = (1 << (32 if target.startswith("w") else 64)) - 1
    holds = STACK if source == "sp" else before.get(_WHOLE.get(source, ""), _number(source))
    if each.mnemonic in ("mov", "adrp"):
        return holds & mask if isinstance(holds, int) else holds if target.startswith("x") else None
    shift = int(others.pop().removeprefix("lsl #")) if others and others[-1].startswith("lsl #") else 0
    if each.mnemonic == "movk":
        old = before.get(_WHOLE.get(target, ""))
        if isinstance(old, int) and isinstance(holds, int):
            return (old & ~(0xFFFF << shift) & mask) | (holds << shift)
        return None
    number = _number(others[0])
    if number is None:
        return None
    if each.mnemonic == "add":
        return (holds + (number << shift)) & mask if isinstance(holds, int) else None
    return STACK_BLOCK if holds == STACK and (number + STACK_BLOCK_BYTES) % (1 << 64) == 0 else None


@functools.lru_cache(maxsize=4096)
def _parse(text: str) -> _Parsed:
    address = _ADDRESS.search(text)
    mnemonic, _, rest = (text[: address.start()].rstrip(", ") if address else text).partition(" ")
    operands = tuple(rest.split(", ")) if rest else ()
    written: tuple[int, ...] = (0, 1) if _WRITES_TWO.match(mnemonic) else (0,)
    written = (1,) if _WRITES_SECOND.match(mnemonic) else written
    written = () if _ONLY_READS.match(mnemonic) or not operands else written
    if not address:
        return _Parsed(mnemonic, operands, None, None, False, written)
    base, offset, index, change = address.groups()
    return _Parsed(
        mnemonic, operands, base, None if index or change else int(offset or "0", 0), bool(change), written
    )


def _number(operand: str) -> int | None:
    """Give the value of an operand that is a whole number."""
    return int(operand[1:], 0) if re.fullmatch(r"#-?(0x[0-9a-f]+|\d+)", operand) else None
