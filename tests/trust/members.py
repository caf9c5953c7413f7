"""Compares the library's classes with a JDK's: which public members of those classes do we have?

A member counts if a class file that names it links, so we may declare it or inherit it. Protected members
count as public, because a program's subclass can use them.
"""

import functools
import subprocess
import tempfile
from pathlib import Path

from minijvm.classfile.model import PROTECTED, PUBLIC, SYNTHETIC
from minijvm.classfile.reader import read_class
from minijvm.tools.building import cache
from minijvm.tools.building.front_end import library_in


def jdk_classes(java_home, folder):
    """Unpacks the JDK's `java.*` classes into the folder, and gives their files by class name."""
    command = [java_home / "bin/jimage", "extract", "--dir", folder, "--include"]
    subprocess.run(
        [*command, "regex:/java[.](base|management)/java/.*", java_home / "lib/modules"], check=True
    )
    files = Path(folder).rglob("*.class")
    return {"/".join(file.relative_to(folder).with_suffix("").parts[1:]): file for file in files}


def members_of(cls):
    return {
        (member.name, member.descriptor)
        for member in (*cls.fields, *cls.methods)
        if member.access & (PUBLIC | PROTECTED) and not member.access & SYNTHETIC
    }


def compare(java_home, prefix=""):
    """Gives, for each public class that both have, the JDK's members and those of them that we lack."""
    library = library_in(cache.Cache.of_user())

    @functools.cache
    def ours(name):
        data = library.class_bytes(name)
        return data and read_class(data, name)

    def linkable(cls):
        parents = [ours(name) for name in (cls.superclass, *cls.interfaces) if name]
        inherited = {member for parent in parents for member in linkable(parent) if member[0] != "<init>"}
        return inherited | {(member.name, member.descriptor) for member in (*cls.fields, *cls.methods)}

    with tempfile.TemporaryDirectory() as folder:
        for name, file in sorted(jdk_classes(java_home, folder).items()):
            if name.startswith(prefix) and ours(name):
                theirs = read_class(file.read_bytes(), name)
                if theirs.access & PUBLIC:
                    yield name, members_of(theirs), members_of(theirs) - linkable(ours(name))
