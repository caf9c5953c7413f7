"""Ungar and Jackson's adaptive tenuring: promote earlier when the survivors would not fit."""

from typing import Annotated

from minijvm.gc.flags import flags
from minijvm.gc.objects import MAX_AGE
from minijvm.lowlevel import Array, InPlace, Struct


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


def desired_survivor_bytes(survivor_capacity: int) -> int:
    return survivor_capacity * flags.TargetSurvivorRatio // 100


def tenuring_threshold(ages: AgeTable, survivor_capacity: int) -> int:
    """The next pause promotes objects of this age: the first at which the total exceeds what is desired."""
    total = 0
    for age in range(1, flags.MaxTenuringThreshold):
        total += ages.bytes[age]
        if total > desired_survivor_bytes(survivor_capacity):
            return age
    return flags.MaxTenuringThreshold
