"""Switches on patterns (`SwitchBootstraps`).

A site takes a value and the label to start from, which is past the first after a guard has failed.
It gives the index of the first label that matches: -1 for null, and the number of labels for no match.
"""

from __future__ import annotations

from collections.abc import Sequence

from minijvm.classfile.builder import CodeBuilder, Label
from minijvm.classfile.descriptors import STRING, class_of, is_class_name, is_reference, parse_method
from minijvm.classfile.hierarchy import OBJECT_TYPE, STRING_TYPE
from minijvm.classfile.model import CallSite, Constant, MemberRef
from minijvm.jit.dynamic.conversions import BOXES, NUMBER
from minijvm.jit.dynamic.host import Host, require, values_of

_ENUM = "java/lang/Enum"
_VALUE, _RESTART = 0, 1


def type_switch(host: Host, site: CallSite) -> MemberRef:
    return _add_method(host, site, enum=None)


def enum_switch(host: Host, site: CallSite) -> MemberRef:
    """As `type_switch`, except that a string label names a constant of the enum."""
    return _add_method(host, site, enum=class_of(_selector_type(site)))


def _selector_type(site: CallSite) -> str:
    parameters, result = parse_method(site.descriptor)
    require(
        parameters[1:] == ("I",) and result == "I" and is_reference(parameters[0]), "an object and an index"
    )
    return parameters[0]


def _add_method(host: Host, site: CallSite, enum: str | None) -> MemberRef:
    _selector_type(site)
    code = CodeBuilder(2)
    is_null = Label()
    tests = [Label() for _ in range(len(site.arguments) + 1)]
    code.emit("aload", _VALUE)
    code.emit("ifnull", is_null)
    code.emit("iload", _RESTART)
    code.switch(dict(enumerate(tests[:-1])), tests[-1])
    for index, label in enumerate(site.arguments):
        code.place(tests[index])
        _jump_unless_matched(code, label, enum, tests[index + 1])
        _return(code, index)
    code.place(tests[-1])
    _return(code, len(site.arguments))
    code.place(is_null)
    _return(code, -1)
    return host.add_helper("Switch", "select", site.descriptor, code)


def _return(code: CodeBuilder, index: int) -> None:
    code.emit("ldc", Constant("int", index))
    code.emit("ireturn")


def _jump_unless_matched(code: CodeBuilder, label: Constant, enum: str | None, miss: Label) -> None:
    if label.kind == "class":
        _test_class(code, label.value, miss)
    elif label.kind == "int":
        _test_integer(code, label, miss)
    elif label.kind != "string":
        _test_enum_constant(code, *_enum_constant(label), miss)
    elif enum is not None:
        _test_enum_constant(code, enum, label.value, miss)
    else:
        code.emit("ldc", label)
        code.emit("aload", _VALUE)
        _test_strings(code, miss)


def _test_class(code: CodeBuilder, name: str, miss: Label) -> None:
    code.emit("aload", _VALUE)
    code.emit("instanceof", name)
    code.emit("ifeq", miss)


def _test_strings(code: CodeBuilder, miss: Label) -> None:
    code.emit("invokevirtual", MemberRef(STRING, "equals", f"({OBJECT_TYPE})Z"))
    code.emit("ifeq", miss)


def _call_on_value(code: CodeBuilder, method: MemberRef) -> None:
    code.emit("aload", _VALUE)
    code.emit("checkcast", method.owner)
    code.emit("invokevirtual", method)


def _test_integer(code: CodeBuilder, label: Constant, miss: Label) -> None:
    not_a_number, unboxed = Label(), Label()
    _test_class(code, NUMBER, not_a_number)
    _call_on_value(code, MemberRef(NUMBER, "intValue", "()I"))
    code.emit("goto", unboxed)
    code.place(not_a_number)
    _test_class(code, BOXES["C"], miss)
    _call_on_value(code, MemberRef(BOXES["C"], "charValue", "()C"))
    code.place(unboxed)
    code.emit("ldc", label)
    code.emit("if_icmpne", miss)


def _test_enum_constant(code: CodeBuilder, enum: str, name: str, miss: Label) -> None:
    # By name, since a label may outlive the constant that it was compiled against.
    _test_class(code, enum, miss)
    code.emit("ldc", Constant("string", name))
    _call_on_value(code, MemberRef(_ENUM, "name", f"(){STRING_TYPE}"))
    _test_strings(code, miss)


def _enum_constant(label: Constant) -> tuple[str, str]:
    """The class and the name in a dynamic constant for `EnumDesc.of(ClassDesc.of(class), name)`."""
    arguments = _factory_arguments(label, f"{_ENUM}$EnumDesc")
    _, name = values_of(arguments, ["dynamic", "string"])
    (binary_name,) = values_of(_factory_arguments(arguments[0], "java/lang/constant/ClassDesc"), ["string"])
    enum = binary_name.replace(".", "/")
    require(is_class_name(enum), "the name of an enum")
    return enum, name


def _factory_arguments(constant: Constant, owner: str) -> Sequence[Constant]:
    """The arguments in a dynamic constant that calls `owner.of` through `ConstantBootstraps.invoke`."""
    site: CallSite = values_of([constant], ["dynamic"])[0]
    (factory,) = values_of(site.arguments[:1], ["handle"])
    require(site.bootstrap.member[:2] == ("java/lang/invoke/ConstantBootstraps", "invoke"), "a constant call")
    require(factory.member[:2] == (owner, "of"), f"a call of {owner}.of")
    return site.arguments[1:]
