"""The typed subset of Python in which barriers, collectors and the runtime are written.

Code in the subset is ordinary Python: mypy checks it, and CPython can run it on real memory.
`translator.Translator` turns the same source into LLVM IR. docs/lowlevel.md lists what is allowed.
"""

from minijvm.lowlevel.constants import per_build
from minijvm.lowlevel.decorators import c_function, entry, inline, noinline, primitive, safepoint, slow_path
from minijvm.lowlevel.intrinsics import (
    address_of,
    leading_zeros,
    likely,
    logical_shift_right,
    ones_from_highest,
    ones_in,
    trailing_zeros,
    unlikely,
    unsigned,
    unsigned_below,
)
from minijvm.lowlevel.memory import Address, Array, Atomic, Struct, bind_statics, local, size_of, static
from minijvm.lowlevel.orderings import Order, fence_load_load, fence_store_load, fence_store_store
from minijvm.lowlevel.scalars import Embedded, InPlace, f32, i8, i16, i32, u8, u16, u32

__all__ = [
    "Address",
    "Array",
    "Atomic",
    "Embedded",
    "InPlace",
    "Order",
    "Struct",
    "address_of",
    "bind_statics",
    "c_function",
    "entry",
    "f32",
    "fence_load_load",
    "fence_store_load",
    "fence_store_store",
    "i8",
    "i16",
    "i32",
    "inline",
    "leading_zeros",
    "likely",
    "local",
    "logical_shift_right",
    "noinline",
    "ones_from_highest",
    "ones_in",
    "per_build",
    "primitive",
    "safepoint",
    "size_of",
    "slow_path",
    "static",
    "trailing_zeros",
    "u8",
    "u16",
    "u32",
    "unlikely",
    "unsigned",
    "unsigned_below",
]
