"""From a program's classes to machine code, through the cache.

As in `front_end`, the compilers are imported only where the cache has no answer.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from minijvm.jit.settings import Settings
from minijvm.runtime import host
from minijvm.runtime.image import Image
from minijvm.runtime.program import Program
from minijvm.tools.building import cache, program_files
from minijvm.tools.building.complaints import settings_errors
from minijvm.tools.building.front_end import FRONT_END, FrontEnd
from minijvm.tools.building.program_files import ProgramFiles
from minijvm.tools.errors import Error
from minijvm.tools.inputs import Inputs
from minijvm.tools.messages import say
from minijvm.tools.options.resolving import Options

if TYPE_CHECKING:
    from minijvm.classfile.model import ClassFile
    from minijvm.jit.analysis.world import World
    from minijvm.jit.emit.program.unit import Unit
    from minijvm.jit.excerpts import Excerpt
    from minijvm.jit.forks import Forks
    from minijvm.tools.building.library_code import LibraryCode

_BACK_END = ("platform", "lowlevel", "gc", "runtime", "jit")


class Builder(FrontEnd):
    def __init__(self, files: ProgramFiles, quiet: bool = False) -> None:
        super().__init__(files)
        self.quiet = quiet
        self.began = time.monotonic()
        self._runtimes: dict[str, Image] = {}
        self.units: dict[str, Unit] = {}  # By `Program.identity`, for the optimising tier.
        self._read = self._inputs()  # The files that the latest program was compiled from.

    @staticmethod
    def of(program: str, options: Options) -> Builder:
        files = program_files.find(program, options.class_path, options.main, options.encoding)
        return Builder(files, options.quiet)

    def runtime(self, settings: Settings) -> Image:
        """Give the collector and the runtime, as machine code."""

        def compile() -> Image:
            from minijvm.jit.runtime_code import link_runtime, translate_numerics

            own = self.runtime_object(settings)
            return link_runtime(self.cache.get(_numerics_key(), translate_numerics), own)

        key = self._runtime_key(settings)
        if key not in self._runtimes:
            self._runtimes[key] = self.cache.get(key, compile)
        return self._runtimes[key]

    def runtime_object(self, settings: Settings) -> bytes:
        """Give the runtime's object file. Only the report on a crash reads it back from the cache."""
        from minijvm.jit.runtime_code import translate_runtime

        return self.cache.get(
            cache.key("debug", self._runtime_key(settings)), lambda: translate_runtime(settings)
        )

    def build(self, settings: Settings, main: str | None) -> tuple[Image, Program]:
        """Give the machine code of the runtime and of the program."""
        host.keep_room()
        key = self._program_key(settings, main)
        with settings_errors():
            program, self._read = self._cached(key, lambda inputs: self._compile(settings, main, inputs))
        return self.runtime(settings), program

    def build_excerpt(
        self, settings: Settings, main: str | None, excerpt: Excerpt, world: World | None = None
    ) -> tuple[Image, Program]:
        """Give enough machine code to list some stores. `world` may be the analysis of an earlier build."""
        host.keep_room()
        whole = self._program_key(settings, main)
        # A static of the user's own lies above all the code, so its address depends on every function.
        if settings.has_users_python() or self._find(whole):
            return self.build(settings, main)
        key = cache.key("excerpt", whole, excerpt)
        with settings_errors():
            program, self._read = self._cached(
                key,
                lambda inputs: self._compile(settings, main, inputs, excerpt, world),
                lambda program: key if program.is_excerpt else whole,
            )
        return self.runtime(settings), program

    def _program_key(self, settings: Settings, main: str | None) -> str:
        parts = *FRONT_END, *_back_end(settings)
        return self._key("program", parts, settings, main, _user_python(settings))

    def _compile(
        self,
        settings: Settings,
        main: str | None,
        inputs: Inputs,
        excerpt: Excerpt | None = None,
        world: World | None = None,
    ) -> Program:
        from minijvm.jit.forks import Forks, Job
        from minijvm.lowlevel.user_python import watching

        self._read = inputs
        with Forks() as forks, Forks() as for_runtime, watching(inputs.state):
            # While the runtime is translated there is time, and a copy would only repeat our work.
            in_copy = self.files.sources and not world and self.cache.has(self._runtime_key(settings))
            runtime = self._start_runtime(settings, for_runtime)
            front_end = forks.start(self._classes_or_error) if in_copy else Job(self._classes_or_error)
            from minijvm.gc.interface.collectors import plan_for
            from minijvm.jit import code, compiler
            from minijvm.jit.batches import link_program
            from minijvm.jit.workers import Workers
            from minijvm.tools.building import read_ahead

            plan_for(settings.build.collector)  # It loads much, so we do it while we wait.
            files = read_ahead.read(self.cache, self.library, front_end.is_running)
            if isinstance(found := front_end.result(), Error):
                raise found
            self._found = found
            inputs.states |= found.inputs.states
            main_name = self._chooser().choose(main)
            with Workers(forks, code.warm_up) as workers:
                unit = (
                    compiler.unit_with(world, settings)
                    if world
                    else self._analyse(main_name, settings, files)
                )
                key = self.key_across_edits("parts", settings, main_name)
                parts = compiler.Compiler(self.cache.find(key) or {}, workers)
                codes = compiler.compile_program(unit, parts, self._library_code(unit), excerpt)
                read_ahead.note(self.cache, unit.world)
                program = link_program(unit, codes, runtime)
            self.cache.put(key, parts.kept)  # Only the latest are kept, so that edits do not fill the cache.
            self.units = {program.identity: unit}
            return program

    def _analyse(self, main_class: str, settings: Settings, read_ahead: Iterable[ClassFile]) -> Unit:
        from minijvm.jit.compiler import analyse_program

        is_all_ours = bool(self.files.sources) and not self._found.borrowed
        library = self.library.class_bytes
        return analyse_program(self.classes, main_class, library, settings, read_ahead, is_all_ours)

    def _library_code(self, unit: Unit) -> LibraryCode:
        from minijvm.tools.building.library_code import LibraryCode

        settings = unit.settings
        everywhere = tuple(each for each in settings.dropped if each.line is None)
        shaping = Settings(
            settings.build, everywhere, reduce_initial_card_marks=settings.reduce_initial_card_marks
        )
        shaping = shaping._replace(in_program=settings.in_program, keep_ir=settings.keep_ir)
        # Either of these makes the library's code another one.
        users = settings.barrier_file and (settings.barrier_file, self._read.states, _user_python(settings))
        own = unit.world.linker.files.program
        replaced = {name: data for name, data in own.items() if self.library.class_bytes(name)}
        key = self._runtime_key(settings), self.library.fingerprint, shaping, unit.world.has_threads
        return LibraryCode(self.cache, cache.key("library", *key, users, replaced))

    def key_across_edits(self, kind: str, settings: Settings, program: str) -> str:
        """Name an entry that a program finds again after an edit."""
        return cache.key(kind, program, settings, self._runtime_key(settings))

    def unit_of(self, program: Program, settings: Settings) -> Unit | None:
        """Give the analysis of a program that was built. None if the user's Python has changed since then."""
        if program.identity not in self.units:
            from minijvm.jit.compiler import analyse_program

            class_files, main_class, *_ = program.origin()
            if self._is_barrier_edited(settings):  # It may be half written, so it must not run.
                return None
            unit = analyse_program(class_files, main_class, self.library.class_bytes, settings)
            if self._is_barrier_edited(settings):
                return None
            self.units[program.identity] = unit
        return self.units[program.identity]

    def _is_barrier_edited(self, settings: Settings) -> bool:
        return bool(settings.barrier_file) and self._read.have_changed()

    def _start_runtime(self, settings: Settings, forks: Forks) -> Callable[[], Image]:
        if self.cache.has(self._runtime_key(settings)):
            return lambda: self.runtime(settings)
        if not self.quiet:
            say(f"minijvm: translating the {settings.build.collector} collector to machine code, once ...")
        is_first_of_all = not self.cache.has(_numerics_key())
        job = forks.start(lambda: self.runtime(settings))

        def await_runtime() -> Image:
            from minijvm.tools.building.common_library import CommonLibrary

            common = CommonLibrary(self.library, settings, self._library_code)
            if self.cache.is_writable and common.is_worth_compiling:
                if is_first_of_all:
                    forks.start(common.compile_basics).wait()
                if job.is_running():
                    forks.start(common.compile_in_spare_time)
            return self._runtimes.setdefault(self._runtime_key(settings), job.result())

        return await_runtime

    def _runtime_key(self, settings: Settings) -> str:
        versions = map(cache.version_of, _back_end(settings))
        return cache.key("runtime", settings.build, settings.in_runtime, cache.toolchain(), *versions)


def _numerics_key() -> str:
    """Name the part of the runtime that all collectors share."""
    return cache.key("numerics", cache.toolchain(), *map(cache.version_of, _BACK_END))


def _back_end(settings: Settings) -> tuple[str, ...]:
    """Name our packages that shape the machine code. A user's collector may import the labs' kit too."""
    return (*_BACK_END, "labs") if settings.build.collector_version else _BACK_END


def _user_python(settings: Settings) -> object:
    """Give what decides a barrier file's imports, apart from the user's own files.

    It may import the labs' kit too.
    """
    return settings.barrier_file and (sys.path, cache.version_of("labs"))
