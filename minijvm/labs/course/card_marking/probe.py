"""Chooses which of the answer's two barriers runs, and can forbid a write to a dirty card."""

from minijvm.gc.barriers import card_mark
from minijvm.gc.cards import CLEAN, card_for
from minijvm.gc.heap import PAGE_BYTES
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address, Struct, noinline, static
from minijvm.lowlevel.system import PROT_READ, PROT_WRITE, mprotect

from . import answer


class Tally(Struct):
    is_conditional: bool
    guards_dirty_cards: bool


tally = static(Tally)


@noinline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    if not tally.is_conditional:
        answer.post_write(mutator, slot, target)
    elif tally.guards_dirty_cards and card_for(slot).value != CLEAN:
        # Writing the same value again leaves no trace, unless the write faults.
        page = card_for(slot).address.align_down(PAGE_BYTES)
        mprotect(page, PAGE_BYTES, PROT_READ)
        answer.conditional_post_write(mutator, slot, target)
        mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE)
    else:
        answer.conditional_post_write(mutator, slot, target)


REPLACEMENTS = {card_mark.post_write: post_write}
