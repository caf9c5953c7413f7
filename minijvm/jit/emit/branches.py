"""Jumps, comparisons and switches, and what each way out of one teaches about a reference."""

import operator

from minijvm.classfile.model import Switch
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Ref
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.polls import Polls
from minijvm.jit.emit.program.llvm_types import FALSE, REFERENCE, TRUE, constant_condition
from minijvm.jit.link.classes import NULL

# By the last two letters of an instruction: LLVM's name for the comparison, and the same in Python.
_COMPARISONS = {
    "eq": ("eq", operator.eq),
    "ne": ("ne", operator.ne),
    "lt": ("slt", operator.lt),
    "ge": ("sge", operator.ge),
    "gt": ("sgt", operator.gt),
    "le": ("sle", operator.le),
}


class Branches:
    def __init__(
        self,
        cursor: Cursor,
        escapes: Escapes,
        values: Values,
        paths: Paths,
        loops: Loops,
        scalars: Scalars,
        polls: Polls,
        tests: TypeTests,
    ) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.escapes = escapes
        self.values = values
        self.paths = paths
        self.loops = loops
        self.scalars = scalars
        self.polls = polls
        self.tests = tests

    def jump(self, index: int) -> None:
        """Go on at an instruction. A jump back to a loop's header polls first."""
        frame = self.cursor.frame
        target = frame.body.graph.at[index]
        if target in frame.loops:
            self.polls.end_turn(target)
        self.loops.continue_at(target)

    def branch(self, op: str, target: int) -> None:
        """Write a conditional jump, and go on writing the path on which it is not taken."""
        frame = self.cursor.frame
        condition, learnt = self._condition(op)
        at = frame.body.graph.at
        chance = self.cursor.heat.chance(frame.body, frame.block, at[target], at[frame.index + 1])

        def taken() -> None:
            if learnt:
                self.values.narrow(*learnt)
            self.jump(target)

        condition, path = self.polls.with_end_of_strip(condition, taken)
        self.paths.fork(condition, path, chance)
        if learnt:
            self.values.narrow(learnt[0], ~learnt[1])

    def _condition(self, op: str) -> tuple[str, tuple[Ref, int] | None]:
        """Pop a jump's operands, and give its condition.

        With that comes what it teaches, if anything: a reference, and the types that it has exactly if the
        condition holds.
        """
        values = self.values
        if op in ("ifnull", "ifnonnull"):
            ref = values.pop_ref()
            is_null = self.tests.is_null(ref)
            return (
                (is_null, (ref, NULL)) if op == "ifnull" else (self.scalars.negation(is_null), (ref, ~NULL))
            )
        if op in ("if_acmpeq", "if_acmpne"):
            is_same = self._is_same(values.pop_ref(), values.pop_ref())
            return is_same if op == "if_acmpeq" else self.scalars.negation(is_same), None
        right = values.pop_number() if op.startswith("if_") else Number("i32", "0")
        left, (comparison, holds) = values.pop_number(), _COMPARISONS[op[-2:]]
        if left.constant is not None and right.constant is not None:
            return constant_condition(holds(left.constant, right.constant)), None
        learnt = None
        if left.test and op in ("ifeq", "ifne"):
            learnt = left.test if op == "ifne" else (left.test[0], ~left.test[1])
        return self.out.let(f"icmp {comparison} i32 {left.ir}, {right.ir}"), learnt

    def _is_same(self, first: Ref, second: Ref) -> str:
        """Give the condition that two references are equal."""
        values = self.values
        one, other = values.state.objects[first], values.state.objects[second]
        if first is second or (one.pointer is not None and one.pointer == other.pointer):
            return TRUE
        if one.is_shared and other.is_shared:
            self.escapes.demote(one)
        is_unseen = one.fields is not None or other.fields is not None  # No other value can be that object.
        if is_unseen or not one.types & other.types or (one.mirror_of and other.mirror_of):
            return FALSE
        return self.out.let(f"icmp eq {REFERENCE} {values.pointer(first)}, {values.pointer(second)}")

    def switch(self, switch: Switch) -> None:
        key, state = self.values.pop_number(), self.values.state
        if key.constant is not None:
            self.jump(dict(switch.cases).get(key.constant, switch.default))
            return
        targets = (*(target for _, target in switch.cases), switch.default)
        labels = {target: self.out.name("case") for target in targets}
        cases = " ".join(f"i32 {value}, label %{labels[target]}" for value, target in switch.cases)
        self.out.end(f"switch i32 {key.ir}, label %{labels[switch.default]} [{cases}]")
        for target, label in labels.items():
            self.out.start(label)
            self.values.state = state.copy()
            self.jump(target)
