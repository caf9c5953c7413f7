"""Follows the objects of a small heap from picture to picture."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence

from minijvm.gc.build import BUILD
from minijvm.gc.observe.recording.rows import NOWHERE
from minijvm.tools.viewer.model import Picture, Row, Step
from minijvm.tools.viewer.reading import class_name

# Every run starts with these, and with what they hold. The page keeps them in the background.
_VM_CLASSES = ("java.lang.OutOfMemoryError[]", "java.io.PrintStream", "minijvm.internal.StandardInput")


def identify(steps: Sequence[Step]) -> None:
    """Give each object an `id` that it keeps as it moves, and its `original` address before the last move."""
    new_ids = itertools.count(1)
    known: dict[int, Row] = {}  # The objects of the last picture, by where they are now.
    pauses_seen = 0
    for step in steps:
        if step.pauses_before != pauses_seen:  # Anything may have moved in a pause that has no pictures.
            known = {}
        pauses_seen = step.pauses_before + bool(step.collection)
        for picture in step.pictures():
            for each in picture.objects:
                earlier = known.get(each["moved_from"] or each["start"])
                if earlier and _may_be_one(earlier, each):
                    has_moved = earlier["start"] != each["start"]
                    each |= {"id": earlier["id"], "original": earlier["start" if has_moved else "original"]}
                else:
                    each |= {"id": next(new_ids), "original": 0}
                if not _is_relocated(picture, each["original"]):  # Then nothing leads from there any more.
                    each["original"] = 0
            stayed = {each["start"]: each for each in picture.objects}
            known = stayed | {each["moved_to"]: each for each in picture.objects if each["moved_to"]}


def _is_relocated(picture: Picture, address: int) -> bool:
    return any(0 <= address - row["start"] < 1 << BUILD.region_shift for row in picture.relocated)


def _may_be_one(earlier: Row, later: Row) -> bool:
    """Say False if the later object must be a new one, in the place of one that was freed."""
    is_alike = (earlier["class_bits"], earlier["bytes"]) == (later["class_bits"], later["bytes"])
    return is_alike and earlier["is_known_dead"] <= later["is_known_dead"]


def classify(picture: Picture) -> None:
    """Say of each object whether it `is_reachable`, and whether it `is_background`."""
    own = [each["start"] for each in picture.objects if class_name(each["class_bits"]) in _VM_CLASSES]
    reachable, background = _reached(picture, [int(NOWHERE)]), _reached(picture, own)
    for each in picture.objects:
        each["is_reachable"] = int(each["start"] in reachable)
        each["is_background"] = int(each["start"] in background)


def _reached(picture: Picture, holders: list[int]) -> set[int]:
    targets = defaultdict(list)
    for reference in picture.references:
        targets[reference["holder"]].append(reference["target"])
    for holder in holders:
        holders += targets.pop(holder, [])
    return set(holders)
