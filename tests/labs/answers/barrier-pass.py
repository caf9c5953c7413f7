"""The four steps of the handout, with its two kinds of tuple."""

from minijvm.jit.passes.flow import Allocate, Assign, Copy, Method, Safepoint, Store


def forget(facts, variable):
    return {fact for fact in facts if fact[1] != variable}


def transfer(facts, it):
    if isinstance(it, Safepoint):
        return set()
    if isinstance(it, Allocate):
        return {("fresh", it.variable)}
    if isinstance(it, Assign):
        return forget(facts, it.variable)
    if isinstance(it, Copy):
        inherited = {(kind, it.variable, *rest) for kind, name, *rest in facts if name == it.source}
        return inherited | forget(facts, it.variable)
    if it.field is not None:
        return facts | {("marked", it.holder, it.field)}
    return facts


def walk(block, ends, found):
    known = [ends[each] for each in block.predecessors if ends[each] is not None]
    facts = set.intersection(*known) if known else set()
    for it in block.statements:
        if isinstance(it, Store) and (
            ("fresh", it.holder) in facts or ("marked", it.holder, it.field) in facts
        ):
            found.add(it)
        facts = transfer(facts, it)
    return facts


def redundant_barriers(method: Method) -> set[Store]:
    ends, earlier, redundant = [None] * len(method.blocks), None, set()
    while ends != earlier:
        earlier = list(ends)
        for block in method.blocks:
            ends[block.number] = walk(block, ends, set())
    for block in method.blocks:
        walk(block, ends, redundant)
    return redundant
