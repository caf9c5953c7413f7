"""Hands each instruction to the part that writes it. Those that only move values are done here."""

from typing import Any, NamedTuple

from minijvm.classfile.descriptors import is_reference, parse_method
from minijvm.classfile.effects import SHUFFLES
from minijvm.classfile.model import Constant
from minijvm.classfile.opcodes import ARRAY_LOADS, ARRAY_STORES, BRANCHES, INVOKES, LOADS, RETURNS, STORES
from minijvm.jit.analysis.operand_stack import shuffle
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.arithmetic import ARITHMETIC, Arithmetic
from minijvm.jit.emit.branches import Branches
from minijvm.jit.emit.calls import Calls
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Number, Value, is_wide
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.heap.arrays import Arrays
from minijvm.jit.emit.heap.fields import Fields
from minijvm.jit.emit.heap.literals import Literals
from minijvm.jit.emit.heap.monitors import Monitors
from minijvm.jit.emit.program.llvm_types import INTEGER_BITS, value_type
from minijvm.jit.emit.returns import Returns
from minijvm.jit.emit.strips import StripMining
from minijvm.jit.link.classes import Class, Field
from minijvm.lowlevel import ir

_CONSTANT_TYPES = {"int": "i32", "long": "i64", "float": "float", "double": "double"}
# The descriptor of an element or a local, by the first letter of the instruction that loads or stores one.
_ELEMENTS = {"b": "B", "c": "C", "s": "S", "i": "I", "l": "J", "f": "F", "d": "D", "a": "L"}


class Bytecodes(NamedTuple):
    cursor: Cursor
    values: Values
    kept: KeptLocals
    safepoints: Safepoints
    tests: TypeTests
    checks: Checks
    allocation: Allocation
    fields: Fields
    arrays: Arrays
    literals: Literals
    monitors: Monitors
    arithmetic: Arithmetic
    calls: Calls
    branches: Branches
    strip_mining: StripMining
    returns: Returns

    def run(self, op: str, operand: Any) -> None:
        """Write the instruction at the cursor."""
        frame, state = self.cursor.frame, self.values.state
        if op in LOADS:
            state.stack.append(self.kept.get_local(operand, value_type(_ELEMENTS[op[0]])))
        elif op in STORES:
            self.kept.set_local(operand, state.stack.pop())
        elif op in INVOKES:
            self.calls.invoke(op, operand)
            if is_reference(parse_method(operand.descriptor)[1]):
                self.values.narrow(self.values.peek_ref(), frame.body.results[frame.index].types)
        elif isinstance(resolved := frame.body.operands.get(frame.index), Field):
            self._run_with_field(op, resolved)
        elif isinstance(resolved, Class):
            self._run_with_class(op, resolved, operand)
        elif op == "ldc":
            self.values.push(self._constant(operand))
        elif op in ARITHMETIC:
            self.arithmetic.run(op)
        elif op in BRANCHES:
            if strips := self.strip_mining.strips_tested_here():
                self.strip_mining.write_test(strips, operand)
            else:
                self.branches.branch(op, operand)
        elif op in SHUFFLES:
            shuffle(state.stack, op, is_wide)
        elif op in ARRAY_LOADS:
            self.arrays.load_element(_ELEMENTS[op[0]])
        elif op in ARRAY_STORES:
            self.arrays.store_element(_ELEMENTS[op[0]])
        elif op in RETURNS:
            self.returns.leave(has_value=op != "return")
        else:
            self._run_other(op, operand)

    def _run_with_field(self, op: str, field: Field) -> None:
        match op:
            case "getfield":
                self.fields.get_field(field)
            case "putfield":
                self.fields.put_field(field)
            case "getstatic":
                self.fields.get_static(field)
            case "putstatic":
                self.fields.put_static(field)

    def _run_with_class(self, op: str, cls: Class, operand: Any) -> None:
        values = self.values
        match op:
            case "ldc":
                values.push(values.mirror(cls))
            case "new":
                self.allocation.new_instance(cls)
            case "newarray":
                values.push(self.allocation.new_array(cls, values.pop_number()))
            case "multianewarray":
                self.allocation.new_multi_array(cls, operand[1])
            case "checkcast":
                self.checks.check_type(values.peek_ref(), cls, Helper.CLASS_CAST)
            case "instanceof":
                self.tests.instance_of(cls)

    def _run_other(self, op: str, operand: Any) -> None:
        values = self.values
        match op:
            case "iinc":
                slot, step = operand
                before = self.kept.get_local(slot, "i32")
                assert isinstance(before, Number)
                self.kept.set_local(slot, Number("i32", self.cursor.out.let(f"add i32 {before.ir}, {step}")))
            case "goto":
                self.branches.jump(operand)
            case "switch":
                self.branches.switch(operand)
            case "aconst_null":
                values.push(values.null())
            case "arraylength":
                self.checks.check_not_null(values.peek_ref())
                self.arrays.push_length()
            case "athrow":
                self.checks.check_not_null(values.peek_ref())
                self.safepoints.throw(values.peek_ref())
            case "monitorenter":
                self.monitors.enter()
            case "monitorexit":
                self.monitors.exit()
            case _:
                assert op == "nop", op

    def _constant(self, constant: Constant) -> Value:
        if constant.kind == "string":
            return self.literals.string(constant.value)
        type = _CONSTANT_TYPES[constant.kind]
        return Number(type, str(constant.value) if type in INTEGER_BITS else ir.float_literal(constant.value))
