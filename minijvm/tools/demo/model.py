"""The heap at one step of a demo, as plain data. Cards are numbered from the bottom of the heap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import minijvm
from minijvm.tools.reports.results import Pause


class Area(NamedTuple):
    """A space or a region."""

    name: str  # old, eden, survivor, young, heap or free
    start: int
    end: int
    relocation: str = ""  # chosen or emptied, for as long as the region's forwarding is kept


class Object(NamedTuple):
    name: str | None  # A node's letter. None for the VM's own objects.
    address: int
    size: int
    space: str
    age: int
    is_reachable: bool  # From the static fields.
    is_marked: bool  # By a marking cycle.
    next: int  # The address in a node's `next` field.
    next_card: int  # The card of that field.
    value: int = 0  # A node's `value` field.
    next_slot: int = 0  # The address of its `next` field.
    next_now: int = 0  # Where the target of that field is now. Until the slot is healed, `next` may differ.
    next_colour: str = ""
    is_next_stale: bool = False  # A load of the field must take the barrier's slow path.


class Scene(NamedTuple):
    narration: str
    code: list[str]  # What has run since the scene before.
    pauses: list[Pause]  # Likewise.
    areas: list[Area]
    objects: list[Object]
    roots: list[int]  # What the static fields refer to, but for the VM's own objects.
    cards: list[str]  # clean, dirty or young
    # G1's records: its queues of dirty cards, its remembered sets by what they are for, and its SATB queue.
    queued_cards: list[int]
    remembered_sets: dict[str, list[int]]
    overwritten: list[int]
    # The records of a collector that moves objects while the program runs.
    phase: str = ""  # What its cycle does next.
    forwarding: Sequence[Sequence[int]] = ()  # Pairs of a node's old address and its new one.
    originals: Sequence[Object] = ()  # What still lies at those old addresses.
    unpublished: Sequence[Object] = ()  # Copies whose thread has yet to try its compare-and-swap.
    good_colour: str = ""
    buffered_slots: Sequence[int] = ()  # In ZGC's store buffer.
    remembered_slots: Sequence[int] = ()  # In the current bitmap of its remembered set,
    slots_to_scan: Sequence[int] = ()  # and in the previous one.

    def nodes(self) -> dict[str, Object]:
        return {each.name: each for each in self.objects if each.name}

    def name_at(self, address: int) -> str | None:
        return next((each.name for each in self.objects if each.address == address), None)

    def _repr_html_(self) -> str | None:
        return minijvm.as_html(self)
