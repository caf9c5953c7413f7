"""The function type of a functional interface (JLS 9.9)."""

from __future__ import annotations

from collections.abc import Sequence

from minijvm.lang.semantics.members import Candidate, abstract_methods, functional_method
from minijvm.lang.semantics.relations import glb, is_interface
from minijvm.lang.semantics.types import (
    OBJECT,
    ClassType,
    Intersection,
    Type,
    TypeVariable,
    Wildcard,
    erasure,
    is_class,
    known,
    mentions,
)


def function_type(target: Type, declared: Sequence[Type] = ()) -> Candidate | None:
    """The method that a lambda implements. `declared` are its parameter types, where it gives them."""
    target = known(target)
    if isinstance(target, Intersection):
        parts = [each for each in target.parts if not is_class(each, OBJECT)]
        with_methods = [
            each for each in parts if isinstance(each, ClassType) and abstract_methods(each.symbol)
        ]
        if len(with_methods) != 1 or not all(map(is_interface, parts)):
            return None
        target = with_methods[0]
    if not isinstance(target, ClassType) or (method := functional_method(target.symbol)) is None:
        return None
    if not target.arguments:
        return Candidate(method, target)
    given: dict[Type, Type] = {}
    for pair in zip(Candidate(method, target.symbol.type).parameters, declared, strict=False):
        _match(*pair, given)
    arguments = [
        (given.get(parameter) or _without_wildcard(each, parameter)) if isinstance(each, Wildcard) else each
        for each, parameter in zip(target.arguments, target.symbol.all_parameters, strict=True)
    ]
    return Candidate(method, ClassType(target.symbol, arguments))


def _match(pattern: Type, actual: Type, found: dict[Type, Type]) -> None:
    if isinstance(pattern, TypeVariable) and not isinstance(actual, Wildcard):
        found[pattern] = actual
    elif isinstance(pattern, ClassType) and isinstance(actual, ClassType):
        for pair in zip(pattern.arguments, actual.arguments, strict=False):
            _match(*pair, found)


def _without_wildcard(wildcard: Wildcard, parameter: TypeVariable) -> Type:
    bound = erasure(parameter) if any(mentions(parameter.upper)) else parameter.upper
    return wildcard.lower or (glb([wildcard.upper, bound]) if wildcard.upper else bound)
