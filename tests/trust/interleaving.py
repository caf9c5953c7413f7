"""Explores every order in which the accesses of a few threads can reach memory, under a memory model.

A thread may put off some accesses while later ones overtake them. For a load that it puts off it guesses the
value, among those that the place ever holds, and the load happens later at a moment when that guess is right.
Whatever the model allows, two things never happen. An access never overtakes the load that gave its address,
and a store never overtakes a load that decides its value or whether it is made.
"""

import functools
import itertools
from collections import defaultdict
from typing import Any, NamedTuple

from trust.accesses import GivenUp, Progress, Sharing, run_alone
from trust.memory_models import IN_ORDER, Access


class _State(NamedTuple):
    """A thread's progress, and for each access that it has put off, its progress just after that."""

    progress: Progress
    put_off: tuple[Progress, ...] = ()


class _Move(NamedTuple):
    """An access that a thread can make next."""

    access: Access
    own_store: Access | None  # A load reads this instead of memory, if its thread has put off such a store.
    state: _State  # Without this access.
    guess: tuple[Any, ...] | None  # The answer, if the access was put off. Otherwise the thread goes on.


class _Memory:
    """What the shared places hold. Equal memories are one object, so that a state is quick to look up."""

    def __init__(self, values, known):
        self.values, self._known, self._after = values, known, {}

    def after(self, place, value):
        if (place, value) not in self._after:
            values = self.values | {place: value}
            memory = self._known.setdefault(frozenset(values.items()), _Memory(values, self._known))
            self._after[place, value] = memory
        return self._after[place, value]


class _Search:
    def __init__(self, set_up, threads, holds, most_put_off):
        self.threads, self.holds, self.most_put_off = threads, holds, most_put_off
        _, self.first = run_alone(set_up, {})
        self.sharing, self.starts = Sharing(), None
        self.stored = defaultdict(
            dict
        )  # For each place, the values that threads store there, in a fixed order.

    def settle(self, model):
        """Searches again and again, until a search has met no new sharing and no new value to guess."""
        while True:
            if self.starts is None or self.sharing.is_outdated():
                self.sharing.private.clear()
                self.starts = [Progress(thread, self.first, self.sharing) for thread in self.threads]
            known, has_ended = self.count_values(), False
            stored = {place: [*values] for place, values in self.stored.items()}
            rules = _Rules(model, stored, self.first, self.most_put_off)

            def is_settled(known=known):
                return not self.sharing.is_outdated() and (model is IN_ORDER or self.count_values() == known)

            for steps, wrong in self.ends(rules):
                has_ended = True
                if wrong and is_settled():
                    return [*self.describe(steps), wrong]
            if is_settled():
                assert has_ended, "every execution was given up"
                return None

    def count_values(self):
        return sum(map(len, self.stored.values()))

    def ends(self, rules):
        """Gives the steps to each end, and what is wrong there if anything is."""
        waiting, seen = [(_Memory({}, {}), tuple(map(_State, self.starts)), None)], set()
        for count in itertools.count(1):
            if not waiting or (count % 100 == 0 and self.sharing.is_outdated()):  # It might never end.
                return
            memory, states, steps = waiting.pop()
            is_stuck = True
            for number, access, answer, state in self.steps_from(rules, memory, states):
                is_stuck, after = False, memory
                if access.kind == "store":
                    self.stored[access.place][access.value] = None
                    after = memory.after(access.place, access.value)
                key = after, (*states[:number], state, *states[number + 1 :])
                if key not in seen:
                    seen.add(key)
                    waiting.append((*key, (steps, number, access, answer)))
            is_given_up = any(isinstance(state.progress.exception, GivenUp) for state in states)
            if is_stuck and not is_given_up and not any(state.put_off for state in states):
                yield steps, self.verdict(memory, [state.progress for state in states])

    def steps_from(self, rules, memory, states):
        for number, own in enumerate(states):
            others = states[:number] + states[number + 1 :]
            for access, own_store, state, guess in rules.moves(own):
                place, answer = access.place, None
                may_store = access.kind == "store" or access.is_of_update
                if may_store and any(place in rules.being_updated(other) for other in others):
                    continue
                if access.kind == "load":
                    answer = (
                        own_store.value if own_store else memory.values.get(place, self.first.get(place, 0))
                    )
                    if access.waits_at(answer) or guess not in (None, (answer,)):
                        continue
                yield number, access, answer, state if guess else _State(state[0].after(answer), state[1])

    def verdict(self, memory, ends):
        if exception := next((end.exception for end in ends if end.exception), None):
            return f"a thread has raised {exception!r}"
        if any(end.access for end in ends):
            return "a thread waits for ever"
        values = self.first | memory.values
        for end in ends:
            values |= end.stored_privately
        return None if run_alone(self.holds, values)[0] else "the result is wrong"

    def describe(self, steps):
        if steps:
            earlier, number, access, answer = steps
            yield from self.describe(earlier)
            value = answer if access.kind == "load" else access.value
            yield f"{self.threads[number].__name__}: {access.kind} {access.place} {value}"


