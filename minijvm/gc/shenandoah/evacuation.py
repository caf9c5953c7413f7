"""Chooses the *collection set*, and records where each of its objects has gone.

Invariant: an object has at most one copy that is ever used. Its *forwarding pointer* replaces the original's
header, and is installed with one compare-and-swap, after the copy is complete.

The pointers are needed until no slot holds an old address. So the collection set is freed only then.
"""

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.concurrent.flags import HAS_GENERATIONS
from minijvm.gc.concurrent.regions import Region, Space, index_of, new_table_of_bytes, region_bytes, regions
from minijvm.gc.concurrent.relocation import Relocation
from minijvm.gc.flags import flags
from minijvm.gc.objects import FORWARDED, ObjectRef
from minijvm.gc.shenandoah.attributes import options
from minijvm.gc.shenandoah.remembered import remembered
from minijvm.lowlevel import Address, Array, Order, inline, per_build, static, u8

DESTINATIONS = per_build(lambda: 2 if HAS_GENERATIONS else 1)
SPARE_REGIONS = 2  # Left to the program, whatever the collection set needs.


class Evacuation(Relocation):
    has_forwarded: bool  # Slots may hold old addresses. Only a pause changes this.
    collection_set: Array[u8]  # For each region, whether it is chosen.
    budget_bytes: int  # The room that this cycle may use for copies,
    needed_bytes: int  # and the most that those which are still to be made can take.

    def initialise(self) -> None:
        self.collection_set = new_table_of_bytes()
        self.keep_usual_reserve()

    # Forwarding.

    @inline
    def is_chosen(self, target: ObjectRef) -> bool:
        return self.collection_set[index_of(target.address)] != 0

    @inline
    def copy_of(self, original: ObjectRef) -> ObjectRef:
        header = original.address.load_word_atomic(Order.ACQUIRE)  # Or we could see a half-made copy.
        return ObjectRef.at(Address(header - FORWARDED)) if header & FORWARDED else ObjectRef.null()

    @inline
    def publish(self, original: ObjectRef, header: int, copy: ObjectRef) -> ObjectRef:
        # It acquires, or a thread that has lost could see the winner's copy half made.
        found = original.address.compare_and_swap_word(header, int(copy.address) | FORWARDED, Order.ACQUIRE)
        assert found == header or found & FORWARDED, "somebody has written to an original"
        return copy if found == header else ObjectRef.at(Address(found - FORWARDED))

    @inline
    def after_object(self, original: ObjectRef, copy: ObjectRef) -> None:
        if HAS_GENERATIONS:
            remembered.add_if_old(copy)

    # The collection set, and the room for its copies.

    def plan_budget(self) -> None:
        """Share the free room between the copies and the program, once the empty regions are known."""
        room = regions.counts[Space.FREE] * region_bytes() + self.selection.empty_bytes
        most = room - (SPARE_REGIONS + DESTINATIONS) * region_bytes()
        self.budget_bytes, self.needed_bytes = min(max(room // 2, usual_reserve_bytes()), most), 0

    def add(self, region: Region) -> bool:
        """Put a region into the collection set if its copies are sure to fit. Say whether they are."""
        if self.needed_bytes + room_for_copies(region) > self.budget_bytes:
            return False
        self.needed_bytes += room_for_copies(region)
        self.collection_set[index_of(region.bottom)] = 1
        self.chosen.push(region)
        return True

    def keep_reserve(self) -> None:
        """Keep the room for the remaining copies from the program."""
        needed = self.needed_bytes // region_bytes() + DESTINATIONS
        regions.reserved = 0 if self.is_done() else needed

    def make_spare_room(self) -> None:
        """Free just enough of the empty regions that the program can go on after the pause."""
        while regions.available_bytes() < SPARE_REGIONS * region_bytes() and self.free_an_empty_region():
            pass

    def keep_usual_reserve(self) -> None:
        regions.reserved = usual_reserve_bytes() // region_bytes()

    def after_region(self, region: Region) -> None:
        self.needed_bytes -= room_for_copies(region)
        self.keep_reserve()

    def free_region(self, region: Region) -> None:
        self.collection_set[index_of(region.bottom)] = 0
        if HAS_GENERATIONS and region.space == Space.OLD:
            slot_map.remove_range(region.bottom, region.top)
        regions.free(region)


evacuation = static(Evacuation)


def room_for_copies(region: Region) -> int:
    """Give the most that a region's copies can use up. Where one does not fit, it leaves a gap."""
    return region.live_bytes + DESTINATIONS * region.largest_bytes


def usual_reserve_bytes() -> int:
    return flags.MaxHeapSize * options.ShenandoahEvacReserve // 100
