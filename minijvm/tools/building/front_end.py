"""From a program's files to its class files, through the cache.

The compilers are imported only where the cache has no answer: importing them takes longer than a cached run.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from minijvm.jit.settings import Settings
from minijvm.tools.building import cache
from minijvm.tools.building.complaints import as_our_errors
from minijvm.tools.building.program_files import SOURCE_SUFFIXES, ProgramFiles
from minijvm.tools.errors import Error
from minijvm.tools.inputs import Input, Inputs

if TYPE_CHECKING:
    from pathlib import Path

    from minijvm.classfile.model import ClassFile
    from minijvm.lang.compiler import Library
    from minijvm.tools.building.main_class import Chooser

T = TypeVar("T")

LIBRARY = os.path.join(cache.PACKAGE, "library")
FRONT_END = ("classfile", "lang", "library", "tools")  # Our packages that shape the class files.


def library_in(store: cache.Cache) -> Library:
    from pathlib import Path

    from minijvm.lang.compiler import Library

    version = cache.key("digests", cache.toolchain(), *map(cache.version_of, FRONT_END))
    return Library(Path(LIBRARY), Path(store.folder) if store.folder else None, version)


class _Classes(NamedTuple):
    own: dict[str, bytes]  # Compiled from the sources, or else given.
    borrowed: dict[str, bytes]  # What the sources need from the class path.
    inputs: Inputs


class FrontEnd:
    """Finds, compiles and checks the classes of one program."""

    def __init__(self, files: ProgramFiles) -> None:
        self.files = files
        self.cache = cache.Cache.of_user()
        self._fingerprint = files.fingerprint()

    @functools.cached_property
    def library(self) -> Library:
        return library_in(self.cache)

    @functools.cached_property
    def _found(self) -> _Classes:
        if not self.files.sources:
            from minijvm.classfile.classpath import read_classes

            with as_our_errors():
                return _Classes(read_classes(self.files.class_path), {}, self._inputs())
        (own, borrowed), inputs = self._cached(self._key("classes", FRONT_END), self._compile_sources)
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

    def _classes_or_error(self) -> _Classes | Error:
        try:
            return self._found
        except Error as error:
            return error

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
