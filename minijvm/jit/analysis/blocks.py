"""A method's control-flow graph: its blocks in order, its loops, its cold paths and its live locals."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from minijvm.classfile.flow import jump_targets, successors
from minijvm.classfile.model import Code, Handler, MemberRef
from minijvm.classfile.opcodes import JUMPS, LOADS, NO_FALL_THROUGH, STORES

_RARELY = MemberRef("minijvm/internal/VM", "rarely", "(Z)Z")
_COLD = MemberRef("minijvm/internal/VM", "cold", "()V")
_ENDS_BLOCK = JUMPS | NO_FALL_THROUGH
TURNS = 8  # How often a loop is taken to go round.


class Block:
    """Instructions that run in a row. One with none is a *landing*: it picks an exception's handler."""

    def __init__(self, start: int, end: int, handlers: tuple[Handler, ...] = ()) -> None:
        self.start = start
        self.end = end
        self.handlers = handlers
        self.successors: list[Block] = []
        self.landing: Block | None = None  # Where an exception goes, if a handler covers this block.
        self.predecessors: list[Block] = []
        self.order = -1  # Reverse postorder: only a loop leads to an earlier block.
        self.is_header = False  # A loop leads back to it.
        self.loop_depth = 0
        self.is_cold = False  # Runs only around an exception, or around a call of `VM.cold`.
        # Sets of locals, a bit for each.
        self.used = self.overwritten = 0  # Those that it reads before it sets them, and those that it sets.
        self.live = 0  # Those that are live at its start.
        self.assigned_in_loop = 0  # For a header, those that its loop assigns.
        self.loop_body: set[Block] = set()  # For a header, the blocks of its loop.

    def exits(self) -> list[Block]:
        return [*self.successors, self.landing] if self.landing else self.successors


