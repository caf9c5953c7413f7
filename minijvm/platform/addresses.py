"""Where everything lies in the address space, from the bottom up.

What lies below 2 GB fits into an instruction of x86-64 as a constant. A call on AArch64 reaches 128 MB, so
all machine code lies within that much.
"""

import mmap

from minijvm.platform import processor

PAGE_BYTES = mmap.PAGESIZE  # On AArch64, a kernel has pages of 4, 16 or 64 KB.
# A huge page has 2 MB if a page has 4 KB. Otherwise it has 32 or 512 MB, all zeroed at the first touch.
WANTS_HUGE_PAGES = PAGE_BYTES == 4 << 10

PROGRAM_POSITIONS = 0x4F00_0000
PROGRAM_IMAGE = 0x5100_0000  # The program's data.
RUNTIME_IMAGE = 0x5800_0000
HEAP_EXAMINER = 0x58F0_0000
PROGRAM_CODE = 0x5900_0000
NO_CODE = 0x5FFF_FFF0  # A call reaches it, but nothing lies there.
CARD_TABLES = 0x6000_0000
HEAP_START = 0x8000_0000
HEAP_LIMIT = 32 << 30

# Each thread's stack lies in an aligned block, whose first word points to the thread.
FIRST_STACK_BLOCK = processor.FIRST_STACK_BLOCK
STACK_BLOCK_BYTES = 1 << 31
