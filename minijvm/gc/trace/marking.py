"""Marking: tracing that moves nothing, and records in a bitmap what it reaches."""

from minijvm.gc.bitmaps import marks
from minijvm.gc.objects import ObjectRef, load_slot
from minijvm.gc.trace.tracing import shade_slots_of
from minijvm.gc.trace.workers import Worker
from minijvm.lowlevel import Address, inline, noinline


class Marker(Worker):
    """Marks the whole heap. A concurrent marker narrows this to a snapshot."""

    @inline
    def covers(self, target: ObjectRef) -> bool:
        return target.is_in_heap()

    @inline
    def claim(self, start: Address, end: Address) -> bool:
        """Set an object's marks. Say False if another worker got there first."""
        marks.add_range(start, end)
        return True

    @inline
    def wants(self, target: ObjectRef) -> bool:
        return self.covers(target) and not marks.contains(target.address)

    @inline
    def is_white(self, target: ObjectRef) -> bool:
        return self.wants(target)

    @noinline
    def reach(self, target: ObjectRef) -> ObjectRef:
        if self.claim(target.address, target.address + target.size()):
            shade_slots_of(self, target)
        return target

    @inline
    def mark(self, target: ObjectRef) -> None:
        if self.wants(target):
            self.reach(target)

    @inline
    def visit(self, slot: Address) -> None:
        self.mark(load_slot(slot))
