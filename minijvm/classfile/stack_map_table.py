"""Encodes inferred frames as a StackMapTable (JVMS 4.7.4), each as a difference from the one before."""

from __future__ import annotations

from collections.abc import Sequence
from struct import pack

from minijvm.classfile.descriptors import class_of
from minijvm.classfile.flow import Frame
from minijvm.classfile.hierarchy import (
    NULL,
    TOP,
    TWO_SLOT_TYPES,
    UNINITIALISED_THIS,
    allocation_index,
    is_uninitialised,
)
from minijvm.classfile.pool import PoolWriter

_TYPE_TAGS = {TOP: 0, "I": 1, "F": 2, "D": 3, "J": 4, NULL: 5, UNINITIALISED_THIS: 6}
_OBJECT_TAG, _UNINITIALISED_TAG = 7, 8

_SHORT_DELTAS = 64  # A frame's tag can hold a delta below this.
_ONE_ITEM, _ONE_ITEM_EXTENDED, _SAME_EXTENDED, _FULL = 64, 247, 251, 255
_MAX_LOCALS_CHANGE = 3  # The tags on either side of _SAME_EXTENDED drop or append this many locals.


def encode_frames(
    entry: Frame, frames: dict[int, Frame], offsets: list[int], pool: PoolWriter
) -> list[bytes]:
    """`frames` is keyed by byte offset. `offsets` gives that of each instruction."""

    def encode_type(type_: str) -> bytes:
        if type_ in _TYPE_TAGS:
            return bytes((_TYPE_TAGS[type_],))
        if is_uninitialised(type_):
            return pack(">BH", _UNINITIALISED_TAG, offsets[allocation_index(type_)])
        return pack(">BH", _OBJECT_TAG, pool.class_name(class_of(type_)))

    def encode_types(types: Sequence[str]) -> bytes:
        return b"".join(map(encode_type, types))

    entries = []
    last_offset, last_locals = -1, _listed_locals(entry)
    for offset, frame in sorted(frames.items()):
        delta = offset - last_offset - 1
        locals_, stack = _listed_locals(frame), frame.stack
        change = len(locals_) - len(last_locals)
        shared = min(len(locals_), len(last_locals))
        if locals_ == last_locals and len(stack) <= 1 and delta < _SHORT_DELTAS:
            entries.append(bytes((delta + _ONE_ITEM * len(stack),)) + encode_types(stack))
        elif locals_ == last_locals and len(stack) == 1:
            entries.append(pack(">BH", _ONE_ITEM_EXTENDED, delta) + encode_types(stack))
        elif not stack and abs(change) <= _MAX_LOCALS_CHANGE and locals_[:shared] == last_locals[:shared]:
            entries.append(pack(">BH", _SAME_EXTENDED + change, delta) + encode_types(locals_[shared:]))
        else:
            head = pack(">BHH", _FULL, delta, len(locals_)) + encode_types(locals_)
            entries.append(head + pack(">H", len(stack)) + encode_types(stack))
        last_offset, last_locals = offset, locals_
    return entries


def _listed_locals(frame: Frame) -> list[str]:
    """The table leaves out the second half of a long or a double, and unusable locals at the end."""
    previous_types = (TOP, *frame.locals)
    listed = [
        type_
        for previous, type_ in zip(previous_types, frame.locals, strict=False)
        if previous not in TWO_SLOT_TYPES
    ]
    while listed and listed[-1] == TOP:
        listed.pop()
    return listed
