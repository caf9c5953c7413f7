"""Go's cycle: two short pauses, with marking between them and sweeping after them. Nothing moves.

1. Sweep Termination, a pause, ends the last sweep, scans the static fields and turns the barrier on.
2. Concurrent Mark traces the heap. Each thread stops once, alone, to have its stack scanned.
3. Mark Termination, a pause, empties the barrier's queues, processes References and turns the barrier off.
4. Concurrent Sweep frees what is not marked.

Invariant: after step 3, no marked object refers to an unmarked one.

A thread of the collector does steps 2 and 4, and the next thread to allocate runs the pauses. Marking should
end before the heap reaches its *goal*. If it falls behind, the threads that allocate must *assist* it.
"""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.barriers import satb
from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.background import BackgroundTask, turnstile
from minijvm.gc.flags import KB, Flag, flags
from minijvm.gc.go import barrier
from minijvm.gc.go.heap import GoHeap, choose_sizes, span_bytes
from minijvm.gc.go.marker import StackState, marker
from minijvm.gc.interface import vm
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.faults import Moment
from minijvm.gc.observe.log import Level, Tags
from minijvm.gc.observe.logs import log_gc
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.observe.phases import ConcurrentPhase
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import ENTRY_BYTES
from minijvm.gc.trace.tracing import ALL
from minijvm.lowlevel import Address, Embedded, Struct, address_of, noinline, safepoint, static
from minijvm.lowlevel.system import nanoseconds
from minijvm.platform.libc import usleep

QUEUE_ENTRIES = 512
TRIGGER_PERCENT = 70  # A cycle starts this far along the way from the live bytes to the goal.
MOST_WORK_PER_BYTE = 64
WAIT_MICROSECONDS = 50
SWEEP_SPEED = 16  # A slice sweeps this many times what it could mark, since a sweep reads only the bitmap.


class GoFlags(Struct):
    GOGC: Annotated[int, Flag(100, 1, 100_000, "How far the heap may grow beyond the live bytes, in percent")]


own_flags = static(GoFlags)


class Step(IntEnum):
    IDLE = 0
    MARK = 1
    AWAIT_PAUSE = 2
    MARKED = 3  # Only within Mark Termination.
    SWEEP = 4


class Cycle(BackgroundTask):
    """The steps that run beside the program."""

    step: Step
    phase: Embedded[ConcurrentPhase]

    def has_work(self) -> bool:
        return self.step == Step.SWEEP or (self.step == Step.MARK and marker.has_work())

    @noinline
    def work_a_slice(self, size: int) -> None:
        if self.step == Step.MARK and marker.mark_a_slice(size):
            self.go_to(Step.AWAIT_PAUSE)
        elif self.step == Step.SWEEP and collector.sweep_a_slice(size * SWEEP_SPEED):
            self.go_to(Step.IDLE)

    def thread_start(self) -> Address:
        return address_of(run_cycles)

    @noinline
    def go_to(self, step: Step) -> None:
        """Take the next step. One that runs beside the program is timed and logged."""
        if self.step in (Step.MARK, Step.SWEEP):
            self.phase.end()
            log_gc(Tags.GC, Level.INFO, self.phase.id, f"{self.phase.name} {self.phase.ms:.3f}ms")
        self.step = step
        if step in (Step.MARK, Step.SWEEP):
            name = "Concurrent Mark" if step == Step.MARK else "Concurrent Sweep"
            self.phase.begin(marker.cycle_id, name, "")


cycle = static(Cycle)


def run_cycles(task: Address) -> Address:
    cycle.serve()
    return task


