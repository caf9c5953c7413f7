"""Decides where to poll, under a collector that starts its own pauses and so makes every program poll.

Invariant: no loop does much more than a *strip* of work, which is `Unit.strip_turns` short turns, between
two polls. At each jump back to a header, the first of these that applies is taken:

    the loop's turns are known, and are little work     nothing
    the turn has polled already                         nothing
    the turn is short, and has allocated                nothing: the buffer soon runs out, and that polls
    the turn is short, and the loop may vectorise       nothing: its test also ends it after a strip
    otherwise                                           test whether a pause is wanted

A safepoint in a loop makes LLVM load everything again in each turn. So a hot loop gets a second one around
it, and stops for a pause out there. `strips` does the same for the commonest counted loops.
"""

from typing import NamedTuple

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.counters import Counter, counter_in
from minijvm.jit.analysis.loop_kinds import may_vectorise
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Path, Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Loop, Number, State
from minijvm.jit.emit.core.values import Values

Key = tuple[object, ...]
"""Names one copy of a loop: the calls that it was inlined through, and then its header."""


class Outer(NamedTuple):
    """The loop that is put around one of the program's."""

    loop: Loop
    thread: str  # Found before the loop, since LLVM would not move that out of it.
    counter: Counter | None
    before: State  # On the way in.
    turns: str | None  # A place for the count of the inner loop's turns, if that may vectorise.


class Opened(NamedTuple):
    """How things stood when a loop's header was written."""

    number: int  # Its place in `Safepoints.work`, and its bit in a set of loops.
    safepoints: int  # How many of those that are written lie outside the loop.
    long_steps: int  # `State.long_steps`, with the loop itself.


