"""Moves the live objects out of the *relocation set*, while the program runs. Shenandoah says *evacuation*.

Invariant: the program never holds an object's old address. A pause moves what the roots refer to, and the
load barrier moves any other object before the program sees it. So nobody ever writes to an original.

Several threads may copy one object at the same time. Each then tries to record its copy with one
compare-and-swap, and the losers take the winner's. A subclass says where that *forwarding* is recorded.
"""

from minijvm.gc.ageing import AgeTable, age_in, tenuring_threshold
from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.regions import Region, Space, region_of, regions, space_of
from minijvm.gc.concurrent.selection import Selection
from minijvm.gc.flags import flags
from minijvm.gc.interface import vm
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import AGE_SHIFT, HEADER_BYTES, MAX_AGE, Descriptor, ObjectRef
from minijvm.gc.observe.profile import survivors
from minijvm.gc.observe.recording import hooks as recording
from minijvm.gc.observe.recording.moves import Moves
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.references import roots_to_update
from minijvm.gc.trace.tracing import ALL
from minijvm.lowlevel import (
    Address,
    Embedded,
    Order,
    Struct,
    fence_load_load,
    fence_store_store,
    inline,
    local,
    logical_shift_right,
    noinline,
)
from minijvm.lowlevel.system import nanoseconds

PREFETCH_BYTES = 1024
SMALL_BYTES = 128  # Up to this size, a loop is quicker than a call of `memmove`.


