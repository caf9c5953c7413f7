"""The bytecode verifier, by type inference (JVMS 4.10.2), which also checks a file's own frames (4.10.1).

Invariant: verified code never uses a value as a type that it does not have. The JIT relies on that when it
turns a field access into a bare load, so a hole here is a corrupt heap. Four things are left to the JIT:

- It resolves members and checks access to them, and that each is static or not as its use requires.
- It trusts no interface type, even as an array's element: any object passes for one here.
- It compiles no instruction that control cannot reach, since those have no types to check.
- It runs no instruction that needs a missing class; `Hierarchy` says why that is enough.
"""

from __future__ import annotations

from minijvm.classfile.descriptors import (
    OBJECT,
    class_of,
    descriptor_of,
    is_reference,
    java_class_name,
    package_of,
)
from minijvm.classfile.flow import Clash, Frame, Inference, Mismatch, error_at, mismatch
from minijvm.classfile.hierarchy import TOP, Hierarchy, is_initialised_reference, is_uninitialised
from minijvm.classfile.model import (
    FINAL,
    JAVA_6,
    JAVA_7,
    PROTECTED,
    ClassFile,
    ClassFileError,
    ClassFinder,
    Field,
    MemberRef,
    Method,
)
from minijvm.classfile.opcodes import NO_FALL_THROUGH
from minijvm.classfile.stack_map_table import decode_frames
from minijvm.classfile.structure import OperandChecker, check_class, check_field, check_method

_OBJECT_OPERANDS = {"if_acmpeq": 2, "if_acmpne": 2, "monitorenter": 1, "monitorexit": 1}


def verify_class(cls: ClassFile, find: ClassFinder) -> None:
    """Raise `ClassFileError`, naming the class, method and offset, unless the class is safe to compile."""
    methods = [method for method in cls.methods if method.code]  # Decoding names its own errors.
    hierarchy = Hierarchy(cls, find)
    verify_declarations(cls, hierarchy.find)
    operands = OperandChecker(cls.major_version)
    for method in methods:
        _verify_code(cls, method, hierarchy, operands)
    verify_pool(cls, operands)


def verify_code(cls: ClassFile, method: Method, find: ClassFinder) -> None:
    """Raise `ClassFileError` unless this one method's code, if it has any, is well typed."""
    _verify_code(cls, method, Hierarchy(cls, find), OperandChecker(cls.major_version))


def _verify_code(cls: ClassFile, method: Method, hierarchy: Hierarchy, operands: OperandChecker) -> None:
    if (code := method.code) is None:
        return
    for index, instruction in enumerate(code.instructions):
        try:
            operands.check(code, instruction)
        except ClassFileError as error:
            raise error_at(cls, method, index, error) from None
    (_FrameChecker if code.stack_map else _TypeChecker)(cls, method, hierarchy).run()


def verify_pool(cls: ClassFile, operands: OperandChecker | None = None) -> None:
    """Raise `ClassFileError` unless each constant is well formed, even one that no instruction uses."""
    try:
        if cls.pool:
            (operands or OperandChecker(cls.major_version)).check_pool(cls.pool)
    except ClassFileError as error:
        raise error.within(f"{cls.describe()}: in the constant pool") from None


def verify_declarations(cls: ClassFile, find: ClassFinder) -> None:
    """Raise `ClassFileError` unless the class and its members are well formed, whatever their code does."""
    hierarchy = Hierarchy(cls, find)
    member: Field | Method | None = None
    try:
        check_class(cls, hierarchy)
        for member in cls.fields:
            check_field(cls, member)
        for member in cls.methods:
            check_method(cls, member, hierarchy)
    except ClassFileError as error:
        raise ClassFileError(f"{cls.describe(member)}: {error}") from None


