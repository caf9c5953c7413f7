"""How a thread of an interleaving check uses memory, and how it is run up to its next shared access.

A thread is an ordinary Python function. Since that cannot be paused and copied, its state is the list of
answers that it has had so far, and it is run again from the start to learn its next access.
"""

from collections import defaultdict

from minijvm.lowlevel import Order
from trust.memory_models import Access

LONGEST_RUN = 2000  # In accesses. A wrong guess can send a thread into an endless loop.

_run = None


def load(place, order=None):
    return _run.access(Access("load", place, None, order))


def store(place, value, order=None):
    _run.access(Access("store", place, value, order))


def update(place, change, order, waits_while=None):
    """Replaces the value by `change(value)` in one atomic step, unless that is None. Gives the old value."""
    found = _run.access(Access("load", place, waits_while, order, True))
    if (new := change(found)) is not None:
        _run.access(Access("store", place, new, order, True))
    return found


def wait_while(place, value):
    _run.access(Access("load", place, value, Order.ACQUIRE))


def fence(order):
    _run.fences += (order,)


def gives_address_of(places):
    """Says that the thread has the addresses of these places only from its latest load."""
    for place in places:
        _run.sources[place].add(_run.latest)


class GivenUp(BaseException):
    """A thread raises this to leave out an execution, such as one in which it spins for ever."""


class _Paused(BaseException):
    """The thread has used up its answers. Holds its next access."""


class Sharing:
    """Who uses each place. An access that no other thread can notice or affect is no step of the search."""

    def __init__(self):
        self.users, self.writers = defaultdict(set), defaultdict(set)
        self.private = {}  # For each thread, kind and place, the verdict that this search has relied on.

    def is_private(self, thread, access):
        key = thread, access.kind, access.place
        if access.is_of_update or (access.kind == "load" and access.value is not None):
            self.users[access.place].add("any")
            self.writers[access.place].add("any")
            return False
        if key not in self.private:
            self.users[access.place].add(thread)
            if access.kind == "store":
                self.writers[access.place].add(thread)
            self.private[key] = self._looks_private(*key)
        return self.private[key]

    def _looks_private(self, thread, kind, place):
        return (self.writers if kind == "load" else self.users)[place] <= {thread}

    def is_outdated(self):
        return any(self._looks_private(*key) != verdict for key, verdict in self.private.items())


class _Run:
    """One run of a function. Without `sharing` it runs alone, and every access is private."""

    def __init__(self, function, memory, sharing=None, answers=()):
        self.function, self.memory, self.sharing, self.answers = function, memory, sharing, answers
        self.stored, self.stored_privately = {}, {}
        self.fences, self.sources = (), defaultdict(set)
        self.count = self.answered = 0
        self.latest = None  # The number of the latest access, if that was shared.

    def start(self):
        global _run
        _run = self
        return self.function()

    def access(self, access):
        self.count += 1
        if self.count > LONGEST_RUN:
            raise RuntimeError("the thread does not end")
        is_private = not self.sharing or self.sharing.is_private(self.function, access)
        if not is_private and self.answered == len(self.answers):
            raise _Paused(access)
        if access.kind == "store":
            self.stored[access.place] = access.value
            if is_private:
                self.stored_privately[access.place] = access.value
        if is_private:
            self.latest = None
            return self.stored.get(access.place, self.memory.get(access.place, 0))
        self.latest, self.answered = self.answered, self.answered + 1
        return self.answers[self.latest]


def run_alone(function, memory):
    """Runs a function as in a pause. Gives its result and what it has stored."""
    run = _Run(function, memory)
    return run.start(), run.stored


class Progress:
    """How far a thread has got after some answers: to its next shared `access`, or else to its end."""

    def __init__(self, function, memory, sharing, before=None, answer=None):
        self.before, self.answers = before, (*before.answers, answer) if before else ()
        self._thread, self._after = (function, memory, sharing), {}
        self.access = self.exception = None
        run = _Run(*self._thread, self.answers)
        try:
            run.start()
        except _Paused as paused:
            (self.access,) = paused.args
        except (Exception, GivenUp) as exception:  # It counts only if no guess has led here.
            self.exception = exception
        self.fences, self.stored_privately = run.fences, run.stored_privately
        # The numbers of the loads that can have given the access its address.
        self.sources = run.sources[self.access.place] if self.access else set()

    def after(self, answer):
        if answer not in self._after:
            self._after[answer] = Progress(*self._thread, self, answer)
        return self._after[answer]
