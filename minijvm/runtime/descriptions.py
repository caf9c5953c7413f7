"""Says what `print` shows for an object and for a card. It reads only memory that is certain to be mapped."""

from minijvm.gc.cards import Card, card_bytes, card_for
from minijvm.gc.heap import HEAP_BOTTOM, heap_end
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import OBJECT_ALIGNMENT, ObjectRef
from minijvm.gc.observe.census import can_be_read
from minijvm.lowlevel import noinline, per_build
from minijvm.lowlevel.printing import Description, describes
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.tables import is_class, tables

_CARD_STATES = per_build(lambda: tuple(CHOSEN.attributes.card_states.items()))


@describes(ObjectRef)
@noinline
def describe_object(target: ObjectRef, description: Description) -> None:
    address = target.address
    is_literal = PROGRAM_IMAGE <= int(address) <= int(tables.data_end) - OBJECT_ALIGNMENT
    is_readable = can_be_read(target) or is_literal
    if target.is_null():
        description.set("null")
    elif is_readable and is_class(target.class_bits):
        if target.descriptor.is_array():
            description.set(f"{target.descriptor.name} of length {target.length} at {address}")
        else:
            description.set(f"{target.descriptor.name} at {address}")
    elif is_readable and target.is_forwarded() and can_be_read(target.forwardee()):
        description.set(f"object at {address}, forwarded to {target.forwardee().address}")
    else:
        description.set(f"no object at {address}")


@describes(Card)
@noinline
def describe_card(card: Card, description: Description) -> None:
    start = card.start
    is_in_table = card == card_for(start) or card == card_for(start, CHOSEN.collector.card_table())
    if len(_CARD_STATES) == 0 or not (is_in_table and HEAP_BOTTOM <= start < heap_end()):
        description.set(f"card at {card.address}, outside the heap's card table")
        return
    state = f"{card.value:#x}"
    for known in _CARD_STATES:
        if card.value == known[0]:
            state = known[1]
    description.set(f"{state} card at {card.address} for {start} to {start + (card_bytes() - 1)}")
