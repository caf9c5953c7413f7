"""The one table of `-XX` flags. The host fills `flags` before the collector starts, and then they stay."""

from typing import Annotated, NamedTuple

from minijvm.gc.objects import MAX_AGE
from minijvm.lowlevel import Struct, static
from minijvm.platform.addresses import HEAP_LIMIT, HEAP_START

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
LARGEST_HEAP = HEAP_LIMIT - HEAP_START
MOST_THREADS = 64


class Flag(NamedTuple):
    default: float | None  # None where `sizing` works it out from the machine and the other flags.
    low: float
    high: float
    help: str
    is_size: bool = False
    is_switch: bool = False
    is_power_of_two: bool = False
    is_float: bool = False
    is_text: bool = False
    words: tuple[str, ...] = ()  # If it is a choice, its value is the index of one of these.


def switch(default: bool, help: str) -> Flag:
    return Flag(default, 0, 1, help, is_switch=True)


def choice(words: tuple[str, ...], help: str) -> Flag:
    return Flag(0, 0, len(words) - 1, help, words=words)


def percent(default: int, help: str) -> Flag:
    return Flag(default, 0, 100, help)


def size(default: int | None, low: int, help: str, high: int = LARGEST_HEAP) -> Flag:
    return Flag(default, low, high, help, is_size=True)


def power_of_two(default: int | None, low: int, high: int, help: str) -> Flag:
    return Flag(default, low, high, help, is_size=True, is_power_of_two=True)


