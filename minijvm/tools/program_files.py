"""What PROGRAM and the class path stand for: which source files, class files and jars."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minijvm.tools.cache import digest
from minijvm.tools.errors import Rejected, UsageError, did_you_mean
from minijvm.tools.messages import warn

SOURCE_SUFFIXES = (".mj", ".java")
_SUFFIXES = (*SOURCE_SUFFIXES, ".class", ".jar")
_MAX_DIGESTED_BYTES = 256 << 20  # A larger file is refused by whatever reads it.

# A class's name in a constant pool: a whole text, or part of a descriptor. It may match more than that.
_MENTION = re.compile(rb"(?s)(?=(?:\x01..|L)([\w$\x80-\xff][\w$/\x80-\xff-]{0,999}))")


class ProgramFiles(NamedTuple):
    path: Path  # PROGRAM, as it was given.
    sources: list[Path]  # Either these are given, or the class path is.
    class_path: list[Path]  # Class files and jars. Of two classes with one name, the earlier counts.
    main_class: str | None = None  # Where PROGRAM names it.
    ignores_class_path: bool = False  # One was given, with sources.

    def fingerprint(self) -> list[tuple[str, str]]:
        """Equal for files that make the same program."""
        files = [(file.name, digest_of(file)) for file in self.sources + self.class_path]
        return [(self.path.name, self.main_class or ""), *files]

    def why_not_found(self, class_name: str) -> str | None:
        """For a class that the user may well think is part of the program."""
        name = class_name.rpartition(".")[2]
        for file in (self.path.parent / f"{name}{suffix}" for suffix in SOURCE_SUFFIXES):
            if self.sources == [self.path] != [file] and os.path.isfile(file):
                return f"to compile {file.name} too, give the folder in place of the file: {file.parent}/"
        if self.ignores_class_path:
            return (
                "a source file cannot use classes from the class path;"
                " put their sources in its folder and give that folder, or compile it with javac"
            )
        return None


def find(program: str, class_path: Sequence[str] = ()) -> ProgramFiles:
    path = Path(program)
    try:
        entries = [
            file
            for each in class_path
            for entry in each.split(os.pathsep)
            for file in _class_path_entry(entry)
        ]
        if not (program and os.path.exists(path)):
            return _named_class(program, class_path, entries)
        if path.is_dir():
            sources = _files_under(path, SOURCE_SUFFIXES)
            classes = [] if sources else _files_under(path, (".class",))
            if not sources and not classes:
                raise UsageError(f"{program}: the folder holds no .mj, .java or .class file")
            return (
                _of_sources(path, sources, class_path)
                if sources
                else ProgramFiles(path, [], classes + entries)
            )
        if path.is_file() and path.suffix.lower() in SOURCE_SUFFIXES:
            return _of_sources(path, [path], class_path)
        if not path.is_file() or path.suffix not in _SUFFIXES:
            raise UsageError(f"{program}: a program is a .mj, .java, .class or .jar file, or a folder")
        return ProgramFiles(
            path, [], (_class_and_its_needs(path) if path.suffix == ".class" else [path]) + entries
        )
    except OSError as error:
        raise UsageError(f"{error.filename or program}: cannot be read: {error.strerror}") from None


def _of_sources(path: Path, sources: list[Path], class_path: Sequence[str]) -> ProgramFiles:
    if class_path:
        warn("ignoring the class path: source files can use only each other and the library")
    return ProgramFiles(path, sources, [], ignores_class_path=bool(class_path))


def _named_class(name: str, class_path: Sequence[str], entries: list[Path]) -> ProgramFiles:
    """`minijvm run -cp out app.Main`, as with `java`: the default class path is the current folder."""
    path = Path(name)
    if re.fullmatch(r"[\w$]+(\.[\w$]+)*", name) and path.suffix not in _SUFFIXES:
        if class_path:
            return ProgramFiles(path, [], entries, name)
        if os.path.isfile(class_file := Path(name.replace(".", "/") + ".class")):
            return ProgramFiles(path, [], _class_and_its_needs(class_file), name)
    neighbours: list[str] = []
    with suppress(OSError, ValueError):
        neighbours = [str(file) for file in path.parent.iterdir() if file.suffix in _SUFFIXES]
    raise UsageError(f"{name}: no such file or folder{did_you_mean(name, neighbours)}")


def _class_path_entry(entry: str) -> list[Path]:
    """Like `java`, pass over what does not exist."""
    path = Path(entry)
    if path.name == "*":
        return sorted(jar for jar in path.parent.glob("*.jar") if jar.is_file())
    if path.is_dir():
        return _files_under(path, (".class",))
    return [path] if path.is_file() else []


def _files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    def walk() -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not name.startswith(".") and name != "META-INF"]
            for name in names:
                if name.endswith(suffixes) and not name.startswith((".", "module-info.")):
                    yield Path(parent, name)

    return sorted(file for file in walk() if file.is_file())


def _class_and_its_needs(path: Path) -> list[Path]:
    """The class file and those that it leads to. Its folder may be a home folder: that is never searched."""
    from minijvm.classfile.classpath import read_classes
    from minijvm.classfile.model import ClassFileError

    try:
        name = next(iter(read_classes([path])), "")
    except ClassFileError as error:
        raise Rejected(str(error)) from None
    root = Path(os.path.normpath(path.parent.joinpath(*[".."] * name.count("/"))))
    files, seen = [path], {os.fsencode(name)}
    for file in files:
        for mention in sorted(set(_MENTION.findall(_read(file))) - seen):
            seen.add(mention)
            if os.path.isfile(needed := root / f"{os.fsdecode(mention)}.class"):
                files.append(needed)
    return files


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.stat().st_size <= _MAX_DIGESTED_BYTES else b""


def digest_of(file: Path) -> str:
    try:
        return digest(_read(file))
    except OSError as error:
        raise UsageError(f"{file}: cannot be read: {error.strerror}") from None
