"""Copies references so that no other thread can see half of one.

The concurrent marker, refinement and racing Java threads all read an array while `arraycopy` writes it.
`memmove` may write byte by byte, and a reference made of an old half and a new half leads nowhere.
"""

from minijvm.gc.objects import SLOT_BYTES
from minijvm.lowlevel import Address, entry, inline, primitive, unsigned_below

VECTOR_BYTES = 32


@entry
def copy_slots(start: Address, end: Address, origin: Address) -> None:
    """Fill the slots from `start` to `end`, with no barrier. They may overlap those at `origin`."""
    size = end - start
    in_vectors = size & -VECTOR_BYTES
    if unsigned_below(start - origin, size):  # Going up would overwrite what is still to be read.
        for offset in range(size - SLOT_BYTES, in_vectors - 1, -SLOT_BYTES):
            _copy_slot(start + offset, origin + offset)
        for offset in range(in_vectors - VECTOR_BYTES, -1, -VECTOR_BYTES):
            _copy_vector(start + offset, origin + offset)
    else:
        for offset in range(0, in_vectors, VECTOR_BYTES):
            _copy_vector(start + offset, origin + offset)
        for offset in range(in_vectors, size, SLOT_BYTES):
            _copy_slot(start + offset, origin + offset)


# Volatile, or LLVM would turn the loops back into `memmove`.


@inline
def _copy_slot(to: Address, source: Address) -> None:
    if SLOT_BYTES == 4:
        _copy_4_bytes(to, source)
    else:
        _copy_8_bytes(to, source)


@primitive("load volatile i32, ptr $1, align 4", "store volatile i32 $_, ptr $0, align 4")
def _copy_4_bytes(to: Address, source: Address) -> None:
    to.copy_from(source, 4)


@primitive("load volatile i64, ptr $1, align 8", "store volatile i64 $_, ptr $0, align 8")
def _copy_8_bytes(to: Address, source: Address) -> None:
    to.copy_from(source, 8)


@primitive("load volatile <8 x i32>, ptr $1, align 4", "store volatile <8 x i32> $_, ptr $0, align 4")
def _copy_vector(to: Address, source: Address) -> None:
    """Copy one vector. The processor may split this at a cache line, which never falls within a slot."""
    to.copy_from(source, VECTOR_BYTES)