class Flags(Struct):
    InitialHeapSize: Annotated[int, size(None, 2 * KB, "The heap's size at the start (-Xms)")]
    MaxHeapSize: Annotated[int, size(None, 2 * KB, "The size that the heap may grow to (-Xmx)")]
    MaxRAM: Annotated[int, size(None, 2 * MB, "The memory that the default heap is a part of", 1 << 50)]
    MaxRAMPercentage: Annotated[float, percent(25, "That part, without -Xmx")]
    InitialRAMPercentage: Annotated[float, Flag(1.5625, 0, 100, "The heap's first part, without -Xms")]
    AlwaysPreTouch: Annotated[bool, switch(False, "Take the page faults of the first heap at the start")]
    NewSize: Annotated[int, size(None, KB, "The young generation's size at the start")]
    MaxNewSize: Annotated[int, size(None, KB, "The size that the young generation may grow to")]
    NewRatio: Annotated[int, Flag(2, 1, 1024, "How many times larger the old generation is than the young")]
    SurvivorRatio: Annotated[int, Flag(8, 1, 1024, "How many times larger eden is than a survivor space")]
    TargetSurvivorRatio: Annotated[int, percent(50, "How full a survivor space should be, in percent")]
    MaxTenuringThreshold: Annotated[
        int, Flag(MAX_AGE, 0, MAX_AGE + 1, "The greatest age before promotion; 16 is never")
    ]
    PretenureSizeThreshold: Annotated[int, size(0, 0, "Serial allocates objects this large as old; 0 is off")]
    UseTLAB: Annotated[bool, switch(True, "Allocate from thread-local buffers")]
    TLABSize: Annotated[int, size(None, 64, "The size of a thread-local allocation buffer", GB)]

    UseCompressedOops: Annotated[bool, switch(True, "Keep references in 32 bits instead of 64")]
    GCCardSizeInBytes: Annotated[int, power_of_two(512, 128, KB, "The bytes of heap that a card covers")]
    UseCondCardMark: Annotated[bool, switch(False, "Serial and Parallel test a card before marking it")]
    ReduceInitialCardMarks: Annotated[bool, switch(True, "Omit barriers for a freshly allocated holder")]

    DisableExplicitGC: Annotated[bool, switch(False, "System.gc() does nothing")]
    ExplicitGCInvokesConcurrent: Annotated[bool, switch(False, "Under G1, System.gc() runs a marking cycle")]
    SoftRefLRUPolicyMSPerMB: Annotated[
        int, Flag(1000, 0, 1 << 43, "How long an unused soft reference is kept, for each free MB")
    ]
    ExitOnOutOfMemoryError: Annotated[
        bool, Flag(None, 0, 1, "End the run with status 3 instead; on under Epsilon")
    ]
    UseStringDeduplication: Annotated[bool, switch(False, "Equal strings come to share one array")]
    StringDeduplicationAgeThreshold: Annotated[int, Flag(3, 1, MAX_AGE, "The age at which a survivor does")]
    ActiveProcessorCount: Annotated[int, Flag(None, 1, 1 << 16, "The processors that the VM counts on")]
    ParallelGCThreads: Annotated[int, Flag(None, 1, MOST_THREADS, "The most workers in a pause")]
    ConcurrentPreTouch: Annotated[bool, Flag(None, 0, 1, "Take page faults early, on a spare processor")]
    ConcGCThreads: Annotated[int, Flag(1, 1, MOST_THREADS, "G1's marking threads; one is used")]

    G1HeapRegionSize: Annotated[int, power_of_two(None, KB, 512 * MB, "The size of a region, a power of two")]
    G1NewSizePercent: Annotated[int, percent(0, "The least share of young; 0 leaves it to NewSize")]
    G1MaxNewSizePercent: Annotated[int, percent(60, "The greatest share of young")]
    G1ReservePercent: Annotated[int, Flag(10, 0, 50, "The share of the heap that is kept free for survivors")]
    MaxGCPauseMillis: Annotated[int, Flag(200, 1, 1 << 32, "The pause time that G1 aims to stay under")]
    InitiatingHeapOccupancyPercent: Annotated[int, percent(45, "Marking starts when old fills this much")]
    G1UseAdaptiveIHOP: Annotated[bool, switch(True, "Learn from earlier cycles when to start marking")]
    G1MixedGCLiveThresholdPercent: Annotated[int, percent(85, "Mixed pauses skip regions this live")]
    G1MixedGCCountTarget: Annotated[int, Flag(8, 1, 1 << 32, "The most mixed pauses after a marking cycle")]
    G1HeapWastePercent: Annotated[int, percent(5, "The share of the heap that may be left as garbage")]
    G1OldCSetRegionThresholdPercent: Annotated[int, percent(10, "The most old regions in a mixed pause")]
    G1UseConcRefinement: Annotated[bool, switch(True, "Refine dirty cards while the program runs")]
    G1ConcRefinementThreads: Annotated[
        int, Flag(1, 0, MOST_THREADS, "Refinement threads; one at most is used")
    ]
    G1RSetUpdatingPauseTimePercent: Annotated[int, percent(10, "The share of a pause left to dirty cards")]
    G1UpdateBufferSize: Annotated[int, Flag(256, 1, MB, "The entries in a thread's dirty card queue")]
    G1SATBBufferSize: Annotated[int, Flag(1024, 1, MB, "The entries in a thread's SATB queue")]

    VerifyBeforeGC: Annotated[bool, switch(False, "Check the heap before every pause")]
    VerifyAfterGC: Annotated[bool, switch(False, "Check the heap after every pause")]
    StressInterval: Annotated[int, Flag(0, 0, 1 << 62, "Also collect at every Nth allocation; 0 is off")]
    MaxCollections: Annotated[int, Flag(0, 0, 1 << 62, "End the run after this many pauses; 0 is off")]
    Deterministic: Annotated[bool, switch(False, "Use no collector threads, and count work instead of time")]


flags = static(Flags)


def flags_in(struct: type[Struct]) -> dict[str, Flag]:
    """Read the flags that a struct's annotations describe, with those that it inherits."""
    return {
        name: hint.__metadata__[0]._replace(
            is_switch=hint.__origin__ is bool, is_float=hint.__origin__ is float
        )
        for each in reversed(struct.__mro__[: struct.__mro__.index(Struct)])
        for name, hint in each.__annotations__.items()
    }


FLAGS = flags_in(Flags)
