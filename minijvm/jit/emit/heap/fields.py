"""`getfield`, `putfield`, `getstatic` and `putstatic`. A reference goes by way of `loads` or `stores`."""

from minijvm.classfile.descriptors import is_reference
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Ref, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.loads import Loads
from minijvm.jit.emit.heap.stores import Stores
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.link.classes import Field


class Fields:
    def __init__(
        self,
        cursor: Cursor,
        escapes: Escapes,
        values: Values,
        scalars: Scalars,
        memory: Memory,
        checks: Checks,
        initialisation: Initialisation,
        loads: Loads,
        stores: Stores,
    ) -> None:
        self.part, self.world = cursor.part, cursor.world
        self.deduplicates = cursor.unit.settings.build.deduplicates_strings
        self.escapes = escapes
        self.values = values
        self.scalars = scalars
        self.memory = memory
        self.checks = checks
        self.initialisation = initialisation
        self.loads = loads
        self.stores = stores

    def get_static(self, field: Field) -> None:
        self.initialisation.ensure(field.owner)
        root, tag = self.part.static(field), self.memory.tag(field)
        if is_reference(field.descriptor):
            pointer = self.loads.load_static(root, tag, field.is_volatile)
            self.values.push_object(pointer, self.world.field(field).types)
        else:
            place = f"ptr {root}"
            self.values.push(
                self.memory.load_number(field.descriptor, place, tag, field.is_volatile, is_racy=True)
            )

    def put_static(self, field: Field) -> None:
        self.initialisation.ensure(field.owner)
        root, tag, value = self.part.static(field), self.memory.tag(field), self.values.pop()
        if isinstance(value, Ref):
            self.stores.store_static(root, self.values.pointer(value), tag, field.is_volatile)
        else:
            place = f"ptr {root}"
            self.memory.store_number(field.descriptor, value, place, tag, field.is_volatile, is_racy=True)

    def get_field(self, field: Field) -> None:
        self.checks.check_not_null(self.values.peek_ref())
        self.values.push(self._read(self.values.pop_ref(), field))

    def _read(self, holder: Ref, field: Field) -> Value:
        """Give the value of a field. It takes no load if the value is known."""
        values, memory = self.values, self.memory
        facts = values.state.objects[holder]
        if facts.fields is not None:
            self.escapes.note_read(facts)
            return facts.fields[field]
        if facts.mirror_of and field.name == "componentType":
            return values.mirror(facts.mirror_of.component) if facts.mirror_of.component else values.null()
        slot, tag = memory.inside(values.pointer(holder), field.offset), memory.tag(field)
        if is_reference(field.descriptor):
            return self.loads.load(holder, slot, tag, self.world.field(field).types, field.is_volatile)
        return memory.load_number(
            field.descriptor, f"{REFERENCE} {slot}", tag, field.is_volatile, is_racy=True
        )

    def put_field(self, field: Field) -> None:
        values, memory = self.values, self.memory
        self.checks.check_not_null(values.peek_ref(1))
        value, holder = values.pop(), values.pop_ref()
        if values.state.objects[holder].fields is not None:
            self._put_in_registers(holder, field, value)
            return
        slot, tag = memory.inside(values.pointer(holder), field.offset), memory.tag(field)
        if isinstance(value, Ref):
            if self.deduplicates and field.owner.name == "java/lang/String":
                memory.publish()  # Another thread may read the bytes before this constructor has ended.
            self.stores.store("field", holder, slot, value, tag, field.is_volatile)
        else:
            place = f"{REFERENCE} {slot}"
            memory.store_number(field.descriptor, value, place, tag, field.is_volatile, is_racy=True)

    def _put_in_registers(self, holder: Ref, field: Field, value: Value) -> None:
        """Change a field of an object that is never allocated. Only the facts about it change."""
        objects = self.values.state.objects
        facts = objects[holder]
        assert facts.fields is not None
        if facts.is_shared:
            self.escapes.demote(facts)
        if isinstance(value, Ref):
            self.stores.note_store_in_registers()
            if self.escapes.has_escaped(facts):  # Then the value escapes too, and that saves an attempt.
                self.values.pointer(value)
        else:
            value = self.scalars.narrowed(field.descriptor, value)
        objects[holder] = facts._replace(fields=facts.fields | {field: value})
