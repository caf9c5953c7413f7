"""Finds the classes that a program's sources use but do not declare: in other sources, and on the class path.

As with `java Main.java` (JEP 458), a class is looked for only when it is needed, and only in the file of its
name. No folder is listed, since the program may lie in a home folder. Every look is noted for the cache.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from minijvm.classfile import classpath
from minijvm.classfile.descriptors import is_class_name, package_of
from minijvm.lang.diagnostics import Diagnostic
from minijvm.lang.parsing.skimming import declared_classes
from minijvm.lang.surroundings import Surroundings
from minijvm.tools.building.main_class import find_named
from minijvm.tools.building.program_files import SOURCE_SUFFIXES, ProgramFiles
from minijvm.tools.inputs import Inputs


def surroundings_of(files: ProgramFiles, inputs: Inputs) -> AmongClasses:
    if files.is_one_source:
        return _AroundFile(files, inputs)
    return _InFolder(files, inputs) if files.wanted_class else AmongClasses(files, inputs)


def _is_spelt_so(path: str) -> bool:
    """Say whether the file that this path finds has this very name.

    The disks of macOS and Windows ignore case, so `util.java` may find `Util.java`. Only there is the folder
    listed. An accent may be stored apart from its letter.
    """
    folder, name = os.path.split(path)
    with suppress(OSError):
        if os.path.exists(os.path.join(folder, name.swapcase())):
            return normalize("NFC", name) in (
                normalize("NFC", each) for each in os.listdir(folder or os.curdir)
            )
    return True


class AmongClasses(Surroundings):
    """Compiles all the given sources, and takes anything else from the class path."""

    def __init__(self, files: ProgramFiles, inputs: Inputs) -> None:
        self.files = files
        self.inputs = inputs
        self.encoding = files.encoding

    def first_sources(self) -> list[Path]:
        """Give the files that the compiler starts from."""
        return self.files.sources

    @cached_property
    def _packed(self) -> dict[str, dict[str, tuple[str, bytes]]]:
        """Give the classes in each jar."""
        jars = filter(self.inputs.is_file, self.files.search_path)
        return {jar: classpath.packed_classes(Path(jar)) for jar in jars}

    def class_bytes(self, name: str) -> tuple[str, bytes] | None:
        if not is_class_name(name):
            return None
        for entry in self.files.search_path:
            if entry in self._packed:
                if name in self._packed[entry]:
                    return self._packed[entry][name]
            elif self.inputs.is_file(path := os.path.join(entry, f"{name}.class")) and _is_spelt_so(path):
                return path, classpath.read_file(Path(path))
        return None

    def has_package(self, package: str) -> bool:
        return any(
            package in map(package_of, self._packed[entry])
            if entry in self._packed
            else self.inputs.is_folder(os.path.join(entry, package))
            for entry in self.files.search_path
        )

    def with_hint(self, diagnostic: Diagnostic) -> Diagnostic:
        """Improve the compiler's hint with what it does not know: where a class was looked for."""
        missing = re.fullmatch(r"cannot find symbol: (?:class )?(\S+)", diagnostic.message)
        hint = self._why_not_found(missing[1].replace(".", "/")) if missing else None
        return diagnostic._replace(hint=hint or diagnostic.hint)

    def _why_not_found(self, name: str) -> str | None:
        """Give a hint about a class that the user may well think is there. Its name has slashes."""
        for entry in self.files.search_path:
            if not os.path.exists(entry):
                return f"check the class path: there is no {entry}"
        return None


class _AroundFile(AmongClasses):
    """Looks for one file's neighbours, in the tree of folders that its package implies."""

    _package = ""
    _root = ""  # From the file's own folder, as are all paths here.

    def start_in(self, package: str) -> None:
        self._package = package
        root = os.path.join("", *[os.pardir for _ in package.split("/") if package])
        # Java refuses a file that is not in its package's folder. We let its own folder be the root.
        if package and self.inputs.leads_back(os.path.join(root, package)):
            self._root = root

    def _folder_of(self, package: str) -> str:
        if package == self._package:
            return ""
        is_below = self._root and package.startswith(f"{self._package}/")  # Then a shorter path leads there.
        return package.removeprefix(f"{self._package}/") if is_below else os.path.join(self._root, package)

    def sources_of(self, name: str) -> list[Path]:
        package, _, simple = name.rpartition("/")
        stem = os.path.join(self._folder_of(package), simple)
        own_kind_first = sorted(SOURCE_SUFFIXES, key=lambda each: not self.files.program.endswith(each))
        for suffix in own_kind_first:
            path = self.inputs.path(stem + suffix, True)
            if self.inputs.is_file(stem + suffix, True) and _is_spelt_so(path):
                return [Path(path)]
        return []

    def has_package(self, package: str) -> bool:
        return self.inputs.is_folder(self._folder_of(package), True) or super().has_package(package)

    def _why_not_found(self, name: str) -> str | None:
        name = f"{self._package}/{name}" if self._package and "/" not in name else name
        for path in self.sources_of(name):
            if path != self.files.path:
                return (
                    f"{path} does not declare the class {name.replace('/', '.')}; check its package and name"
                )
        return super()._why_not_found(name)


class _InFolder(AmongClasses):
    """Looks in a folder for what a main class needs.

    The files may have any names, so their text is skimmed.
    """

    @cached_property
    def _declaring(self) -> dict[str, list[Path]]:
        """Give the files that declare each class, nested ones too."""
        found: dict[str, list[Path]] = {}
        for path in self.files.sources:
            for name in declared_classes(path, self.encoding):
                found.setdefault(name, []).append(path)
        return found

    def first_sources(self) -> list[Path]:
        assert self.files.wanted_class is not None
        return self.sources_of(find_named(self.files.wanted_class, self._declaring, self.files))

    def sources_of(self, name: str) -> list[Path]:
        paths = self._declaring.get(name, [])
        return [path for path in paths if path.stem == name.rpartition("/")[2]] or paths

    def has_package(self, package: str) -> bool:
        return package in map(package_of, self._declaring) or super().has_package(package)
