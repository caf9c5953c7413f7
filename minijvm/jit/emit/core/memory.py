"""Plain loads and stores, ordered as Java's memory model demands. They know nothing of barriers.

A *place* is a pointer with its LLVM type in front. A *tag* names a kind of memory, such as one field: LLVM
assumes that accesses with different tags never overlap.
"""

from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number
from minijvm.jit.emit.program.llvm_types import REFERENCE, stored_type
from minijvm.jit.link.classes import first_element_offset
from minijvm.platform import processor

_ALIGNMENTS = {"i8": 1, "i16": 2, "i32": 4, "float": 4, "i64": 8, "double": 8, REFERENCE: 8}


class Memory:
    def __init__(self, cursor: Cursor, scalars: Scalars) -> None:
        self.out, self.let = cursor.out, cursor.out.let
        self.has_threads = cursor.world.has_threads
        self.collector_shares_slots = cursor.unit.plan.attributes.starts_own_pauses
        self.collector_reads_heap = cursor.unit.plan.attributes.runs_beside_program
        self.scalars = scalars

    def inside(self, pointer: str, offset: int | str) -> str:
        """Give a pointer that lies `offset` bytes into an object."""
        return self.let(f"getelementptr inbounds i8, {REFERENCE} {pointer}, i64 {offset}")

    def element(self, array: str, descriptor: str, index: Number) -> str:
        """Give a pointer to an array's element. The index must be in bounds."""
        first = self.inside(array, first_element_offset(descriptor))
        wide = self.let(f"zext nneg i32 {index.ir} to i64")
        return self.let(f"getelementptr inbounds {stored_type(descriptor)}, {REFERENCE} {first}, i64 {wide}")

    def tag(self, name: object) -> str:
        return self.out.module.alias_tag(f"java {name}")

    def load(self, type: str, place: str, tag: str, is_volatile: bool = False, is_racy: bool = False) -> str:
        """Write a load. `is_racy` says that another thread may be storing into the place."""
        before, after = self._ordering(type, is_volatile, is_racy)
        return self.let(f"load {before}{type}, {place}{after}{tag}")

    def store(
        self, type: str, value: str, place: str, tag: str, is_volatile: bool = False, is_racy: bool = False
    ) -> None:
        """Write a store. `is_racy` says that another thread may be using the place."""
        before, after = self._ordering(type, is_volatile, is_racy)
        self.out.do(f"store {before}{type} {value}, {place}{after}{tag}")

    def load_number(self, descriptor: str, place: str, tag: str, is_volatile: bool, is_racy: bool) -> Number:
        stored = self.load(stored_type(descriptor), place, tag, is_volatile, is_racy and self.has_threads)
        return self.scalars.widen(descriptor, stored)

    def store_number(
        self, descriptor: str, value: Number, place: str, tag: str, is_volatile: bool, is_racy: bool
    ) -> None:
        stored = self.scalars.truncate(descriptor, value)
        self.store(stored_type(descriptor), stored, place, tag, is_volatile, is_racy and self.has_threads)

    def _ordering(self, type: str, is_volatile: bool, is_racy: bool) -> tuple[str, str]:
        """Give the words that stand before the type of a load or a store, and after its place."""
        if not self.has_threads:
            if is_racy and self.collector_shares_slots:  # It must never see half of a reference.
                return "atomic " + "volatile " * is_volatile, f" unordered, align {_ALIGNMENTS[type]}"
            return "volatile " * is_volatile, ""
        if not is_volatile and not is_racy:
            return "", ""
        # To LLVM a plain load in a race gives `undef`, which may differ between a check and a later use.
        return "atomic ", f" {'seq_cst' if is_volatile else 'unordered'}, align {_ALIGNMENTS[type]}"

    def settled(self, loaded: Number) -> Number:
        """Make a plain load of an element give one value in a race. An atomic load would not vectorise."""
        if not self.has_threads:
            return loaded
        return Number(loaded.type, self.let(f"freeze {loaded.type} {loaded.ir}"))

    def fence_if(self, is_volatile: bool, ordering: str) -> None:
        """Order a volatile access that a collector's own function makes, since that knows no `volatile`."""
        if is_volatile and self.has_threads:
            self.out.do(f"fence {ordering}")

    def before_volatile_load(self, is_volatile: bool) -> None:
        """Keep a collector's load behind an earlier volatile store. On x86-64 that store is a fence."""
        self.fence_if(is_volatile and processor.IS_WEAKLY_ORDERED, "seq_cst")

    def publish_new_object(self) -> None:
        """Make any thread that finds a new object see its header too, even if it is the collector's thread.

        x86-64 keeps the two stores in order, and there a fence would only keep LLVM from optimising.
        """
        if self.has_threads or (self.collector_reads_heap and processor.IS_WEAKLY_ORDERED):
            self.out.do("fence release")

    def publish(self) -> None:
        """Make any thread that sees a later store see the earlier ones too. On x86-64 this is free."""
        if self.has_threads:
            self.out.do("fence release")
