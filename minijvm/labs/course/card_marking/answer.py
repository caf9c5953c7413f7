"""Lab 1: the card-marking barrier. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.build import BUILD
from minijvm.gc.cards import CARD_TABLE, CLEAN, DIRTY
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """The program has just stored `target` into `slot`. Dirty the slot's card."""
    step("mark")  # Only a label, for `minijvm inspect`. Write your code below it.


@inline
def post_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    """The program has just filled the slots from `start` up to, but not including, `end`."""


@inline
def conditional_post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """As `post_write`, but without writing to a card that is dirty already."""
