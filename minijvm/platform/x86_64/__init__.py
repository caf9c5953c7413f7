"""x86-64, under the System V ABI and Linux. `aarch64` has the same names."""

import ctypes
import mmap
import struct

from minijvm.lowlevel import Address, c_function, inline, primitive
from minijvm.platform import libc

JAVA_NAME = "amd64"  # What the property `os.arch` calls it.
ELF_MACHINE = 62
IS_WEAKLY_ORDERED = False  # Only a store may be passed, and only by a later load.
FIRST_STACK_BLOCK = 0x1000_0000_0000

# What LLVM is told

TRIPLE = "x86_64-unknown-linux-gnu"
LLVM_OPTIONS = ("-align-all-nofallthru-blocks=4",)  # Crowded jump targets are mispredicted.
FUNCTION_ATTRIBUTES = ""
USUAL_MODEL = ("x86-64-v3", "")  # LLVM's name and features for a processor that is not this machine's.
DIVISION_FAULTS = True  # If the divisor is zero.


def own_model() -> tuple[str, str]:
    """Give LLVM's name and features for this machine's processor."""
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def own_identity() -> tuple[int, ...]:
    """Give numbers that decide `own_model`, without LLVM. An emulator shows the wrong /proc/cpuinfo."""
    code = bytes.fromhex(
        "53 89f8 31c9 0fa2"  # push rbx; mov eax, edi; xor ecx, ecx; cpuid
        "891e 894e04 894608 5b c3"  # mov [rsi], ebx; mov [rsi + 4], ecx; mov [rsi + 8], eax; pop rbx; ret
    )
    page = libc.mmap(Address(0), mmap.PAGESIZE, libc.PROT_WRITE, libc.MAP_PRIVATE_ANONYMOUS, -1, 0)
    if page == libc.MAP_FAILED:
        raise MemoryError
    try:
        ctypes.memmove(int(page), code, len(code))
        if libc.mprotect(page, mmap.PAGESIZE, libc.PROT_READ | libc.PROT_EXEC) != 0:
            return ()  # Then no program can run either.
        cpuid = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_void_p)(int(page))
        vendor, basic, newer, extended = ((ctypes.c_uint32 * 3)() for _ in range(4))
        for leaf, registers in ((0, vendor), (1, basic), (7, newer), (0x8000_0001, extended)):
            cpuid(leaf, registers)
        return vendor[0], *basic[1:], *newer[:2], extended[1]  # Some of the others differ between cores.
    finally:
        libc.munmap(page, mmap.PAGESIZE)


# Linking

STUB_BYTES = 16
RETURN = b"\xc3"

# For each relocation type: how it is written, and whether it counts from its own address.
_RELOCATIONS = {
    1: ("<q", False),  # R_X86_64_64
    2: ("<i", True),  # R_X86_64_PC32
    4: ("<i", True),  # R_X86_64_PLT32
    10: ("<I", False),  # R_X86_64_32
    11: ("<i", False),  # R_X86_64_32S
    24: ("<q", True),  # R_X86_64_PC64
}


def relocate(memory: bytearray, offset: int, kind: int, target: int, address: int) -> None:
    """Make the bytes at this offset, which will lie at `address`, refer to the target."""
    form, relative = _RELOCATIONS[kind]
    struct.pack_into(form, memory, offset, target - address * relative)


def jump_to(address: int) -> bytes:
    """Give the bytes of `jmp [rip]` and the address. The C library lies too far away for a direct call."""
    return b"\xff\x25\0\0\0\0" + struct.pack("<Q", address)


def jump_through(place: int) -> bytes:
    """Give the bytes of a jump to the address that a word below 2 GB holds."""
    return b"\xff\x24\x25" + struct.pack("<i", place)


def flush_instructions(start: int, end: int) -> None:
    """Make newly written code fit to run. This processor keeps its instruction cache up to date itself."""


# Frames

FRAME_POINTER, STACK_POINTER = 6, 7  # DWARF's register numbers, which stack maps use.
NEEDS_FRAME_SIZES = False
CALL_BYTES = 5  # Of a direct call.


@inline
def stack_pointer_at_call(callee: Address, caller: Address, frame_bytes: int) -> Address:
    """Give a caller's stack pointer. The call pushed the return address, and the callee its frame pointer."""
    return callee + 16


@c_function
def return_from(frame: Address, stack_pointer: Address) -> None:
    """Return to the caller of this frame, whose stack pointer is given."""
    raise NotImplementedError


# LLVM cannot express that function, and has an assembler only for the processor that it runs on.
ROUTINES = {"return_from": bytes.fromhex("4889fd c9 c3")}  # mov rbp, rdi; leave; ret


def callee_before(return_address: int) -> int | None:
    """Give the target of the direct call that ends at this address, or None if there is no such call."""
    is_call = Address(return_address - CALL_BYTES).load_u8() == 0xE8
    return return_address + Address(return_address - 4).load_i32() if is_call else None


@primitive("call void @llvm.x86.sse2.pause()")
def spin_pause() -> None:
    """Tell the processor that this loop waits for another."""


# Linux

# Where a signal handler finds the interrupted registers in its `ucontext_t`.
CONTEXT_FRAME_POINTER, CONTEXT_STACK_POINTER, CONTEXT_PROGRAM_COUNTER = 120, 160, 168
CONTEXT_TOUCHED_ADDRESS = 216
CONTEXT_LINK_REGISTERS: tuple[int, ...] = ()  # Those that may hold a return address.

AUDIT_ARCHITECTURE = 0xC000_003E  # What a seccomp filter sees.
SYSTEM_CALLS = {
    "socket": 41, "truncate": 76, "chmod": 90, "fchmod": 91, "setpgid": 109, "setsid": 112, "capset": 126,
    "prctl": 157, "gettid": 186, "fchmodat": 268, "prlimit64": 302,
}  # fmt: skip


@inline
def is_failed_divisor_check(instruction: Address) -> bool:
    """Say whether this instruction is the trap before a division by zero. Here there is none."""
    return False
