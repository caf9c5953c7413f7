"""G1 as a whole: where objects are allocated, and which pause comes when.

Young pauses follow each other until the old regions pass a threshold. A marking cycle then runs beside the
program, and the mixed pauses after it also evacuate the old regions that hold the most garbage.

Invariant: a slot in an old region that refers into a young or tracked region is in that region's remembered
set, or on a card that the next pause will claim. So a region can be evacuated without tracing the others.
Under `--verify`, `check_remembered` asserts this for every old slot, before and after each pause.
"""

from collections.abc import Iterator
from typing import ClassVar

from minijvm.gc.ageing import tenuring_threshold
from minijvm.gc.bitmaps import slot_map
from minijvm.gc.build import BUILD
from minijvm.gc.cards import same_region
from minijvm.gc.concurrent.background import SLICE_BYTES, turnstile
from minijvm.gc.flags import flags
from minijvm.gc.g1 import logs, pictures, policy_logs, pools
from minijvm.gc.g1.cycle import Step, cycle
from minijvm.gc.g1.full import compact_regions
from minijvm.gc.g1.policy import plan_mixed_pause, policy
from minijvm.gc.g1.refinement import Refinement
from minijvm.gc.g1.regions import (
    Region,
    RegionKind,
    Role,
    region_bytes,
    region_of,
    regions,
    regions_for,
    regions_in,
)
from minijvm.gc.g1.snapshot import marker
from minijvm.gc.g1.young import G1Evacuator, evacuate_regions, young_pause
from minijvm.gc.heap import HEAP_BOTTOM, heap_end
from minijvm.gc.interface import vm
from minijvm.gc.interface.collector import Effort, Request
from minijvm.gc.interface.generational import GenerationalCollector, Space
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import Descriptor, Kind, ObjectRef
from minijvm.gc.observe.beans import Usage
from minijvm.gc.observe.faults import FaultKind, Moment
from minijvm.gc.observe.logs import log_size
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.observe.recording.pictures import Picture
from minijvm.gc.observe.recording.rows import AreaRow
from minijvm.gc.scavenge import scavenge
from minijvm.gc.spaces import c_heap
from minijvm.gc.spaces.areas import Area, tlab_bytes
from minijvm.gc.spaces.pretouch import HUGE_PAGE_BYTES, LOOKAHEAD_BYTES
from minijvm.gc.trace.parallel_marking import stripes
from minijvm.gc.trace.workers import gang
from minijvm.lowlevel import Address, fence_store_store, inline, noinline, safepoint, size_of


