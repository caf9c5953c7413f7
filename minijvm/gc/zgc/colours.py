"""Coloured references. A slot has 64 bits: an address, and below it 16 bits of *colour*.

    63 ... 16 | 15 14    | 13 12    | 11 10  | 9  8   | 7 6 | 5  4       | 3 ... 0
    address   | remapped | remapped | marked | marked |     | remembered |            with generations
              | old      | young    | old    | young  |     |            |

    address   |               | 12       |   | 9  8   |                               with one generation
              |               | remapped |   | marked |

A colour bit is a claim about the slot, such as "this address was right after the last relocation". Of each
pair, one bit is good at a time. A pause *flips* a pair, and so makes that claim stale in every slot of the
heap without touching any. A barrier that finds a stale bit puts things right, and then *heals* the slot.

Invariant: a slot with no bit of `colours.load_bad` holds its target's present address. Registers, stacks and
static fields hold plain addresses, which the pauses keep right.
"""

from minijvm.gc.interface.attributes import SlotFormat
from minijvm.lowlevel import Address, Order, Struct, inline, logical_shift_right, static

COLOUR_BITS = 16

REMEMBERED = 0b11 << 4
MARKED_YOUNG = 0b11 << 8
MARKED_OLD = 0b11 << 10
REMAPPED_YOUNG = 0b11 << 12
REMAPPED_OLD = 0b11 << 14
FIRST_OF_EACH_PAIR = 0x5555

# With one generation there are three colours, and a slot has just one of them.
MARKED_0, MARKED_1, REMAPPED = 1 << 8, 1 << 9, 1 << 12


class Colours(Struct):
    """Only a pause changes these."""

    good: int  # What a store gives its slot.
    load_bad: int  # A load that finds one of these bits takes the slow path,
    store_bad: int  # and so does a store that finds one of these.

    def choose(self, good: int) -> None:
        """With one generation: make this colour good, and the other two bad."""
        self.good, self.load_bad = good, (MARKED_0 | MARKED_1 | REMAPPED) & ~good

    def flip(self, pairs: int) -> None:
        """With generations: make the other bit of each of these pairs the good one."""
        self.good ^= pairs
        self.load_bad = (REMAPPED_YOUNG | REMAPPED_OLD) & ~self.good
        self.store_bad = (REMAPPED_YOUNG | REMAPPED_OLD | MARKED_YOUNG | MARKED_OLD | REMEMBERED) & ~self.good


colours = static(Colours)


@inline
def with_good_colour(address: int) -> int:
    return (address << COLOUR_BITS) | colours.good


@inline
def without_colour(bits: int) -> int:
    return logical_shift_right(bits, COLOUR_BITS)


COLOURED = SlotFormat(8, with_good_colour, without_colour)


@inline
def heal(slot: Address, found: int, target: Address, colour: int) -> None:
    """Give a slot its target's present address and a new colour, if it still holds what was found there.

    This is a compare-and-swap, because a plain store could undo a store that the program has made meanwhile.
    """
    healed = (int(target) << COLOUR_BITS) | colour
    if healed != found:
        slot.compare_and_swap_word(found, healed, Order.RELAXED)


def describe_single(bits: int) -> str:
    """Put a slot's colour into words, for a collector with one generation."""
    names = {MARKED_0: "marked 0", MARKED_1: "marked 1", REMAPPED: "remapped"}
    return ", ".join(name for bit, name in names.items() if bits & bit) or "no colour"


def describe_generational(bits: int) -> str:
    """Put a slot's colour into words: each pair that has a bit set, and which bit that is."""
    pairs = {
        "remapped young": REMAPPED_YOUNG,
        "remapped old": REMAPPED_OLD,
        "marked young": MARKED_YOUNG,
        "marked old": MARKED_OLD,
        "remembered": REMEMBERED,
    }
    words = [
        f"{name} {'both' if bits & pair == pair else 0 if bits & pair & FIRST_OF_EACH_PAIR else 1}"
        for name, pair in pairs.items()
        if bits & pair
    ]
    return ", ".join(words) or "no colour"
