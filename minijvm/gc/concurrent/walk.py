"""A walk over some regions, which is done a stretch at a time so that a pause never waits long for it."""

from minijvm.gc.concurrent.regions import Region
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Address, Embedded, Struct


class RegionWalk(Struct):
    to_do: Embedded[WorkList[Region]]  # The last is the current one.
    offset: int  # How far the walk has got in that.

    def clear(self) -> None:
        self.to_do.clear()
        self.offset = 0

    def is_done(self) -> bool:
        return self.to_do.is_empty()

    @property
    def region(self) -> Region:
        return self.to_do.peek()

    @property
    def place(self) -> Address:
        return self.region.bottom + self.offset

    def end_of_stretch(self, size: int) -> Address:
        """Give the end of the next stretch. It covers whole cards, of any size."""
        return min((self.place + size + 1).align_up(1024), self.region.top)

    def move_to(self, place: Address) -> None:
        """Go on from this place, or from the next region if it is the top of the current one."""
        self.offset = place - self.region.bottom
        if place >= self.region.top:
            self.to_do.pop()
            self.offset = 0
