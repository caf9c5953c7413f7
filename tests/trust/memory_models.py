"""Which of a thread's accesses may overtake which. All threads share one memory, so a model says no more."""

from collections.abc import Callable
from typing import Any, NamedTuple

from minijvm.lowlevel import Order

ACQUIRING = (Order.ACQUIRE, Order.ACQUIRE_RELEASE, Order.SEQUENTIAL)
RELEASING = (Order.RELEASE, Order.ACQUIRE_RELEASE, Order.SEQUENTIAL)


class Access(NamedTuple):
    """A load or a store. An atomic update is one of each, and no other thread stores between them."""

    kind: str
    place: str
    value: Any = None  # What a store stores. A load that has one waits while the place holds it.
    order: Order | None = None  # A plain access has none.
    is_of_update: bool = False

    def waits_at(self, found):
        return self.value is not None and self.value == found


class Model(NamedTuple):
    name: str
    is_weakly_ordered: bool
    # It takes the earlier access, the orders of the fences in between, and the later access.
    may_overtake: Callable[[Access, tuple[Order, ...], Access], bool]


def _on_x86(earlier, fences, later):
    """Sewell et al.'s x86-TSO: only a load overtakes, and only a store. An atomic update is a full fence."""
    is_fenced = Order.SEQUENTIAL in (earlier.order, *fences) or earlier.is_of_update or later.is_of_update
    return (earlier.kind, later.kind) == ("store", "load") and not is_fenced


def _on_arm(earlier, fences, later):
    """Anything overtakes anything, unless the two have one place, or an ordering or a fence forbids it."""
    if earlier.place == later.place and (earlier.kind == "load" or later.kind == "store"):
        return False
    if earlier.kind == "load" and any(order in ACQUIRING for order in (earlier.order, *fences)):
        return False
    if later.kind == "store" and any(order in RELEASING for order in (later.order, *fences)):
        return False
    return Order.SEQUENTIAL not in fences and not earlier.order == later.order == Order.SEQUENTIAL


IN_ORDER = Model("in order", False, lambda *_: False)
TSO = Model("tso", False, _on_x86)
ARM = Model("arm", True, _on_arm)
