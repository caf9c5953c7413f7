"""Reads the library's classes while the front end is still busy with the program's sources.

Which of them the program needs is not known by then, so those of the last program are read.
"""

from collections import defaultdict
from collections.abc import Callable

from minijvm.classfile.model import ClassFile
from minijvm.classfile.reader import read_class
from minijvm.jit.analysis.world import World
from minijvm.lang.compiler import Library
from minijvm.tools.building.cache import Cache

_KEY = "reached-last"


def read(cache: Cache, library: Library, has_time: Callable[[], bool]) -> list[ClassFile]:
    """Read classes, and decode the methods that were reached, for as long as there is time."""
    files = []
    for name, reached in (cache.find(_KEY) or {}).items():
        if not has_time():
            break
        if data := library.class_bytes(name):
            files.append(read_class(data, f"{name}.class"))
            _ = [method.code for method in files[-1].methods if (method.name, method.descriptor) in reached]
    return files


def note(cache: Cache, world: World) -> None:
    """Keep the names of the library's methods that this program reaches."""
    reached = defaultdict(set)
    for method in world.bodies:
        if method.owner.in_library and not method.owner.is_generated:
            reached[method.owner.name].add((method.name, method.descriptor))
    cache.put(_KEY, dict(reached))
