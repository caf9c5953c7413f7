"""Rewrites a synchronized method as one whose body is a synchronized block."""

from minijvm.classfile.model import Code, Constant, Handler, Instruction
from minijvm.classfile.opcodes import RETURNS
from minijvm.jit.classes import Method


def with_explicit_monitor(method: Method, code: Code) -> Code:
    """Every instruction keeps its index, as listings and messages rely on: what is added comes after them.

    So the result starts at `len(code.instructions)`.
    """
    lock, count, line = code.max_locals, len(code.instructions), code.instructions[0].line
    holder = (
        Instruction("aload", 0)
        if not method.is_static
        else Instruction("ldc", Constant("class", method.owner.name))
    )
    enter = [holder, Instruction("dup"), Instruction("astore", lock), Instruction("monitorenter")]
    added = [*enter, Instruction("goto", 0)]
    leave = [Instruction("aload", lock), Instruction("monitorexit")]
    handler = Handler(0, count, count + len(added), None)
    added += [*leave, Instruction("athrow")]
    body = list(code.instructions)
    for index, instruction in enumerate(body):
        if instruction.op in RETURNS:
            body[index] = instruction._replace(op="goto", operand=count + len(added))
            added += [*leave, instruction]
    added = [instruction._replace(line=instruction.line or line) for instruction in added]
    return Code(lock + 1, body + added, [*code.handlers, handler], code.variables)
