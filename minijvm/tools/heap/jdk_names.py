"""The JDK's classes and fields that tools look for in each heap dump, and that a program here may lack."""

from collections.abc import Iterator, Mapping

from minijvm.gc.objects import HEADER_BYTES, OBJECT_ALIGNMENT, REFERENT_OFFSET, slot_format
from minijvm.lowlevel import Atomic, local
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.program import ClassLayout, FieldLayout

JDK_FIELDS = {
    ("java/lang/String", "wide"): ("coder", "B"),  # Either is 1 for UTF-16.
    ("java/lang/Thread", "id"): ("tid", "J"),
}
"""The name and the descriptor that a dump gives to some of our library's fields."""

_REFERENCE = "java/lang/ref/Reference"


def missing_classes(class_numbers: Mapping[str, int]) -> Iterator[ClassLayout]:
    """Make up each such class that is not among the program's. It has no instances."""
    statics: dict[str, list[FieldLayout]] = {
        "java/lang/ClassLoader": [],
        _REFERENCE: [],
        **{f"java/lang/ref/{kind}Reference": [] for kind in ("Soft", "Weak", "Final", "Phantom")},
        # From these two, VisualVM learns the order of a wide string's bytes, and the size of a slot.
        "java/lang/StringUTF16": [_constant("HI_BYTE_SHIFT", "I", 0), _constant("LO_BYTE_SHIFT", "I", 8)],
        "java/lang/Class$Atomic": [
            _constant("annotationDataOffset", "J", HEADER_BYTES),
            _constant("annotationTypeOffset", "J", HEADER_BYTES + slot_format().bytes),
        ],
    }
    for index, name in enumerate(name for name in statics if name not in class_numbers):
        yield ClassLayout(
            name=name,
            is_primitive=False,
            in_library=True,
            is_hidden=False,
            mirror=PROGRAM_IMAGE + OBJECT_ALIGNMENT * index,  # No object lies there.
            superclass=class_numbers["java/lang/Object"],
            fields=[FieldLayout("referent", "Ljava/lang/Object;", REFERENT_OFFSET)]
            if name == _REFERENCE
            else [],
            statics=statics[name],
        )


def _constant(name: str, descriptor: str, value: int) -> FieldLayout:
    word = local(Atomic)
    word.word = value
    return FieldLayout(name, descriptor, int(word.address))
