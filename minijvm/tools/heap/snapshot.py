"""The objects of a program that stands still, and what the host needs in order to read them."""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from minijvm.gc.objects import Descriptor, ObjectRef
from minijvm.lowlevel import Address, Array, local
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.heap_reports import present_copy, present_target
from minijvm.runtime.image import Image
from minijvm.runtime.program import ClassLayout, Details, FieldLayout
from minijvm.runtime.tables import INFO_SHIFT
from minijvm.tools.heap.native import graph
from minijvm.tools.heap.roots import Rank, Roots


class Snapshot:
    """Use it in a `with` statement, which numbers the objects. It holds only while the world is stopped."""

    def __init__(self, runtime: Image, native: Image, details: Details) -> None:
        self._runtime, self.native, self.details = runtime, native, details
        self.classes = details.classes
        self.class_numbers = {cls.name: n for n, cls in enumerate(self.classes) if not cls.is_primitive}
        self.roots = Roots(details)
        self.root_names: dict[Rank, dict[int, str]] = {rank: {} for rank in Rank}  # By target.
        for rank, target, name in self.roots.named():
            self.root_names[rank].setdefault(target, name)
        self.graph = local(graph.Graph)

    def __enter__(self) -> Self:
        self.graph.class_of_classes = int(descriptor_of(self.class_numbers["java/lang/Class"]).address)
        self.native.call(graph.begin_graph, self.graph)
        for targets in self.root_names.values():
            self._add(graph.add_roots, targets)
        self.native.call(graph.add_waiting, self.graph, ObjectRef.at(Address(self.roots.pending)))
        self._add(graph.add_unretained, (target for rank in self.root_names.values() for target in rank))
        return self

    def __exit__(self, *failure: object) -> None:
        self.native.call(graph.release_graph, self.graph)

    def _add(self, function: Callable[..., Any], roots: Iterable[int]) -> None:
        targets = array("q", roots)
        start, count = targets.buffer_info()
        self.native.call(function, self.graph, Array[ObjectRef](Address(start)), count)

    def present(self, address: int) -> int:
        """Give the address that a root's target has now."""
        return int(self._runtime.call(present_copy, ObjectRef.at(Address(address))).address)

    def instance_fields(self, cls: ClassLayout) -> Iterator[FieldLayout]:
        """Give the class's own fields, and then those of each superclass in turn."""
        yield from cls.fields
        if cls.superclass is not None:
            yield from self.instance_fields(self.classes[cls.superclass])

    def text_of(self, string: ObjectRef) -> str:
        fields = self.classes[self.class_numbers["java/lang/String"]].fields
        start = self._runtime.call(present_copy, string).address
        places = {field.name: start + field.place for field in fields}
        value = self._runtime.call(present_target, places["value"])
        contents = ctypes.string_at(int(value.elements()), value.length)
        return contents.decode("utf-16-le" if places["wide"].load_u8() else "latin-1", "replace")


def descriptor_of(class_number: int) -> Descriptor:
    return Descriptor.at(Address(PROGRAM_IMAGE + (class_number << INFO_SHIFT)))
