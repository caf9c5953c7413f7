"""Writes the placeholders that stand for a collector's code while LLVM optimises a part.

`image/late_barriers.py` says why, and replaces them afterwards.
"""

from collections.abc import Callable, Sequence
from typing import Any

from minijvm.gc.interface import access
from minijvm.gc.interface.plan import Plan
from minijvm.gc.objects import SLOT_BYTES
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.image.late_barriers import (
    HELD,
    LOAD_SITES,
    Callee,
    Expansion,
    placeholder_name,
)
from minijvm.lowlevel import inline, ir
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.translator import Translator
from minijvm.runtime.threads import Thread, current_thread, main_thread

# What LLVM is told that a call does to memory. `nomerge` keeps two calls, and so their lines, apart.
ANY_EFFECT = "nomerge"
NO_VISIBLE_EFFECT = "nomerge willreturn memory(read, inaccessiblemem: readwrite)"
READS_ITS_SLOT = "willreturn nosync memory(argmem: read)"
WRITES_ITS_SLOT = "nomerge willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)"


@inline
def only_thread() -> Thread:
    return main_thread


class Placeholders:
    def __init__(self, translator: Translator, plan: Plan, has_threads: bool) -> None:
        self.translator, self.module = translator, translator.module
        self._thread = current_thread if has_threads else only_thread
        self._has_own_store = plan.store is not None
        self._others: list[Callee] = []
        self._load_sites: dict[tuple[str, str], str] = {}
        self._is_used = False

    def load(self, out: ir.Function, slot: str, tag: str) -> str:
        """Stand in for `access.load`, and give the reference."""
        self._is_used = True
        held = out.let(f"load atomic {HELD}, {REFERENCE} {slot} unordered, align {SLOT_BYTES}{tag}")
        return out.let(f"addrspacecast {HELD} {held} to {REFERENCE}")

    def store(self, out: ir.Function, slot: str, pointer: str, tag: str) -> None:
        """Stand in for a plain store. After a call of the plan's own `store`, only say what that stored."""
        self._is_used = True
        held = out.let(f"addrspacecast {REFERENCE} {pointer} to {HELD}")
        out.do(f"store atomic {HELD} {held}, {REFERENCE} {slot} unordered, align {SLOT_BYTES}{tag}")

    def call(
        self, out: ir.Function, function: Callable[..., Any], arguments: Sequence[str], effects: str
    ) -> str:
        """Stand in for a call with the thread and these arguments, and give its result."""
        self._is_used = True
        callee = self._callee(function)
        if callee not in self._others:
            self._others.append(callee)
        name = placeholder_name(self._others.index(callee))
        signature = self.translator.function(function)
        signature = signature._replace(symbol=name, parameters=signature.parameters[1:])
        self.module.globals[name] = f"declare {signature.header()} nounwind"
        return signature.call(out, arguments, effects)

    def note_load_in_loop(self, out: ir.Function, tag: str) -> None:
        """Remember the present location, for a load with this tag that LLVM moves out of its loop."""
        self._load_sites.setdefault((out.scope, tag.split()[-1]), out.location)

    def finish(self) -> Expansion | None:
        """Complete the module, and say what its placeholders stand for, if it has any."""
        if not self._is_used:
            return None
        thread, load, store = (
            self._callee(self._thread),
            self._callee(access.load),
            self._callee(access.store),
        )
        self.module.keep(callee.symbol for callee in (thread, load, store, *self._others))
        sites = [
            self.module.node(f"!{{{scope}, {tag}, {location}}}")
            for (scope, tag), location in self._load_sites.items()
        ]
        self.module.globals[LOAD_SITES] = f"{LOAD_SITES} = !{{{', '.join(sites)}}}"
        return Expansion(int(SLOT_BYTES), thread, load, None if self._has_own_store else store, self._others)

    def _callee(self, function: Callable[..., Any]) -> Callee:
        stays_apart = marks_of(self.translator.replaced(function)).keys() & {"noinline", "slow_path"}
        symbol, _, result, convention = self.translator.function(function)
        return Callee(convention, result.passed, symbol, "" if stays_apart else "alwaysinline")
