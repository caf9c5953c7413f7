"""The tests that Java demands before an operation. One that the known types settle costs nothing."""

from collections.abc import Callable, Sequence

from minijvm.gc.objects import LENGTH_OFFSET
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.handlers import handler_that_ignores
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Path, Paths
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Ref, Value
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.link.classes import NULL, Class
from minijvm.runtime import natives, stacks


class Checks:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        scalars: Scalars,
        memory: Memory,
        runtime: Runtime,
        safepoints: Safepoints,
        tests: TypeTests,
    ) -> None:
        self.cursor, self.let = cursor, cursor.out.let
        self.values = values
        self.paths = paths
        self.scalars = scalars
        self.memory = memory
        self.runtime = runtime
        self.safepoints = safepoints
        self.tests = tests

    def fail_if(
        self, condition: str, fault: Helper, arguments: Callable[[], Sequence[Value]] = tuple
    ) -> None:
        """If the condition holds, call the helper that throws. Its arguments are made only on that path."""

        def fail() -> None:
            if handler := self._hot_handler_that_ignores(fault):  # Then nobody needs the exception.
                self.values.state.stack = [self.values.null()]
                self.safepoints.loops.continue_at(handler)
            else:
                self.safepoints.call_helper(fault, *arguments(), returns=False)

        self.paths.fork(condition, fail, likely=False)

    def _hot_handler_that_ignores(self, fault: Helper) -> Block | None:
        frame = self.cursor.frame
        if not frame.block.landing or frame.block.landing in frame.exits or not self.cursor.heat.is_measured:
            return None
        handler = handler_that_ignores(self.cursor.world, frame.body, frame.block, fault)
        return handler if handler and self.cursor.heat.has_run(frame.body, handler) else None

    def fail_unless(
        self, condition: str, fault: Helper, arguments: Callable[[], Sequence[Value]] = tuple
    ) -> None:
        self.fail_if(self.scalars.negation(condition), fault, arguments)

    def check_not_null(self, ref: Ref) -> None:
        if self.values.types(ref) & NULL:
            method, index = self.cursor.frame.body.method, self.cursor.frame.index
            self.fail_if(
                self.tests.is_null(ref),
                Helper.NULL_POINTER,
                lambda: [self.values.string(self.cursor.unit.null_message(method)(index))],
            )
            self.values.narrow(ref, ~NULL)

    def check_type(self, ref: Ref, cls: Class, fault: Helper) -> None:
        """Throw unless the reference is null or an instance of the class. It must be on the stack."""
        values, wanted = self.values, cls.instances
        classes = [] if fault == Helper.ARRAY_STORE else [cls]  # That message names only the object.
        if values.types(ref) & ~(wanted | NULL):

            def check() -> None:
                is_wanted = self.tests.is_among(ref, wanted)
                self.fail_unless(is_wanted, fault, lambda: [ref, *map(values.mirror, classes)])

            self._unless_null(ref, check)
            values.narrow(ref, wanted | NULL)

    def _unless_null(self, ref: Ref, check: Path) -> None:
        def on_object() -> None:
            self.values.narrow(ref, ~NULL)
            check()

        self.paths.either(self.tests.is_null(ref), lambda: None, on_object)

    def length_of(self, array: Ref) -> str:
        """Give the length of an array that is not null. It never changes, so it is loaded only once."""
        objects = self.values.state.objects
        facts = objects[array]
        if facts.length is not None:
            return facts.length
        never_negative = self.cursor.out.module.node("!{i32 0, i32 -2147483648}")
        place, tag = self.memory.inside(self.values.pointer(array), LENGTH_OFFSET), self.memory.tag("length")
        length = self.let(f"load i32, {REFERENCE} {place}{tag}, !range {never_negative}")
        objects[array] = facts._replace(length=length)
        return length

    def check_index(self, array: Ref, index: Number) -> None:
        """Throw if the array is null, or if the index is out of its bounds."""
        self.check_not_null(array)
        length = Number("i32", self.length_of(array))
        if index.constant is None or length.constant is None or not 0 <= index.constant < length.constant:
            is_outside = self.let(f"icmp uge i32 {index.ir}, {length.ir}")
            self.fail_if(is_outside, Helper.INDEX, lambda: [index, length])

    def check_array_store(self, array: Ref, value: Ref) -> None:
        """Throw if the array's class cannot hold the value. Both must be on the stack."""
        tests = self.tests
        arrays = [cls for cls in self.values.array_classes(array) if cls.holds_references]
        accepted = {cls: cls.component.instances for cls in arrays if cls.component}
        doubtful = sum(cls.bit for cls in arrays if self.values.types(value) & ~(accepted[cls] | NULL))
        if len(arrays) == 1 and arrays[0].component:
            self.check_type(value, arrays[0].component, Helper.ARRAY_STORE)
        elif doubtful:

            def ask_the_runtime() -> None:
                infos = [tests.as_info(tests.class_bits(ref)) for ref in (array, value)]
                self.fail_unless(
                    self.runtime.call(natives.accepts, *infos), Helper.ARRAY_STORE, lambda: [value]
                )

            is_doubtful = tests.is_among(array, doubtful)
            self.paths.either(is_doubtful, lambda: self._unless_null(value, ask_the_runtime), lambda: None)

    def check_stack(self) -> None:
        """Poll, and throw if the stack is nearly full.

        Only a call that may recurse needs this. Any other chain of calls fits into the stack's reserve.
        """
        if not self.values.state.stack_is_checked:
            self.safepoints.poll()
            self.fail_if(
                self.runtime.call(stacks.is_overflowing, self.runtime.thread()), Helper.STACK_OVERFLOW
            )
            self.values.state.stack_is_checked = True
