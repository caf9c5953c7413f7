"""Can stage the worst moment for `remember`: the slot's card still waits in the list, and is cleaned next."""

from minijvm.gc.cards import CLEAN, card_for
from minijvm.gc.evacuation import Evacuator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.serial.collector import SerialEvacuator
from minijvm.lowlevel import Address, Struct, static

from . import answer


class Tally(Struct):
    stages_late_cleaning: bool


tally = static(Tally)


def remember(worker: Evacuator, slot: Address, target: ObjectRef) -> None:
    card, before = card_for(slot), card_for(slot).value
    answer.remember(worker, slot, target)
    if tally.stages_late_cleaning and card.value != before:
        card.value = CLEAN


REPLACEMENTS = {SerialEvacuator.remember: remember}
