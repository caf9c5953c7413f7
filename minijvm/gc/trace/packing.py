"""Where a full collection puts the objects of a heap of regions: side by side, in the lowest regions."""

from minijvm.gc.build import BUILD
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.spaces.areas import Area
from minijvm.lowlevel import Address, Struct

WASTE_RATIO = 256  # No more of a region than one part in this many is left empty to save moving objects.


class Packing(Struct):
    """A subclass also supplies the rest of what `compaction.Compactable` asks."""

    filled: int  # How many regions, from the bottom.
    filling: Area  # The one that takes small objects, or null.

    def is_large(self, source: Area) -> bool:
        """Say whether this area holds one object that has regions of its own."""
        raise NotImplementedError

    def open(self, span: int, is_large: bool) -> Area:
        """Give the first of the next `span` regions, from the number `filled`, which this may raise."""
        raise NotImplementedError

    def room(self, source: Area) -> int:
        """Say how much more the region that is being filled should take of this area's objects.

        If their own region is the next, the last few bytes stay empty. Each region then shifts a little less
        than the one below it, and a small gap does not move every object above it.
        """
        if self.filling.is_null():
            return 0
        is_next = (source.bottom - HEAP_BOTTOM) >> BUILD.region_shift == self.filled
        spare = (1 << BUILD.region_shift) // WASTE_RATIO if is_next else 0
        return self.filling.end - self.filling.new_top - spare

    def place(self, source: Area, size: int) -> Address:
        if self.is_large(source):  # Later small objects still fill the region below.
            region = self.next_regions(((size - 1) >> BUILD.region_shift) + 1, True)
        else:
            if size > self.room(source):
                self.filling = self.next_regions(1, False)
            region = self.filling
        region.new_top += size
        return region.new_top - size

    def next_regions(self, span: int, is_large: bool) -> Area:
        region = self.open(span, is_large)
        region.new_top = region.bottom
        self.filled += span
        return region
