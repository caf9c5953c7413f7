"""Accounts for each of the program's stores once its code is written: those with no code, and the dropped."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.model import ClassFile, ClassFileError, Code, Method
from minijvm.jit.emit.heap.barrier_sites import DROPPED
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.link.linker import ClassFiles
from minijvm.jit.settings import DroppedBarrier, SettingsError
from minijvm.runtime.program import NOWHERE, Function, Store, StoreKind, Tier

NEVER_CALLED = "the method is never called"
NEVER_REACHED = "no path reaches it"


def other_stores(unit: Unit, functions: Iterable[Function]) -> Function:
    """Give a stand-in for a function, with the program's stores that got no code and the reasons why."""
    compiled, entered = set(), set()
    for function in functions:
        entered |= {position[:3] for position in function.positions}
        places = (function.position(store.position) for store in function.stores)
        compiled |= {(*position[:3], position.instruction) for position in places}
    others = Function("", ("", "", ""), Tier.BASELINE, [], [], {}, [], 0)
    for cls, method, code in _readable_methods(unit.world.linker.files):
        key = cls.name, method.name, method.descriptor
        for index, (op, operand, line, _) in enumerate(code.instructions):
            is_store = op == "aastore" or (
                op in ("putfield", "putstatic") and is_reference(operand.descriptor)
            )
            if is_store and (*key, index) not in compiled:
                reason = NEVER_REACHED if key in entered else NEVER_CALLED
                kind: StoreKind = "element" if op == "aastore" else "field" if op == "putfield" else "static"
                others.positions.append((*key, cls.source_file, line, index, False, 0))
                others.stores.append(Store(len(others.positions), None, kind, reason, reason))
    return others


def _readable_methods(files: ClassFiles) -> Iterator[tuple[ClassFile, Method, Code]]:
    """Give the program's methods. A damaged class that nothing has loaded is passed over."""
    for name in files.program:
        with suppress(ClassFileError):
            if cls := files.find(name):
                yield from [(cls, method, method.code) for method in cls.methods if method.code]


def _why_absent(store: Store, dropped: DroppedBarrier) -> str | None:
    """Give the reason why a load or a store lacks this kind of barrier, or None if it has it."""
    return {"pre": store.no_pre_write, "post": store.no_post_write, "load": store.no_load}[dropped.barrier]


def check_dropped_barriers(unit: Unit, functions: Sequence[Function]) -> None:
    """Raise `SettingsError` if the user has dropped a barrier on a line that has none.

    To drop both write barriers, as `store@LINE` does, it is enough that the line has one of them.
    """

    def line_of(function: Function, position: int) -> int:
        return (function.in_program(position) or NOWHERE).line

    for dropped in (each for each in unit.settings.dropped if each.line is not None):
        is_load, line = dropped.barrier == "load", dropped.line
        on_line = [each for f in functions for each in f.stores if line_of(f, each.position) == line]
        reasons = [_why_absent(each, dropped) for each in on_line if (each.kind == "load") == is_load]
        access = "load" if is_load else "store"
        if not reasons:
            raise SettingsError(f"line {line} holds no {access} of a reference")
        other = DroppedBarrier("post" if dropped.barrier == "pre" else "pre", line)
        drops_both = not is_load and other in unit.settings.dropped
        if drops_both and None not in reasons and any(_why_absent(s, other) == DROPPED for s in on_line):
            continue
        if DROPPED not in reasons and None in reasons:  # Only `access.clone` runs barriers of its own accord.
            raise SettingsError(
                f"the {dropped.name} barrier on line {line} cannot be dropped:"
                " this collector runs it inside `clone`"
            )
        if DROPPED not in reasons:
            raise SettingsError(
                f"the {access} on line {line} has no {dropped.name} barrier to drop: {reasons[0]}"
            )
