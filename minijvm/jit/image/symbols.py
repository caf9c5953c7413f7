"""The names by which machine code refers to what only the linker can place."""

from minijvm.classfile.model import MemberRef
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.link.classes import Class, Method

JAVA, CLASS, MIRROR, TARGETS = "java", "class", "mirror", "targets"


def symbol_of(method: Method, loop: Block | None = None) -> str:
    """Give the name by which a method is called, or that of its loop's optimised code.

    It leads to the method's optimised code if there is any at link time, and else through its `Point`.
    """
    return f"{JAVA}:{method}@{loop.start}" if loop else f"{JAVA}:{method}"


def baseline_of(method: Method) -> str:
    return f"baseline:{method}"


def points_of(method: Method) -> str:
    """Name the method's `Point`. Those of its loops follow it."""
    return f"points:{method}"


def counts_of(method: Method) -> str:
    return f"counts:{method}"


def positions_of(function: str) -> str:
    """Name the number to add to a function's own positions. It is no address."""
    return f"positions:{function}"


def info_of(cls: Class) -> str:
    return f"{CLASS}:{cls.name}"


def mirror_of(cls: Class) -> str:
    return f"{MIRROR}:{cls.name}"


def targets_of(call: MemberRef) -> str:
    """Name the table in which baseline code finds a virtual call's target. No name in it can hold a dot."""
    return f"{TARGETS}:{call.owner}.{call.name}.{call.descriptor}"
