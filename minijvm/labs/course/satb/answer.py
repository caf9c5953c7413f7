"""Lab 6: the SATB pre-write barrier. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.barriers.satb import hand_over_overwritten
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, load_slot
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    """The program is about to overwrite `slot`."""


@inline
def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    """The program is about to overwrite the slots from `start` up to, but not including, `end`."""


@inline
def on_weak_read(mutator: Mutator, referent: ObjectRef) -> None:
    """`WeakReference.get` is about to return `referent`, which may be null."""
