"""Parallel: Serial's heap and barrier, with a gang of workers for the young collections."""

from typing import ClassVar

from minijvm.gc.scavenge import help_with_pauses
from minijvm.gc.serial import collector as serial
from minijvm.gc.serial.generations import generations
from minijvm.lowlevel import Address, address_of, static


class ParallelEvacuator(serial.SerialEvacuator):
    IS_PARALLEL: ClassVar[bool] = True

    def thread_start(self) -> Address:
        return address_of(run_helper)


def run_helper(helper: Address) -> Address:
    help_with_pauses(ParallelEvacuator.at(helper))
    return helper


class ParallelCollector(serial.SerialCollector):
    NAME: ClassVar[str] = "Parallel"
    EVACUATOR: ClassVar[type[serial.SerialEvacuator]] = ParallelEvacuator

    def prefers_old(self, size: int) -> bool:
        """A collection for the sake of one such object would leave eden half full again."""
        is_large = size >= generations.largest_young_object() // 2
        return is_large and generations.eden.room() < size <= generations.old.room()


PLAN = serial.PLAN._replace(collector=static(ParallelCollector))
