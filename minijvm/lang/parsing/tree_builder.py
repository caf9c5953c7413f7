"""Builds the syntax tree while Lark parses. Each method gets the children of the rule of its name."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from minijvm.classfile import model
from minijvm.lang import syntax as s
from minijvm.lang.diagnostics import SyntaxFault
from minijvm.lang.parsing.implicit import add_implicit_members
from minijvm.lang.parsing.lexer import Token, literal_value

Children = list[Any]

_LEVELS = "||, &&, |, ^, &, == !=, < > <= >= instanceof, << >> >>>, + -, * / %"
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS.split(", ")) for op in ops.split()}
_NONE = s.Modifiers()


def _type(node: s.Name | s.TypeNode, dimensions: int | None = 0) -> s.TypeNode:
    result = s.as_type_name(node) if isinstance(node, s.Name) else node
    if (dimensions or 0) > 255:
        raise SyntaxFault(node.pos, "array type has too many dimensions", "the limit is 255")
    for _ in range(dimensions or 0):
        result = s.ArrayOf(node.pos, result)
    return result


def _flatten(children: Children) -> Children:
    """One declaration may declare several variables, and a stray `;` declares nothing."""
    groups = (child if isinstance(child, list) else [child] for child in children)
    return [each for group in groups for each in group if not isinstance(each, Token)]


def _literal(pos: int, text: str, is_negated: bool = False) -> s.Literal:
    kind, value = literal_value(text, pos, is_negated)
    literal = s.Literal(pos, kind)
    literal.constant = value
    return literal


def _increment(op: Token, target: s.Expression, is_postfix: bool) -> s.Assign:
    return s.Assign(op.pos, op.text[0], target, _literal(op.pos, "1"), True, is_postfix)


def _evaluate(expression: s.Expression) -> s.Evaluate:
    if not s.is_statement_expression(expression):
        hint = "only an assignment, ++, --, a call or `new` can stand alone; assign or use this value"
        raise SyntaxFault(expression.pos, "not a statement", hint)
    return s.Evaluate(expression.pos, expression)


class TreeBuilder:
    # Lists and punctuation

    def items(self, children: Children) -> Children:
        return children

    def separated(self, children: Children) -> Children:
        return children[::2]

    def nothing(self, children: Children) -> Children:
        return []

    def enclosed(self, children: Children) -> Children:
        return children[1] or []

    def first(self, children: Children) -> Any:
        return children[0]

    def second(self, children: Children) -> Any:
        return children[1]

    def members(self, children: Children) -> Children:
        return _flatten(children)

    statements = members

    # Files and names

    def start(self, children: Children) -> s.Unit:
        package, imports, members = children
        for member in members:
            if not isinstance(member, s.Class):
                message = "not supported: methods, fields and blocks outside a class"
                raise SyntaxFault(member.pos, message, "move it into a class, or look for an extra '}' above")
        if package is None:
            return s.Unit(0, "", imports, members)
        return s.Unit(package.pos, s.dotted(package).replace(".", "/"), imports, members)

    def package(self, children: Children) -> s.TypeName:
        return s.as_type_name(children[1])

    def import_(self, children: Children) -> s.Import:
        _, static, name, _, star, _ = children
        return s.Import(name.pos, s.as_type_name(name), static is not None, star is not None)

    def simple_name(self, children: Children) -> s.Name:
        return s.Name(children[0].pos, None, children[0].text)

    def qualified_name(self, children: Children) -> s.Name:
        target, _, name = children
        return s.Name(name.pos, target, name.text)

    # Types

    def primitive(self, children: Children) -> s.TypeName:
        return s.TypeName(children[0].pos, children[0].text)

    def named_type(self, children: Children) -> s.TypeName:
        return s.as_type_name(children[0])

    def array_type(self, children: Children) -> s.TypeNode:
        return _type(*children)

    def generic_type(self, children: Children) -> s.TypeName:
        return replace(s.as_type_name(children[0]), arguments=children[1])

    def generic_reference_type(self, children: Children) -> s.TypeNode:
        name, _, arguments, _, dimensions = children
        return _type(self.generic_type([name, arguments]), dimensions)

    def member_type(self, children: Children) -> s.TypeName:
        outer, _, name, arguments = children
        return s.TypeName(name.pos, name.text, outer, arguments)

    def wildcard(self, children: Children) -> s.WildcardOf:
        mark, keyword, bound = children
        return s.WildcardOf(mark.pos, bound, keyword is not None and keyword.text == "super")

    def dimensions(self, children: Children) -> int:
        return len(children)

    def type_parameter(self, children: Children) -> s.TypeParameter:
        name, _, bounds = children
        return s.TypeParameter(name.pos, name.text, bounds or [])

    # Declarations

    def modifiers(self, children: Children) -> s.Modifiers:
        result = s.Modifiers()
        for token in children:
            if token.kind == "ANNOTATION":
                name = None
                for part in token.text.split("."):
                    name = s.TypeName(token.pos, part, name)
                result.annotations += (name,) if name else ()
            elif result.flags & s.MODIFIERS[token.text]:
                raise SyntaxFault(token.pos, "repeated modifier", f"write '{token.text}' once")
            else:
                result.flags |= s.MODIFIERS[token.text]
        return result

    def _class(self, head: Children, members: Children, **clauses: Children | None) -> s.Class:
        modifiers, keyword, name = head[:3]
        if name.text in ("var", "yield", "record", "sealed", "permits"):
            raise SyntaxFault(
                name.pos, f"'{name.text}' is not allowed as a class name", "choose another name"
            )
        given: dict[str, Any] = {clause: value for clause, value in clauses.items() if value}
        return add_implicit_members(
            s.Class(keyword.pos, modifiers or _NONE, keyword.text, name.text, members, **given)
        )

    def class_(self, children: Children) -> s.Class:
        parameters, extends, implements, permits, body = children[3:]
        if extends and len(extends) > 1:
            raise SyntaxFault(
                extends[1].pos, "a class can extend only one class", "implement interfaces instead"
            )
        return self._class(
            children,
            body,
            type_parameters=parameters,
            extends=extends,
            implements=implements,
            permits=permits,
        )

    def interface(self, children: Children) -> s.Class:
        parameters, extends, permits, body = children[3:]
        return self._class(children, body, type_parameters=parameters, implements=extends, permits=permits)

    def annotation_type(self, children: Children) -> s.Class:
        annotation = self._class(children, [])
        annotation.is_annotation = True
        return annotation

    def record(self, children: Children) -> s.Class:
        parameters, components, implements, body = children[3:]
        for component in components:  # Its annotations are meant for the members that it implies.
            component.modifiers = s.Modifiers(component.modifiers.flags)
            if component.has_late_dimensions:
                raise SyntaxFault(
                    component.pos, "'[]' cannot follow a component's name", "put it after the type"
                )
        return self._class(
            children, body, type_parameters=parameters, components=components, implements=implements
        )

    def enum(self, children: Children) -> s.Class:
        name, implements, _, constants, _, members, _ = children[2:]
        fields = []
        for ordinal, (constant, arguments, body) in enumerate(constants):
            pos, type_ = constant.pos, s.TypeName(constant.pos, name.text)
            value = s.New(
                pos, None, type_, arguments or [], self._anonymous(pos, body), (constant.text, ordinal)
            )
            flags = model.PUBLIC | model.STATIC | model.FINAL | model.ENUM
            fields.append(s.Variable(pos, s.Modifiers(flags), type_, constant.text, value))
        return self._class(children, fields + (members or []), implements=implements)

    enum_constant = items

    def _anonymous(self, pos: int, members: Children | None) -> s.Class | None:
        return None if members is None else add_implicit_members(s.Class(pos, _NONE, "class", "", members))

    def initializer(self, children: Children) -> s.Initializer:
        modifiers, body = children
        return s.Initializer(body.pos, modifiers or _NONE, body)

    def method(self, children: Children) -> s.Method:
        modifiers, generics, result, name, parameters, dimensions, throws, body = children
        body = body if isinstance(body, s.Block) else None
        result = _type(result, dimensions)
        return s.Method(
            name.pos, modifiers or _NONE, generics or [], result, name.text, parameters, throws or [], body
        )

    def constructor(self, children: Children) -> s.Method:
        """Its name stands as its result until `add_implicit_members` has compared it with the class's."""
        modifiers, generics, name, parameters, throws, body = children
        result = s.TypeName(name.pos, name.text)
        return s.Method(
            name.pos, modifiers or _NONE, generics or [], result, "<init>", parameters, throws or [], body
        )

    def compact_constructor(self, children: Children) -> s.Method:
        modifiers, name, body = children
        return replace(self.constructor([modifiers, None, name, [], None, body]), is_compact=True)

    def parameter(self, children: Children) -> s.Variable:
        modifiers, type_, ellipsis, name, dimensions = children
        if ellipsis and dimensions:
            raise SyntaxFault(name.pos, "'[]' cannot follow a varargs parameter", "put it before the '...'")
        type_ = _type(type_, dimensions or int(bool(ellipsis)))
        return s.Variable(
            name.pos, modifiers or _NONE, type_, name.text, None, bool(ellipsis), bool(dimensions)
        )

    declarator = items

    def variables(self, children: Children) -> list[s.Variable]:
        modifiers, type_, declarators = children
        if len(declarators) > 1 and isinstance(type_, s.TypeName) and type_.name == "var":
            message = "'var' is not allowed in a compound declaration"
            raise SyntaxFault(declarators[1][0].pos, message, "declare one variable at a time")
        return [
            s.Variable(name.pos, modifiers or _NONE, _type(type_, dimensions), name.text, value)
            for name, dimensions, _, value in declarators
        ]

    def array_initializer(self, children: Children) -> s.NewArray:
        return s.NewArray(children[0].pos, None, [], children[1])

    # Statements

    def block(self, children: Children) -> s.Block:
        opening, statements, closing = children
        return s.Block(opening.pos, statements, closing.pos)

    def empty(self, children: Children) -> s.Block:
        return s.Block(children[0].pos, [], children[0].pos)

    def expression_statement(self, children: Children) -> s.Evaluate:
        return _evaluate(children[0])

    def labeled(self, children: Children) -> s.Labeled:
        name, _, body = children
        return s.Labeled(name.pos, name.text, body)

    def if_(self, children: Children) -> s.If:
        keyword, _, condition, _, then, _, otherwise = children
        return s.If(keyword.pos, condition, then, otherwise)

    def while_(self, children: Children) -> s.Loop:
        keyword, _, condition, _, body = children
        return s.Loop(keyword.pos, [], condition, [], body)

    def do(self, children: Children) -> s.Loop:
        keyword, body, _, _, condition, _, _ = children
        return s.Loop(keyword.pos, [], condition, [], body, tests_first=False)

    def for_(self, children: Children) -> s.Loop:
        keyword, _, setup, _, condition, _, updates, _, body = children
        return s.Loop(keyword.pos, setup or [], condition, updates or [], body)

    def for_each(self, children: Children) -> s.ForEach:
        keyword, _, variables, _, iterable, _, body = children
        if len(variables) > 1 or variables[0].value:
            hint = "declare one variable without a value, as in `for (int x : numbers)`"
            raise SyntaxFault(variables[0].pos, "bad initializer for a for-each loop", hint)
        return s.ForEach(keyword.pos, variables[0], iterable, body)

    def jump(self, children: Children) -> s.Jump:
        keyword, label, _ = children
        return s.Jump(keyword.pos, keyword.text, label and label.text)

    def return_(self, children: Children) -> s.Jump:
        return s.Jump(children[0].pos, children[0].text, None, children[1])

    yield_ = return_

    def throw(self, children: Children) -> s.Throw:
        return s.Throw(children[0].pos, children[1])

    def assert_(self, children: Children) -> s.Assert:
        keyword, condition, _, detail, _ = children
        return s.Assert(keyword.pos, condition, detail)

    def synchronized(self, children: Children) -> s.Synchronized:
        keyword, _, monitor, _, body = children
        return s.Synchronized(keyword.pos, monitor, body)

    def try_(self, children: Children) -> s.Try:
        keyword, resources, body, catches, _, finalizer = children
        if not (resources or catches or finalizer):
            message = "'try' without 'catch', 'finally' or resource declarations"
            raise SyntaxFault(keyword.pos, message, "add a catch or a finally block")
        return s.Try(keyword.pos, resources or [], body, catches, finalizer)

    def resources(self, children: Children) -> Children:
        return _flatten([child for child in children if child is not None])

    def catch(self, children: Children) -> s.Catch:
        keyword, _, modifiers, types, name, _, body = children
        return s.Catch(
            keyword.pos, s.Variable(name.pos, modifiers or _NONE, types[0], name.text), types, body
        )

    # Switches and patterns

    def switch(self, children: Children) -> s.Switch:
        keyword, _, selector, _, _, cases, _ = children
        is_expression = keyword.kind == "switch"
        for case in cases:
            if case.is_arrow != cases[0].is_arrow:
                message = "different case kinds used in the switch"
                raise SyntaxFault(case.pos, message, "use either ':' or '->' in all its cases")
            if value := case.value:
                case.body = [s.Jump(value.pos, "yield", None, value) if is_expression else _evaluate(value)]
        return s.Switch(keyword.pos, selector, cases, is_expression)

    switch_statement = switch

    def case(self, children: Children) -> s.Case:
        case: s.Case = children[0]
        separator, body = children[1:3]
        case.is_arrow = separator.text == "->"
        if isinstance(body, s.Expression):
            case.value = body
        else:
            case.body = [body] if case.is_arrow else body
        return case

    def labels(self, children: Children) -> s.Case:
        keyword, labels, _, guard = children
        values = _flatten(labels)
        return s.Case(keyword.pos, values, len(values) < len(labels), guard)

    def default_label(self, children: Children) -> s.Case:
        return s.Case(children[0].pos, [], True, None)

    def type_pattern(self, children: Children) -> s.Variable:
        modifiers, type_, name = children
        return s.Variable(name.pos, modifiers or _NONE, type_, name.text)

    def record_pattern(self, children: Children) -> s.RecordPattern:
        record, _, components, _ = children
        return s.RecordPattern(record.pos, record, components or [])

    # Expressions

    def assign(self, children: Children) -> s.Assign:
        target, op, value = children
        return s.Assign(op.pos, op.text[:-1], target, value)

    def conditional(self, children: Children) -> s.Conditional:
        condition, mark, then, _, otherwise = children
        return s.Conditional(mark.pos, condition, then, otherwise)

    def lambda_(self, children: Children) -> s.Lambda:
        parameters, arrow, body = children
        return s.Lambda(arrow.pos, parameters, body)

    def lambda_name(self, children: Children) -> list[s.Variable]:
        return [self.inferred_parameter(children)]

    def inferred_parameter(self, children: Children) -> s.Variable:
        return s.Variable(children[0].pos, _NONE, None, children[0].text)

    def binary(self, children: Children) -> Any:
        """Group a flat run of operands and operators by precedence, with the shunting-yard algorithm."""
        operands: Children = [children[0]]
        operators: list[Token] = []

        def reduce_down_to(level: int) -> None:
            while operators and _PRECEDENCE[operators[-1].text] >= level:
                op, right, left = operators.pop(), operands.pop(), operands.pop()
                if op.text == "instanceof":
                    operands.append(s.InstanceOf(op.pos, left, right))
                else:
                    operands.append(s.Binary(op.pos, op.text, left, right))

        for op, operand in zip(children[1::2], children[2::2], strict=True):
            is_test = not isinstance(operands[-1], s.Expression)
            reduce_down_to(
                min(_PRECEDENCE[op.text], _PRECEDENCE["instanceof"]) if is_test else _PRECEDENCE[op.text]
            )
            operators.append(op)
            operands.append(operand)
        reduce_down_to(0)
        return operands[0]

    def unary(self, children: Children) -> s.Expression:
        op, operand = children
        if op.text in ("++", "--"):
            return _increment(op, operand, is_postfix=False)
        return s.Unary(op.pos, op.text, operand)

    def postfix(self, children: Children) -> s.Assign:
        return _increment(children[1], children[0], is_postfix=True)

    def cast(self, children: Children) -> s.Cast:
        opening, types, _, operand = children
        return s.Cast(opening.pos, types, operand)

    def new_array(self, children: Children) -> s.NewArray:
        keyword, element, lengths, dimensions = children
        return s.NewArray(keyword.pos, _type(element, len(lengths) + (dimensions or 0)), lengths, None)

    def initialized_array(self, children: Children) -> s.NewArray:
        keyword, element, dimensions, initializer = children
        return s.NewArray(keyword.pos, _type(element, dimensions), [], initializer.elements)

    def lengths(self, children: Children) -> Children:
        return children[1::3]

    def literal(self, children: Children) -> s.Literal:
        return _literal(children[0].pos, children[0].text, children[0].is_negated)

    def parenthesized(self, children: Children) -> Any:
        children[1].is_parenthesized = True
        return children[1]

    def this(self, children: Children) -> s.This:
        name, _, keyword = children
        return s.This(keyword.pos, name and s.as_type_name(name), keyword.text == "super")

    super_ = this

    def index(self, children: Children) -> s.Index:
        array, bracket, index, _ = children
        return s.Index(bracket.pos, array, index)

    def named_call(self, children: Children) -> s.Call:
        name, arguments = children
        return s.Call(name.pos, name.target, name.name, arguments)

    def call(self, children: Children) -> s.Call:
        target, _, type_arguments, name, arguments = children
        return s.Call(name.pos, target, name.text, arguments, type_arguments)

    def this_call(self, children: Children) -> s.ConstructorCall:
        return s.ConstructorCall(children[0].pos, None, False, children[1])

    def super_call(self, children: Children) -> s.ConstructorCall:
        outer, _, keyword, arguments = children
        return s.ConstructorCall(keyword.pos, outer, True, arguments)

    def new(self, children: Children) -> s.New:
        outer, _, keyword, class_, arguments, body = children
        return s.New(keyword.pos, outer, class_, arguments, self._anonymous(keyword.pos, body))

    def class_literal(self, children: Children) -> s.ClassLiteral:
        name, dimensions, _, keyword = children
        return s.ClassLiteral(keyword.pos, _type(name, dimensions))

    def method_reference(self, children: Children) -> s.MethodReference:
        target, colons, type_arguments, name = children
        return s.MethodReference(colons.pos, target, name.text, type_arguments)
