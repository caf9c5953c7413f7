"""Translates statements. Variables live in stack slots, which LLVM then turns into registers."""

import ast
import enum
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from minijvm.lowlevel.calls import Calls
from minijvm.lowlevel.expressions import Place
from minijvm.lowlevel.memory import Address
from minijvm.lowlevel.source import definition_of
from minijvm.lowlevel.types import INT, NONE, NotInSubset, Type
from minijvm.lowlevel.values import TYPES, Computed, Known, Loop, Scope, Value, Variable


class Statements(Calls):
    result: Type = NONE

    def translate_body(self, definition: ast.FunctionDef, parameters: dict[str, Value], result: Type) -> None:
        self.result = result
        self.locate(definition)
        for name, value in parameters.items():
            self.bind(name, value)
        self.run(definition.body)
        if self.out.block is not None and result != NONE:
            raise self.error(
                definition, f"`{definition.name}` can end without returning {result}", "add a `return`"
            )
        self.out.end("ret void")

    def bind(self, name: str, value: Value) -> None:
        """Give a parameter its argument."""
        if isinstance(value, Computed):
            self.declare(name, value.type)
            self.assign(ast.Name(name), value, ast.Name(name))
        elif isinstance(value, Known):
            self.scope.names[name] = value
            self.scope.assigned.add(name)

    def declare(self, name: str, type: Type) -> None:
        self.scope.names[name] = Variable(type.widened, self.out.alloca(type.llvm))

    def run(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if self.out.block is None:
                return
            visit: Callable[[ast.stmt], None] | None = getattr(self, f"run_{type(node).__name__}", None)
            if visit is None:
                raise self.unsupported(node)
            self.locate(node)
            try:
                visit(node)
            except NotInSubset as name:  # A field or an element of a type that this statement uses.
                raise self.error(node, f"not supported: the type {name}", TYPES) from None

    def run_Pass(self, node: ast.Pass) -> None:
        pass

    def run_Expr(self, node: ast.Expr) -> None:
        value = node.value
        if isinstance(value, ast.Yield) and self.scope.on_yield and value.value:
            self.scope.on_yield(self.evaluate(value.value))
        elif isinstance(value, ast.YieldFrom) and self.scope.on_yield:
            on_yield = self.scope.on_yield
            self.iterate(value.value, lambda item, loop: on_yield(item))
        elif isinstance(value, ast.Call | ast.Constant | ast.Yield):
            self.evaluate(value)
        else:
            raise self.error(node, "this expression does nothing", "call it with `()`, or assign it with `=`")

    def place(self, target: ast.expr) -> Place:
        if not isinstance(target, ast.Attribute | ast.Subscript):
            raise self.unsupported(target)
        owner = self.evaluate(target.value)
        if not isinstance(owner, Computed):
            raise self.error(
                target, f"`{ast.unparse(target)}` is a constant", "keep what changes in a `static` struct"
            )
        return self.field(owner, target) if isinstance(target, ast.Attribute) else self.element(owner, target)

    def assign(self, target: ast.expr, value: Value, source: ast.AST) -> None:
        if not isinstance(target, ast.Name):
            self.store(self.place(target), value, source)
            return
        if target.id not in self.scope.names:
            self.declare(target.id, self.computed(value, source).type)
        variable = self.scope.names[target.id]
        if isinstance(variable, Known):
            raise self.error(target, f"`{target.id}` is fixed at translation time")
        self.out.do(
            f"store {variable.type.llvm} {self.convert(value, variable.type, source)}, ptr {variable.pointer}"
        )
        self.scope.assigned.add(target.id)

    def run_Assign(self, node: ast.Assign) -> None:
        target = node.targets[0]
        if (
            isinstance(target, ast.Tuple)
            and isinstance(node.value, ast.Tuple)
            and len(target.elts) == len(node.value.elts)
        ):
            values = [self.evaluate(source) for source in node.value.elts]
            for part, value, source in zip(target.elts, values, node.value.elts, strict=True):
                self.assign(part, value, source)
            return
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value, node.value)

    def run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if isinstance(node.target, ast.Name) and node.target.id not in self.scope.names:
            self.declare(node.target.id, self.annotated_type(node.annotation))
        if node.value:
            self.assign(node.target, self.evaluate(node.value), node.value)

    def run_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            before = self.evaluate(node.target)
            self.assign(node.target, self.arithmetic(node.op, before, self.evaluate(node.value), node), node)
        else:
            place = self.place(node.target)
            self.store(
                place, self.arithmetic(node.op, self.load(place), self.evaluate(node.value), node), node
            )

    def run_Return(self, node: ast.Return) -> None:
        if self.scope.on_yield:
            self.out.jump(self.scope.exit)
        elif self.result == NONE:
            if node.value and self.evaluate(node.value) != Known(None):
                raise self.error(node.value, "this function's result type is None")
            self.out.end("ret void")
        elif node.value is None:
            raise self.error(node, f"this function must return {self.result}")
        else:
            value = self.convert(self.evaluate(node.value), self.result, node.value)
            self.out.end(f"ret {self.result.passed} {self.narrow(value, self.result, self.result.passed)}")

    def run_If(self, node: ast.If) -> None:
        test = self.condition(node.test)
        if isinstance(test, Known):  # The other arm is not translated, so it need not make sense.
            self.run(node.body if test.value else node.orelse)
            return
        out, before = self.out, self.scope.assigned
        labels, done = (out.name("then"), out.name("else")), out.name("endif")
        out.branch(test.ir, *labels)
        after: list[set[str]] = []
        for label, body in zip(labels, (node.body, node.orelse), strict=True):
            self.scope.assigned = set(before)
            out.start(label)
            self.run(body)
            if out.jump(done):
                after.append(self.scope.assigned)
        if after:
            self.scope.assigned = set.intersection(*after)
            out.start(done)

    def run_Assert(self, node: ast.Assert) -> None:
        on_failure = self.translator.on_failed_assertion
        if on_failure is None:
            return
        test = self.computed(self.condition(node.test), node.test)
        holds, fails = self.out.name("holds"), self.out.name("fails")
        self.out.branch(test.ir, holds, fails, likely=True)
        self.out.start(fails)
        message = self.evaluate(node.msg) if node.msg else Known(ast.unparse(node.test))
        self.invoke(
            on_failure, [Known(f"{self.scope.function.__name__}, line {node.lineno}"), message], node.test
        )
        self.out.end("unreachable")
        self.out.start(holds)

    def run_Raise(self, node: ast.Raise) -> None:
        """`raise NotImplementedError` marks a method that each subclass must supply."""
        if node.exc and ast.unparse(node.exc).startswith("NotImplementedError"):
            raise self.error(
                node, f"`{self.scope.function.__qualname__}` is not written yet", "replace this line"
            )
        raise self.unsupported(node)

    def run_Break(self, node: ast.Break) -> None:
        self.scope.loops[-1].has_break = True
        self.out.jump(self.scope.loops[-1].exit)

    def run_Continue(self, node: ast.Continue) -> None:
        self.out.jump(self.scope.loops[-1].next)

    def run_loop_body(self, node: ast.For | ast.While, loop: Loop) -> None:
        if node.orelse:
            raise self.error(node.orelse[0], "not supported: `else` on a loop")
        self.scope.loops.append(loop)
        self.run(node.body)
        self.scope.loops.pop()

    def run_While(self, node: ast.While) -> None:
        out, before = self.out, set(self.scope.assigned)
        loop, body = Loop(out.name("while"), out.name("endwhile")), out.name("body")
        out.jump(loop.next)
        out.start(loop.next)
        test = self.condition(node.test)
        endless = test == Known(True)
        if not endless:
            out.branch(self.computed(test, node.test).ir, body, loop.exit)
            out.start(body)
        self.run_loop_body(node, loop)
        out.jump(loop.next)
        self.scope.assigned = before
        if loop.has_break or not endless:
            out.start(loop.exit)

    def run_For(self, node: ast.For) -> None:
        before = set(self.scope.assigned)

        def body(item: Value, loop: Loop) -> None:
            self.scope.assigned = set(before)
            if (
                isinstance(item, Known)
                and isinstance(node.target, ast.Name)
                and not isinstance(item.value, int | float | str | Address)
            ):
                self.bind(node.target.id, item)
            else:
                self.assign(node.target, item, node.iter)
            self.run_loop_body(node, loop)

        self.iterate(node.iter, body)
        self.scope.assigned = before

    def iterate(self, source: ast.expr, body: Callable[[Value, Loop], None]) -> None:
        """Write `body` at each place where the source yields an item."""
        out, scope = self.out, self.scope
        exit = out.name("endfor")

        def on_item(item: Value) -> None:
            yielding, self.scope = self.scope, scope
            loop = Loop(out.name("next"), exit)
            body(item, loop)
            self.scope = yielding
            out.jump(loop.next)
            out.start(loop.next)

        if isinstance(source, ast.Call):
            function, arguments = self.callee_and_arguments(source)
            if function is range:
                self._count(arguments, source, on_item, exit)
            elif inspect.isgeneratorfunction(function):
                self._inline_generator(function, arguments, source, on_item, exit)
            else:
                raise self.error(source, "`for` needs range(...), a generator or a constant tuple")
        else:
            items = self.evaluate(source)
            if not isinstance(items, Known) or not isinstance(items.value, tuple | enum.EnumType):
                raise self.error(source, "`for` needs range(...), a generator or a constant tuple")
            for item in items.value:
                on_item(self.known(item))
        out.jump(exit)
        out.start(exit)

    def _count(
        self, arguments: list[Value], node: ast.Call, on_item: Callable[[Value], None], exit: str
    ) -> None:
        if not 1 <= len(arguments) <= 3:
            raise self.error(node, "range takes one to three arguments")
        bounds = [
            self.convert(argument, INT, place) for argument, place in zip(arguments, node.args, strict=True)
        ]
        start, stop, step = ["0", *bounds, "1"] if len(bounds) == 1 else [*bounds, "1"][:3]
        if step == "0":
            raise self.error(node, "the step of a range must not be zero")
        out = self.out
        head, body = out.name("for"), out.name("body")
        entered_from = out.jump(head)
        out.start(head)
        index = out.phi("i64", (start, entered_from))
        rising = out.let(f"icmp sgt i64 {step}, 0")
        below, above = (out.let(f"icmp {test} i64 {index.name}, {stop}") for test in ("slt", "sgt"))
        out.branch(out.let(f"select i1 {rising}, i1 {below}, i1 {above}"), body, exit)
        out.start(body)
        on_item(Computed(INT, index.name))
        self.locate(node)
        index.incoming.append((out.let(f"add nsw i64 {index.name}, {step}"), out.jump(head)))

    def _inline_generator(
        self,
        function: Callable[..., Any],
        arguments: list[Value],
        node: ast.Call,
        on_item: Callable[[Value], None],
        exit: str,
    ) -> None:
        self.check_callable(function, node)
        definition = definition_of(function)
        assert definition is not None
        if function in self.translator.generators_open:
            raise self.error(node, f"not supported: `{function.__name__}` looping over itself", "use a stack")
        values = [
            type if isinstance(type, Known) else Computed(type.widened, self.convert(argument, type, node))
            for type, argument in zip(self.specialise(function, arguments, node), arguments, strict=True)
        ]
        opened = self.translator.generators_open

        def on_yield(item: Value) -> None:
            self.translator.generators_open = opened  # The loop's body may use the same generator again.
            on_item(item)
            self.translator.generators_open = opened | {function}

        outer, debug_scope = self.scope, self.translator.debug_scope(function)
        self.scope = Scope(function, debug_scope, self.locate(node), on_yield=on_yield, exit=exit)
        self.translator.generators_open = opened | {function}
        for name, value in zip(inspect.signature(function).parameters, values, strict=True):
            self.bind(name, value)
        self.run(definition.body)
        self.scope, self.translator.generators_open = outer, opened