class G1Collector(GenerationalCollector):
    refinement: ClassVar[Refinement]

    is_cycle_wanted: bool
    is_mixing: bool  # The pause that prepares for the mixed ones is past.

    def lay_out_generations(self) -> None:
        regions.lay_out()
        policy.initialise()
        gang.initialise(size_of(G1Evacuator))
        stripes.initialise()
        self.refinement.initialise()
        pictures.initialise()

    # Threads.

    def attach(self, mutator: Mutator) -> None:
        mutator.is_marking = cycle.is_marking()
        memory = c_heap.allocate(flags.G1SATBBufferSize * 8, "a thread's SATB queue")
        mutator.overwritten.open(memory, flags.G1SATBBufferSize)
        self.refinement.attach(mutator)

    def flush(self, mutator: Mutator) -> None:
        regions.current_eden.retire(mutator)
        marker.accept(mutator.overwritten)
        self.refinement.flush(mutator)

    def detach(self, mutator: Mutator) -> None:
        mutator.overwritten.close()
        self.refinement.detach(mutator)

    def take_overwritten(self, mutator: Mutator) -> None:
        marker.accept_from_program(mutator.overwritten)

    def on_handshake(self, mutator: Mutator) -> None:
        self.refinement.flush(mutator)

    @safepoint
    def stop(self, mutator: Mutator) -> None:
        vm.stop_the_world(mutator)
        turnstile.enter_for_pause()

    def resume(self) -> None:
        turnstile.leave()
        vm.resume_the_world()

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        taken = max(size, tlab_bytes())
        self.refinement.poll(taken)
        cycle.nudge(taken)
        if cycle.has_work() and policy.assist_bytes(taken) > taken // 2:
            cycle.assist(policy.assist_bytes(taken))
        self.run_pause_of_cycle(mutator)
        if self.belongs_in_old(size) and self.should_start_cycle(size):
            self.stop(mutator)
            self.is_cycle_wanted = self.can_start_cycle()
            if self.is_cycle_wanted:
                self.collect_young("G1 Humongous Allocation")
            self.resume()

    # Allocation.

    def refill_from_eden(self, mutator: Mutator, size: int, preferred: int) -> bool:
        if regions.current_eden.refill(mutator, size, preferred):
            return True
        if regions.counts[RegionKind.EDEN] >= policy.eden_target or not regions.counts[RegionKind.FREE]:
            return False
        regions.current_eden = regions.take(RegionKind.EDEN)
        self.touch_ahead()
        return regions.current_eden.refill(mutator, size, preferred)

    def belongs_in_old(self, size: int) -> bool:
        return size > region_bytes() // 2

    def allocate_old(self, descriptor: Descriptor, length: int) -> ObjectRef:
        size, region = descriptor.size_for(length), regions.no_region
        self.allocation_lock.lock()
        if regions.count - regions.counts[RegionKind.FREE] + regions_for(size) <= policy.capacity:
            region = regions.take_humongous(size)
        self.allocation_lock.unlock()
        if region == regions.no_region:
            return ObjectRef.null()
        region.bottom.fill(size, 0)
        new = ObjectRef.format(region.bottom, descriptor, length)
        if descriptor.kind == Kind.PRIMITIVE_ARRAY:
            region.set_role(Role.TRACKED)  # For eager reclaim.
        else:
            fence_store_store()  # Or refinement of a stale card could take what lay here for references.
            slot_map.add_slots_of(new)
            region.is_unscanned = True
        return new

    def make_room(self, effort: Effort, size: int) -> Effort:
        is_humongous = self.belongs_in_old(size)
        if effort == Effort.YOUNG:
            self.collect_young("G1 Humongous Allocation" if is_humongous else "G1 Evacuation Pause")
        else:
            policy_logs.log_full_compaction(effort == Effort.CLEAR_SOFT_REFERENCES)
            self.collect_full("G1 Compaction Pause", effort == Effort.CLEAR_SOFT_REFERENCES)
        if is_humongous:
            policy.grow_to(regions.old_count() + policy.young_target + regions_for(size))
            policy.grow_to(regions.count - regions.counts[RegionKind.FREE] + regions_for(size))
        return effort

    # Young and mixed pauses.

    @noinline
    def collect_young(self, cause: str) -> None:
        has_candidates = cycle.step == Step.IDLE and not policy.candidates.is_empty()
        starts_cycle, is_mixed = self.is_cycle_wanted, has_candidates and self.is_mixing
        title = "Pause Young (Normal)"
        if starts_cycle:
            title = "Pause Young (Concurrent Start)"
        elif has_candidates:
            title = "Pause Young (Mixed)" if is_mixed else "Pause Young (Prepare Mixed)"
        kind = PauseKind.MIXED if is_mixed else PauseKind.YOUNG
        pause = self.begin_pause(kind, title, cause)

        cycle.finish_root_regions()
        assert not is_mixed or not cycle.is_marking(), "old objects must not move while they are being marked"
        young_regions = regions.young.length
        if is_mixed:
            plan_mixed_pause(pause.id, young_pause.collection_set)
        evacuate_regions(self.refinement, pause, self.tenuring_threshold)
        if starts_cycle:
            cycle.take_snapshot()

        self.is_mixing = has_candidates and not policy.candidates.is_empty()
        policy.learn_from(pause, young_regions, young_pause.evacuate_ns)
        policy.size_eden()
        self.tenuring_threshold = tenuring_threshold(scavenge.ages, policy.survivor_target() * region_bytes())
        self.is_cycle_wanted = self.should_start_cycle(0)
        self.end_pause(pause)
        if starts_cycle:
            cycle.announce()

    # The marking cycle.

    def can_start_cycle(self) -> bool:
        return cycle.step == Step.IDLE and policy.candidates.is_empty()

    def should_start_cycle(self, requested_bytes: int) -> bool:
        should = self.can_start_cycle() and policy.is_over_threshold(requested_bytes)
        if should:
            policy_logs.log_cycle_request(policy.marking_threshold(), policy.capacity, requested_bytes)
        return should

    @safepoint
    @noinline
    def run_pause_of_cycle(self, mutator: Mutator) -> None:
        if cycle.step in (Step.AWAIT_REMARK, Step.AWAIT_CLEANUP):
            self.stop(mutator)  # Another thread may get there first.
            if cycle.step == Step.AWAIT_REMARK:
                self.remark()
            elif cycle.step == Step.AWAIT_CLEANUP:
                self.clean_up()
            self.resume()

    def remark(self) -> None:
        pause = self.begin_pause(PauseKind.REMARK, "Pause Remark", "", cycle.id)
        cycle.finish_marking()
        if BUILD.verify:
            self.verify(pause, Moment.DURING)
        cycle.sort_out_regions()
        self.end_pause(pause)
        cycle.next_step()

    def clean_up(self) -> None:
        pause = self.begin_pause(PauseKind.CLEANUP, "Pause Cleanup", "", cycle.id)
        cycle.clean_up()
        self.end_pause(pause)
        cycle.next_step()

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        system_gc_is_concurrent = flags.ExplicitGCInvokesConcurrent and not flags.DisableExplicitGC
        if request == Request.CONCURRENT_CYCLE and cycle.step == Step.IDLE:
            self.start_cycle(mutator, "WhiteBox Initiated Run to Breakpoint")
        elif request == Request.CONCURRENT_CYCLE:
            self.finish_cycle(mutator)
        elif request == Request.SYSTEM_GC and system_gc_is_concurrent:
            self.finish_cycle(mutator)
            self.start_cycle(mutator, "System.gc()")
            self.finish_cycle(mutator)
        else:
            GenerationalCollector.collect_on_request(self, mutator, request)

    @safepoint
    @noinline
    def start_cycle(self, mutator: Mutator, cause: str) -> None:
        self.stop(mutator)
        if cycle.step == Step.IDLE:
            self.abandon_candidates()
            self.is_cycle_wanted = True
            self.collect_young(cause)
        self.resume()

    @safepoint
    @noinline
    def finish_cycle(self, mutator: Mutator) -> None:
        id = cycle.id
        while cycle.step != Step.IDLE and cycle.id == id:
            vm.begin_blocking(mutator)
            while cycle.assist(SLICE_BYTES):
                pass
            vm.end_blocking(mutator)
            self.run_pause_of_cycle(mutator)

    def abandon_candidates(self) -> None:
        for region in regions_in(policy.candidates):
            region.stop_tracking()
        policy.candidates.clear()
        self.is_mixing = False

    # The full collection.

    @noinline
    def collect_full(self, cause: str, clears_soft: bool = False) -> None:
        pause = self.begin_pause(PauseKind.FULL, "Pause Full", cause)
        cycle.abort()
        self.abandon_candidates()
        self.refinement.forget_all()
        compact_regions(pause, clears_soft)
        policy.grow_for_live(regions.old_bytes)
        policy.size_eden()
        self.is_cycle_wanted = self.should_start_cycle(0)
        self.end_pause(pause)

    # Tuning, which changes no result.

    def touch_ahead(self) -> None:
        """Ask for the pages that eden will fill and, once it is half full, for those of the next pause."""
        used = regions.counts[RegionKind.EDEN] * region_bytes()
        room = policy.eden_target * region_bytes() - used
        if not self.is_pause_expected and used > room:
            self.is_pause_expected = True
            regions.touch_ahead(room + int(policy.survived.mean), int(policy.promoted.mean))
        elif used > HUGE_PAGE_BYTES:
            regions.touch_ahead(min(room, LOOKAHEAD_BYTES), 0)

    # Questions about the heap.

    def areas(self) -> Iterator[Area]:
        yield from regions.in_use()

    def card_table(self) -> Address:
        return self.refinement.card_table()

    def used_bytes(self) -> int:
        self.allocation_lock.lock()
        used = regions.old_bytes
        for region in regions.young.contents():
            used += region.used()
        self.allocation_lock.unlock()
        return used

    def capacity_bytes(self) -> int:
        return max(policy.capacity, regions.count - regions.counts[RegionKind.FREE]) * region_bytes()

    def max_bytes(self) -> int:
        return flags.MaxHeapSize

    def space_of(self, address: Address) -> Space:
        if not HEAP_BOTTOM <= address < heap_end():
            return Space.OUTSIDE
        return SPACES[region_of(address).kind]

    @inline
    def is_known_dead(self, found: ObjectRef) -> bool:
        return marker.is_condemned(found.address)

    def prepare_to_verify(self) -> None:
        self.refinement.prepare_to_verify()

    @inline
    def check_remembered(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> FaultKind:
        region = region_of(target.address)
        is_incomplete = region.kind == RegionKind.OLD and marker.has_condemned
        if region.role == Role.UNTRACKED or is_incomplete or same_region(slot, target):
            return FaultKind.NONE
        remembered_set = region.remembered_set if region.is_old() else regions.young_remembered_set
        if region_of(holder.address).is_unscanned or remembered_set.contains(slot):
            return FaultKind.NONE
        return self.refinement.check_card(slot)

    def describe_area(self, picture: Picture, row: AreaRow, area: Area) -> None:
        pictures.describe_region(picture, row, Region.at(area.address))

    def note_pause_for_viewer(self, pause: Pause) -> None:
        pictures.update_liveness(pause)

    def measure_pool(self, pool: int, usage: Usage) -> None:
        pools.measure(pool, usage, self.capacity_bytes(), self.allocation_lock)

    def log_settings(self) -> None:
        log_size("Heap Region Size", flags.G1HeapRegionSize)

    def log_pause_start(self, pause: Pause) -> None:
        logs.counts_before.measure()

    def log_pause_end(self, pause: Pause) -> None:
        logs.log_pause_end(pause, self.refinement, self.tenuring_threshold)

    def at_exit(self) -> None:
        turnstile.enter()  # For good, so that the background threads stand still.
        logs.log_heap(self.used_bytes(), self.capacity_bytes())
        logs.log_remembered_sets(self.refinement)


SPACES = (Space.OUTSIDE, Space.EDEN, Space.SURVIVOR, Space.OLD, Space.HUMONGOUS, Space.HUMONGOUS)
