"""Finds the local that counts a loop's turns, whatever else the loop holds."""

from typing import NamedTuple

from minijvm.classfile.effects import SHUFFLES, stack_effect
from minijvm.classfile.model import Instruction
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.world import Body

# For each test that leaves a loop: the counter's step, and whether the bound itself still gets a turn.
_EXITS = {
    "if_icmpge": (1, False),
    "if_icmpgt": (1, True),
    "if_icmple": (-1, False),
    "if_icmplt": (-1, True),
    "ifle": (-1, False),
    "iflt": (-1, True),
}
_LIMITS = (-(2**31), 2**31 - 1)


class Counter(NamedTuple):
    """An `int` that moves one step towards a bound in each turn, and never overflows."""

    slot: int
    step: int  # 1 or -1
    bound: int | None  # If it is a constant.
    bound_slot: int | None  # If it is a local that the loop leaves alone.


def counter_in(body: Body, header: Block) -> Counter | None:
    """Give the counter of a loop such as `for (...; i < n; i++)` or `for (...; i >= 0; i--)`, or None."""
    code = body.code.instructions
    test = code[header.start : header.end]
    if len(test) < 2 or test[0].op != "iload" or test[-1].op not in _EXITS:
        return None
    slot, operand, (step, is_inclusive) = test[0].operand, test[1:-1], _EXITS[test[-1].op]
    if (
        body.graph.at[test[-1].operand] in header.loop_body
        or header.landing in header.loop_body  # An exception could lead past the test.
        or _values_pushed(operand) != test[-1].op.startswith("if_")
        or not _steps_once(body, header, slot, step)
    ):
        return None
    bound = bound_slot = None
    match operand:
        case []:
            bound = 0
        case [("ldc", constant, _, _)]:
            bound = constant.value
        case [("iload", local, _, _)] if not (header.assigned_in_loop >> local) & 1:
            bound_slot = local
    may_overflow = is_inclusive and (bound is None or bound in _LIMITS)
    return None if may_overflow else Counter(slot, step, bound, bound_slot)


def _values_pushed(instructions: list[Instruction]) -> int | None:
    """Count the values that these instructions leave, or give None if they touch any that were there."""
    depth = 0
    for op, operand, _, _ in instructions:
        if op in SHUFFLES:
            return None
        taken, result = stack_effect(op, operand)
        if len(taken) > depth:
            return None
        depth += (result not in ("", "V")) - len(taken)
    return depth


def _steps_once(body: Body, header: Block, slot: int, step: int) -> bool:
    """Say whether the loop's only change to a local is this step, in the block that ends each turn."""
    code = body.code.instructions
    latches = [block for block in header.predecessors if block in header.loop_body]
    changes = [
        index
        for block in header.loop_body
        for index in range(block.start, block.end)
        if code[index][:2] == ("istore", slot)
        or (code[index].op == "iinc" and code[index].operand[0] == slot)
    ]
    return (
        len(latches) == 1
        and header.loop_body.intersection(latches[0].exits()) == {header}
        and len(changes) == 1
        and latches[0].start <= changes[0] < latches[0].end
        and code[changes[0]].operand == (slot, step)
    )
