"""Fixed-point numbers, because the last digit of `math.sin` and `math.exp` varies by platform."""

from decimal import Context

BITS = 16
ONE = 1 << BITS
TURN = 360_000
"""Angles are in thousandths of a degree."""

_WORKING_BITS = 48
_TWO_PI = 1768559438007110  # times 2**48
_DECIMAL = Context(prec=20)


def thousandths(value: float) -> int:
    return round(value * 1000)


def rounded(numerator: int, denominator: int) -> int:
    """The nearest whole quotient; halves go up."""
    return (2 * numerator + denominator) // (2 * denominator)


def share_of(length: int, share: float) -> int:
    return rounded(length * thousandths(share), 1000)


def sine(angle: int) -> int:
    """In units of 1/ONE, by Taylor's series."""
    radians = angle % TURN * _TWO_PI // TURN
    total, term, power, sign = 0, radians, 1, 1
    while term:
        total += sign * term
        term = (term * radians * radians >> 2 * _WORKING_BITS) // ((power + 1) * (power + 2))
        power, sign = power + 2, -sign
    return rounded(total, 1 << (_WORKING_BITS - BITS))


def cosine(angle: int) -> int:
    return sine(angle + TURN // 4)


def bell(distance: int, sigma: int) -> int:
    """A Gaussian that peaks at 255. Decimal's exponential is correctly rounded by definition."""
    height = _DECIMAL.exp(_DECIMAL.divide(-distance * distance, 2 * sigma * sigma))
    return round(_DECIMAL.multiply(height, 255))
