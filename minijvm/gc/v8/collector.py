"""Serial's generations, copying and compaction, with V8's page flags and slot sets in the place of cards.

Invariant: an old slot that refers to a young object is in its page's slot set. The barrier keeps this for the
program's stores, `remember` for the objects that a scavenge promotes, and `end_pause` after a compaction.
Under `--verify`, `check_remembered` asserts it for every old slot, before and after each pause.

This heap has no card table, so wherever Serial sets or lists cards, there are none.
"""

from typing import ClassVar

from minijvm.gc.interface.plan import Plan
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.serial.collector import SerialCollector, SerialEvacuator
from minijvm.gc.serial.generations import generations
from minijvm.gc.v8 import barrier
from minijvm.gc.v8.attributes import V8
from minijvm.gc.v8.pages import lay_out_pages, page_bytes, page_for, pages_covering
from minijvm.gc.v8.slot_scan import counts, scan_slot_sets
from minijvm.lowlevel import Address, inline, noinline, static


class V8Evacuator(SerialEvacuator):
    def prepare(self, tenuring_threshold: int) -> None:
        """Begin a scavenge with the slot sets. The roots outside the heap come next."""
        SerialEvacuator.prepare(self, tenuring_threshold)
        scan_slot_sets(self)

    @inline
    def remember(self, slot: Address, target: ObjectRef) -> None:
        if not generations.is_young(slot) and generations.is_young(target.address):
            barrier.record_slot(slot)


class V8Collector(SerialCollector):
    EVACUATOR: ClassVar[type[SerialEvacuator]] = V8Evacuator

    def lay_out_generations(self) -> None:
        SerialCollector.lay_out_generations(self)
        lay_out_pages(generations.old.bottom, generations.eden.bottom)

    def end_pause(self, pause: Pause) -> None:
        if pause.kind == PauseKind.FULL:
            rebuild_slot_sets()
        SerialCollector.end_pause(self, pause)

    @inline
    def check_remembered(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> FaultKind:
        is_missed = generations.is_young(target.address) and not page_for(slot).remembers(slot)
        return FaultKind.CLEAN_CARD if is_missed else FaultKind.NONE

    def log_settings(self) -> None:
        log(Tags.GC_INIT, Level.INFO, f"Page Size: {page_bytes() // 1024}K")

    def log_pause_end(self, pause: Pause) -> None:
        if pause.kind == PauseKind.YOUNG and is_logged(Tags.GC_REMSET, Level.DEBUG):
            slots = f"Scanned Slots: {counts.scanned_slots}, Dropped Slots: {counts.dropped_slots}"
            rest = f"Found Roots: {pause.found_roots}, Buckets Left: {count_buckets()}"
            log_gc(Tags.GC_REMSET, Level.DEBUG, pause.id, f"{slots}, {rest}")
        SerialCollector.log_pause_end(self, pause)


@noinline
def rebuild_slot_sets() -> None:
    """Make the sets anew, because a compaction has moved the slots."""
    old = generations.old
    for page in pages_covering(old.bottom, old.end):
        if not page.slots.is_null():
            page.release_slots()
    if generations.young_used():  # Not everything fitted in old.
        barrier.record_slots_between(old.bottom, old.top)


def count_buckets() -> int:
    count = 0
    for page in pages_covering(generations.old.bottom, generations.old.top):
        if not page.slots.is_null():
            count += page.slots.bucket_count()
    return count


PLAN = Plan(
    static(V8Collector),
    V8,
    post_write=barrier.post_write,
    post_write_range=barrier.post_write_range,
)
