"""Counts the barrier's work by the filter that should have spared it, and stages the race with refinement."""

from minijvm.gc.barriers import card_queue
from minijvm.gc.barriers.card_queue import queued_cards
from minijvm.gc.cards import CLEAN, DIRTY, YOUNG, Card, card_for, same_region
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.labs.kit import reject, unreplaced
from minijvm.lowlevel import Address, Struct, fence_store_load, noinline, static

from . import answer


class Tally(Struct):
    stages_race: bool
    fences: int
    cards_enqueued: int
    # Stores that only the one filter ends, and that fenced, marked or enqueued all the same.
    slow_stores_within_a_region: int
    slow_stores_of_null: int
    slow_stores_on_young_cards: int
    dirty_cards_enqueued_again: int


class Race(Struct):
    """Refinement has cleaned this card and read its slots. Until it fences, the thread sees it dirty."""

    card: Card


tally = static(Tally)
race = static(Race)
real_fence = unreplaced(fence_store_load)


def fence() -> None:
    real_fence()
    tally.fences += 1
    end_race()


def end_race() -> None:
    if not race.card.is_null():
        race.card.value = CLEAN
        race.card = Card.null()


def queued(mutator: Mutator) -> int:
    return queued_cards.length + mutator.dirty_cards.capacity - mutator.dirty_cards.room


@noinline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    card = card_for(slot)
    colour, fences, before = card.value, tally.fences, queued(mutator)
    if tally.stages_race and colour == CLEAN:
        card.value, race.card = DIRTY, card
    answer.post_write(mutator, slot, target)
    enqueued = queued(mutator) - before
    if enqueued > 0:  # Then the barrier did not trust the stale card.
        race.card = Card.null()
        check_queue(mutator, card)
    end_race()

    tally.cards_enqueued += enqueued
    is_slow = tally.fences > fences or enqueued > 0 or card.value != colour
    if same_region(slot, target):
        tally.slow_stores_within_a_region += is_slow and colour != YOUNG
    elif target.is_null():
        tally.slow_stores_of_null += is_slow and colour != YOUNG
    elif colour == YOUNG:
        tally.slow_stores_on_young_cards += is_slow
    elif colour == DIRTY:
        tally.dirty_cards_enqueued_again += enqueued


def check_queue(mutator: Mutator, card: Card) -> None:
    queue = mutator.dirty_cards
    if queue.room < 0:
        reject("The barrier pushed onto a full queue. Call `hand_over_cards` first if the queue `is_full`.")
    if queue.room < queue.capacity and queue.entries[queue.room] != card.address:
        reject(f"The barrier enqueued {queue.entries[queue.room]}, but `card.address` is {card.address}.")


REPLACEMENTS = {card_queue.post_write: post_write, fence_store_load: fence}
