"""Control flow, and the inference of types along it (JVMS 4.10.2).

The writer turns the inferred frames into a StackMapTable. The verifier runs the same inference,
adding the checks that need to know about other classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from minijvm.classfile.descriptors import OBJECT, THROWABLE, descriptor_of, opcode_prefix, parse_method
from minijvm.classfile.effects import ANY_ARRAY, ANY_REFERENCE, BYTE_OR_BOOLEAN_ARRAY, SHUFFLES, stack_effect
from minijvm.classfile.hierarchy import (
    NULL,
    TOP,
    TWO_SLOT_TYPES,
    UNINITIALISED_THIS,
    Hierarchy,
    allocation_index,
    describe_type,
    is_initialised_reference,
    is_uninitialised,
    uninitialised,
    verification_type,
)
from minijvm.classfile.model import (
    STATIC,
    ClassFile,
    ClassFileError,
    ClassFinder,
    Code,
    Instruction,
    MemberRef,
    Method,
)
from minijvm.classfile.opcodes import JUMPS, LOADS, NO_FALL_THROUGH, RETURNS, STORES

# A bound on time and memory, counted in types copied or compared. Ordinary methods need far less.
MAX_INFERENCE_STEPS = 30_000_000


class Frame(NamedTuple):
    """The verification types before an instruction, as `hierarchy` spells them."""

    locals: tuple[str, ...]  # One for each slot: a long or a double is followed by TOP.
    stack: tuple[str, ...]  # One for each value, whatever its size, deepest first.
    this_is_uninitialised: bool = False


class Mismatch(ClassFileError):
    """A value has another type than its use needs."""

    def __init__(self, actual: str, expected: str, local: int | None = None) -> None:
        super().__init__(mismatch(actual, expected) + ("" if local is None else f" in local {local}"))
        self.actual, self.expected = actual, expected
        self.local = local  # None for a value on the stack.


class Clash(ClassFileError):
    """A path brings a frame to an instruction that does not fit the frame that is there."""

    def __init__(self, problem: str, target: int, expected: Frame, found: Frame, is_declared: bool) -> None:
        super().__init__(problem)
        self.target, self.expected, self.found = target, expected, found
        self.is_declared = is_declared  # By the StackMapTable. Otherwise another path has brought it.


class CodeError(ClassFileError):
    """An instruction is at fault. `explanation` makes more of this than the message says."""

    def __init__(
        self, message: str, method: Method, index: int, problem: object, frames: Sequence[Frame | None]
    ) -> None:
        super().__init__(message)
        self.method, self.index, self.problem = method, index, problem
        self.frames = frames  # As far as inference had come.


def jump_targets(instruction: Instruction) -> list[int]:
    if instruction.op in JUMPS:
        return [instruction.operand]
    if instruction.op == "switch":
        cases, default = instruction.operand
        return list(dict.fromkeys([*(target for _, target in cases), default]))
    return []


def successors(code: Code, index: int) -> list[int]:
    """Where control can go if the instruction throws nothing: the next one first, and none twice."""
    instruction = code.instructions[index]
    targets = jump_targets(instruction)
    return targets if instruction.op in NO_FALL_THROUGH or targets == [index + 1] else [index + 1, *targets]


def infer_frames(cls: ClassFile, method: Method, find: ClassFinder) -> list[Frame | None]:
    """The frame before each instruction, or None for one that cannot be reached."""
    return Inference(cls, method, Hierarchy(cls, find)).run()


def error_at(
    cls: ClassFile, method: Method, index: int, problem: object, frames: Sequence[Frame | None] = ()
) -> CodeError:
    assert method.code is not None
    op, _, line, offset = method.code.instructions[index]
    place = f"offset {offset}" if offset >= 0 else f"instruction {index}"
    message = f"{cls.describe(method)}: at {place} ({op}{f', line {line}' if line else ''}): {problem}"
    return CodeError(message, method, index, problem, frames)


class Inference:
    """Runs a method on types in place of values, until the frames stop changing.

    It checks the shape of the stack and the kind of each value. Whether a reference
    is of the right class is left to the two `check` methods, which the verifier overrides.
    """

    def __init__(self, cls: ClassFile, method: Method, hierarchy: Hierarchy) -> None:
        assert method.code is not None
        self.cls = cls
        self.method = method
        self.code = method.code
        self.hierarchy = hierarchy
        self.frames: list[Frame | None] = [None] * len(self.code.instructions)
        self.index = 0  # Of the instruction that is being run.
        self.joins: set[int] = set()  # The instructions that more than the one before can lead to.
        self._pending: list[int] = []
        self._is_pending: set[int] = set()
        self.steps = 0
        self._locals: tuple[str, ...] = ()
        self._stack: list[str] = []
        self._this_is_uninitialised = False
        self._last_thrown: dict[int, tuple[tuple[str, ...], bool]] = {}

    def check_class(self, actual: str, expected: str) -> None:
        """Called with two different reference types, where the first is used as the second."""

    def check_receiver(self, op: str, member: MemberRef, receiver: str) -> None:
        """Called for each use of an instance member, with the type of the object."""

    @property
    def is_exhausted(self) -> bool:
        return self.steps > MAX_INFERENCE_STEPS

    def entry_frame(self) -> Frame:
        types = []
        if not self.method.access & STATIC:
            constructs = self.method.name == "<init>" and self.cls.name != OBJECT
            types.append(UNINITIALISED_THIS if constructs else descriptor_of(self.cls.name))
        for parameter in parse_method(self.method.descriptor)[0]:
            types += [parameter, TOP] if parameter in TWO_SLOT_TYPES else [verification_type(parameter)]
        spare = self.code.max_locals - len(types)
        if spare < 0:
            raise ClassFileError(
                f"the parameters need {len(types)} locals, but there are {self.code.max_locals}"
            )
        return Frame((*types, *[TOP] * spare), (), UNINITIALISED_THIS in types)

    def run(self) -> list[Frame | None]:
        instructions = self.code.instructions
        if not instructions:
            raise ClassFileError(f"{self.cls.describe(self.method)}: the code is empty")
        self.joins = {handler.target for handler in self.code.handlers}.union(
            *map(jump_targets, instructions)
        )
        try:
            self.explore()
        except ClassFileError as error:
            raise error_at(self.cls, self.method, self.index, error, self.frames) from None
        return self.frames

    def explore(self) -> None:
        """Run all the code that has types."""
        self.run_from(0, self.entry_frame())

    def run_from(self, index: int, first: Frame) -> None:
        self.flow_to(index, first)
        while self._pending:
            start = heappop(self._pending)
            self._is_pending.remove(start)
            frame = self.frames[start]
            assert frame is not None
            self._locals, self._stack = frame.locals, list(frame.stack)
            self._this_is_uninitialised = frame.this_is_uninitialised
            for index in range(start, len(self.frames)):
                self.index = index
                if not self._step(index):
                    break

    def _step(self, index: int) -> bool:
        """Run one instruction and pass its frame on. Says whether the next one has no other way in."""
        instruction = self.code.instructions[index]
        op = instruction.op
        if self.code.handlers:
            self._flow_to_handlers(index)
        self._check_depth()  # A handler starts with its exception there.
        self._execute(index, op, instruction.operand)
        self._check_depth()
        self.steps += len(self._stack)
        if self.steps > MAX_INFERENCE_STEPS:
            raise ClassFileError(
                f"the method is too complex: its types take over {MAX_INFERENCE_STEPS:,} steps"
            )
        frame = Frame(self._locals, tuple(self._stack), self._this_is_uninitialised)
        for target in jump_targets(instruction):
            self.flow_to(target, frame)
        if op in NO_FALL_THROUGH:
            return False
        if index + 1 == len(self.frames) or index + 1 in self.joins:
            self.flow_to(index + 1, frame)
            return False
        self.frames[index + 1] = frame
        return True

    def _check_depth(self) -> None:
        stack, limit = self._stack, self.code.max_stack
        if limit is not None and 2 * len(stack) > limit:
            slots = len(stack) + stack.count("J") + stack.count("D")
            if slots > limit:
                raise ClassFileError(f"the stack needs {slots} slots here, but max_stack is {limit}")

    def _flow_to_handlers(self, index: int) -> None:
        state = self._locals, self._this_is_uninitialised
        self.steps += len(self.code.handlers)
        for number, (start, end, target, catches) in enumerate(self.code.handlers):
            if start <= index < end and self._last_thrown.get(number) != state:
                self._last_thrown[number] = state
                self.flow_to(target, Frame(state[0], (descriptor_of(catches or THROWABLE),), state[1]))

    def flow_to(self, target: int, frame: Frame) -> None:
        if target >= len(self.frames):
            raise ClassFileError("control runs off the end of the code")
        known = self.frames[target]
        if known is not None:
            frame = self._merge(target, known, frame)
        if frame != known:
            self.frames[target] = frame
            if target not in self._is_pending:
                self._is_pending.add(target)
                heappush(self._pending, target)

    def _merge(self, target: int, known: Frame, frame: Frame) -> Frame:
        self.steps += len(frame.locals) + len(frame.stack)
        if known == frame:
            return known
        stack = tuple(map(self.hierarchy.merge, known.stack, frame.stack))
        if len(known.stack) != len(frame.stack) or TOP in stack:
            first, second = (", ".join(map(describe_type, each.stack)) for each in (known, frame))
            problem = f"paths meet with different stacks: [{first}] and [{second}]"
            raise Clash(problem, target, known, frame, is_declared=False)
        locals_ = tuple(map(self.hierarchy.merge, known.locals, frame.locals))
        return Frame(locals_, stack, known.this_is_uninitialised or frame.this_is_uninitialised)

    def _execute(self, index: int, op: str, operand: Any) -> None:
        if op in SHUFFLES:
            self._shuffle(*SHUFFLES[op])
            return
        operands, result = stack_effect(op, operand)
        if op in LOADS:
            result = self._load(operand, result)
        elif op in STORES:
            self._store(operand, self._pop(operands[0]))
        elif op in RETURNS:
            self._return(op)
        elif op == "iinc":
            self._load(operand[0], "I")
        elif op == "new":
            # No older object from this `new` can be in the frame: the first path to arrive here
            # had none, and merging with that path makes any such local unusable.
            result = uninitialised(index)
        elif op == "aaload":
            self._pop("I")
            array = self._pop(operands[0])
            result = NULL if array == NULL else array[1:]
        elif isinstance(operand, MemberRef) and not op.endswith("static"):
            for expected in operands[:0:-1]:
                self._pop(expected)
            self._pop_receiver(index, op, operand, operands[0])
        else:
            for expected in reversed(operands):
                self._pop(expected)
        if result != "V":
            self._stack.append(result)

    def _pop(self, expected: str) -> str:
        if not self._stack:
            raise ClassFileError(f"expected {describe_operand(expected)}, but the stack is empty")
        actual = self._stack.pop()
        if actual != expected:
            if not is_of_kind(actual, expected):
                raise Mismatch(actual, expected)
            if expected[0] in "L[":
                self.check_class(actual, expected)
        return actual

    def _shuffle(self, sizes: tuple[int, ...], order: tuple[int, ...]) -> None:
        groups: list[list[str]] = []
        for slots in reversed(sizes):
            groups.insert(0, [])
            while slots > 0 and self._stack:
                slots -= 2 if self._stack[-1] in TWO_SLOT_TYPES else 1
                groups[0].insert(0, self._stack.pop())
            if slots:
                raise ClassFileError(
                    "the stack is too short" if slots > 0 else "it would split a long or a double"
                )
        for group in order:
            self._stack += groups[group]

    def _check_slot(self, slot: int) -> None:
        if slot >= len(self._locals):
            raise ClassFileError(f"there is no local {slot}: the method has {len(self._locals)}")

    def _load(self, slot: int, expected: str) -> str:
        self._check_slot(slot)
        actual = self._locals[slot]
        if actual != expected and not is_of_kind(actual, expected):
            raise Mismatch(actual, expected, slot)
        return actual

    def _store(self, slot: int, type_: str) -> None:
        types = (type_, TOP) if type_ in TWO_SLOT_TYPES else (type_,)
        self._check_slot(slot + len(types) - 1)
        if self._locals[slot] == type_:
            return
        before = self._locals[:slot]
        if before and before[-1] in TWO_SLOT_TYPES:
            before = (*before[:-1], TOP)  # Its second half is being overwritten.
        self._locals = before + types + self._locals[slot + len(types) :]
        self.steps += len(self._locals)

    def _return(self, op: str) -> None:
        result = parse_method(self.method.descriptor)[1]
        if op != opcode_prefix(result) + "return":
            raise ClassFileError(f"the method's return type is {describe_type(result)}")
        if self._this_is_uninitialised:
            raise ClassFileError("the constructor returns without calling super() or this()")
        if result != "V":
            self._pop(verification_type(result))

    def _pop_receiver(self, index: int, op: str, member: MemberRef, owner: str) -> None:
        if op == "invokespecial" and member.name == "<init>":
            self._construct(member, self._pop(ANY_REFERENCE))
            # A constructor can throw before or after the object counts as initialised.
            self._flow_to_handlers(index)
        elif op == "putfield" and self._stack[-1:] == [UNINITIALISED_THIS] and self._is_own_field(member):
            self._stack.pop()  # As an inner class stores its outer instance before calling super().
        else:
            self.check_receiver(op, member, self._pop(owner))

    def _is_own_field(self, member: MemberRef) -> bool:
        return any((self.cls.name, field.name, field.descriptor) == member[:3] for field in self.cls.fields)

    def _construct(self, constructor: MemberRef, receiver: str) -> None:
        if not is_uninitialised(receiver):
            raise ClassFileError(f"expected an uninitialised object, found {describe_type(receiver)}")
        if receiver == UNINITIALISED_THIS:
            name = self.cls.name
            is_suitable = constructor.owner in (name, self.cls.superclass)
            self._this_is_uninitialised = False
        else:
            name = self.code.instructions[allocation_index(receiver)].operand
            is_suitable = constructor.owner == name
        type_ = descriptor_of(name)
        if not is_suitable:
            owner = describe_type(descriptor_of(constructor.owner))
            raise ClassFileError(f"a constructor of {owner} cannot initialise {describe_type(type_)}")
        self.check_receiver("invokespecial", constructor, type_)
        self._stack = [type_ if each == receiver else each for each in self._stack]
        self.steps += len(self._locals)
        if receiver in self._locals:
            self._locals = tuple(type_ if each == receiver else each for each in self._locals)


def is_of_kind(actual: str, expected: str) -> bool:
    """Whether a type other than the expected one might do, leaving aside which classes the two name."""
    if expected == ANY_REFERENCE:
        return is_initialised_reference(actual) or is_uninitialised(actual)
    if expected == BYTE_OR_BOOLEAN_ARRAY:
        return actual in ("[B", "[Z", NULL)
    if expected == ANY_ARRAY:
        return actual[0] == "[" or actual == NULL
    if expected[0] == "[":
        return actual == NULL or (actual[0] == "[" and actual[1] in "L[" and expected[1] in "L[")
    return expected[0] == "L" and is_initialised_reference(actual)


def describe_operand(expected: str) -> str:
    is_phrase = expected in (ANY_REFERENCE, ANY_ARRAY, BYTE_OR_BOOLEAN_ARRAY)
    return expected if is_phrase else describe_type(expected)


def mismatch(actual: str, expected: str) -> str:
    return f"expected {describe_operand(expected)}, found {describe_type(actual)}"
