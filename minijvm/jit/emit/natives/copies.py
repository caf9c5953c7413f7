"""The copying in `System.arraycopy` and `clone`. Where references are copied, `stores` adds the barriers."""

from functools import partial

from minijvm.gc.interface import slots
from minijvm.gc.objects import HEADER_BYTES
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Number, Ref
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.heap.stores import Stores
from minijvm.runtime import natives

NUMBERS_PER_TURN = 16  # Copying this many takes about as long as a short turn of a loop.


class Copies:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        loops: Loops,
        memory: Memory,
        runtime: Runtime,
        safepoints: Safepoints,
        tests: TypeTests,
        stores: Stores,
        allocation: Allocation,
    ) -> None:
        self.cursor, self.let = cursor, cursor.out.let
        self.values = values
        self.paths = paths
        self.loops = loops
        self.memory = memory
        self.runtime = runtime
        self.safepoints = safepoints
        self.tests = tests
        self.stores = stores
        self.allocation = allocation

    def copy_elements(self) -> None:
        """Copy a range of an array, with one path for arrays of references and one for the others."""
        target = self.values.peek_ref(2)
        classes = self.values.array_classes(target)
        of_references = sum(cls.bit for cls in classes if cls.holds_references)
        self.values.narrow(target, sum(cls.bit for cls in classes))
        self.safepoints.note_long_step()

        def copy(holds_references: bool) -> None:
            self.values.narrow(target, of_references if holds_references else ~of_references)
            if self.cursor.unit.plans_polls:
                self._copy_between_polls(holds_references)
            else:
                self._copy_range(holds_references)

        self.paths.either(self.tests.holds_references(target), lambda: copy(True), lambda: copy(False))

    def _copy_between_polls(self, holds_references: bool) -> None:
        """Copy a short range at once, and a long one in pieces, so that no pause waits for all of it."""
        count = self.values.state.stack[-1]
        assert isinstance(count, Number)
        piece = self.cursor.unit.strip_turns * (1 if holds_references else NUMBERS_PER_TURN)
        at_once = partial(self._copy_range, holds_references)
        in_pieces = partial(self._copy_in_pieces, holds_references, piece)
        if count.constant is not None and count.constant <= piece:
            at_once()
        elif self.cursor.is_hot:
            self.paths.either(self.let(f"icmp sgt i32 {count.ir}, {piece}"), in_pieces, at_once, likely=False)
        else:
            in_pieces()

    def _copy_in_pieces(self, holds_references: bool, piece: int) -> None:
        """Write a loop that copies `piece` elements and polls. The target is not fresh in it."""
        values, out, let = self.values, self.cursor.out, self.let
        source, from_index, target, to_index, count = values.state.stack[-5:]
        assert isinstance(from_index, Number) and isinstance(to_index, Number) and isinstance(count, Number)
        goes_down = let(f"icmp sgt i32 {to_index.ir}, {from_index.ir}")  # In case the two ranges overlap.
        progress = out.alloca("i32")
        out.do(f"store i32 0, ptr {progress}")
        loop = self.loops.open_within_instruction()
        done = let(f"load i32, ptr {progress}")
        to_do = let(f"sub i32 {count.ir}, {done}")
        length = let(f"call i32 @llvm.smin.i32(i32 {to_do}, i32 {piece})")
        left = let(f"sub i32 {to_do}, {length}")
        offset = let(f"select i1 {goes_down}, i32 {left}, i32 {done}")
        for array, index in ((source, from_index), (target, to_index)):
            values.state.stack += [array, Number("i32", let(f"add i32 {index.ir}, {offset}"))]
        values.push(Number("i32", length))
        self._copy_range(holds_references)

        def go_on() -> None:
            out.do(f"store i32 {let(f'add i32 {done}, {piece}')}, ptr {progress}")
            self.safepoints.poll()
            self.loops.close(loop)

        self.paths.fork(let(f"icmp sgt i32 {left}, 0"), go_on, likely=False)
        values.pop_many(5)

    def _copy_range(self, holds_references: bool) -> None:
        values, runtime = self.values, self.runtime
        count, to_index, target = values.pop_number(), values.pop_number(), values.pop_ref()
        from_index, source = values.pop_number(), values.pop_ref()
        by_size = {cls.element_bytes: cls.element_descriptor for cls in values.array_classes(target)}

        def address(array: Ref, index: Number) -> str:
            if len(by_size) == 1:
                (descriptor,) = by_size.values()
                return runtime.address_of(self.memory.element(values.pointer(array), descriptor, index))
            return runtime.call(natives.element_address, runtime.address_of(values.pointer(array)), index.ir)

        start, origin = address(target, to_index), address(source, from_index)
        end = address(target, Number("i32", self.let(f"add i32 {to_index.ir}, {count.ir}")))
        if holds_references:
            copy = partial(self._move_slots, start, end, origin)
            self.stores.copy(target, start, end, origin, copy, overwrites=True)
        else:
            self._move_bytes(start, end, origin)

    def copy_fields(self) -> None:
        """Copy all the fields of an instance into a new one of the same class."""
        values, runtime = self.values, self.runtime
        target, source = self.allocation.counted(values.pop_ref()), values.pop_ref()
        if self.stores.can_clone_bytes:
            start, origin = (
                runtime.address_of(self.memory.inside(values.pointer(ref), HEADER_BYTES))
                for ref in (target, source)
            )
            end = runtime.call(natives.end_of_instance, runtime.address_of(values.pointer(target)))
            copy = partial(self._move_slots, start, end, origin)
            self.stores.copy(target, start, end, origin, copy, overwrites=False)
        else:
            self.stores.clone_slot_by_slot(target, source)
        self.memory.publish_new_object()
        self.allocation.register_finalizer(target)

    def _move_slots(self, start: str, end: str, origin: str) -> None:
        """Copy slots, each in one piece if another thread may be reading it. `memmove` might not."""
        if self.cursor.world.has_threads or self.cursor.unit.plan.attributes.runs_beside_program:
            self.runtime.call(slots.copy_slots, start, end, origin)
        else:
            self._move_bytes(start, end, origin)

    def _move_bytes(self, start: str, end: str, origin: str) -> None:
        last, first = (self.let(f"ptrtoint ptr {address} to i64") for address in (end, start))
        size = self.let(f"sub i64 {last}, {first}")
        self.cursor.out.do(
            f"call void @llvm.memmove.p0.p0.i64(ptr {start}, ptr {origin}, i64 {size}, i1 false)"
        )
