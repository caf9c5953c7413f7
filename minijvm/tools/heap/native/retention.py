"""Works out how much each object retains, and picks those that are worth naming.

An object *retains* itself and all that it dominates. A *candidate* retains at least a hundredth of the heap,
and is not just one of many: the nodes of a long list all retain much, but the list is what a reader wants.
"""

from __future__ import annotations

from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Array, Embedded, Struct, entry, inline, size_of, u32
from minijvm.lowlevel.system import free
from minijvm.tools.heap.native.dominators import PURPOSE, START, immediate_dominators, numbers
from minijvm.tools.heap.native.graph import Graph, class_number

LEAST_SHARE = 100  # As a divisor.
MANY = 4  # An object is one of many if this many of its class retain at least half of what it does.
SHARED = 0  # The candidate that stands for START. It gets the objects that no other candidate retains.


class Tally(Struct):
    """Counts some objects of one class."""

    objects: int
    bytes: int
    example: int  # The number of a typical one.

    @inline
    def add(self, number: int, size: int) -> None:
        if (self.bytes ^ (self.bytes + size)) > self.bytes:  # The sum has got a further binary digit.
            self.example = number
        self.objects += 1
        self.bytes += size


class Candidate(Struct):
    number: int
    above: int  # The index of the nearest candidate that retains it.
    tallies: Array[Embedded[Tally]]  # By class: what it retains, but no candidate below it does.


class Retention(Struct):
    graph: Graph
    class_count: int
    retained_bytes: Array[int]  # By number.
    candidates: Embedded[WorkList[Candidate]]  # Each comes after those that retain it.
    unretained: Array[Embedded[Tally]]  # By class.
    weakly_held: Embedded[Tally]

    def new_tallies(self) -> Array[Embedded[Tally]]:
        return Array[Embedded[Tally]](c_heap.allocate(self.class_count * size_of(Tally), PURPOSE))

    def add_candidate(self, number: int, above: int) -> int:
        candidate = Candidate.at(c_heap.allocate(size_of(Candidate), PURPOSE))
        candidate.number, candidate.above, candidate.tallies = number, above, self.new_tallies()
        self.candidates.push(candidate)
        return self.candidates.length - 1

    def sum_sizes(self, dominators: Array[u32]) -> None:
        self.retained_bytes = Array[int](c_heap.allocate(8 * self.graph.retained_count, PURPOSE))
        for number in range(self.graph.retained_count - 1, START, -1):
            self.retained_bytes[number] += self.graph.object_at(number).size()
            self.retained_bytes[dominators[number]] += self.retained_bytes[number]

    def greatest_by_class(self) -> Array[int]:
        """Give the MANY greatest retained sizes in each class, in falling order."""
        greatest = Array[int](c_heap.allocate(8 * MANY * self.class_count, PURPOSE))
        for number in range(START + 1, self.graph.retained_count):
            size, first = self.retained_bytes[number], MANY * class_number(self.graph.object_at(number))
            for place in range(first, first + MANY):
                greatest[place], size = max(size, greatest[place]), min(size, greatest[place])
        return greatest

    def choose_candidates(self, dominators: Array[u32]) -> None:
        """Pick the candidates, and count each object for the nearest one that retains it."""
        greatest, owners = self.greatest_by_class(), numbers(self.graph.retained_count)
        self.add_candidate(START, SHARED)
        for number in range(START + 1, self.graph.retained_count):
            found, retained = self.graph.object_at(number), self.retained_bytes[number]
            stands_out = retained > 2 * greatest[MANY * class_number(found) + MANY - 1]
            owner = owners[dominators[number]]
            is_large = retained * LEAST_SHARE >= self.retained_bytes[START]
            if is_large and (stands_out or dominators[number] == START):
                owner = self.add_candidate(number, owner)
            owners[number] = owner
            self.candidates.entries[owner].tallies[class_number(found)].add(number, found.size())
        free(greatest.address)
        free(owners.address)

    def count_unretained(self) -> None:
        self.unretained = self.new_tallies()
        for number in range(self.graph.retained_count, self.graph.objects.length):
            found = self.graph.object_at(number)
            self.unretained[class_number(found)].add(number, found.size())
            if found.is_in_heap():
                self.weakly_held.add(number, found.size())


@entry
def find_retention(retention: Retention) -> None:
    dominators = immediate_dominators(retention.graph.flow)
    retention.sum_sizes(dominators)
    retention.choose_candidates(dominators)
    retention.count_unretained()
    free(dominators.address)


@entry
def release_retention(retention: Retention) -> None:
    for candidate in retention.candidates.contents():
        free(candidate.tallies.address)
        free(candidate.address)
    retention.candidates.release()
    free(retention.retained_bytes.address)
    free(retention.unretained.address)
