"""Single machine operations that Python has no operator for."""

from collections.abc import Callable, Iterator

from minijvm.lowlevel.decorators import primitive
from minijvm.lowlevel.memory import Address

WORD_MASK = (1 << 64) - 1


@primitive("call i1 @llvm.expect.i1(i1 $0, i1 true)")
def likely(condition: bool) -> bool:
    """Return the condition, and tell LLVM that it is nearly always true."""
    return condition


@primitive("call i1 @llvm.expect.i1(i1 $0, i1 false)")
def unlikely(condition: bool) -> bool:
    """Return the condition, and tell LLVM that it is nearly always false."""
    return condition


@primitive("call i64 @llvm.cttz.i64(i64 $0, i1 false)")
def trailing_zeros(bits: int) -> int:
    """Count the zeros below the lowest bit that is set. The result is 64 if none is."""
    return (bits & -bits).bit_length() - 1 if bits else 64


@primitive("call i64 @llvm.ctlz.i64(i64 $0, i1 false)")
def leading_zeros(bits: int) -> int:
    """Count the zeros above the highest bit that is set. The result is 64 if none is."""
    return 64 - (bits & WORD_MASK).bit_length()


@primitive("icmp ult i64 $0, $1")
def unsigned_below(value: int, limit: int) -> bool:
    """Test `0 <= value < limit` with one comparison."""
    return (value & WORD_MASK) < (limit & WORD_MASK)


@primitive("and i64 $1, 63", "lshr i64 $0, $_")
def logical_shift_right(bits: int, count: int) -> int:
    """Shift the 64 bits to the right, and fill with zeros where `>>` would copy the sign."""
    return (bits & WORD_MASK) >> count if count else bits


@primitive("or i64 $0, 0")
def unsigned(bits: int) -> int:
    """Return the same 64 bits. To CPython a negative number has endless ones, and this cuts them off."""
    return bits & WORD_MASK


def ones_in(word: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, lowest first."""
    bits = unsigned(word)
    while bits:
        yield trailing_zeros(bits)
        bits &= bits - 1


def ones_from_highest(word: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, highest first."""
    bits = unsigned(word)
    while bits:
        position = 63 - leading_zeros(bits)
        yield position
        bits ^= 1 << position


def address_of(function: Callable[..., object]) -> Address:
    """Give a pointer to the function's machine code, for the C library to call."""
    raise NotImplementedError("only translated code has an address")
