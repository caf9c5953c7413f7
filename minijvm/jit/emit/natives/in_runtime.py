"""The native methods that ask the runtime or the collector. Most call a function of the same name."""

import inspect

from minijvm.classfile.model import ClassFileError
from minijvm.gc.objects import ObjectRef
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Number, Value
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE, value_type
from minijvm.jit.link.classes import NULL, Method
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.types import Type
from minijvm.runtime import bindings
from minijvm.runtime.tables import ClassInfo
from minijvm.runtime.threads import Thread


class InRuntime:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        scalars: Scalars,
        runtime: Runtime,
        safepoints: Safepoints,
        tests: TypeTests,
    ) -> None:
        self.part, self.unit, self.world, self.let = cursor.part, cursor.unit, cursor.world, cursor.out.let
        self.cursor = cursor
        self.values = values
        self.scalars = scalars
        self.runtime = runtime
        self.safepoints = safepoints
        self.tests = tests

    def call(self, method: Method) -> None:
        """Call the runtime's function for a native method. Its annotations say how to pass each argument."""
        function = bindings.native_method(method.name)
        if function is None:
            raise ClassFileError(f"{method} is native, and the VM has no code for it")
        signature = self.part.translator.function(function)
        values = self.values.pop_many(len(method.parameters))
        takes_thread = [type.python for type in signature.parameters[:1]] == [Thread]
        assert len(values) + takes_thread == len(inspect.signature(function).parameters), method
        arguments = [self.runtime.thread()] * takes_thread
        arguments += map(self._argument, values, signature.parameters[takes_thread:])
        call = self.safepoints.call_runtime if "safepoint" in marks_of(function) else self.runtime.call
        if "entry" in marks_of(function) and not self.unit.plans_polls:  # It may scan or sort a long array.
            self.safepoints.note_long_step()
        result = call(function, *arguments)
        if signature.result.python is ObjectRef:
            types = self.world.linker.load_type(method.result).instances | NULL
            self.values.push_object(self.runtime.reference_to(result), types)
        elif method.result == "Z":
            self.values.push(self.scalars.as_number(result))
        elif method.result != "V":
            self.values.push(Number(value_type(method.result), result))

    def _argument(self, value: Value, type: Type) -> str:
        """Turn a Java value into one of the type that the runtime's function takes."""
        if isinstance(value, Number):
            return self.let(f"icmp ne i32 {value.ir}, 0") if type.kind == "bool" else value.ir
        if type.python is ClassInfo:
            return self.tests.as_info(self.tests.class_bits_of_mirror(value))
        return self.runtime.address_of(self.values.pointer(value))

    def space_name(self) -> None:
        """Give the name of the collector's space with a certain number, counted from 1; or else null."""
        number, name = self.values.pop_number(), NULL_POINTER
        for index, space in enumerate(self.unit.plan.attributes.spaces, 1):
            is_it = self.let(f"icmp eq i32 {number.ir}, {index}")
            name = self.let(
                f"select i1 {is_it}, {REFERENCE} {self.cursor.literal(space)}, {REFERENCE} {name}"
            )
        self.values.push_object(name, self.world.string_class.bit | NULL)
