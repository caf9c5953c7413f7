"""Lab 4: ages and the tenuring threshold. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.ageing import AgeTable
from minijvm.gc.flags import flags
from minijvm.gc.objects import AGE_SHIFT, MAX_AGE


def grow_older(header: int, size: int, ages: AgeTable) -> int:
    """An object is being copied to survivor space. Count it under its new age; return its new header."""
    return header


def is_old_enough(header: int, threshold: int) -> bool:
    """Whether the object with this header is to be promoted now."""
    return True


def tenuring_threshold(ages: AgeTable, survivor_capacity: int) -> int:
    """A pause has ended. Return the threshold for the next."""
    return flags.MaxTenuringThreshold
