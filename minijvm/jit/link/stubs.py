"""Bytecode that the JIT adds to a program's methods, and that calls the VM's part of the library."""

from minijvm.classfile.model import Constant, Instruction, MemberRef


class Internal(MemberRef):
    """Names a method that added code may call, although a program's own code may not."""


END_RUN = Internal("minijvm/internal/Faults", "missing", "(Ljava/lang/String;)Ljava/lang/Throwable;")
CONFLICT = END_RUN._replace(name="conflict")


def ending_the_run(message: str, line: int = 0) -> list[Instruction]:
    """Give instructions that print the message and exit. The `athrow` only marks the path as cold."""
    return throwing(END_RUN, message, line)


def throwing(maker: Internal, message: str, line: int = 0) -> list[Instruction]:
    """Give instructions that throw what a method makes of the message."""
    steps = [("ldc", Constant("string", message)), ("invokestatic", maker), ("athrow", None)]
    return [Instruction(op, operand, line) for op, operand in steps]
