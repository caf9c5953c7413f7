"""Lambdas and method references (`LambdaMetafactory`): a class per site, with a field per capture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijvm.classfile.builder import CodeBuilder
from minijvm.classfile.descriptors import OBJECT, class_of, descriptor_of, parse_method, slot_count
from minijvm.classfile.model import (
    FINAL,
    PRIVATE,
    PUBLIC,
    STATIC,
    CallSite,
    Constant,
    Field,
    MemberRef,
    Method,
    MethodHandle,
)
from minijvm.classfile.opcodes import CONSTRUCTOR_HANDLE, HANDLE_INSTRUCTIONS, INVOKES
from minijvm.classfile.verifier import verify_class
from minijvm.jit.dynamic.conversions import convert
from minijvm.jit.dynamic.host import Host, parameter_slots, require, values_of

_COMMON_ARGUMENTS = ("method type", "handle", "method type")
_SERIALIZABLE, _HAS_MARKERS, _HAS_BRIDGES = 1, 2, 4


def metafactory(host: Host, site: CallSite) -> MemberRef:
    erased, handle, instantiated = values_of(site.arguments, _COMMON_ARGUMENTS)
    return _LambdaClass(host, site, handle, instantiated).generate([], [erased])


def alt_metafactory(host: Host, site: CallSite) -> MemberRef:
    erased, handle, instantiated, flags = values_of(site.arguments[:4], (*_COMMON_ARGUMENTS, "int"))
    rest = list(site.arguments[4:])
    markers = _take_counted(rest, "class") if flags & _HAS_MARKERS else []
    bridges = _take_counted(rest, "method type") if flags & _HAS_BRIDGES else []
    values_of(rest, [])
    if flags & _SERIALIZABLE:
        markers.append("java/io/Serializable")
    return _LambdaClass(host, site, handle, instantiated).generate(markers, [erased, *bridges])


def _take_counted(arguments: list[Constant], kind: str) -> list[Any]:
    (count,) = values_of(arguments[:1], ["int"])
    require(0 <= count < len(arguments), "as many arguments as it counts")
    taken = values_of(arguments[1 : 1 + count], [kind] * count)
    del arguments[: 1 + count]
    return taken


class _LambdaClass:
    def __init__(self, host: Host, site: CallSite, handle: MethodHandle, instantiated: str) -> None:
        self.host = host
        self.site = site
        self.handle = handle
        self.instantiated = instantiated  # The interface method's descriptor, with type arguments put in.
        self.cls = host.new_lambda_class()
        captured, self.interface = parse_method(site.descriptor)
        self.captures = [MemberRef(self.cls.name, f"arg${n}", type_) for n, type_ in enumerate(captured, 1)]
        self.constructor = MemberRef(self.cls.name, "<init>", f"({''.join(captured)})V")

    def generate(self, markers: Sequence[str], descriptors: Sequence[str]) -> MemberRef:
        """Returns the static method that gives an instance."""
        require(self.interface[0] == "L", "to return an interface")
        require(self.host.may_use(self.handle.member), "access to the implementation")
        self.cls.interfaces = list(dict.fromkeys([class_of(self.interface), *markers]))
        self.cls.fields = [Field(PRIVATE | FINAL, each.name, each.descriptor) for each in self.captures]
        self._add_constructor()
        for descriptor in dict.fromkeys(descriptors):
            self._add_interface_method(descriptor)
        factory = self._add_factory()
        if not self.host.is_trusted:  # The site chose the types, and may have lied.
            verify_class(self.cls, self.host.hierarchy.find)
        self.host.generated.append(self.cls)
        return factory

    def _add_method(self, access: int, name: str, descriptor: str, code: CodeBuilder) -> MemberRef:
        code.return_(parse_method(descriptor)[1])
        self.cls.methods.append(Method(access, name, descriptor, code.finish()))
        return MemberRef(self.cls.name, name, descriptor)

    def _add_constructor(self) -> None:
        descriptor = self.constructor.descriptor
        code = CodeBuilder(1 + slot_count(descriptor))
        code.emit("aload", 0)
        code.emit("invokespecial", MemberRef(OBJECT, "<init>", "()V"))
        for capture, parameter in zip(self.captures, parameter_slots(descriptor, 1), strict=True):
            code.emit("aload", 0)
            code.load(*parameter)
            code.emit("putfield", capture)
        self._add_method(PRIVATE, "<init>", descriptor, code)

    def _add_factory(self) -> MemberRef:
        code = CodeBuilder(slot_count(self.site.descriptor))
        code.emit("new", self.cls.name)
        code.emit("dup")
        for parameter in parameter_slots(self.site.descriptor):
            code.load(*parameter)
        code.emit("invokespecial", self.constructor)
        if not self.captures:  # One instance serves every evaluation, so the class's initialiser makes it.
            instance = MemberRef(self.cls.name, "INSTANCE", descriptor_of(self.cls.name))
            self.cls.fields.append(Field(PRIVATE | STATIC | FINAL, instance.name, instance.descriptor))
            code.emit("putstatic", instance)
            self._add_method(STATIC, "<clinit>", "()V", code)
            code = CodeBuilder()
            code.emit("getstatic", instance)
        return self._add_method(STATIC, "get$Lambda", self.site.descriptor, code)

    def _add_interface_method(self, descriptor: str) -> None:
        member = self.handle.member
        op = self._invoke_instruction()
        needed, produced = parse_method(member.descriptor)
        code = CodeBuilder(1 + slot_count(descriptor))
        if self.handle.kind == CONSTRUCTOR_HANDLE:
            produced = descriptor_of(member.owner)
            code.emit("new", member.owner)
            code.emit("dup")
        elif op != "invokestatic":
            needed = (descriptor_of(member.owner), *needed)
        parameters, precise_types = parameter_slots(descriptor, 1), parse_method(self.instantiated)[0]
        require(len(parameters) == len(precise_types) == len(needed) - len(self.captures), "matching arities")
        targets = iter(needed)
        for capture in self.captures:
            code.emit("aload", 0)
            code.emit("getfield", capture)
            convert(code, capture.descriptor, next(targets))
        for (erased, slot), precise in zip(parameters, precise_types, strict=True):
            code.load(erased, slot)
            convert(code, erased, precise)
            convert(code, precise, next(targets))
        code.emit(op, member)
        convert(code, produced, parse_method(descriptor)[1])
        self._add_method(PUBLIC, self.site.name, descriptor, code)

    def _invoke_instruction(self) -> str:
        kind, member = self.handle
        op = HANDLE_INSTRUCTIONS[kind]
        require(op in INVOKES, "a handle to a method")
        if op != "invokespecial" or kind == CONSTRUCTOR_HANDLE:
            return op
        # Only the host may use invokespecial on itself, but a private method is never overridden,
        # so a virtual call does the same. For `super::method`, javac writes a private method too.
        declaration = self.host.hierarchy.declaration(member.owner, member.name, member.descriptor)
        require(declaration and declaration[1].access & PRIVATE, "a private method for invokespecial")
        return "invokeinterface" if member.on_interface else "invokevirtual"
