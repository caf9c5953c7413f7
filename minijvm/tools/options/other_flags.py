"""Decides what becomes of a HotSpot flag that minijvm lacks.

Most only tune HotSpot's compilers or its own insides, and draw a warning. One that would change what an
experiment shows is refused, unless it asks for what minijvm does anyway.
"""

import re
from collections.abc import Mapping

from minijvm.gc.flags import Flag
from minijvm.gc.interface.collectors import COLLECTORS, attributes_for
from minijvm.gc.interface.sizing import flags_for
from minijvm.tools.errors import did_you_mean
from minijvm.tools.messages import warn
from minijvm.tools.options import hotspot

_OTHER_COLLECTORS = ("UseConcMarkSweepGC", "UseParNewGC")
_NOW_LOGGED = {  # JDK 8's flags, which the books still use.
    "PrintTenuringDistribution": "-Xlog:gc+age=trace",
    "PrintGCApplicationStoppedTime": "-Xlog:safepoint",
    "PrintSafepointStatistics": "-Xlog:safepoint",
    "PrintStringDeduplicationStatistics": "-Xlog:stringdedup=debug",
    "PrintAdaptiveSizePolicy": "-Xlog:gc+ergo*=debug",
    "PrintHeapAtGC": "-Xlog:gc+heap",
    "PrintTLAB": "-Xlog:gc+tlab=debug",
    "PrintReferenceGC": "-Xlog:gc+ref=debug",
}

# What minijvm does, and the flags that could change it. A sign or a value is the setting that agrees with it.
_FIXED = {
    "the heap grows by each collector's own rule; set -Xms and -Xmx": (
        "MinHeapFreeRatio MaxHeapFreeRatio=100 OldSize -AggressiveHeap ErgoHeapSizeLimit=0"
        " MinHeapSize MinHeapDeltaBytes ShrinkHeapInSteps"
    ),
    "use MaxRAMPercentage or InitialRAMPercentage": "MaxRAMFraction MinRAMFraction InitialRAMFraction",
    "a container's limits always count; see MaxRAM and ActiveProcessorCount": "+UseContainerSupport",
    "an object always has a header of 8 bytes, and starts at a multiple of 8": (
        "+UseCompactObjectHeaders +UseCompressedClassPointers ObjectAlignmentInBytes=8"
    ),
    "a string of Latin-1 always takes a byte for each character": "+CompactStrings",
    "the boxes from -128 to 127 are always cached": "AutoBoxCacheMax=128",
    "identity hashes are always well spread": "hashCode=5",
    "all allocation buffers have one size, which TLABSize sets": (
        "-ResizeTLAB MinTLABSize TLABWasteTargetPercent TLABRefillWasteFraction TLABWasteIncrement"
        " TLABAllocationWeight -EpsilonElasticTLAB EpsilonMaxTLABSize"
    ),
    "a full collection stands alone, and leaves no garbage": (
        "MarkSweepDeadRatio=0 MarkSweepAlwaysCompactCount=1 -ScavengeBeforeFullGC"
    ),
    "use ExitOnOutOfMemoryError": "-CrashOnOutOfMemoryError OnOutOfMemoryError",
    "no heap dump is written at a collection": "-HeapDumpBeforeFullGC -HeapDumpAfterFullGC",
    "every long loop polls for safepoints": "+UseCountedLoopSafepoints LoopStripMiningIter",
    "the world stops only when it must; -Xlog:safepoint shows how long that takes": (
        "-SafepointALot GuaranteedSafepointInterval=0 -SafepointTimeout"
    ),
    "an exception always has a trace of up to 1,024 frames, and a helpful message": (
        "+StackTraceInThrowable MaxJavaStackTraceDepth=1024 +ShowCodeDetailsInExceptionMessages"
    ),
}

_WAY_OUT = ". -XX:+IgnoreUnrecognizedVMOptions runs the program without it"


def judge(word: str, name: str, known: Mapping[str, Flag], collector: str, is_lenient: bool) -> None:
    """Accept the flag, warn of it, or raise ValueError. A lenient run only warns of what would be refused."""
    try:
        _judge(word.removeprefix("-XX:"), name, known, collector)
    except ValueError as problem:
        if not is_lenient:
            raise
        warn(f"ignoring {word}: {str(problem).partition(_WAY_OUT)[0]}")


def _judge(setting: str, name: str, known: Mapping[str, Flag], collector: str) -> None:
    for rule, settings in _FIXED.items():
        for agreeing in settings.split():
            if agreeing.lstrip("+-").partition("=")[0] == name:
                if setting == agreeing != name:
                    return
                raise ValueError(f"not supported: {rule}{_WAY_OUT}")
    if name not in hotspot.flags() and name not in _NOW_LOGGED:
        advice = did_you_mean(name, [*known, *hotspot.flags()], "; -XX:+PrintFlagsFinal lists them")
        raise ValueError(f"there is no such flag{did_you_mean(name, known, cutoff=0.8) or advice}")
    if name in _OTHER_COLLECTORS and setting.startswith("+"):
        raise ValueError("that is a HotSpot collector that minijvm does not have; choose one with --gc")
    if re.fullmatch(attributes_for(collector).missing_flags, name):
        raise ValueError(f"not supported: {collector} has no such setting here{_WAY_OUT}")
    instead = f". Use {_NOW_LOGGED[name]}" if name in _NOW_LOGGED else ""
    owners = [each for each, entry in COLLECTORS.items() if entry.attributes and name in flags_for(each)]
    what = f"a flag of {' and '.join(owners)}" if owners else "a HotSpot flag"
    warn(f"{name} is {what} that has no meaning here; ignoring it{instead}")
