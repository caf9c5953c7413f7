"""The optimising tier: compiles hot methods and loops by their profile, and links them above the baseline."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

from minijvm.jit.analysis.profile import Counts, Profile
from minijvm.jit.analysis.world import Body
from minijvm.jit.batches import link_batch
from minijvm.jit.code import Code, Compiled
from minijvm.jit.compiler import Compiler
from minijvm.jit.emit.core.cursor import Root
from minijvm.jit.emit.function import Emitted, emit_function
from minijvm.jit.emit.program.parts import Part
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.hot_spots import HotSpots
from minijvm.jit.image.symbols import symbol_of
from minijvm.runtime.image import Image
from minijvm.runtime.points import Counters
from minijvm.runtime.program import Batch, Program, Tier

LARGE_LINES = 700  # A method whose function has more IR than this is not inlined again.


class Optimised(NamedTuple):
    """A hot method or loop, as plain data that a cache can hold."""

    method: str
    loop: int | None  # The index of its first instruction.
    point: int
    # Each method whose counts shaped it, with a digest of its bytecode and those counts.
    profile: dict[str, tuple[bytes, Counts | None]]
    part: dict[bytes, Compiled]  # By the digest of its IR.
    codes: list[Code]  # Its own, and that of any callee which had none.


class Started(NamedTuple):
    """A root whose IR is written."""

    root: Root
    emitted: Emitted
    finish: Callable[[], Optimised]  # Runs LLVM. Any thread may call it.


class Optimiser:
    def __init__(
        self, unit: Unit, runtime: Image, program: Program, counters: Counters, earlier: Sequence[Optimised]
    ) -> None:
        """`earlier` is the code that other runs of this very program have left."""
        self.unit, self.program = unit, program
        self._compiler = Compiler({}, None)
        self._large: set[Body] = set()
        self._known_at_first = runtime.symbols | _symbols_of(program.batches[0])
        self._known = dict(self._known_at_first)
        self._strings = program.batches[0].contents().strings
        for batch in program.batches[1:]:
            self._known |= _symbols_of(batch)
        self._defined = {name for name, address in self._known.items() if address}
        self.hot_spots = HotSpots(unit, self._known_at_first, counters)
        self.hot_spots.settled |= {each.point for each in earlier}
        self._defined |= {code.function.symbol for each in earlier for code in each.codes}

    def start(self, root: Root, read: Callable[[Body], Counts | None] | None = None) -> Started:
        """Write a root's IR. `read` may give other counts than this run's."""
        world, point = self.unit.world, self.hot_spots.point_of(root)
        assert point is not None
        part, profile = (
            Part(self.unit, Tier.OPTIMISED),
            Profile(world, read or self.hot_spots.counts, self._large),
        )
        functions = [emit_function(part, root, profile)]
        for emitted in functions:
            # If the program's methods were optimised ahead, one that was always inlined has no function.
            missing = [method for method in emitted.callees if symbol_of(method) not in self._defined]
            self._defined.update(map(symbol_of, missing))
            functions += [emit_function(part, Root(world.bodies[method]), profile) for method in missing]
        self.hot_spots.settled.add(point)
        if root.loop is None and functions[0].lines > LARGE_LINES:
            self._large.add(root.body)
        used = {str(body.method): (_digest_of(body), counts) for body, counts in profile.used.items()}
        finish = self._compiler.start(part)

        def result() -> Optimised:
            key, compiled, codes = finish()
            return Optimised(
                str(root.body.method),
                root.loop.start if root.loop else None,
                point,
                used,
                {key: compiled},
                codes,
            )

        return Started(root, functions[0], result)

    def start_untouched(self, before_edit: Sequence[Optimised]) -> Iterator[Started]:
        """Start on what was hot before an edit and has not changed, with the counts that shaped it then."""
        self._compiler = Compiler(
            {key: part for each in before_edit for key, part in each.part.items()}, None
        )
        bodies = {str(method): body for method, body in self.unit.world.bodies.items()}
        for each in before_edit:
            if all(
                name in bodies and _digest_of(bodies[name]) == was for name, (was, _) in each.profile.items()
            ):
                body = bodies[each.method]
                root = Root(body, None if each.loop is None else body.graph.at[each.loop])
                if self.hot_spots.point_of(root) not in (None, *self.hot_spots.settled):
                    yield self.start(root, {bodies[name]: n for name, (_, n) in each.profile.items()}.get)

    def link(self, optimised: Optimised) -> Batch | None:
        """Link code above all that the run has, or give None if there is no room for its positions."""
        batch = self._link([optimised], self.program.batches[-1], self._known)
        self._known |= _symbols_of(batch) if batch else {}
        return batch

    def as_many_as_fit(self, optimised: Sequence[Optimised]) -> list[Optimised]:
        """Give the first of these, while there is room for their positions. None needs a later one."""
        room = self.program.position_limit - self.program.batches[0].position_end
        totals = accumulate(sum(len(code.function.positions) for code in each.codes) for each in optimised)
        return [each for each, total in zip(optimised, totals, strict=True) if total <= room]

    def link_all(self, optimised: Sequence[Optimised]) -> Batch | None:
        """Link all the optimised code as one batch for later runs, in which it calls itself directly."""
        return self._link(optimised, self.program.batches[0], self._known_at_first)

    def _link(self, optimised: Sequence[Optimised], below: Batch, known: dict[str, int]) -> Batch | None:
        points = {each.codes[0].function.symbol: each.point for each in optimised}
        batch = link_batch(
            self.unit,
            [code for each in optimised for code in each.codes],
            points,
            below,
            known,
            self._strings,
        )
        return batch if batch.position_end <= self.program.position_limit else None


def _symbols_of(batch: Batch) -> dict[str, int]:
    return batch.contents().symbols | batch.code.imports | batch.code.symbols


@functools.cache
def _digest_of(body: Body) -> bytes:
    """Give a digest of a method's bytecode. Its lines do not count, since an edit elsewhere moves them."""
    return blake2b(
        ascii([each[:2] for each in body.code.instructions] + body.code.handlers).encode()
    ).digest()
