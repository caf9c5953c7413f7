"""Translates expressions, apart from calls."""

import ast
import inspect
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minijvm.lowlevel.memory import Address
from minijvm.lowlevel.operators import Operators
from minijvm.lowlevel.types import ADDRESS, BOOL, INT, STR, Type, layout_of
from minijvm.lowlevel.values import BoundMethod, Computed, Known, Value, Variable, nearest

TEXT_BYTES = 512  # An f-string is cut to this.

_NAMES = {
    "List": "lists",
    "Dict": "dictionaries",
    "Set": "sets",
    "Tuple": "tuples of machine values",
    "ListComp": "comprehensions",
    "GeneratorExp": "generator expressions",
    "Lambda": "lambdas",
    "FunctionDef": "nested functions",
    "ClassDef": "nested classes",
    "Delete": "`del`",
    "Starred": "`*` before an argument",
    "Yield": "`yield` with no value, or in a function that is not looped over",
    "NamedExpr": "`:=`",
    "ImportFrom": "`import` inside a function",
    "Import": "`import` inside a function",
}


class Place(NamedTuple):
    """A field or an element."""

    type: Type
    pointer: str
    alias_tag: str


class Expressions(Operators):
    def invoke(self, function: Callable[..., Any], arguments: Sequence[Value], node: ast.expr) -> Value:
        raise NotImplementedError

    def unsupported(self, node: ast.AST) -> Exception:
        kind = type(node).__name__
        return self.error(
            node, f"not supported: {_NAMES.get(kind, f'`{kind.lower()}`')}", "see docs/lowlevel.md"
        )

    def evaluate(self, node: ast.expr) -> Value:
        visit: Callable[[ast.expr], Value] | None = getattr(self, f"evaluate_{type(node).__name__}", None)
        if visit is None:
            raise self.unsupported(node)
        return visit(node)

    def evaluate_Constant(self, node: ast.Constant) -> Value:
        return Known(node.value)

    def evaluate_Name(self, node: ast.Name) -> Value:
        name, function = node.id, self.scope.function
        if name in function.__code__.co_varnames:
            if name not in self.scope.assigned:
                raise self.error(
                    node, f"`{name}` may have no value here", "assign it on every path that leads here"
                )
            found = self.scope.names[name]
            if isinstance(found, Variable):
                return Computed(found.type, self.out.let(f"load {found.type.llvm}, ptr {found.pointer}"))
            return found
        names = (
            function.__globals__
            if name in function.__globals__ and not function.__closure__
            else self.global_names()
        )
        if name not in names:
            raise self.error(node, f"`{name}` is not defined", nearest(name, [*self.scope.names, *names]))
        return self.known(names[name])

    def evaluate_Tuple(self, node: ast.Tuple) -> Value:
        items = [self.evaluate(item) for item in node.elts]
        constants = tuple(item.value for item in items if isinstance(item, Known))
        if len(constants) < len(items):
            raise self.unsupported(node)
        return Known(constants)

    def evaluate_Attribute(self, node: ast.Attribute) -> Value:
        owner, name = self.evaluate(node.value), node.attr
        if isinstance(owner, Known) and not isinstance(owner.value, Address):
            if not hasattr(owner.value, name):
                raise self.error(
                    node, f"`{ast.unparse(node.value)}` has no `{name}`", nearest(name, dir(owner.value))
                )
            return self.known(getattr(owner.value, name))
        pointer = self.computed(owner, node.value)
        if pointer.type.kind in ("struct", "array") and name == "address":
            return Computed(ADDRESS, pointer.ir)
        if pointer.type.kind == "struct" and name in layout_of(pointer.type.python).fields:
            return self.load(self.field(pointer, node))
        if pointer.type == INT and name == "bit_count":
            return BoundMethod(int.bit_count, pointer)
        python = Address if pointer.type == ADDRESS else pointer.type.python
        if pointer.type.kind not in ("struct", "Address") or not hasattr(python, name):
            raise self._no_member(pointer.type, node)
        member = inspect.getattr_static(python, name)
        if isinstance(member, property) and member.fget:
            return self.invoke(member.fget, [pointer], node)
        return (
            BoundMethod(member, pointer) if inspect.isfunction(member) else self.known(getattr(python, name))
        )

    def _no_member(self, type: Type, node: ast.Attribute) -> Exception:
        members = dir(Address) if type == ADDRESS else []
        if type.kind == "struct":
            members = [*layout_of(type.python).fields, *dir(type.python)]
        return self.error(node, f"{type} has no `{node.attr}`", nearest(node.attr, members))

    def field(self, pointer: Computed, node: ast.Attribute) -> Place:
        if pointer.type.kind != "struct" or node.attr not in layout_of(pointer.type.python).fields:
            if node.attr == "address" or hasattr(pointer.type.python, node.attr):
                raise self.error(node, f"`{node.attr}` is not a field, and cannot be assigned")
            raise self._no_member(pointer.type, node)
        type, offset, owner = layout_of(pointer.type.python).fields[node.attr]
        place = self.out.let(f"getelementptr i8, ptr {pointer.ir}, i64 {offset}") if offset else pointer.ir
        return Place(type, place, self.module.alias_tag(f"{owner.__qualname__}.{node.attr}"))

    def element(self, array: Computed, node: ast.Subscript) -> Place:
        if array.type.kind != "array":
            raise self.error(
                node, f"{array.type} cannot be indexed", "only an Array[...] or a constant tuple can"
            )
        type, index = array.type.element, self.convert(self.evaluate(node.slice), INT, node.slice)
        place = self.out.let(f"getelementptr [{type.size} x i8], ptr {array.ir}, i64 {index}")
        return Place(type, place, self.module.alias_tag(f"{type} {type.stored.llvm}[]"))

    def load(self, place: Place) -> Computed:
        if place.type.in_place is not None:
            return Computed(place.type.widened, place.pointer)
        form = place.type.stored.llvm
        return self.widen(
            self.out.let(f"load {form}, ptr {place.pointer}{place.alias_tag}"), place.type, form
        )

    def store(self, place: Place, value: Value, node: ast.AST) -> None:
        if place.type.in_place is not None:
            raise self.error(node, "an embedded struct or array cannot be assigned", "assign its parts")
        form = place.type.stored.llvm
        stored = self.narrow(self.convert(value, place.type, node), place.type, form)
        self.out.do(f"store {form} {stored}, ptr {place.pointer}{place.alias_tag}")

    def evaluate_Subscript(self, node: ast.Subscript) -> Value:
        owner = self.evaluate(node.value)
        if not isinstance(owner, Known):
            return self.load(self.element(self.computed(owner, node.value), node))
        index = self.evaluate(node.slice)
        if isinstance(index, Known):
            return self.fold(node, operator.getitem, owner.value, index.value)
        if not isinstance(owner.value, tuple) or not owner.value:
            raise self.error(node, "only an Array[...] or a constant tuple can be indexed by a variable")
        chosen = self.computed(self.known(owner.value[0]), node)
        for position, item in enumerate(owner.value[1:], 1):
            here = self.computed(self.compare(ast.Eq(), index, Known(position), node), node)
            chosen = self.select(
                here, Computed(chosen.type, self.convert(self.known(item), chosen.type, node)), chosen
            )
        return chosen

    def select(self, condition: Computed, yes: Computed, no: Computed) -> Computed:
        type = yes.type.llvm
        return Computed(yes.type, self.out.let(f"select i1 {condition.ir}, {type} {yes.ir}, {type} {no.ir}"))

    def evaluate_BinOp(self, node: ast.BinOp) -> Value:
        return self.arithmetic(node.op, self.evaluate(node.left), self.evaluate(node.right), node)

    def evaluate_UnaryOp(self, node: ast.UnaryOp) -> Value:
        operand = (
            self.condition(node.operand) if isinstance(node.op, ast.Not) else self.evaluate(node.operand)
        )
        return self.unary(node.op, operand, node)

    def condition(self, node: ast.expr) -> Computed | Known:
        if isinstance(node, ast.BoolOp):
            return self.truth(self._short_circuit(node.op, node.values, self.condition, node), node)
        return self.truth(self.evaluate(node), node)

    def choose(
        self, test: Computed | Known, yes: Callable[[], Value], no: Callable[[], Value], node: ast.AST
    ) -> Value:
        """Evaluate one of two expressions."""
        if isinstance(test, Known):
            return yes() if test.value else no()
        out = self.out
        labels, done = (out.name("yes"), out.name("no")), out.name("chosen")
        out.branch(test.ir, *labels)
        out.start(labels[0])
        first = self.computed(yes(), node)
        incoming = [(first.ir, out.jump(done))]
        out.start(labels[1])
        incoming.append((self.convert(no(), first.type, node), out.jump(done)))
        out.start(done)
        return Computed(first.type, out.phi(first.type.llvm, *incoming).name)

    def evaluate_IfExp(self, node: ast.IfExp) -> Value:
        test = self.condition(node.test)
        return self.choose(test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse), node)

    def _short_circuit(
        self, op: ast.boolop, operands: Sequence[Any], test: Callable[[Any], Value], node: ast.AST
    ) -> Value:
        first = test(operands[0])
        if len(operands) == 1:
            return first

        def rest() -> Value:
            return self._short_circuit(op, operands[1:], test, node)

        if isinstance(op, ast.And):
            return self.choose(self.truth(first, node), rest, lambda: Known(False), node)
        return self.choose(self.truth(first, node), lambda: Known(True), rest, node)

    def evaluate_BoolOp(self, node: ast.BoolOp) -> Value:
        def boolean(operand: ast.expr) -> Value:
            value = self.evaluate(operand)
            self.convert(value, BOOL, operand)  # In Python, `1 or 2` is 1 and not True.
            return value

        return self._short_circuit(node.op, node.values, boolean, node)

    def evaluate_Compare(self, node: ast.Compare) -> Value:
        left = self.evaluate(node.left)

        def link(pair: tuple[ast.cmpop, ast.expr]) -> Value:
            nonlocal left
            op, operand = pair
            if isinstance(op, ast.In | ast.NotIn):
                found = self._contains(left, operand)
                return found if isinstance(op, ast.In) else self.unary(ast.Not(), found, node)
            before, left = left, self.evaluate(operand)
            return self.compare(op, before, left, node)

        return self._short_circuit(ast.And(), list(zip(node.ops, node.comparators, strict=True)), link, node)

    def _contains(self, wanted: Value, node: ast.expr) -> Value:
        items = self.evaluate(node)
        if not isinstance(items, Known) or not isinstance(items.value, tuple) or not items.value:
            raise self.error(node, "`in` needs a constant tuple")
        return self._short_circuit(
            ast.Or(), items.value, lambda item: self.compare(ast.Eq(), wanted, self.known(item), node), node
        )

    def evaluate_JoinedStr(self, node: ast.JoinedStr) -> Value:
        """An f-string becomes a call of snprintf. Its text lasts until the function returns."""
        template, arguments = "", ""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                value = self.computed(self.evaluate(part.value), part.value)
                template += self._conversion(part, value.type)
                arguments += f", {value.type.llvm} {value.ir}"
            elif isinstance(part, ast.Constant):
                template += str(part.value).replace("%", "%%")
        self.module.globals["@snprintf"] = "declare i32 @snprintf(ptr, i64, ptr, ...)"
        text = self.out.alloca(f"[{TEXT_BYTES} x i8]")
        self.out.let(
            f"call i32 (ptr, i64, ptr, ...) @snprintf(ptr {text}, i64 {TEXT_BYTES},"
            f" ptr {self.module.text(template)}{arguments})"
        )
        return Computed(STR, text)

    def _conversion(self, part: ast.FormattedValue, type: Type) -> str:
        specification = ast.unparse(part.format_spec)[2:-1] if part.format_spec else ""
        found = re.fullmatch(r"([<>]?)(#?0?\d*(?:\.\d+)?)([dxfs]?)", specification)
        letters = {"int": "dx", "Address": "x", "float": "f", "str": "s"}.get(type.kind, "")
        if not found or not letters or found[3] not in letters or (type.kind == "float" and not found[3]):
            raise self.error(
                part.value, f"not supported: this format for {type}", "write it like {n:>8}, {n:x} or {x:.3f}"
            )
        left = found[1] == "<" or (type == STR and not found[1])
        flags = "-" * left + (found[2] or "#" * (type == ADDRESS and not found[3]))
        return f"%{flags}{'l' * (type.kind in ('int', 'Address'))}{found[3] or letters[0]}"
