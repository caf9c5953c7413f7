"""Everything but the classes that shapes a program's machine code."""

from typing import Literal, NamedTuple

from minijvm.gc.build import Build


class DroppedBarrier(NamedTuple):
    barrier: Literal["pre", "post"]
    line: int | None = None  # A line of the program, with the library code that it calls. None is everywhere.


class Settings(NamedTuple):
    build: Build  # The runtime's code depends on this alone.
    dropped: tuple[DroppedBarrier, ...] = ()
    barrier_file: str | None = None  # Its `post_write` and `pre_write` replace the collector's.
    reduce_initial_card_marks: bool = True
    escape_analysis: bool = True
    keep_ir: bool = False


class SettingsError(Exception):
    """The settings do not fit the program."""
