"""Calls functions of the subset. It matches arguments to parameters, and picks the translation to call."""

import ast
import inspect
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.scope import Function, Scope
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.generics import name_of
from minijvm.lowlevel.memory import Address, Array, Struct
from minijvm.lowlevel.orderings import orders_for, with_order
from minijvm.lowlevel.signatures import (
    Parameters,
    error_in,
    expand_primitive,
    never_returns,
    parameter_types,
    python_signature,
    result_type,
    types_in,
)
from minijvm.lowlevel.source import (
    TranslationError,
    definition_of,
    is_pythons,
    is_users,
    position_of_function,
)
from minijvm.lowlevel.stores import WRITERS, note_store
from minijvm.lowlevel.types import ADDRESS, BOOL, FLOAT, INT, NONE, STR, Type
from minijvm.lowlevel.values import Computed, Known, NoResult, Value

_ONLY_THE_SUBSET = "machine code can call only functions written in the subset"
_NO_CONTAINERS = "the subset has no lists, sets or dictionaries: keep a WorkList or an Array in a struct"
# The advice for a call of one of Python's own functions.
_INSTEAD = {
    "len": "an Array has no length: keep the count in a field of its own",
    "super": "name the base class, as in `Base.method(self, ...)`",
    "isinstance": "a struct does not know its class at run time: keep its kind in a field",
    "range": "`range` can only follow the `in` of a `for`",
    "id": "a struct's `.address` says where it lies",
    "Array": "name the type of the elements, as in `Array[int](address)`",
} | dict.fromkeys(("list", "set", "dict"), _NO_CONTAINERS)
_CONSTANT_TYPES = ((bool, BOOL), (int, INT), (float, FLOAT), (str, STR), (Address, ADDRESS))