class _Rules:
    """What one thread can do next. That does not depend on the others, so each answer is kept."""

    def __init__(self, model, stored, first, most_put_off):
        self.model, self.stored, self.first, self.most_put_off = model, stored, first, most_put_off
        for name in ("moves", "being_updated", "may_overtake"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def guesses(self, access):
        if access.kind == "store":
            return [None]
        values = dict.fromkeys([self.first.get(access.place, 0), *self.stored.get(access.place, ())])
        return [value for value in values if not access.waits_at(value)]

    def moves(self, state):
        moves = []
        for index, each in enumerate(state.put_off):
            rest = _State(state.progress, state.put_off[:index] + state.put_off[index + 1 :])
            moves += self.move(each.before, state.put_off[:index], rest, each.answers[-1:])
        return moves + list(self.moves_ahead(state))

    def moves_ahead(self, state):
        progress, put_off = state
        if not progress.access:
            return
        yield from self.move(progress, put_off, state, None)
        anything = Access("load", "")  # Nothing else overtakes more easily.
        if len(put_off) < self.most_put_off and self.model.may_overtake(progress.access, (), anything):
            for after in map(progress.after, self.guesses(progress.access)):
                yield from self.moves_ahead(_State(after, (*put_off, after)))

    def move(self, progress, earlier, state, guess):
        """Gives the move for the next access of `progress`, if that may overtake all the earlier ones."""
        access = progress.access
        lacks_address = progress.sources and progress.sources <= {len(each.answers) - 1 for each in earlier}
        if lacks_address or not all(self.may_overtake(each, progress) for each in earlier):
            return []
        own_stores = [each.before.access for each in earlier if each.before.access.place == access.place]
        if own_stores and access.is_of_update:
            return []
        return [_Move(access, own_stores[-1] if own_stores else None, state, guess)]

    def may_overtake(self, earlier, progress):
        access = earlier.before.access
        if not self.model.may_overtake(
            access, progress.fences[len(earlier.before.fences) :], progress.access
        ):
            return False
        return progress.access.kind == "load" or all(
            _leads_to_same_store(earlier.before.after(guess), progress) for guess in self.guesses(access)
        )

    def being_updated(self, state):
        """Gives the places whose atomic update has loaded, and has yet to store."""
        unfinished = [state.progress, *(each.before for each in state.put_off)]
        return {
            each.access.place
            for each in unfinished
            if each.access and each.access.kind == "store" and each.access.is_of_update
            if each not in state.put_off
        }


def _leads_to_same_store(other, progress):
    """Says whether a thread with one different answer still takes the same way to the same store."""
    way = [progress]
    while len(way[-1].answers) > len(other.answers):
        way.append(way[-1].before)
    for step in reversed(way[1:]):
        if not other.access or other.access[:2] != step.access[:2]:
            return False
        other = other.after(progress.answers[len(other.answers)])
    return other.access == progress.access


def find_violation(model, set_up, threads, holds, most_put_off=3):
    """Gives the steps to an end at which `holds()` is false or a thread has failed, or else None.

    `set_up` fills a memory that starts as zeros. A thread puts off at most `most_put_off` accesses at a time.
    """
    search = _Search(set_up, threads, holds, most_put_off)
    return search.settle(IN_ORDER) or search.settle(model)  # The first is quick, and finds most values.
