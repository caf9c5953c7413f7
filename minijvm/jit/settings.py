"""Everything but the classes that shapes a program's machine code."""

import types
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar, cast

from minijvm.gc.build import Build

F = TypeVar("F", bound=Callable[..., Any])


class DroppedBarrier(NamedTuple):
    barrier: Literal["pre", "post", "load"]
    line: int | None = None  # A line of the program, with the library code that it calls. None is everywhere.

    @property
    def name(self) -> str:
        return self.barrier if self.barrier == "load" else f"{self.barrier}-write"

    @property
    def field(self) -> str:
        """Give the name of its function in a `Plan`."""
        return self.name.replace("-", "_")


class Replacements(NamedTuple):
    """Functions to use in the place of the VM's own, such as a student's."""

    functions: Mapping[Callable[..., Any], Callable[..., Any]] = {}
    version: str = ""  # Changes whenever they do, and so stands for them in the cache's keys.
    rewrite: Callable[..., None] | None = None  # The translator's: it changes the IR of each function.

    def __repr__(self) -> str:
        return f"Replacements({self.version!r})"


def unreplaced(function: F) -> F:
    """Give a twin of a function. It has another identity, so the translator's replacements pass over it."""
    twin = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    twin.__annotations__ = function.__annotations__
    vars(twin).update(vars(function))
    return cast(F, twin)


Ahead = Literal["nothing", "program", "all"]
"""What is optimised before the run starts. Every other method starts in the baseline."""


class Settings(NamedTuple):
    build: Build  # The runtime's code depends only on this and on `in_runtime`.
    dropped: tuple[DroppedBarrier, ...] = ()
    barrier_file: str | None = None  # Its `post_write` and `pre_write` replace the collector's.
    reduce_initial_card_marks: bool = True
    escape_analysis: bool = True
    keep_ir: bool = False
    in_runtime: Replacements = Replacements()
    in_program: Replacements = Replacements()  # Of barriers, the rules in `elision`, and `passes`.
    vectorises: bool = True
    inlines: bool = True
    unroll_limit: int | None = None  # The most bytecodes of a loop that is unrolled. None leaves it to LLVM.
    keep_notes: bool = False  # On roots and virtual calls, for `inspect`. The machine code stays the same.
    ahead: Ahead = "nothing"

    def has_users_python(self) -> bool:
        """Say whether a user has written a barrier, a collector or a part of one."""
        replaced = self.in_runtime.functions or self.in_program.functions
        return bool(self.build.collector_version or self.barrier_file or replaced)

    def has_usual_barriers(self) -> bool:
        """Say whether the program's barriers are those of the runtime, so that it can call them there."""
        # A barrier that is dropped on one line stays the same. Only that call of it is left out.
        is_dropped = any(each.line is None for each in self.dropped)
        is_changed = is_dropped or self.build.count_barriers or self.has_users_python()
        return not (is_changed or self.in_program.rewrite or self.in_runtime.rewrite)


class SettingsError(Exception):
    """The settings do not fit the program."""


class FaultyCode(SettingsError):
    """A user's Python that the settings name is at fault. The text starts with its file and line."""
