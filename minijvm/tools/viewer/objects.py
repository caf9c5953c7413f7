"""Follows the objects of a small heap from picture to picture."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence

from minijvm.gc.recording.rows import NOWHERE
from minijvm.tools.viewer.model import Picture, Step


def identify(steps: Sequence[Step]) -> None:
    """Give each object an `id` that it keeps as it moves, and say whether it `is_reachable`."""
    new_ids = itertools.count(1)
    known: dict[int, int] = {}  # The ids by address.
    pauses_seen = 0
    for step in steps:
        if step.pauses_before != pauses_seen:  # Anything may have moved in a pause that has no pictures.
            known = {}
        pauses_seen = step.pauses_before + bool(step.collection)
        for picture in step.pictures():
            reachable = _reachable(picture)
            for each in picture.objects:
                each["id"] = known.get(each["start"]) or next(new_ids)
                each["is_reachable"] = int(each["start"] in reachable)
            stayed = {each["start"]: each["id"] for each in picture.objects}
            known = stayed | {each["moved_to"]: each["id"] for each in picture.objects if each["moved_to"]}


def _reachable(picture: Picture) -> set[int]:
    targets = defaultdict(list)
    for reference in picture.references:
        targets[reference["holder"]].append(reference["target"])
    reached = [int(NOWHERE)]
    for holder in reached:
        reached += targets.pop(holder, [])
    return set(reached)
