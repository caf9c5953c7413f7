"""Makes the two small views of a method, `bytecode` and `flow`, from the compiler's own records.

Invariant: wherever the emitter may write a safepoint, the flow graph has a `Safepoint` or an `Allocate`.
It may have more, because it does not know what will be inlined.
"""

from dataclasses import replace
from itertools import count
from typing import Any

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.effects import SHUFFLES, stack_effect
from minijvm.classfile.flow import successors
from minijvm.classfile.model import Code
from minijvm.classfile.opcodes import INVOKES, LOCAL_ACCESSES
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.operand_stack import pop_many, shuffle
from minijvm.jit.analysis.world import Body, Helper, World
from minijvm.jit.link.classes import Field, Method
from minijvm.jit.passes import bytecode, flow
from minijvm.jit.passes.flow import Allocate, Assign, Copy, Safepoint, Statement, Store

_NARROW, _WIDE = "<number>", "<long number>"  # On the stack, in the place of a variable's name.
_MOST_CHAINED_CONSTRUCTORS = 8


def local_names(code: Code) -> tuple[str, ...]:
    """Give each local one name for the whole method, which no other local has."""
    names = [
        "/".join(dict.fromkeys(each.name for each in code.variables if each.slot == slot))
        for slot in range(code.max_locals)
    ]
    return tuple(
        name
        if name.replace("/", "").isidentifier() and names.count(name) == 1
        else f"{name or 'local'}#{slot}"
        for slot, name in enumerate(names)
    )


def _title(body: Body) -> str:
    return f"{body.method.owner}.{body.method.name}"


def bytecode_of(body: Body) -> bytecode.Method:
    """Give the view that a liveness analysis takes."""
    code = body.code
    instructions = tuple(
        bytecode.Instruction(
            number,
            line,
            op,
            operand if op in LOCAL_ACCESSES else operand[0] if op == "iinc" else None,
            tuple(each for each in successors(code, number) if each < len(code.instructions)),
            tuple(dict.fromkeys(each.target for each in code.handlers if each.start <= number < each.end)),
        )
        for number, (op, operand, line, _) in enumerate(code.instructions)
    )
    return bytecode.Method(_title(body), instructions, local_names(code))


