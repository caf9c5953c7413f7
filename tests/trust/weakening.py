"""Finds each ordering and each fence in minijvm's source, and makes one of them weaker for a check."""

import ast
import sys
from pathlib import Path
from typing import NamedTuple

import minijvm
from minijvm.lowlevel import Order

SOURCE = Path(minijvm.__file__).parent
FENCES = ("fence_load_load", "fence_store_store", "fence_store_load")
NEXT_WEAKER = {
    "Order.ACQUIRE": [Order.RELAXED],
    "Order.RELEASE": [Order.RELAXED],
    "Order.ACQUIRE_RELEASE": [Order.ACQUIRE, Order.RELEASE],
    "Order.SEQUENTIAL": [Order.ACQUIRE_RELEASE],
    "fence_load_load": [Order.RELAXED],
    "fence_store_store": [Order.RELAXED],
    "fence_store_load": [Order.ACQUIRE_RELEASE],  # The other two together.
}

weakened = None  # The `Site` that the present check weakens, if any.


class Site(NamedTuple):
    """A call of a fence or one that names an ordering, and one way to weaken that."""

    file: str
    lines: range
    function: str  # Such as "gc.cards.Card.start".
    weaker: Order  # A fence that is RELAXED does nothing.


def calls_in(path):
    """Gives each call in a file, with the name of the function that it lies in."""

    def within(node, name):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Call):
                yield child, name
            is_named = isinstance(child, ast.FunctionDef | ast.ClassDef)
            yield from within(child, f"{name}.{child.name}" if is_named else name)

    return within(ast.parse(path.read_bytes()), ".".join(path.relative_to(SOURCE).with_suffix("").parts))


def sites():
    for path in sorted(SOURCE.rglob("*.py")):
        if any(word in path.read_text("utf-8") for word in ("Order.", *FENCES)):
            for call, function in calls_in(path):
                last = ast.unparse(call.args[-1]) if call.args else ""
                name = last if last.startswith("Order.") else ast.unparse(call.func)
                for weaker in NEXT_WEAKER.get(name, ()):
                    yield Site(str(path), range(call.lineno, call.end_lineno + 1), function, weaker)


def as_weakened(order):
    """Gives the ordering, or a weaker one if the source has written it at the weakened site."""
    if weakened is None:
        return order
    frame = sys._getframe(1)
    while frame and "order" in frame.f_code.co_varnames:  # That function only passes it on.
        frame = frame.f_back
    if frame and frame.f_code.co_filename == weakened.file and frame.f_lineno in weakened.lines:
        return weakened.weaker
    return order
