"""Numbers the objects that the roots lead to, and notes the references by which they retain each other.

The roots come in *ranks*. An object belongs to the first rank that leads to it, and references from later
ranks do not count for it. Otherwise a method that is just adding to a list would share the list's contents,
and the list would seem to retain nothing.

The *retained* objects get the first numbers. The others follow: those that only a soft, weak or phantom
reference leads to, and the literals. A Class object gets no number.
"""

from collections.abc import Iterator

from minijvm.gc.objects import (
    DISCOVERED_OFFSET,
    OBJECT_ALIGNMENT,
    REFERENT_OFFSET,
    Kind,
    ObjectRef,
    compress,
    decompress,
)
from minijvm.gc.observe.census import is_strong
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Address, Array, Embedded, Struct, entry, inline, local, u32
from minijvm.lowlevel.system import free
from minijvm.platform.addresses import HEAP_LIMIT, PROGRAM_IMAGE
from minijvm.runtime.heap_reports import present_copy, present_target
from minijvm.runtime.tables import INFO_SHIFT
from minijvm.tools.heap.native.dominators import PURPOSE, START, FlowGraph, numbers

CHUNK_BYTES = 1 << 20  # The table of numbers has a chunk for each stretch of this size that holds an object.
CHUNKS = HEAP_LIMIT // CHUNK_BYTES
END_OF_RANK = START


class Graph(Struct):
    """Number 0 is START, which leads to the roots. It also stands for an object that has no number."""

    class_of_classes: int  # The class bits of a java.lang.Class.
    objects: Embedded[WorkList[u32]]  # By number: the compressed address.
    chunks: Array[Array[u32]]  # For each place where an object can start, its number.
    starts: Embedded[WorkList[u32]]  # The objects that roots refer to, with END_OF_RANK after each rank.
    flow: Embedded[FlowGraph]
    retained_count: int  # With START.

    @inline
    def object_at(self, number: int) -> ObjectRef:
        return ObjectRef.at(Address(decompress(self.objects.entries[number])))

    @inline
    def number_of(self, target: ObjectRef) -> int:
        chunk = self.chunks[int(target.address) // CHUNK_BYTES]
        return START if chunk.address.is_null() else chunk[_place_in_chunk(target)]

    def add(self, target: ObjectRef) -> None:
        index = int(target.address) // CHUNK_BYTES
        if self.chunks[index].address.is_null():
            self.chunks[index] = numbers(CHUNK_BYTES // OBJECT_ALIGNMENT)
        self.chunks[index][_place_in_chunk(target)] = self.objects.length
        self.objects.push(compress(int(target.address)))

    def add_rank(self, roots: WorkList[ObjectRef]) -> None:
        """Add all that these roots retain and no earlier rank does, depth first."""
        first = self.objects.length
        for root in roots.contents():
            if root.is_in_heap():
                self.search(root, first)
                if self.number_of(root) >= first:
                    self.starts.push(self.number_of(root))
        self.starts.push(END_OF_RANK)
        self.retained_count = self.objects.length

    def search(self, root: ObjectRef, first_of_rank: int) -> None:
        edges = local(WorkList[u32])  # Pairs of a holder's number and a target's compressed address.
        source, target = START, root
        while True:
            number = self.number_of(target)
            if number == START:
                self.flow.add_node(source)
                self.add(target)
                for slot in strong_slots(target):
                    below = present_target(slot)
                    if below.is_in_heap():
                        edges.push(self.objects.length - 1)
                        edges.push(compress(int(below.address)))
            elif number >= first_of_rank:
                self.flow.add_edge(source, number)
            if edges.is_empty():
                break
            target = ObjectRef.at(Address(decompress(edges.pop())))
            source = edges.pop()
        edges.release()

    @inline
    def add_if_new(self, target: ObjectRef) -> None:
        is_new = not target.is_null() and self.number_of(target) == START
        if is_new and target.class_bits != self.class_of_classes:
            self.add(target)


@inline
def _place_in_chunk(target: ObjectRef) -> int:
    return int(target.address) % CHUNK_BYTES // OBJECT_ALIGNMENT


@inline
def class_number(of: ObjectRef) -> int:
    return (of.class_bits - PROGRAM_IMAGE) >> INFO_SHIFT


def strong_slots(holder: ObjectRef) -> Iterator[Address]:
    for slot in holder.slots():
        if is_strong(holder, slot):
            yield slot


@entry
def begin_graph(graph: Graph) -> None:
    graph.chunks = Array[Array[u32]](c_heap.allocate(8 * CHUNKS, PURPOSE))
    graph.objects.push(0)
    graph.flow.add_node(START)


@entry
def add_roots(graph: Graph, targets: Array[ObjectRef], count: int) -> None:
    """Add a rank of roots."""
    roots = local(WorkList[ObjectRef])
    for index in range(count):
        roots.push(present_copy(targets[index]))
    graph.add_rank(roots)
    roots.release()


@entry
def add_waiting(graph: Graph, first_pending: ObjectRef) -> None:
    """Add a last rank: the References that wait for their queue, and the objects that wait for `finalize`."""
    roots, reference = local(WorkList[ObjectRef]), present_copy(first_pending)
    while not reference.is_null():
        roots.push(reference)
        following = present_target(reference.address + DISCOVERED_OFFSET)
        reference = ObjectRef.null() if following == reference else following
    for number in range(START + 1, graph.objects.length):
        if graph.object_at(number).descriptor.kind == Kind.FINAL:
            roots.push(present_target(graph.object_at(number).address + REFERENT_OFFSET))
    graph.add_rank(roots)
    roots.release()


@entry
def add_unretained(graph: Graph, roots: Array[ObjectRef], count: int) -> None:
    """Add whatever else the roots and the objects lead to."""
    for index in range(count):
        graph.add_if_new(present_copy(roots[index]))
    number = START + 1
    while number < graph.objects.length:
        for slot in graph.object_at(number).slots():
            graph.add_if_new(present_target(slot))
        number += 1


@entry
def release_graph(graph: Graph) -> None:
    for index in range(CHUNKS):
        free(graph.chunks[index].address)
    free(graph.chunks.address)
    graph.objects.release()
    graph.starts.release()
    graph.flow.release()
