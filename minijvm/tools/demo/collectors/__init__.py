"""The collectors that demos play under. Each has a module here that reads its data from the heap."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from minijvm.gc.objects import ObjectRef
    from minijvm.tools.demo.model import Area, Scene
    from minijvm.tools.demo.reading import Reader

WITH_CARDS = ("serial", "g1")  # A demo plays under these, unless it names another.
NAMES = (*WITH_CARDS, "shenandoah", "zgc-single", "zgc")

# Eight cards for the old generation and eight for the young.
SIXTEEN_CARDS = ("-Xms8k", "-Xmx8k", "-Xmn4k", "-XX:SurvivorRatio=2", "-XX:TargetSurvivorRatio=100")


class DemoCollector(Protocol):
    """What each module here has."""

    VM_OPTIONS: tuple[str, ...]  # Those that it needs for a tiny heap.
    HAS_CARD_QUEUES: bool

    def laid_out(self) -> Iterator[tuple[Area, Iterable[ObjectRef]]]:
        """Give each part of the heap from the lowest up, with its objects."""

    def with_records(self, scene: Scene, reader: Reader) -> Scene:
        """Add what the collector keeps beside the heap, such as queues and remembered sets."""


def named(name: str) -> DemoCollector:
    """Give the module for one of `NAMES`."""
    return cast(DemoCollector, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))


def gate_of(name: str) -> ModuleType:
    """Give the module that arranges a race under this collector."""
    return importlib.import_module(f"{__name__}.{name}_gate")
