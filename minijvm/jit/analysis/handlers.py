"""Finds the handlers that drop their exception unseen, as in `catch (ArithmeticException e) { n++; }`."""

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.world import Body, Helper, World

_THROWN_BY = {
    Helper.NULL_POINTER: "java/lang/NullPointerException",
    Helper.INDEX: "java/lang/ArrayIndexOutOfBoundsException",
    Helper.DIVIDE_BY_ZERO: "java/lang/ArithmeticException",
    Helper.CLASS_CAST: "java/lang/ClassCastException",
    Helper.ARRAY_STORE: "java/lang/ArrayStoreException",
}


def handler_that_ignores(world: World, body: Body, block: Block, fault: Helper) -> Block | None:
    """Give the handler of this fault in a block, if it comes later and never reads the exception."""
    # A jump to the handler passes over the landing, and nothing may pass over the header of a loop.
    if block.landing is None or block.landing.is_header or fault not in _THROWN_BY:
        return None
    caught_as = {None, *(cls.name for cls in world.linker.load(_THROWN_BY[fault]).superclasses())}
    start = next((each.target for each in block.landing.handlers if each.catches in caught_as), None)
    if start is None:
        return None
    handler, (op, slot, _, _) = body.graph.at[start], body.code.instructions[start]
    is_dropped = op == "pop" or (op == "astore" and not (body.graph.live[start + 1] >> slot) & 1)
    return handler if is_dropped and handler.order > block.landing.order > block.order else None
