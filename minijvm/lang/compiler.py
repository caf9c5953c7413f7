"""Compiles programs, and the library that they are checked against.

The library's classes are compiled a file at a time, when first asked for, and kept on disk. This module is
all that a run with a warm cache imports; `pipeline` does the real work.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from minijvm.lang.cache import cached, digest, load
from minijvm.lang.surroundings import Surroundings

if TYPE_CHECKING:
    from minijvm.lang.pipeline import Pipeline

_HERE = Path(__file__).parent


def _paths_under(root: Path, *suffixes: str) -> list[str]:
    """List the files under a folder, by their paths from it. Those have slashes, on Windows too."""
    paths = []
    for folder, _, names in os.walk(root):
        prefix = os.path.join(os.path.relpath(folder, root).removeprefix("."), "").replace(os.sep, "/")
        paths += [prefix + name for name in names if name.endswith(suffixes)]
    return sorted(paths)


class _Sources(Mapping[str, bytes]):
    """The library's files by class name. Each is read once, so the cache's keys describe what is compiled."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._texts = {path.removesuffix(".mj"): b"" for path in _paths_under(root, ".mj")}

    def __getitem__(self, name: str) -> bytes:
        self._texts[name] = self._texts[name] or (self._root / f"{name}.mj").read_bytes()
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


class Library:
    """The `.mj` files under `root`. `cache` is a folder for what is made of them, or None to keep nothing.

    A `version` must change whenever those files or the compiler's do. With one, a run need not read them all.
    """

    def __init__(self, root: Path, cache: Path | None, version: str = "") -> None:
        self.root = root
        self.sources = _Sources(root)
        self._cache, self._version = cache, version
        self._compiled: dict[str, dict[str, bytes]] = {}

    @cached_property
    def _digests(self) -> tuple[str, str]:
        """Give a digest of the compiler's files, and one of those together with the library's."""
        return cached(self._cache if self._version else None, self._version, self._read_digests)

    def _read_digests(self) -> tuple[str, str]:
        folders = _HERE, _HERE.parent / "classfile"
        code = [(each / path).read_bytes() for each in folders for path in _paths_under(each, ".py", ".lark")]
        compiler = digest([sys.version.encode(), *code])
        return compiler, digest([*map(str.encode, (compiler, *self.sources)), *self.sources.values()])

    def _check_version(self) -> None:
        """Take another fingerprint if a file was edited after the version was given, as in a notebook.

        Or else what is made of the new text would be found again once the edit is undone.
        """
        if self._version:
            (compiler, noted), (_, actual) = self._digests, self._read_digests()
            if actual != noted:
                self._digests = compiler, digest([noted.encode(), actual.encode()])
            self._version = ""

    @property
    def fingerprint(self) -> str:
        """Give a text that changes whenever the library or the compiler does."""
        return self._digests[1]

    @cached_property
    def folder(self) -> Path | None:
        """Give the part of the cache that holds the library's classes and the parser's tables."""
        return self._cache and self._cache / f"lang-{self._digests[0]}"

    @cached_property
    def pipeline(self) -> Pipeline:
        from minijvm.lang.pipeline import Pipeline

        return Pipeline(self.root, self.sources, self.folder)

    def class_bytes(self, name: str) -> bytes | None:
        """The class file for an internal name such as `java/util/HashMap$Node`, if the library has it."""
        file = name.partition("$")[0]
        if file not in self.sources:
            return None
        if file not in self._compiled:
            found = load(self.folder, self._key_of(file)) if self.folder else None
            self._compiled[file] = found or self._compile(file)
        return self._compiled[file].get(name)

    def _compile(self, file: str) -> dict[str, bytes]:
        self._check_version()
        return cached(self.folder, self._key_of(file), lambda: self.pipeline.compile_library_file(file))

    def _key_of(self, file: str) -> str:
        return f"{file}.{self.fingerprint}.classes"


def compile_sources(
    paths: Sequence[Path], library: Library, surroundings: Surroundings | None = None
) -> dict[str, bytes]:
    """The class files of these sources, and then of those that they need, by internal name.

    Raises `CompileError` with all that is wrong in them, or `ClassFileError` for a class that they use.
    """
    return library.pipeline.compile_program(paths, surroundings or Surroundings())
