"""Compiles the part of the library that most programs need, while a run waits for its collector anyway.

A library class or method is compiled for the first program that reaches it, which can double that program's
time. Translating a collector keeps one processor busy for seconds, so a copy of the process does this work on
another. The very first run waits for the basics. Any other copy is stopped when the collector is ready, and
the cache keeps what it has finished.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from minijvm.jit.code import warm_up
from minijvm.jit.compiler import SharedCode, analyse_program, compile_shared
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.forks import Forks
from minijvm.jit.settings import Settings
from minijvm.jit.workers import Workers
from minijvm.lang.compiler import Library, compile_sources

_SAMPLES = Path(__file__).with_name("Everyday.mj")
_MAIN_CLASSES = ("Basics", "Everyday", "WithThreads")  # The commonest first.
_LOWEST_PRIORITY = 19


class CommonLibrary(NamedTuple):
    library: Library
    settings: Settings
    code_for: Callable[[Unit], SharedCode]

    @property
    def is_worth_compiling(self) -> bool:
        """Say whether many other programs are likely to be run with these settings."""
        settings = self.settings
        return settings == Settings(settings.build) and not (
            settings.build.verify or settings.has_users_python()
        )

    def compile_basics(self) -> None:
        """Compile what the first sample reaches, with every processor."""
        with Forks() as forks, Workers(forks, warm_up) as workers:
            self._compile(_MAIN_CLASSES[:1], workers)

    def compile_in_spare_time(self) -> None:
        """Compile what all the samples reach. The process gives way to any other from now on."""
        os.nice(_LOWEST_PRIORITY)
        self._compile(_MAIN_CLASSES, None)

    def _compile(self, main_classes: Sequence[str], workers: Workers | None) -> None:
        classes = compile_sources([_SAMPLES], self.library)
        for main_class in main_classes:
            unit = analyse_program(classes, main_class, self.library.class_bytes, self.settings)
            compile_shared(unit, self.code_for(unit), workers)
