"""Go's marker. Its first pause scans only the static fields. Each stack is scanned later, on its own.

Invariant: marking ends only when every stack has been scanned, and no stack is scanned twice in a cycle.
`barrier.py` says why once is enough.
"""

from minijvm.gc.bitmaps import marks
from minijvm.gc.concurrent.snapshot import SnapshotMarker, set_pre_write_barrier
from minijvm.gc.interface import vm
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.log import Level, Tags
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.trace.references import pending
from minijvm.gc.trace.tracing import ALL, drain
from minijvm.lowlevel import Address, Order, Struct, inline, noinline, static

BYTES_PER_SLOT = 16  # A slice's size is in bytes, but the marker counts slots.
FEW_SLOTS = 1000  # If a handshake brings no more work than this, a pause can do the rest.


class StackState(Struct):
    is_scanned: bool


class GoMarker(SnapshotMarker):
    cycle_id: int
    is_on: bool
    marked_bytes: int
    slots_since_handshake: int

    @inline
    def covers(self, target: ObjectRef) -> bool:
        return self.is_on and target.is_in_heap()

    @inline
    def claim(self, start: Address, end: Address) -> bool:
        """Set an object's marks. That is atomic, because a thread may be marking a new object next to it."""
        self.marked_bytes += end - start
        return marks.claim_range(start, end, Order.RELAXED)

    def begin(self) -> None:
        """Mark what the static fields refer to, and turn the barrier on. The world must be stopped."""
        assert self.grey.is_empty(), "the last marking left grey slots behind"
        self.is_on, self.marked_bytes, self.slots_since_handshake = True, 0, ALL
        for root in vm.static_roots():
            self.mark(root.target)
        self.mark(pending.first.target)
        for mutator in vm.mutators():
            StackState.at(mutator.state).is_scanned = False
        set_pre_write_barrier(True)

    def must_scan(self, mutator: Mutator) -> bool:
        return self.is_on and not StackState.at(mutator.state).is_scanned

    @noinline
    def scan_stack_once(self, mutator: Mutator) -> None:
        """Shade what a thread's roots refer to, unless that is done. Only this thread must stand still."""
        if not self.must_scan(mutator):
            return
        count = 0
        self.overwritten.mutex.lock()
        for root in vm.roots_of(mutator):
            count += root.target.is_in_heap()
            if self.wants(root.target):
                self.overwritten.push(root.target)
        self.overwritten.mutex.unlock()
        StackState.at(mutator.state).is_scanned = True
        log_gc(Tags.GC_MARKING, Level.INFO, self.cycle_id, f"Scanned a stack, references: {count}")

    def has_work(self) -> bool:
        """Say False if all that is left is to wait for some thread's next safepoint."""
        return not self.grey.is_empty() or not self.overwritten.is_empty() or vm.handshake_is_over()

    @noinline
    def mark_a_slice(self, size: int) -> bool:
        """Do about this many bytes of marking. Say True once so little is left that a pause can finish it.

        In a handshake each thread hands over its queue. The first one also has its stack scanned.
        """
        is_handshake_over = vm.handshake_is_over()  # Read first, so that all that it brought is seen below.
        self.mark_overwritten()
        if not self.grey.is_empty():
            self.slots_since_handshake += drain(self, size // BYTES_PER_SLOT + 1)
        elif is_handshake_over and self.slots_since_handshake <= FEW_SLOTS:
            return True
        elif is_handshake_over:
            self.slots_since_handshake = 0
            vm.begin_handshake()
        return False

    def finish(self) -> None:
        """Mark all that is left, and process References. The world must be stopped."""
        for mutator in vm.mutators():  # Only a pause that the program has asked for finds any unscanned.
            self.scan_stack_once(mutator)
        SnapshotMarker.finish(self)
        self.is_on = False

    def abandon(self) -> None:
        SnapshotMarker.abandon(self)
        self.is_on = False


marker = static(GoMarker)
