"""An `Order` becomes the ordering of LLVM's instruction, also through the functions that only pass it on."""

import re

from native import translate

from minijvm.lowlevel import Address, Atomic, Order, entry, fence_load_load, fence_store_store


@entry
def ordered(word: Address, counter: Atomic) -> None:
    word.store_word_atomic(word.load_word_atomic(Order.ACQUIRE), Order.RELEASE)
    word.compare_and_swap_word(1, 2, Order.RELEASE)
    word.compare_and_swap_u32(1, 2, order=Order.ACQUIRE_RELEASE)
    fence_load_load()
    fence_store_store()
    counter.fetch_and_add(1, Order.RELAXED)


@entry
def unordered(counter: Atomic) -> None:
    counter.store(counter.load())
    counter.fetch_and_add(1)
    counter.compare_and_set(1, 2)


def orderings_in(function):
    words = "monotonic|acquire|release|acq_rel|seq_cst"
    found = re.findall(
        rf"(load|store|cmpxchg|atomicrmw|fence)\b.*?((?: (?:{words}))+)", str(translate(function))
    )
    return sorted(instruction + orders for instruction, orders in found)


def test_each_access_has_the_ordering_that_it_names():
    assert orderings_in(ordered) == [
        "atomicrmw monotonic",
        "cmpxchg acq_rel acquire",
        "cmpxchg release monotonic",
        "fence acquire",
        "fence release",
        "load acquire",
        "store release",
    ]


def test_an_access_that_names_none_has_the_strongest():
    expected = ["atomicrmw seq_cst", "cmpxchg seq_cst seq_cst", "load seq_cst", "store seq_cst"]
    assert orderings_in(unordered) == expected
