"""Walks a method's blocks in order, so that each is written after all the paths that lead forward to it."""

from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.loop_kinds import is_worth_peeling
from minijvm.jit.emit.baseline.counters import Counters
from minijvm.jit.emit.branches import Branches
from minijvm.jit.emit.bytecodes import Bytecodes
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Unreachable, Value
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.polls import Polls
from minijvm.jit.emit.program.llvm_types import TRUE
from minijvm.jit.emit.strips import StripMining
from minijvm.jit.link.classes import NULL

_order = attrgetter("order")


class Methods(NamedTuple):
    cursor: Cursor
    values: Values
    kept: KeptLocals
    paths: Paths
    loops: Loops
    safepoints: Safepoints
    tests: TypeTests
    initialisation: Initialisation
    polls: Polls
    branches: Branches
    strip_mining: StripMining
    bytecodes: Bytecodes
    counters: Counters | None  # Only the baseline counts.

    def run_root(self) -> None:
        """Write the function's own method, or its loop."""
        self.cursor.frame.index = self.cursor.frame.block.start
        self.cursor.locate()
        self.initialisation.enter_function()
        with self.initialisation.guarded(), suppress(Unreachable):
            self.kept.enter()
            if self.counters:
                self.counters.count_call()
            self._run_blocks()

    def run(self, arguments: list[Value]) -> None:
        """Write the inlined method of the cursor's frame."""
        self.kept.bind(arguments)
        self._run_blocks()

    def _run_blocks(self) -> None:
        cursor, frame, state = self.cursor, self.cursor.frame, self.values.state
        graph = frame.body.graph
        self.initialisation.enter_method(frame.body.method)
        at_entry = state.initialised, state.stack_is_checked
        self.loops.continue_at(frame.block)
        while frame.joins:
            block = frame.block = min(frame.joins, key=_order)
            if not graph.is_reducible:  # A later block may lead here too, so only what held at first is sure.
                for edge, _ in frame.joins[block].edges:
                    edge.initialised, edge.stack_is_checked = at_entry
            elif block.is_header and not cursor.is_baseline:
                may_peel = (
                    cursor.is_hot and cursor.frequency >= cursor.heat.rare and self.loops.may_unroll(block)
                )
                is_peeled = may_peel and is_worth_peeling(frame.body, block)
                if cursor.unit.has_polls:
                    self.polls.count_turns(block)
                    self.strip_mining.open_outer_loop(block, is_peeled)
                    self.polls.open_outer_loop(block)
                if is_peeled:
                    self._peel(block)
            if block in frame.joins:
                self._enter(block, as_loop=block.is_header)

    def _enter(self, block: Block, as_loop: bool = False) -> None:
        """Join the paths that have reached a block, and write it."""
        frame = self.cursor.frame
        frame.block, frame.index = block, block.start
        self.cursor.locate()
        with suppress(Unreachable):
            self.paths.arrive_at(frame.joins.pop(block))
            if as_loop:
                self.loops.open(block)
                self.polls.begin_turn(block)
            if self.counters:
                self.counters.count_block(block)
            self._run_block(block)

    def _peel(self, header: Block) -> None:
        """Write a loop's first turn apart. LLVM then drops the loads and checks that later turns repeat."""
        self._enter(header)
        while pending := (self.cursor.frame.joins.keys() & header.loop_body) - {header}:
            self._enter(min(pending, key=_order))

    def _run_block(self, block: Block) -> None:
        frame, run, located_line = self.cursor.frame, self.bytecodes.run, -1
        if block.handlers:
            self._choose_handler(block)
        for frame.index in range(block.start, block.end):
            op, operand, line, _ = frame.body.code.instructions[frame.index]
            if line != located_line:
                located_line = line
                self.cursor.locate()
            run(op, operand)
        if self.cursor.out.block is not None:
            frame.index = block.end  # A poll on the way must keep what the last instruction stored.
            self.branches.jump(block.end)

    def _choose_handler(self, landing: Block) -> None:
        """Send the exception on the stack to the first handler that catches it, or else throw it on."""
        exception, linker = self.values.peek_ref(), self.cursor.world.linker
        for handler in landing.handlers:
            cls = linker.load(handler.catches) if handler.catches else None
            caught = cls.instances if cls else ~NULL

            def enter(caught: int = caught, target: int = handler.target) -> None:
                self.values.narrow(exception, caught)
                self.loops.continue_at(self.cursor.frame.body.graph.at[target])

            self.paths.fork(self.tests.is_instance(exception, cls) if cls else TRUE, enter)
            self.values.narrow(exception, ~caught)
        self.safepoints.throw(exception)
