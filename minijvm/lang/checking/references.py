"""Method references (JLS 15.13). Each is spelled out as the lambda that it abbreviates."""

from __future__ import annotations

from collections.abc import Sequence

from minijvm.classfile.model import STATIC, VARARGS
from minijvm.lang import syntax as s
from minijvm.lang.checking import calls, creation, expressions, lambdas, names, overloads, targets
from minijvm.lang.semantics.conversions import is_convertible
from minijvm.lang.semantics.inference import Postponed, Session
from minijvm.lang.semantics.members import Candidate
from minijvm.lang.semantics.relations import as_super, capture, is_erased_subtype, is_loose_subtype
from minijvm.lang.semantics.scope import Scope
from minijvm.lang.semantics.symbols import Local
from minijvm.lang.semantics.type_names import resolve
from minijvm.lang.semantics.types import (
    ERROR,
    INT,
    PENDING,
    VOID,
    ArrayType,
    ClassType,
    Type,
    is_proper,
    solved,
)


def _value(node: s.MethodReference) -> s.Expression | None:
    """The target, unless it names a type."""
    return node.target if isinstance(node.target, s.Expression) and not node.target.is_type else None


def prepare_reference(node: s.MethodReference, scope: Scope) -> Type:
    node.scope = scope
    target = node.target
    node.site = site = (
        names.check_qualifier(target, scope) if isinstance(target, s.Expression) else resolve(target, scope)
    )
    if site is ERROR:
        return ERROR
    if node.name != "new":
        node.candidates = calls.find_methods(site, node.name, _value(node), node.pos, scope)
    elif _value(node):
        return scope.error(
            node.pos, "a class is required before ::new", "name the class, as in `ArrayList::new`"
        )
    elif isinstance(site, ArrayType):
        node.candidates = []
        return PENDING if expressions.can_create_array(site, node.pos, scope) else ERROR
    else:
        node.candidates = creation.find_constructors(site, False, False, node.pos, scope)
    if len(node.candidates) == 1:
        only = node.candidates[0]
        is_raw = not _value(node) and isinstance(site, ClassType) and site.is_raw
        node.is_exact = not (
            is_raw or only.variables or only.method.flags & VARARGS or isinstance(site, ArrayType)
        )
    return PENDING if node.candidates else ERROR


def _takes_receiver(node: s.MethodReference, candidate: Candidate) -> bool:
    return node.name != "new" and not _value(node) and not candidate.method.flags & STATIC


def fit_reference(node: s.MethodReference, target: Type, session: Session) -> bool:
    def fit(function: Candidate) -> bool:
        if not _could_take(node, len(function.parameters)) or (
            node.is_exact and not _fits_exactly(node, function, session)
        ):
            hint = f"it must match `{function}`"
            return session.fail(node.pos, "incompatible types: invalid method reference", hint)

        def spell_out(within: Session) -> bool:
            _spell_out(node, [solved(each) for each in function.parameters])
            return lambdas.fit_results(node.function, function, within)

        def spell_out_alone() -> None:
            alone = Session(session.world)
            targets.conclude(node, alone, spell_out(alone), node.scope)

        if node.is_exact and all(map(is_proper, function.throws)):
            session.endings.append(spell_out_alone)
        else:
            session.postponed.append(
                Postponed(function.parameters, function.result, lambda: spell_out(session))
            )
        return True

    return lambdas.fit_function(node, target, session, (), fit)


def _could_take(node: s.MethodReference, count: int) -> bool:
    if not node.candidates:
        return count == 1  # The length of an array.
    counts = ((each, count - _takes_receiver(node, each)) for each in node.candidates)
    return any(
        n >= 0 and (overloads.takes(each, n, False) or overloads.takes(each, n, True)) for each, n in counts
    )


def _fits_exactly(node: s.MethodReference, function: Candidate, session: Session) -> bool:
    """With only one method to mean, a reference tells inference about its parameters too (JLS 18.2.1)."""
    only, given = node.candidates[0], function.parameters
    if _takes_receiver(node, only):
        if not is_loose_subtype(given[0], node.site):
            return False
        given = given[1:]
    if not all(is_convertible(*pair, session.world) for pair in zip(given, only.parameters, strict=True)):
        return False
    if function.result is VOID or node.name == "getClass":
        return True
    return is_convertible(
        node.site if node.name == "new" else capture(only.result), function.result, session.world
    )


def _spell_out(node: s.MethodReference, parameter_types: Sequence[Type]) -> None:
    pos = node.pos
    node.function = function = s.Lambda(pos, [], s.Block(pos, [], pos))
    scope = lambdas.open_scope(function, node.scope)
    for index, type_ in enumerate(parameter_types):
        function.parameters.append(s.Variable(pos, s.Modifiers(), None, f"x${index}"))
        function.parameters[-1].local = Local(f"x${index}", type_, pos, scope.closure)
    arguments: list[s.Expression] = [names.use_local(each.local, pos, scope) for each in function.parameters]
    body: s.Expression
    if node.name != "new":
        body = _spell_call(node, arguments, scope)
    elif isinstance(node.site, ArrayType):
        targets.assign(arguments[0], INT, scope)
        body = s.NewArray(pos, None, arguments, None)
        body.type = node.site
    else:
        body = s.New(pos, None, s.TypeName(pos, ""), arguments)
        body.type = creation.construct(
            body,
            node.site,
            isinstance(node.site, ClassType) and node.site.is_raw and bool(node.site.symbol.parameters),
            scope,
        )
    function.body = body


def _spell_call(node: s.MethodReference, arguments: list[s.Expression], scope: Scope) -> s.Call:
    call = s.Call(node.pos, _value(node), node.name, arguments, node.type_arguments)
    site = node.site
    if isinstance(call.target, s.This):
        names.use_instance(call.target.instance_of, node.pos, scope)
    elif call.target:
        node.bound = Local("receiver$", site, node.pos, node.scope.closure)
        call.target = names.use_local(node.bound, node.pos, scope)
    elif arguments and is_erased_subtype(arguments[0].type, site):
        precise = (
            isinstance(site, ClassType) and site.is_raw and as_super(arguments[0].type, site.symbol)
        ) or site
        unbound, _ = overloads.choose(
            calls.find_methods(precise, node.name, None, node.pos, scope), arguments[1:], scope.world
        )
        direct, _ = overloads.choose(node.candidates, arguments, scope.world)
        is_static = any(each.method.flags & STATIC for each in direct)
        if any(not each.method.flags & STATIC for each in unbound):
            if is_static:
                hint = "both a static and an instance method match; write a lambda instead"
                scope.error(node.pos, f"reference to {node.name} is ambiguous", hint)
                return call
            targets.assign(arguments[0], precise, scope)
            site, call.target, call.arguments = precise, arguments[0], arguments[1:]
    call.type = calls.invoke(call, site, scope)
    if _value(node) and call.type is not ERROR and call.chosen.method.flags & STATIC:
        hint = f"name its class: {call.chosen.method.owner}::{node.name}"
        scope.error(node.pos, f"invalid method reference: {node.name} is static", hint)
    return call
