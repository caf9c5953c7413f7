"""Adds code to each access to memory in a translated function, so that an answer cannot hide one.

An access is a load, a store, an atomic operation, a fill or a copy, of anything but a local variable. They
are found in the IR before LLVM optimises it, so they are the same on every processor.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from minijvm import gc
from minijvm.lowlevel import ir, memory
from minijvm.lowlevel.source import is_users
from minijvm.lowlevel.translator import Rewrite, Translator

Function = Callable[..., Any]

_GC = Path(gc.__file__).parent
_ONE_PLACE = re.compile(r"  (?:%\S+ = )?(?:load|store|cmpxchg|atomicrmw) (?!.*, ptr %local\d+\b)")
_RANGE = re.compile(r"  call void @llvm\.mem(?:set|move)\..*, i64 (\S+), i1 false\)")


def is_observers(function: Function) -> bool:
    """Say whether the function belongs to the verifier, the logs or another part that only watches."""
    return Path(function.__code__.co_filename).is_relative_to(_GC / "observe")


def is_collectors(function: Function) -> bool:
    """Say whether the function is an answer's, or one of the parts from which collectors are made."""
    file = function.__code__.co_filename
    # An Atomic's methods are left out, because the host's thread calls them too, at no fixed moment.
    is_of_address = file == memory.__file__ and function.__qualname__.startswith("Address.")
    is_part = Path(file).is_relative_to(_GC) or is_of_address
    return is_users(file) or (is_part and not is_observers(function))


def insert_before_accesses(code: ir.Function, instructions_for: Callable[[str], Iterator[str]]) -> None:
    """Put instructions before each access. They may use the bytes that it fills or copies, which may be 0."""
    lines, code.lines = code.lines, []
    for line in lines:
        text = str(line)
        if (whole_range := _RANGE.match(text)) or _ONE_PLACE.match(text):
            location = "".join(re.findall(r", !dbg !\d+$", text))
            added = instructions_for(whole_range[1] if whole_range else "0")
            code.lines += (f"  {instruction}{location}" for instruction in added)
        code.lines.append(line)


def calling_before_accesses(hook: Callable[[], None]) -> Rewrite:
    """Give the rewrite for a probe's `BEFORE_ACCESS`. The accesses in the probe's own file are left alone."""

    def rewrite(translator: Translator, function: Function, code: ir.Function) -> None:
        if is_collectors(function) and function.__code__.co_filename != hook.__code__.co_filename:
            insert_before_accesses(code, lambda _: iter([f"call {translator.function(hook).header()}"]))

    return rewrite
