"""Operations on a block of 64 bytes at once. LLVM makes them of whichever vectors the processor has.

A *mask* has a bit for each element of a block, with the first element's lowest.
"""

from collections.abc import Callable

from minijvm.lowlevel import Address, i32, primitive, u8, u16

BLOCK_BYTES = 64
HASHED_AT_ONCE = 32
RANKED_AT_ONCE = 32


@primitive(
    "load <64 x i8>, ptr $0, align 1",
    "load <64 x i8>, ptr $1, align 1",
    "icmp ne <64 x i8> $a, $b",
    "bitcast <64 x i1> $_ to i64",
)
def differing_bytes(block: Address, other: Address) -> int:
    """Give the mask of the bytes in which two blocks differ."""
    raise NotImplementedError("only machine code has vectors")


@primitive(
    "load <64 x i8>, ptr $0, align 1", "icmp slt <64 x i8> $_, zeroinitializer", "bitcast <64 x i1> $_ to i64"
)
def negative_bytes(block: Address) -> int:
    """Give the mask of the bytes whose top bit is set."""
    raise NotImplementedError("only machine code has vectors")


def _comparison(test: str, bits: int, lanes: int) -> tuple[str, ...]:
    """Give the instructions that compare each of so many elements with one value, and give the mask."""
    vector = f"<{lanes} x i{bits}>"
    return (
        f"load {vector}, ptr $0, align 1",
        f"insertelement {vector} poison, i{bits} $1, i32 0",
        f"shufflevector {vector} $_, {vector} poison, <{lanes} x i32> zeroinitializer",
        f"icmp {test} {vector} $a, $_",
        f"bitcast <{lanes} x i1> $_ to i{lanes}",
    )


@primitive(*_comparison("eq", 8, BLOCK_BYTES))
def equal_bytes(block: Address, value: u8) -> int:
    """Give the mask of the bytes that have this value."""
    raise NotImplementedError("only machine code has vectors")


@primitive(*_comparison("eq", 16, BLOCK_BYTES // 2), "zext i32 $_ to i64")
def equal_chars(block: Address, value: u16) -> int:
    """Give the mask of the pairs of bytes that have this value."""
    raise NotImplementedError("only machine code has vectors")


@primitive(*_comparison("slt", 64, RANKED_AT_ONCE), f"zext i{RANKED_AT_ONCE} $_ to i64")
def words_below(words: Address, limit: int) -> int:
    """Give the mask of the words that are less than the limit, among `RANKED_AT_ONCE`."""
    raise NotImplementedError("only machine code has vectors")


def _hasher(element: str, to_int: str) -> Callable[[Address], i32]:
    """Make a function that gives the hash, as a String's is defined, of `HASHED_AT_ONCE` elements."""
    loaded, ints = f"<{HASHED_AT_ONCE} x {element}>", f"<{HASHED_AT_ONCE} x i32>"
    powers = ", ".join(f"i32 {pow(31, exponent, 1 << 32)}" for exponent in reversed(range(HASHED_AT_ONCE)))

    @primitive(
        f"load {loaded}, ptr $0, align 1",
        f"{to_int} {loaded} $_ to {ints}",
        f"mul {ints} $_, <{powers}>",
        f"call i32 @llvm.vector.reduce.add.v{HASHED_AT_ONCE}i32({ints} $_)",
    )
    def hash_of(elements: Address) -> i32:
        raise NotImplementedError("only machine code has vectors")

    return hash_of


hash_of_u8, hash_of_i8 = _hasher("i8", "zext"), _hasher("i8", "sext")
hash_of_u16, hash_of_i32 = _hasher("i16", "zext"), _hasher("i32", "bitcast")
