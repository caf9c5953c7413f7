"""Translates functions of the subset, and all that they call, into an LLVM module."""

import inspect
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from minijvm.lowlevel import ir
from minijvm.lowlevel.body.scope import Function, Scope, debug_scope
from minijvm.lowlevel.body.statements import translate_body
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.memory import STATIC_ALIGNMENT, Struct, size_of
from minijvm.lowlevel.signatures import (
    Parameters,
    Signature,
    error_in,
    expand_primitive,
    parameter_types,
    python_signature,
    result_type,
)
from minijvm.lowlevel.source import TranslationError, definition_of, position_of_function, position_of_struct
from minijvm.lowlevel.types import TYPES, Type
from minijvm.lowlevel.values import Known
from minijvm.platform import processor

# The stack is walked by frame pointers. A student's null access must fault, not be optimised away.
ATTRIBUTES = 'nounwind null_pointer_is_valid "frame-pointer"="non-leaf"' + processor.FUNCTION_ATTRIBUTES

Rewrite = Callable[["Translator", Function, ir.Function], None]


def symbol_of(function: Function) -> str:
    """Give the name that the function has in machine code."""
    return f"{function.__module__}.{function.__qualname__}"


class Translator:
    """Keeps the functions of one LLVM module, and has the body of each translated once.

    `is_runtime` says whether this module defines the entry points and statics, or only uses them.
    It defines `exports` for other modules in any case, and only declares `imports`.
    `replacements` maps a function to the one to translate in its place.
    `on_failed_assertion(place, message)` must not return; without it, assertions are left out.
    `rewrite` may change the IR of each function, once that is written.
    """

    def __init__(
        self,
        module: ir.Module,
        is_runtime: bool = True,
        replacements: Mapping[Function, Function] | None = None,
        on_failed_assertion: Callable[[str, str], None] | None = None,
        exports: Container[Function] = (),
        rewrite: Rewrite | None = None,
        imports: Container[Function] = (),
    ) -> None:
        self.module = module
        self.is_runtime = is_runtime
        self.on_failed_assertion = on_failed_assertion
        self._exports, self._imports = exports, imports
        self._rewrite = rewrite
        self._replacements = replacements or {}
        self._signatures: dict[tuple[Function, Parameters], Signature] = {}
        self._unfinished: list[tuple[Function, Parameters]] = []  # Each one calls the next.
        self._symbols: set[str] = set()
        self.not_inlined: list[str] = []  # The functions defined here of which some call may stay a call.

    def replaced(self, value: Any) -> Any:
        """Give the function that is translated in the place of this one. Any other value stays as it is."""
        return self._replacements.get(value, value) if inspect.isfunction(value) else value

    def static(self, pointer: Struct) -> str:
        if "symbol" not in vars(pointer):
            return f"inttoptr (i64 {int(pointer.address)} to ptr)"
        name = "@" + ir.quote(vars(pointer)["symbol"])
        memory = f"[{size_of(type(pointer))} x i8]"
        if self.is_runtime:
            form = f"dso_local global {memory} zeroinitializer"
        else:  # If the runtime does not have it, the linker makes it.
            form = f"external dso_local global {memory}"
        self.module.globals[name] = f"{name} = {form}, align {STATIC_ALIGNMENT}"
        return name

    def function(self, function: Function, parameters: Parameters | None = None) -> Signature:
        """Translate the function for these parameters, unless that is done; by default, for its own."""
        function = self.replaced(function)
        if parameters is None:
            parameters = self._declared_parameters(function)
        if (function, parameters) in self._signatures:
            return self._signatures[function, parameters]
        marks = marks_of(function)
        signature = self._signatures[function, parameters] = Signature(
            "@" + ir.quote(function.__name__ if "c_function" in marks else self._new_symbol(function)),
            tuple(type for type in parameters if isinstance(type, Type)),
            result_type(function, parameters),
            "preserve_mostcc" if "slow_path" in marks else "ccc",
        )
        is_runtimes = "entry" in marks and not self.is_runtime and function not in self._exports
        if "c_function" in marks or is_runtimes or function in self._imports:
            declaration = f"declare dso_local {signature.header()} nounwind {'cold' * ('slow_path' in marks)}"
            self.module.globals[signature.symbol] = declaration
        else:
            self._define(function, parameters, signature)
        return signature

    def call(self, out: ir.Function, function: Function, arguments: Sequence[str]) -> str:
        """Call the function from other IR. The arguments and the result are in their passed form."""
        function = self.replaced(function)
        if instructions := marks_of(function).get("primitive"):
            return expand_primitive(out, instructions, arguments, result_type(function, ()))
        return self.function(function).call(out, arguments)

    def inlines_itself(self, function: Function, parameters: Parameters) -> bool:
        """Say whether a call of this function, made now, would close a circle of `@inline` functions."""
        for caller in reversed(self._unfinished):
            if "inline" not in marks_of(caller[0]):
                break
            if caller == (function, parameters):
                return True
        return False

    def _declared_parameters(self, function: Function) -> tuple[Type, ...]:
        declared = parameter_types(function)
        types = tuple(type for type in declared if type is not None)
        if len(types) < len(declared):
            name = list(python_signature(function).parameters)[declared.index(None)]
            raise error_in(function, f"not supported: the type of `{name}`", TYPES)
        return types

    def _new_symbol(self, function: Function) -> str:
        symbol = symbol_of(function)
        while symbol in self._symbols:  # Another specialisation has the name.
            symbol += "'"
        self._symbols.add(symbol)
        return symbol

    def _define(self, function: Function, parameters: Parameters, signature: Signature) -> None:
        marks, definition = marks_of(function), definition_of(function)
        if definition is None:
            raise error_in(function, "not supported: this kind of function", "write it with a plain `def`")
        if inspect.isgeneratorfunction(function):
            raise error_in(function, f"`{function.__name__}` must not be a generator", "take out its `yield`")
        self.not_inlined += [] if "inline" in marks else [signature.symbol]
        linkage = "dso_local" if "entry" in marks or function in self._exports else "internal"
        inlining = {"inline": "alwaysinline", "noinline": "noinline", "slow_path": "noinline cold"}
        attributes = " ".join(attribute for mark, attribute in inlining.items() if mark in marks)
        registers = [f"%p{number}" for number in range(len(signature.parameters))]
        header = f"define {linkage} {signature.header(registers)} {attributes} {ATTRIBUTES}"
        out = ir.Function(self.module, header, debug_scope(self.module, function))
        self._unfinished.append((function, parameters))
        try:
            scope = Scope(self, out, function, parameters, out.scope)
            translate_body(scope, definition, registers, signature.result)
        except TranslationError as error:
            _suspect_parameters(error, parameters)
            raise
        finally:
            self._unfinished.pop()
        if self._rewrite:
            self._rewrite(self, function, out)


def _suspect_parameters(error: TranslationError, parameters: Parameters) -> None:
    """Point the error at a user's struct or function, if one of our functions failed when given that."""
    for parameter in parameters:
        if isinstance(parameter, Known):
            if inspect.isfunction(parameter.value):
                error.suspect(position_of_function(parameter.value))
        elif parameter.kind == "struct" and parameter.python is not Struct:
            error.suspect(position_of_struct(parameter.python))
