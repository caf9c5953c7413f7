"""Walks an expression, evaluates its pieces in Python's order, and hands them to the part that knows them."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from minijvm.lowlevel.body.built_ins import BuiltIns, is_built_in
from minijvm.lowlevel.body.calls import Calls
from minijvm.lowlevel.body.conversions import Conversions
from minijvm.lowlevel.body.operators import Operators
from minijvm.lowlevel.body.places import Place, Places, has_field
from minijvm.lowlevel.body.scope import Scope
from minijvm.lowlevel.body.texts import Texts, makes_text
from minijvm.lowlevel.body.unsupported import unsupported
from minijvm.lowlevel.body.variables import CHANGING_STATE, Variables
from minijvm.lowlevel.memory import Address, Struct
from minijvm.lowlevel.source import TranslationError, nearest
from minijvm.lowlevel.types import ADDRESS, BOOL, INT, NotInSubset, type_of
from minijvm.lowlevel.values import BoundMethod, Computed, Known, Value


class Expressions:
    def __init__(
        self,
        scope: Scope,
        conversions: Conversions,
        variables: Variables,
        operators: Operators,
        places: Places,
        calls: Calls,
    ) -> None:
        self._scope = scope
        self._conversions = conversions
        self._variables = variables
        self._operators = operators
        self._places = places
        self._calls = calls
        self._built_ins = BuiltIns(scope, conversions, operators)
        self._texts = Texts(scope, conversions, calls, self.evaluate)

    def evaluate(self, node: ast.expr) -> Value:
        """Write the instructions of an expression, and give its value."""
        visit: Callable[[ast.expr], Value] | None = getattr(self, f"_evaluate_{type(node).__name__}", None)
        if visit is None:
            raise unsupported(self._scope, node)
        try:
            return visit(node)
        except (NotInSubset, TranslationError) as problem:
            raise self._scope.placed(problem, node) from None

    def condition(self, node: ast.expr) -> Computed | Known:
        """Evaluate an expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            value = self._operators.short_circuit(node.op, node.values, self.condition, node)
        else:
            value = self.evaluate(node)
        return self._operators.truth(value, node)

    def place(self, target: ast.expr) -> Place:
        """Find the field or the element that an assignment writes."""
        if not isinstance(target, ast.Attribute | ast.Subscript):
            raise unsupported(self._scope, target)
        owner = self.evaluate(target.value)
        if not isinstance(owner, Computed):
            raise self._scope.error(target, f"`{ast.unparse(target)}` is a constant", CHANGING_STATE)
        if isinstance(target, ast.Attribute):
            return self._places.field(owner, target)
        return self._places.element(owner, self.evaluate(target.slice), target)

    def callee(self, node: ast.Call) -> tuple[Any, list[Value]]:
        """Evaluate what a call calls. Give the function, and its `self` or `cls` if it has one."""
        callee = self.evaluate(node.func)
        if isinstance(callee, Computed):
            raise self._scope.error(node, f"{callee.type} cannot be called", "leave out the `()`")
        receiver: list[Value] = []
        if isinstance(callee, BoundMethod):
            function, receiver = callee.function, [callee.receiver]
        elif inspect.ismethod(callee.value):
            function, receiver = callee.value.__func__, [self._conversions.known(callee.value.__self__)]
        else:
            function = callee.value
        function = self._scope.program.replaced(function)
        self._scope.note_callee(function)
        return function, receiver

    def arguments(self, function: Any, receiver: list[Value], node: ast.Call) -> list[Value]:
        """Evaluate a call's arguments, and give them in the order of the function's parameters."""
        arguments = receiver + [self.evaluate(argument) for argument in node.args]
        if not inspect.isfunction(function):
            if node.keywords:
                raise self._scope.error(node, "not supported: keyword arguments here", "leave out the names")
            return arguments
        keywords = {keyword.arg or "**": self.evaluate(keyword.value) for keyword in node.keywords}
        return self._calls.in_order(function, arguments, keywords, node)

    def _evaluate_Call(self, node: ast.Call) -> Value:
        function, receiver = self.callee(node)
        if makes_text(function):
            return self._texts.call(function, node)
        if not is_built_in(function):
            self._calls.check_callable(function, node)
        arguments = self.arguments(function, receiver, node)
        result = self._built_ins.call(function, arguments, node)
        return self._calls.invoke(function, arguments, node) if result is None else result

    def _evaluate_Constant(self, node: ast.Constant) -> Value:
        return Known(node.value)

    def _evaluate_Name(self, node: ast.Name) -> Value:
        return self._variables.read(node)

    def _evaluate_Tuple(self, node: ast.Tuple) -> Value:
        items = [self.evaluate(item) for item in node.elts]
        constants = tuple(item.value for item in items if isinstance(item, Known))
        if len(constants) < len(items):
            raise unsupported(self._scope, node)
        return Known(constants)

    def _evaluate_Attribute(self, node: ast.Attribute) -> Value:
        owner, name = self.evaluate(node.value), node.attr
        if isinstance(owner, Known) and not isinstance(owner.value, Address):
            return self._attribute_of_constant(owner.value, node)
        pointer = self._conversions.computed(owner, node.value)
        if pointer.type.kind in ("struct", "array") and name == "address":
            return Computed(ADDRESS, pointer.ir)
        if has_field(pointer.type, name):
            return self._places.load(self._places.field(pointer, node))
        if pointer.type.kind == "array" and name == "element_bytes":
            return Known(pointer.type.element.size)
        if pointer.type == INT and name == "bit_count":
            return BoundMethod(int.bit_count, pointer)
        python = Address if pointer.type == ADDRESS else pointer.type.python
        if pointer.type.kind not in ("struct", "Address") or not hasattr(python, name):
            raise self._places.no_member(pointer.type, node)
        member = inspect.getattr_static(python, name)
        if isinstance(member, property) and member.fget:
            return self._calls.invoke(member.fget, [pointer], node)
        if inspect.isfunction(member):
            return BoundMethod(member, pointer)
        return self._conversions.known(getattr(python, name))

    def _attribute_of_constant(self, owner: Any, node: ast.Attribute) -> Value:
        name = node.attr
        if hasattr(owner, name):
            return self._conversions.known(getattr(owner, name))
        advice = nearest(name, dir(owner))
        if isinstance(owner, type) and issubclass(owner, Struct) and has_field(type_of(owner), name):
            advice = (
                f"a field belongs to a struct, not to its class: make one with `static({owner.__name__})`"
            )
        raise self._scope.error(node, f"`{ast.unparse(node.value)}` has no `{name}`", advice)

    def _evaluate_Subscript(self, node: ast.Subscript) -> Value:
        owner = self.evaluate(node.value)
        if isinstance(owner, Known):
            return self._operators.item(owner, self.evaluate(node.slice), node)
        array = self._conversions.computed(owner, node.value)
        return self._places.load(self._places.element(array, self.evaluate(node.slice), node))

    def _evaluate_BinOp(self, node: ast.BinOp) -> Value:
        return self._operators.arithmetic(node.op, self.evaluate(node.left), self.evaluate(node.right), node)

    def _evaluate_UnaryOp(self, node: ast.UnaryOp) -> Value:
        evaluate = self.condition if isinstance(node.op, ast.Not) else self.evaluate
        return self._operators.unary(node.op, evaluate(node.operand), node)

    def _evaluate_IfExp(self, node: ast.IfExp) -> Value:
        test = self.condition(node.test)
        return self._operators.choose(
            test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse), node
        )

    def _evaluate_BoolOp(self, node: ast.BoolOp) -> Value:
        def boolean(operand: ast.expr) -> Value:
            value = self.evaluate(operand)
            self._conversions.convert(value, BOOL, operand)  # In Python, `1 or 2` is 1 and not True.
            return value

        return self._operators.short_circuit(node.op, node.values, boolean, node)

    def _evaluate_Compare(self, node: ast.Compare) -> Value:
        left, operators = self.evaluate(node.left), self._operators

        def link(pair: tuple[ast.cmpop, ast.expr]) -> Value:
            nonlocal left
            op, operand = pair
            if isinstance(op, ast.In | ast.NotIn):
                found = operators.contains(self.evaluate(operand), left, operand)
                return found if isinstance(op, ast.In) else operators.unary(ast.Not(), found, node)
            before, left = left, self.evaluate(operand)
            return operators.compare(op, before, left, node)

        return operators.short_circuit(
            ast.And(), list(zip(node.ops, node.comparators, strict=True)), link, node
        )

    def _evaluate_JoinedStr(self, node: ast.JoinedStr) -> Value:
        return self._texts.f_string(node)
