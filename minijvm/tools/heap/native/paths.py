"""Finds a shortest path to each retained object, from the roots of its own rank."""

from minijvm.gc.objects import ObjectRef
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Array, Embedded, Struct, entry, local, u32
from minijvm.lowlevel.system import free
from minijvm.runtime.heap_reports import present_target
from minijvm.tools.heap.native.dominators import START, numbers
from minijvm.tools.heap.native.graph import END_OF_RANK, Graph, strong_slots

OFFSET_BITS = 32


class Paths(Struct):
    graph: Graph
    holders: Array[u32]  # By number: the object before it on its path, or itself if a root refers to it.

    # The path that was traced last, from its end back to the object that a root refers to.
    objects: Embedded[WorkList[u32]]
    # For each step, the holder's class bits above the offset of its field. An array's elements all have 0.
    ways: Embedded[WorkList[int]]

    def spread(self, queue: WorkList[u32]) -> None:
        """Give a path to all that these objects lead to, breadth first."""
        done = 0
        while done < queue.length:
            holder = queue.entries[done]
            for slot in strong_slots(self.graph.object_at(holder)):
                target = present_target(slot)
                if target.is_in_heap():
                    self.reach(queue, self.graph.number_of(target), holder)
            done += 1
        queue.clear()

    def reach(self, queue: WorkList[u32], number: int, holder: int) -> None:
        if self.holders[number] == START:
            self.holders[number] = holder
            queue.push(number)


@entry
def find_paths(paths: Paths) -> None:
    paths.holders, queue = numbers(paths.graph.retained_count), local(WorkList[u32])
    for number in paths.graph.starts.contents():
        if number == END_OF_RANK:
            paths.spread(queue)
        else:
            paths.reach(queue, number, number)
    queue.release()


@entry
def trace_path(paths: Paths, end: int) -> None:
    paths.objects.clear()
    paths.ways.clear()
    number = end
    paths.objects.push(number)
    while paths.holders[number] != number:
        holder, target = paths.graph.object_at(paths.holders[number]), paths.graph.object_at(number)
        offset = 0 if holder.descriptor.is_array() else offset_of_link(holder, target)
        paths.ways.push((holder.class_bits << OFFSET_BITS) | offset)
        number = paths.holders[number]
        paths.objects.push(number)


@entry
def offset_of_link(holder: ObjectRef, target: ObjectRef) -> int:
    """Give the offset of the holder's first slot that retains the target."""
    for slot in strong_slots(holder):
        if present_target(slot) == target:
            return slot - holder.address
    return 0


@entry
def release_paths(paths: Paths) -> None:
    free(paths.holders.address)
    paths.objects.release()
    paths.ways.release()
