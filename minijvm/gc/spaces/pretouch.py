"""Takes the heap's page faults early, and on another processor if there is one.

The kernel clears a page when it is first touched, which takes longer than filling it with objects. So the
collectors say where they are about to write. Nothing depends on the answer: a page that has not been touched
in time just faults where it is used.
"""

from minijvm.gc.flags import MB, flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_bytes, heap_end, reserve
from minijvm.gc.stack import SharedWorkList
from minijvm.lowlevel import Address, Array, Embedded, Order, Struct, address_of, noinline, static
from minijvm.lowlevel.system import Condition, start_thread
from minijvm.platform.addresses import PAGE_BYTES

HUGE_PAGE_BYTES = 2 * MB
LOOKAHEAD_BYTES = 2 * HUGE_PAGE_BYTES  # How far to stay ahead of a space that is being filled.


class Pretoucher(Struct):
    was_expected: Array[bool]  # For each huge page of the heap.
    waiting: Embedded[SharedWorkList[Address]]  # The farthest on top: the writer clears the nearest.
    woken: Embedded[Condition]
    has_thread: bool

    def initialise(self) -> None:
        self.was_expected = Array[bool](reserve(heap_bytes() // HUGE_PAGE_BYTES + 1))

    @noinline
    def expect(self, start: Address, end: Address) -> None:
        """Have these pages touched, because they will soon be written. One thread at a time calls this."""
        first, last = (start - HEAP_BOTTOM) // HUGE_PAGE_BYTES, (end - 1 - HEAP_BOTTOM) // HUGE_PAGE_BYTES
        for number in range(first, last + 1):
            if not self.was_expected[number]:
                self.was_expected[number] = True
                self.hand_over(HEAP_BOTTOM + number * HUGE_PAGE_BYTES)

    def hand_over(self, page: Address) -> None:
        if flags.ConcurrentPreTouch and not self.has_thread:
            self.has_thread = start_thread(address_of(run_pretoucher), self.address)
        if self.has_thread:
            self.waiting.mutex.lock()
            self.waiting.push(page)
            self.waiting.mutex.unlock()
            self.woken.notify_all()
        else:
            touch_huge_page(page)

    def next_page(self) -> Address:
        self.waiting.mutex.lock()
        while self.waiting.is_empty():
            self.woken.wait(self.waiting.mutex)
        page = self.waiting.pop()
        self.waiting.mutex.unlock()
        return page


pretoucher = static(Pretoucher)


def run_pretoucher(unused: Address) -> Address:
    while True:
        touch_huge_page(pretoucher.next_page())


def touch_huge_page(page: Address) -> None:
    """Touch every part of a huge page, since the kernel may have only small pages to give."""
    touch(page, min(page + HUGE_PAGE_BYTES, heap_end()))


def touch(start: Address, end: Address) -> None:
    """Make the kernel map these pages.

    Swapping zero for zero counts as a write, and changes nothing even if another thread is writing.
    """
    for page in range(int(start.align_down(PAGE_BYTES)), int(end), PAGE_BYTES):
        Address(page).compare_and_swap_word(0, 0, Order.RELAXED)
