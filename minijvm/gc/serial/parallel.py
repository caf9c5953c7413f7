"""Parallel: Serial's heap and barrier, with a gang of workers for the young and the full collections.

It also sizes its heap by a policy of its own, in `adaptive.py`, and has the limit in `overhead.py`.
"""

from typing import ClassVar

from minijvm.gc.flags import flags
from minijvm.gc.interface.collector import Effort
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import MAX_AGE, Descriptor, ObjectRef
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.scavenge import work
from minijvm.gc.serial import collector as serial
from minijvm.gc.serial.adaptive import policy
from minijvm.gc.serial.costs import costs
from minijvm.gc.serial.generations import generations
from minijvm.gc.serial.overhead import overhead
from minijvm.gc.serial.parallel_attributes import PARALLEL, parallel_flags
from minijvm.gc.trace.compaction import Crew
from minijvm.gc.trace.parallel_compaction import gang_crew
from minijvm.gc.trace.parallel_marking import stripes
from minijvm.lowlevel import Address, address_of, safepoint, static


class ParallelEvacuator(serial.SerialEvacuator):
    IS_PARALLEL: ClassVar[bool] = True

    def helper_task(self) -> Address:
        return address_of(help_to_evacuate)


def help_to_evacuate(member: Address) -> None:
    work(ParallelEvacuator.at(member))


class ParallelCollector(serial.SerialCollector):
    EVACUATOR: ClassVar[type[serial.SerialEvacuator]] = ParallelEvacuator
    CREW: ClassVar[Crew] = gang_crew

    is_making_room: bool  # Otherwise the program has asked for this pause, and it says nothing of the sizes.

    def lay_out_generations(self) -> None:
        serial.SerialCollector.lay_out_generations(self)
        stripes.initialise()
        if parallel_flags.UseAdaptiveSizePolicy and flags.MaxTenuringThreshold <= MAX_AGE:
            self.tenuring_threshold = min(parallel_flags.InitialTenuringThreshold, flags.MaxTenuringThreshold)

    def refill_from_eden(self, mutator: Mutator, size: int, preferred: int) -> bool:
        self.touch_ahead()
        eden = generations.eden
        if size > eden.capacity() // 2:
            eden.resize(max(eden.capacity(), min(4 * size, generations.largest_young_object())))
        return eden.refill(mutator, size, preferred)

    def prefers_old(self, size: int) -> bool:
        """Say whether an object is so large that a collection for its sake would leave eden half full."""
        is_large = size >= generations.largest_young_object() // 2
        return is_large and generations.eden.room() < size <= generations.old.room()

    # Sizing.

    def learn_from(self, pause: Pause) -> None:
        if self.is_making_room and not pause.evacuation_failed:
            costs.measure(pause, self.used_bytes())
            if parallel_flags.UseAdaptiveSizePolicy:
                self.tenuring_threshold = policy.after_young_pause(pause, self.tenuring_threshold)

    def resize_after_compaction(self, pause: Pause, wanted_bytes: int) -> None:
        if self.is_making_room:
            costs.measure(pause, self.used_bytes())
        if parallel_flags.UseAdaptiveSizePolicy:
            policy.after_full_pause(pause, wanted_bytes + self.promoted.generously(), self.is_making_room)
        else:
            serial.SerialCollector.resize_after_compaction(self, pause, wanted_bytes)
        if self.is_making_room:
            overhead.judge_full_collection()

    def max_bytes(self) -> int:
        return max(serial.SerialCollector.max_bytes(self), self.capacity_bytes())  # The survivors may differ.

    # The overhead limit.

    def make_room(self, effort: Effort, size: int) -> Effort:
        self.is_making_room = True
        least = Effort.CLEAR_SOFT_REFERENCES if overhead.is_near_limit() else effort
        effort = serial.SerialCollector.make_room(self, least, size)
        self.is_making_room = False
        return effort

    @safepoint
    def collect_and_allocate(self, mutator: Mutator, descriptor: Descriptor, length: int) -> ObjectRef:
        new = serial.SerialCollector.collect_and_allocate(self, mutator, descriptor, length)
        return ObjectRef.null() if overhead.refuses(mutator) else new

    def has_passed_overhead_limit(self, mutator: Mutator) -> bool:
        if overhead.refused != mutator:
            return False
        overhead.refused = Mutator.null()
        return True


PLAN = serial.PLAN._replace(collector=static(ParallelCollector), attributes=PARALLEL)