class Calls:
    def __init__(self, scope: Scope, conversions: Conversions) -> None:
        self._scope = scope
        self._program = scope.program
        self._conversions = conversions

    def in_order(
        self, function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value], node: ast.Call
    ) -> list[Value]:
        """Give one argument for each of the function's parameters, with default values filled in."""
        signature = python_signature(function)
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as mismatch:
            takes = ", ".join(name for name in signature.parameters if name not in ("self", "cls"))
            advice = f"it takes {takes or 'no arguments'}"
            if "self" in signature.parameters and not (arguments and isinstance(arguments[0], Computed)):
                advice = "call the method on a struct, not on its class"
            error = self._scope.error(node, f"`{function.__name__}`: {mismatch}", advice)
            raise error.blame(position_of_function(function)) from None
        return [
            given[name] if name in given else self._conversions.known(parameter.default)
            for name, parameter in signature.parameters.items()
        ]

    def invoke(self, function: Function, arguments: Sequence[Value], node: ast.expr) -> Value:
        """Write a call of the function, and give its result."""
        function = self._program.replaced(function)
        self.check_callable(function, node)
        if inspect.isgeneratorfunction(function):
            if self._scope.calls_into_users_file(function):
                raise error_in(
                    function, f"`{function.__name__}` must not be a generator", "take out its `yield`"
                )
            raise self._scope.error(node, f"`{function.__name__}` is a generator", "loop over it with `for`")
        parameters = self.specialise(function, arguments, node)
        passed = [
            self._conversions.narrow(self._convert(argument, type, place, function), type, type.passed)
            for type, argument, place in zip(
                parameters, arguments, _places(node, len(arguments)), strict=True
            )
            if isinstance(type, Type)
        ]
        if written := WRITERS.get(function):
            named = dict(zip(python_signature(function).parameters, arguments, strict=True))
            self.note_store(passed[0], named[written] if isinstance(written, str) else Known(written), node)
        self._scope.locate(node)
        if instructions := marks_of(function).get("primitive"):
            type = result_type(function, parameters)
            instructions = [self._ordered(each, arguments, node) for each in instructions]
            result = expand_primitive(self._scope.out, instructions, passed, type)
        elif self._program.inlines_itself(function, parameters):
            message = f"`{function.__name__}` is @inline, so it cannot call itself"
            raise self._scope.error(node, message, "take `@inline` off it, or use a loop and a stack")
        else:
            signature = self._program.function(function, parameters)
            type, result = signature.result, signature.call(self._scope.out, passed)
        if type == NONE:
            return NoResult(None) if never_returns(function) else Known(None)
        return self._conversions.widen(result, type, type.passed)

    def _ordered(self, instruction: str, arguments: Sequence[Value], node: ast.expr) -> str:
        """Give an atomic instruction the ordering that is the last argument. Any other stays as it is."""
        if "ORDER" not in instruction:
            return instruction
        order, allowed = arguments[-1], orders_for(instruction)
        if not isinstance(order, Known) or order.value not in allowed:
            advice = f"write one of {', '.join(map(str, allowed))}"
            raise self._scope.error(node, "this access cannot have that ordering", advice)
        return with_order(instruction, order.value)

    def note_store(self, pointer: str, count: Value, node: ast.expr) -> None:
        """Tell the runtime of a store that comes next, if it is a user's and assertions are checked."""
        scope = self._scope
        if self._program.on_failed_assertion and is_users(scope.path):
            place = Known(scope.path), Known(node.lineno)
            self.invoke(note_store, [Computed(ADDRESS, pointer), count, *place], node)

    def inlined_arguments(
        self, generator: Function, parameters: Parameters, arguments: Sequence[Value], node: ast.Call
    ) -> list[Computed | Known]:
        """Convert the arguments of a generator, whose body is written in place instead of called."""
        return [
            type
            if isinstance(type, Known)
            else Computed(type.widened, self._convert(argument, type, place, generator))
            for type, argument, place in zip(
                parameters, arguments, _places(node, len(arguments)), strict=True
            )
        ]

    def _convert(self, argument: Value, type: Type, node: ast.expr, function: Function) -> str:
        try:
            return self._conversions.convert(argument, type, node)
        except TranslationError as error:  # If we call a user's function, then its parameter is at fault.
            raise error.blame(position_of_function(function)) from None

    def check_callable(self, function: Any, node: ast.expr) -> None:
        """Refuse a function that is not written in the subset, or that this function may not call."""
        name, marks = name_of(function), marks_of(function)
        if not is_in_subset(function):
            raise self._scope.error(node, f"not supported: calling `{name}`", _instead_of(function))
        if "safepoint" in marks and "safepoint" not in marks_of(self._scope.function):
            advice = "objects may move during that call: only a function marked @safepoint may make it"
            error = self._scope.error(node, f"`{name}` can reach a safepoint", advice)
            raise error.blame(position_of_function(function))

    def specialise(self, function: Function, arguments: Sequence[Value], node: ast.expr) -> Parameters:
        """Give each parameter's type in this call, or its argument if that is fixed at translation time."""
        declared_types = parameter_types(function, tuple(map(_type_of_argument, arguments)))
        chosen: list[Type | Known] = []
        for declared, argument, place in zip(
            declared_types, arguments, _places(node, len(arguments)), strict=True
        ):
            if declared is None and isinstance(argument, Known) and not isinstance(argument.value, Address):
                chosen.append(argument)
            elif declared is None:
                chosen.append(self._conversions.computed(argument, place).type)
            elif (
                isinstance(argument, Computed)
                and declared.kind == argument.type.kind == "struct"
                and issubclass(argument.type.python, declared.python)
                and "entry" not in marks_of(function)
            ):
                chosen.append(argument.type)
            else:
                chosen.append(declared)
        return tuple(chosen)


def is_in_subset(function: object) -> bool:
    """Say whether this is a function that can be translated, or a declared function of the C library."""
    if not inspect.isfunction(function) or is_pythons(function.__code__.co_filename):
        return False
    return "c_function" in marks_of(function) or definition_of(function) is not None


def _instead_of(function: Any) -> str:
    name = getattr(function, "__name__", "")
    if isinstance(function, type) and issubclass(function, Struct):
        return f"a struct is a view of memory: write `{name}.at(address)`, or `local({name})` for a new one"
    if typing.get_origin(function) is typing.Annotated:
        return "a variable has 64 bits, and a store into a narrow field cuts them; to cut them now, use `&`"
    if function is typing.cast:
        return "to see memory as another struct, write `ItsType.at(address)`"
    if isinstance(getattr(function, "__self__", None), list | set | dict):
        return _NO_CONTAINERS
    if name in _INSTEAD and (function is Array or function.__module__ == "builtins"):
        return _INSTEAD[name]
    return _ONLY_THE_SUBSET


def _type_of_argument(argument: Value) -> Type | None:
    if isinstance(argument, Known):
        constant = next(
            (type for python, type in _CONSTANT_TYPES if isinstance(argument.value, python)), None
        )
        return constant or types_in([argument])[0]
    return argument.type if isinstance(argument, Computed) else None


def _places(node: ast.expr, count: int) -> list[ast.expr]:
    """Say where an error should point for each argument: at its text if that is certain, else at the call."""
    written = node.args if isinstance(node, ast.Call) and not node.keywords else []
    is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    if count == len(written) or (is_method and count == len(written) + 1):
        return [node] * (count - len(written)) + list(written)
    return [node] * count
