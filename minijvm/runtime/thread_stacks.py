"""Maps a stack for each Java thread.

Each stack lies in its own aligned block of addresses, so the stack pointer leads to the thread. From the
bottom, a block has a page that points to the thread, a stack for signal handlers, an unmapped gap that guards
the stack, and the stack. The caller of each function holds `world.lock`.
"""

from typing import Annotated

from minijvm.lowlevel import Address, Array, InPlace, Struct, static
from minijvm.lowlevel.system import Mapping, map_at, munmap
from minijvm.platform.addresses import FIRST_STACK_BLOCK, PAGE_BYTES, STACK_BLOCK_BYTES
from minijvm.platform.libc import MADV_NOHUGEPAGE, madvise
from minijvm.runtime.threads import STACK_RESERVE_BYTES, Thread

MAX_THREADS = 8192
SIGNAL_STACK_BYTES = 64 << 10

# Some blocks cannot be used: under `ulimit -s unlimited`, Linux puts the libraries among them.
_BLOCKS = 2 * MAX_THREADS
_HEADER_BYTES = PAGE_BYTES + SIGNAL_STACK_BYTES
_STACK_OFFSET = 1 << 20


class _Blocks(Struct):
    is_taken: Annotated[Array[bool], InPlace(_BLOCKS)]  # By a stack, or by anything else.
    stack_count: int


_blocks = static(_Blocks)


def map_stack(thread: Thread, usable_bytes: int) -> bool:
    """Give the thread a stack in the first free block. False if there are too many, or the system refuses."""
    if _blocks.stack_count == MAX_THREADS:
        return False
    thread.stack_bytes = (usable_bytes + STACK_RESERVE_BYTES + PAGE_BYTES - 1) & -PAGE_BYTES
    for block in range(_BLOCKS):
        if not _blocks.is_taken[block]:
            thread.stack_block = block
            outcome = _map_block(thread)
            if outcome == Mapping.REFUSED:
                return False
            _blocks.is_taken[block] = True
            if outcome == Mapping.DONE:
                _blocks.stack_count += 1
                return True
    return False


def unmap_stack(thread: Thread) -> None:
    munmap(_block_of(thread), _HEADER_BYTES)
    munmap(stack_of(thread), thread.stack_bytes)
    _blocks.is_taken[thread.stack_block] = False
    _blocks.stack_count -= 1


def stack_of(thread: Thread) -> Address:
    """Give the lowest address of the thread's stack."""
    return _block_of(thread) + _STACK_OFFSET


def signal_stack_of(thread: Thread) -> Address:
    return _block_of(thread) + PAGE_BYTES


def _block_of(thread: Thread) -> Address:
    return Address(FIRST_STACK_BLOCK + thread.stack_block * STACK_BLOCK_BYTES)


def _map_block(thread: Thread) -> Mapping:
    outcome = map_at(_block_of(thread), _HEADER_BYTES)
    if outcome != Mapping.DONE:
        return outcome
    outcome = map_at(stack_of(thread), thread.stack_bytes)
    if outcome != Mapping.DONE:
        munmap(_block_of(thread), _HEADER_BYTES)
        return outcome
    # Most threads touch a few kilobytes, but a kernel that always uses huge pages would give each 2 MB.
    madvise(stack_of(thread), thread.stack_bytes, MADV_NOHUGEPAGE)
    _block_of(thread).store_address(thread.address)
    thread.stack_limit = stack_of(thread) + STACK_RESERVE_BYTES
    return Mapping.DONE
