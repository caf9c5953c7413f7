"""`%` on doubles. LLVM's `frem` calls the C library, which may take a step for each bit of the quotient."""

import sys

from minijvm.lowlevel import entry, inline, likely, primitive

_LARGEST_QUOTIENT = 2.0**50
_SCALE = 2.0**48
_LARGEST_DOUBLE = sys.float_info.max


@primitive("call double @llvm.copysign.f64(double $0, double $1)")
def _with_sign(size: float, sign: float) -> float:
    raise NotImplementedError("only machine code calls this")


@primitive(
    "fdiv double $0, $1",
    "call double @llvm.trunc.f64(double $_)",
    "fneg double $_",
    "call double @llvm.fma.f64(double $_, double $1, double $0)",
)
def _less_whole_steps(size: float, step: float) -> float:
    """Subtract the step as many whole times as the rounded quotient says, without rounding the product."""
    raise NotImplementedError("only machine code calls this")


@inline
def _rest(size: float, step: float) -> float:
    """Give the remainder, if the quotient is small. Rounding makes that one too large at worst."""
    rest = _less_whole_steps(size, step)
    return rest + step if rest < 0.0 else rest


@inline
def floating_remainder(x: float, y: float) -> float:
    size, step = _with_sign(x, 1.0), _with_sign(y, 1.0)
    is_usual = size < step * _LARGEST_QUOTIENT and step <= _LARGEST_DOUBLE
    return _with_sign(_rest(size, step) if likely(is_usual) else _rest_slow(size, step), x)


@entry
def _rest_slow(size: float, step: float) -> float:
    """Give the remainder of any two magnitudes. A large quotient is taken off in parts, from the top."""
    if size < step:
        return size
    if not (size <= _LARGEST_DOUBLE and step > 0.0):
        return size * step / (size * step)  # It is 0 / 0, or has an infinity or a NaN: so it is a NaN.
    multiple = step
    while size >= multiple * _LARGEST_QUOTIENT:
        multiple *= _SCALE
    while multiple > step:
        size = _rest(size, multiple)
        multiple /= _SCALE
    return _rest(size, step)
