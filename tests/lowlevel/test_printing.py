"""`print` in machine code shows what CPython's shows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from native import build, loaded

from minijvm.lowlevel import Address, Array, Struct, entry, static, u8
from minijvm.lowlevel.printing import printer

LONG = "long " * 200


class Counter(Struct):
    count: int

    def next(self) -> int:
        self.count += 1
        return self.count


counter = static(Counter)


@entry
def show(n: int, address: Address, text: str) -> None:
    print(n, address, text, n > 0, None, (1, 2), "100%")
    print()
    print(hex(n & 0xFFFF), str(n), f"{n:>6}|{n=}|{n < 0}", sep=text, end="!\n", flush=True)
    kept = hex(n & 0xFF)
    print(kept, (n & 0xFF) + 0.5)
    print(LONG)


@entry
def show_pointers(address: Address) -> None:
    print(Counter.at(address), Array[u8](address))


@entry
def count_aloud(times: int) -> None:
    for _ in range(times):
        print(f"{counter.next()}")


@pytest.fixture(scope="module")
def image():
    with loaded(build(show, show_pointers, count_aloud)) as image:
        yield image


def test_machine_code_prints_as_cpython_does(image, capfd):
    @settings(derandomize=True, deadline=None, max_examples=30)
    @given(st.integers(-(1 << 63), (1 << 63) - 1), st.integers(0, 1 << 47), st.text("%sdé \\", max_size=9))
    def compare(n, bits, text):
        show(n, Address(bits), text)
        wanted = capfd.readouterr().out
        image.call(show, n, Address(bits), text)
        assert capfd.readouterr() == ("", wanted)

    compare()


def test_a_pointer_is_shown_and_not_followed(image, capfd):
    image.call(show_pointers, Address(8))
    assert capfd.readouterr().err.startswith("Counter at 0x8 Array[")


def test_past_the_limit_nothing_is_printed_but_the_arguments_still_run(image, capfd):
    printer.most_calls = 3
    image.call(count_aloud, 10)
    printer.most_calls = 0
    assert (capfd.readouterr().err, counter.count) == (
        "1\n2\n3\n... (printing has stopped here, after 3 calls)\n",
        10,
    )
