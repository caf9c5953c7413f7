"""How an atomic access, or a fence, orders the other accesses of its thread.

LLVM may move accesses to different addresses past each other, and so may AArch64. Only an ordering or a fence
stops them. The orderings are those of C++ and LLVM. None of them makes an access a full fence.
"""

from enum import Enum

from minijvm.lowlevel.decorators import primitive


class Order(Enum):
    """The last argument of an atomic access. Its value is LLVM's word for it."""

    RELAXED = "monotonic"  # The access is atomic, and orders nothing.
    ACQUIRE = "acquire"  # Its load comes before every later access.
    RELEASE = "release"  # Its store comes after every earlier access.
    ACQUIRE_RELEASE = "acq_rel"
    SEQUENTIAL = "seq_cst"  # Both, and all threads see such accesses in one order, like Java's volatiles.


_NEVER_FOR = {
    "load": (Order.RELEASE, Order.ACQUIRE_RELEASE),
    "store": (Order.ACQUIRE, Order.ACQUIRE_RELEASE),
}
# A compare-and-swap that fails is only a load.
_ON_FAILURE = {Order.RELEASE: Order.RELAXED, Order.ACQUIRE_RELEASE: Order.ACQUIRE}


def orders_for(instruction: str) -> list[Order]:
    """List the orderings that an LLVM instruction can have."""
    return [order for order in Order if order not in _NEVER_FOR.get(instruction.split()[0], ())]


def with_order(instruction: str, order: Order) -> str:
    """Put an ordering in the place of the word ORDER in an instruction."""
    failure = f" {_ON_FAILURE.get(order, order).value}" if instruction.startswith("cmpxchg") else ""
    return instruction.replace("ORDER", order.value + failure)


@primitive("fence acquire")
def fence_load_load() -> None:
    """Hold back every later access until every earlier load is done. On x86-64 it takes no instruction."""


@primitive("fence release")
def fence_store_store() -> None:
    """Hold back every later store until every earlier access is done. On x86-64 it takes no instruction."""


@primitive("fence seq_cst")
def fence_store_load() -> None:
    """Hold back every later access, even a load, until all threads can see every earlier store."""
