"""Effect size, and the turn at which a cascade starts."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from math import fsum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NO_SPREAD = 1e-12


def mean(values: Floats) -> float:
    """Summed exactly, so that the order of the values cannot matter."""
    return fsum(values.tolist()) / len(values)


def standardised(difference: Floats, variance: Floats, other_variance: Floats) -> Floats:
    """Differences in units of the pooled standard deviation; 0 where there is no spread."""
    spread = np.sqrt(np.maximum(variance + other_variance, 0) / 2)
    return np.where(spread < NO_SPREAD, 0.0, difference / np.maximum(spread, NO_SPREAD))


def cohens_d(first: Floats, second: Floats) -> float:
    """With population variances, weighted equally."""
    variances = (np.array(mean((side - mean(side)) ** 2)) for side in (first, second))
    return float(standardised(np.array(mean(first) - mean(second)), *variances))


def onset(series: Sequence[int]) -> int | None:
    """Where the best two-level fit to 0/1 turns starts its second level; the earliest on a tie."""
    if len(set(series)) < 2:
        return None
    before = list(accumulate(series, initial=0))
    size, total = len(series), before[-1]

    def explained(split: int) -> Fraction:
        head, tail = before[split], total - before[split]
        return Fraction(head * head, split) + Fraction(tail * tail, size - split)

    return max(range(1, size), key=explained)
