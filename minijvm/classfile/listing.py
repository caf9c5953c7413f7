"""Lists bytecode in the manner of `javap -c`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minijvm.classfile.descriptors import class_of, java_class_name, java_name, parse_method
from minijvm.classfile.encoder import shortest_mnemonic
from minijvm.classfile.model import (
    ABSTRACT,
    FINAL,
    NATIVE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    STATIC,
    SYNCHRONIZED,
    ClassFile,
    Code,
    Constant,
    Instruction,
    MemberRef,
    Method,
)
from minijvm.classfile.opcodes import IMPLICIT_CONSTANTS, JUMPS, LOCAL_ACCESSES

_MODIFIERS = {
    PUBLIC: "public",
    PROTECTED: "protected",
    PRIVATE: "private",
    ABSTRACT: "abstract",
    STATIC: "static",
    FINAL: "final",
    SYNCHRONIZED: "synchronized",
    NATIVE: "native",
}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def list_method(cls: ClassFile, method: Method) -> list[str]:
    """The method's declaration, its instructions under their source lines, and its exception handlers."""
    lines = [declaration(cls, method)]
    if (code := method.code) is None:
        return lines
    rows = [
        f"{position(code, index):>8}: {format_instruction(instruction, code)}"
        for index, instruction in enumerate(code.instructions)
    ]
    return [*lines, *under_source_lines(code.instructions, rows), *list_handlers(code)]


def under_source_lines(instructions: Sequence[Instruction], rows: Sequence[str]) -> Iterator[str]:
    """Give the row of each instruction, with a heading wherever the source line changes."""
    last_line = 0
    for instruction, row in zip(instructions, rows, strict=True):
        if instruction.line not in (0, last_line):
            last_line = instruction.line
            yield f"  line {last_line}:"
        yield row


def list_handlers(code: Code) -> Iterator[str]:
    for start, end, target, catches in code.handlers:
        caught = java_class_name(catches) if catches else "anything"
        covered = f"{position(code, start)} through {position(code, end - 1)}"
        yield f"  catch {caught} from {covered} at {position(code, target)}"


def format_instruction(instruction: Instruction, code: Code | None) -> str:
    """One line, as `putfield Node.next:LNode;`. An instruction is named by its shortest encoding.

    Without `code`, a jump's target is taken to be an offset already.
    """
    mnemonic = shortest_mnemonic(instruction.op, instruction.operand)
    return f"{mnemonic} {_format_operand(mnemonic, instruction, code)}".rstrip()


def declaration(cls: ClassFile, method: Method) -> str:
    if method.name == "<clinit>":
        return "static {}"
    parameters, result = parse_method(method.descriptor)
    words = [word for flag, word in _MODIFIERS.items() if method.access & flag]
    words += [cls.describe()] if method.name == "<init>" else [java_name(result), method.name]
    throws = f" throws {', '.join(map(java_class_name, method.throws))}" if method.throws else ""
    return f"{' '.join(words)}({', '.join(map(java_name, parameters))}){throws}"


def position(code: Code | None, index: int) -> int:
    """The byte offset, or the index in code that has never been in a file."""
    offset = code.instructions[index].offset if code and 0 <= index < len(code.instructions) else -1
    return offset if offset >= 0 else index


def _format_operand(mnemonic: str, instruction: Instruction, code: Code | None) -> str:
    op, operand, _, _ = instruction
    if operand is None or mnemonic in IMPLICIT_CONSTANTS or (op in LOCAL_ACCESSES and mnemonic != op):
        return ""
    if op in JUMPS:
        return str(position(code, operand))
    if isinstance(operand, MemberRef):
        return _format_member(operand)
    match op:
        case "ldc":
            return _format_constant(operand)
        case "switch":
            cases = [*operand.cases, ("default", operand.default)]
            return "{ " + ", ".join(f"{key}: {position(code, target)}" for key, target in cases) + " }"
        case "newarray":
            return java_name(operand[1:]) if mnemonic == op else class_of(operand[1:])
        case "iinc" | "multianewarray":
            return f"{operand[0]}, {operand[1]}"
        case "invokedynamic":
            return f"{operand.name}:{operand.descriptor}"
    return str(operand)


def _format_member(member: MemberRef) -> str:
    return f"{member.owner}.{member.name}:{member.descriptor}"


def _format_constant(constant: Constant) -> str:
    kind, value = constant
    match kind:
        case "string":
            return '"' + "".join(map(escape, value)) + '"'
        case "int":
            return str(value)
        case "float":
            return f"float {value:.9g}"
        case "handle":
            return f"handle {_format_member(value.member)}"
        case "dynamic":
            return f"dynamic {value.name}:{value.descriptor}"
    return f"{kind} {value}"


def escape(character: str) -> str:
    return _ESCAPES.get(character) or (character if character.isprintable() else f"\\u{ord(character):04x}")
