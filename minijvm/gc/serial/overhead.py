"""Parallel's overhead limit: give up on a program that only crawls from one full collection to the next."""

from minijvm.gc.mutator import Mutator
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.serial.costs import costs
from minijvm.gc.serial.generations import GrowingSpace, generations
from minijvm.gc.serial.parallel_attributes import parallel_flags
from minijvm.lowlevel import Struct, noinline, static

COLLECTIONS_TO_GIVE_UP = 5


class Overhead(Struct):
    futile_collections: int  # In a row.
    refused: Mutator  # The thread that must throw `GC overhead limit exceeded`.

    @noinline
    def judge_full_collection(self) -> None:
        """Count a collection as futile if pauses take nearly all the time, and leave nearly no room."""
        is_slow = 100 * costs.share() > parallel_flags.GCTimeLimit
        is_full = is_nearly_full(generations.old) and is_nearly_full(generations.eden)
        is_futile = parallel_flags.UseGCOverheadLimit and is_slow and is_full
        self.futile_collections = self.futile_collections + 1 if is_futile else 0
        if is_futile and is_logged(Tags.GC_ERGO, Level.TRACE):
            limit = f"overhead limit of {parallel_flags.GCTimeLimit}%"
            log(
                Tags.GC_ERGO,
                Level.TRACE,
                f"GC would exceed {limit} {self.futile_collections} consecutive time(s)",
            )

    def is_near_limit(self) -> bool:
        """Say whether the next collection may be the last, and so must clear soft references."""
        return self.futile_collections >= COLLECTIONS_TO_GIVE_UP - 1

    def refuses(self, mutator: Mutator) -> bool:
        """Say whether this thread's allocation must fail. The count then starts again."""
        if self.futile_collections < COLLECTIONS_TO_GIVE_UP:
            return False
        self.futile_collections, self.refused = 0, mutator
        return True


overhead = static(Overhead)


def is_nearly_full(space: GrowingSpace) -> bool:
    return 100 * (space.limit - space.top) < parallel_flags.GCHeapFreeLimit * (space.limit - space.bottom)
