"""Mark-sweep's heap, with buffers for the threads, new objects that are born black, and a sweep in slices.

Invariant: all that is allocated while marking runs is marked at once, so the marker never reads a new object.
When a sweep has ended, no mark is set.

Small objects are kept together in *spans*. If they lay between larger ones, a few survivors would cut all
free memory into short chunks.
"""

from collections.abc import Mapping

from minijvm.gc.bitmaps import marks
from minijvm.gc.flags import KB, flags
from minijvm.gc.interface.sizing import size_plain_heap
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import OBJECT_ALIGNMENT
from minijvm.gc.spaces.areas import Area, make_filler, tlab_bytes
from minijvm.gc.textbook.mark_sweep import MarkSweep
from minijvm.lowlevel import Address, Embedded, Order, noinline, ones_in

BUFFER_BYTES = 512  # Compiled code puts into a buffer whatever fits, so this also says what is small.


def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> Mapping[str, int]:
    return size_plain_heap(values, {"TLABSize": BUFFER_BYTES, **given})


def span_bytes() -> int:
    """Give the size of a span that is cut from a large stretch of free memory."""
    return min(32 * KB, flags.InitialHeapSize // 128) & -OBJECT_ALIGNMENT if tlab_bytes() else 0


class GoHeap(MarkSweep):
    span: Embedded[Area]  # The threads take their buffers from this.
    cleared_to: Address  # Below this, the sweep has also cleared the marks.

    def fits_in_span(self, size: int) -> bool:
        return size <= min(tlab_bytes(), self.span.room())

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        """Give room for one object. A small one goes into the span, and its thread gets a buffer there."""
        if not self.fits_in_span(size):
            start = MarkSweep.allocate_memory(self, mutator, size)
            if start.is_null():
                return start
            is_small = size <= tlab_bytes()
            further_bytes = self.take_at(start + size, max(span_bytes() - size, 0)) if is_small else 0
            self.bytes_in_use += further_bytes
            if mutator.is_marking:
                is_claimed = marks.claim_range(start, start + size + further_bytes, Order.RELAXED)
                assert is_claimed, "free memory is marked"
            if not is_small:
                return start
            self.span.lay_out(start, size + further_bytes)
        memory = self.span.allocate(mutator, size)
        make_filler(self.span.top, self.span.end)
        return memory

    def close_span(self) -> None:
        """Give up the rest of the span, whose marks are right only until marking starts or ends."""
        self.span.lay_out(Address(0), 0)

    def take_at(self, address: Address, most: int) -> int:
        """Take up to `most` bytes of what an allocation has just left over, and give how many those are."""
        if address == self.space.top:
            size = min(most, self.space.room())
            self.space.take(size)
            return size
        for number in ones_in(self.free_lists.filled):
            if self.free_lists.first[number].address == address:
                size = min(most, self.free_lists.first[number].size())
                self.free_lists.cut(number, size)
                return size
        return 0

    def begin_sweep(self) -> None:
        """Forget the free lists, since the sweep finds all free memory again. The world must be stopped."""
        self.close_span()
        self.free_lists.clear()
        self.cleared_to = self.swept_to = self.space.bottom
        self.sweep_end = self.space.top

    @noinline
    def sweep_a_slice(self, size: int) -> bool:
        """Sweep about this many bytes, and say whether all is swept. A thread that needs room sweeps too."""
        self.allocation_lock.lock()
        stop = self.swept_to + min(size, self.sweep_end - self.swept_to)
        while self.swept_to < stop:
            self.sweep_next_chunk()
        marks.remove_range(self.cleared_to, self.swept_to)
        self.cleared_to = self.swept_to
        self.allocation_lock.unlock()
        return self.cleared_to == self.sweep_end
