"""What the JIT tells the runtime about a program. All of it lies below 2 GB, in the program's data."""

from __future__ import annotations

from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.lowlevel import Address, Array, Embedded, Struct, i32, inline, static, u8, u32
from minijvm.platform.addresses import CARD_TABLES, PAGE_BYTES, PROGRAM_CODE, PROGRAM_IMAGE


class ClassInfo(Descriptor):
    number: u32
    mirror: u32  # The address of its java.lang.Class.
    component: u32  # For an array class, the address of its elements' ClassInfo.
    initialiser: u32  # The address of its <clinit>, or 0.
    enum_values: u32  # The address of its `values()`, or 0.
    supertypes: u32  # The address of a bitmap with a bit for each class's number.
    is_finalizable: bool

    @inline
    def is_subtype_of(self, other: ClassInfo) -> bool:
        return (Array[u8](Address(self.supertypes))[other.number >> 3] >> (other.number & 7)) & 1 != 0


INFO_SHIFT = 6  # Each descriptor takes a power of two of bytes, so that its number can index a table.

# For each page of code, the address of its batch's `CallSites`, in 32 bits.
CODE_PAGES = (PROGRAM_IMAGE - 4 * (CARD_TABLES - PROGRAM_CODE) // PAGE_BYTES) & -PAGE_BYTES


class SourcePosition(Struct):
    """The native half of a `program.Position`."""

    mirror: ObjectRef
    method: ObjectRef
    file: ObjectRef
    line: u32
    inlined_into: u32
    in_library: bool


class CallSite(Struct):
    """A call in compiled code, at which its frame can be walked."""

    return_address: u32  # 0 in an empty entry of the table.
    position: u32
    has_handler: bool
    frame_bytes: i32
    root_count: u32
    roots: u32  # The address of `root_offsets`.

    @inline
    def root_offsets(self) -> Array[i32]:
        """Give the places of the roots: above the stack pointer, or below the frame pointer if negative."""
        return Array[i32](Address(self.roots))


class CallSites(Struct):
    """The calls in one batch of code."""

    entries: Array[Embedded[CallSite]]  # A hash table with open addressing.
    mask: int


class Tables(Struct):
    classes_end: Address  # The descriptors lie in an array from PROGRAM_IMAGE up to here.
    data_end: Address
    code_start: Address
    code_end: Address
    run_main: Address  # Functions of a thread, in the C calling convention.
    run_thread: Address
    static_roots: Address
    static_root_count: int
    literals: ObjectRef
    positions: Array[Embedded[SourcePosition]]
    position_limit: int  # There is room for this many, with those of code that is optimised later.


tables = static(Tables)


def is_class(bits: int) -> bool:
    return PROGRAM_IMAGE <= bits < int(tables.classes_end) and bits % (1 << INFO_SHIFT) == 0


def code_page_entry(address: int) -> Address:
    return Address(CODE_PAGES + 4 * ((address - PROGRAM_CODE) // PAGE_BYTES))


def call_site_hash(return_address: int) -> int:
    return (return_address * 0x9E37_79B1) >> 24
