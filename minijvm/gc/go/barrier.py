"""Go's hybrid barrier (Clements and Hudson): Yuasa's deletion barrier with Dijkstra's insertion barrier.

Invariant: a white object that a black object or a scanned stack refers to can be reached from a grey object,
by way of white ones. To *shade* an object is to make it grey. While marking runs, a store shades two objects:

    the old target    or a scanned stack could load it, cut the marker's path, and keep it unseen
    the new target    or an unscanned stack could put it into a black object, and then forget it

So no stack is scanned twice, and no pause scans them all. The deletion half is `barriers/satb.py` as it is.
This file adds the insertion half. Like Go's code, it runs even if the thread's stack has been scanned.
"""

from minijvm.gc.barriers import satb
from minijvm.gc.interface.slots import copy_slots
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, Root
from minijvm.gc.steps import step
from minijvm.lowlevel import Address, inline, slow_path, unlikely


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    shade_new_target(mutator, target)


@inline
def store_static(mutator: Mutator, root: Root, target: ObjectRef) -> None:
    """Store into a static field. Its old target needs nothing: the first pause or its store has shaded it."""
    root.address.store_word_unordered(int(target.address))
    shade_new_target(mutator, target)


@inline
def copy(mutator: Mutator, start: Address, end: Address, source: Address) -> None:
    """Shade what the source's slots hold, and copy them.

    To read the copies afterwards would not do. One thread could load a copy and another overwrite it first,
    with a deletion barrier that ran before the copy was there.
    """
    step("marking?")
    if unlikely(mutator.is_marking):
        satb.pre_write_range_slow(mutator, source, source + (end - start))
    copy_slots(start, end, source)


@inline
def post_write_range(mutator: Mutator, start: Address, end: Address) -> None:
    """Do nothing, because `copy` has shaded the new targets."""


@inline
def shade_new_target(mutator: Mutator, target: ObjectRef) -> None:
    step("marking?")
    if unlikely(mutator.is_marking):
        step("null?")
        if not target.is_null():
            shade(mutator, target)


@slow_path
def shade(mutator: Mutator, target: ObjectRef) -> None:
    """Put an object into the thread's queue, from which the marker will take it."""
    step("enqueue")
    satb.keep_alive(mutator, target)
