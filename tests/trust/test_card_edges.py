"""Every post-write barrier dirties exactly the cards of its slots, wherever those begin and end."""

import itertools

import pytest

from minijvm.gc.barriers import card_mark, card_queue, two_tables
from minijvm.gc.build import BUILD
from minijvm.gc.cards import CARD_TABLE, CLEAN, DIRTY, card_for
from minijvm.gc.heap import HEAP_BOTTOM, reserve
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import local
from minijvm.lowlevel.system import munmap
from minijvm.platform.addresses import PAGE_BYTES

CARD_BYTES, CARDS = 128, 5
EDGES = [card * CARD_BYTES + offset for card in range(1, CARDS - 1) for offset in (-4, 0, 4)]
TARGET = ObjectRef.at(HEAP_BOTTOM + (1 << 30))


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(BUILD, "card_shift", CARD_BYTES.bit_length() - 1)
    first = reserve(0, card_for(HEAP_BOTTOM).address)
    yield first
    munmap(first, PAGE_BYTES)


@pytest.mark.parametrize(
    ("barrier", "is_conditional"),
    [(card_mark, False), (card_mark, True), (card_queue, False), (two_tables, False)],
    ids=["serial", "conditional", "g1", "g1-jep522"],
)
def test_exactly_the_cards_of_the_slots_are_dirtied(table, monkeypatch, barrier, is_conditional):
    monkeypatch.setattr(BUILD, "conditional_card_mark", is_conditional)
    mutator = local(Mutator)
    mutator.card_table = CARD_TABLE
    mutator.dirty_cards.open(c_heap.allocate(CARDS * 8, "a test"), CARDS)

    def check(offsets, function, *arguments):
        table.fill(CARDS, CLEAN)
        mutator.dirty_cards.clear()
        function(mutator, *arguments)
        dirty = [card for card in range(CARDS) if (table + card).load_u8() == DIRTY]
        assert dirty == sorted({offset // CARD_BYTES for offset in offsets})
        assert [card - table for card in mutator.dirty_cards.contents()] == dirty * (barrier is card_queue)

    for start in EDGES:
        check([start], barrier.post_write, HEAP_BOTTOM + start, TARGET)
    for start, end in itertools.combinations_with_replacement(EDGES, 2):
        check(range(start, end), barrier.post_write_range, HEAP_BOTTOM + start, HEAP_BOTTOM + end)
    mutator.dirty_cards.close()
