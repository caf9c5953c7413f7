"""String literals. Each is a constant outside the heap, unless the program calls `String.intern`."""

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.loads import Loads
from minijvm.jit.emit.heap.stores import Stores
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.image.statics import looks_literals_up, resolved_literal


class Literals:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        memory: Memory,
        safepoints: Safepoints,
        initialisation: Initialisation,
        loads: Loads,
        stores: Stores,
    ) -> None:
        self.cursor, self.world = cursor, cursor.world
        self.values = values
        self.paths = paths
        self.memory = memory
        self.safepoints = safepoints
        self.initialisation = initialisation
        self.loads = loads
        self.stores = stores

    def string(self, text: str) -> Ref:
        """Give the string that an `ldc` stands for."""
        if looks_literals_up(self.world, self.cursor.frame.body):
            return self._looked_up(text)
        return self.values.string(text)

    def _looked_up(self, text: str) -> Ref:
        """Look the literal up when it first runs, and keep the answer in a static field of its own.

        The program may have interned an equal string before then, and the literal then stands for that one.
        """
        values, string = self.values, self.world.string_class
        field = resolved_literal(self.world, text)
        root, tag = self.cursor.part.static(field), self.memory.tag(field)

        def look_up() -> None:
            self.initialisation.ensure_owner_of(Helper.INTERN)
            found = self.safepoints.call_helper(Helper.INTERN, values.string(text))
            self.stores.store_hidden_static(root, found, tag)
            values.push_object(found, string.bit)

        known = self.loads.load_static(root, tag)
        is_new = self.cursor.out.let(f"icmp eq {REFERENCE} {known}, null")
        self.paths.either(is_new, look_up, lambda: values.push_object(known, string.bit), likely=False)
        return values.pop_ref()
