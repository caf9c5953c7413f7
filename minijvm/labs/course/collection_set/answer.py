"""Lab 8: choosing a mixed collection set. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.g1.policy import policy
from minijvm.gc.g1.regions import Region, region_bytes
from minijvm.gc.stack import Stack


def efficiency(region: Region) -> float:
    """How good a bargain the region is. The VM sorts `policy.candidates` by this, with the best on top."""
    return 0.0


def choose_old_regions(chosen: Stack, fewest: int, most: int, spare_ns: float) -> None:
    """Move the regions for this pause from `policy.candidates` to `chosen`, which is empty so far."""
