"""Definite assignment (JLS chapter 16): a variable is set before it is read, and a final one only once.

Each tracked variable has a bit. Where control cannot reach, every bit is set, so joining paths is `&`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minijvm.classfile.model import FINAL, STATIC
from minijvm.lang import syntax as s
from minijvm.lang.semantics.symbols import ClassSymbol, Closure, FieldSymbol, Local, MethodSymbol


class State(NamedTuple):
    assigned: int
    unassigned: int

    def join(self, other: State) -> State:
        return State(self.assigned & other.assigned, self.unassigned & other.unassigned)


DEAD = State(-1, -1)


def check_class(cls: ClassSymbol) -> None:
    flow = _Flow(cls)
    flow.class_(cls)
    for local, pos, user in flow.captures:
        if not local.is_effectively_final:
            message = f"local variables referenced from {user} must be final or effectively final"
            cls.scope.error(
                pos, message, f"copy {local.name} into a new variable that is never assigned again"
            )


class _Flow:
    def __init__(self, cls: ClassSymbol) -> None:
        self.error = cls.scope.error
        self.faulty = cls.file.faulty
        self.state = State(0, -1)
        self.bits: dict[Local | FieldSymbol, int] = {}
        self.closure: Closure | None = None
        self.user = ""  # What the innermost closure is, for messages.
        self.in_guard = False
        self.is_second_lap = False
        self.jumps: list[tuple[s.Jump, State]] = []  # On their way to their targets.
        self.written = 0  # Assigned anywhere in the current try block.
        self.captures: list[tuple[Local, int, str]] = []

    # Variables

    def declare(self, variable: Local | FieldSymbol, is_assigned: bool = False) -> None:
        bit = self.bits.setdefault(variable, 1 << len(self.bits))
        assigned, unassigned = self.state
        self.state = (
            State(assigned | bit, unassigned & ~bit)
            if is_assigned
            else State(assigned & ~bit, unassigned | bit)
        )

    def tracked(self, node: s.Expression) -> int:
        if not (isinstance(node, s.Name) and node.variable):
            return 0
        variable = node.variable
        if isinstance(variable, Local) and variable.owner is not self.closure:
            self.captures.append((variable, node.pos, self.user))
        elif isinstance(variable, Local) and self.in_guard:
            self.captures.append((variable, node.pos, "a guard"))
        return self.bits.get(variable, 0) if s.is_own_field(node) else 0

    def read(self, node: s.Name) -> None:
        if (bit := self.tracked(node)) and not self.state.assigned & bit:
            hint = "give it a value where it is declared, or on every path that leads here"
            self.error(node.pos, f"variable {node.name} might not have been initialized", hint)
            self.state = State(self.state.assigned | bit, self.state.unassigned)

    def write(self, node: s.Expression) -> None:
        if not (bit := self.tracked(node)):
            return
        assert isinstance(node, s.Name)
        variable = node.variable
        is_first = self.state.unassigned & bit
        if isinstance(variable, Local) and (
            not is_first or variable.owner is not self.closure or variable.has_value
        ):
            variable.is_effectively_final = False
        if not isinstance(variable, Local) or variable.is_final:
            if isinstance(variable, Local) and variable.has_value:
                self.error(
                    node.pos,
                    f"cannot assign a value to final variable {node.name}",
                    "use another variable, or remove `final`",
                )
            elif not is_first:
                self.error(
                    node.pos,
                    f"variable {node.name} might already have been assigned",
                    "assign a final variable once on each path, and not in a loop",
                )
        self.written |= bit
        self.state = State(self.state.assigned | bit, self.state.unassigned & ~bit)

    def bind(self, node: s.Pattern) -> None:
        if isinstance(node, s.Variable):
            node.local.has_value = True
            self.declare(node.local, is_assigned=True)
        else:
            for component in node.components:
                self.bind(component)

    def require(self, fields: Iterable[FieldSymbol], pos: int | None) -> None:
        for field in fields:
            if not self.state.assigned & self.bits[field]:
                hint = "give the final field a value where it is declared, or in every constructor"
                self.error(pos or field.node.pos, f"variable {field} might not have been initialized", hint)

    def forget(self, count: int) -> None:
        """Free the bits of the variables declared since there were `count`."""
        while len(self.bits) > count:
            self.bits.popitem()

    # Classes and bodies

    def class_(self, cls: ClassSymbol) -> None:
        outside = self.state, self.closure, self.user, self.jumps, self.written
        self.closure, self.user, self.jumps = cls.scope.closure, "an inner class", []
        fields = sum(bit for each, bit in self.bits.items() if isinstance(each, FieldSymbol))
        entry = State(self.state.assigned | fields, 0)  # An inner class may read a final field early.
        for flags in (STATIC, 0):
            self.state = entry
            self.set_up(cls, flags)
        for node in cls.node.members:
            self.state = entry
            if isinstance(node, s.Class):
                self.class_(node.symbol)
            elif isinstance(node, s.Method) and node.name != "<init>" and node not in self.faulty:
                self.body(node.parameters, node.body)
        self.state, self.closure, self.user, self.jumps, self.written = outside

    def set_up(self, cls: ClassSymbol, static: int) -> None:
        """The static initializers, or the instance initializers and then each constructor."""
        count = len(self.bits)
        steps = [each.node if isinstance(each, FieldSymbol) else each for each in cls.initializers(static)]
        constructors: Sequence[MethodSymbol] = () if static else cls.methods.get("<init>", ())
        if any(each in self.faulty for each in [*steps, *(each.node for each in constructors)]):
            return
        blanks = [
            f
            for f in cls.fields.values()
            if f.flags & (FINAL | STATIC) == FINAL | static and not f.node.value
        ]
        for field in blanks:
            self.declare(field)
        for step in steps:
            if isinstance(step, s.Initializer):
                self.statement(step.body)
            elif step.value:
                self.expression(step.value)
        if not constructors:
            self.require(blanks, None)
        initialized = self.state
        for node in (each.node for each in constructors):
            assert node.body is not None
            self.state = initialized
            if (call := s.constructor_call(node)) and not call.is_super:
                for field in blanks:
                    self.declare(field, is_assigned=True)
            self.body(node.parameters, node.body)
            if not node.is_compact:
                self.require(blanks, None if node.is_implicit else node.body.end)
        self.forget(count)

    def body(self, parameters: Sequence[s.Variable], body: s.Block | s.Expression | None) -> None:
        count, outside, self.jumps = len(self.bits), self.jumps, []
        for parameter in parameters:
            self.bind(parameter)
        if isinstance(body, s.Block):
            self.statement(body)
        elif body:
            self.expression(body)
        self.land(None, "return", 0)
        self.jumps = outside
        self.forget(count)

    def lambda_(self, node: s.Lambda) -> None:
        outside = self.state, self.closure, self.user, self.written
        self.state, self.closure, self.user = (
            State(self.state.assigned, 0),
            node.scope.closure,
            "a lambda expression",
        )
        self.body(node.parameters, node.body)
        self.state, self.closure, self.user, self.written = outside

    # Statements

    def land(self, target: s.Node | None, kind: str, since: int) -> None:
        """Join the paths that jump here."""
        onward = []
        for jump, state in self.jumps[since:]:
            if jump.target is target and jump.kind == kind:
                self.state = self.state.join(state)
            else:
                onward.append((jump, state))
        self.jumps[since:] = onward

    def statement(self, node: s.Statement) -> None:
        since = len(self.jumps)
        match node:
            case s.Evaluate():
                self.expression(node.expression)
            case s.Variable():
                self.declare(node.local)
                if node.value:
                    self.expression(node.value)
                    self.bind(node)
            case s.Block():
                count = len(self.bits)
                for each in node.statements:
                    self.statement(each)
                self.forget(count)
            case s.If():
                self.state, when_false = self.condition(node.condition)
                self.statement(node.then)
                self.state, after_then = when_false, self.state
                if node.otherwise:
                    self.statement(node.otherwise)
                self.state = self.state.join(after_then)
            case s.Jump() | s.Throw():
                if value := node.value if isinstance(node, s.Jump) else node.exception:
                    self.expression(value)
                if isinstance(node, s.Jump):
                    self.jumps.append((node, self.state))
                self.state = DEAD
            case s.Loop() | s.ForEach():
                self.loop(node)
            case s.Switch():
                self.switch(node)
            case s.Try():
                self.try_(node)
            case s.Labeled():
                self.statement(node.body)
                self.land(node, "break", since)
            case s.Synchronized():
                self.expression(node.monitor)
                self.statement(node.body)
            case s.Assert():
                before = self.state
                when_true, self.state = self.condition(node.condition)
                if node.detail:
                    self.expression(node.detail)
                self.state = State(before.assigned, before.unassigned & when_true.unassigned)
            case s.Class():
                self.class_(node.symbol)

    def loop(self, node: s.Loop | s.ForEach) -> None:
        since = len(self.jumps)
        if isinstance(node, s.ForEach):
            self.expression(node.iterable)
        for each in node.setup if isinstance(node, s.Loop) else ():
            self.statement(each)
        entry = self.state
        outside = (1 << len(self.bits)) - 1
        leaving = self.lap(node, since)
        if entry.unassigned & ~self.state.unassigned & outside and not self.is_second_lap:
            self.state = State(entry.assigned, entry.unassigned & self.state.unassigned)
            self.is_second_lap = True  # It meets what the first assigned.
            leaving = self.lap(node, since)
            self.is_second_lap = False
        self.state = leaving
        self.land(node, "break", since)

    def lap(self, node: s.Loop | s.ForEach, since: int) -> State:
        """Go round once. Returns the state in which the loop's own test ends it."""
        leaving = self.state
        if isinstance(node, s.ForEach):
            self.bind(node.variable)
        elif node.tests_first:
            self.state, leaving = self.condition(node.condition) if node.condition else (self.state, DEAD)
        self.statement(node.body)
        self.land(node, "continue", since)
        if isinstance(node, s.Loop):
            for each in node.updates:
                self.statement(each)
            if node.condition and not node.tests_first:
                self.state, leaving = self.condition(node.condition)
        return leaving

    def switch(self, node: s.Switch) -> None:
        since = len(self.jumps)
        self.expression(node.selector)
        entry, after, self.state = self.state, DEAD if node.is_exhaustive else self.state, DEAD
        for case in node.cases:
            falling, self.state = self.state, entry
            for label in case.labels:
                if not isinstance(label, s.Expression):
                    self.bind(label)
            if case.guard:
                outside, self.in_guard = self.in_guard, True
                self.state, _ = self.condition(case.guard)
                self.in_guard = outside
            self.state = self.state.join(falling)
            for each in case.body:
                self.statement(each)
                if isinstance(each, s.Variable):  # It is in scope in later cases, which skip its initializer.
                    bit = self.bits[each.local]
                    entry = State(entry.assigned & ~bit, entry.unassigned | bit)
            if case.is_arrow:
                after, self.state = after.join(self.state), DEAD
        self.state = self.state.join(after)
        self.land(node, "yield" if node.is_expression else "break", since)

    def try_(self, node: s.Try) -> None:
        since, entry, written_outside, self.written = len(self.jumps), self.state, self.written, 0
        for variable, _ in node.opened:
            if (
                not variable.name
                and isinstance(variable.value, s.Name)
                and isinstance(variable.value.variable, Local)
            ):
                self.captures.append(
                    (variable.value.variable, variable.pos, "a try-with-resources statement")
                )
            self.statement(variable)
        self.statement(node.body)
        after, interrupted = self.state, State(entry.assigned, entry.unassigned & ~self.written)
        for catch in node.catches:
            self.state = interrupted
            self.bind(catch.variable)
            self.statement(catch.body)
            after = after.join(self.state)
        if node.finalizer:
            until = len(self.jumps)
            self.state = State(entry.assigned, entry.unassigned & ~self.written)
            self.statement(node.finalizer)
            final = self.state

            def through(state: State) -> State:
                return State(state.assigned | final.assigned, state.unassigned & final.unassigned)

            self.jumps[since:until] = [(jump, through(state)) for jump, state in self.jumps[since:until]]
            after = DEAD if final == DEAD else through(after)
        self.state = after
        self.written |= written_outside

    # Expressions

    def condition(self, node: s.Expression) -> tuple[State, State]:
        """The states when it is true and when it is false."""
        if isinstance(node.constant, bool):
            return (self.state, DEAD) if node.constant else (DEAD, self.state)
        if isinstance(node, s.Unary) and node.op == "!":
            when_false, when_true = self.condition(node.operand)
            return when_true, when_false
        if isinstance(node, s.Binary) and node.op in ("&&", "||"):
            left_true, left_false = self.condition(node.left)
            self.state = left_true if node.op == "&&" else left_false
            when_true, when_false = self.condition(node.right)
            return (
                (when_true, when_false.join(left_false))
                if node.op == "&&"
                else (when_true.join(left_true), when_false)
            )
        if isinstance(node, s.Conditional):
            self.state, otherwise = self.condition(node.condition)
            first = self.condition(node.then)
            self.state = otherwise
            second = self.condition(node.otherwise)
            return first[0].join(second[0]), first[1].join(second[1])
        self.expression(node)
        return self.state, self.state

    def expression(self, node: s.Expression) -> None:
        if node.is_type or (node.constant is not None and not isinstance(node, s.Name)):
            return
        match node:
            case s.Name():
                if node.target:
                    self.expression(node.target)
                self.read(node)
            case s.Assign():
                self.assign(node)
            case s.Conditional() | s.Binary(op="&&" | "||"):
                self.state = State.join(*self.condition(node))
            case s.Lambda():
                self.lambda_(node)
            case s.Switch():
                self.switch(node)
            case _:
                for operand in s.operands(node):
                    self.expression(operand)
                if isinstance(node, s.InstanceOf) and isinstance(node.test, s.Variable | s.RecordPattern):
                    self.bind(node.test)
                elif isinstance(node, s.New) and node.body:
                    self.class_(node.body.symbol)

    def assign(self, node: s.Assign) -> None:
        target = node.target
        if node.op or not isinstance(target, s.Name):
            self.expression(target)
        elif target.target:
            self.expression(target.target)
        self.expression(node.value)
        self.write(target)
