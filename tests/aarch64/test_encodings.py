"""The bytes that we write for AArch64, as a disassembler reads them. These tests need no emulator."""

import ctypes
import re
import struct
from pathlib import Path

import capstone
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minijvm
from minijvm.platform import aarch64, addresses, x86_64

CODE = st.integers(addresses.RUNTIME_IMAGE, addresses.NO_CODE).map(lambda address: address & -4)
DATA = st.integers(0, addresses.HEAP_START - 1).map(lambda address: address & -16)
quickly = settings(max_examples=50, derandomize=True, deadline=None)


def listing(code, address=0):
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    lines = [f"{name} {operands}" for _, _, name, operands in disassembler.disasm_lite(bytes(code), address)]
    return [re.sub(r"#(0x\w+)", lambda number: f"#{int(number[1], 16)}", line.strip()) for line in lines]


def relocated(instruction, kind, target, address):
    memory = bytearray(struct.pack("<I", instruction))
    aarch64.relocate(memory, 0, kind, target, address)
    return listing(memory, address)[0]


def test_both_processors_have_the_same_names():
    def names(module):
        source = Path(module.__file__).read_text("utf-8")
        return {
            name
            for name in vars(module)
            if name[0] != "_" and re.search(rf"(?m)^(def |(\w+, )*){name}\b", source)
        }

    assert names(aarch64) == names(x86_64) > {"relocate", "TRIPLE", "STACK_POINTER"}


@quickly
@given(CODE, CODE)
def test_a_call_reaches_all_machine_code(address, target):
    assert relocated(0x9400_0000, 283, target, address) == f"bl #{target}"


def test_a_call_that_cannot_reach_is_not_linked():
    with pytest.raises(AssertionError, match="reach"):
        relocated(0x9400_0000, 283, 1 << 27, 0)


@quickly
@given(CODE, DATA)
def test_an_address_is_made_of_a_page_and_low_bits(address, target):
    assert relocated(0x9000_0003, 275, target, address) == f"adrp x3, #{target & -4096}"
    offset = f", #{target % 4096}" * bool(target % 4096)
    for opcode, kind, load in [
        (0x3940_0061, 278, "ldrb w1"),
        (0x7940_0061, 284, "ldrh w1"),
        (0xB940_0061, 285, "ldr w1"),
        (0xF940_0061, 286, "ldr x1"),
        (0x3DC0_0061, 299, "ldr q1"),
    ]:
        assert relocated(opcode, kind, target, address) == f"{load}, [x3{offset}]"


def test_the_jumps_and_the_return():
    assert listing(aarch64.jump_to(1 << 40)[:8]) == ["ldr x16, #8", "br x16"]
    high, *rest = listing(aarch64.jump_through(0x5123_4568))
    assert (high, rest) == (f"mov w16, #{0x5123_0000}", [f"movk w16, #{0x4568}", "ldar x16, [x16]", "br x16"])
    assert listing(aarch64.ROUTINES["return_from"]) == ["ldp x29, x30, [x0]", "mov sp, x1", "ret"]


@pytest.mark.parametrize("distance", [-4096, 0, 8])
def test_the_target_of_a_call_is_read_back(distance):
    memory = bytearray(struct.pack("<2I", 0x9400_0000, 0xD503_201F))
    call = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    aarch64.relocate(memory, 0, 283, call + distance, call)
    assert (aarch64.callee_before(call + 4), aarch64.callee_before(call + 8)) == (call + distance, None)


def test_only_the_platform_package_declares_c_functions_or_names_a_register():
    package = Path(minijvm.__file__).parent
    telling = re.compile(r"(?m)^@c_function|\basm sideeffect \"[^\"]|\b(rbp|rsp|rax|x29)\b|capstone\.CS_ARCH")
    files = {
        file.relative_to(package) for file in package.rglob("*.py") if telling.search(file.read_text("utf-8"))
    }
    assert {file.parts[0] for file in files} == {"platform"}, files