class Graph:
    def __init__(self, code: Code, entry: int = 0) -> None:
        self.code = code
        self.at = self._split()  # Each block, by the index of its first instruction.
        self.blocks = _reverse_postorder(self.at[entry])
        self.is_reducible = True  # Each loop has only one way in, as all of javac's have.
        for block in self.blocks:
            self._summarise(block)
        self._find_loops()
        self._find_cold_blocks()
        self._find_live_locals()
        self.has_loop = any(block.is_header and not block.handlers for block in self.blocks)
        self.warm_size = sum(block.end - block.start for block in self.blocks if not block.is_cold)

    def _split(self) -> dict[int, Block]:
        instructions, handlers = self.code.instructions, self.code.handlers
        starts = {0, len(instructions)}.union(*(handler[:3] for handler in handlers))
        for index, instruction in enumerate(instructions):
            if instruction.op in _ENDS_BLOCK:
                starts.update(jump_targets(instruction), [index + 1])
        edges = sorted(starts)
        at = {start: Block(start, end) for start, end in pairwise(edges)}
        landings: dict[tuple[tuple[int, str | None], ...], Block] = {}
        for block in at.values():
            block.successors = [at[target] for target in successors(self.code, block.end - 1) if target in at]
            covering = tuple([each for each in handlers if each.start <= block.start < each.end])
            if covering:
                key = tuple((handler.target, handler.catches) for handler in covering)
                if key not in landings:
                    landings[key] = Block(block.start, block.start, covering)
                    landings[key].successors = list(dict.fromkeys(at[target] for target, _ in key))
                block.landing = landings[key]
        return at

    def _summarise(self, block: Block) -> None:
        """Note what a block does to the locals, whether it is marked as cold, and whom it precedes."""
        used = overwritten = 0
        for op, operand, _, _ in self.code.instructions[block.start : block.end]:
            if op in LOADS:
                used |= (1 << operand) & ~overwritten
            elif op in STORES:
                overwritten |= 1 << operand
            elif op == "iinc":
                used |= (1 << operand[0]) & ~overwritten
                overwritten |= 1 << operand[0]
            elif op == "athrow" or operand == _COLD:
                block.is_cold = True
        block.used, block.overwritten = used, overwritten
        for target in block.exits():
            target.predecessors.append(block)

    def _find_loops(self) -> None:
        for header in self.blocks:
            pending = [source for source in header.predecessors if source.order >= header.order]
            if not pending:
                continue
            header.is_header = True
            body = header.loop_body = {header}
            while pending:
                block = pending.pop()
                if block not in body:
                    body.add(block)
                    pending += block.predecessors
            for block in body:
                self.is_reducible &= block.order >= header.order
                block.loop_depth += not header.handlers
                header.assigned_in_loop |= block.overwritten
        if not self.is_reducible:  # No block can rely on what holds on the first way in.
            for block in self.blocks:
                block.is_header, block.assigned_in_loop = True, -1

    def _find_cold_blocks(self) -> None:
        if not self.code.handlers and not any(block.is_cold for block in self.blocks):
            return
        for block in reversed(self.blocks):
            block.is_cold |= bool(block.successors) and all(next.is_cold for next in block.successors)
        for block in self.blocks[1:]:
            only_from_cold = all(source.is_cold for source in block.predecessors)
            block.is_cold |= bool(block.handlers) or only_from_cold

    def odds(self, block: Block, successor: Block) -> int:
        """Give the weight of one way out of a block.

        One way is as likely as another, unless it leaves a loop, is cold or is said to be rare.
        """
        match self.code.instructions[block.start : block.end][-2:]:
            case [(_, callee, _, _), ("ifeq" | "ifne" as op, target, _, _)] if callee == _RARELY:
                if (successor.start == target) == (op == "ifne"):
                    return 0
        return 0 if successor.is_cold else 1 if successor.loop_depth < block.loop_depth else TURNS - 1

    @cached_property
    def frequency(self) -> dict[Block, float]:
        """Give a guess at each block's runs for one call of the method."""
        frequency = dict.fromkeys(self.blocks, 0.0) | {self.blocks[0]: 1.0}
        for block in self.blocks:
            if block.is_header and not block.handlers:
                frequency[block] *= TURNS
            odds = [self.odds(block, next) for next in block.successors]
            for next, share in zip(block.successors, odds, strict=True):
                if share and next.order > block.order:
                    frequency[next] += frequency[block] * share / sum(odds)
        return frequency

    def _find_live_locals(self) -> None:
        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                live = block.used | (_live_after(block) & ~block.overwritten) | _live_for_handlers(block)
                changed |= live != block.live and block.is_header  # Only a loop leads to an earlier block.
                block.live = live

    @cached_property
    def live(self) -> list[int]:
        """Give the set of live locals before each instruction."""
        found = [0] * len(self.code.instructions)
        for block in self.blocks:
            live, for_handlers = _live_after(block), _live_for_handlers(block)
            for index in reversed(range(block.start, block.end)):
                op, operand, _, _ = self.code.instructions[index]
                if op in LOADS:
                    live |= 1 << operand
                elif op in STORES:
                    live &= ~(1 << operand)
                elif op == "iinc":
                    live |= 1 << operand[0]
                found[index] = live | for_handlers
        return found


def _live_after(block: Block) -> int:
    live = 0
    for successor in block.successors:
        live |= successor.live
    return live


def _live_for_handlers(block: Block) -> int:
    return block.landing.live if block.landing else 0


def _reverse_postorder(entry: Block) -> list[Block]:
    finished: list[Block] = []
    seen = {entry}
    path = [(entry, reversed(entry.exits()))]
    while path:
        block, unvisited = path[-1]
        following = next((target for target in unvisited if target not in seen), None)
        if following:
            seen.add(following)
            path.append((following, reversed(following.exits())))
        else:
            finished.append(path.pop()[0])
    finished.reverse()
    for order, block in enumerate(finished):
        block.order = order
    return finished


def members(bits: int) -> Iterator[int]:
    """Give the number of each bit that is set, the lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