class Relocation(Struct):
    selection: Embedded[Selection]
    chosen: Embedded[WorkList[Region]]
    done: int  # How many of those are empty by now.
    cursor: Address  # Where the collector has got to in the next, or null if it has not begun.
    copier: Embedded[Copier]  # The collector's.
    promotion_age: int
    copied_bytes: int
    promoted_bytes: int
    moves: Embedded[Moves]  # For the viewer.

    # What a subclass supplies.

    def is_chosen(self, target: ObjectRef) -> bool:
        """Say whether a root's target lies in the relocation set."""
        raise NotImplementedError

    def copy_of(self, original: ObjectRef) -> ObjectRef:
        """Give the copy that has won, or null if there is none yet."""
        raise NotImplementedError

    def publish(self, original: ObjectRef, header: int, copy: ObjectRef) -> ObjectRef:
        """Record this copy, unless another is recorded already. Give the one that has won."""
        raise NotImplementedError

    def after_object(self, original: ObjectRef, copy: ObjectRef) -> None:
        """Note that the collector has come to an object, whoever has copied it."""

    def after_region(self, region: Region) -> None:
        """Note that every object of a region has a copy."""

    def free_region(self, region: Region) -> None:
        regions.free(region)

    def after_stall(self, mutator: Mutator, began: int) -> None:
        """Log that a barrier has had to wait for the collector."""

    # One object.

    @inline
    def forward(self, copier: Copier, original: ObjectRef) -> ObjectRef:
        """Give an object's one true copy, and make it if there is none. Give null if there is no room."""
        header = original.address.load_word_atomic(Order.RELAXED)
        length = (original.address + HEADER_BYTES).load_word_atomic(Order.RELAXED) & 0xFFFF_FFFF
        fence_load_load()  # Only if there is still no copy after them were those two words the object's.
        winner = self.copy_of(original)
        if not winner.is_null():
            return winner
        descriptor = Descriptor.at(Address(logical_shift_right(header, 32)))
        size = descriptor.size_for(length) if descriptor.is_array() else descriptor.base_bytes
        space = self.destination(original, header)
        copy = ObjectRef.at(copier.take(size, space))
        if copy.is_null():
            return copy
        copy_body(copy.address, original.address, size)
        copy.address.store_word(older(original, header) if HAS_GENERATIONS else header)
        # Or another thread could see the copy half made. A releasing swap would not do, because this thread
        # goes on to store the copy's address into slots.
        fence_store_store()
        winner = self.publish(original, header, copy)
        if winner != copy:
            copier.undo(copy.address, space)
        else:
            recording.note_copy(self.moves, original, copy, copier.is_collectors)
        return winner

    @inline
    def destination(self, original: ObjectRef, header: int) -> Space:
        if not HAS_GENERATIONS:
            return Space.YOUNG
        is_old_enough = age_in(header) + region_of(original.address).age >= self.promotion_age
        return Space.OLD if is_old_enough or space_of(original.address) == Space.OLD else Space.YOUNG

    @noinline
    def move_for_barrier(self, mutator: Mutator, original: ObjectRef) -> ObjectRef:
        """Give a load barrier the object's copy. If the thread has no room for one, it stalls."""
        copy = self.forward(Copier.at(mutator.state), original)
        if copy.is_null():
            began = nanoseconds()
            turnstile.enter()
            copy = self.move_with_its_region(original)
            turnstile.leave()
            note_stall(StallCause.RELOCATION, began)
            self.after_stall(mutator, began)
        return copy

    @noinline
    def move_with_its_region(self, original: ObjectRef) -> ObjectRef:
        """Do the collector's work, with its reserve, until this object has a copy."""
        while self.copy_of(original).is_null():
            if self.cursor.is_null():
                self.take_next(region_of(original.address))
            self.move_a_slice(ALL)
        return self.copy_of(original)

    def take_next(self, region: Region) -> None:
        for index in range(self.done, self.chosen.length):
            if self.chosen.entries[index] == region:
                self.chosen.entries[index] = self.chosen.entries[self.done]
                self.chosen.entries[self.done] = region

    # The whole set.

    def prepare(self) -> None:
        self.selection.clear()
        self.chosen.clear()
        self.moves.clear()
        self.done = self.copied_bytes = self.promoted_bytes = 0
        self.copier.is_collectors = True

    def choose_promotion_age(self, ages: AgeTable, young_bytes: int) -> None:
        """Promote so early that the survivors stay few beside what is allocated between two cycles."""
        # The table has the ages after this cycle, but an object is promoted by the age that it has now.
        self.promotion_age = tenuring_threshold(ages, young_bytes // 8)
        self.promotion_age -= int(1 < self.promotion_age < flags.MaxTenuringThreshold)

    def free_an_empty_region(self) -> bool:
        """Free one of the regions that marking found empty. Say False if none is left."""
        if self.selection.empty.is_empty():
            return False
        self.free_region(self.selection.empty.pop())
        return True

    @noinline
    def free_empty_regions(self) -> None:
        while self.free_an_empty_region():
            pass

    @noinline
    def move_roots(self) -> None:
        """Move what the roots refer to, as a load barrier would. The world must be stopped."""
        copier = local(Copier)
        for root in roots_to_update():
            if self.is_chosen(root.target):
                copy = self.forward(copier, root.target)
                root.target = self.move_with_its_region(root.target) if copy.is_null() else copy
        copier.retire()

    def is_done(self) -> bool:
        return self.done == self.chosen.length

    @noinline
    def move_a_slice(self, size: int) -> None:
        """Move about this many bytes out of the next region."""
        self.free_empty_regions()  # The reserve counts on them.
        region = self.chosen.entries[self.done]
        address = marks.next_in(max(self.cursor, region.bottom), region.top)
        while address < region.top and size > 0:
            (address + PREFETCH_BYTES).prefetch()
            copy = self.forward(self.copier, ObjectRef.at(address))
            if copy.is_null():
                vm.fail("relocation", "the reserve has no room for a copy")
            copied = copy.size()
            self.copied_bytes += copied
            if HAS_GENERATIONS and space_of(copy.address) != region.space:
                self.promoted_bytes += copied
                survivors.note_promotion(copy)
            self.after_object(ObjectRef.at(address), copy)
            address, size = marks.next_in(address + copied, region.top), size - copied
        self.cursor = address
        if address == region.top:
            self.cursor, self.done = Address(0), self.done + 1
            self.after_region(region)
        if self.is_done():
            self.copier.retire()

    def is_promoted_in_place(self, region: Region) -> bool:
        """Let a young region that was not emptied grow older. Promote it if it is old enough, and say so."""
        is_dense = region.is_large or 2 * region.live_bytes > region.capacity() or self.promotion_age == 0
        first = ObjectRef.at(marks.next_in(region.bottom, region.top))  # Its neighbours are about as old.
        if first.age + region.age < self.promotion_age or not is_dense:
            region.age = min(region.age + 1, MAX_AGE)
            return False
        regions.promote(region)
        self.promoted_bytes += region.live_bytes
        survivors.note_promotion_in_place(region)
        return True


@inline
def older(original: ObjectRef, header: int) -> int:
    """Give the header for a copy, which has survived one more cycle."""
    age = min(age_in(header) + region_of(original.address).age + 1, MAX_AGE)
    return (header & ~(MAX_AGE << AGE_SHIFT)) | (age << AGE_SHIFT)


@inline
def copy_body(copy: Address, original: Address, size: int) -> None:
    if size > SMALL_BYTES:
        copy.copy_from(original, size)
        return
    for offset in range(HEADER_BYTES, size, 8):
        (copy + offset).store_word_unordered((original + offset).load_word_unordered())
