"""A HotSpot flag that would change an experiment's result works, or is refused."""

import re

import pytest
from programs_support import output_of

from minijvm.gc.flags import MB
from minijvm.tools.errors import UsageError
from minijvm.tools.options.resolving import Options, resolve


def flags(*words, gc=None):
    return resolve(Options(gc=gc, vm_options=words)).flags


@pytest.mark.parametrize(
    ("gc", "word"),
    [
        ("serial", "-XX:MaxHeapFreeRatio=30"),
        ("serial", "-XX:ObjectAlignmentInBytes=16"),
        ("serial", "-XX:MinTLABSize"),
        ("semispace", "-XX:-CompactStrings"),
        ("g1", "-XX:-UseCountedLoopSafepoints"),
        ("g1", "-XX:G1PeriodicGCInterval=100"),
        ("g1", "-XX:GCTimeRatio=9"),
        ("parallel", "-XX:YoungGenerationSizeIncrement=50"),
        ("parallel", "-XX:MaxGCMinorPauseMillis=5"),
        ("g1", "-XX:MinHeapSize=8m"),
        ("epsilon", "-XX:EpsilonMaxTLABSize=1m"),
        ("shenandoah", "-XX:ShenandoahInitFreeThreshold=50"),
        ("zgc", "-XX:ZYoungGCThreads=4"),
    ],
)
def test_what_would_change_a_result_is_refused_by_name(gc, word, capsys):
    with pytest.raises(UsageError, match=f"{re.escape(word)}: not supported: .*IgnoreUnrecognizedVMOptions"):
        flags(word, gc=gc)
    assert flags(word, "-XX:+IgnoreUnrecognizedVMOptions", gc=gc) == flags(gc=gc)
    assert f"ignoring {word}: not supported" in capsys.readouterr().err


def test_what_we_do_anyway_is_taken_in_silence(capsys):
    flags("-XX:+UseCompactObjectHeaders", "-XX:ObjectAlignmentInBytes=8", "-XX:-ResizeTLAB")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("word", ["-XX:G1PeriodicGCInterval=100", "-XX:GCTimeRatio=9", "-XX:+UseLargePages"])
def test_what_changes_nothing_under_this_collector_draws_a_warning(word, capsys):
    flags(word, gc="serial")
    assert "ignoring it" in capsys.readouterr().err


def test_synonyms():
    assert [flags(f"-XX:+{name}Tenure")["MaxTenuringThreshold"] for name in ("Always", "Never")] == [0, 16]
    found = resolve(Options(vm_options=["-XX:ThreadStackSize=256", "-XX:-EliminateAllocations"]))
    assert (found.vm.stack_bytes, found.settings.escape_analysis) == (256 << 10, False)


def test_the_heap_as_a_part_of_the_memory():
    found = flags("-XX:MaxRAM=1g", "-XX:MaxRAMPercentage=37.5", "-XX:InitialRAMPercentage=12.5")
    assert (found["InitialHeapSize"], found["MaxHeapSize"]) == (128 * MB, 384 * MB)


def test_g1s_shares_of_young():
    found = flags("-Xms100m", "-Xmx200m", "-XX:G1NewSizePercent=20", "-XX:G1MaxNewSizePercent=30")
    assert (found["NewSize"], found["MaxNewSize"]) == (20 * MB, 60 * MB)
    with pytest.raises(UsageError, match="G1NewSizePercent is larger"):
        flags("-XX:G1NewSizePercent=70")


def test_active_processor_count():
    assert flags("-XX:ActiveProcessorCount=5")["ParallelGCThreads"] == 5
    source = "void main() { IO.println(Runtime.getRuntime().availableProcessors()); }"
    assert output_of(source, vm_options=["-XX:ActiveProcessorCount=5"]) == "5\n"
