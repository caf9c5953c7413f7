"""Knows which function is being translated: the names that it sees, and its places in the source."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from minijvm.lowlevel import ir
from minijvm.lowlevel.generics import substitute
from minijvm.lowlevel.memory import Struct
from minijvm.lowlevel.signatures import Parameters, Signature, type_arguments, types_in
from minijvm.lowlevel.source import Position, TranslationError, is_users, position_of_function
from minijvm.lowlevel.types import TYPES, NotInSubset, Type, layout_of, type_of

Function = Callable[..., Any]


class Program(Protocol):
    """What a function's body needs from the module that it is written into. `Translator` supplies it."""

    on_failed_assertion: Callable[[str, str], None] | None

    def replaced(self, value: Any) -> Any: ...
    def static(self, pointer: Struct) -> str: ...
    def function(self, function: Function, parameters: Parameters | None = None) -> Signature: ...
    def inlines_itself(self, function: Function, parameters: Parameters) -> bool: ...


def debug_scope(module: ir.Module, function: Function) -> str:
    """Make the scope that the debug locations of this function's instructions refer to."""
    code = function.__code__
    return module.subprogram(function.__qualname__, code.co_filename, code.co_firstlineno)


class Scope:
    """One activation of a Python function: the function being translated, or a generator inlined in it."""

    def __init__(
        self,
        program: Program,
        out: ir.Function,
        function: Function,
        parameters: Parameters,
        debug_scope: str,
        inlined_at: str | None = None,
        outer: Scope | None = None,
    ) -> None:
        self.program = program
        self.out = out
        self.function = function
        self.parameters = parameters
        self.path = function.__code__.co_filename
        self.type_arguments = type_arguments(function, types_in(parameters))
        self._debug_scope = debug_scope
        self._inlined_at = inlined_at
        self._outer = outer
        self._users_callee: Function | None = None  # The last that the present statement has called.

    def inlining(self, generator: Function, parameters: Parameters, call: ast.Call) -> Scope:
        """Make the scope of a generator that is inlined at this call."""
        inner = debug_scope(self.out.module, generator)
        return Scope(self.program, self.out, generator, parameters, inner, self.locate(call), self)

    def is_inside(self, generator: Function) -> bool:
        """Say whether this scope is that of the generator, or is inlined in it."""
        return self.function is generator or (self._outer is not None and self._outer.is_inside(generator))

    def error(self, node: ast.AST, message: str, advice: str = "") -> TranslationError:
        """Make an error that points at this piece of the function."""
        return TranslationError(self.path, node, message, advice)

    def placed(self, problem: NotInSubset | TranslationError, node: ast.AST) -> TranslationError:
        """Give the error for a problem that came to light while this piece was translated."""
        if isinstance(problem, NotInSubset):
            problem = self.error(node, problem.message, problem.advice)
        if self._users_callee:  # Our statement is right with our own function, so the user's is at fault.
            problem.suspect(position_of_function(self._users_callee))
        return problem.blame(Position(self.path, node))

    def begin_statement(self, node: ast.stmt) -> None:
        self._users_callee = None
        self.locate(node)

    def note_callee(self, function: Any) -> None:
        """Note that the present statement calls this function, which may be a user's."""
        if self.calls_into_users_file(function):
            self._users_callee = function

    def calls_into_users_file(self, function: Any) -> bool:
        """Say whether the function is a user's and lies in another file, as a lab's answer does."""
        path = function.__code__.co_filename if inspect.isfunction(function) else self.path
        return path != self.path and is_users(path)

    def locate(self, node: ast.stmt | ast.expr) -> str:
        """Give the instructions that follow the debug location of this piece, and return that location."""
        location = self.out.module.location(self._debug_scope, node.lineno, 0, self._inlined_at)
        self.out.locate(location)
        return location

    def outer_names(self) -> Mapping[str, Any]:
        """Give the names that the function sees apart from its own variables."""
        function = self.function
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        enclosed = {name: cell.cell_contents for name, cell in cells}
        return ChainMap(enclosed, function.__globals__, vars(builtins))

    def annotated_type(self, node: ast.expr) -> Type:
        """Give the type that a local variable's annotation names."""
        try:
            return type_of(substitute(eval(ast.unparse(node), {}, self.outer_names()), self.type_arguments))
        except (NameError, AttributeError, TypeError) as problem:
            advice = problem.advice if isinstance(problem, NotInSubset) else TYPES
            raise self.error(node, f"not supported: the type `{ast.unparse(node)}`", advice) from None

    def receiver(self) -> Any:
        """Give the class of `self`, or None if the function is not a struct's method."""
        first = self.parameters[0] if self.function.__code__.co_varnames[:1] == ("self",) else None
        return first.python if isinstance(first, Type) and first.kind == "struct" else None

    def is_member(self, name: str) -> bool:
        """Say whether `self` has a field or a method of this name."""
        struct = self.receiver()
        return struct is not None and (name in layout_of(struct).fields or hasattr(struct, name))
