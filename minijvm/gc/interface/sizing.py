"""Ergonomics: from the flags that the user gave to a value for every flag. This runs on the host."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from minijvm.gc.build import Build
from minijvm.gc.flags import FLAGS, KB, LARGEST_HEAP, MB, Flag, flags, flags_in
from minijvm.gc.interface.collectors import CHOSEN, attributes_for
from minijvm.gc.objects import OBJECT_ALIGNMENT
from minijvm.platform import container

CACHE_SIZED_YOUNG = 5 * MB  # Eden then stays in the processor's cache from one collection to the next.
CACHE_SIZED_TLAB = 32 * KB  # A buffer is zeroed just before it is used, and is still in the nearest cache.


class FlagError(Exception):
    """Flags that are out of range, or that contradict each other."""


def flags_for(collector: str) -> dict[str, Flag]:
    """Give the flags that all collectors have, and this one's own."""
    own = attributes_for(collector).own_flags
    return FLAGS if own is None else FLAGS | flags_in(type(own))


def resolve(
    collector: str, given: Mapping[str, int], verify: bool, count_barriers: bool
) -> tuple[Build, dict[str, int]]:
    attributes, known = attributes_for(collector), flags_for(collector)
    _check(known, given)
    values: dict[str, Any] = {name: flag.default or 0 for name, flag in known.items()} | dict(given)
    if verify:
        values["VerifyBeforeGC"] = values["VerifyAfterGC"] = True
    verifier_cost = 3 if _is_verifying(values) else 1  # It notes 8 bytes for each slot that is written.
    _size_heap(values, given, attributes.address_space_ratio * verifier_cost)
    constants = {"conditional_card_mark": bool(values["UseCondCardMark"])}
    own_constants = (attributes.choose_sizes or size_plain_heap)(values, given)
    values["TLABSize"] &= -OBJECT_ALIGNMENT
    _choose_threads(values, given, attributes.has_workers)
    values["ExitOnOutOfMemoryError"] = given.get("ExitOnOutOfMemoryError", not attributes.frees_objects)
    if values["UseStringDeduplication"] and not attributes.can_deduplicate:
        raise FlagError(f"UseStringDeduplication: the collector {attributes.name} cannot deduplicate strings")
    if attributes.slots:
        values["UseCompressedOops"] = attributes.slots.bytes == 4
    build = Build(
        collector=collector,
        compressed_references=bool(values["UseCompressedOops"]),
        card_shift=values["GCCardSizeInBytes"].bit_length() - 1,
        deduplicates_strings=bool(values["UseStringDeduplication"]),
        verify=_is_verifying(values),
        count_barriers=count_barriers,
        **{**constants, **own_constants},
    )
    return build, values


def _is_verifying(values: Mapping[str, int]) -> bool:
    return bool(values["VerifyBeforeGC"] or values["VerifyAfterGC"])


def set_flags(values: Mapping[str, int]) -> None:
    """Write what `resolve` gave into the memory of the runtime that is loaded."""
    for name, value in values.items():
        setattr(flags if name in FLAGS else CHOSEN.attributes.own_flags, name, value)


def _check(known: Mapping[str, Flag], given: Mapping[str, int]) -> None:
    for name, value in given.items():
        if name not in known:
            raise FlagError(f"there is no flag {name}")
        flag = known[name]
        show: Callable[[Any], str] = size_in_words if flag.is_size else str
        if not flag.low <= value <= flag.high:
            raise FlagError(
                f"{name} is {show(value)}, but must be from {show(flag.low)} to {show(flag.high)}"
            )
        if flag.is_power_of_two and value.bit_count() != 1:
            raise FlagError(f"{name} is {show(value)}, but must be a power of two")
    for first, most in (("InitialHeapSize", "MaxHeapSize"), ("NewSize", "MaxNewSize")):
        if given.get(first, 0) > given.get(most, LARGEST_HEAP):
            sizes = size_in_words(given[first]), size_in_words(given[most])
            raise FlagError(f"{first} ({sizes[0]}) is larger than {most} ({sizes[1]})")


def size_in_words(bytes: int) -> str:
    """Write a size as the command line does: `64m`."""
    for suffix, shift in (("g", 30), ("m", 20), ("k", 10)):
        if bytes and bytes % (1 << shift) == 0:
            return f"{bytes >> shift}{suffix}"
    return str(bytes)


