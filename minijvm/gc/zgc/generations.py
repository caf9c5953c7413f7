"""The cycles of the two generations. Each has its own marker, relocation set and colour bits.

Invariant: when a generation's marking ends, no live slot has a stale remapped bit of that generation. The
young marker finds such slots in young objects and in the remembered set.

Nothing records what young objects refer to. So an old marking starts together with a young one, which makes
grey each old object that it meets.
"""

from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.flags import shared_flags
from minijvm.gc.concurrent.marking import BYTES_PER_OBJECT, marking
from minijvm.gc.concurrent.regions import Region, Space, index_of, region_bytes, regions, space_of
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.objects import SLOT_BYTES, Kind, ObjectRef
from minijvm.gc.observe.safepoint_log import safepoint_log
from minijvm.gc.stack import WorkList
from minijvm.gc.zgc.attributes import z_flags
from minijvm.gc.zgc.colours import (
    MARKED_OLD,
    MARKED_YOUNG,
    REMAPPED_OLD,
    REMAPPED_YOUNG,
    REMEMBERED,
    colours,
    heal,
)
from minijvm.gc.zgc.cycle import Cycle, HealingMarker, Step
from minijvm.gc.zgc.load_barrier import GenerationSet, load_good_colour, remap
from minijvm.gc.zgc.remembered import WORD_BYTES, adopt, adopt_slot, remembered
from minijvm.lowlevel import Address, Embedded, inline, noinline, ones_in, static

STRESS_PROMOTION_AGE = 2  # So that even a short run has old objects and young ones.


class GenerationMarker(HealingMarker):
    pair: int  # Its generation's marked bits.

    @inline
    def shade(self, slot: Address) -> None:
        """Mark the target in whichever generation is being marked, and heal the slot.

        A slot with the good marked bit is done already, or was stored into after the snapshot.
        """
        bits = slot.load_word_unordered()
        if bits != 0 and not bits & colours.good & self.pair:
            target = remap(bits)
            marking.mark(target)
            marked = colours.good & (MARKED_YOUNG | MARKED_OLD) if target.is_in_heap() else 0
            heal(slot, bits, target.address, load_good_colour(target) | marked)

    def remap_referent(self, slot: Address) -> None:
        bits = slot.load_word_unordered()
        if bits & colours.load_bad:
            target = remap(bits)
            heal(slot, bits, target.address, load_good_colour(target))

    def remember_link(self, link: Address, target: ObjectRef) -> None:
        if space_of(link) == Space.OLD:
            remembered.current.add(link)


class OldCycle(Cycle[GenerationMarker, GenerationSet]):
    spare_bytes: int  # What it may still copy.

    def flip_marked(self) -> None:
        self.marker.pair = MARKED_OLD
        colours.flip(MARKED_OLD)

    def flip_remapped(self) -> None:
        colours.flip(REMAPPED_OLD)

    def prepare_to_select(self) -> None:
        Cycle.prepare_to_select(self)
        self.spare_bytes = regions.available_bytes() // 4

    def can_afford(self, page: Region) -> bool:
        """Keep the relocation so short that the free room outlasts it. No minor collection runs in it."""
        self.spare_bytes += (region_bytes() - page.live_bytes) - page.live_bytes
        return self.spare_bytes >= 0 or self.collection.is_thorough() or shared_flags.StressRelocation


old = static(OldCycle)


