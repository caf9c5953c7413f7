"""What each instruction takes from the operand stack, and what it leaves there."""

from __future__ import annotations

from functools import cache
from typing import Any

from minijvm.classfile.descriptors import THROWABLE, descriptor_of, parse_method
from minijvm.classfile.hierarchy import NULL, OBJECT_TYPE, STRING_TYPE, verification_type
from minijvm.classfile.model import ClassFileError, Constant, MemberRef
from minijvm.classfile.opcodes import BRANCHES, FIELD_ACCESSES, INVOKES

Effect = tuple[tuple[str, ...], str]
"""The verification types of the operands, deepest first, and of the result, which is `V` for none."""

# Operand types that no descriptor expresses.
ANY_REFERENCE = "a reference"  # Even one that is uninitialised.
ANY_ARRAY = "an array"
BYTE_OR_BOOLEAN_ARRAY = "a byte or boolean array"

# Instructions that rearrange the stack: the sizes in slots of the groups that each takes, deepest first,
# and the order in which it puts them back.
SHUFFLES = {
    "pop": ((1,), ()),
    "pop2": ((2,), ()),
    "dup": ((1,), (0, 0)),
    "dup2": ((2,), (0, 0)),
    "dup_x1": ((1, 1), (1, 0, 1)),
    "dup_x2": ((2, 1), (1, 0, 1)),
    "dup2_x1": ((1, 2), (1, 0, 1)),
    "dup2_x2": ((2, 2), (1, 0, 1)),
    "swap": ((1, 1), (1, 0)),
}

_CONSTANT_TYPES = {
    "int": "I",
    "long": "J",
    "float": "F",
    "double": "D",
    "string": STRING_TYPE,
    "class": "Ljava/lang/Class;",
    "method type": "Ljava/lang/invoke/MethodType;",
    "handle": "Ljava/lang/invoke/MethodHandle;",
}


def _fixed_effects() -> dict[str, Effect]:
    numbers = {"i": "I", "l": "J", "f": "F", "d": "D"}
    effects: dict[str, Effect] = {
        **dict.fromkeys(("nop", "goto", "iinc", "return"), ((), "V")),
        **dict.fromkeys(("i2b", "i2c", "i2s"), (("I",), "I")),
        **dict.fromkeys(("fcmpl", "fcmpg"), (("F", "F"), "I")),
        **dict.fromkeys(("dcmpl", "dcmpg"), (("D", "D"), "I")),
        **{op: (("I", "I") if op.startswith("if_") else ("I",), "V") for op in BRANCHES},
        **dict.fromkeys(("if_acmpeq", "if_acmpne"), ((ANY_REFERENCE, ANY_REFERENCE), "V")),
        **dict.fromkeys(("ifnull", "ifnonnull", "monitorenter", "monitorexit"), ((ANY_REFERENCE,), "V")),
        "lcmp": (("J", "J"), "I"),
        "switch": (("I",), "V"),
        "aconst_null": ((), NULL),
        "arraylength": ((ANY_ARRAY,), "I"),
        "instanceof": ((OBJECT_TYPE,), "I"),
        "athrow": ((descriptor_of(THROWABLE),), "V"),
    }
    for prefix, type_ in (numbers | {"a": ANY_REFERENCE}).items():
        effects[prefix + "load"] = (), type_
        effects[prefix + "store"] = effects[prefix + "return"] = (type_,), "V"
    for prefix, type_ in numbers.items():
        for name in ("add", "sub", "mul", "div", "rem") + ("and", "or", "xor") * (prefix in "il"):
            effects[prefix + name] = (type_, type_), type_
        for name in ("shl", "shr", "ushr") * (prefix in "il"):
            effects[prefix + name] = (type_, "I"), type_
        effects[prefix + "neg"] = (type_,), type_
        effects |= {f"{prefix}2{to}": ((type_,), numbers[to]) for to in numbers if to != prefix}
    for prefix, element in (numbers | {"a": OBJECT_TYPE, "b": "B", "c": "C", "s": "S"}).items():
        array = BYTE_OR_BOOLEAN_ARRAY if prefix == "b" else "[" + element
        effects[prefix + "aload"] = (array, "I"), verification_type(element)
        effects[prefix + "astore"] = (array, "I", verification_type(element)), "V"
    return effects


_FIXED_EFFECTS = _fixed_effects()


def stack_effect(op: str, operand: Any) -> Effect:
    """The effect of any instruction outside `SHUFFLES`, as far as it follows from the instruction alone."""
    if op in _FIXED_EFFECTS:
        return _FIXED_EFFECTS[op]
    if op in INVOKES or op in FIELD_ACCESSES:
        return _member_effect(op, operand)
    match op:
        case "ldc":
            return (), constant_type(operand)
        case "new":
            return (), descriptor_of(operand)
        case "checkcast":
            return (OBJECT_TYPE,), descriptor_of(operand)
        case "newarray":
            return ("I",), operand
        case "multianewarray":
            return ("I",) * operand[1], operand[0]
        case "invokedynamic":
            return _call_effect(operand.descriptor)
    raise ClassFileError(f"unknown instruction {op}")


def constant_type(constant: Constant) -> str:
    if constant.kind == "dynamic":
        return verification_type(constant.value.descriptor)
    return _CONSTANT_TYPES[constant.kind]


def _call_effect(descriptor: str) -> Effect:
    parameters, result = parse_method(descriptor)
    return tuple(map(verification_type, parameters)), verification_type(result)


@cache
def _member_effect(op: str, member: MemberRef) -> Effect:
    receiver = () if op.endswith("static") else (descriptor_of(member.owner),)
    if op in INVOKES:
        parameters, result = _call_effect(member.descriptor)
        return receiver + parameters, result
    value = verification_type(member.descriptor)
    return (receiver, value) if op.startswith("get") else ((*receiver, value), "V")