class FlowBuilder:
    """Turns a method's stack code into statements, by running it on the names of variables."""

    def __init__(self, world: World, body: Body, has_polls: bool) -> None:
        self.world, self.body, self.has_polls = world, body, has_polls
        self.names = local_names(body.code)
        self.instruction_of: dict[Store, int] = {}
        self._temporaries = count(1)
        self._stack: list[str] = []
        self._statements: list[Statement] = []
        self._line = 0

    def build(self) -> flow.Method:
        """Give the flow graph, and fill in `instruction_of`."""
        blocks = self.body.graph.blocks
        stacks: dict[Block, list[str]] = {blocks[0]: []}
        translated = []
        for block in blocks:
            self._stack = [] if block.handlers else stacks[block][:]
            translated.append(self._translate(block))
            stacks |= dict.fromkeys(block.successors, self._stack)
        read = {each.holder for each in self.instruction_of}
        read |= {each.source for statements in translated for each in statements if isinstance(each, Copy)}

        def matters(each: Statement) -> bool:
            return not isinstance(each, Assign) or each.variable in read or each.variable in self.names

        numbered = [
            flow.Block(
                block.order + 1,
                tuple(filter(matters, statements)),
                (0,) * (block.order == 0) + tuple(each.order + 1 for each in block.predecessors),
                tuple(each.order + 1 for each in block.exits()),
            )
            for block, statements in zip(blocks, translated, strict=True)
        ]
        return flow.Method(_title(self.body), (flow.Block(0, (), (), (1,)), *numbered))

    def _translate(self, block: Block) -> list[Statement]:
        instructions = self.body.code.instructions
        self._statements, self._line = [], instructions[block.start].line
        if block.handlers:
            self._statements.append(Safepoint(self._line, "an exception is thrown"))
            self._push_new(Assign)
        for index in range(block.start, block.end):
            op, operand, self._line, _ = instructions[index]
            self._run(index, op, operand)
        for depth, name in enumerate(self._stack):  # All the paths to a join must use the same names.
            if name not in (_NARROW, _WIDE):
                self._stack[depth] = _NARROW
                self._assign(f"$stack{depth}", name)
                self._stack[depth] = f"$stack{depth}"
        if self.has_polls and (block.loop_depth or block.is_header):
            self._statements.append(Safepoint(self._line, "a loop polls"))
        return self._statements

    def _run(self, index: int, op: str, operand: Any) -> None:
        stack = self._stack
        if op in SHUFFLES:
            shuffle(stack, op, _WIDE.__eq__)
        elif op == "aload":
            stack.append(self.names[operand])
        elif op == "astore":
            self._assign(self.names[operand], stack.pop())
        elif op in ("new", "newarray"):
            pop_many(stack, op == "newarray")
            self._push_new(Allocate)
        elif op != "checkcast":
            operands, result = stack_effect(op, operand)
            taken = pop_many(stack, len(operands))
            if op == "aastore" or (op == "putfield" and is_reference(operand.descriptor)):
                field = None if op == "aastore" else str(self.body.operands[index])
                self._statements.append(store := Store(self._line, taken[0], field))
                self.instruction_of[store] = index
            reason = self._why_safepoint(self.body, index)
            if reason and not self._is_part_of_allocation(index, taken):
                self._statements.append(Safepoint(self._line, reason))
            if len(result) > 1:
                self._push_new(Assign)
            elif result != "V":
                stack.append(_WIDE if result in ("J", "D") else _NARROW)

    def _push_new(self, kind: type[Allocate | Assign]) -> None:
        self._stack.append(f"${next(self._temporaries)}")
        self._statements.append(kind(self._line, self._stack[-1]))

    def _assign(self, variable: str, source: str) -> None:
        if variable == source:
            return
        if variable in self._stack:  # As in `a.next = a = b`, where the holder is the old `a`.
            saved = f"${next(self._temporaries)}"
            self._statements.append(Copy(self._line, saved, variable))
            self._stack[:] = [saved if name == variable else name for name in self._stack]
        match self._statements[-1:]:
            case [Allocate() | Assign() as last] if (
                last.variable == source and source not in self.names and source not in self._stack
            ):
                self._statements[-1] = replace(last, variable=variable)  # No need for `$1 = new; a = $1`.
            case _:
                self._statements.append(Copy(self._line, variable, source))

    def _why_safepoint(self, body: Body, index: int) -> str:
        """Say why a pause may happen in this instruction although it throws nothing, or else give ""."""
        op, operand, _, _ = body.code.instructions[index]
        member = body.operands.get(index)
        if op in INVOKES:
            return f"a call of {operand.name}"
        if op in ("new", "newarray", "multianewarray"):
            return "an allocation"
        if isinstance(member, Field) and member.is_static and member.owner.needs_initialising:
            return f"{member.owner} may be initialised"
        if op == "ldc" and operand.kind == "string" and Helper.INTERN in self.world.helpers:
            return "a literal may be interned"
        return "a lock" if op == "monitorenter" else ""

    def _is_part_of_allocation(self, index: int, arguments: list[str]) -> bool:
        """Say whether this calls a constructor that cannot pause, straight after the object's `Allocate`.

        The emitter may take the memory as late as this call, so no other statement may lie between the two.
        """
        if self.has_polls or Helper.REGISTER_FINALIZER in self.world.helpers:
            return False
        match self._statements[-1:]:
            case [Allocate(variable=new)] if arguments[:1] == [new]:
                return self._is_plain_constructor(self.body.operands.get(index), _MOST_CHAINED_CONSTRUCTORS)
        return False

    def _is_plain_constructor(self, callee: object, depth: int) -> bool:
        if not isinstance(callee, Method) or callee.name != "<init>" or depth == 0:
            return False
        body = self.world.bodies.get(callee)
        if body is None or body.code.handlers:
            return False
        return all(
            self._is_plain_constructor(body.operands.get(index), depth - 1)
            for index in range(len(body.code.instructions))
            if self._why_safepoint(body, index)
        )
