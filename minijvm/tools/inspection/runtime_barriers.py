"""The barriers in the runtime's own code, which are those that the baseline calls."""

from collections.abc import Callable
from functools import cached_property

from minijvm.gc.interface.plan import Plan
from minijvm.jit.image.elf import ObjectFile
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.translator import symbol_of
from minijvm.runtime.image import Image
from minijvm.tools.reports.debug_info import DebugInfo


class RuntimeBarriers:
    def __init__(self, image: Image, plan: Plan, object_code: Callable[[], bytes]) -> None:
        self.image, self._object_code = image, object_code
        self._of_plan = {symbol_of(each) for each in plan.functions if "entry" not in marks_of(each)}

    def holds(self, symbol: str, caller: int) -> bool:
        """Say whether the call at an address leads to a barrier here, or to a helper that is no `@entry`."""
        is_from_here = self.image.base <= caller < self.image.base + len(self.image.memory)
        return symbol in self._of_plan or (is_from_here and symbol in self._helpers)

    @cached_property
    def _helpers(self) -> set[str]:
        return {each.name for each in ObjectFile(self._object_code()).symbols if each.is_local}

    @cached_property
    def debug_info(self) -> DebugInfo:
        return DebugInfo(self._object_code(), self.image.sections[-1])
