"""`g1-jep522`: the program marks one card table, and refinement sweeps the other.

A round of refinement swaps the tables, waits until every thread has taken up the new one, and sweeps the old
one clean. That handshake replaces the fence in the barrier: after it, no thread can write the swept table.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import ClassVar

from minijvm.gc.barriers import satb, two_tables
from minijvm.gc.cards import (
    CARD_TABLE,
    CLEAN,
    SECOND_CARD_TABLE,
    TO_COLLECTION_SET,
    Card,
    card_bytes,
    card_for,
    dirty_cards_covering,
)
from minijvm.gc.concurrent.background import turnstile
from minijvm.gc.g1.attributes import G1_JEP522
from minijvm.gc.g1.collector import G1Collector
from minijvm.gc.g1.policy import policy
from minijvm.gc.g1.policy_logs import log_refinement
from minijvm.gc.g1.refinement import Refinement, claim, is_refinement_on, is_worth_scanning, refine
from minijvm.gc.g1.regions import region_bytes, region_of, regions
from minijvm.gc.heap import HEAP_BOTTOM, reserve_card_table
from minijvm.gc.interface import vm
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.observe.faults import FaultKind
from minijvm.gc.observe.stalls import StallCause, note_stall
from minijvm.lowlevel import Address, Atomic, Embedded, Order, address_of, noinline, static
from minijvm.lowlevel.system import nanoseconds

LOOKS_PER_EDEN = 8  # With no queue to measure, the dirty cards are counted now and then.


class Round(IntEnum):
    NONE = 0
    HANDSHAKE = 1
    SWEEP = 2


class SweepRefinement(Refinement):
    program_table: Address
    swept_table: Address  # All clean between rounds.
    round: Round
    allocated_since_look: Embedded[Atomic]
    swept_up_to: Address
    sweep_end: Address
    refined_in_this_round: int

    def initialise(self) -> None:
        reserve_card_table(SECOND_CARD_TABLE)
        self.program_table, self.swept_table = CARD_TABLE, SECOND_CARD_TABLE

    def card_table(self) -> Address:
        return self.program_table

    def attach(self, mutator: Mutator) -> None:
        self.flush(mutator)

    def flush(self, mutator: Mutator) -> None:
        mutator.card_table = self.program_table

    def poll(self, allocated_bytes: int) -> None:
        if self.round == Round.SWEEP:
            self.nudge(4 * allocated_bytes)
        elif self.round == Round.HANDSHAKE or self.is_time_to_look(allocated_bytes):
            began = nanoseconds()
            if self.round == Round.HANDSHAKE:
                self.begin_sweep()
            elif self.count_unrefined() > policy.card_budget():
                self.swap_tables()
            note_stall(StallCause.ASSIST, began)

    def is_time_to_look(self, allocated_bytes: int) -> bool:
        interval = policy.eden_target * region_bytes() // LOOKS_PER_EDEN
        if self.allocated_since_look.fetch_and_add(allocated_bytes, Order.RELAXED) < interval:
            return False
        self.allocated_since_look.store(0, Order.RELAXED)
        return is_refinement_on() and regions.old_bytes // card_bytes() > policy.card_budget()

    @noinline
    def count_unrefined(self) -> int:
        count = 0
        for card in dirty_old_cards(self.program_table):
            count += card.value != TO_COLLECTION_SET
        return count

    @noinline
    def swap_tables(self) -> None:
        turnstile.enter()
        if self.round == Round.NONE and vm.handshake_is_over():
            self.program_table, self.swept_table = self.swept_table, self.program_table
            self.round = Round.HANDSHAKE
            vm.begin_handshake()
        turnstile.leave()

    @noinline
    def begin_sweep(self) -> None:
        turnstile.enter()
        if self.round == Round.HANDSHAKE and vm.handshake_is_over():
            self.round, self.refined_in_this_round = Round.SWEEP, 0
            self.swept_up_to, self.sweep_end = HEAP_BOTTOM, regions.old_end
        turnstile.leave()

    def has_work(self) -> bool:
        return self.round == Round.SWEEP

    def work_a_slice(self, size: int) -> None:
        budget = size // card_bytes() + 1
        while budget > 0 and self.swept_up_to < self.sweep_end:
            start = self.swept_up_to
            self.swept_up_to = min(start + 64 * card_bytes(), (start + 1).align_up(region_bytes()))
            if region_of(start).is_old():
                for card in dirty_cards_covering(start, self.swept_up_to, self.swept_table):
                    self.sweep(card)
                    budget -= 1
        if self.swept_up_to >= self.sweep_end:
            self.round = Round.NONE
            log_refinement(self.refined_in_this_round, self.count_unrefined(), policy.card_budget())

    def sweep(self, card: Card) -> None:
        """Refine and clean a card of the swept table.

        If it refers to a young object, its twin in the program's table gets a value that says so.
        """
        if card.value != TO_COLLECTION_SET:
            self.refined_cards += 1
            self.refined_in_this_round += 1
        if card.value == TO_COLLECTION_SET or refine(card):
            card_for(card.start, self.program_table).value = TO_COLLECTION_SET
        card.value = CLEAN

    def thread_start(self) -> Address:
        return address_of(run_refinement)

    def claim_dirty_cards(self) -> None:
        self.dirty_cards = self.skipped_cards = 0
        if self.round != Round.NONE:  # The pause has given every thread the new table.
            for card in dirty_old_cards(self.swept_table):
                card_for(card.start, self.program_table).value = card.value
                card.value = CLEAN
            self.round = Round.NONE
        for card in dirty_old_cards(self.program_table):
            if is_worth_scanning(card):
                self.dirty_cards += 1
                claim(card)
            else:
                self.skipped_cards += 1

    def redirty(self, card: Card) -> None:
        card.value = TO_COLLECTION_SET

    def forget_all(self) -> None:
        self.round = Round.NONE

    def check_card(self, slot: Address) -> FaultKind:
        is_waiting = self.round != Round.NONE and card_for(slot, self.swept_table).value != CLEAN
        is_found = is_waiting or card_for(slot, self.program_table).value != CLEAN
        return FaultKind.NONE if is_found else FaultKind.CLEAN_CARD


def dirty_old_cards(table: Address) -> Iterator[Card]:
    """Give the dirty cards of old regions. Those of young regions get dirty too, and are never read."""
    for offset in range(0, regions.old_end - HEAP_BOTTOM, region_bytes()):
        region = region_of(HEAP_BOTTOM + offset)
        if region.is_old():
            yield from dirty_cards_covering(region.bottom, region.end, table)


def run_refinement(refinement: Address) -> Address:
    SweepRefinement.at(refinement).serve()
    return refinement


class TwoTableG1(G1Collector):
    refinement: ClassVar[Refinement] = static(SweepRefinement)


PLAN = Plan(
    static(TwoTableG1),
    G1_JEP522,
    post_write=two_tables.post_write,
    post_write_range=two_tables.post_write_range,
    pre_write=satb.pre_write,
    pre_write_range=satb.pre_write_range,
    on_weak_read=satb.on_weak_read,
)
