from minijvm.gc.barriers.card_queue import hand_over_cards
from minijvm.gc.build import BUILD
from minijvm.gc.cards import DIRTY, YOUNG, card_for
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, fence_store_load, inline


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    card = card_for(slot)
    step("young card?")
    if card.value == YOUNG:
        return
    step("null?")
    if target.is_null():
        return
    step("same region?")
    if int(slot) >> BUILD.region_shift == int(target.address) >> BUILD.region_shift:
        return
    step("dirty?")
    fence_store_load()
    if card.value == DIRTY:
        return
    step("enqueue")
    card.value = DIRTY
    if mutator.dirty_cards.is_full():
        hand_over_cards(mutator)
    mutator.dirty_cards.push(card.address)
