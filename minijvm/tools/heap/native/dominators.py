"""Finds dominators by the simple method of Lengauer and Tarjan (1979), in O(edges * log nodes) steps.

A node *dominates* another if each path from the start to that other node goes through it. The nearest such
node is the *immediate* dominator. The *semidominator* of a node is the earliest node that has a path to it
through later nodes only. It is easier to find, and the immediate dominator follows from it.

Invariant: the nodes are numbered in the order in which a depth-first search meets them. So a node's
dominators have lower numbers than it has. Nothing here recurses, since a search may be millions deep.
"""

from collections.abc import Iterator

from minijvm.gc.interface import vm
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Array, Embedded, Struct, inline, local, u32
from minijvm.lowlevel.system import free

START = 0  # The first node. It is on no list of nodes, so 0 also ends such a list.
MOST_EDGES = (1 << 32) - 1
PURPOSE = "examining the heap"


def numbers(count: int) -> Array[u32]:
    """Give a new array of zeros."""
    return Array[u32](c_heap.allocate(4 * count, PURPOSE))


class FlowGraph(Struct):
    """The tree of a depth-first search, and for each node a linked list of the other edges into it."""

    parents: Embedded[WorkList[u32]]  # By node.
    last_edges: Embedded[WorkList[u32]]  # By node. Edges count from 1.
    sources: Embedded[WorkList[u32]]  # By edge.
    earlier_edges: Embedded[WorkList[u32]]  # By edge.

    @inline
    def add_node(self, parent: int) -> None:
        self.parents.push(parent)
        self.last_edges.push(0)

    @inline
    def add_edge(self, source: int, target: int) -> None:
        if self.sources.length == MOST_EDGES:
            vm.fail(PURPOSE, "the heap has too many references")
        self.sources.push(source)
        self.earlier_edges.push(self.last_edges.entries[target])
        self.last_edges.entries[target] = self.sources.length

    def other_sources_of(self, node: int) -> Iterator[int]:
        edge = self.last_edges.entries[node]
        while edge != 0:
            yield self.sources.entries[edge - 1]
            edge = self.earlier_edges.entries[edge - 1]

    def release(self) -> None:
        self.parents.release()
        self.last_edges.release()
        self.sources.release()
        self.earlier_edges.release()


class Forest(Struct):
    """The nodes that are done, each linked to an ancestor. A path gets shorter each time that it is read."""

    ancestors: Array[u32]
    semidominators: Array[u32]
    best: Array[u32]  # The node with the earliest semidominator, on the way to that ancestor.
    path: Embedded[WorkList[u32]]

    def best_above(self, node: int, limit: int) -> int:
        """Give the node with the earliest semidominator, of this one and its ancestors over `limit`."""
        top = node
        while self.ancestors[top] > limit:
            self.path.push(top)
            top = self.ancestors[top]
        while not self.path.is_empty():
            below = self.path.pop()
            if self.semidominators[self.best[top]] < self.semidominators[self.best[below]]:
                self.best[below] = self.best[top]
            self.ancestors[below] = self.ancestors[top]
            top = below
        return self.best[node]


def immediate_dominators(graph: FlowGraph) -> Array[u32]:
    """Give the immediate dominator of each node. This uses up the graph."""
    count, forest = graph.parents.length, local(Forest)
    forest.ancestors = graph.parents.entries
    forest.semidominators, forest.best = numbers(count), numbers(count)
    # Each node waits on its semidominator's list. Its place in `dominators` holds that list's link meanwhile.
    dominators, first_waiting = numbers(count), numbers(count)
    for node in range(count - 1, START - 1, -1):
        waiting = first_waiting[node]
        while waiting != START:
            following, best = dominators[waiting], forest.best_above(waiting, node)
            dominators[waiting] = best if forest.semidominators[best] < node else node
            waiting = following
        if node != START:
            earliest = _semidominator(graph, forest, node)
            forest.semidominators[node], forest.best[node] = earliest, node
            dominators[node], first_waiting[earliest] = first_waiting[earliest], node
    for node in range(START + 1, count):
        if dominators[node] != forest.semidominators[node]:  # It has the same one as that other node.
            dominators[node] = dominators[dominators[node]]
    free(forest.semidominators.address)
    free(forest.best.address)
    free(first_waiting.address)
    forest.path.release()
    graph.release()
    return dominators


@inline
def _semidominator(graph: FlowGraph, forest: Forest, node: int) -> int:
    earliest = graph.parents.entries[node]
    for source in graph.other_sources_of(node):
        if source > node:
            earliest = min(earliest, forest.semidominators[forest.best_above(source, node)])
        else:
            earliest = min(earliest, source)
    return earliest
