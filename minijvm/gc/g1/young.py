"""A young or mixed pause: evacuate all the young regions, and perhaps some old ones.

The old slots that refer into them lie on cards that are in their remembered sets, or are still dirty.
A humongous array of primitives is freed too, if its remembered set is small and the pause meets no
reference to it. That is *eager reclaim*.
"""

from minijvm.gc.bitmaps import slot_map
from minijvm.gc.build import BUILD
from minijvm.gc.cards import CLEAN, card_for, cards_covering, same_region
from minijvm.gc.evacuation import Evacuator, keep_only_self_forwarded, mark_self_forwarded, refill_from
from minijvm.gc.g1.policy import eager_reclaim_threshold, policy
from minijvm.gc.g1.policy_logs import log_humongous
from minijvm.gc.g1.refinement import Refinement, claim, is_worth_scanning
from minijvm.gc.g1.regions import (
    Region,
    RegionKind,
    Role,
    region_bytes,
    region_of,
    regions,
    regions_in,
    role_of,
)
from minijvm.gc.g1.remembered_set import RememberedSet
from minijvm.gc.g1.snapshot import marker
from minijvm.gc.heap import heap_end
from minijvm.gc.objects import ObjectRef, load_slot
from minijvm.gc.observe.pauses import Pause, Stopwatch
from minijvm.gc.scavenge import evacuate_collection_set, work
from minijvm.gc.spaces.areas import Buffer
from minijvm.gc.spaces.pretouch import LOOKAHEAD_BYTES
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import roots_to_update
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import Address, Embedded, Struct, address_of, inline, local, noinline, static, unlikely


class YoungPause(Struct):
    collection_set: Embedded[Stack]
    floor: Address  # The bottom of the lowest region that is collected or tracked.

    merged_cards: int
    reclaimed_humongous: int
    prepare_ns: int
    merge_ns: int
    evacuate_ns: int
    finish_ns: int


young_pause = static(YoungPause)


class G1Evacuator(Evacuator):
    slots_to_tracked: Embedded[Stack]

    @inline
    def wants(self, target: ObjectRef) -> bool:
        return role_of(target.address) >= Role.COLLECTED_OLD

    @inline
    def is_young(self, original: ObjectRef) -> bool:
        return role_of(original.address) == Role.COLLECTED_YOUNG

    @inline
    def remember(self, slot: Address, target: ObjectRef) -> None:
        role = role_of(target.address)
        if unlikely(role == Role.TRACKED):
            self.remember_tracked(slot, target)
        elif role == Role.YOUNG and role_of(slot) < Role.YOUNG:
            self.redirty_later(slot)

    @noinline
    def remember_tracked(self, slot: Address, target: ObjectRef) -> None:
        if not region_of(target.address).is_reached:
            region_of(target.address).is_reached = True
        if role_of(slot) < Role.YOUNG and not same_region(slot, target):
            self.slots_to_tracked.push(slot)

    @inline
    def is_in_dead_object(self, slot: Address) -> bool:
        return marker.is_condemned(slot)

    def floor(self) -> Address:
        return young_pause.floor

    def refill(self, buffer: Buffer, size: int, is_old: bool) -> bool:
        region = regions.current_old if is_old else regions.current_survivor
        before = region.used()
        if not refill_from(region, buffer, size):
            if not is_old and regions.young.length >= policy.survivor_target():
                return False
            region, before = take_region_for_copies(is_old), 0
            if not refill_from(region, buffer, size):
                return False
        if is_old:
            regions.current_old = region
            regions.old_bytes += region.used() - before
        else:
            regions.current_survivor = region
        return True

    def retire(self, buffer: Buffer, is_old: bool) -> None:
        region = regions.current_old if is_old else regions.current_survivor
        before = region.used()
        region.retire(buffer)
        if is_old:
            regions.old_bytes += region.used() - before

    def helper_task(self) -> Address:
        return address_of(help_to_evacuate)


def take_region_for_copies(is_old: bool) -> Region:
    kind = RegionKind.OLD if is_old else RegionKind.SURVIVOR
    region = regions.take(kind)
    if regions.counts[kind] * region_bytes() > LOOKAHEAD_BYTES:  # More are likely to follow.
        regions.touch_free_regions(LOOKAHEAD_BYTES, is_old)
    return region


def help_to_evacuate(member: Address) -> None:
    work(G1Evacuator.at(member))


