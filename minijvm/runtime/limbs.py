"""The native methods under `java.math.Magnitude`: schoolbook arithmetic on natural numbers.

A number is a `long[]` of unsigned limbs, lowest first. If both operands are long, the library cuts them
into pieces first. So a pause waits for one of these calls no longer than for a few dozen copies of a number.
"""

from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import (
    Array,
    entry,
    i32,
    inline,
    leading_zeros,
    likely,
    logical_shift_right,
    noinline,
    primitive,
    unsigned_below,
)

_HALF = (1 << 32) - 1


@primitive(
    "zext i64 $0 to i128",
    "zext i64 $1 to i128",
    "mul i128 $a, $b",
    "lshr i128 $_, 64",
    "trunc i128 $_ to i64",
)
def _high_product(a: int, b: int) -> int:
    raise NotImplementedError("only machine code has unsigned words")


@primitive(
    "sext i64 $0 to i128",
    "sext i64 $1 to i128",
    "mul i128 $a, $b",
    "lshr i128 $_, 64",
    "trunc i128 $_ to i64",
)
def _signed_high_product(a: int, b: int) -> int:
    raise NotImplementedError("only machine code has such products")


@inline
def multiply_high(a: int, b: int) -> int:
    return _signed_high_product(a, b)


@primitive("udiv i64 $0, $1")
def _unsigned_quotient(a: int, b: int) -> int:
    raise NotImplementedError("only machine code has unsigned words")


@primitive("call i64 @llvm.fshl.i64(i64 $0, i64 $1, i64 $2)")
def _shifted_in(high: int, low: int, distance: int) -> int:
    """Shift `high` to the left, and fill it from the top of `low`."""
    raise NotImplementedError("only machine code has unsigned words")


@inline
def _limbs(number: ObjectRef, start: int = 0) -> Array[int]:
    return Array[int](number.elements() + 8 * start)


@inline
def _from(limbs: Array[int], start: int) -> Array[int]:
    return Array[int](limbs.address + 8 * start)


# Adding


@noinline
def _add(result: Array[int], a: Array[int], b: Array[int], count: int, inverted: int) -> int:
    """Add b, or subtract it if `inverted` is -1. Give the carry of a + (b ^ inverted) - inverted."""
    carry = -inverted
    for index in range(count):
        first = a[index]
        total = first + (b[index] ^ inverted)
        result[index] = total + carry
        carry = int(unsigned_below(total, first)) | (carry & int(total == -1))
    return carry


@entry
def add_limbs(result: ObjectRef, a: ObjectRef, start: i32, b: ObjectRef, subtracts: bool) -> bool:
    target, source, inverted = _limbs(result, start), _limbs(a, start), -int(subtracts)
    step = _add(target, source, _limbs(b), b.length, inverted) + inverted  # What is carried or borrowed.
    index, count = b.length, a.length - start
    while step != 0 and index < count:
        limb = source[index]
        target[index] = limb + step
        step = step if limb == ~inverted else 0
        index += 1
    if result != a and index < count:
        _from(target, index).address.copy_from(_from(source, index).address, 8 * (count - index))
    return step != 0


# Multiplying


@noinline
def _add_multiple(result: Array[int], a: Array[int], count: int, factor: int) -> int:
    """Add `factor` times a, and give the limb that is carried out."""
    carry = 0
    for index in range(count):
        limb, old = a[index], result[index]
        low = limb * factor + old
        high = _high_product(limb, factor) + int(unsigned_below(low, old))
        result[index] = low + carry
        carry = high + int(unsigned_below(low + carry, low))
    return carry


@entry
def multiply_limbs(result: ObjectRef, a: ObjectRef, b: ObjectRef) -> None:
    product, short, long, count = _limbs(result), _limbs(a), _limbs(b), b.length
    if a == b and count > 4:
        _square(product, long, count)
        return
    for row in range(a.length):
        carry = _add_multiple(_from(product, row), long, count, short[row])
        if carry != 0:  # Otherwise there may be no room for it.
            product[row + count] = carry


def _square(result: Array[int], a: Array[int], count: int) -> None:
    """Square into zeroed limbs. Each product of two different limbs is made once, and doubled."""
    for row in range(count - 1):
        result[row + count] = _add_multiple(
            _from(result, 2 * row + 1), _from(a, row + 1), count - row - 1, a[row]
        )
    carry, below = 0, 0
    for row in range(count):
        limb, even = a[row], result[2 * row]
        doubled = _shifted_in(even, below, 1)
        low = doubled + limb * limb + carry  # A square is never all ones, so the carry fits beside it.
        high = _high_product(limb, limb) + int(unsigned_below(low, doubled))
        result[2 * row] = low
        below = result[2 * row + 1] if row < count - 1 else 0
        total = _shifted_in(below, even, 1) + high
        carry = int(unsigned_below(total, high))
        if row < count - 1 or total != 0:
            result[2 * row + 1] = total


