"""Finds out which registers hold the thread, its collector's state or a card table, at each instruction.

It is a forward dataflow analysis over the text of a function's machine code. A register is known to hold
something only if it does so on every path.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from heapq import heappop, heappush

from minijvm.platform.assembly import Contents


def before_each(
    code: Sequence[str], successors: Sequence[Sequence[int]], step: Callable[[str, Contents], Contents]
) -> list[Contents]:
    """Give what is known before each instruction.

    `successors` has the indexes that can follow each, and `step` gives what is known after one.
    """
    before: dict[int, Contents] = {0: {}}
    pending = [0] if code else []
    while pending:
        index = heappop(pending)
        while pending and pending[0] == index:
            heappop(pending)
        after = step(code[index], before[index])
        for following in successors[index]:
            known = before.get(following)
            common = after if known is None else dict(known.items() & after.items())
            if common != known:
                before[following] = common
                heappush(pending, following)
    return [before.get(index, {}) for index in range(len(code))]
