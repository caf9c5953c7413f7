"""Explores every order in which a few threads can run on x86 (Sewell et al.'s x86-TSO).

A store waits in its thread's buffer, where only that thread sees it, and reaches memory at any later time, in
order. A fence or an atomic operation waits for the buffer to empty. Threads are ordinary Python functions
over `Shared` objects. Since a function cannot be paused and copied, its state is the list of answers that it
has had so far, and it is run again from the start to learn its next access.
"""

import functools
import inspect
from types import MethodType


class _Paused(Exception):
    """The thread has used up its answers. Holds its next access."""


_answer = None


def load(place):
    return _answer("load", place, None)


def store(place, value):
    _answer("store", place, value)


def compare_and_swap(place, expected, new):
    return _answer("swap", place, (expected, new))


def _after_atomic(kind, found, value):
    if kind == "swap":
        return value[1] if found == value[0] else found
    return found + value


def fence():
    _answer("add", "fence", 0)


class Shared:
    """Stands for a struct, with its real methods. Each access to a field that is not given is a step."""

    def __init__(self, name, struct=None, **given):
        vars(self).update(given, _name=name, _struct=struct)

    def __getattr__(self, field):
        method = getattr(self._struct, field, None)
        return MethodType(method, self) if inspect.isfunction(method) else load(f"{self._name}.{field}")

    def __setattr__(self, field, value):
        store(f"{self._name}.{field}", value)


class Word:
    """Stands for an `Atomic`, or a `Mutex`."""

    def __init__(self, place):
        self.address, self.place = self, place

    def store(self, value):
        store(self.place, value)

    def load(self):
        return load(self.place)

    def fetch_and_add(self, amount):
        return _answer("add", self.place, amount)

    def lock(self):
        _answer("lock", self.place, 1)

    def unlock(self):
        store(self.place, 0)

    load_word_relaxed, enter, leave = load, lock, unlock


class Entries:
    """Stands for a `Stack` or a `ThreadQueue`. Unlocked use by two threads can lose an entry, as in those."""

    def __init__(self, place, capacity=1):
        self.place, self.capacity, self.mutex = place, capacity, Word(f"{place}.mutex")

    def contents(self):
        return load(self.place) or ()

    @property
    def length(self):
        return len(self.contents())

    def is_empty(self):
        return not self.contents()

    def is_full(self):
        return self.length == self.capacity

    def push(self, entry):
        store(self.place, (*self.contents(), entry))

    def pop(self):
        *rest, last = self.contents()
        store(self.place, tuple(rest))
        return last

    def clear(self):
        store(self.place, ())

    def move_all_to(self, other):
        while not self.is_empty():
            other.push(self.pop())


def run_alone(function, memory):
    """As in a pause, when every buffer is empty."""
    global _answer

    def _answer(kind, place, value):
        found = memory.get(place, 0)
        memory[place] = (
            found if kind == "load" else value if kind == "store" else _after_atomic(kind, found, value)
        )
        return found

    return function()


def _next_access(thread, answers):
    global _answer
    left = list(reversed(answers))

    def _answer(*access):
        if not left:
            raise _Paused(*access)
        return left.pop()

    try:
        thread()
    except _Paused as paused:
        return paused.args
    return None


def find_violation(set_up, threads, holds, private=(), buffered=True):
    """The steps to an end at which `holds()` is false, or None. `set_up` fills memory that starts as zeros.

    A place whose name starts with one of `private` has one user, so no order of its accesses matters.
    """
    next_access = functools.cache(_next_access)

    def moves(memory, states):
        for number, (answers, buffer) in enumerate(states):
            if buffer:
                yield number, f"its store to {buffer[0][0]} reaches memory", buffer[:1], (answers, buffer[1:])
            if not (access := next_access(threads[number], answers)):
                continue
            kind, place, value = access
            found = dict(buffer).get(place, memory.get(place, 0))
            step = f"{kind} {place} {found if kind == 'load' else value}"
            if kind == "load":
                yield number, step, (), ((*answers, found), buffer)
            elif kind == "store" and buffered and not place.startswith(private):
                yield number, step, (), ((*answers, None), (*buffer, (place, value)))
            elif kind == "store":
                yield number, step, [(place, value)], ((*answers, None), buffer)
            elif not buffer and not (kind == "lock" and found):
                yield number, step, [(place, _after_atomic(kind, found, value))], ((*answers, found), ())

    first = {}
    run_alone(set_up, first)
    pending, seen = [(first, (((), ()),) * len(threads), ())], set()
    while pending:
        memory, states, steps = pending.pop()
        possible = list(moves(memory, states))
        if not possible:
            assert not any(map(next_access, threads, (answers for answers, _ in states))), (
                f"deadlock: {steps}"
            )
            if not run_alone(holds, dict(memory)):
                return list(steps)
        unseen_by_others = [move for move in possible if move[1].split()[1].startswith(private)]
        for number, step, written, state in unseen_by_others[:1] or possible:
            after, states_after = memory | dict(written), (*states[:number], state, *states[number + 1 :])
            if (key := (frozenset(after.items()), states_after)) not in seen:
                seen.add(key)
                pending.append((after, states_after, (*steps, f"{threads[number].__name__}: {step}")))
    return None
