"""G1's memory pools: eden, the survivors, and old, which has all the other regions."""

from minijvm.gc.flags import flags
from minijvm.gc.g1.policy import policy
from minijvm.gc.g1.regions import RegionKind, region_bytes, regions
from minijvm.gc.observe.beans import UNDEFINED, Usage
from minijvm.lowlevel.system import Mutex


def measure(pool: int, usage: Usage, capacity: int, allocation_lock: Mutex) -> None:
    allocation_lock.lock()
    survivors, edens = regions.counts[RegionKind.SURVIVOR], regions.counts[RegionKind.EDEN]
    edens = max(edens, min(policy.eden_target, capacity // region_bytes() - regions.old_count() - survivors))
    if pool == 0:
        usage.set(used_in(RegionKind.EDEN), edens * region_bytes(), UNDEFINED)
    elif pool == 1:
        usage.set(used_in(RegionKind.SURVIVOR), survivors * region_bytes(), UNDEFINED)
    else:
        usage.set(regions.old_bytes, capacity - (edens + survivors) * region_bytes(), flags.MaxHeapSize)
    allocation_lock.unlock()


def used_in(kind: RegionKind) -> int:
    used = 0
    for region in regions.young.contents():
        if region.kind == kind:
            used += region.used()
    return used
