"""The full collection of `compaction.py`, shared among the gang's workers.

Invariant: batches slide one at a time and from the lowest up, as they do on one thread. A batch that has slid
is in nobody's way, so its worker adjusts it while the others slide and adjust theirs. That is the longer part
of the work. The batches do not depend on the number of workers, so neither does any object's new address.

Each batch has the objects that start in one stripe of `parallel_marking.py`, or as many as fit an area.
"""

from typing import ClassVar

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.objects import MAP_BYTES, ObjectRef
from minijvm.gc.trace.compaction import Batch, Crew, compactor
from minijvm.gc.trace.marking import Marker
from minijvm.gc.trace.parallel_marking import LeadingMarker, stripes
from minijvm.gc.trace.workers import gang, keep_trying
from minijvm.lowlevel import Address, Atomic, Embedded, Order, address_of, static

BATCHES_WORTH_HELP = 16


class GangCrew(Crew):
    MARKER: ClassVar[type[Marker]] = LeadingMarker

    is_sliding: Embedded[Atomic]  # A lock, which guards the next two. It is held too briefly to sleep for.
    slid_batches: int
    moved_bytes: int

    def end_of_batch(self, first: Address, top: Address) -> Address:
        return stripes.end_of_objects(first, top)

    def move_batches(self) -> int:
        gang.begin_alone()
        if not gang.can_grow() or compactor.batches.length < BATCHES_WORTH_HELP:
            return Crew.move_batches(self)
        self.slid_batches = self.moved_bytes = 0
        gang.call_helpers(address_of(help_to_move))
        help_to_move(gang.member(0))
        gang.dismiss_helpers()
        for batch in compactor.batches.contents():
            map_first_objects(batch)
        return self.moved_bytes

    def slide_next(self) -> Batch:
        """Slide the lowest batch that is left and give it, or give null.

        A worker has no batch while it waits here, so one that loses its processor then holds up nobody.
        """
        for _ in keep_trying():
            is_free = self.is_sliding.load(Order.RELAXED) == 0
            if is_free and self.is_sliding.compare_and_set(0, 1, Order.ACQUIRE):
                break
        batch = Batch.null()
        if self.slid_batches < compactor.batches.length:
            batch = compactor.batches.entries[self.slid_batches]
            self.moved_bytes += batch.slide()
            self.slid_batches += 1
        self.is_sliding.store(0, Order.RELEASE)  # The next batch may overwrite what this one has just read.
        return batch


gang_crew = static(GangCrew)


def help_to_move(member: Address) -> None:
    batch = gang_crew.slide_next()
    while not batch.is_null():
        batch.adjust_slots(end_of_shared_word(batch))
        batch = gang_crew.slide_next()


def end_of_shared_word(batch: Batch) -> Address:
    """Say how far the batch shares a word of the slot map with those below it.

    Two workers that set bits in that word could undo each other's, so the leader adds this batch's later.
    """
    return min(batch.target.align_up(MAP_BYTES), batch.target + batch.size)


def map_first_objects(batch: Batch) -> None:
    address = batch.target + batch.prefix_bytes
    while batch.will_be_old and address < end_of_shared_word(batch):
        moved = ObjectRef.at(address)
        slot_map.add_slots_of(moved)
        address += moved.size()
