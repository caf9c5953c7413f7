"""What a function takes and returns, and how machine code calls it."""

import functools
import inspect
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from minijvm.lowlevel import ir
from minijvm.lowlevel.constants import MAX_REMEMBERED
from minijvm.lowlevel.generics import TypeArguments, arguments_for, arguments_for_method, is_open, substitute
from minijvm.lowlevel.memory import Array, Struct
from minijvm.lowlevel.source import TranslationError, position_of_function
from minijvm.lowlevel.types import NONE, TYPES, NotInSubset, Type, annotations_of, type_of
from minijvm.lowlevel.values import Known

Parameters = tuple[
    Type | Known, ...
]  # Each one's type, or its value where that is fixed at translation time.
Given = tuple[Type | None, ...]  # The types of a call's arguments, where they have one.


class Signature(NamedTuple):
    """How machine code calls one translation of a function."""

    symbol: str
    parameters: tuple[Type, ...]
    result: Type
    convention: str

    def header(self, names: Sequence[str] = ()) -> str:
        """Spell the function with these arguments, as both its definition and a call of it need."""
        named = [f" {name}" for name in names] or [""] * len(self.parameters)
        parameters = ", ".join(
            _extended(type) + name for type, name in zip(self.parameters, named, strict=True)
        )
        result = "zeroext i1" if self.result.kind == "bool" else self.result.passed
        return f"{self.convention} {result} {self.symbol}({parameters})"

    def call(self, out: ir.Function, arguments: Sequence[str], attributes: str = "") -> str:
        """Write a call of the function. The arguments and the result are in their passed form."""
        call = f"call {self.header(arguments)} {attributes}".rstrip()
        if self.result == NONE:
            out.do(call)
            return ""
        return out.let(call)


def expand_primitive(
    out: ir.Function, instructions: Sequence[str], arguments: Sequence[str], result: Type
) -> str:
    """Write a `@primitive`'s instructions. The arguments and the result are in their passed form."""
    operands = {str(number): argument for number, argument in enumerate(arguments)}
    for index, template in enumerate(instructions):
        instruction = re.sub(r"\$(\w)", lambda found: operands[found[1]], template)
        if result == NONE and index == len(instructions) - 1:
            out.do(instruction)
            return ""
        operands["_"] = operands[chr(ord("a") + index)] = out.let(instruction)
    return operands["_"]


def _extended(type: Type) -> str:
    return "i1 zeroext" if type.kind == "bool" else type.passed  # As C passes a bool.


def error_in(function: Callable[..., Any], message: str, advice: str) -> TranslationError:
    """Make an error that points at the function's `def`."""
    return TranslationError(*position_of_function(inspect.unwrap(function)), message, advice)


def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    with _evaluating_annotations(function):
        return annotations_of(function)


@functools.lru_cache(MAX_REMEMBERED)
def python_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Give the function's parameters as Python sees them, with their names and default values."""
    with _evaluating_annotations(function):  # As this does since Python 3.14.
        return inspect.signature(function)


@contextmanager
def _evaluating_annotations(function: Callable[..., Any]) -> Iterator[None]:
    try:
        yield
    except Exception as problem:  # An annotation may be any expression, and is evaluated only now.
        advice = "import it" if isinstance(problem, NameError) else TYPES
        raise error_in(function, f"in the annotations of `{function.__name__}`: {problem}", advice) from None


@functools.lru_cache(MAX_REMEMBERED)
def _parameter_annotations(function: Callable[..., Any]) -> Sequence[Any]:
    annotations = _annotations(function)
    parameters = python_signature(function).parameters
    for name, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise error_in(function, f"not supported: `*{name}`", "name each parameter")
        if name not in annotations and name not in ("self", "cls"):
            advice = f"write `{name}: int`, or whatever it is"
            raise error_in(function, f"the parameter `{name}` has no type", advice)
    return [annotations.get(name, Any) for name in parameters]


def _type_or_none(annotation: Any) -> Type | None:
    try:
        return None if annotation is Any else type_of(annotation)
    except NotInSubset:
        return None


@functools.lru_cache(MAX_REMEMBERED)
def parameter_types(function: Callable[..., Any], given: Given = ()) -> Sequence[Type | None]:
    """Give the type of each parameter in a call whose arguments have the `given` types.

    It is None for a parameter that takes its type or value from each call: `self`, a callback, a protocol.
    """
    arguments = type_arguments(function, given)
    return [_type_or_none(substitute(each, arguments)) for each in _parameter_annotations(function)]


@functools.lru_cache(MAX_REMEMBERED)
def type_arguments(function: Callable[..., Any], given: Given) -> TypeArguments:
    """Work out what `Self` and the type variables stand for in a call whose arguments have these types."""
    found: dict[Any, Any] = {}
    if given and given[0] and given[0].kind == "struct":
        found = {typing.Self: given[0].python, **arguments_for_method(given[0].python, function.__code__)}
    pairs = [
        (annotation, type.annotation)
        for annotation, type in zip(_parameter_annotations(function), given, strict=False)
        if type and is_open(annotation)
    ]
    # A `WorkList[T]` says exactly what T is, so it goes before a plain `T`, whose argument may be converted.
    for annotation, actual in sorted(pairs, key=lambda pair: isinstance(pair[0], typing.TypeVar)):
        _match(annotation, actual, found)
    return found


def _match(annotation: Any, actual: Any, found: dict[Any, Any]) -> None:
    """Note the types that the annotation's type variables must stand for, if it is to mean `actual`."""
    origin = typing.get_origin(annotation)
    parts: Sequence[Any] = ()
    if isinstance(annotation, typing.TypeVar):
        found.setdefault(annotation, actual)
    elif origin is Array and typing.get_origin(actual) is Array:
        parts = typing.get_args(actual)
    elif origin and isinstance(actual, type):
        parts = list(arguments_for(actual, origin).values())
    for inner, part in zip(typing.get_args(annotation), parts, strict=False):
        _match(inner, part, found)


def types_in(parameters: Sequence[Type | Known]) -> Given:
    """Give the types of these parameters. A class method's `cls` counts as a struct of that class."""
    return tuple(each if isinstance(each, Type) else _struct_named(each.value) for each in parameters)


def _struct_named(value: object) -> Type | None:
    return type_of(value) if isinstance(value, type) and issubclass(value, Struct) else None


def result_type(function: Callable[..., Any], parameters: Sequence[Type | Known]) -> Type:
    """Give the type of the function's result when it is translated for these parameters."""
    annotations, name = _annotations(function), function.__name__
    if "return" not in annotations:
        raise error_in(function, f"`{name}` has no result type", "write `-> None` if it returns nothing")
    try:
        return type_of(substitute(annotations["return"], type_arguments(function, types_in(parameters))))
    except NotInSubset as problem:
        advice = problem.advice
        if typing.get_origin(annotations["return"]) is Iterator:
            advice = "only a function with a `yield` gives an Iterator, and only `for` can call it"
        raise error_in(function, f"{problem.message}, as the result of `{name}`", advice) from None


def never_returns(function: Callable[..., Any]) -> bool:
    """Say whether the function is declared `NoReturn`."""
    return _annotations(function).get("return") is typing.NoReturn


def item_type(generator: Callable[..., Any], arguments: TypeArguments) -> Type | None:
    """Give the type that a generator says it yields, if that is a type of the subset."""
    items = typing.get_args(_annotations(generator).get("return"))
    return _type_or_none(substitute(items[0], arguments)) if items else None
