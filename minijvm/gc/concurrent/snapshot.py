"""A marker that runs beside the program, and marks the *snapshot*: what was reachable when it began.

Invariant: every object of the snapshot is marked, or can be reached from a grey slot or from an object that
the barrier in `barriers/satb.py` has logged. A subclass says which objects belong to the snapshot.
"""

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.interface import vm
from minijvm.gc.mutator import ThreadQueue
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.provenance import provenance
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.stack import SharedWorkList, WorkList
from minijvm.gc.trace.marking import Marker
from minijvm.gc.trace.references import pending
from minijvm.gc.trace.tracing import drain, trace_root
from minijvm.lowlevel import Embedded, noinline
from minijvm.lowlevel.system import nanoseconds

LONGEST_BACKLOG = 64  # In SATB queues.


class SnapshotMarker(Marker):
    overwritten: Embedded[SharedWorkList[ObjectRef]]  # Objects that the pre-write barrier has handed over.
    taken: Embedded[WorkList[ObjectRef]]

    def begin(self) -> None:
        """Mark what the roots refer to, and turn the barrier on. The world must be stopped."""
        assert self.grey.is_empty(), "the last marking left grey slots behind"
        for root in vm.roots():
            trace_root(self, root)
        for reference in pending.references():
            self.mark(reference)
        set_pre_write_barrier(True)

    def finish(self) -> None:
        """Mark all that is left, and process References. The world must be stopped."""
        set_pre_write_barrier(False)
        self.mark_overwritten()
        drain(self)
        self.process_references()

    def abandon(self) -> None:
        set_pre_write_barrier(False)
        self.grey.clear()
        self.discovered.found.clear()
        self.overwritten.clear()

    @noinline
    def accept(self, queue: ThreadQueue) -> None:
        """Queue the logged objects that still need marking. Most are young or marked, and are dropped."""
        self.overwritten.mutex.lock()
        for address in queue.contents():
            if self.wants(ObjectRef.at(address)):
                self.overwritten.push(ObjectRef.at(address))
        self.overwritten.mutex.unlock()
        queue.clear()

    def accept_from_program(self, queue: ThreadQueue) -> None:
        """Take a running thread's full queue. If the marker is not keeping up, the thread helps it."""
        self.accept(queue)
        if self.overwritten.length > LONGEST_BACKLOG * queue.capacity:
            began = nanoseconds()
            turnstile.enter()
            self.mark_overwritten()
            turnstile.leave()
            note_stall(StallCause.ASSIST, began)

    @noinline
    def mark_overwritten(self) -> None:
        self.overwritten.mutex.lock()
        self.overwritten.move_all_to(self.taken)
        self.overwritten.mutex.unlock()
        while not self.taken.is_empty():
            self.mark(self.taken.pop())


def set_pre_write_barrier(is_on: bool) -> None:
    for mutator in vm.mutators():
        mutator.is_marking = is_on
    if BUILD.verify:
        provenance.is_marking = is_on
        if is_on:
            provenance.forget_all()
