"""Lab 5: G1's post-write barrier. handout.md explains the task."""
# ruff: noqa: F401

from minijvm.gc.barriers.card_queue import hand_over_cards
from minijvm.gc.build import BUILD
from minijvm.gc.cards import CLEAN, DIRTY, YOUNG, Card, card_for
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, fence_store_load, inline, slow_path


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    """The program has just stored `target` into `slot`. This is Serial's barrier; G1 needs more, and less."""
    step("mark")
    card_for(slot).value = DIRTY
