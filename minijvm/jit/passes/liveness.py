"""Liveness analysis. A local must be a root if some path leads to a read of it, with no write on the way."""

from minijvm.jit.passes.bytecode import Method


def live_locals(method: Method) -> list[set[int]]:
    """Give, for each instruction, the locals whose references may still be read when it is about to run."""
    live: list[set[int]] = [set() for _ in method.instructions]
    changed = True
    while changed:
        changed = False
        for each in reversed(method.instructions):
            before = {local for next in each.successors + each.handlers for local in live[next]}
            if each.local is not None and each.op == "astore":
                before.discard(each.local)
            elif each.local is not None and each.op == "aload":
                before.add(each.local)
            changed |= before != live[each.number]
            live[each.number] = before
    return live
