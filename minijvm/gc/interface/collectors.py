"""The table of collectors, and the one that has been chosen. No other shared code names a collector."""

import functools
import importlib
from typing import TYPE_CHECKING, Any, NamedTuple

from minijvm.gc.build import BUILD
from minijvm.gc.interface.attributes import Attributes

if TYPE_CHECKING:  # A run whose code is cached needs only the attributes.
    from minijvm.gc.interface.collector import Collector
    from minijvm.gc.interface.plan import Plan


class Entry(NamedTuple):
    module: str  # It has a `PLAN`.
    attributes: str = ""  # Where they stand apart from the plan, so that they are quick to import.
    switch: str = ""  # HotSpot's flag for it.
    mode: str = ""  # A further option of HotSpot's, which tells it from others with the same switch.


COLLECTORS = {
    "serial": Entry("serial.collector", "serial.attributes:SERIAL", "UseSerialGC"),
    "parallel": Entry("serial.parallel", "serial.parallel_attributes:PARALLEL", "UseParallelGC"),
    "g1": Entry("g1.queued", "g1.attributes:G1", "UseG1GC"),
    "g1-jep522": Entry("g1.jep522", "g1.attributes:G1_JEP522", "UseG1GC"),
    "shenandoah": Entry("shenandoah.collector", "shenandoah.attributes:SHENANDOAH", "UseShenandoahGC"),
    "shenandoah-generational": Entry(
        "shenandoah.generational",
        "shenandoah.attributes:GENERATIONAL",
        "UseShenandoahGC",
        "-XX:ShenandoahGCMode=generational",
    ),
    "zgc": Entry("zgc.generational", "zgc.attributes:GENERATIONAL", "UseZGC"),
    "zgc-single": Entry("zgc.single", "zgc.attributes:SINGLE", "UseZGC", "-XX:-ZGenerational"),
    "v8": Entry("v8.collector", "v8.attributes:V8"),
    "epsilon": Entry("textbook.epsilon", switch="UseEpsilonGC"),
    "semispace": Entry("textbook.semispace"),
    "mark-sweep": Entry("textbook.mark_sweep"),
    "immix": Entry("textbook.immix"),
    "ref-count": Entry("textbook.ref_count"),
    "baker": Entry("textbook.baker"),
    "go": Entry("go.collector"),
}
DEFAULT_COLLECTOR = "g1"

plans_from_files: dict[str, "Plan"] = {}
"""Those of `--gc FILE.py`, by path, as they were last read."""


def plan_for(collector: str) -> "Plan":
    plan: Plan = plans_from_files.get(collector) or _find(f"{COLLECTORS[collector].module}:PLAN")
    return plan


def attributes_for(collector: str) -> Attributes:
    place = COLLECTORS[collector].attributes if collector in COLLECTORS else ""
    attributes: Attributes = _find(place) if place else plan_for(collector).attributes
    return attributes


@functools.cache
def _find(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(importlib.import_module(f"minijvm.gc.{module}"), name)


class _Chosen:
    """The collector that `BUILD` names. The translator reads these properties as constants."""

    @property
    def plan(self) -> "Plan":
        return plan_for(BUILD.collector or DEFAULT_COLLECTOR)

    @property
    def attributes(self) -> Attributes:
        return attributes_for(BUILD.collector or DEFAULT_COLLECTOR)

    @property
    def collector(self) -> "Collector":
        return self.plan.collector


CHOSEN = _Chosen()