class Go(GoHeap):
    goal_bytes: int
    trigger_bytes: int
    used_at_start: int  # Of this cycle.
    work_per_byte: int  # How many bytes must be marked for each that is allocated.

    def initialise(self) -> None:
        GoHeap.initialise(self)
        self.committed_bytes = self.max_bytes()  # The goal is no hard limit.
        self.set_goal(0)

    def capacity_bytes(self) -> int:
        return max(self.goal_bytes, self.used_bytes())

    # The threads.

    def attach(self, mutator: Mutator) -> None:
        """Set up a new thread and scan it, since its Thread object came from a stack with no barrier."""
        mutator.overwritten.open(c_heap.allocate(QUEUE_ENTRIES * ENTRY_BYTES, "a new thread"), QUEUE_ENTRIES)
        mutator.is_marking = marker.is_on
        marker.scan_stack_once(mutator)

    def on_handshake(self, mutator: Mutator) -> None:
        marker.scan_stack_once(mutator)
        marker.accept(mutator.overwritten)

    def take_overwritten(self, mutator: Mutator) -> None:
        marker.accept_from_program(mutator.overwritten)

    def flush(self, mutator: Mutator) -> None:
        GoHeap.flush(self, mutator)
        marker.accept(mutator.overwritten)

    def detach(self, mutator: Mutator) -> None:
        mutator.overwritten.close()

    @safepoint
    def stop(self, mutator: Mutator) -> None:
        vm.stop_the_world(mutator)
        turnstile.enter_for_pause()

    def resume(self) -> None:
        turnstile.leave()
        vm.resume_the_world()

    def at_exit(self) -> None:
        turnstile.enter()  # For good, so that the collector's thread stands still.
        GoHeap.at_exit(self)

    # Pacing.

    @safepoint
    def poll(self, mutator: Mutator, size: int) -> None:
        if size <= mutator.end - mutator.top or self.fits_in_span(size):
            return
        # Below the trigger, a marking is one that the program has started. It waits for the program's steps.
        if cycle.step == Step.SWEEP or self.used_bytes() >= self.trigger_bytes:
            work = max(size, span_bytes()) * self.work_per_byte
            cycle.nudge(work)
            if 2 * self.used_bytes() > self.trigger_bytes + self.goal_bytes and not vm.handshake_is_over():
                self.await_handshake(mutator)
            if self.is_marking_behind() and cycle.has_work():
                cycle.assist(work)
        if self.is_pause_due():
            self.stop(mutator)
            if self.is_pause_due():  # Another thread may have run it meanwhile.
                self.collect_young("Allocation Threshold")
            self.resume()

    @safepoint
    @noinline
    def await_handshake(self, mutator: Mutator) -> None:
        """Wait for a thread that is slow to reach its safepoint. Otherwise the others would fill the heap."""
        began = nanoseconds()
        vm.begin_blocking(mutator)
        while not vm.handshake_is_over():
            usleep(WAIT_MICROSECONDS)
        vm.end_blocking(mutator)
        note_stall(StallCause.PACING, began)

    def is_pause_due(self) -> bool:
        return cycle.step == Step.AWAIT_PAUSE or (
            not marker.is_on and self.used_bytes() >= self.trigger_bytes
        )

    def is_marking_behind(self) -> bool:
        allocated_bytes = self.used_bytes() - self.used_at_start
        return marker.is_on and marker.marked_bytes < allocated_bytes * self.work_per_byte

    def set_goal(self, live_bytes: int) -> None:
        wanted = max(live_bytes + live_bytes * own_flags.GOGC // 100, flags.InitialHeapSize)
        self.goal_bytes = min(wanted, self.max_bytes())
        self.trigger_bytes = live_bytes + (self.goal_bytes - live_bytes) * TRIGGER_PERCENT // 100

    # What the program asks for.

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        if request == Request.STEP and marker.must_scan(mutator):
            marker.scan_stack_once(mutator)
        elif request == Request.CONCURRENT_CYCLE:  # Either pause is the next one, as for a young collection.
            GoHeap.collect_on_request(self, mutator, Request.YOUNG)
        else:
            GoHeap.collect_on_request(self, mutator, request)

    @safepoint
    def collect_under_stress(self, mutator: Mutator) -> None:
        """Take one step, so that the program runs both before the scan of its stack and after it."""
        if marker.must_scan(mutator):
            marker.scan_stack_once(mutator)
        else:
            GoHeap.collect_under_stress(self, mutator)

    # The pauses.

    @noinline
    def collect_young(self, cause: str) -> None:
        """Run the cycle's next pause."""
        if marker.is_on:
            cycle.go_to(Step.AWAIT_PAUSE)
            pause = self.begin_pause(PauseKind.FINISH, "Pause Mark Termination", "", marker.cycle_id)
            self.finish_marking(pause)
        else:
            pause = self.begin_pause(PauseKind.START, "Pause Sweep Termination", cause)
            self.start_marking(pause)
        self.end_pause(pause)
        cycle.go_to(Step.MARK if marker.is_on else Step.SWEEP)

    def start_marking(self, pause: Pause) -> None:
        self.sweep_a_slice(ALL)  # Usually nothing is left.
        cycle.go_to(Step.IDLE)
        # At this rate marking ends before the goal is reached, even if everything is live.
        self.used_at_start, room = self.used_bytes(), max(self.goal_bytes - self.used_bytes(), 1)
        self.work_per_byte = min(self.used_at_start // room + 1, MOST_WORK_PER_BYTE)
        self.close_span()
        marker.cycle_id = pause.id
        marker.begin()

    def finish_marking(self, pause: Pause) -> None:
        marker.finish()
        if BUILD.verify:  # First by the invariant, which finds a missing insertion barrier at its store.
            cycle.go_to(Step.MARKED)
            self.verify(pause, Moment.DURING)
            cycle.go_to(Step.IDLE)
        self.begin_sweep()
        if BUILD.verify:  # Now all that is unmarked is known to be dead, so no root may lead to it.
            self.verify(pause, Moment.DURING)
        new_bytes = self.used_bytes() - self.used_at_start
        self.bytes_in_use = marker.marked_bytes + new_bytes
        self.set_goal(marker.marked_bytes)
        sizes = f"{marker.marked_bytes // KB}K marked, {new_bytes // KB}K new, goal {self.goal_bytes // KB}K"
        log_gc(Tags.GC_HEAP, Level.INFO, pause.id, sizes)

    def collect_all(self, pause: Pause) -> None:
        """Mark the whole heap in one pause, and give up any cycle that is under way."""
        cycle.go_to(Step.IDLE)
        marker.abandon()
        GoHeap.collect_all(self, pause)
        self.begin_sweep()
        self.sweep_a_slice(ALL)
        self.set_goal(self.used_bytes())

    def broken_rule(self, holder: ObjectRef, slot: Address, target: ObjectRef) -> str:
        if cycle.step == Step.MARKED and not self.is_white(holder) and self.is_white(target):
            return (
                "Marking has ended, and this marked object refers to an unmarked one, which would be freed."
                " The marker does not come back to a black object. So while marking runs, the insertion"
                " barrier must shade each reference that is stored."
            )
        return ""


collector = static(Go)

PLAN = Plan(
    collector,
    Attributes(
        name="Go",
        moves_objects=False,
        runs_beside_program=True,
        may_skip_post_write_of_null=True,  # But a fresh holder may be black, so it keeps its barriers.
        thread_state=StackState,
        has_walkable_areas=True,
        own_flags=own_flags,
        choose_sizes=choose_sizes,
    ),
    pre_write=satb.pre_write,
    pre_write_range=satb.pre_write_range,
    on_weak_read=satb.on_weak_read,
    post_write=barrier.post_write,
    post_write_range=barrier.post_write_range,
    copy=barrier.copy,
    store_static=barrier.store_static,
)
