"""The casts, boxing and widening between a functional interface's method and what implements it."""

from __future__ import annotations

from minijvm.classfile.builder import CodeBuilder
from minijvm.classfile.descriptors import (
    PRIMITIVE_NAMES,
    class_of,
    descriptor_of,
    is_reference,
    opcode_prefix,
    slot_count,
)
from minijvm.classfile.hierarchy import OBJECT_TYPE
from minijvm.classfile.model import MemberRef
from minijvm.jit.dynamic.host import require

BOXES = {
    "Z": "java/lang/Boolean",
    "B": "java/lang/Byte",
    "C": "java/lang/Character",
    "S": "java/lang/Short",
    "I": "java/lang/Integer",
    "J": "java/lang/Long",
    "F": "java/lang/Float",
    "D": "java/lang/Double",
}
NUMBER = "java/lang/Number"

_UNBOXED = {descriptor_of(box): primitive for primitive, box in BOXES.items()}
_WIDER = {"B": "SIJFD", "S": "IJFD", "C": "IJFD", "I": "JFD", "J": "FD", "F": "D"}  # JLS 5.1.2


def convert(code: CodeBuilder, source: str, target: str) -> None:
    """Convert the value on top of the stack from one descriptor to another."""
    if source == target:
        return
    require(source != "V", "an implementation that returns a value")
    if target == "V":
        code.emit("pop2" if slot_count(source) == 2 else "pop")
    elif is_reference(source) and is_reference(target):
        if target != OBJECT_TYPE:
            code.emit("checkcast", class_of(target))
    elif is_reference(source):
        _unbox(code, source, target)
    elif is_reference(target):
        box = descriptor_of(BOXES[source])
        code.emit("invokestatic", MemberRef(BOXES[source], "valueOf", f"({source}){box}"))
        convert(code, box, target)
    else:
        require(target in _WIDER.get(source, ""), "a widening conversion")
        if opcode_prefix(source) != opcode_prefix(target):
            code.emit(f"{opcode_prefix(source)}2{opcode_prefix(target)}")


def _unbox(code: CodeBuilder, source: str, target: str) -> None:
    # Where erasure has hidden which box it is, any kind of number will do.
    primitive = _UNBOXED.get(source, target)
    box = BOXES[primitive] if source in _UNBOXED or primitive in "ZC" else NUMBER
    convert(code, source, descriptor_of(box))
    code.emit("invokevirtual", MemberRef(box, PRIMITIVE_NAMES[primitive] + "Value", "()" + primitive))
    convert(code, primitive, target)
