"""Reads single objects and cards of a stopped demo."""

from __future__ import annotations

from collections.abc import Iterable

from minijvm.gc.bitmaps import marks
from minijvm.gc.cards import Card, card_bytes
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef, bits_in, load_slot
from minijvm.lowlevel import Address
from minijvm.runtime.program import Details
from minijvm.tools.demo.model import Object


class Reader:
    def __init__(self, details: Details) -> None:
        self._fields = details.fields

    def read(self, it: ObjectRef, space: str, is_reachable: bool, like: ObjectRef | None = None) -> Object:
        """Read an object. If a forwarding pointer has replaced its header, `like` is its copy."""
        like = it if like is None else like
        fields = {name: it.address + offset for offset, name in self._fields.get(like.class_bits, {}).items()}
        found = Object(
            name=chr(fields["Node.name"].load_u16()) if "Node.name" in fields else None,
            address=int(it.address),
            size=like.size(),
            space=space,
            age=like.age,
            is_reachable=is_reachable,
            is_marked=marks.contains(it.address),
            next=0,
            next_card=card_number(it.address),
        )
        if found.name is None:
            return found
        slot = fields["Node.next"]
        held, describe = load_slot(slot), CHOSEN.attributes.describe_slot
        return found._replace(
            next=int(held.address),
            next_card=card_number(slot),
            value=fields["Node.value"].load_u32(),
            next_slot=int(slot),
            next_now=int(target_of(slot)),
            next_colour=describe(bits_in(slot)) if describe else "",
            is_next_stale=held.is_in_heap() and bool(CHOSEN.collector.is_stale_load(slot, held)),
        )


def target_of(slot: Address) -> Address:
    """Give where a slot's target is now."""
    return CHOSEN.collector.current_copy(CHOSEN.collector.peek(slot)).address


def card_number(address: Address) -> int:
    return (address - HEAP_BOTTOM) // card_bytes()


def card_numbers(cards: Iterable[Card]) -> list[int]:
    return sorted(card_number(card.start) for card in cards)
