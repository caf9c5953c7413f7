"""Lets the runtime hear of each store that a user's Python makes, so that a report can name its line.

The translator calls `note_store` where assertions are checked: before an assignment to a field or an element,
and before a call of one of the `WRITERS`.
"""

from collections.abc import Callable
from typing import Any

from minijvm.lowlevel.memory import Address

# The functions that write where their first argument points: how many bytes, or which parameter says so.
WRITERS: dict[Callable[..., Any], int | str] = {
    Address.store_u8: 1,
    Address.store_u16: 2,
    Address.store_u32: 4,
    Address.store_u32_unordered: 4,
    Address.compare_and_swap_u32: 4,
    Address.exchange_u32: 4,
    Address.store_word: 8,
    Address.store_word_unordered: 8,
    Address.store_word_atomic: 8,
    Address.store_address: 8,
    Address.compare_and_swap_word: 8,
    Address.exchange_word: 8,
    Address.fetch_and_add_word: 8,
    Address.fetch_and_or_word: 8,
    Address.fill: "count",
    Address.copy_from: "count",
}


def note_store(start: Address, count: int, file: str, line: int) -> None:
    """Hear that this line is about to write `count` bytes. The runtime replaces this."""
