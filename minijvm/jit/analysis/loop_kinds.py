"""Kinds of innermost loop that get special treatment."""

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.model import Instruction
from minijvm.classfile.opcodes import ARRAY_LOADS, ARRAY_STORES, BRANCHES, INVOKES, LOADS
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.counters import counter_in
from minijvm.jit.analysis.world import Body
from minijvm.jit.link.classes import Field

MAX_SIZE = 160

# The instructions of a loop's test that may run twice, because they change nothing.
_REPEATABLE = (
    LOADS | ARRAY_LOADS | {"ldc", "getstatic", "getfield", "arraylength", "iadd", "isub", "i2l", "lcmp"}
)


def is_worth_peeling(body: Body, header: Block) -> bool:
    """Say whether to write the loop's first turn apart, as pays for a small loop over arrays.

    It must not allocate or store references: a safepoint in it would make LLVM load everything again.
    """
    code = _small_innermost_loop(body, header).values()
    return (
        not body.method.owner.in_library
        and any(op in ARRAY_LOADS or op in ARRAY_STORES for op, *_ in code)
        and not any(op in ("aastore", "new", "newarray") for op, *_ in code)
        and not any(op == "putfield" and is_reference(field.descriptor) for op, field, *_ in code)
    )


def counter_of(body: Body, header: Block, may_call: bool) -> int | None:
    """Give the local `i` of a counted loop, `for (...; i < n; i++)` around plain arithmetic; or else None.

    Such a loop waits for no other thread, and each turn is short unless it makes a call.
    """
    code, counter = _small_innermost_loop(body, header), counter_in(body, header)
    if not code or not counter:
        return None
    *bound, test = [code[index].op for index in range(header.start + 1, header.end)]
    fields = [field for index in code if isinstance(field := body.operands.get(index), Field)]
    is_counted = (
        test == "if_icmpge"
        and bound in (["iload"], ["ldc"], ["getstatic"], ["aload", "arraylength"], ["aload", "getfield"])
        and not any((op in INVOKES and not may_call) or op == "monitorenter" for op, *_ in code.values())
        and not any(field.is_volatile for field in fields)
    )
    return counter.slot if is_counted else None


def may_vectorise(body: Body, header: Block) -> bool:
    """Say whether a loop steps by one, stores no references, and begins with a test that can be repeated."""
    code, live = _small_innermost_loop(body, header).values(), body.graph.live
    if not code:
        return False
    *operands, test = body.code.instructions[header.start : header.end]
    return (
        test.op in BRANCHES
        and body.graph.at[test.operand] not in header.loop_body
        and all(op in _REPEATABLE for op, *_ in operands)
        and not live[header.start] & ~live[header.end - 1]
        and any(op == "ladd" or (op == "iinc" and abs(operand[1]) == 1) for op, operand, *_ in code)
        and not any(op in ("aastore", "new", "newarray") for op, *_ in code)
    )


def _small_innermost_loop(body: Body, header: Block) -> dict[int, Instruction]:
    """Give the instructions of a small innermost loop by their indexes, or none for any other loop."""
    blocks = header.loop_body
    is_plain = not any(block.handlers or (block.is_header and block is not header) for block in blocks)
    if (
        not is_plain
        or not body.graph.is_reducible
        or sum(block.end - block.start for block in blocks) > MAX_SIZE
    ):
        return {}
    return {
        index: body.code.instructions[index] for block in blocks for index in range(block.start, block.end)
    }
