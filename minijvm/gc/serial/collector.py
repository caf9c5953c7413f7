"""Serial: Ungar's generation scavenging for the young objects, and mark-compact when old fills up.

Invariant: an old slot that refers to a young object lies on a dirty card. The barrier keeps this for the
program's stores. A young collection cleans the cards that it scans, so it must dirty again those that still
refer to a survivor, and those onto which it promotes an object that does. Under `--verify`,
`check_remembered` asserts the invariant for every old slot, before and after each pause.
"""

from collections.abc import Iterator
from typing import ClassVar

from minijvm.gc.ageing import tenuring_threshold
from minijvm.gc.barriers import card_mark
from minijvm.gc.bitmaps import slot_map
from minijvm.gc.cards import CLEAN, DIRTY, card_for, dirty_cards_covering, set_cards
from minijvm.gc.evacuation import Evacuator, keep_only_self_forwarded, mark_self_forwarded, refill_from
from minijvm.gc.flags import MB, flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_end
from minijvm.gc.interface.collector import Effort
from minijvm.gc.interface.generational import GenerationalCollector, Space
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, Kind, ObjectRef
from minijvm.gc.observe.beans import Usage
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.scavenge import evacuate_collection_set, scavenge
from minijvm.gc.serial import logs, pools
from minijvm.gc.serial.attributes import SERIAL
from minijvm.gc.serial.full import compact_spaces
from minijvm.gc.serial.generations import SURVIVOR_1, generations
from minijvm.gc.spaces.areas import Area, Buffer
from minijvm.gc.spaces.prediction import Average, next_young_size
from minijvm.gc.trace.compaction import Crew, one_thread
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import Address, Embedded, inline, noinline, size_of, static, unsigned_below

FULLEST_AFTER_COMPACTION = 60  # In percent. If old is fuller than this, it grows.


class SerialEvacuator(Evacuator):
    """The collection set is eden and from-space."""

    IS_PARALLEL: ClassVar[bool] = False

    @inline
    def wants(self, target: ObjectRef) -> bool:
        to_space = generations.to_space
        is_copy = unsigned_below(target.address - to_space.bottom, to_space.capacity())
        return generations.is_young(target.address) and not is_copy

    @inline
    def remember(self, slot: Address, target: ObjectRef) -> None:
        if not generations.is_young(slot) and generations.is_young(target.address):
            self.redirty_later(slot)

    @inline
    def is_young(self, original: ObjectRef) -> bool:
        return True

    def floor(self) -> Address:
        return generations.eden.bottom

    def refill(self, buffer: Buffer, size: int, is_old: bool) -> bool:
        old = generations.old
        if is_old and old.room() < size:
            old.resize(old.used() + size + MB)
        return refill_from(old if is_old else generations.to_space, buffer, size)

    def retire(self, buffer: Buffer, is_old: bool) -> None:
        (generations.old if is_old else generations.to_space).retire(buffer)


