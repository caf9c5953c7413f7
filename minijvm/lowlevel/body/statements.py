"""Walks the statements of a function or of an inlined generator, and puts the other parts together for it."""

import ast
from collections.abc import Callable, Sequence

from minijvm.lowlevel.body.calls import Calls
from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.expressions import Expressions
from minijvm.lowlevel.body.iteration import Consumer, Iteration, Loop
from minijvm.lowlevel.body.operators import Operators
from minijvm.lowlevel.body.places import Place, Places
from minijvm.lowlevel.body.scope import Scope
from minijvm.lowlevel.body.unsupported import unsupported
from minijvm.lowlevel.body.variables import Assigned, Variables
from minijvm.lowlevel.memory import Address
from minijvm.lowlevel.signatures import item_type, python_signature
from minijvm.lowlevel.source import TranslationError, definition_of, is_users, position_of_struct, short_path
from minijvm.lowlevel.types import NONE, STR, NotInSubset, Type
from minijvm.lowlevel.values import Computed, Known, NoResult, Value


def translate_body(scope: Scope, definition: ast.FunctionDef, registers: Sequence[str], result: Type) -> None:
    """Write a whole function. `registers` name the arguments that are not fixed at translation time."""
    unused, widen = iter(registers), Conversions(scope).widen
    arguments = [
        type if isinstance(type, Known) else widen(next(unused), type, type.passed)
        for type in scope.parameters
    ]
    scope.locate(definition)
    statements = Statements(scope, arguments, result)
    statements.run(definition.body)
    if scope.out.block is not None and result != NONE and statements.is_reached:
        message = f"`{definition.name}` can end without returning {result}"
        raise scope.error(
            definition, message, "add a `return` to every path, also after a loop or a last `if`"
        )
    scope.out.end("ret void" if result == NONE else "unreachable")


def _write_generator(scope: Scope, arguments: Sequence[Computed | Known], consumer: Consumer) -> None:
    definition = definition_of(scope.function)
    assert definition is not None, "the call was checked"
    Statements(scope, arguments, NONE, consumer).run(definition.body)


