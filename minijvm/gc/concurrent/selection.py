"""Sorts the marked regions into those that are empty, and those that are worth emptying."""

from collections.abc import Iterator
from typing import Annotated

from minijvm.gc.concurrent.flags import shared_flags
from minijvm.gc.concurrent.regions import Region, region_bytes
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Array, Embedded, InPlace, Struct

GRADES = 16  # Regions are sorted only this finely, which takes one pass.


class Selection(Struct):
    empty: Embedded[WorkList[Region]]
    empty_bytes: int
    by_liveness: Annotated[Array[Embedded[WorkList[Region]]], InPlace(GRADES)]
    garbage_bytes: int  # In those candidates,
    live_bytes: int  # and what would have to be copied out of them.

    def clear(self) -> None:
        assert self.empty.is_empty(), "an empty region of the last cycle was not freed"
        self.empty_bytes = self.garbage_bytes = self.live_bytes = 0
        for grade in range(GRADES):
            self.by_liveness[grade].clear()

    def consider(self, region: Region, garbage_percent: int) -> bool:
        """Take a region if it is empty, or if more than this share of it is garbage. Say whether it is."""
        if region.live_bytes == 0:
            self.empty.push(region)
            self.empty_bytes += region.span * region_bytes()
        elif is_worth_emptying(region, garbage_percent):
            self.by_liveness[min(region.live_bytes * GRADES // region_bytes(), GRADES - 1)].push(region)
            self.garbage_bytes += region_bytes() - region.live_bytes
            self.live_bytes += region.live_bytes
        else:
            return False
        return True

    def emptiest_first(self) -> Iterator[Region]:
        for grade in range(GRADES):
            yield from self.by_liveness[grade].contents()


def is_worth_emptying(region: Region, garbage_percent: int) -> bool:
    """Say whether moving a region's objects gains enough. The largest may leave a gap where it goes."""
    gain = region_bytes() - region.live_bytes - region.largest_bytes
    is_worth_it = gain * 100 > garbage_percent * region_bytes() or shared_flags.StressRelocation
    return is_worth_it and not region.is_large
