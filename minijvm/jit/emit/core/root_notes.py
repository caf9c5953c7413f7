"""Notes which variables hold the roots at a safepoint. Only `inspect --stage roots` asks for this."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from minijvm.classfile.descriptors import is_reference
from minijvm.jit.emit.core.state import Activation, Facts, Ref, State, Value
from minijvm.jit.link.classes import NULL
from minijvm.runtime.program import SafepointNote


def note_on(
    frame: Activation, state: State, roots: list[str], keeps_locals: bool, goes_on: bool
) -> SafepointNote:
    """Describe a safepoint that lists these pointers. `goes_on` is false if its call never comes back."""
    outermost = frame.chain()[-1]
    kept = [
        [_kept_local(outermost, slot)] if (state.kept >> slot) & 1 else []
        for slot in range(outermost.body.code.max_locals if keeps_locals else 0)
    ]
    holders: defaultdict[str, list[str]] = defaultdict(list)
    not_roots = {}
    for name, value, is_declared in _variables(frame, state) if goes_on else ():
        if isinstance(value, Ref):
            for path, facts in _with_fields(name, value, state, ()):
                if facts.pointer and facts.can_move:
                    holders[facts.pointer].append(path)
                elif is_declared and path == name:
                    not_roots[name] = _why_it_needs_no_root(facts)
        elif value is None and is_declared and [name] not in kept:
            not_roots[name] = "dead"
    return SafepointNote(goes_on, [holders[pointer] for pointer in roots], kept, not_roots)


def _variables(frame: Activation, state: State) -> Iterator[tuple[str, Value | None, bool]]:
    """Give the name and the value of each local and operand, in this method and those it is inlined into.

    The third item says whether the program's own code declares it as a reference.
    """
    locals_: Sequence[Value | None] = state.locals
    stack: Sequence[Value] = state.stack
    for each in frame.chain():
        method = each.body.method
        where = f" in {re.split('[/$]', method.owner.name)[-1]}.{method.name}" if each.caller else ""
        # Code that the linker adds, such as a synchronized method's locking, sees the parameters.
        index = each.index if method.file.code and each.index < len(method.file.code.instructions) else 0
        in_scope = {v.slot: v for v in each.body.code.variables if v.start <= index < v.end}
        for slot, value in enumerate(locals_):
            variable = in_scope.get(slot)
            is_declared = bool(variable and is_reference(variable.descriptor) and not method.owner.in_library)
            yield (variable.name if variable else _unnamed(each, slot)) + where, value, is_declared
        for depth, operand in enumerate(stack):
            yield f"operand {depth}{where}", operand, False
        locals_, stack = each.callers_values


def _with_fields(name: str, ref: Ref, state: State, outer: tuple[Ref, ...]) -> Iterator[tuple[str, Facts]]:
    """Give a variable and, if its object is never allocated, the fields that stand in the object's place."""
    if ref in state.objects and ref not in outer:
        yield name, state.objects[ref]
        variable, is_inlined, method = name.partition(" in ")
        for field, value in (state.objects[ref].fields or {}).items():
            if isinstance(value, Ref):
                path = f"{variable}.{field.name}{is_inlined}{method}"
                yield from _with_fields(path, value, state, (*outer, ref))


def _why_it_needs_no_root(facts: Facts) -> str:
    if facts.pointer is None:
        return "never allocated"
    return "null" if facts.types == NULL else "a constant outside the heap"


def _kept_local(frame: Activation, slot: int) -> str:
    """Name the variable that last had this slot. Its object is kept even after its scope has ended."""
    earlier = [each for each in frame.body.code.variables if each.slot == slot and each.start <= frame.index]
    last = max(earlier, key=lambda each: (frame.index < each.end, each.start), default=None)
    if last is None or not is_reference(last.descriptor):
        return _unnamed(frame, slot)
    return last.name if frame.index < last.end else f"{last.name} (out of scope)"


def _unnamed(frame: Activation, slot: int) -> str:
    return "this" if slot == 0 and not frame.body.method.is_static else f"local {slot}"
