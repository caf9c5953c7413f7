"""A record's `toString`, `hashCode` and `equals` (`ObjectMethods`), with HotSpot's results."""

from __future__ import annotations

from minijvm.classfile.builder import CodeBuilder, Label
from minijvm.classfile.descriptors import descriptor_of, is_reference, slot_count
from minijvm.classfile.hierarchy import OBJECT_TYPE, STRING_TYPE
from minijvm.classfile.model import CallSite, ClassFile, Constant, MemberRef
from minijvm.classfile.opcodes import HANDLE_INSTRUCTIONS
from minijvm.jit.dynamic.concatenation import Part, emit_concatenation
from minijvm.jit.dynamic.conversions import BOXES
from minijvm.jit.dynamic.host import Host, require, values_of

_OBJECTS = "java/util/Objects"
_THIS, _OTHER = 0, 1


def object_method(host: Host, site: CallSite) -> MemberRef:
    record, names, *getters = values_of(
        site.arguments, ["class", "string"] + ["handle"] * (len(site.arguments) - 2)
    )
    fields = [getter.member for getter in getters]
    require(record == host.cls.name, "to be in the record itself")
    require(all(HANDLE_INSTRUCTIONS[getter.kind] == "getfield" for getter in getters), "handles to fields")
    require(all(field.owner == record and host.may_use(field) for field in fields), "the record's own fields")
    this = descriptor_of(record)
    descriptors = {
        "toString": f"({this}){STRING_TYPE}",
        "hashCode": f"({this})I",
        "equals": f"({this}{OBJECT_TYPE})Z",
    }
    require(descriptors.get(site.name) == site.descriptor, "to be toString, hashCode or equals")
    code = CodeBuilder(slot_count(site.descriptor))
    match site.name:
        case "toString":
            _to_string(code, _simple_name(host.cls), names.split(";") if names else [], fields)
        case "hashCode":
            _hash_code(code, fields)
        case "equals":
            _equals(code, record, fields)
    return host.add_helper("Record", site.name, site.descriptor, code)


def _simple_name(cls: ClassFile) -> str:
    nested = (inner.simple_name for inner in cls.inner_classes if inner.name == cls.name)
    return next(nested, None) or cls.name.rpartition("/")[2]


def _get(code: CodeBuilder, slot: int, field: MemberRef) -> None:
    code.emit("aload", slot)
    code.emit("getfield", field)


def _to_string(code: CodeBuilder, record: str, names: list[str], fields: list[MemberRef]) -> None:
    require(len(names) == len(fields), "a name for each field")
    parts: list[Part] = []
    for name, field in zip(names, fields, strict=True):
        slot = code.new_local(field.descriptor)
        _get(code, _THIS, field)
        code.store(field.descriptor, slot)
        parts += f", {name}=" if parts else f"{record}[{name}=", (field.descriptor, slot)
    emit_concatenation(code, [*parts, "]" if parts else f"{record}[]"])
    code.emit("areturn")


def _hash_code(code: CodeBuilder, fields: list[MemberRef]) -> None:
    code.emit("ldc", Constant("int", 0))
    for field in fields:
        code.emit("ldc", Constant("int", 31))
        code.emit("imul")
        _get(code, _THIS, field)
        if is_reference(field.descriptor):
            code.emit("invokestatic", MemberRef(_OBJECTS, "hashCode", f"({OBJECT_TYPE})I"))
        elif field.descriptor in "ZJFD":  # Any other primitive is its own hash code.
            code.emit(
                "invokestatic", MemberRef(BOXES[field.descriptor], "hashCode", f"({field.descriptor})I")
            )
        code.emit("iadd")
    code.emit("ireturn")


def _equals(code: CodeBuilder, record: str, fields: list[MemberRef]) -> None:
    equal, different = Label(), Label()
    code.emit("aload", _THIS)
    code.emit("aload", _OTHER)
    code.emit("if_acmpeq", equal)
    code.emit("aload", _OTHER)
    code.emit("instanceof", record)
    code.emit("ifeq", different)
    code.emit("aload", _OTHER)
    code.emit("checkcast", record)
    code.emit("astore", _OTHER)
    for field in fields:
        _get(code, _THIS, field)
        _get(code, _OTHER, field)
        _jump_if_different(code, field.descriptor, different)
    for label, result in ((equal, 1), (different, 0)):
        code.place(label)
        code.emit("ldc", Constant("int", result))
        code.emit("ireturn")


def _jump_if_different(code: CodeBuilder, descriptor: str, different: Label) -> None:
    if is_reference(descriptor):
        code.emit("invokestatic", MemberRef(_OBJECTS, "equals", f"({OBJECT_TYPE * 2})Z"))
        code.emit("ifeq", different)
    elif descriptor in "FD":  # By bits: NaN equals itself, and the two zeros differ.
        code.emit("invokestatic", MemberRef(BOXES[descriptor], "compare", f"({descriptor * 2})I"))
        code.emit("ifne", different)
    elif descriptor == "J":
        code.emit("lcmp")
        code.emit("ifne", different)
    else:
        code.emit("if_icmpne", different)
