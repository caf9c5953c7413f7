"""A program's IR is cut into modules. LLVM compiles some while the next are written, and after an edit only
those that have changed.

Nothing is lost by that: inlining is done before, and LLVM cannot see through a statepoint.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minijvm.gc.interface import access
from minijvm.gc.steps import step
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION, value_type
from minijvm.jit.emit.program.placeholders import Placeholders
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.image.late_barriers import Expansion
from minijvm.jit.image.statics import static_symbol
from minijvm.jit.image.symbols import symbol_of
from minijvm.jit.link.classes import Class, Field, Method
from minijvm.jit.settings import DroppedBarrier
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import Translator
from minijvm.runtime import bindings, counters, process
from minijvm.runtime.program import Function, Tier

STATEPOINT = "@llvm.experimental.gc.statepoint.p0"
# A run waits for its last part, so the first ones are small. Each has a cost of its own, so later ones grow.
FULL_LINES, GROWTH_LINES, MOST_LINES = 1500, 200, 8000


class Part:
    """One module of IR, whose functions are all of one tier."""

    def __init__(self, unit: Unit, tier: Tier, earlier: int | None = None) -> None:
        """`earlier` counts the parts before it, if a run waits for them."""
        self._full_lines = (
            MOST_LINES if earlier is None else min(FULL_LINES + GROWTH_LINES * earlier, MOST_LINES)
        )
        self.unit = unit
        self.tier = tier
        self.functions: list[Function] = []
        self.module = ir.Module()
        self.module.globals[STATEPOINT] = f"declare token {STATEPOINT}(i64, i32, ptr, i32, i32, ...)"
        replacements = {
            **bindings.FOR_COLLECTORS,
            **_shared_barriers(unit),
            **unit.settings.in_program.functions,
        }
        if unit.settings.build.count_barriers:
            replacements[step] = counters.note_step
        on_failure = process.fail if unit.settings.build.verify else None
        rewrite = unit.settings.in_program.rewrite
        in_runtime = (
            unit.plan.functions if tier == Tier.BASELINE and unit.settings.has_usual_barriers() else ()
        )
        self.translator = Translator(self.module, False, replacements, on_failure, (), rewrite, in_runtime)
        # To count barriers is to count the program's accesses, so then none may be merged.
        may_merge = unit.plan.load and unit.plan.attributes.may_merge_loads
        is_tuned = bool(may_merge) and not unit.settings.build.count_barriers
        is_late = is_tuned and tier == Tier.OPTIMISED
        self.placeholders = (
            Placeholders(self.translator, unit.plan, unit.world.has_threads) if is_late else None
        )
        self.expansion: Expansion | None = None  # What the placeholders in its `text` stand for.
        self._defined: set[str] = set()
        self._tables: dict[str, str] = {}
        self._written: dict[str, tuple[Method, ir.Function]] = {}

    @property
    def is_full(self) -> bool:
        return self.module.line_count() >= self._full_lines

    def define(self, symbol: str) -> None:
        """Note that the part holds a function of this name, which then needs no declaration."""
        self._defined.add(symbol)
        self.module.globals.pop("@" + ir.quote(symbol), None)

    def add(self, function: Function, method: Method, written: ir.Function) -> None:
        """Note that a method's function is complete."""
        self.functions.append(function)
        self._written[function.symbol] = method, written

    def function(self, method: Method) -> str:
        """Give the name by which to call a method."""
        return self.declare(symbol_of(method), method)

    def declare(self, symbol: str, method: Method) -> str:
        """Give the name of one of a method's functions, and declare it if this part does not define it."""
        name = "@" + ir.quote(symbol)
        if symbol not in self._defined and name not in self.module.globals:
            self.module.globals[name] = _declaration(symbol, method)
        return name

    def static(self, field: Field) -> str:
        """Give a pointer to a static field. A reference there is a root, so it has all 64 bits."""
        return self.external(static_symbol(field), "global i64, align 8")

    def external(self, symbol: str, form: str = "global i8") -> str:
        """Give a pointer to something that the linker places."""
        name = "@" + ir.quote(symbol)
        self.module.globals[name] = f"{name} = external dso_local {form}"
        return name

    def table(self, type: str, entries: dict[Class, str], default: str) -> tuple[str, Class]:
        """Make a constant table that a class's number indexes. Give its name and its first entry's class."""
        data = self.unit.table
        numbers = [data.number[cls] for cls in entries]
        classes = data.classes[min(numbers) : max(numbers) + 1]
        items = ", ".join(f"{type} {entries.get(cls, default)}" for cls in classes)
        contents = f"[{len(classes)} x {type}] [{items}]"
        name = self._tables.setdefault(contents, f"@.table{len(self._tables)}")
        self.module.globals[name] = f"{name} = private unnamed_addr constant {contents}"
        return name, classes[0]

    def text(self, only: Sequence[Function] | None = None) -> str:
        """Give the IR. With `only`, the other Java functions are just declared."""
        self.expansion = self.placeholders.finish() if self.placeholders else None
        # A program links only some of a library part's methods, but all their helpers. So LLVM must not move
        # a method's constant into a helper, as it would if no other method called that.
        if self.tier == Tier.BASELINE and self.translator.not_inlined:
            self.module.keep(self.translator.not_inlined)
        absent = self._written.keys() - {each.symbol for each in only or self.functions}
        return self.module.written_with(
            {
                out: _declaration(name, method)
                for name, (method, out) in self._written.items()
                if name in absent
            }
        )


def _shared_barriers(unit: Unit) -> dict[Callable[..., Any], Callable[..., Any]]:
    """Make the defaults in `access` use this program's barriers, which may be a user's, or dropped."""
    plan, dropped = unit.plan, unit.settings.dropped
    load = access.load_plainly if DroppedBarrier("load") in dropped else plan.load
    chosen: dict[Callable[..., Any], Callable[..., Any] | None] = {
        access.load: load,
        access.store: plan.store,
        access.pre_write: plan.pre_write,
        access.post_write: plan.post_write,
    }
    replaced = unit.settings.in_program.functions  # The translator replaces a function only once.
    return {shared: replaced.get(own, own) for shared, own in chosen.items() if own}


def _declaration(symbol: str, method: Method) -> str:
    return f"declare {header_of(symbol, method)} nounwind"


def header_of(symbol: str, method: Method) -> str:
    """Give the heading of a function that takes a method's parameters, and gives its result."""
    parameters = ", ".join([f"{value_type(type)} %p{n}" for n, type in enumerate(method.parameters)])
    return f"dso_local {JAVA_CONVENTION} {value_type(method.result)} @{ir.quote(symbol)}({parameters})"
