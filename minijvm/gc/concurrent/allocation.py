"""Hands out the room in regions: to the program for new objects, and to whoever copies an object."""

from typing import Annotated

from minijvm.gc.cards import CLEAN, SECOND_CARD_TABLE, set_cards
from minijvm.gc.concurrent.regions import Region, Space, regions, regions_for
from minijvm.gc.flags import flags
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.spaces.areas import Buffer, retire_buffer
from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    InPlace,
    Order,
    Struct,
    inline,
    noinline,
    static,
)
from minijvm.lowlevel.system import Mutex


class Allocator(Struct):
    """Cuts buffers from one region after another. Any thread may use it."""

    mutex: Embedded[Mutex]
    region: Region

    @noinline
    def refill(self, buffer: Buffer, size: int, preferred: int, space: Space, may_use_reserve: bool) -> int:
        """Give the buffer room for `size` bytes at least. Say how many bytes that took, or 0 if it failed."""
        self.mutex.lock()
        taken = self.cut(buffer, size, preferred)
        if not taken:
            fresh = regions.take(space, 1, may_use_reserve)
            if not fresh.is_null():
                if CHOSEN.attributes.card_states and space == Space.OLD:
                    clean_cards(fresh.bottom, fresh.end)
                self.region, fresh.holds_copies = fresh, self != allocators.eden
                taken = self.cut(buffer, size, preferred)
        self.mutex.unlock()
        regions.used.fetch_and_add(taken, Order.RELAXED)
        return taken

    def cut(self, buffer: Buffer, size: int, preferred: int) -> int:
        if self.region.is_null():
            return 0
        top = self.region.top
        self.region.refill(buffer, size, preferred)
        return self.region.top - top


class Allocators(Struct):
    allocated: Embedded[Atomic]  # All the bytes that the program has taken for new objects.
    eden: Embedded[Allocator]
    # By space. The collector has its own, so that no load barrier can waste what is reserved for it.
    for_barriers: Annotated[Array[Embedded[Allocator]], InPlace(len(Space))]
    for_collector: Annotated[Array[Embedded[Allocator]], InPlace(len(Space))]

    def close(self, spaces: int) -> None:
        """See to it that later objects in these spaces get fresh regions. The world must be stopped."""
        if spaces & Space.YOUNG:
            self.eden.region = Region.null()
        for space in (Space.YOUNG, Space.OLD):
            if spaces & space:
                self.for_barriers[space].region = self.for_collector[space].region = Region.null()

    def allocate_large(self, size: int) -> Address:
        """Give room for a large object, or null."""
        region = regions.take(Space.YOUNG, regions_for(size))
        if region.is_null():
            return Address(0)
        region.is_large, region.top = True, region.bottom + size
        regions.used.fetch_and_add(size, Order.RELAXED)
        self.allocated.fetch_and_add(size, Order.RELAXED)
        return region.bottom


allocators = static(Allocators)


def clean_cards(start: Address, end: Address) -> None:
    set_cards(start, end, CLEAN)
    set_cards(start, end, CLEAN, SECOND_CARD_TABLE)


class CopyBuffer(Struct):
    top: Address
    end: Address


class Copier(Struct):
    """One thread's buffers for the copies that it makes. Taking room in them never reaches a safepoint."""

    buffers: Annotated[Array[Embedded[CopyBuffer]], InPlace(len(Space))]
    is_collectors: bool

    @inline
    def take(self, size: int, space: Space) -> Address:
        """Give room for a copy. A barrier's thread may get null, but the collector cannot."""
        buffer = self.buffers[space]
        if size > buffer.end - buffer.top and not self.refill(size, space):
            return Address(0)
        buffer.top += size
        return buffer.top - size

    @noinline
    def refill(self, size: int, space: Space) -> bool:
        buffer = self.buffers[space]
        if self.is_collectors:
            return allocators.for_collector[space].refill(buffer, size, flags.TLABSize, space, True) > 0
        return allocators.for_barriers[space].refill(buffer, size, flags.TLABSize // 4, space, False) > 0

    def undo(self, copy: Address, space: Space) -> None:
        """Take back the latest copy, because another thread's has won."""
        self.buffers[space].top = copy

    def retire(self) -> None:
        retire_buffer(self.buffers[Space.YOUNG])
        retire_buffer(self.buffers[Space.OLD])
