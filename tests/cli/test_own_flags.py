"""A collector's own flags, and the switches and modes that choose a collector. Nothing is compiled here."""

from typing import Annotated

import pytest

from minijvm.gc.flags import GB, MB, Flag, choice, switch
from minijvm.gc.interface import collectors, sizing
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collectors import COLLECTORS, Entry
from minijvm.jit.settings import DroppedBarrier
from minijvm.lowlevel import Struct, static
from minijvm.platform import container
from minijvm.tools.errors import UsageError
from minijvm.tools.options import vm_options
from minijvm.tools.options.resolving import Options, resolve


class SharedFlags(Struct):
    Interval: Annotated[float, Flag(2.0, 0, 100, "A fraction")]


class ToyFlags(SharedFlags):
    Threshold: Annotated[int, Flag(3, -1, 15, "A number that may be negative")]
    ToyMode: Annotated[int, choice(("plain", "split", "idle"), "A choice")]
    ZGenerational: Annotated[bool, switch(True, "A switch")]


toy_flags = static(ToyFlags)
TOY = Attributes(name="Toy", own_flags=toy_flags, address_space_ratio=4)


@pytest.fixture(autouse=True)
def toy_collectors(monkeypatch):
    """Add two families: the mode of one is a choice, and the mode of the other is a switch."""
    for name, hotspot_switch, mode in (
        ("plain", "UsePlainGC", ""),
        ("plain-split", "UsePlainGC", "-XX:ToyMode=split"),
        ("double", "UseDoubleGC", ""),
        ("single", "UseDoubleGC", "-XX:-ZGenerational"),
    ):
        monkeypatch.setitem(COLLECTORS, name, Entry("toy", "toy:TOY", hotspot_switch, mode))
        monkeypatch.setitem(vm_options.HOST_SWITCHES, hotspot_switch, switch(False, ""))
    find = collectors._find
    monkeypatch.setattr(collectors, "_find", lambda place: TOY if place == "toy:TOY" else find(place))


def resolved(gc, words):
    return resolve(Options(gc, words.split()))


@pytest.mark.parametrize(
    ("gc", "words", "expected"),
    [
        (None, "-XX:+UsePlainGC", "plain"),
        (None, "-XX:ToyMode=split -XX:+UsePlainGC", "plain-split"),
        (None, "-XX:+UsePlainGC -XX:ToyMode=split -XX:ToyMode=idle", "plain"),
        (None, "-XX:+UseDoubleGC -XX:-ZGenerational", "single"),
        (None, "-XX:-ZGenerational -XX:+UseDoubleGC -XX:+ZGenerational", "double"),
        (None, "-XX:+UsePlainGC -XX:+UseDoubleGC -XX:-UsePlainGC -XX:ToyMode=split", "double"),
        ("single", "-XX:+UseDoubleGC", "single"),
        ("plain", "-XX:ToyMode=split -XX:ToyMode=idle", "plain"),
    ],
)
def test_a_switch_and_a_mode_choose_the_collector(gc, words, expected):
    assert resolved(gc, words).settings.build.collector == expected


@pytest.mark.parametrize(
    ("gc", "words", "message"),
    [
        ("double", "-XX:-ZGenerational", "-XX:-ZGenerational and --gc double choose different collectors"),
        ("single", "-XX:+ZGenerational", "and --gc single choose different collectors"),
        ("plain-split", "-XX:ToyMode=plain", "=plain and --gc plain-split choose different collectors"),
        ("plain-split", "-XX:ToyMode=splat", "choose the word from plain, split, idle"),
        ("plain", "-XX:ToyMode=1", "choose the word from plain, split, idle"),
        ("single", "-XX:ZGenerational=false", "is a switch"),
        ("plain", "-XX:Interval=nan", "expected a number, such as 2 or 0.5"),
        ("plain", "-XX:Interval=100.5", "Interval is 100.5, but must be from 0 to 100"),
        ("plain", "-XX:Threshold=-2", "Threshold is -2, but must be from -1 to 15"),
        ("plain", "-XX:Threshold=1.5", "expected a whole number"),
    ],
)
def test_a_wrong_own_flag_is_refused(gc, words, message):
    with pytest.raises(UsageError, match=message):
        resolved(gc, words)


def test_fractions_negative_numbers_and_words_reach_the_struct_and_the_listing():
    configuration = resolved(None, "-XX:Interval=.5 -XX:Threshold=-1 -XX:ToyMode=idle -XX:+UsePlainGC")
    for name in ("Interval", "Threshold", "ToyMode"):
        setattr(toy_flags, name, configuration.flags[name])
    assert (toy_flags.Interval, toy_flags.Threshold, toy_flags.ToyMode) == (0.5, -1, 2)
    rows = [
        line.split()[:4] for line in vm_options.final_flags(configuration.flags, configuration.vm, "plain")
    ]
    for row in ("double Interval = 0.500000", "intx Threshold = -1", "ccstr ToyMode = idle"):
        assert row.split() in rows


def test_a_flag_of_another_collector_is_ignored_with_a_warning(capsys):
    assert resolved("serial", "-XX:-ZGenerational").settings.build.collector == "serial"
    assert "and single that has no meaning here; ignoring it" in capsys.readouterr().err


def test_the_default_heap_leaves_room_for_all_its_addresses(monkeypatch):
    monkeypatch.setattr(sizing, "physical_memory", lambda: 64 * GB)
    monkeypatch.setattr(container, "mappable_bytes", lambda: 2 * GB)
    assert [resolved(gc, "").flags["MaxHeapSize"] for gc in ("serial", "plain")] == [GB, 256 * MB]


def test_store_stands_for_each_write_barrier_of_the_collector():
    def dropped(gc, text):
        return resolve(Options(gc, drop_barrier=[text])).settings.dropped

    assert dropped("g1", "store") == (DroppedBarrier("pre"), DroppedBarrier("post"))
    assert dropped("serial", "store@7") == (DroppedBarrier("post", 7),)
    with pytest.raises(UsageError, match=r"semispace has no write barrier that can be dropped$"):
        dropped("semispace", "store")
    with pytest.raises(UsageError, match=r"serial has no load barrier; it has a post-write barrier \(post\)"):
        dropped("serial", "load")
