"""Mark-sweep's heap, with buffers for the threads, new objects that are born black, and a sweep in slices.

Invariant: all that is allocated while marking runs is marked at once, so the marker never reads a new object.
When a sweep has ended, no mark is set.
"""

from minijvm.gc.bitmaps import marks
from minijvm.gc.mutator import Mutator
from minijvm.gc.spaces.areas import open_buffer, retire_buffer, tlab_bytes
from minijvm.gc.textbook.mark_sweep import MarkSweep
from minijvm.lowlevel import Address, noinline, ones_in


class GoHeap(MarkSweep):
    cleared_to: Address  # Below this, the sweep has also cleared the marks.

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        """Give room for one object. If it is small, the free memory after it is the thread's buffer."""
        start = MarkSweep.allocate_memory(self, mutator, size)
        if start.is_null():
            return start
        end = start + size
        if size <= tlab_bytes() // 4:
            buffer_bytes = self.take_at(end, tlab_bytes() - size)
            self.bytes_in_use += buffer_bytes
            end += buffer_bytes
            retire_buffer(mutator)
            open_buffer(mutator, start, end, size)
        if mutator.is_marking:
            is_claimed = marks.claim_range(start, end)
            assert is_claimed, "free memory is marked"
        return start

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
