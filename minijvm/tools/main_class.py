"""Chooses the class whose `main` starts the program."""

from __future__ import annotations

from collections.abc import Mapping

from minijvm.classfile.classpath import jar_main_class
from minijvm.classfile.model import PUBLIC, STATIC, ClassFile
from minijvm.classfile.reader import read_class, read_class_name
from minijvm.tools.errors import Rejected, UsageError, did_you_mean
from minijvm.tools.program_files import ProgramFiles

_WANTED = "public static void main(String[] args)"


def choose(files: ProgramFiles, classes: Mapping[str, bytes], asked: str | None) -> str:
    """Its internal name."""
    asked = asked or files.main_class or _implied(files)
    if asked:
        return _named(asked, classes, files)
    # Only a class that spells out the name can declare the method.
    mains = [name for name, data in classes.items() if b"main" in data and _has_main(read_class(data, name))]
    if not mains:
        raise Rejected(f"{files.path}: error: no class has a method `{_WANTED}`")
    like_the_file = [name for name in mains if name.rpartition("/")[2] == files.path.stem]
    if len(like_the_file or mains) > 1:
        names = ", ".join(sorted(name.replace("/", ".") for name in mains))
        raise UsageError(f"{files.path}: several classes have a main method; choose with --main from {names}")
    return (like_the_file or mains)[0]


def _implied(files: ProgramFiles) -> str | None:
    if files.path.suffix == ".class" and files.path.is_file():
        return read_class_name(files.path.read_bytes(), str(files.path))
    return jar_main_class(files.path) if files.path.suffix == ".jar" and files.path.is_file() else None


def _named(asked: str, classes: Mapping[str, bytes], files: ProgramFiles) -> str:
    """`a.Outer$Inner` may also be written `a.Outer.Inner` or, where that is clear, `Inner`."""

    def dotted(name: str) -> str:
        return name.replace("/", ".").replace("$", ".")

    exact = [name for name in classes if dotted(name) == dotted(asked)]
    found = exact or [name for name in classes if dotted(name).endswith("." + dotted(asked))]
    if len(found) != 1:
        advice = did_you_mean(dotted(asked), map(dotted, found or classes))
        where = " on the class path" if files.main_class else ""
        raise UsageError(f"{files.path}: there is no class {asked.replace('/', '.')}{where}{advice}")
    declaring: str | None = found[0]
    for _ in classes:  # The method may be inherited. The chain of a faulty class may be a loop.
        if declaring is None or declaring not in classes:
            break
        cls = read_class(classes[declaring], declaring)
        if _has_main(cls):
            return found[0]
        declaring = cls.superclass
    raise Rejected(f"{files.path}: error: class {dotted(found[0])} has no method `{_WANTED}`")


def _has_main(cls: ClassFile) -> bool:
    return any(
        (method.name, method.descriptor) == ("main", "([Ljava/lang/String;)V")
        and method.access & (PUBLIC | STATIC) == PUBLIC | STATIC
        for method in cls.methods
    )
