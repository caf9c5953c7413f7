"""Lab 2: Cheney's copying collector. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import FORWARDED, ObjectRef, load_slot, store_slot
from minijvm.gc.serial.generations import generations
from minijvm.lowlevel import Address


def evacuate(worker: Evacuator, original: ObjectRef) -> ObjectRef:
    """Return the object's copy in to-space. Make the copy, unless an earlier call has."""
    return original


def scan(worker: Evacuator) -> None:
    """Evacuate all that the objects in to-space lead to, and make their slots refer to the copies."""
