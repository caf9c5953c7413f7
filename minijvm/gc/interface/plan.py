"""A plan is all that the JIT and the runtime know of a collector: its attributes, and how to use a reference.

Invariant: the program reads and writes a reference only through the plan. Whatever the plan leaves out is
plain, as `access.py` shows, so most plans give just a write barrier, or nothing.
"""

from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple

from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Collector
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, Root
from minijvm.lowlevel import Address


class Plan(NamedTuple):
    """Each function is in the subset and reaches no safepoint. The comments name its further parameters."""

    collector: Collector
    attributes: Attributes

    # Write barriers. They run before and after every store, swap and copy.
    pre_write: Callable[[Mutator, Address], None] | None = None  # slot
    post_write: Callable[[Mutator, Address, ObjectRef], None] | None = None  # slot, target
    # The same for many slots at once. After `clone`, the range also holds fields that are no slots.
    pre_write_range: Callable[[Mutator, Address, Address], None] | None = None  # start, end
    post_write_range: Callable[[Mutator, Address, Address], None] | None = None  # start, end
    on_weak_read: Callable[[Mutator, ObjectRef], None] | None = None  # what `Reference.get` will return

    # The accesses themselves. A `load` must leave the slot holding what it returns.
    load: Callable[[Mutator, Address], ObjectRef] | None = None  # slot
    store: Callable[[Mutator, Address, ObjectRef], None] | None = None  # slot, target
    compare_and_swap: Callable[[Mutator, Address, ObjectRef, ObjectRef], bool] | None = None  # slot, old, new
    exchange: Callable[[Mutator, Address, ObjectRef], ObjectRef] | None = None  # slot, new
    copy: Callable[[Mutator, Address, Address, Address], None] | None = None  # start, end, source
    load_referent: Callable[[Mutator, Address], ObjectRef] | None = None  # slot. It may give null.
    refers_to: Callable[[Mutator, Address, ObjectRef], bool] | None = None  # slot, target

    # Static fields. They are roots, so a collector that fixes every root in a pause needs neither.
    load_static: Callable[[Mutator, Root], ObjectRef] | None = None
    store_static: Callable[[Mutator, Root, ObjectRef], None] | None = None

    @property
    def functions(self) -> list[Callable[..., object]]:
        return [each for each in self if isinstance(each, FunctionType)]

    @property
    def has_plain_slots(self) -> bool:
        """Say whether a slot's bits may simply be copied to another slot."""
        return not (self.load or self.store or self.copy)
