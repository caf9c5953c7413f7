"""Stand-ins for structs and containers, whose fields are named places of an interleaving check."""

import inspect
from types import MethodType

from minijvm.lowlevel import Order
from trust.accesses import load, store, update, wait_while
from trust.weakening import as_weakened


def nothing(*_):
    pass


def anything():
    """Stands for a condition on the end, where the threads make all the assertions."""
    return True


class Quiet:
    """Stands for a log, a clock or a tally. Each of its methods does nothing."""

    def __getattr__(self, name):
        return nothing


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
    """Stands for an `Atomic`, a `Mutex` or a `Condition`. A mutex acquires and releases, and is no fence."""

    def __init__(self, place):
        self.address, self.place = self, place

    def store(self, value, order):
        store(self.place, value, as_weakened(order))

    def load(self, order):
        return load(self.place, as_weakened(order))

    def fetch_and_add(self, amount, order):
        return update(self.place, lambda found: found + amount, as_weakened(order))

    def lock(self):
        update(self.place, lambda _: 1, Order.ACQUIRE, waits_while=1)

    def unlock(self):
        store(self.place, 0, Order.RELEASE)

    def wait(self, mutex):
        notifications = load(self.place)
        mutex.unlock(), wait_while(self.place, notifications), mutex.lock()

    def notify_all(self):
        update(self.place, lambda found: found + 1, Order.RELEASE)

    load_word_atomic, enter, leave = load, lock, unlock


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

    def move_oldest_to(self, other, count):
        own = self.contents()
        store(other.place, (*other.contents(), *own[:count]))
        store(self.place, own[count:])

    def move_all_to(self, other):
        while not self.is_empty():
            other.push(self.pop())
