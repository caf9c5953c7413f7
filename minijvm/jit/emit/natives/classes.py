"""`Class` objects, class initialisers, and the start of the program."""

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Number
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.runtime import natives


class Classes:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        runtime: Runtime,
        safepoints: Safepoints,
        tests: TypeTests,
        initialisation: Initialisation,
        allocation: Allocation,
    ) -> None:
        self.unit, self.world, self.let = cursor.unit, cursor.world, cursor.out.let
        self.values = values
        self.paths = paths
        self.runtime = runtime
        self.safepoints = safepoints
        self.tests = tests
        self.initialisation = initialisation
        self.allocation = allocation

    def class_of(self) -> None:
        ref = self.values.pop_ref()
        if cls := self.values.exact_class(ref):
            self.values.push(self.values.mirror(cls))
        else:
            mirror = self.runtime.call(natives.mirror_of, self.tests.as_info(self.tests.class_bits(ref)))
            self.values.push_object(self.runtime.reference_to(mirror), self.world.class_class.bit)

    def void_class(self) -> None:
        self.values.push(self.values.mirror(self.world.linker.load_type("V")))

    def new_array(self) -> None:
        length = self.values.pop_number()
        array = self.allocation.new_array_of(self.values.peek_ref(), length)
        self.values.state.stack[-1] = array

    def run_initialiser(self) -> None:
        """Call a class's `<clinit>`, if it has one."""
        function, exists = self._pop_function(natives.initialiser_of)
        self.paths.either(exists, lambda: self.safepoints.call_java(function, "void", []), lambda: None)

    def enum_values(self) -> None:
        """Call an enum's `values`. A class that has none gives an empty array."""
        self.safepoints.call_helper(Helper.INITIALISE, self.values.peek_ref())
        function, exists = self._pop_function(natives.enum_values_of)
        values, array = self.values, self.world.linker.load("[Ljava/lang/Object;")
        self.paths.either(
            exists,
            lambda: values.push_object(self.safepoints.call_java(function, REFERENCE, []), array.instances),
            lambda: values.push(self.allocation.new_array(array, Number("i32", "0"))),
        )

    def _pop_function(self, finder: Function) -> tuple[str, str]:
        """Pop a `Class`, and give one of its functions, with the condition that it has such a one."""
        info = self.tests.as_info(self.tests.class_bits_of_mirror(self.values.pop_ref()))
        function = self.runtime.call(finder, info)
        return function, self.let(f"icmp ne ptr {function}, null")

    def initialise_early(self) -> None:
        """Initialise the classes that `analysis.early` has chosen."""
        for cls in self.unit.early:
            self.initialisation.call(cls)

    def run_main(self) -> None:
        if self.world.main_class.needs_initialising:
            self.initialisation.call(self.world.main_class)
        main = self.safepoints.function_of(self.world.main)
        self.safepoints.call_java(main, "void", [self.values.pop_ref()])
