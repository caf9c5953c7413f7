"""AArch64, under ARM's procedure call standard and Linux. `x86_64` has the same names."""

import ctypes
import struct

from minijvm.lowlevel import Address, c_function, inline, primitive
from minijvm.platform import libc

JAVA_NAME = "aarch64"  # What the property `os.arch` calls it.
ELF_MACHINE = 183
IS_WEAKLY_ORDERED = True  # Loads and stores of different addresses may pass each other.
FIRST_STACK_BLOCK = 0x10_0000_0000  # Some kernels, such as a Chromebook's, have only 39 bits of address.

# What LLVM is told

TRIPLE = "aarch64-unknown-linux-gnu"
LLVM_OPTIONS = ("-global-isel=false",)  # It cannot compile a statepoint, so each method would be tried twice.
# A thread's stack is walked from a frame of the runtime. After a tail call, that frame would lie elsewhere.
FUNCTION_ATTRIBUTES = ' "disable-tail-calls"="true"'
USUAL_MODEL = ("generic", "+lse")  # LLVM's name and features for a processor that is not this machine's.
DIVISION_FAULTS = False  # A division by zero gives 0.
_AT_HWCAP, _HWCAP_ATOMICS = 16, 1 << 8


def own_model() -> tuple[str, str]:
    """Give LLVM's name and features for this machine's processor.

    The only extension that we use is the atomic instructions. With scalable vectors, frames vary in size.
    """
    return USUAL_MODEL if own_identity()[0] else ("generic", "")


def own_identity() -> tuple[int, ...]:
    """Give numbers that decide `own_model`, without LLVM."""
    return (libc.getauxval(_AT_HWCAP) & _HWCAP_ATOMICS,)


# Linking

STUB_BYTES = 16
RETURN = struct.pack("<I", 0xD65F_03C0)
_JUMP_TO_X16 = 0xD61F_0200  # Any call may overwrite x16, which is meant for such jumps.

# The relocations of data: how each is written, and whether it counts from its own address.
_OF_DATA = {
    257: ("<q", False),  # R_AARCH64_ABS64
    258: ("<I", False),  # R_AARCH64_ABS32
    260: ("<q", True),  # R_AARCH64_PREL64
    261: ("<i", True),  # R_AARCH64_PREL32
}
# An address takes two instructions. `adrp` gives the 4 KB that it lies in, and the next adds the low 12 bits.
_ADRP = 275  # R_AARCH64_ADR_PREL_PG_HI21
_UNITS_OF_LOW_BITS = {277: 1, 278: 1, 284: 2, 285: 4, 286: 8, 299: 16}  # R_AARCH64_ADD_ and LDSTn_ABS_LO12_NC
_JUMP, _CALL = 282, 283  # R_AARCH64_JUMP26 and R_AARCH64_CALL26


def relocate(memory: bytearray, offset: int, kind: int, target: int, address: int) -> None:
    """Make the bytes at this offset, which will lie at `address`, refer to the target."""
    if kind in _OF_DATA:
        form, relative = _OF_DATA[kind]
        struct.pack_into(form, memory, offset, target - address * relative)
        return
    if kind in (_JUMP, _CALL):
        field = _signed_field((target - address) >> 2, 26)
    elif kind == _ADRP:
        distance = _signed_field((target >> 12) - (address >> 12), 21)
        field = ((distance & 3) << 29) | ((distance >> 2) << 5)
    else:
        units, rest = divmod(target & 0xFFF, _UNITS_OF_LOW_BITS[kind])
        assert rest == 0, f"{target:#x} is not aligned for its load or store"
        field = units << 10
    struct.pack_into("<I", memory, offset, struct.unpack_from("<I", memory, offset)[0] | field)


def _signed_field(value: int, bits: int) -> int:
    assert -(1 << (bits - 1)) <= value < 1 << (bits - 1), "the target lies out of the instruction's reach"
    return value & ((1 << bits) - 1)


def jump_to(address: int) -> bytes:
    """Give the bytes of a jump to any address. The C library lies too far away for a direct call."""
    return struct.pack("<IIQ", 0x5800_0050, _JUMP_TO_X16, address)  # ldr x16, [pc + 8]


def jump_through(place: int) -> bytes:
    """Give the bytes of a jump to the address that a word below 2 GB holds."""
    high = 0x52A0_0010 | ((place >> 16) << 5)  # movz w16, high, lsl 16
    low = 0x7280_0010 | ((place & 0xFFFF) << 5)  # movk w16, low
    load = 0xC8DF_FE10  # ldar x16, [x16]. It acquires, or the thread might not see new code's stack maps.
    return struct.pack("<4I", high, low, load, _JUMP_TO_X16)


def flush_instructions(start: int, end: int) -> None:
    """Make newly written code fit to run. The instruction cache does not see what the data cache holds.

    Code is never changed once it is executable, so no processor can have fetched an older instruction.
    """
    ctypes.CDLL("libgcc_s.so.1")["__clear_cache"](ctypes.c_void_p(start), ctypes.c_void_p(end))


# Frames

FRAME_POINTER, STACK_POINTER = 29, 31  # DWARF's register numbers, which stack maps use.
NEEDS_FRAME_SIZES = True
CALL_BYTES = 4


@inline
def stack_pointer_at_call(callee: Address, caller: Address, frame_bytes: int) -> Address:
    """Give a caller's stack pointer.

    The callee's frame pointer is no help, since a callee may save any number of registers above that. But the
    caller is a Java method, which saves none. So its frame ends 16 bytes above its own frame pointer.
    """
    return caller + 16 - frame_bytes


@c_function
def return_from(frame: Address, stack_pointer: Address) -> None:
    """Return to the caller of this frame, whose stack pointer is given."""
    raise NotImplementedError


# LLVM cannot express that function, and has an assembler only for the processor that it runs on.
_LEAVE_FRAMES = struct.pack("<2I", 0xA940_781D, 0x9100_003F)  # ldp x29, x30, [x0]; mov sp, x1
ROUTINES = {"return_from": _LEAVE_FRAMES + RETURN}


def callee_before(return_address: int) -> int | None:
    """Give the target of the direct call that ends at this address, or None if there is no such call."""
    call = return_address - CALL_BYTES
    opcode, words = divmod(Address(call).load_u32(), 1 << 26)
    return call + 4 * (words - ((words >> 25) << 26)) if opcode == 0b100101 else None


@primitive("call void @llvm.aarch64.hint(i32 1)")  # yield
def spin_pause() -> None:
    """Tell the processor that this loop waits for another."""


# Linux

# Where a signal handler finds the interrupted registers in its `ucontext_t`.
CONTEXT_FRAME_POINTER, CONTEXT_STACK_POINTER, CONTEXT_PROGRAM_COUNTER = 416, 432, 440
CONTEXT_TOUCHED_ADDRESS = 176
CONTEXT_LINK_REGISTERS: tuple[int, ...] = (424,)  # Those that may hold a return address.

AUDIT_ARCHITECTURE = 0xC000_00B7  # What a seccomp filter sees.
SYSTEM_CALLS = {
    "truncate": 45, "fchmod": 52, "fchmodat": 53, "capset": 91, "setpgid": 154, "setsid": 157, "prctl": 167,
    "gettid": 178, "socket": 198, "prlimit64": 261,
}  # fmt: skip


@inline
def is_failed_divisor_check(instruction: Address) -> bool:
    """Say whether this instruction is the trap before a division by zero."""
    return instruction.load_u32() == 0xD42A_A000  # brk #0x5500, which is `llvm.ubsantrap(0)`
