"""From a program's files to machine code, through the cache.

The compilers are imported only where the cache has no answer: importing them takes longer than a cached run.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from minijvm.jit.settings import Settings
from minijvm.runtime import host
from minijvm.runtime.image import Image
from minijvm.runtime.program import Program
from minijvm.tools.building import cache, program_files
from minijvm.tools.building.complaints import as_our_errors, settings_errors
from minijvm.tools.building.program_files import SOURCE_SUFFIXES, ProgramFiles
from minijvm.tools.errors import Error
from minijvm.tools.inputs import Input, Inputs
from minijvm.tools.messages import say
from minijvm.tools.options.resolving import Options

if TYPE_CHECKING:
    from pathlib import Path

    from minijvm.classfile.model import ClassFile
    from minijvm.jit.analysis.world import World
    from minijvm.jit.emit.program.unit import Unit
    from minijvm.jit.excerpts import Excerpt
    from minijvm.jit.forks import Forks
    from minijvm.lang.compiler import Library
    from minijvm.tools.building.library_code import LibraryCode
    from minijvm.tools.building.main_class import Chooser

T = TypeVar("T")

LIBRARY = os.path.join(cache.PACKAGE, "library")
_FRONT_END = ("classfile", "lang", "library", "tools")
_BACK_END = ("platform", "lowlevel", "gc", "runtime", "jit")


def library_in(store: cache.Cache) -> Library:
    from pathlib import Path

    from minijvm.lang.compiler import Library

    return Library(Path(LIBRARY), Path(store.folder) if store.folder else None)


class _Classes(NamedTuple):
    own: dict[str, bytes]  # Compiled from the sources, or else given.
    borrowed: dict[str, bytes]  # What the sources need from the class path.
    inputs: Inputs


class Builder:
    def __init__(self, files: ProgramFiles, quiet: bool = False) -> None:
        self.files = files
        self.quiet = quiet
        self.began = time.monotonic()
        self.cache = cache.Cache.of_user()
        self._fingerprint = files.fingerprint()
        self._runtimes: dict[str, Image] = {}
        self.units: dict[str, Unit] = {}  # By `Program.identity`, for the optimising tier.
        self._read = self._inputs()  # The files that the latest program was compiled from.

    @staticmethod
    def of(program: str, options: Options) -> Builder:
        files = program_files.find(program, options.class_path, options.main, options.encoding)
        return Builder(files, options.quiet)

    @functools.cached_property
    def library(self) -> Library:
        return library_in(self.cache)

    @functools.cached_property
    def _found(self) -> _Classes:
        if not self.files.sources:
            from minijvm.classfile.classpath import read_classes

            with as_our_errors():
                return _Classes(read_classes(self.files.class_path), {}, self._inputs())
        (own, borrowed), inputs = self._cached(self._key("classes", _FRONT_END), self._compile_sources)
        return _Classes(own, borrowed, inputs)

    @functools.cached_property
    def classes(self) -> dict[str, bytes]:
        """Give all the program's class files, by internal name."""
        return self._found.own | self._found.borrowed

    @property
    def own_classes(self) -> dict[str, bytes]:
        """Give the class files, without those that the sources take from the class path."""
        return self._found.own

    @functools.cached_property
    def sources(self) -> list[Path]:
        """List the source files that were given, and the neighbours that they use."""
        from pathlib import Path

        inputs = self._found.inputs
        used = (each for each in inputs.states if each[0].endswith(SOURCE_SUFFIXES) and inputs.is_file(*each))
        return [*self.files.sources, *(Path(inputs.path(*each)) for each in used)]

    def _compile_sources(self, inputs: Inputs) -> tuple[dict[str, bytes], dict[str, bytes]]:
        from minijvm.classfile.classpath import needed_classes
        from minijvm.lang.compiler import compile_sources
        from minijvm.lang.diagnostics import CompileError
        from minijvm.tools.building.surroundings import surroundings_of

        around = surroundings_of(self.files, inputs)
        try:
            own = compile_sources(around.first_sources(), self.library, around)
        except CompileError as error:
            error.diagnostics = [around.with_hint(each) for each in error.diagnostics]
            raise
        return own, {name: data for name, (_, data) in needed_classes(own, around.class_bytes).items()}

    def class_file(self, name: str) -> ClassFile | None:
        """Find a class of the program or of the library."""
        from minijvm.classfile.reader import read_class

        data = self.classes.get(name) or self.library.class_bytes(name)
        return None if data is None else read_class(data, name)

    def verify(self) -> None:
        """Raise `Rejected` unless the sources compile and every class file is well typed."""
        from minijvm.classfile.verifier import verify_class, verify_declarations

        @functools.cache
        def find(name: str) -> ClassFile | None:
            return self.class_file(name) if name in self.classes or not self.files.sources else None

        # The code that we compile ourselves is well typed, but its classes may be past a limit of the VM.
        check = verify_declarations if self.files.sources else verify_class
        with as_our_errors():
            for found in filter(None, map(find, self.own_classes)):
                check(found, find)

    def check(self, main: str | None) -> list[str]:
        """Raise `Rejected` if a run would, and list the missing classes and members that a run may need."""
        self.verify()
        with as_our_errors():
            starts = self._chooser().candidates(main)
            if self.files.sources and not self._found.borrowed:  # The compiler has seen all of it.
                return []
            from minijvm.gc.build import Build
            from minijvm.gc.interface.collectors import DEFAULT_COLLECTOR
            from minijvm.jit.compiler import analyse_program

            settings = Settings(Build(collector=DEFAULT_COLLECTOR))
            missing: list[str] = []
            for start in starts:
                unit = analyse_program(self.classes, start, self.library.class_bytes, settings)
                missing += unit.world.missing
        return list(dict.fromkeys(missing))

    def can_start(self, main: str | None) -> bool:
        """Say whether the program has a class to start. A library has none."""
        with as_our_errors():
            return bool(self._chooser().candidates(main))

    def main_class(self, asked: str | None) -> str:
        """Give the internal name of the class that a run starts."""
        with as_our_errors():
            return self._chooser().choose(asked)

    def _chooser(self) -> Chooser:
        from minijvm.tools.building.main_class import Chooser

        return Chooser(self.files, self._found.own, self._found.borrowed)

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
        parts = *_FRONT_END, *_back_end(settings)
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
            from minijvm.jit import compiler
            from minijvm.jit.batches import link_program
            from minijvm.jit.image import backend
            from minijvm.tools.building import read_ahead

            plan_for(settings.build.collector)  # While we wait: this and the next load much.
            self.library.class_bytes("java/lang/Object")
            backend.warm_up()
            files = read_ahead.read(self.cache, self.library, front_end.is_running)
            if isinstance(found := front_end.result(), Error):
                raise found
            self._found = found
            inputs.states |= found.inputs.states
            main_name = self._chooser().choose(main)
            if world:
                unit = compiler.unit_with(world, settings)
            else:
                is_all_ours = bool(self.files.sources) and not found.borrowed
                unit = compiler.analyse_program(
                    self.classes, main_name, self.library.class_bytes, settings, files, is_all_ours
                )
            key, library = self.key_across_edits("parts", settings, main_name), self._library_code(unit)
            parts = compiler.Compiler(self.cache.find(key) or {}, forks)
            codes = compiler.compile_program(unit, parts, library, excerpt)
            read_ahead.note(self.cache, unit.world)
            program = link_program(unit, codes, runtime)
            self.cache.put(key, parts.kept)  # Only the latest are kept, so that edits do not fill the cache.
            self.units = {program.identity: unit}
            return program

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

    def _classes_or_error(self) -> _Classes | Error:
        try:
            return self._found
        except Error as error:
            return error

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

    def _key(self, kind: str, parts: tuple[str, ...], *ingredients: object) -> str:
        return cache.key(
            kind, self._fingerprint, cache.toolchain(), *map(cache.version_of, parts), *ingredients
        )

    def _inputs(self, known: Iterable[Input] = ()) -> Inputs:
        return Inputs(os.path.dirname(self.files.program), known)

    def _cached(
        self, key: str, compile: Callable[[Inputs], T], key_for: Callable[[T], str] | None = None
    ) -> tuple[T, Inputs]:
        """Give what `compile` makes, and the files that it looks at on its way.

        Those are not known in advance. So the entry `key` lists the files of the last compilation, and the
        result lies under a second key, which also says what was in each of them. `key_for` may choose another
        key for a result.
        """
        if found := self._find(key):
            return found
        inputs = self._inputs()
        with as_our_errors():
            result = compile(inputs)
        was_edited_meanwhile = self.files.fingerprint() != self._fingerprint or inputs.have_changed()
        if not was_edited_meanwhile:
            key = key_for(result) if key_for else key
            self.cache.put(_full_key(key, inputs), result)
            self.cache.put(key, list(inputs.states))
        return result, inputs

    def _find(self, key: str) -> tuple[Any, Inputs] | None:
        inputs = self._inputs(self.cache.find(key) or ())
        result = self.cache.find(_full_key(key, inputs))
        return None if result is None else (result, inputs)


def _full_key(key: str, inputs: Inputs) -> str:
    return cache.key(key.partition("-")[0], key, inputs.states)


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
