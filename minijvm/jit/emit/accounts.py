"""Accounts for each of the program's stores once its code is written: those with no code, and the dropped."""

from collections.abc import Iterator
from contextlib import suppress

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.model import ClassFile, ClassFileError, Code, Method
from minijvm.jit.emit.heap.barrier_sites import DROPPED
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.link.linker import ClassFiles
from minijvm.jit.settings import DroppedBarrier, SettingsError
from minijvm.runtime.program import Store

NEVER_CALLED = "the method is never called"
NEVER_REACHED = "no path reaches it"


def account_for_other_stores(unit: Unit) -> None:
    """List the program's stores that got no code, so that `inspect` can say why."""
    files, positions = unit.world.linker.files, unit.positions
    compiled = {
        (*positions[store.position][:3], positions[store.position].instruction) for store in unit.stores
    }
    entered = {position[:3] for position in positions}
    for cls, method, code in _readable_methods(files):
        key = cls.name, method.name, method.descriptor
        for index, (op, operand, line, _) in enumerate(code.instructions):
            is_store = op == "aastore" or (
                op in ("putfield", "putstatic") and is_reference(operand.descriptor)
            )
            if is_store and (*key, index) not in compiled:
                reason = NEVER_REACHED if key in entered else NEVER_CALLED
                position = unit.position(cls, method, line, index, 0)
                kind = "element" if op == "aastore" else "field" if op == "putfield" else "static"
                unit.stores.append(Store(position, None, kind, reason, reason))  # type: ignore[arg-type]


def _readable_methods(files: ClassFiles) -> Iterator[tuple[ClassFile, Method, Code]]:
    """Give the program's methods. A damaged class that nothing has loaded is passed over."""
    for name in files.program:
        with suppress(ClassFileError):
            if cls := files.find(name):
                yield from [(cls, method, method.code) for method in cls.methods if method.code]


def _why_absent(store: Store, dropped: DroppedBarrier) -> str | None:
    """Give the reason why a load or a store lacks this kind of barrier, or None if it has it."""
    return {"pre": store.no_pre_write, "post": store.no_post_write, "load": store.no_load}[dropped.barrier]


def check_dropped_barriers(unit: Unit) -> None:
    """Raise `SettingsError` if the user has dropped a barrier on a line that has none.

    To drop both write barriers, as `store@LINE` does, it is enough that the line has one of them.
    """
    positions = unit.positions

    def line_of(position: int) -> int:
        while position and positions[position].in_library:
            position = positions[position].inlined_into
        return positions[position].line

    for dropped in (each for each in unit.settings.dropped if each.line is not None):
        is_load, line = dropped.barrier == "load", dropped.line
        on_line = [each for each in unit.stores if line_of(each.position) == line]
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
