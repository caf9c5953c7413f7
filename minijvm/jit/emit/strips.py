"""Strip mining: takes the poll out of a counted loop, and puts it into a new loop around that one.

A poll in each turn would keep LLVM from unrolling and vectorising. With no poll at all, a long loop would
hold up every pause. So `for (; i < n; i++) body` becomes

    while (true) {
        for (end = min(n, i + strip_turns); i < end; i++) body
        if (i >= n) break;
        poll
    }
"""

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.loop_kinds import counter_of
from minijvm.jit.emit.branches import Branches
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Strips
from minijvm.jit.emit.core.values import Values


class StripMining:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        loops: Loops,
        scalars: Scalars,
        safepoints: Safepoints,
        branches: Branches,
    ) -> None:
        self.cursor, self.let = cursor, cursor.out.let
        self.values = values
        self.paths = paths
        self.loops = loops
        self.scalars = scalars
        self.safepoints = safepoints
        self.branches = branches

    def open_outer_loop(self, header: Block, is_peeled: bool) -> None:
        """Start the loop that polls, if this is a counted loop. One with few turns needs no poll at all."""
        frame = self.cursor.frame
        # Its calls may all be inlined. If one is not, `polls` puts a poll into each turn after all.
        counter = counter_of(
            frame.body, header, self.cursor.heat.is_measured and not self.cursor.unit.plans_polls
        )
        if counter is None:
            return
        frame.index = header.start
        self.paths.arrive_at(frame.joins.pop(header))
        first, bound = self._local(counter), frame.body.code.instructions[header.start + 1]
        turns = self.cursor.unit.strip_turns
        if first.constant is not None and bound.op == "ldc" and bound.operand.value - first.constant <= turns:
            frame.unpolled[header] = None
        else:
            self.loops.open(header)
            start = self._local(counter)
            # LLVM needs to know that the counter never falls, to drop the checks of indexes.
            self.scalars.assume(f"icmp sge i32 {start.ir}, {first.ir}")
            turns += is_peeled  # The turns after the peeled one should fill whole vectors.
            end = self.let(f"call i32 @llvm.sadd.sat.i32(i32 {start.ir}, i32 {turns})")
            frame.unpolled[header] = Strips(frame.loops.pop(header), end, is_peeled)
        self.loops.continue_at(header)

    def _local(self, slot: int) -> Number:
        value = self.values.state.locals[slot]
        assert isinstance(value, Number)
        return value

    def strips_tested_here(self) -> Strips | None:
        """Give the strips of the inner loop whose header is being written, if it is one."""
        frame = self.cursor.frame
        return frame.unpolled.get(frame.block) if frame.block in frame.loops else None

    def write_test(self, strips: Strips, target: int) -> None:
        """Write a counted loop's test, which ends the inner loop at the bound or at the strip's end."""
        frame, index = self.cursor.frame, self.cursor.frame.index
        bound, counter = self.values.pop_number().ir, self.values.pop_number().ir

        def leave() -> None:
            self.paths.fork(self.let(f"icmp sge i32 {counter}, {bound}"), lambda: self.branches.jump(target))
            frame.index = frame.block.start  # The test is made again, so all that it reads must stay alive.
            self.safepoints.poll()
            self.loops.close(strips.outer)

        limit = self.let(f"call i32 @llvm.smin.i32(i32 {bound}, i32 {strips.end})")
        if strips.is_peeled:
            # A negative counter leaves too, and goes on in the peeled turn. So the test is an unsigned one,
            # like the check of an index, and LLVM drops that check where the bound is the array's length.
            limit = self.let(f"call i32 @llvm.smax.i32(i32 {limit}, i32 0)")
        sign = "u" if strips.is_peeled else "s"
        self.paths.fork(self.let(f"icmp {sign}ge i32 {counter}, {limit}"), leave)
        frame.index = index
        self.scalars.assume(f"icmp {sign}lt i32 {counter}, {bound}")
