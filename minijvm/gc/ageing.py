"""Ungar and Jackson's adaptive tenuring: promote earlier when the survivors would not fit."""

from typing import Annotated

from minijvm.gc.flags import flags
from minijvm.gc.objects import AGE_SHIFT, MAX_AGE
from minijvm.lowlevel import Array, InPlace, Struct, inline


class AgeTable(Struct):
    """The bytes that a pause copied to survivor space, by their new age."""

    bytes: Annotated[Array[int], InPlace(MAX_AGE + 1)]

    def clear(self) -> None:
        for age in range(MAX_AGE + 1):
            self.bytes[age] = 0

    def add(self, other: "AgeTable") -> None:
        for age in range(MAX_AGE + 1):
            self.bytes[age] += other.bytes[age]

    def total(self) -> int:
        total = 0
        for age in range(MAX_AGE + 1):
            total += self.bytes[age]
        return total


@inline
def age_in(header: int) -> int:
    return (header >> AGE_SHIFT) & MAX_AGE


@inline
def is_old_enough(header: int, threshold: int) -> bool:
    return age_in(header) >= threshold


@inline
def grow_older(header: int, size: int, ages: AgeTable) -> int:
    """Count an object that is copied to survivor space, and give the header for its copy."""
    years = int(age_in(header) < MAX_AGE)  # The header has no room for a greater age.
    ages.bytes[age_in(header) + years] += size
    return header + (years << AGE_SHIFT)


def desired_survivor_bytes(survivor_capacity: int) -> int:
    return survivor_capacity * flags.TargetSurvivorRatio // 100


def tenuring_threshold(ages: AgeTable, survivor_capacity: int) -> int:
    """Give the age at which the next pause promotes.

    It is the first age at which the survivors so far exceed the desired size.
    """
    total = 0
    for age in range(1, flags.MaxTenuringThreshold):
        total += ages.bytes[age]
        if total > desired_survivor_bytes(survivor_capacity):
            return age
    return flags.MaxTenuringThreshold
