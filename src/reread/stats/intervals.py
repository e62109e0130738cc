"""95% intervals for proportions, in closed form."""

from math import sqrt

Z = 1.96
UNROUNDED_Z = 1.959963984540054

Interval = tuple[float, float]


def wilson(share: float, n: int, z: float = Z) -> Interval:
    centre = share + z * z / (2 * n)
    reach = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n))
    scale = 1 + z * z / n
    # At the ends the formula leaves rounding dust in place of 0 and 1.
    return (
        0.0 if share == 0 else (centre - reach) / scale,
        1.0 if share == 1 else (centre + reach) / scale,
    )


def newcombe(
    first: float, n: int, second: float, other_n: int, phi: float = 0.0, z: float = Z
) -> Interval:
    """For the difference of two shares. `phi` is their correlation when they are paired."""

    def combined(x: float, y: float) -> float:
        return sqrt(max(0.0, x * x + y * y - 2 * phi * x * y))

    (low, high), (other_low, other_high) = wilson(first, n, z), wilson(second, other_n, z)
    return (
        first - second - combined(first - low, other_high - second),
        first - second + combined(high - first, second - other_low),
    )


def phi_coefficient(both: int, first: int, second: int, n: int) -> float:
    """The correlation of two flags, from how often both and each are set. 0 if one is constant."""
    margins = first * (n - first) * second * (n - second)
    return (both * n - first * second) / sqrt(margins) if margins else 0.0