@entry
def reduce_limbs(result: ObjectRef, product: ObjectRef, modulus: ObjectRef, factor: int) -> None:
    rest, divisor, count = _limbs(product), _limbs(modulus), modulus.length
    for row in range(count):  # Each row clears a limb, which then keeps the row's carry.
        rest[row] = _add_multiple(_from(rest, row), divisor, count, rest[row] * factor)
    reduced = _limbs(result)
    if _add(reduced, _from(rest, count), rest, count, 0):
        _add(reduced, reduced, divisor, count, -1)
    rest.address.fill(16 * count, 0)


@entry
def combine_limbs(result: ObjectRef, a: ObjectRef, a_factor: int, b: ObjectRef, b_factor: int) -> None:
    target = _limbs(result)
    carry = _add_multiple(target, _limbs(a), a.length, a_factor)
    if a.length < result.length:
        target[a.length] = carry
    borrow = _subtract_multiple(target, _limbs(b), b.length, b_factor)
    if b.length < result.length:
        target[b.length] -= borrow


# Dividing


@noinline
def _subtract_multiple(result: Array[int], a: Array[int], count: int, factor: int) -> int:
    """Subtract `factor` times a, and give the limb that is borrowed."""
    borrow = 0
    for index in range(count):
        limb, old = a[index], result[index]
        rest = old - limb * factor
        high = _high_product(limb, factor) + int(unsigned_below(old, limb * factor))
        result[index] = rest - borrow
        borrow = high + int(unsigned_below(rest, borrow))
    return borrow


def _half_of_quotient(high: int, next_half: int, divisor: int) -> int:
    """Divide three half limbs by a divisor whose top bit is set. The quotient must fit a half."""
    top = logical_shift_right(divisor, 32)
    guess = _unsigned_quotient(high, top)
    rest = high - guess * top
    while rest <= _HALF and unsigned_below((rest << 32) | next_half, guess * (divisor & _HALF)):
        guess, rest = guess - 1, rest + top
    return guess


@noinline
def _reciprocal(divisor: int) -> int:
    """Give the fraction of (2^128 - 1) / divisor / 2^64, as a limb. The divisor's top bit is set."""
    upper = _half_of_quotient(~divisor, _HALF, divisor)
    rest = ((~divisor << 32) | _HALF) - upper * divisor
    return (upper << 32) | _half_of_quotient(rest, _HALF, divisor)


@inline
def _quotient(high: int, low: int, divisor: int, reciprocal: int) -> int:
    """Divide two limbs by one, as Möller and Granlund do. `high` is below the divisor."""
    fraction = reciprocal * high + low
    guess = _high_product(reciprocal, high) + high + int(unsigned_below(fraction, low)) + 1
    guess -= int(unsigned_below(fraction, low - guess * divisor))
    return guess if unsigned_below(low - guess * divisor, divisor) else guess + 1


@entry
def divide_by_limb(result: ObjectRef, a: ObjectRef, count: i32, divisor: int) -> int:
    quotient, dividend, scale = _limbs(result), _limbs(a), leading_zeros(divisor)
    limb = dividend[count - 1]
    if count == 1:
        quotient[0] = _unsigned_quotient(limb, divisor)
        return limb - quotient[0] * divisor
    divisor <<= scale
    reciprocal, rest = _reciprocal(divisor), _shifted_in(0, limb, scale)
    for index in range(count - 1, -1, -1):
        below = dividend[index - 1] if index > 0 else 0
        low = _shifted_in(limb, below, scale)
        digit = _quotient(rest, low, divisor, reciprocal)
        quotient[index], rest, limb = digit, low - digit * divisor, below
    return logical_shift_right(rest, scale)


@entry
def divide_limbs(result: ObjectRef, a: ObjectRef, b: ObjectRef) -> None:
    """Do long division. A guess from the top 64 bits of the divisor is at most two too large."""
    rest, divisor, count = _limbs(a), _limbs(b), b.length
    scale = leading_zeros(divisor[count - 1])
    leading = _shifted_in(divisor[count - 1], divisor[count - 2], scale)
    reciprocal = _reciprocal(leading)
    for row in range(a.length - count, -1, -1):
        part = _from(rest, row)
        top = part[count] if row + count < a.length else 0
        high = _shifted_in(top, part[count - 1], scale)
        low = _shifted_in(part[count - 1], part[count - 2], scale)
        guess = -1
        if likely(high != leading):
            guess = _quotient(high, low, leading, reciprocal)
            # The divisor's next limb shows most of the guesses that are too large.
            guess -= int(
                unsigned_below(low - guess * leading, _high_product(guess, divisor[count - 2] << scale))
            )
        excess = top - _subtract_multiple(part, divisor, count, guess)
        while excess != 0:
            excess += _add(part, part, divisor, count, 0)
            guess -= 1
        if row + count < a.length:
            part[count] = 0
        _limbs(result)[row] = guess
