"""Lab 12: a whole collector. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.bitmaps import Bitmap, marks
from minijvm.gc.flags import flags
from minijvm.gc.heap import HEAP_BOTTOM, heap_end, reserve
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot, store_slot
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.spaces.areas import Area, open_buffer, retire_buffer, tlab_bytes
from minijvm.gc.stack import WorkList
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import Address, Array, Embedded, inline, static


class Mine(Collector):
    space: Embedded[Area]

    def lay_out_heap(self) -> None:
        """Set up the spaces and the tables. This runs once, before the program."""
        self.space.lay_out(HEAP_BOTTOM, flags.MaxHeapSize)

    def allocate_memory(self, mutator: Mutator, size: int) -> Address:
        """Give room for one object, or null if a collection is needed."""
        return self.space.allocate(mutator, size)

    def used_bytes(self) -> int:
        return self.space.used()

    def collect_all(self, pause: Pause) -> None:
        """Free all that the roots do not lead to. The program is stopped."""


collector = static(Mine)

PLAN = Plan(collector, Attributes(name="Mine"))
