"""Resolves `invokedynamic` at link time, by rewriting class files.

HotSpot runs a call site's bootstrap method to learn what the site calls. In a closed world the few
bootstrap methods that javac uses can be answered in advance: each site becomes an `invokestatic`
of a generated method, which the JIT inlines like any other.
"""

from __future__ import annotations

from collections.abc import Callable

from minijvm.classfile.model import CallSite, ClassFile, ClassFileError, ClassFinder, MemberRef
from minijvm.classfile.opcodes import HANDLE_INSTRUCTIONS
from minijvm.jit.dynamic import concatenation, lambdas, records, switches
from minijvm.jit.dynamic.host import Host

_BOOTSTRAPS: dict[tuple[str, str], Callable[[Host, CallSite], MemberRef]] = {
    ("java/lang/invoke/LambdaMetafactory", "metafactory"): lambdas.metafactory,
    ("java/lang/invoke/LambdaMetafactory", "altMetafactory"): lambdas.alt_metafactory,
    ("java/lang/invoke/StringConcatFactory", "makeConcat"): concatenation.make_concat,
    (
        "java/lang/invoke/StringConcatFactory",
        "makeConcatWithConstants",
    ): concatenation.make_concat_with_constants,
    ("java/lang/runtime/ObjectMethods", "bootstrap"): records.object_method,
    ("java/lang/runtime/SwitchBootstraps", "typeSwitch"): switches.type_switch,
    ("java/lang/runtime/SwitchBootstraps", "enumSwitch"): switches.enum_switch,
}


def resolve_call_sites(cls: ClassFile, find: ClassFinder, is_trusted: bool = False) -> list[ClassFile]:
    """Rewrite a verified class in place, one instruction for one, and return the classes that it now calls.

    A site whose bootstrap is unknown or ill-formed stays as it is, to be refused only if it is reachable.
    """
    host = Host(cls, find, is_trusted)
    for method in cls.methods:
        instructions = method.code.instructions if method.may_have_call_sites() and method.code else []
        for index, instruction in enumerate(instructions):
            if instruction.op == "invokedynamic" and (target := _resolve(host, instruction.operand)):
                instructions[index] = instruction._replace(op="invokestatic", operand=target)
    return host.generated


def _resolve(host: Host, site: CallSite) -> MemberRef | None:
    kind, method = site.bootstrap
    bootstrap = _BOOTSTRAPS.get((method.owner, method.name))
    if bootstrap is None or HANDLE_INSTRUCTIONS[kind] != "invokestatic":
        return None
    try:
        return bootstrap(host, site)
    except ClassFileError:
        return None
