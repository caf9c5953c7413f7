"""Marking: tracing that moves nothing, and records in a bitmap what it reaches."""

from minijvm.gc.bitmaps import marks
from minijvm.gc.objects import ObjectRef, load_slot
from minijvm.gc.tracing import Tracer, shade_slots_of
from minijvm.lowlevel import Address, inline, noinline


class Marker(Tracer):
    """Marks the whole heap. G1's concurrent marker narrows this to a snapshot."""

    @inline
    def covers(self, target: ObjectRef) -> bool:
        return target.is_in_heap()

    @inline
    def count_live(self, target: ObjectRef, size: int) -> None:
        pass

    @inline
    def wants(self, target: ObjectRef) -> bool:
        return self.covers(target) and not marks.contains(target.address)

    @inline
    def is_white(self, target: ObjectRef) -> bool:
        return self.wants(target)

    @noinline
    def reach(self, target: ObjectRef) -> ObjectRef:
        size = target.size()
        marks.add_range(target.address, target.address + size)
        self.count_live(target, size)
        shade_slots_of(self, target)
        return target

    @inline
    def mark(self, target: ObjectRef) -> None:
        if self.wants(target):
            self.reach(target)

    @inline
    def visit(self, slot: Address) -> None:
        self.mark(load_slot(slot))
