"""Forks and joins, in SSA form: where paths bring different values to a join, a phi chooses between them."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import and_, or_
from typing import Any

from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.state import Facts, Join, Number, Ref, State, Unreachable, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FALSE, REFERENCE, TRUE

Path = Callable[[], object]
"""A function that writes the code of one path."""


class Paths:
    def __init__(self, cursor: Cursor, values: Values, kept: KeptLocals) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.values = values
        self.kept = kept

    def fork(self, condition: str, path: Path, likely: float | None = None) -> None:
        """Write the path that is taken if the condition holds. It must end; the other one goes on."""
        if condition == FALSE:
            return
        if condition == TRUE:
            path()
            raise Unreachable
        taken, other, state = self.out.name("yes"), self.out.name("no"), self.values.state
        self.out.branch(condition, taken, other, likely)
        self.out.start(taken)
        self.values.state = state.copy()
        with suppress(Unreachable):
            path()
        self.out.start(other)
        self.values.state = state

    def either(self, condition: str, yes: Path, no: Path, likely: float | None = None) -> None:
        """Write an if-else within one instruction. A path that has a result leaves it on the stack."""
        join = self.new_join()

        def taken() -> None:
            yes()
            self.go_to(join)

        with suppress(Unreachable):
            self.fork(condition, taken, likely)
            no()
            self.go_to(join)
        self.arrive_at(join)

    def rarely(self, condition: str, path: Path) -> None:
        """Write an `if` with no `else`, whose condition seldom holds."""
        self.either(condition, path, lambda: None, likely=False)

    def new_join(self) -> Join:
        return Join(self.out.name("join"))

    def go_to(self, join: Join, live: int | None = None) -> None:
        """End this path with a jump to the join. `live` is the set of locals that are live there."""
        self.values.forget_dead_objects(live)
        join.edges.append((self.values.state, self.out.jump(join.label)))

    def arrive_at(self, join: Join) -> None:
        """Go on writing at a join, knowing only what is true on every path to it."""
        if not join.edges:
            raise Unreachable
        if len(join.edges) == 1:
            self.values.state, source = join.edges[0]
            self.out.resume(source, join.label)
            return
        self.out.start(join.label)
        merged = self.values.state = _Merger(self.cursor, self.values, join.edges).merged()
        kept_on_some_path = 0
        for state, _ in join.edges:
            kept_on_some_path |= state.kept
        self.kept.release(kept_on_some_path & ~merged.kept)


class _Merger:
    """Makes one state of those that the edges into a join bring."""

    def __init__(self, cursor: Cursor, values: Values, edges: list[tuple[State, str]]) -> None:
        self.cursor = cursor
        self.values = values
        self.states, self.labels = [state for state, _ in edges], [label for _, label in edges]
        self.objects: dict[Ref, Facts] = {}
        self.refs: dict[tuple[Ref, ...], Ref] = {}  # From one reference of each edge to their merged one.

    def merged(self) -> State:
        states = self.states
        locals_ = [
            None if None in values else self._value(values)
            for values in zip(*(state.locals for state in states), strict=True)
        ]
        stack = [self._value(values) for values in zip(*(state.stack for state in states), strict=True)]
        for ref in self.cursor.frame.outer_references:
            self._value((ref,) * len(states))
        self._mark_shared()
        return State(
            locals_,
            stack,
            self.objects,
            frozenset.intersection(*(state.initialised for state in states)),
            all(state.stack_is_checked for state in states),
            reduce(and_, (state.kept for state in states)),
            reduce(or_, (state.not_polled_in for state in states)),
            reduce(or_, (state.not_allocated_in for state in states)),
            max(state.long_steps for state in states),
        )

    def _phi(self, type: str, names: Sequence[str]) -> str:
        if len(set(names)) == 1:
            return names[0]
        return self.cursor.out.phi(type, *zip(names, self.labels, strict=True)).name

    def _value(self, values: tuple[Any, ...]) -> Value:
        """Merge the values that one variable has, one on each edge."""
        first: Value = values[0]
        is_same = values.count(first) == len(values)
        if isinstance(first, Number):
            return first if is_same else Number(first.type, self._phi(first.type, [v.ir for v in values]))
        if values not in self.refs:
            ref = self.refs[values] = first if is_same else Ref()
            self.objects[ref] = self._object(values, is_same)
        return self.refs[values]

    def _object(self, sources: tuple[Ref, ...], is_same: bool) -> Facts:
        """Merge the facts about the references that one variable has, one on each edge."""
        facts = [state.objects[source] for state, source in zip(self.states, sources, strict=True)]
        first = facts[0]
        if first.pointer is not None and facts.count(first) == len(facts):  # No path has learnt anything.
            return first
        contents = [each.fields for each in facts if each.fields is not None]
        if len(contents) == len(facts) and all(each.types == first.types for each in facts):
            return first._replace(
                fields={field: self._value(tuple(each[field] for each in contents)) for field in contents[0]},
                sites=first.sites.union(*(each.sites for each in facts)),
                is_shared=any(each.is_shared for each in facts),
            )
        if is_same and all(each.pointer is None for each in facts):  # Its constructor has yet to run.
            return first
        pointers = [self.values.pointer(*each) for each in zip(sources, self.states, strict=True)]
        return Facts(
            self._phi(REFERENCE, pointers),
            reduce(or_, (each.types for each in facts)),
            all(each.is_fresh for each in facts),
            first.length if all(each.length == first.length for each in facts) else None,
            first.mirror_of if all(each.mirror_of is first.mirror_of for each in facts) else None,
            is_allocated_here=all(each.is_allocated_here for each in facts),
        )

    def _mark_shared(self) -> None:
        """Mark the never-allocated objects that may now have two names.

        After `c = test ? a : b`, the fields of `c` are copies of those of an `a` that may live on.
        """
        in_registers = {key: ref for key, ref in self.refs.items() if self.objects[ref].fields is not None}
        if not in_registers:
            return
        uses = Counter(use for sources in in_registers for use in enumerate(sources))
        for sources, ref in in_registers.items():
            if any(uses[use] > 1 for use in enumerate(sources)):
                self.objects[ref] = self.objects[ref]._replace(is_shared=True)
