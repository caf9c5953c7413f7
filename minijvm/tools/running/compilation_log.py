"""`-XX:+PrintCompilation`: a line for each compilation, in HotSpot's columns.

They are the milliseconds since the start, a serial number, `%` for a loop, the level, and the method. Level
3 is our baseline, or 1 if nothing will follow it. Level 4 is the optimising tier.
"""

from __future__ import annotations

import functools
import time
from itertools import count

from minijvm.classfile.model import SYNCHRONIZED, Method
from minijvm.jit.emit.core.cursor import Root
from minijvm.runtime import host
from minijvm.runtime.program import Program, Tier
from minijvm.tools.building.builder import Builder
from minijvm.tools.reports.places import printable


class CompilationLog:
    def __init__(self, builder: Builder, program: Program, optimises: bool, began: float) -> None:
        """Print the lines of the program's own methods, which are compiled before it starts."""
        self._began, self._numbers = began, count(1)
        self._in_baseline: dict[tuple[str, str, str], int] = {}
        class_file = functools.cache(builder.class_file)
        for function in program.batches[0].contents().functions:
            owner, *key = function.method
            cls = class_file(owner) if owner in builder.classes else None
            for method in (
                each for each in (cls.methods if cls else ()) if [each.name, each.descriptor] == key
            ):
                number = self._in_baseline[function.method] = next(self._numbers)
                self._print(
                    number, 4 if function.tier == Tier.OPTIMISED else 3 if optimises else 1, owner, method
                )

    def optimised(self, root: Root) -> None:
        method = root.body.method
        offset = root.body.code.instructions[root.loop.start].offset if root.loop else None
        self._print(next(self._numbers), 4, method.owner.name, method.file, offset)
        number = self._in_baseline.get((method.owner.name, method.name, method.descriptor))
        if number and not root.loop:
            self._print(number, 3, method.owner.name, method.file, ending="   made not entrant")

    def _print(
        self, number: int, level: int, owner: str, method: Method, loop: int | None = None, ending: str = ""
    ) -> None:
        code, milliseconds = method.code, int((time.monotonic() - self._began) * 1000)
        assert code is not None
        marks = " %"[loop is not None] + " s"[bool(method.access & SYNCHRONIZED)] + " !"[bool(code.handlers)]
        name = f"{owner.replace('/', '.')}::{method.name}{'' if loop is None else f' @ {loop}'}"
        size = code.size or len(code.instructions)  # Code that the linker makes is never encoded.
        host.announce(
            printable(f"{milliseconds:7} {number:4} {marks}   {level}       {name} ({size} bytes){ending}")
        )
