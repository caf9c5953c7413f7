"""Writes the loop of a `for`: it counts through a range, unrolls a constant, or inlines a generator."""

import ast
import enum
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minijvm.lowlevel.body.calls import Calls
from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.expressions import Expressions
from minijvm.lowlevel.body.scope import Function, Scope
from minijvm.lowlevel.source import TranslationError, definition_of, position_of_function
from minijvm.lowlevel.types import INT
from minijvm.lowlevel.values import BoundMethod, Computed, Known, Value


@dataclass
class Loop:
    """The labels that `continue` and `break` jump to."""

    next: str
    exit: str
    has_break: bool = False


class Consumer(NamedTuple):
    """The loop that takes the items of a range or a generator."""

    take: Callable[[Value], None]  # Writes the loop's body for one item.
    exit: str  # Where to go when there are no more items.


# Writes the statements of a generator, in its own scope and with these arguments.
WriteGenerator = Callable[[Scope, Sequence[Computed | Known], Consumer], None]


def _only_raises(function: object) -> bool:
    """Say whether the function is just a `raise`, as a generator that a subclass must supply does.

    It is inlined like a generator, so that the error says what is missing.
    """
    definition = definition_of(function) if inspect.isfunction(function) else None
    return (
        definition is not None
        and all(isinstance(each, ast.Raise | ast.Expr) for each in definition.body)
        and isinstance(definition.body[-1], ast.Raise)
    )


class Iteration:
    def __init__(
        self,
        scope: Scope,
        conversions: Conversions,
        calls: Calls,
        expressions: Expressions,
        write_generator: WriteGenerator,
    ) -> None:
        self._scope = scope
        self._out = scope.out
        self._conversions = conversions
        self._calls = calls
        self._expressions = expressions
        self._write_generator = write_generator

    def iterate(self, source: ast.expr, body: Callable[[Value, Loop], None]) -> None:
        """Write `body` at each place where the source yields an item."""
        out = self._out
        exit = out.name("endfor")

        def take(item: Value) -> None:
            loop = Loop(out.name("next"), exit)
            body(item, loop)
            out.jump(loop.next)
            out.start(loop.next)

        if isinstance(source, ast.Call):
            function, receiver = self._expressions.callee(source)
            if function is not range and not (
                inspect.isgeneratorfunction(function) or _only_raises(function)
            ):
                raise self._not_a_generator(function, source)
            arguments = self._expressions.arguments(function, receiver, source)
            if function is range:
                self._count(arguments, source, Consumer(take, exit))
            else:
                self._inline(function, arguments, source, Consumer(take, exit))
        else:
            for item in self._constant_items(source):
                take(self._conversions.known(item))
        out.jump(exit)
        out.start(exit)

    def _constant_items(self, source: ast.expr) -> Sequence[object]:
        items = self._expressions.evaluate(source)
        if isinstance(items, Known) and isinstance(items.value, tuple | enum.EnumType):
            return list(items.value)
        if isinstance(items, BoundMethod) or (isinstance(items, Known) and inspect.isfunction(items.value)):
            raise self._not_iterable(source, "to call it, add `()`")
        raise self._not_iterable(source, "count with `range`, or call a method that yields the items")

    def _not_iterable(self, source: ast.expr, advice: str) -> TranslationError:
        return self._scope.error(source, "`for` needs range(...), a generator or a constant tuple", advice)

    def _not_a_generator(self, function: Function, call: ast.Call) -> TranslationError:
        if not self._scope.calls_into_users_file(function):
            return self._not_iterable(call, "count with `range`, or write a function that has a `yield`")
        path, definition = position_of_function(function)
        results = (node.value for node in ast.walk(definition) if isinstance(node, ast.Return) and node.value)
        message = f"a `for` loops over `{function.__name__}`, so that function must `yield` its items"
        advice = "the subset has no lists or comprehensions: write a `for` loop with a `yield` in it"
        return TranslationError(path, next(results, definition), message, advice)

    def _count(self, arguments: Sequence[Value], node: ast.Call, consumer: Consumer) -> None:
        if not 1 <= len(arguments) <= 3:
            raise self._scope.error(node, "range takes one to three arguments")
        bounds = [
            self._conversions.convert(argument, INT, place)
            for argument, place in zip(arguments, node.args, strict=True)
        ]
        if list(arguments[2:]) == [Known(0)]:
            raise self._scope.error(node, "the step of a range must not be zero")
        start, stop, step = ["0", *bounds, "1"] if len(bounds) == 1 else [*bounds, "1"][:3]
        out = self._out
        head, body = out.name("for"), out.name("body")
        entered_from = out.jump(head)
        out.start(head)
        index = out.phi("i64", (start, entered_from))
        rising = out.let(f"icmp sgt i64 {step}, 0")
        below, above = (out.let(f"icmp {test} i64 {index.name}, {stop}") for test in ("slt", "sgt"))
        out.branch(out.let(f"select i1 {rising}, i1 {below}, i1 {above}"), body, consumer.exit)
        out.start(body)
        consumer.take(Computed(INT, index.name))
        self._scope.locate(node)
        index.incoming.append((out.let(f"add nsw i64 {index.name}, {step}"), out.jump(head)))

    def _inline(
        self, generator: Function, arguments: Sequence[Value], node: ast.Call, consumer: Consumer
    ) -> None:
        self._calls.check_callable(generator, node)
        if self._scope.is_inside(generator):
            message = f"not supported: `{generator.__name__}` looping over itself"
            raise self._scope.error(node, message, "use a stack")
        parameters = self._calls.specialise(generator, arguments, node)
        values = self._calls.inlined_arguments(generator, parameters, arguments, node)
        self._write_generator(self._scope.inlining(generator, parameters, node), values, consumer)
