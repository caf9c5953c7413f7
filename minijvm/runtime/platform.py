"""All that depends on the processor: x86-64, under the System V ABI and Linux."""

import ctypes
import os
import struct
import sys

from minijvm.lowlevel import Address, Struct, primitive, system

MACHINE = "x86_64"
JAVA_MACHINE = "amd64"  # What the property `os.arch` calls it.
PAGE_BYTES = 4096
STUB_BYTES = 16

# DWARF's register numbers, which stack maps use.
FRAME_POINTER = 6
STACK_POINTER = 7

# Where a signal handler finds the interrupted instruction's address in its `ucontext_t`.
CONTEXT_PROGRAM_COUNTER = 168
CONTEXT_FRAME_POINTER, CONTEXT_STACK_POINTER, CONTEXT_TOUCHED_ADDRESS = 120, 160, 216
CALL_OPCODE, CALL_BYTES = 0xE8, 5  # A direct call.
RETURN_OPCODE = 0xC3
ELF_MACHINE = 62

# For each relocation type: how it is written, and whether it counts from its own address.
_RELOCATIONS = {
    1: ("<q", False),  # R_X86_64_64
    2: ("<i", True),  # R_X86_64_PC32
    4: ("<i", True),  # R_X86_64_PLT32
    10: ("<I", False),  # R_X86_64_32
    11: ("<i", False),  # R_X86_64_32S
    24: ("<q", True),  # R_X86_64_PC64
}


def is_this_system() -> bool:
    """Say whether programs can run here: on this processor, under Linux, with glibc."""
    return (
        sys.platform == "linux"
        and os.uname().machine == MACHINE
        and "CS_GNU_LIBC_VERSION" in os.confstr_names
    )


def relocate(memory: bytearray, offset: int, kind: int, target: int, address: int) -> None:
    form, relative = _RELOCATIONS[kind]
    struct.pack_into(form, memory, offset, target - address * relative)


def jump_to(address: int) -> bytes:
    """Give the bytes of `jmp [rip]` and the address. The C library lies too far away for a direct call."""
    return b"\xff\x25\0\0\0\0" + struct.pack("<Q", address)


def jump_through(place: int) -> bytes:
    """Give the bytes of a jump to the address that a word below 2 GB holds."""
    return b"\xff\x24\x25" + struct.pack("<i", place)


def instruction_sets() -> tuple[int, ...]:
    """Ask the processor which instructions it has. Under an emulator, /proc/cpuinfo describes another one."""
    code = bytes.fromhex(
        "53 89f8 31c9 0fa2"  # push rbx; mov eax, edi; xor ecx, ecx; cpuid
        "891e 894e04 5b c3"  # mov [rsi], ebx; mov [rsi + 4], ecx; pop rbx; ret
    )
    page = system.mmap(Address(0), PAGE_BYTES, system.PROT_WRITE, system.MAP_PRIVATE_ANONYMOUS, -1, 0)
    if page == system.MAP_FAILED:
        raise MemoryError
    try:
        ctypes.memmove(int(page), code, len(code))
        if system.mprotect(page, PAGE_BYTES, system.PROT_READ | system.PROT_EXEC) != 0:
            return ()  # Then no program can run either.
        cpuid = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_void_p)(int(page))
        basic, newer, extended = ((ctypes.c_uint32 * 2)() for _ in range(3))
        for leaf, registers in ((1, basic), (7, newer), (0x8000_0001, extended)):
            cpuid(leaf, registers)
        return basic[1], *newer, extended[1]  # The others do not list instructions, and differ between cores.
    finally:
        system.munmap(page, PAGE_BYTES)


class Frame(Struct):
    """What a frame pointer points at."""

    caller: "Frame"
    return_address: Address

    def stack_pointer_of_caller(self) -> Address:
        return self.address + 16


@primitive("call ptr @llvm.frameaddress.p0(i32 0)")
def current_frame() -> Frame:
    raise NotImplementedError("only machine code has frames")


@primitive('call void asm sideeffect "movq %rax, %rbp; leave; ret", "{rax},~{memory}"(ptr $0)')
def return_from(frame: Frame) -> None:
    """Abandon every frame up to this one, and return to its caller, which must expect no saved register."""
    raise NotImplementedError("only machine code has frames")


@primitive("call ptr @llvm.stacksave.p0()")
def stack_pointer() -> Address:
    raise NotImplementedError("only machine code has a stack")


@primitive('call void asm sideeffect "pause", ""()')
def spin_pause() -> None:
    """Tell the processor that this loop waits for another."""
