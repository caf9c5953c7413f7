"""G1's post-write barrier from JDK 26 on (JEP 522).

Invariant: an old slot that refers into a region that may be collected is in that region's remembered set,
or its card is not clean in one of two tables. The program marks one table while refinement sweeps the other.
As they never share a card, there is no fence; as the tables are searched, there is no queue.
"""

from minijvm.gc.cards import CLEAN, DIRTY, card_for, cards_covering, same_region
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    step("same region?")  # A region is collected as a whole.
    if same_region(slot, target):
        return
    step("null?")
    if target.is_null():
        return
    step("clean?")  # Any other colour already says "scan this card", and may say more.
    card = card_for(slot, mutator.card_table)
    if card.value == CLEAN:
        step("mark")
        card.value = DIRTY


@inline
def post_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    step("mark")
    for card in cards_covering(start, end, mutator.card_table):
        if card.value == CLEAN:
            card.value = DIRTY
