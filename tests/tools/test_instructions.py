"""What `inspect` makes of each processor's instructions, on any machine."""

import struct

import pytest

from minijvm.platform.aarch64 import instructions as aarch64
from minijvm.platform.assembly import Flow, Names, Plain
from minijvm.platform.x86_64 import instructions as x86_64
from minijvm.tools.inspection.registers import before_each

MAIN_THREAD, CARDS = 0x5800_1100, 0x6000_0000
NAMES = Names(
    MAIN_THREAD,
    {MAIN_THREAD: "thread", CARDS: "card_table"},
    {32: "card_table"},
    {"thread": {24: "mutator.is_marking", 32: "mutator.card_table"}},
    {MAIN_THREAD + 24: "mutator.is_marking", 0x5800_2040: "space.top", 0x5800_2048: "space.end"},
    {0x5800_2040: "space"},
)
FIND = "mov rax, rsp; and rax, 0xffffffff80000000; mov rax, qword [rax]"
FIND_X8 = "mov x8, sp; and x8, x8, #0xffffffff80000000; ldr x8, [x8]"


def known_before_each(processor, lines, jumps=()):
    successors = [[index + 1] for index in range(len(lines))] + [[]]
    for source, target in jumps:
        successors[source].append(target)
    return before_each([*lines, "ret"], successors, lambda text, known: processor.after(text, known, NAMES))


@pytest.mark.parametrize(
    ("processor", "code", "jumps", "expected"),
    [
        (x86_64, f"{FIND}; mov rcx, qword [rax + 0x20]", [], {"rax": "thread", "rcx": "card_table"}),
        (
            x86_64,
            f"{FIND}; mov qword [rbp - 8], rax; call f; mov rbx, qword [rbp - 8]",
            [],
            {"rbx": "thread"},
        ),
        (
            x86_64,
            f"{FIND}; mov qword [rbp - 8], rax; call f; mov dword [rbp - 4], 0; mov rbx, qword [rbp - 8]",
            [],
            {},
        ),
        (x86_64, "mov rax, rsp; mov eax, eax; mov rsp, rcx", [], {}),
        (
            x86_64,
            "mov ecx, 0x60000000; mov rdx, qword [0x58001120]; sete cl; cmp rdx, 1",
            [],
            {"rdx": "card_table"},
        ),
        (x86_64, "mov edx, 0x60000000; idiv rcx", [], {}),
        (x86_64, "je L1; mov ecx, 0x60000000", [(0, 2)], {}),
        (x86_64, "mov ecx, 0x60000000; mov rdx, rcx; inc rcx; jne L1", [(3, 1)], {}),
        (aarch64, f"{FIND_X8}; ldp x9, x10, [x8, #0x18]", [], {"x8": "thread", "x10": "card_table"}),
        (aarch64, f"{FIND_X8}; stp x1, x8, [sp, #8]; mov w8, w8; ldr x2, [sp, #0x10]", [], {"x2": "thread"}),
        (aarch64, f"{FIND_X8}; str x8, [sp]; str w8, [sp, #4]; ldr x8, [sp]", [], {}),
        (aarch64, f"{FIND_X8}; str x8, [sp]; sub sp, sp, #0x10; ldr x8, [sp]", [], {}),
        (aarch64, f"{FIND_X8}; ldr x9, [x8], #8", [], {}),
        (aarch64, f"{FIND_X8}; swpal x1, x8, [x2]", [], {}),
        (aarch64, f"{FIND_X8}; swpal x8, x1, [x2]; cbz x8, #0x40; stlr x8, [x2]", [], {"x8": "thread"}),
        (aarch64, f"{FIND_X8}; stlxr w8, x1, [x2]", [], {}),
        (aarch64, f"{FIND_X8}; bfi x8, x1, #3, #4", [], {}),
        (aarch64, "mov x0, #-1; movk x0, #0x12, lsl #16; mov w2, w0; bl #0x40", [], {"x2": 0x12_FFFF}),
        (aarch64, "mov w8, #1; add w8, w8, #1; b.ne #4", [(2, 1)], {}),
    ],
)
def test_what_registers_hold(processor, code, jumps, expected):
    known = known_before_each(processor, code.split("; "), jumps)[-1]
    assert {place: holds for place, holds in known.items() if " " not in place} == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "adrp x8, #0x58001000; ldrb w8, [x8, #0x118]",
            "adrp x8, mutator.is_marking; ldrb w8, [x8, mutator.is_marking]",
        ),
        (
            "adrp x8, #0x58001000; add x8, x8, #0x100; ldr x8, [x8, #0x20]; strb wzr, [x8, x9]",
            "adrp x8, thread; add x8, x8, :lo12:thread; ldr x8, [x8<thread>, mutator.card_table];"
            " strb wzr, [x8<card_table>, x9]",
        ),
        (
            "adrp x1, #0x58002000; add x1, x1, #0x40; ldr x2, [x1, #8]",
            "adrp x1, space; add x1, x1, :lo12:space; ldr x2, [x1, #8]  // space.end",
        ),
        ("mov w9, #0x60000000; add x9, x8, x9", "mov w9, card_table; add x9, x8, x9<card_table>"),
        (
            "mov w1, #0x140; movk w1, #0x5100, lsl #16",
            "mov w1, #0x140; movk w1, #0x5100, lsl #16  // 0x51000140",
        ),
        ("mov w1, #0x1000; add x1, x1, #8; ldr x2, [x1]", "mov w1, #0x1000; add x1, x1, #8; ldr x2, [x1]"),
    ],
)
def test_aarch64_names_an_address_that_is_built_in_steps(code, expected):
    lines = code.split("; ")
    named = aarch64.named(lines, known_before_each(aarch64, lines), NAMES, lambda index, offset: False)
    assert "; ".join(named) == expected


def test_aarch64_tells_its_jumps_apart():
    words = 0x1400_0002, 0x9400_0002, 0x5400_0041, 0x3700_0048, 0xD61F_0140, 0xD65F_03C0, 0x8A22_0020
    found = [(each.flow, each.target) for each in aarch64.decode(struct.pack("<7I", *words), 0x100)]
    jumps = [(Flow.JUMP, 0x108), (Flow.CALL, 0x10C), (Flow.BRANCH, 0x110), (Flow.BRANCH, 0x114)]
    assert found == [*jumps, (Flow.JUMP, None), (Flow.RETURN, None), (Flow.ON, None)]  # The last is `bic`.


def test_an_aarch64_jump_table_ends_where_its_range_does():
    code = (
        "cmp w0, #2; b.hi #0x120; adrp x9, #0x1000; add x9, x9, #0x20; adr x10, #0x120; ldrb w11, [x9, x8];"
        " add x10, x10, x11, lsl #2; br x10; ret; ret; ret; ret"
    )
    function = [Plain(0x100 + 4 * n, 4, text, Flow.ON, None) for n, text in enumerate(code.split("; "))]
    cases = aarch64.cases_of_switches(function, lambda at, size: bytes([2, 0, 1, 3])[at - 0x1020 :][:size])
    assert list(cases) == [0x128, 0x120, 0x124]