class _TypeChecker(Inference):
    def explore(self) -> None:
        super().explore()
        if self.cls.major_version < JAVA_6:  # Since then, these take an object under construction too.
            for index, frame in enumerate(self.frames):
                count = _OBJECT_OPERANDS.get(self.code.instructions[index].op)
                if frame and count and any(map(is_uninitialised, frame.stack[-count:])):
                    self.index = index
                    raise ClassFileError("expected an initialised object, found an uninitialised one")

    def check_class(self, actual: str, expected: str) -> None:
        if self.hierarchy.is_assignable(actual, expected):
            return
        element = expected.lstrip("[")
        if element[0] != "L" or self.hierarchy.find(class_of(element)) or class_of(element) == OBJECT:
            raise Mismatch(actual, expected)
        # The missing class may well be an interface, and then this code is correct.
        self.code.missing_classes[self.index] = class_of(element)

    def check_receiver(self, op: str, member: MemberRef, receiver: str) -> None:
        cls = self.cls
        is_inherited = member.owner in self.hierarchy.superclasses(cls.name)
        if op == "invokespecial" and member.name != "<init>":
            if not (is_inherited or member.owner in cls.interfaces or self.hierarchy.is_missing(cls.name)):
                owner = java_class_name(member.owner)
                raise ClassFileError(f"{owner} is not this class, a superclass or a direct superinterface")
            self.check_class(receiver, descriptor_of(cls.name))
        elif is_inherited and member.owner != cls.name:
            self._check_protected_access(member, receiver)

    def _check_protected_access(self, member: MemberRef, receiver: str) -> None:
        """A class may use another package's protected member only on its own instances (JVMS 4.10.1.8)."""
        if self.hierarchy.is_assignable(receiver, descriptor_of(self.cls.name)):
            return
        if receiver[0] == "[" and member.name == "clone":  # An array makes it public.
            return
        if declaration := self.hierarchy.declaration(member.owner, member.name, member.descriptor):
            owner, found = declaration
            if found.access & PROTECTED and package_of(owner.name) != package_of(self.cls.name):
                problem = mismatch(receiver, descriptor_of(self.cls.name))
                raise ClassFileError(f"{owner.describe(found)} is protected: {problem}")


class _FrameChecker(_TypeChecker):
    """From Java 7 on, a file must declare a frame wherever paths meet, and the code must agree with it.

    The declared types then take the place of the inferred ones, as in HotSpot. The exception is a class that
    our library lacks, or has with other superclasses: there the inferred type stays, which is just as safe.
    """

    def explore(self) -> None:
        assert self.code.stack_map is not None
        entry, instructions = self.entry_frame(), self.code.instructions
        self._declared = decode_frames(entry, self.code, self.code.stack_map)
        after_jumps = (
            index + 1 for index, each in enumerate(instructions[:-1]) if each.op in NO_FALL_THROUGH
        )
        if undeclared := self.joins.union(after_jumps) - self._declared.keys():
            self.index = min(undeclared)
            raise ClassFileError(
                f"the StackMapTable has no frame here; write one, or a class file version below {JAVA_7}"
            )
        self.joins.update(self._declared)
        self.run_from(0, entry)
        for index, frame in self._declared.items():
            if self.frames[index] is None:  # HotSpot checks unreachable code too.
                self.run_from(index, frame)

    def flow_to(self, target: int, frame: Frame) -> None:
        declared = self._declared.get(target)
        if declared is not None and declared != frame:
            try:
                frame = self._fitted(frame, declared)
            except ClassFileError as error:
                offset = self.code.instructions[target].offset
                problem = f"the frame at offset {offset} does not fit: {error}"
                raise Clash(problem, target, declared, frame, is_declared=True) from None
        super().flow_to(target, frame)

    def _fitted(self, frame: Frame, declared: Frame) -> Frame:
        self.steps += len(frame.locals)
        if len(frame.stack) != len(declared.stack):
            raise ClassFileError(f"its stack has {len(declared.stack)} values, not {len(frame.stack)}")
        if frame.this_is_uninitialised and not declared.this_is_uninitialised:
            raise ClassFileError("it forgets that `this` is uninitialised")
        locals_ = tuple(map(self._fitted_type, frame.locals, declared.locals))
        stack = tuple(map(self._fitted_type, frame.stack, declared.stack))
        return Frame(locals_, stack, declared.this_is_uninitialised)

    def _fitted_type(self, actual: str, declared: str) -> str:
        if declared in (actual, TOP):
            return declared
        if is_initialised_reference(actual) and is_reference(declared):
            element = declared.lstrip("[")
            cls = self.hierarchy.find(class_of(element)) if element[0] == "L" else None
            if element[0] == "L" and (cls is None or self.hierarchy.is_missing(cls.name)):
                return actual
            if self.hierarchy.is_assignable(actual, declared):
                return declared
            if cls and cls.name.startswith("java/") and not cls.access & FINAL:
                return actual
        raise ClassFileError(mismatch(actual, declared))