class SerialCollector(GenerationalCollector):
    EVACUATOR: ClassVar[type[SerialEvacuator]] = SerialEvacuator
    CREW: ClassVar[Crew] = one_thread

    promoted: Embedded[Average]
    survived: Embedded[Average]
    is_eden_crowded: bool  # The last pause was a full collection that left live objects in it.

    def lay_out_generations(self) -> None:
        generations.lay_out()
        gang.initialise(size_of(self.EVACUATOR))

    # Allocation.

    def flush(self, mutator: Mutator) -> None:
        generations.eden.retire(mutator)

    def refill_from_eden(self, mutator: Mutator, size: int, preferred: int) -> bool:
        self.touch_ahead()
        if size > generations.eden.capacity() // 2:
            generations.resize_young(max(4 * size, generations.young_bytes))
        return generations.eden.refill(mutator, size, preferred)

    def belongs_in_old(self, size: int) -> bool:
        if self.is_eden_crowded and generations.eden.room() < size <= generations.old.room():
            return True
        return size > generations.largest_young_object() or self.prefers_old(size)

    def prefers_old(self, size: int) -> bool:
        return 0 < flags.PretenureSizeThreshold <= size <= generations.old.limit - generations.old.top

    def allocate_old(self, descriptor: Descriptor, length: int) -> ObjectRef:
        old, size, new = generations.old, descriptor.size_for(length), ObjectRef.null()
        self.allocation_lock.lock()
        if size <= old.room():
            old.touch_ahead(size, False)
            old.top.fill(size, 0)
            new = ObjectRef.format(old.top, descriptor, length)
            old.top += size
            slot_map.add_slots_of(new)
            if descriptor.kind != Kind.PRIMITIVE_ARRAY:
                set_cards(new.address, old.top, DIRTY)
        self.allocation_lock.unlock()
        return new

    def make_room(self, effort: Effort, size: int) -> Effort:
        if effort == Effort.YOUNG and not self.belongs_in_old(size) and self.is_promotion_safe():
            self.collect_young("Allocation Failure")
            return Effort.YOUNG
        self.compact("Allocation Failure", effort == Effort.CLEAR_SOFT_REFERENCES, size)
        return max(effort, Effort.FULL)

    def is_promotion_safe(self) -> bool:
        expected = min(self.promoted.generously(), generations.young_used())
        return expected <= generations.old.room()

    # The young collection.

    @noinline
    def collect_young(self, cause: str) -> None:
        if not generations.to_space.is_empty():  # The last full collection found no room elsewhere.
            self.collect_full(cause)
            return
        pause = self.begin_pause(PauseKind.YOUNG, "Pause Young", cause)
        leader = self.EVACUATOR.at(gang.member(0))
        for card in dirty_cards_covering(generations.old.bottom, generations.old.top):
            scavenge.cards.push(card.address)
        evacuate_collection_set(leader, pause, self.tenuring_threshold)
        redirty_cards(leader, pause)
        if pause.evacuation_failed:
            mark_self_forwarded(leader)
            keep_only_self_forwarded(generations.eden)
            keep_only_self_forwarded(generations.from_space)
        else:
            generations.eden.cut_back_to(generations.eden.bottom)
            generations.from_space.cut_back_to(generations.from_space.bottom)
        generations.swap_survivors()
        assert pause.evacuation_failed or generations.to_space.is_empty(), "to-space holds objects"
        self.promoted.add(pause.promoted_bytes)
        self.survived.add(pause.copied_bytes - pause.promoted_bytes)
        self.is_eden_crowded = False
        self.learn_from(pause)
        self.end_pause(pause)
        if pause.evacuation_failed:
            self.collect_full(cause)

    def learn_from(self, pause: Pause) -> None:
        generations.resize_young(next_young_size(generations.young_bytes, pause))
        self.tenuring_threshold = tenuring_threshold(scavenge.ages, generations.to_space.capacity())

    # The full collection.

    def collect_full(self, cause: str, clears_soft: bool = False) -> None:
        self.compact(cause, clears_soft, 0)

    @noinline
    def compact(self, cause: str, clears_soft: bool, wanted_bytes: int) -> None:
        pause = self.begin_pause(PauseKind.FULL, "Pause Full", cause)
        compact_spaces(self.CREW, pause, clears_soft)
        self.resize_after_compaction(pause, wanted_bytes)
        self.is_eden_crowded = not generations.eden.is_empty()
        if generations.young_used():  # Any old slot may refer to what did not fit in old.
            set_cards(generations.old.bottom, generations.old.top, DIRTY)
        self.end_pause(pause)

    def resize_after_compaction(self, pause: Pause, wanted_bytes: int) -> None:
        old = generations.old
        needed = (old.used() + wanted_bytes) * 100 // FULLEST_AFTER_COMPACTION
        old.resize(max(old.capacity(), needed, old.used() + generations.young_bytes))
        is_tight = needed > old.capacity()
        generations.resize_young(flags.MaxNewSize if is_tight else generations.young_bytes)

    # Tuning, which changes no result.

    def touch_ahead(self) -> None:
        """Ask for the pages that the next pause will fill, once eden is half full."""
        if not self.is_pause_expected and generations.eden.used() > generations.eden.room():
            self.is_pause_expected = True
            generations.to_space.touch_ahead(int(self.survived.mean), False)
            generations.old.touch_ahead(int(self.promoted.mean), True)

    # Questions about the heap.

    def areas(self) -> Iterator[Area]:
        yield from generations.all_spaces()

    def used_bytes(self) -> int:
        return generations.old.used() + generations.young_used()

    def capacity_bytes(self) -> int:
        return generations.old.capacity() + generations.young_capacity()

    def max_bytes(self) -> int:
        return generations.spaces[SURVIVOR_1].bottom - HEAP_BOTTOM

    def space_of(self, address: Address) -> Space:
        if not HEAP_BOTTOM <= address < heap_end():
            return Space.OUTSIDE
        if not generations.is_young(address):
            return Space.OLD
        return Space.EDEN if address < generations.eden.limit else Space.SURVIVOR

    @inline
    def check_remembered(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> FaultKind:
        is_missed = generations.is_young(target.address) and card_for(slot).value == CLEAN
        return FaultKind.CLEAN_CARD if is_missed else FaultKind.NONE

    def measure_pool(self, pool: int, usage: Usage) -> None:
        pools.measure(pool, usage)

    def log_pause_start(self, pause: Pause) -> None:
        logs.sizes_before.measure()

    def log_pause_end(self, pause: Pause) -> None:
        logs.log_pause_end(pause, self.tenuring_threshold)

    def at_exit(self) -> None:
        logs.log_heap()


def redirty_cards(leader: Evacuator, pause: Pause) -> None:
    """Dirty again the cards that `remember` found still to refer to young. The scan cleaned them all."""
    for card in leader.cards_to_redirty.contents():
        assert generations.old.contains(card.start), "only a card of the old generation is remembered"
        pause.redirtied_cards += card.value == CLEAN
        card.value = DIRTY
    leader.cards_to_redirty.clear()


PLAN = Plan(
    static(SerialCollector),
    SERIAL,
    post_write=card_mark.post_write,
    post_write_range=card_mark.post_write_range,
)
