"""The parts of the emitter that use the analysis's sets of types, as they are without those."""

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.core.state import Facts, Number, Ref
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FALSE, NULL_POINTER
from minijvm.jit.link.classes import NULL, Class, Method
from minijvm.runtime import tiers

ANY_OBJECT, ANYTHING = ~NULL, -1  # Every bit is set. No set that the analysis makes is negative.


def subject_types(cursor: Cursor) -> int:
    """Give the types of the object that this instruction works on. Only the program's own code may know."""
    subject = None if cursor.is_shared else cursor.root.subjects.get(cursor.frame.index)
    return subject.types if subject else ANYTHING


class OpenValues(Values):
    """Knows of a reference only whether it is null."""

    def new_ref(self, facts: Facts) -> Ref:
        if facts.pointer == NULL_POINTER:
            types = NULL
        else:
            types = (
                ANY_OBJECT if facts.is_fresh or not facts.can_move or facts.types == ANY_OBJECT else ANYTHING
            )
        return super().new_ref(facts._replace(types=types))

    def exact_class(self, ref: Ref) -> Class | None:
        return None

    def array_classes(self, ref: Ref) -> list[Class]:
        return []

    def narrow(self, ref: Ref, types: int) -> None:
        pass


class OpenTests(TypeTests):
    def ask(self, question: Function, *subjects: Ref | Class) -> str:
        """Give the runtime's answer to a question about objects and classes."""
        runtime = Runtime(self.cursor)
        arguments = [
            runtime.address_of(self.values.pointer(each))
            if isinstance(each, Ref)
            else self.as_info(self.cursor.class_bits(each))
            for each in subjects
        ]
        return runtime.call(question, *arguments)

    def is_instance(self, ref: Ref, cls: Class) -> str:
        return self.let(f"icmp ne i32 {self.ask(tiers.instance_of, ref, cls)}, 0")

    def holds_references(self, array: Ref) -> str:
        return self.ask(tiers.holds_references, array)

    def is_finalizable(self, ref: Ref) -> str:
        return self.ask(tiers.is_finalizable, ref) if self.world.has_threads else FALSE  # They need a thread.

    def instance_of(self, cls: Class) -> None:
        self.values.push(Number("i32", self.ask(tiers.instance_of, self.values.pop_ref(), cls)))


class OpenChecks(Checks):
    tests: OpenTests

    def check_not_null(self, ref: Ref) -> None:
        if subject_types(self.cursor) & NULL:
            super().check_not_null(ref)

    def check_type(self, ref: Ref, cls: Class, fault: Helper) -> None:
        if subject_types(self.cursor) & ~(cls.instances | NULL):
            fails = self.tests.ask(tiers.fails_cast, ref, cls)
            self.fail_if(fails, fault, lambda: [ref, self.values.mirror(cls)])

    def check_array_store(self, array: Ref, value: Ref) -> None:
        if self.values.types(value) != NULL:
            self.fail_if(self.tests.ask(tiers.fails_store, array, value), Helper.ARRAY_STORE, lambda: [value])


class OpenInitialisation(Initialisation):
    def enter_function(self) -> None:
        pass

    def enter_method(self, method: Method) -> None:
        if method.is_static:  # The caller has tested.
            self.assume(method.owner)

    def assume(self, cls: Class) -> None:
        self.values.state.initialised |= {cls}