class YoungCycle(Cycle[GenerationMarker, GenerationSet]):
    promotes_all: bool
    starts_old_marking: bool
    scanned_to: Address  # How much of the previous remembered set is empty.
    promoted_pages: Embedded[WorkList[Region]]  # They were made old where they lie, and await `adopt`.
    adopted_to: Address  # In the last of those.

    def flip_marked(self) -> None:
        self.marker.pair = MARKED_YOUNG
        colours.flip(MARKED_YOUNG | REMEMBERED)
        remembered.swap()
        self.scanned_to = HEAP_BOTTOM
        if self.starts_old_marking:
            safepoint_log.operation = "ZMarkStartYoungAndOld"
            old.collection = self.collection
            old.start_marking()

    def flip_remapped(self) -> None:
        colours.flip(REMAPPED_YOUNG)

    def pause_title(self) -> str:
        is_both = self.step == Step.MARK_START and self.starts_old_marking
        return "Pause Mark Start (Major)" if is_both else Cycle.pause_title(self)

    # Marking, from the remembered set as well as from the roots.

    def mark_a_slice(self, size: int) -> bool:
        return self.scan_remembered(size) and self.marker.mark_a_slice(size)

    @noinline
    def scan_remembered(self, size: int) -> bool:
        """Empty some more of the previous bitmap. Say True if it is all empty."""
        previous, end = remembered.previous, HEAP_BOTTOM + regions.high_water * region_bytes()
        address = self.scanned_to
        while address < end and size > 0:
            if not previous.has_slots[index_of(address)]:
                address += region_bytes()
                continue
            word = previous.words[int(address) // WORD_BYTES]
            if word:
                previous.words[int(address) // WORD_BYTES] = 0
                for index in ones_in(word):
                    visit_remembered(address + index * SLOT_BYTES)
                    size -= BYTES_PER_OBJECT
            address, size = address + WORD_BYTES, size - 1
            if int(address) % region_bytes() == 0:
                previous.has_slots[index_of(address) - 1] = 0
        self.scanned_to = address
        return address >= end

    # Promotion.

    def prepare_to_select(self) -> None:
        Cycle.prepare_to_select(self)
        relocation = self.relocation
        if self.promotes_all:
            relocation.promotion_age = 0
        elif z_flags.ZTenuringThreshold >= 0:
            relocation.promotion_age = z_flags.ZTenuringThreshold
        elif shared_flags.StressRelocation:
            relocation.promotion_age = STRESS_PROMOTION_AGE
        else:
            relocation.choose_promotion_age(self.marker.ages, self.unsorted.length * region_bytes())

    def garbage_percent(self) -> int:
        return int(z_flags.ZYoungCompactionLimit)

    def leave_in_place(self, page: Region) -> None:
        if self.relocation.is_promoted_in_place(page):
            self.promoted_pages.push(page)
        else:
            page.forget_marks()

    def relocate_a_slice(self, size: int) -> bool:
        if not self.relocation.is_done():
            self.relocation.move_a_slice(size)
        elif not self.promoted_pages.is_empty():
            self.adopt_a_slice(self.promoted_pages.peek(), size)
        return self.relocation.is_done() and self.promoted_pages.is_empty()

    @noinline
    def adopt_a_slice(self, page: Region, size: int) -> None:
        """Adopt some of the slots of a page that was promoted in place.

        A pause has passed since then, so every thread's store barrier knows that the page is old.
        """
        first = ObjectRef.at(page.bottom)
        is_long_array = page.is_large and first.descriptor.kind == Kind.REFERENCE_ARRAY
        start = max(self.adopted_to, first.elements() if is_long_array else page.bottom)
        self.adopted_to = min((start + size).align_up(SLOT_BYTES), page.top)
        if is_long_array:
            for offset in range(0, self.adopted_to - start, SLOT_BYTES):
                adopt_slot(start + offset)
        else:
            for live in marks.objects_between(start, self.adopted_to):
                adopt(live)
        if self.adopted_to == page.top:
            self.adopted_to = Address(0)
            self.promoted_pages.pop().forget_marks()


young = static(YoungCycle)


@inline
def visit_remembered(slot: Address) -> None:
    """Mark a remembered slot's target if that is young, and then keep the slot for the next marking too.

    An old target is not marked, because the slot's own object may be dead.
    """
    bits = slot.load_word_unordered()
    if bits & colours.store_bad:  # Otherwise it has been stored into since the swap, and the barrier did all.
        target = remap(bits)
        if space_of(target.address) == Space.YOUNG:
            marking.mark(target)
            remembered.current.add(slot)
        heal(slot, bits, target.address, load_good_colour(target))