@noinline
def evacuate_regions(refinement: Refinement, pause: Pause, tenuring_threshold: int) -> None:
    """Run the pause. The old regions to collect, if any, are in the collection set already."""
    leader, clock = G1Evacuator.at(gang.member(0)), local(Stopwatch)
    clock.start()
    prepare_collection_set()
    young_pause.prepare_ns = clock.lap()

    merge_heap_roots(refinement)
    young_pause.merge_ns = clock.lap()

    evacuate_collection_set(leader, pause, tenuring_threshold)
    young_pause.evacuate_ns = clock.lap()

    free_collection_set(leader)
    record_remembered_slots(leader, refinement, pause)
    reclaim_humongous(pause)
    young_pause.finish_ns = clock.lap()


def prepare_collection_set() -> None:
    for region in regions_in(young_pause.collection_set):
        assert region.role == Role.TRACKED, "an old region without a remembered set was chosen"
    for region in regions.young.contents():
        young_pause.collection_set.push(region.address)
    regions.young.clear()
    regions.current_eden = regions.current_survivor = regions.no_region
    floor = heap_end()
    for region in regions_in(young_pause.collection_set):
        region.set_role(Role.COLLECTED_OLD if region.is_old() else Role.COLLECTED_YOUNG)
        floor = min(floor, region.bottom)
    for region in regions_in(policy.candidates):
        floor = min(floor, region.bottom)
    for region in regions.humongous.contents():
        if region.remembered_set.card_count > eager_reclaim_threshold(BUILD.region_shift, BUILD.card_shift):
            region.stop_tracking()
        if region.role == Role.TRACKED:
            region.is_reached = False
            floor = min(floor, region.bottom)
    young_pause.floor = floor


def merge_heap_roots(refinement: Refinement) -> None:
    """Make one list of the cards to scan. The card table keeps duplicates out of it.

    HotSpot makes no list. It marks these cards in the table, and then searches the table around them.
    """
    table, young_pause.merged_cards = refinement.card_table(), 0
    refinement.claim_dirty_cards()
    merge(regions.young_remembered_set, table)
    for region in regions_in(young_pause.collection_set):
        merge(region.remembered_set, table)
    for region in regions.humongous.contents():
        merge(region.remembered_set, table)
        if region.is_unscanned:
            region.is_unscanned = False
            for card in cards_covering(region.bottom, region.top, table):
                claim(card)


@inline
def merge(remembered_set: RememberedSet, table: Address) -> None:
    if remembered_set.card_count:
        claim_and_clear(remembered_set, table)


@noinline
def claim_and_clear(remembered_set: RememberedSet, table: Address) -> None:
    """List a remembered set's cards, and empty it. The scan will remember again what still matters."""
    for card in remembered_set.cards():
        if is_worth_scanning(card):
            young_pause.merged_cards += 1
            claim(card_for(card.start, table))
    remembered_set.clear()


def free_collection_set(leader: G1Evacuator) -> None:
    for kept in leader.self_forwarded.contents():
        region_of(kept.address).has_self_forwarded = True
    mark_self_forwarded(leader)
    for region in regions_in(young_pause.collection_set):
        if region.has_self_forwarded:
            keep_as_old(leader, region)
        else:
            regions.free(region)
    young_pause.collection_set.clear()


@noinline
def keep_as_old(leader: G1Evacuator, region: Region) -> None:
    """Promote a region's objects where they stand, after an evacuation failure.

    Their references are then remembered, like those of any old object.
    """
    if not region.is_old():
        regions.old_bytes += region.used()
    keep_only_self_forwarded(region)
    region.become(RegionKind.OLD)
    region.has_self_forwarded = False
    for kept in region.objects():
        slot_map.add_slots_of(kept)
        for slot in kept.slots():
            leader.remember(slot, load_slot(slot))


def record_remembered_slots(leader: G1Evacuator, refinement: Refinement, pause: Pause) -> None:
    for noted in leader.cards_to_redirty.contents():
        card = card_for(noted.start, refinement.card_table())
        if card.value == CLEAN:
            refinement.redirty(card)
            pause.redirtied_cards += 1
    leader.cards_to_redirty.clear()
    for worker in leader.colleagues():
        for slot in worker.slots_to_tracked.contents():
            region_of(load_slot(slot).address).remembered_set.add(slot)
        worker.slots_to_tracked.clear()


def reclaim_humongous(pause: Pause) -> None:
    young_pause.reclaimed_humongous = 0
    if regions.humongous.is_empty():
        return
    for root in roots_to_update():
        if role_of(root.target.address) == Role.TRACKED:
            region_of(root.target.address).is_reached = True
    for region in regions.humongous.contents():
        is_dead = region.role == Role.TRACKED and not region.is_reached
        log_humongous(pause.id, region, is_dead)
        if is_dead:
            regions.free(region)
            young_pause.reclaimed_humongous += 1
    regions.forget_freed_humongous()
