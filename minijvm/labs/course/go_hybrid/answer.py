"""Lab 14: Go's hybrid write barrier. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.go.barrier import shade
from minijvm.gc.interface.slots import copy_slots
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import SLOT_BYTES, ObjectRef, Root, load_slot
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    """The program is about to overwrite `slot`."""


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """The program has just stored `target`, which may be null, into `slot`."""


@inline
def store_static(mutator: Mutator, root: Root, target: ObjectRef) -> None:
    """Store `target`, which may be null, into a static field."""
    root.target = target


@inline
def pre_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    """The program is about to overwrite the slots from `start` up to, but not including, `end`."""


@inline
def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    """Fill the slots from `start` up to `end` from as many at `source`. The two ranges may overlap."""
    copy_slots(start, end, source)
