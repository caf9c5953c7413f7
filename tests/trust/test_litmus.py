"""Checks the memory models by the standard litmus tests. Each says which models allow an outcome."""

import pytest

from minijvm.lowlevel import Order
from trust.accesses import fence, gives_address_of, load, store, update
from trust.interleaving import find_violation
from trust.memory_models import ARM, IN_ORDER, TSO
from trust.stand_ins import nothing

RELAXED, ACQUIRE, RELEASE, _, SEQUENTIAL = Order


def fenced(order):
    return lambda *_: fence(order)


def updating(thread="writer"):
    """Makes the strongest atomic update, of a place that no other thread uses."""
    update(f"counter of {thread}", lambda found: found + 1, SEQUENTIAL)


def allowing(threads, outcome):
    """Gives the models under which each thread can return its part of the outcome."""

    def noting(number):
        return lambda: store(f"result {number}", threads[number]())

    def is_another():
        return [load(f"result {number}") for number in range(len(threads))] != outcome

    noted = [*map(noting, range(len(threads)))]
    found = {model: find_violation(model, nothing, noted, is_another) for model in (IN_ORDER, TSO, ARM)}
    assert all(steps[-1] == "the result is wrong" for steps in found.values() if steps)
    return [model for model, steps in found.items() if steps]


def case(name, expected, **parts):
    return pytest.param(parts, expected, id=name)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        case("plain", [ARM]),
        case("one fence", [ARM], writing=fenced(RELEASE)),
        case("the other fence", [ARM], reading=fenced(ACQUIRE)),
        case("both fences", [], writing=fenced(RELEASE), reading=fenced(ACQUIRE)),
        case("the wrong fences", [ARM], writing=fenced(ACQUIRE), reading=fenced(RELEASE)),
        case("release", [ARM], storing=RELEASE),
        case("acquire", [ARM], loading=ACQUIRE),
        case("release and acquire", [], storing=RELEASE, loading=ACQUIRE),
        case("address dependency", [ARM], reading=lambda: gives_address_of(["data"])),
        case(
            "release and address dependency", [], storing=RELEASE, reading=lambda: gives_address_of(["data"])
        ),
        case("update as a fence", [ARM], writing=updating, loading=ACQUIRE),
    ],
)
def test_message_passing(parts, expected):
    """The reader loads the data only if it has seen the flag, but that branch alone orders nothing."""

    def writer():
        store("data", 1), parts.get("writing", nothing)(), store("flag", 1, parts.get("storing"))

    def reader():
        flag = load("flag", parts.get("loading"))
        parts.get("reading", nothing)()
        return flag and ("data", load("data"))

    assert allowing([writer, reader], [None, ("data", 0)]) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        case("plain", [TSO, ARM]),
        case("full fences", [], between=fenced(SEQUENTIAL)),
        case("lesser fences", [TSO, ARM], between=lambda _: (fence(RELEASE), fence(ACQUIRE))),
        case("release and acquire", [TSO, ARM], storing=RELEASE, loading=ACQUIRE),
        case("sequential", [], storing=SEQUENTIAL, loading=SEQUENTIAL),
        case("sequential stores", [ARM], storing=SEQUENTIAL),
        case("update as a fence", [ARM], between=updating),
    ],
)
def test_store_buffering(parts, expected):
    def thread(own, other):
        def run():
            store(own, 1, parts.get("storing")), parts.get("between", nothing)(own)
            return load(other, parts.get("loading"))

        return run

    assert allowing([thread("x", "y"), thread("y", "x")], [0, 0]) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        case("plain", [ARM]),
        case("load-load fences", [], between=fenced(ACQUIRE)),
        case("store-store fences", [], between=fenced(RELEASE)),
        case("acquire", [], loading=ACQUIRE),
        case("release", [], storing=RELEASE),
        case("data dependency", [], value=lambda found: found or 2),
        case("control dependency", [], value=lambda found: 1 if found else None),
    ],
)
def test_load_buffering(parts, expected):
    """The second thread is always in order, so the first is the one that is tested."""

    def first():
        found = load("x", parts.get("loading"))
        parts.get("between", nothing)()
        if value := parts.get("value", lambda _: 1)(found):
            store("y", value, parts.get("storing"))
        return found

    def second():
        found = load("y", ACQUIRE)
        store("x", 1)
        return found

    assert allowing([first, second], [1, 1]) == expected


def test_two_loads_of_one_place_never_go_back_in_time():
    assert allowing([lambda: store("x", 1), lambda: (load("x"), load("x"))], [None, (1, 0)]) == []


def test_a_thread_sees_its_own_store_before_the_others_do():
    def thread(own, other):
        return lambda: (store(own, 1), load(own, ACQUIRE), load(other))[1:]

    def rival():
        store("x", 1, SEQUENTIAL)  # So that both places have two writers.
        store("y", 1, SEQUENTIAL)

    assert allowing([thread("x", "y"), thread("y", "x"), rival], [(1, 0), (1, 0), None]) == [TSO, ARM]


@pytest.mark.parametrize(("order", "expected"), [(RELAXED, [ARM]), (ACQUIRE, [])])
def test_two_readers_agree_on_the_order_of_two_stores_unless_their_loads_overtake(order, expected):
    def reader(first, second):
        return lambda: (load(first, order), load(second))

    threads = [lambda: store("x", 1), lambda: store("y", 1), reader("x", "y"), reader("y", "x")]
    assert allowing(threads, [None, None, (1, 0), (1, 0)]) == expected


def test_a_relaxed_update_is_still_atomic():
    def add():
        return update("x", lambda found: found + 1, RELAXED)

    assert allowing([add, add], [0, 0]) == []
    assert allowing([add, add], [1, 0]) == [IN_ORDER, TSO, ARM]
