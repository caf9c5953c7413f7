"""The names that reports and drawings give to what is in the heap."""

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef

_IN_A_SENTENCE = {
    "survivor": "a survivor space",
    "young": "the young generation",
    "old": "the old generation",
    "humongous": "a humongous region",
    "nursery": "the nursery",
    "heap": "the heap",
}


def space_name(space: int) -> str:
    spaces = CHOSEN.attributes.spaces
    name = spaces[space - 1] if 0 < space <= len(spaces) else "no space of the heap"
    return _IN_A_SENTENCE.get(name, name)


def card_state(value: int) -> str:
    return CHOSEN.attributes.card_states.get(value, "no known state")


def class_name(it: ObjectRef) -> str:
    """Name an object's class. An array has its length in the first brackets, as `new` has it."""
    name = it.descriptor.name
    return name.replace("[]", f"[{it.length}]", 1) if it.descriptor.is_array() else name
