"""Finds the redundant card marks, by a forward analysis of what holds on every path.

Between two safepoints no object is promoted and no card is cleaned. So a store needs no mark if its holder
was allocated since the last safepoint, or if the same field of the same holder was stored into since then.
The second rule is only right for a barrier that marks whatever the target is, as `card_mark` does.
"""

from minijvm.jit.passes.flow import Allocate, Assign, Copy, Method, Safepoint, Statement, Store

Facts = frozenset[tuple[str, str | None]]
"""Pairs of a variable and one of its fields that needs no mark. None stands for all of a fresh object."""


def redundant_barriers(method: Method) -> set[Store]:
    """Give the stores whose post-write barrier can be left out."""
    at_end: dict[int, Facts] = {0: frozenset()}  # A block that is not here yet rules out nothing.
    while True:
        earlier, redundant = dict(at_end), set()
        for block in method.blocks[1:]:
            facts = frozenset.intersection(*(at_end[each] for each in block.predecessors if each in at_end))
            for each in block.statements:
                if isinstance(each, Store) and facts & {(each.holder, None), (each.holder, each.field)}:
                    redundant.add(each)
                facts = _after(each, facts)
            at_end[block.number] = facts
        if at_end == earlier:
            return redundant


def _after(statement: Statement, facts: Facts) -> Facts:
    match statement:
        case Safepoint():
            return frozenset()
        case Allocate(variable=variable):
            return frozenset({(variable, None)})
        case Assign(variable=variable):
            return _without(variable, facts)
        case Copy(variable=variable, source=source):
            return _without(variable, facts) | {(variable, field) for name, field in facts if name == source}
        case Store(holder=holder, field=field):
            return facts if field is None else facts | {(holder, field)}


def _without(variable: str, facts: Facts) -> Facts:
    return frozenset(fact for fact in facts if fact[0] != variable)
