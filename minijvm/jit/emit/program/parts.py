"""A program's IR is cut into modules. LLVM compiles some while the next are written, and after an edit only
those that have changed.

Nothing is lost by that: inlining is done before, and LLVM cannot see through a statepoint.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from minijvm.gc.interface import access
from minijvm.gc.steps import step
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION, value_type
from minijvm.jit.emit.program.placeholders import Placeholders
from minijvm.jit.emit.program.unit import Unit, symbol_of
from minijvm.jit.image.late_barriers import Expansion
from minijvm.jit.link.classes import Class, Field, Method
from minijvm.jit.settings import DroppedBarrier
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import Translator
from minijvm.runtime import bindings, counters, process

STATEPOINT = "@llvm.experimental.gc.statepoint.p0"
FULL_LINES = 1500


class Kind(IntEnum):
    """What a part holds. An edit seldom changes a part that holds only the library's code."""

    PROGRAM = 0
    LIBRARY = 1
    IDLE = 2  # Library code that hardly runs, and is compiled the quickest way.

    @staticmethod
    def of(unit: Unit, body: Body) -> Kind:
        if not unit.world.linker.host_of(body.method.owner).in_library:
            return Kind.PROGRAM
        return Kind.IDLE if unit.heat.is_idle(body) else Kind.LIBRARY


class Part:
    """One module of IR."""

    def __init__(self, unit: Unit, kind: Kind) -> None:
        self.unit = unit
        self.kind = kind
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
        self.translator = Translator(self.module, False, replacements, on_failure, rewrite=rewrite)
        # To count barriers is to count the program's accesses, so then none may be merged.
        may_merge = unit.plan.load and unit.plan.attributes.may_merge_loads
        is_tuned = bool(may_merge) and not unit.settings.build.count_barriers
        self.calls_barriers = is_tuned and kind == Kind.IDLE  # They are not inlined, which is quickest.
        is_late = is_tuned and kind != Kind.IDLE
        self.placeholders = (
            Placeholders(self.translator, unit.plan, unit.world.has_threads) if is_late else None
        )
        self.expansion: Expansion | None = None  # What the placeholders in its `text` stand for.
        self._defined: set[Method] = set()
        self._tables: dict[str, str] = {}

    @property
    def is_full(self) -> bool:
        return self.module.line_count() >= FULL_LINES

    def define(self, method: Method) -> str:
        """Give the line that starts the definition of a method's function."""
        self._defined.add(method)
        self.module.globals.pop(_name_of(method), None)
        return f"define {_header_of(method)}"

    def function(self, method: Method) -> str:
        """Give the name of a method's function, and declare it if this part does not define it."""
        if method not in self._defined:
            self.module.globals[_name_of(method)] = f"declare {_header_of(method)} nounwind"
        return _name_of(method)

    def static(self, field: Field) -> str:
        """Give a pointer to a static field. A reference there is a root, so it has all 64 bits."""
        return self._external(self.unit.statics.field(field), "global i64")

    def literal(self, text: str) -> str:
        """Give a reference to a constant string."""
        size = self.unit.world.string_class.base_bytes
        return self._external(self.unit.statics.literal(text), f"addrspace(1) global [{size} x i8]")

    def _external(self, symbol: str, form: str) -> str:
        name = "@" + ir.quote(symbol)
        self.module.globals[name] = f"{name} = external dso_local {form}, align 8"
        return name

    def table(self, type: str, entries: dict[Class, str], default: str) -> tuple[str, Class]:
        """Make a constant table that a class's number indexes. Give its name and its first entry's class."""
        data = self.unit.data
        numbers = [data.number[cls] for cls in entries]
        classes = data.classes[min(numbers) : max(numbers) + 1]
        items = ", ".join(f"{type} {entries.get(cls, default)}" for cls in classes)
        contents = f"[{len(classes)} x {type}] [{items}]"
        name = self._tables.setdefault(contents, f"@.table{len(self._tables)}")
        self.module.globals[name] = f"{name} = private unnamed_addr constant {contents}"
        return name, classes[0]

    def text(self) -> str:
        self.expansion = self.placeholders.finish() if self.placeholders else None
        return str(self.module)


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


def _name_of(method: Method) -> str:
    return "@" + ir.quote(symbol_of(method))


def _header_of(method: Method) -> str:
    parameters = ", ".join(f"{value_type(type)} %p{n}" for n, type in enumerate(method.parameters))
    return f"dso_local {JAVA_CONVENTION} {value_type(method.result)} {_name_of(method)}({parameters})"
