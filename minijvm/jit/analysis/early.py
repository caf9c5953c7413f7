"""Chooses the classes to initialise before `main`, so that hot code need not ask whether they are.

The test itself is cheap, but its slow path is a safepoint, and LLVM moves no load across one.
A class qualifies only if no program could tell the difference.
"""

from minijvm.classfile.opcodes import ARRAY_STORES, LOADS, RETURNS
from minijvm.jit.analysis.estimate import Estimate
from minijvm.jit.analysis.world import Body, Helper, World
from minijvm.jit.link.classes import Class, Field, Method

MAX_METHODS = 24
MAX_ELEMENTS = 1024


def initialised_early(world: World, estimate: Estimate) -> list[Class]:
    used_when_hot = {
        operand.owner
        for body in world.bodies.values()
        for block in body.graph.blocks
        if not block.is_cold and (estimate.runs_often(body) or block.loop_depth)
        for index in range(block.start, block.end)
        if isinstance(operand := body.operands.get(index), Field | Method) and operand.is_static
    }
    return [cls for cls in world.initialised if cls in used_when_hot and _is_unobservable(world, cls)]


def may_leak_while_initialising(world: World, cls: Class) -> bool:
    """Say whether an instance, a lambda or a subclass can be ready for use before the initialiser ends.

    The library's initialisers neither fail nor hand anything out, so for them only a subclass matters.
    """
    initialisers = filter(None, (each.initialiser for each in cls.supertypes))
    bodies = [world.bodies[method] for method in initialisers if method in world.bodies]
    seen = set(bodies)
    for body in bodies:
        for operand in body.operands.values():
            other = operand.owner if isinstance(operand, Field | Method) else operand
            if not other or not other.needs_initialising or other in cls.supertypes:
                continue
            if cls in other.supertypes or not (cls.in_library or other.in_library):
                return True
        for _, callee in body.calls:
            owner = callee.method.owner
            if not cls.in_library and (owner.is_generated or not owner.in_library):
                return True
            if callee not in seen:
                seen.add(callee)
                bodies.append(callee)
    return False


def _is_unobservable(world: World, cls: Class) -> bool:
    if cls.initialised_first or cls.initialiser is None:
        return False
    bodies = [world.bodies[cls.initialiser]]
    for body in bodies:
        bodies += dict.fromkeys(
            callee for block, callee in body.calls if not block.is_cold and callee not in bodies
        )
        if len(bodies) > MAX_METHODS or not _keeps_to(cls, body):
            return False
    if Helper.INTERN in world.helpers and not cls.in_library and any(map(_has_literal, bodies)):
        return False  # `intern` can tell whether a literal has run.
    # The library's initialisers end, and throw nothing. A program's must show that they do.
    return all(
        body.method.owner.in_library if cls.in_library else _cannot_fail(body, bodies) for body in bodies
    )


def _has_literal(body: Body) -> bool:
    return any(op == "ldc" and operand.kind == "string" for op, operand, _, _ in body.code.instructions)


def _keeps_to(cls: Class, body: Body) -> bool:
    """Say whether the method touches no other class's state, and starts no other class's initialiser."""
    for index, operand in body.operands.items():
        if isinstance(operand, Field) and operand.is_static and operand.owner is not cls:
            return False
        if isinstance(operand, Method) and operand.is_static:
            operand = operand.owner
        elif body.code.instructions[index].op != "new":
            continue
        if isinstance(operand, Class) and operand is not cls and operand.needs_initialising:
            return False
    return True


def _cannot_fail(body: Body, bodies: list[Body]) -> bool:
    """Say whether the method surely ends, and throws nothing.

    It must be straight-line code that stores constants, small arrays and new objects, as an enum's is.
    """
    if any(callee.calls and callee in bodies[: bodies.index(body) + 1] for _, callee in body.calls):
        return False  # It may recurse.
    stack: list[object] = []  # A constant int, the indexes of a new array, "object" if not null, or None.
    for index, (op, operand, _, _) in enumerate(body.code.instructions):
        member = body.operands.get(index)
        if op == "ldc":
            stack.append(operand.value if operand.kind == "int" else None)
        elif op == "new" or (op == "aload" and operand == 0 and body.method.name == "<init>"):
            stack.append("object")
        elif op in LOADS or op in ("getstatic", "aconst_null"):
            stack.append(None)
        elif op == "dup":
            stack.append(stack[-1])
        elif op == "putstatic":
            stack.pop()
        elif op == "putfield" and stack[-2] == "object":
            del stack[-2:]
        elif op == "newarray" and isinstance(length := stack[-1], int) and 0 <= length <= MAX_ELEMENTS:
            stack[-1] = range(length)
        elif op in ARRAY_STORES and isinstance(indexes := stack[-3], range) and stack[-2] in indexes:
            del stack[-3:]
        elif (
            isinstance(member, Method)
            and not member.is_native
            and (member.is_static or member.name == "<init>")
        ):
            stack[len(stack) - len(member.parameters) :] = [None] * (member.result != "V")
        elif op not in RETURNS:
            return False
    return True
