"""Loads an answer that is a whole collector, as `--gc FILE.py` takes it. The reference is the lab's `gc`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

from minijvm.gc.flags import KB
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.plan import Plan
from minijvm.jit.settings import FaultyCode, Replacements
from minijvm.jit.user_files import line_of, plan_in
from minijvm.labs import meter
from minijvm.labs.answers import Answer, blaming, time_limit
from minijvm.labs.model import Lab
from minijvm.labs.screening import screen
from minijvm.lowlevel.memory import static_sizes
from minijvm.lowlevel.user_python import OWN_COLLECTOR
from minijvm.tools.building import cache
from minijvm.tools.errors import Rejected

MOST_STATIC_BYTES = 64 * KB  # The meter does not see these.
_RUN_THE_VERIFIER = ("verify", "begin_pause", "end_pause")


def load_collector(lab: Lab, path: Path | None, is_graded: bool) -> Answer:
    """Give what meters a collector. An answer that is graded must also keep the lab's rules."""
    if path and is_graded:
        with blaming(str(path), Rejected):
            screen(path, lab.folder / "answer.py")
        try:
            with time_limit(), blaming(str(path), FaultyCode):
                plan = plan_in(str(path))
        except FaultyCode as error:
            raise Rejected(str(error)) from None
        for start, problem in _broken_rules(plan):
            raise Rejected(f"{path}:{line_of(str(path), start)}: error: {problem}")
    version = cache.key("meter", cache.version_of("labs"))
    return Answer(Replacements(meter.REPLACEMENTS, version, meter.add_metering), True, True, meter.meter)


def _broken_rules(plan: Plan) -> Iterator[tuple[str, str]]:
    """Give each way in which the plan avoids the task, the verifier or the limits, after its line's start."""
    cls = type(plan.collector)
    for base in cls.__mro__:
        if issubclass(base, Collector) and base is not Collector and not _is_own(base):
            yield "PLAN", f"`{base.__name__}` is the VM's own collector; write a subclass of Collector"
    for name in _RUN_THE_VERIFIER:
        if inspect.getattr_static(cls, name) is not inspect.getattr_static(Collector, name):
            yield f"    def {name}(", f"an answer may not replace `{name}`, because that runs the verifier"
    if plan.attributes.choose_sizes or plan.attributes.address_space_ratio != 1:
        yield "PLAN", "the lab sets the heap's size; leave out `choose_sizes` and `address_space_ratio`"
    size = sum(static_sizes(vars(sys.modules[cls.__module__]).get("__statics__", ())).values())
    if size > MOST_STATIC_BYTES:
        advice = "get a large table from `reserve`"
        yield "PLAN", f"the statics have {size:,} bytes, and may have {MOST_STATIC_BYTES:,}; {advice}"


def _is_own(cls: type) -> bool:
    return cls.__module__.startswith(f"{OWN_COLLECTOR}.")
