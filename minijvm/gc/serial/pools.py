"""The memory pools of Serial and Parallel: eden, the survivor space that is in use, and old."""

from minijvm.gc.observe.beans import Usage
from minijvm.gc.serial.generations import generations


def measure(pool: int, usage: Usage) -> None:
    space = generations.eden if pool == 0 else generations.from_space if pool == 1 else generations.old
    used = generations.young_used() - generations.eden.used() if pool == 1 else space.used()
    usage.set(used, space.capacity(), space.limit - space.bottom)
