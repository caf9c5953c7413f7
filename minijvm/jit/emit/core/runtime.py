"""Calls of the runtime's and the collector's functions that reach no safepoint. LLVM can inline them.

Compiled Java keeps its references in an address space of their own, which tells LLVM that they can move.
The runtime takes plain addresses, so a reference is cast on the way in and on the way out.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from minijvm.gc.objects import COMPRESSED, slot_format
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE
from minijvm.jit.emit.program.placeholders import ANY_EFFECT, NO_VISIBLE_EFFECT
from minijvm.runtime.threads import current_thread, main_thread

Function = Callable[..., Any]
"""A function in the subset of Python that `lowlevel` translates."""


class Runtime:
    def __init__(self, cursor: Cursor) -> None:
        self.out, self.let = cursor.out, cursor.out.let
        self.plan, self.translator = cursor.unit.plan, cursor.part.translator
        self.has_threads = cursor.world.has_threads
        self.placeholders, self.calls_barriers = cursor.part.placeholders, cursor.is_baseline

    def call(self, function: Function, *arguments: object) -> str:
        """Call a function that reaches no safepoint, and give its result."""
        return self.translator.call(self.out, function, list(map(str, arguments)))

    def call_plan(self, function: Function, *arguments: str, effects: str = ANY_EFFECT) -> str:
        """Call a function of the plan, or of `access`, with the thread and these arguments.

        `effects` is what LLVM may assume of the call while a placeholder stands for it.
        """
        if self.placeholders:
            return self.placeholders.call(self.out, function, arguments, effects)
        if self.calls_barriers:
            signature = self.translator.function(function)
            self.translator.not_inlined.append(signature.symbol)
            return signature.call(self.out, [self.thread(), *arguments], "noinline")
        return self.call(function, self.thread(), *arguments)

    def call_verifier(self, function: Function, *arguments: object) -> None:
        """Call a function that only watches. Loads are merged across it, so it checks the usual code."""
        effects = NO_VISIBLE_EFFECT if self.placeholders else ""
        self.translator.function(function).call(self.out, list(map(str, arguments)), effects)

    def thread(self) -> str:
        """Give a pointer to the state of the thread that runs this code."""
        return self.call(current_thread) if self.has_threads else self._main_thread

    @cached_property
    def _main_thread(self) -> str:
        return self.translator.static(main_thread)

    @cached_property
    def _casts_through_integers(self) -> bool:
        """Say whether casts may go by way of an integer. That is quicker, since LLVM can see through it.

        LLVM 22 aborts if a phi of integers leads from a pointer of one address space to one of another. So
        only plain, compressed slots go that way, because their shifts keep the two apart.
        """
        plan = self.plan
        has_plain_statics = not (plan.load_static or plan.store_static)
        return plan.has_plain_slots and has_plain_statics and slot_format() == COMPRESSED

    def address_of(self, pointer: str) -> str:
        """Turn a reference, or a pointer into its object, into an address for the runtime."""
        if self._casts_through_integers:
            return self.let(f"inttoptr i64 {self.bits_of(pointer)} to ptr")
        return pointer if pointer == NULL_POINTER else self.let(f"addrspacecast {REFERENCE} {pointer} to ptr")

    def reference_to(self, address: str) -> str:
        """Turn an address from the runtime into a reference."""
        if self._casts_through_integers:
            return self.reference_at(self.let(f"ptrtoint ptr {address} to i64"))
        return self.let(f"addrspacecast ptr {address} to {REFERENCE}")

    def bits_of(self, pointer: str) -> str:
        """Turn a reference into an integer."""
        if self._casts_through_integers:
            return self.let(f"ptrtoint {REFERENCE} {pointer} to i64")
        return self.let(f"ptrtoint ptr {self.address_of(pointer)} to i64")

    def reference_at(self, bits: str) -> str:
        """Turn an integer into a reference."""
        if self._casts_through_integers:
            return self.let(f"inttoptr i64 {bits} to {REFERENCE}")
        return self.reference_to(self.let(f"inttoptr i64 {bits} to ptr"))
