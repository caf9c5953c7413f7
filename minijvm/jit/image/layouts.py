"""Describes each class for the tools that examine a heap: its name, its fields and its static fields."""

from minijvm.jit.image.data import Data
from minijvm.jit.image.statics import Placed, initial_word
from minijvm.jit.link.classes import Class, Field
from minijvm.runtime.program import ClassLayout, FieldLayout

_MAIN_THREAD_ID, _NORMAL_PRIORITY, _RUNNABLE = 3, 5, 1  # As the library's Thread has them.


def class_layouts(data: Data, placed: Placed) -> list[ClassLayout]:
    """Describe the classes, in the order of their numbers."""
    addresses: dict[Class, dict[Field, int]] = {cls: {} for cls in data.table.classes}
    for field, address in placed.fields.items():
        addresses[field.owner][field] = address
    for cls in data.table.classes:
        for field in () if cls.in_library else cls.fields.values():
            if field.is_static and field not in addresses[cls]:  # No code uses it, but a dump shows it.
                addresses[cls][field] = data.append(initial_word(field, data))
    return [_layout(cls, data, addresses[cls]) for cls in data.table.classes]


def _layout(cls: Class, data: Data, statics: dict[Field, int]) -> ClassLayout:
    fields = (field for field in cls.fields.values() if not field.is_static)
    return ClassLayout(
        name=cls.primitive or cls.name,
        is_primitive=bool(cls.primitive),
        in_library=cls.in_library,
        is_hidden=cls.is_hidden,
        mirror=data.mirror[cls],
        superclass=data.table.number[cls.superclass] if cls.superclass else None,
        fields=[FieldLayout(field.name, field.descriptor, field.offset) for field in fields],
        statics=[FieldLayout(field.name, field.descriptor, place) for field, place in statics.items()],
    )


def stand_in_for_main_thread(data: Data) -> int:
    """Make a Thread outside the heap, for a dump to show while the main thread has not asked for its own."""
    thread = data.world.linker.classes["java/lang/Thread"]
    name = data.string("main")
    return data.instance(thread, id=_MAIN_THREAD_ID, name=name, priority=_NORMAL_PRIORITY, state=_RUNNABLE)
