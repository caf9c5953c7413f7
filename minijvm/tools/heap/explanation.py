"""Turns a snapshot into the answer of `--explain-heap`: the classes, the retainers, and a path to each."""

from __future__ import annotations

import ctypes
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from minijvm.gc.objects import Kind, ObjectRef
from minijvm.lowlevel import Array, Embedded, local
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.tables import INFO_SHIFT
from minijvm.tools.heap.native import paths, retention
from minijvm.tools.heap.native.dominators import START
from minijvm.tools.heap.native.graph import class_number
from minijvm.tools.heap.native.retention import LEAST_SHARE, SHARED, Tally
from minijvm.tools.heap.snapshot import Snapshot, descriptor_of
from minijvm.tools.reports.heap_words import class_name
from minijvm.tools.reports.results import ClassCount, HeapExplanation, Link, Retainer

CHAIN_STEPS = 4  # A path is folded where it takes the same field this many times.
FINALIZABLE = "an object whose finalize() has not run yet"
PENDING = "a Reference that waits for its queue"


@dataclass
class _Contents:
    """Some objects, counted by the number of their class."""

    objects: Counter[int]
    bytes: Counter[int]

    def add(self, other: _Contents) -> None:
        self.objects.update(other.objects)
        self.bytes.update(other.bytes)

    def by_class(self) -> list[ClassCount]:
        counts = (ClassCount(descriptor_of(n).name, self.objects[n], size) for n, size in self.bytes.items())
        return sorted(counts, key=lambda each: (-each.bytes, each.class_name))


def explain(snapshot: Snapshot, occasion: str) -> HeapExplanation:
    """Explain the heap. This uses up the snapshot's edges, so it works only once."""
    explainer = _Explainer(snapshot)
    try:
        return explainer.explain(occasion)
    finally:
        snapshot.native.call(retention.release_retention, explainer.retention)
        snapshot.native.call(paths.release_paths, explainer.paths)


class _Explainer:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.graph, self.call = snapshot, snapshot.graph, snapshot.native.call
        self.retention, self.paths = local(retention.Retention), local(paths.Paths)
        self.retention.graph = self.paths.graph = snapshot.graph
        self.retention.class_count = len(snapshot.classes)
        self.call(retention.find_retention, self.retention)
        self.call(paths.find_paths, self.paths)
        self.candidates = list(self.retention.candidates.contents())
        self.root_names: dict[int, str] = {}  # By the present address of the target.
        for names in snapshot.root_names.values():
            for target, name in names.items():
                self.root_names.setdefault(snapshot.present(target), name)

    def explain(self, occasion: str) -> HeapExplanation:
        contents = [self._contents(candidate.tallies) for candidate in self.candidates]
        everything = self._contents(self.retention.unretained)
        for each in contents:
            everything.add(each)
        (thread,) = (stack.name for stack in self.snapshot.roots.stacks if stack.has_asked)
        weak = self.retention.weakly_held
        retainers = self._retainers(contents)
        return HeapExplanation(occasion, thread, everything.by_class(), retainers, weak.objects, weak.bytes)

    def _contents(self, tallies: Array[Embedded[Tally]]) -> _Contents:
        used = {n: tally for n in range(len(self.snapshot.classes)) if (tally := tallies[n]).objects}
        objects = Counter({number: tally.objects for number, tally in used.items()})
        return _Contents(objects, Counter({number: tally.bytes for number, tally in used.items()}))

    # The retainers

    def _choose(self, own_bytes: list[int]) -> set[int]:
        """Choose the candidates that retain much besides what the chosen ones below them retain.

        That leaves out an ArrayList, whose array says it all, and which is on the path to that array.
        """
        chosen, least = set(), max(self.retention.retained_bytes[START] / LEAST_SHARE, 1)
        for index, candidate in reversed(list(enumerate(self.candidates))):
            if own_bytes[index] >= least:
                chosen.add(index)
            elif candidate.above != SHARED:
                own_bytes[candidate.above] += own_bytes[index]
        return chosen

    def _retainers(self, contents: list[_Contents]) -> list[Retainer]:
        chosen = self._choose([each.bytes.total() for each in contents])
        for index, candidate in reversed(list(enumerate(self.candidates))):
            if candidate.above != SHARED:
                contents[candidate.above].add(contents[index])
        order = sorted(chosen, key=lambda index: (-contents[index].bytes.total(), index))
        return [self._retainer(index, contents[index], order) for index in order]

    def _retainer(self, index: int, contents: _Contents, order: list[int]) -> Retainer:
        candidate = self.candidates[index]
        end, above = candidate.number, candidate.above
        if index == SHARED:
            end = candidate.tallies[contents.bytes.most_common(1)[0][0]].example
        while above != SHARED and above not in order:
            above = self.candidates[above].above
        root, path = self._path_to(end)
        return Retainer(
            retained_bytes=contents.bytes.total(),
            retained_objects=contents.objects.total(),
            contents=contents.by_class(),
            root=root,
            path=path,
            part_of=None if above == SHARED else order.index(above),
            is_shared=index == SHARED,
        )

    # The paths

    def _path_to(self, end: int) -> tuple[str, list[Link]]:
        """Give the name of a root, and the links from there to the object with this number."""
        self.call(paths.trace_path, self.paths, end)
        ways = array("q", ctypes.string_at(int(self.paths.ways.entries.address), 8 * self.paths.ways.length))
        ways.reverse()

        def after(steps: int) -> int:
            return self.paths.objects.entries[len(ways) - steps]

        links = [self._link("", 1, after(0))]
        for first, limit in fold(ways):
            if limit - first == 1:
                through = self._slot_name(*map(self.graph.object_at, (after(first), after(limit))))
            else:
                through = " ".join(dict.fromkeys(map(self._way_name, dict.fromkeys(ways[first:limit]))))
            links.append(self._link(through, limit - first, after(limit)))
        start = self.graph.object_at(after(0))
        waiting = PENDING if start.descriptor.kind >= Kind.SOFT else FINALIZABLE
        return self.root_names.get(int(start.address), waiting), links

    def _link(self, through: str, steps: int, number: int) -> Link:
        target = class_name(self.graph.object_at(number))
        return Link(through, steps, target, self.retention.retained_bytes[number])

    def _slot_name(self, holder: ObjectRef, target: ObjectRef) -> str:
        offset, descriptor = self.call(paths.offset_of_link, holder, target), holder.descriptor
        if descriptor.is_array():
            return f"[{(offset - descriptor.base_bytes) >> descriptor.element_shift}]"
        return self._field_name(class_number(holder), offset)

    def _way_name(self, way: int) -> str:
        class_bits, offset = divmod(way, 1 << paths.OFFSET_BITS)
        return self._field_name((class_bits - PROGRAM_IMAGE) >> INFO_SHIFT, offset) if offset else "[]"

    def _field_name(self, number: int, offset: int) -> str:
        fields = self.snapshot.instance_fields(self.snapshot.classes[number])
        return next(f".{field.name}" for field in fields if field.place == offset)


def fold(ways: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Cut a path into single steps and chains, each given by its first step and the step after its last.

    A chain runs from the first use of a frequent way to its last use, whatever lies between. So a path has
    few parts even if it has millions of steps, and also if its links are of two or three classes in turn.
    """
    uses, last_use, first = Counter(ways), dict(zip(ways, count())), 0
    while first < len(ways):
        limit = (last_use[ways[first]] if uses[ways[first]] >= CHAIN_STEPS else first) + 1
        yield first, limit
        first = limit
