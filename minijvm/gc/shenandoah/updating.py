"""Updates references: replaces each old address in the heap by that of the object's copy.

Invariant: no slot gets an old address once evacuation has begun, since the program holds none. So one pass
finds them all, and it can leave out the objects that were made after that.
"""

from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.regions import ALL_SPACES, Region, Space, regions
from minijvm.gc.concurrent.walk import RegionWalk
from minijvm.gc.objects import SLOT_BYTES, Kind, ObjectRef, load_slot, swap_slot
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.gc.spaces.areas import is_filler, size_of_object_or_filler
from minijvm.lowlevel import Address, Order, inline, noinline, ones_in, static

PREFETCH_BYTES = 1024


@inline
def update(slot: Address) -> None:
    original = load_slot(slot)
    if evacuation.is_chosen(original):
        copy = evacuation.copy_of(original)
        if not copy.is_null():  # Only a dead old object can refer to one that has no copy.
            swap_slot(slot, original, copy, Order.RELAXED)  # It fails if the program has stored meanwhile.


@inline
def update_slots_of(holder: ObjectRef) -> None:
    descriptor = holder.descriptor
    if descriptor.is_plain_instance():
        for index in ones_in(descriptor.reference_map):
            update(holder.address + index * SLOT_BYTES)
    elif descriptor.kind != Kind.PRIMITIVE_ARRAY:
        for slot in holder.slots():
            update(slot)


class Updater(RegionWalk):
    """Walks the young regions. Final Mark lists those that are in use then."""

    @noinline
    def add_regions_of_copies(self) -> None:
        regions.mutex.lock()
        for region in regions.in_use():
            if region.holds_copies and region.space == Space.YOUNG and not region.is_in_snapshot(ALL_SPACES):
                self.to_do.push(region)
        regions.mutex.unlock()

    @noinline
    def update_a_slice(self, size: int) -> None:
        region, start, end = self.region, self.place, self.end_of_stretch(size)
        if evacuation.is_chosen(ObjectRef.at(start)):
            end = region.top
        elif region.is_large:
            end = update_large(region, start, end)
        elif region.is_in_snapshot(ALL_SPACES):
            for live in marks.objects_between(start, end):
                update_slots_of(live)
        else:
            end = update_every_object(start, end)
        self.move_to(end)


updater = static(Updater)


def update_every_object(address: Address, end: Address) -> Address:
    """Update the objects that start in this stretch. They have no marks, being new or copies."""
    while address < end:
        found = ObjectRef.at(address)
        (address + PREFETCH_BYTES).prefetch()
        address += size_of_object_or_filler(found)
        if not is_filler(found):
            update_slots_of(found)
    return address


def update_large(region: Region, start: Address, end: Address) -> Address:
    large = ObjectRef.at(region.bottom)
    if large.descriptor.kind != Kind.REFERENCE_ARRAY:
        update_slots_of(large)
        return region.top
    first, limit = max(start, large.elements()), min(end, large.elements() + large.length * SLOT_BYTES)
    for offset in range(0, limit - first, SLOT_BYTES):
        update(first + offset)
    return end