class Polls:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        loops: Loops,
        scalars: Scalars,
        safepoints: Safepoints,
    ) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.values = values
        self.paths = paths
        self.loops = loops
        self.scalars = scalars
        self.safepoints = safepoints
        self.is_planned, self.strip_turns = cursor.unit.plans_polls, cursor.unit.strip_turns
        self._known_turns: dict[Key, int | None] = {}
        self._outer: dict[Key, Outer] = {}
        self._opened: dict[Key, Opened] = {}

    def _key(self, header: Block) -> Key:
        return *self.cursor.frame.path, header

    # Before the loop

    def count_turns(self, header: Block) -> None:
        """Note how often a loop that is about to be written goes round at most, if constants say so."""
        if not self.is_planned:
            return
        frame, key = self.cursor.frame, self._key(header)
        counter, edges = counter_in(frame.body, header), frame.joins[header].edges
        self._outer.pop(key, None)  # A peeled turn may have held an earlier copy.
        self._known_turns[key] = counter and _turns(counter, edges[0][0]) if len(edges) == 1 else None

    def open_outer_loop(self, header: Block) -> None:
        """Start a loop around this one, if it is hot and `strips` has not done so."""
        frame = self.cursor.frame
        if not self.is_planned or header.handlers or header in frame.unpolled or not self.cursor.is_hot:
            return
        counter = counter_in(frame.body, header)
        if self.cursor.world.has_threads and not counter:  # It may wait for a field, so it must load again.
            return
        frame.index = header.start
        self.paths.arrive_at(frame.joins.pop(header))
        thread, before = self.safepoints.runtime.thread(), self.values.state
        self.loops.open(header)
        known = self._known_turns[self._key(header)]
        may_be_long = known is None or known > self.strip_turns
        turns = self.out.alloca("i32") if may_be_long and may_vectorise(frame.body, header) else None
        if turns:
            self.out.do(f"store i32 0, ptr {turns}")
        outer = self._outer[self._key(header)] = Outer(
            frame.loops.pop(header), thread, counter, before, turns
        )
        self._assume_direction(outer)
        self.loops.continue_at(header)

    def _assume_direction(self, outer: Outer | None) -> None:
        """Tell LLVM that the counter goes only one way. It needs that to drop the checks of indexes."""
        if outer and outer.counter:
            now, first = (_local(state, outer.counter.slot).ir for state in (self.values.state, outer.before))
            self.scalars.assume(f"icmp {'sge' if outer.counter.step > 0 else 'sle'} i32 {now}, {first}")

    def begin_turn(self, header: Block) -> None:
        """Start to follow what a turn does. The loop's header has just been opened."""
        if not self.cursor.unit.has_polls:
            return
        self._assume_direction(self._outer.get(self._key(header)))
        work, state = self.safepoints.work, self.values.state
        self._opened[self._key(header)] = Opened(len(work), self.safepoints.count, state.long_steps + 1)
        # Where a loop has several ways in, the paths that are written later may have done anything.
        loops = 1 << len(work) if self.cursor.frame.body.graph.is_reducible else -1
        state.not_polled_in |= loops
        state.not_allocated_in |= loops
        self.safepoints.note_long_step()  # Until it proves to be less.

    def with_end_of_strip(self, is_over: str, leave: Path) -> tuple[str, Path]:
        """Give a jump's condition and path. If it is the test of a loop that counts, it ends a strip too.

        LLVM can vectorise a loop with one way out, but not one that tests a flag in each turn.
        """
        frame, let = self.cursor.frame, self.out.let
        key = self._key(frame.block)
        outer = self._outer.get(key) if frame.block in frame.loops else None
        if outer is None or outer.turns is None:
            return is_over, leave
        done = let(f"load i32, ptr {outer.turns}")
        self.out.do(f"store i32 {let(f'add nuw nsw i32 {done}, 1')}, ptr {outer.turns}")

        def leave_or_poll() -> None:
            self.paths.fork(is_over, leave)
            self._go_round(key, self.safepoints.poll)

        return let(f"or i1 {is_over}, {let(f'icmp eq i32 {done}, {self.strip_turns}')}"), leave_or_poll

    def _go_round(self, key: Key, poll: Path) -> None:
        """Poll outside the inner loop, and start that again."""
        opened, before = self._opened[key], self.safepoints.count
        poll()
        self.loops.close(self._outer[key].loop)
        self._opened[key] = opened._replace(safepoints=opened.safepoints + self.safepoints.count - before)

    # At the end of a turn

    def end_turn(self, header: Block) -> None:
        """Poll, as far as that is needed before a jump back to this header."""
        if not self.cursor.unit.has_polls:
            return
        key, state, work = self._key(header), self.values.state, self.safepoints.work
        number, is_mined = self._opened[key].number, header in self.cursor.frame.unpolled
        if not self.is_planned:
            if not is_mined or state.long_steps > self._opened[key].long_steps:
                self.safepoints.poll()
            return
        turn, turns = 1 + sum(work[number + 1 :]), self._known_turns.get(key)
        has_polled = not (state.not_polled_in >> number) & 1
        has_allocated = not (state.not_allocated_in >> number) & 1
        if turns is not None and turns * turn <= self.strip_turns:
            work[number] = max(turns - 1, 0) * turn + 1
        elif not (is_mined or has_polled or (turn == 1 and has_allocated)):
            self._poll(key, is_short=turn == 1)

    def _poll(self, key: Key, is_short: bool) -> None:
        safepoints, outer = self.safepoints, self._outer.get(key)
        if outer and outer.turns and is_short:
            return
        if outer is None or safepoints.count > self._opened[key].safepoints:  # Then one more does no harm.
            safepoints.poll()
        else:
            is_wanted = safepoints.is_pause_wanted(outer.thread)
            self.paths.fork(is_wanted, lambda: self._go_round(key, safepoints.stop_for_pause), likely=False)

    # At the end of the function

    def before_return(self) -> None:
        """Poll after two long steps, because a chain of returns could add up any number of them.

        The library never does. Its chains are short, and a new object must leave it with no safepoint.
        """
        if self.is_planned and self.values.state.long_steps > 1 and not self.cursor.is_in_library:
            self.safepoints.poll()


def _local(state: State, slot: int) -> Number:
    value = state.locals[slot]
    assert isinstance(value, Number)
    return value


def _turns(counter: Counter, state: State) -> int | None:
    """Give the most turns that a loop can make from this state, if its start and its bound are constants."""
    first = _local(state, counter.slot).constant
    bound = counter.bound if counter.bound_slot is None else _local(state, counter.bound_slot).constant
    return None if first is None or bound is None else abs(bound - first) + 1
