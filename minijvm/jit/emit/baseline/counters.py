"""Counts a baseline method's calls, blocks and turns, and hands a hot loop to its optimised code."""

from functools import partial

from minijvm.classfile.opcodes import INVOKES
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.hot_loops import exits_of, replaceable_loops, stack_at
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.frames import FrameLocals
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.image import symbols
from minijvm.lowlevel import size_of
from minijvm.runtime import tiers
from minijvm.runtime.points import Point

# A call or a turn costs about as much as this many instructions, and seldom runs more than that many.
_COUNTING_SIZE, _LONGEST_PATH = 10, 60


class Counters:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        kept: FrameLocals,
        paths: Paths,
        loops: Loops,
        runtime: Runtime,
        safepoints: Safepoints,
        checks: Checks,
    ) -> None:
        self.cursor, self.out, self.body = cursor, cursor.out, cursor.root
        self.values = values
        self.kept = kept
        self.paths = paths
        self.loops = loops
        self.runtime = runtime
        self.safepoints = safepoints
        self.checks = checks
        self._points = cursor.part.external(symbols.points_of(self.body.method))
        self._numbers = {header: number for number, header in enumerate(replaceable_loops(self.body), 1)}
        for header in (None, *self._numbers):
            depth, blocks = (header.loop_depth, header.loop_body) if header else (0, self.body.graph.blocks)
            size = sum(
                each.end - each.start for each in blocks if each.loop_depth == depth and not each.is_cold
            )
            cursor.function.point_sizes.append(_COUNTING_SIZE + min(size, _LONGEST_PATH))

    def count_call(self) -> None:
        """Count the call, and test the stack if the method can recurse. For shared code, its `Point` says."""
        must_stop = self.runtime.call(tiers.count_call, self.runtime.thread(), self._points)
        if self.cursor.is_shared:
            may_recurse = any(each.op in INVOKES for each in self.body.code.instructions)
        else:
            may_recurse = self.body in self.cursor.unit.calls.cycle
        if may_recurse:
            self.paths.rarely(must_stop, self.checks.check_stack)

    def count_block(self, block: Block) -> None:
        if block in self._numbers:
            point = f"getelementptr (i8, ptr {self._points}, i64 {self._numbers[block] * size_of(Point)})"
            self.paths.rarely(self.runtime.call(tiers.count_turn, point), lambda: self._move_up(block, point))
        place, let = counter_word(self.cursor, block.order), self.out.let
        count = let(f"load i64, ptr {place}")
        self.out.do(f"store i64 {let(f'add i64 {count}, 1')}, ptr {place}")

    def _move_up(self, header: Block, point: str) -> None:
        """Run the rest of a loop in its optimised code, if there is any yet.

        Dead locals stop being roots here in any case. So what a program sees does not depend on how quick
        the compiler is.
        """
        self.kept.release(self.values.state.kept & ~header.live)
        code = self.runtime.call(tiers.code_at, point)
        self.paths.rarely(
            self.out.let(f"icmp ne ptr {code}, null"), lambda: self._run_optimised(header, code)
        )

    def _run_optimised(self, header: Block, code: str) -> None:
        values, frame = self.values, self.cursor.frame
        number = self.safepoints.call_other_tier(code, "i32", [("ptr", self.kept.frame.start)])

        def go_on_at(target: Block) -> None:
            values.state.kept |= header.assigned_in_loop
            frame.index = target.start
            if stack_at(self.body, target):
                values.push_object(self.kept.frame.read(self.kept.frame.exception_slot, REFERENCE), -1)
            if target in frame.loops:
                self.safepoints.poll()
            self.loops.continue_at(target)

        for index, target in enumerate(exits_of(header)):
            self.paths.fork(self.out.let(f"icmp eq i32 {number}, {index}"), partial(go_on_at, target))
        frame.index = header.start  # Any other number is `STAYS_IN_LOOP`.


def counter_word(cursor: Cursor, index: int) -> str:
    """Give a pointer to one of the method's counters."""
    return (
        f"getelementptr (i64, ptr {cursor.part.external(symbols.counts_of(cursor.root.method))}, i64 {index})"
    )
