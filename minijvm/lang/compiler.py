"""Compiles programs, and the library that they are checked against.

The library's classes are compiled a file at a time, when first asked for, and kept on disk. This module is
all that a run with a warm cache imports; `pipeline` does the real work.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from minijvm.lang.cache import cached, digest
from minijvm.lang.surroundings import Surroundings

if TYPE_CHECKING:
    from minijvm.lang.pipeline import Pipeline

_HERE = Path(__file__).parent


def _read_tree(root: Path, *suffixes: str) -> dict[str, bytes]:
    """Read the files under a folder, by their paths from it. Those have slashes, on Windows too."""
    files = {}
    for folder, _, names in os.walk(root):
        prefix = os.path.relpath(folder, root).removeprefix(".")
        for name in names:
            if name.endswith(suffixes):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    files[os.path.join(prefix, name).replace(os.sep, "/")] = file.readall()
    return dict(sorted(files.items()))


class Library:
    """The `.mj` files under `root`. `cache` is a folder for what is made of them, or None to keep nothing."""

    def __init__(self, root: Path, cache: Path | None) -> None:
        self.root = root
        self._cache = cache
        self._compiled: dict[str, dict[str, bytes]] = {}

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """By class name. They are read once, so that the cache's keys describe what was really compiled."""
        return {path.removesuffix(".mj"): text for path, text in _read_tree(self.root, ".mj").items()}

    @cached_property
    def _compiler_version(self) -> str:
        code = [
            *_read_tree(_HERE, ".py", ".lark").values(),
            *_read_tree(_HERE.parent / "classfile", ".py").values(),
        ]
        return digest([sys.version.encode(), *code])

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the library or the compiler does."""
        return digest(
            [self._compiler_version.encode(), *map(str.encode, self.sources), *self.sources.values()]
        )

    @cached_property
    def folder(self) -> Path | None:
        """Give the part of the cache that holds the library's classes and the parser's tables."""
        return self._cache and self._cache / f"lang-{self._compiler_version}"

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
            key = f"{file}.{self.fingerprint}.classes"
            self._compiled[file] = cached(self.folder, key, lambda: self.pipeline.compile_library_file(file))
        return self._compiled[file].get(name)


def compile_sources(
    paths: Sequence[Path], library: Library, surroundings: Surroundings | None = None
) -> dict[str, bytes]:
    """The class files of these sources, and then of those that they need, by internal name.

    Raises `CompileError` with all that is wrong in them, or `ClassFileError` for a class that they use.
    """
    return library.pipeline.compile_program(paths, surroundings or Surroundings())