def machine_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def physical_memory() -> int:
    """Give the bytes of the machine's memory, or the container's limit where that is less."""
    return container.memory_limit(otherwise=machine_memory())


def _choose_threads(values: dict[str, int], given: Mapping[str, int], has_workers: bool) -> None:
    processors = values["ActiveProcessorCount"] = (
        given.get("ActiveProcessorCount") or container.processor_count()
    )
    values["ParallelGCThreads"] = given.get("ParallelGCThreads", min(processors, 8))
    values["ConcurrentPreTouch"] = given.get("ConcurrentPreTouch", processors > 1)
    if not has_workers or values["Deterministic"]:
        values["ParallelGCThreads"] = 1
    if values["Deterministic"]:
        values["ConcurrentPreTouch"] = False


def _default_heap(share: int, addresses_per_byte: int) -> int:
    """Give this share of the memory, but leave half of what may be mapped to stacks and side tables."""
    mappable = container.mappable_bytes()
    if mappable is None:
        return max(share, 2 * MB)
    return max(min(share, mappable // 2 // addresses_per_byte), 2 * MB)


def _size_heap(values: dict[str, int], given: Mapping[str, int], addresses_per_byte: int) -> None:
    """Let the heap grow from a sixty-fourth of the memory up to a quarter, as HotSpot does."""
    memory = values["MaxRAM"] = given.get("MaxRAM") or physical_memory()
    young = max(values["NewSize"], values["MaxNewSize"])
    if "MaxHeapSize" not in given:
        usual = _default_heap(int(memory * values["MaxRAMPercentage"] / 100), addresses_per_byte) & -2 * MB
        wanted = max(usual, values["InitialHeapSize"], 2 * young)
        values["MaxHeapSize"] = min(wanted, LARGEST_HEAP)
    if "InitialHeapSize" not in given:
        wanted = max(
            int(memory * values["InitialRAMPercentage"] / 100) & -2 * MB, 8 * MB, 2 * values["NewSize"]
        )
        values["InitialHeapSize"] = min(wanted, values["MaxHeapSize"])


def size_plain_heap(values: dict[str, int], given: Mapping[str, int]) -> dict[str, int]:
    """Size the heap of a collector that has no rules of its own. It may use `NewSize` for a nursery."""
    round_heap_up(values, 2 * KB)
    usual = min(values["InitialHeapSize"] // 8, CACHE_SIZED_YOUNG)
    nursery = min(values["NewSize"] or values["MaxNewSize"] or usual, values["MaxHeapSize"] // 2)
    values["NewSize"] = values["MaxNewSize"] = max(nursery & -KB, KB)
    _size_tlab(values, given)
    values["TLABSize"] = min(values["TLABSize"], values["MaxHeapSize"] // 32)  # Room for one is kept free.
    return {}


def round_heap_up(values: dict[str, int], unit: int) -> None:
    for name in ("InitialHeapSize", "MaxHeapSize"):
        values[name] += -values[name] % unit


def size_young(values: dict[str, int], given: Mapping[str, int], unit: int, least: int, most: int) -> None:
    """Size the young generation in whole units. Unless its size is given, it starts small and grows later."""
    heap, share = values["MaxHeapSize"], values["NewRatio"] + 1
    most = given.get("MaxNewSize", max(most, values["NewSize"]))
    first = values["InitialHeapSize"] // share
    first = given.get("NewSize", min(first if "NewRatio" in given else min(first, CACHE_SIZED_YOUNG), most))
    first, most = (max(young - young % unit, least) for young in (first, most))
    if most >= heap:
        raise FlagError(
            f"a young generation of {size_in_words(most)} leaves no room for the old one in a heap of"
            f" {size_in_words(heap)}; lower -Xmn or raise -Xmx"
        )
    values["NewSize"], values["MaxNewSize"] = first, most
    values["InitialHeapSize"] = max(values["InitialHeapSize"], first + unit)
    _size_tlab(values, given)


def _size_tlab(values: dict[str, int], given: Mapping[str, int]) -> None:
    values["TLABSize"] = given.get("TLABSize", min(max(values["NewSize"] // 32, 64), CACHE_SIZED_TLAB))
