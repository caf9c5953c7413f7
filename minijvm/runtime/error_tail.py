"""Keeps the end of what a recorded run writes to standard error, so that its page can show an exception."""

import ctypes

from minijvm.lowlevel import Address, Struct, static
from minijvm.lowlevel.system import calloc

TAIL_BYTES = 1 << 20


class ErrorTail(Struct):
    ring: Address
    written: int

    def add(self, start: Address, count: int) -> None:
        """Add some bytes. The caller holds the output's lock."""
        if self.ring.is_null():
            self.ring = calloc(1, TAIL_BYTES)
        while count > 0 and not self.ring.is_null():
            offset = self.written % TAIL_BYTES
            taken = min(count, TAIL_BYTES - offset)
            (self.ring + offset).copy_from(start, taken)
            start, count, self.written = start + taken, count - taken, self.written + taken


error_tail = static(ErrorTail)


def last_errors() -> str:
    """Give the host what has been kept."""
    ring = ctypes.string_at(int(error_tail.ring), min(error_tail.written, TAIL_BYTES))
    oldest = error_tail.written % TAIL_BYTES
    return (ring[oldest:] + ring[:oldest]).decode(errors="replace")