class Statements:
    """Writes the statements of one scope. Only a generator has a `consumer`, which takes what it yields."""

    def __init__(
        self,
        scope: Scope,
        arguments: Sequence[Computed | Known],
        result: Type,
        consumer: Consumer | None = None,
    ) -> None:
        self._scope = scope
        self._out = scope.out
        self._result = result
        self._consumer = consumer
        self._loops: list[Loop] = []
        self.is_reached = True  # False after a call that never returns, until other paths join this one.
        self._conversions = conversions = Conversions(scope)
        self._variables = Variables(scope, conversions)
        self._operators = Operators(scope, conversions)
        self._places = Places(scope, conversions)
        self._calls = Calls(scope, conversions)
        self._expressions = Expressions(
            scope, conversions, self._variables, self._operators, self._places, self._calls
        )
        self._iteration = Iteration(scope, conversions, self._calls, self._expressions, _write_generator)
        self._evaluate = self._expressions.evaluate
        for name, value in zip(python_signature(scope.function).parameters, arguments, strict=True):
            self._variables.bind(name, value)

    def run(self, body: Sequence[ast.stmt]) -> None:
        """Write these statements, as far as they can be reached."""
        for node in body:
            if self._out.block is None:
                return
            visit: Callable[[ast.stmt], None] | None = getattr(self, f"_run_{type(node).__name__}", None)
            if visit is None:
                raise unsupported(self._scope, node)
            self._scope.begin_statement(node)
            try:
                visit(node)
            except (NotInSubset, TranslationError) as problem:
                raise self._scope.placed(problem, node) from None

    def _run_Pass(self, node: ast.Pass) -> None:
        pass

    def _run_Expr(self, node: ast.Expr) -> None:
        value = node.value
        if isinstance(value, ast.Yield) and value.value:
            self._yield(self._evaluate(value.value), value.value)
        elif isinstance(value, ast.YieldFrom):
            self._iteration.iterate(value.value, lambda item, loop: self._yield(item, value))
        elif isinstance(value, ast.Call | ast.Constant | ast.Yield):
            if isinstance(self._evaluate(value), NoResult):
                self.is_reached = False
        else:
            advice = "call it with `()`, or assign it with `=`"
            raise self._scope.error(node, "this expression does nothing", advice)

    def _yield(self, item: Value, node: ast.expr) -> None:
        assert self._consumer is not None, "a generator is only ever inlined"
        declared = item_type(self._scope.function, self._scope.type_arguments)
        if declared and isinstance(item, Computed):
            self._conversions.check(item.type, declared, node)
        elif declared and item == Known(None):
            self._conversions.convert(item, declared, node)
        self._consumer.take(item)

    def _assign(self, target: ast.expr, value: Value, source: ast.AST) -> None:
        if isinstance(target, ast.Name):
            self._variables.assign(target, value, source)
        else:
            self._store(self._expressions.place(target), target, value, source)

    def _store(self, place: Place, target: ast.expr, value: Value, source: ast.AST) -> None:
        self._calls.note_store(place.pointer, Known(place.type.size), target)
        self._places.store(place, value, source)

    def _run_Assign(self, node: ast.Assign) -> None:
        first = node.targets[0]
        if (
            isinstance(first, ast.Tuple)
            and isinstance(node.value, ast.Tuple)
            and len(first.elts) == len(node.value.elts)
        ):
            targets, sources = first.elts, node.value.elts
            values = [self._evaluate(source) for source in sources]
        else:
            targets, sources = node.targets, [node.value] * len(node.targets)
            values = [self._evaluate(node.value)] * len(targets)
        for target, value, source in zip(targets, values, sources, strict=True):
            if isinstance(target, ast.Name):
                self._variables.check_is_read(target)
            self._assign(target, value, source)

    def _run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if isinstance(node.target, ast.Name) and not self._variables.is_declared(node.target.id):
            self._variables.declare(node.target.id, self._scope.annotated_type(node.annotation))
        if node.value:
            self._assign(node.target, self._evaluate(node.value), node.value)

    def _run_AugAssign(self, node: ast.AugAssign) -> None:
        def changed(before: Value) -> Value:
            return self._operators.arithmetic(node.op, before, self._evaluate(node.value), node)

        if isinstance(node.target, ast.Name):
            self._variables.assign(node.target, changed(self._evaluate(node.target)), node)
        else:
            place = self._expressions.place(node.target)
            self._store(place, node.target, changed(self._places.load(place)), node)

    def _run_Return(self, node: ast.Return) -> None:
        result = self._result
        if self._consumer:
            if node.value and self._evaluate(node.value) != Known(None):
                advice = "`yield` the value, and then `return`"
                raise self._scope.error(node.value, "a generator cannot return a value", advice)
            self._out.jump(self._consumer.exit)
        elif result == NONE:
            if node.value and self._evaluate(node.value) != Known(None):
                advice = "write the result's type after the `->` of its `def`"
                raise self._scope.error(node.value, "this function's result type is None", advice)
            self._out.end("ret void")
        elif node.value is None:
            raise self._scope.error(
                node, f"this function must return {result}", "write the value after `return`"
            )
        else:
            value = self._evaluate(node.value)
            self._check_outlives_return(value, node.value)
            returned = self._conversions.convert(value, result, node.value)
            self._out.end(f"ret {result.passed} {self._conversions.narrow(returned, result, result.passed)}")

    def _check_outlives_return(self, value: Value, node: ast.expr) -> None:
        if not isinstance(value, Computed) or not value.in_frame:
            return
        if value.type == STR:
            what, advice = "an f-string's text", "use the text here, or return the values that go into it"
        else:
            what, advice = "a `local` struct", "let the caller make it and pass it in, or use a `static`"
        raise self._scope.error(
            node, f"{what} ends when its function returns, so it cannot be returned", advice
        )

    def _run_If(self, node: ast.If) -> None:
        test = self._expressions.condition(node.test)
        if isinstance(test, Known):  # The other arm is not translated, so it need not make sense.
            self.run(node.body if test.value else node.orelse)
            return
        out, variables = self._out, self._variables
        labels, done = (out.name("then"), out.name("else")), out.name("endif")
        out.branch(test.ir, *labels)
        before, was_reached = variables.snapshot(), self.is_reached
        ends: list[tuple[Assigned, bool]] = []
        for label, body in zip(labels, (node.body, node.orelse), strict=True):
            variables.resume(before)
            self.is_reached = was_reached
            out.start(label)
            self.run(body)
            if out.jump(done):
                ends.append((variables.snapshot(), self.is_reached))
        if ends:
            self.is_reached = any(is_reached for _, is_reached in ends)
            variables.resume(*(assigned for assigned, is_reached in ends if is_reached == self.is_reached))
            out.start(done)

    def _run_Assert(self, node: ast.Assert) -> None:
        scope, out = self._scope, self._out
        if isinstance(node.test, ast.Tuple):
            advice = 'leave out the parentheses: `assert condition, "message"`'
            raise scope.error(node.test, "this asserts a tuple, which is always true", advice)
        on_failure = scope.program.on_failed_assertion
        if on_failure is None:
            return
        test = self._conversions.computed(self._expressions.condition(node.test), node.test)
        holds, fails = out.name("holds"), out.name("fails")
        out.branch(test.ir, holds, fails, likely=True)
        out.start(fails)
        place = f"assertion at {short_path(scope.path)}:{node.lineno}, in {scope.function.__name__}"
        message = self._evaluate(node.msg) if node.msg else Known(f"`{ast.unparse(node.test)}` is false")
        text = Computed(STR, self._conversions.convert(message, STR, node.msg or node))
        self._calls.invoke(on_failure, [Known(place), text], node.test)
        out.end("unreachable")
        out.start(holds)

    def _run_Raise(self, node: ast.Raise) -> None:
        """Refuse the statement. `raise NotImplementedError` marks a method that each subclass must supply."""
        raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        if not isinstance(raised, ast.Name) or raised.id != "NotImplementedError":
            raise unsupported(self._scope, node)
        function, struct = self._scope.function, self._scope.receiver()
        if struct and function.__name__ not in vars(struct) and hasattr(struct, function.__name__):
            message = f"`{struct.__name__}` needs a `{function.__name__}` of its own"
            advice = f"add that method to the class: `{function.__qualname__}` is not written"
            position = position_of_struct(struct)
            if is_users(position.path):
                raise TranslationError(*position, message, advice)
        raise self._scope.error(node, f"`{function.__qualname__}` is not written yet", "replace this line")

    def _run_Break(self, node: ast.Break) -> None:
        self._loops[-1].has_break = True
        self._out.jump(self._loops[-1].exit)

    def _run_Continue(self, node: ast.Continue) -> None:
        self._out.jump(self._loops[-1].next)

    def _run_loop_body(self, node: ast.For | ast.While, loop: Loop) -> None:
        if node.orelse:
            advice = "note in a variable whether the loop was left by `break`"
            raise self._scope.error(node.orelse[0], "not supported: `else` on a loop", advice)
        was_reached = self.is_reached
        self._loops.append(loop)
        self.run(node.body)
        self.is_reached = was_reached
        self._loops.pop()

    def _run_While(self, node: ast.While) -> None:
        out, before = self._out, self._variables.snapshot()
        loop, body = Loop(out.name("while"), out.name("endwhile")), out.name("body")
        out.jump(loop.next)
        out.start(loop.next)
        test = self._expressions.condition(node.test)
        endless = test == Known(True)
        if not endless:
            out.branch(self._conversions.computed(test, node.test).ir, body, loop.exit)
            out.start(body)
        self._run_loop_body(node, loop)
        out.jump(loop.next)
        self._variables.resume(before)
        if loop.has_break or not endless:
            out.start(loop.exit)

    def _run_For(self, node: ast.For) -> None:
        before = self._variables.snapshot()

        def body(item: Value, loop: Loop) -> None:
            self._variables.resume(before)
            if (
                isinstance(item, Known)
                and isinstance(node.target, ast.Name)
                and not isinstance(item.value, int | float | str | Address)
            ):
                self._variables.bind(node.target.id, item)
            else:
                self._assign(node.target, item, node.iter)
            self._run_loop_body(node, loop)

        self._iteration.iterate(node.iter, body)
        self._variables.resume(before)
