"""Finds the loops that can move up a tier while they run: on-stack replacement.

Such a loop is compiled as a function of its own. The baseline calls that at the loop's header, and it
returns where the loop ends. So the rest of the method stays in the baseline, until that is hot too.
"""

from operator import attrgetter

from minijvm.classfile.opcodes import LOADS
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.flow_graph import Node
from minijvm.jit.analysis.world import Body

STAYS_IN_LOOP = -1  # What a loop's function returns if it cannot run yet, and has done nothing.


def replaceable_loops(body: Body) -> list[Block]:
    """List the headers of the loops whose values all lie in locals, as is nearly always so."""

    def is_replaceable(header: Block) -> bool:
        stacks = (stack_at(body, target) for target in exits_of(header))
        # An exception that leaves the loop is alone on the stack.
        are_plain = all(not stack or (len(stack) == 1 and isinstance(stack[0], Node)) for stack in stacks)
        return are_plain and not stack_at(body, header)

    headers = (block for block in body.graph.blocks if block.is_header and body.graph.is_reducible)
    return list(filter(is_replaceable, headers))


def exits_of(header: Block) -> list[Block]:
    """List the blocks outside a loop that it leads to. Its function returns an index into this list."""
    targets = {target for block in header.loop_body for target in block.exits()}
    return sorted(targets - header.loop_body, key=attrgetter("order"))


def stack_at(body: Body, block: Block) -> list[Node | str | None]:
    return body.joins[block][body.code.max_locals :]


def locals_used_in(body: Body, header: Block) -> int:
    """Give the set of the locals that a loop reads or assigns."""
    used = header.assigned_in_loop
    for block in header.loop_body:
        for op, operand, _, _ in body.code.instructions[block.start : block.end]:
            used |= (1 << operand) if op in LOADS else 0
    return used
