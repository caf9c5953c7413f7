"""Compiles the part of the library that most programs need, while a run waits for its collector anyway.

A library class or method is compiled for the first program that reaches it, which can double that program's
time. Translating a collector keeps one processor busy for seconds, so another does this work meanwhile. It is
stopped when the collector is ready, and the cache keeps what it has finished.
"""

import os
from collections.abc import Callable
from pathlib import Path

from minijvm.jit.compiler import SharedCode, analyse_program, compile_shared
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.settings import Settings
from minijvm.lang.compiler import Library, compile_sources

_SAMPLES = Path(__file__).with_name("Everyday.mj")
_MAIN_CLASSES = ("Basics", "Everyday", "WithThreads")  # The commonest first.
_LOWEST_PRIORITY = 19


def suits(settings: Settings) -> bool:
    """Say whether other programs are likely to be run with these settings."""
    return settings == Settings(settings.build) and not settings.has_users_python()


def compile(library: Library, settings: Settings, code_for: Callable[[Unit], SharedCode]) -> None:
    """Compile what the sample programs reach. This is for a copy of the process, which then gives way."""
    os.nice(_LOWEST_PRIORITY)
    classes = compile_sources([_SAMPLES], library)
    for main_class in _MAIN_CLASSES:
        unit = analyse_program(classes, main_class, library.class_bytes, settings)
        compile_shared(unit, code_for(unit))
